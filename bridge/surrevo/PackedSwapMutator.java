package surrevo;

import io.jenetics.BitGene;
import io.jenetics.Chromosome;
import io.jenetics.Genotype;
import io.jenetics.MutatorResult;
import io.jenetics.SwapMutator;
import io.jenetics.internal.math.Probabilities;
import java.util.random.RandomGenerator;

/** Makes the same random draws as Jenetics' SwapMutator, but swaps bits within one word. */
public final class PackedSwapMutator extends SwapMutator<BitGene, Double> {
    public PackedSwapMutator(double probability) {
        super(probability);
    }

    @Override
    protected MutatorResult<Genotype<BitGene>> mutate(
        Genotype<BitGene> genotype, double p, RandomGenerator random
    ) {
        return Mutations.mutateChromosomes(genotype, p, random, c -> mutate(c, p, random));
    }

    @Override
    protected MutatorResult<Chromosome<BitGene>> mutate(
        Chromosome<BitGene> chromosome, double p, RandomGenerator random
    ) {
        int length = chromosome.length();
        // For a single gene, or if p is 0 or 1, Jenetics draws nothing.
        boolean isSupported =
            length > 1 && length <= Long.SIZE && p < 1 && !Probabilities.isZero(p);
        if (!isSupported || !(chromosome instanceof PackedBits bits)) {
            return super.mutate(chromosome, p, random);
        }
        long word = bits.words()[0];
        int threshold = Probabilities.toInt(p);
        int swapCount = 0;
        for (int i = 0; i < length; i++) {
            if (random.nextInt() < threshold) {
                int j = random.nextInt(length);
                long difference = (word >>> i ^ word >>> j) & 1;
                word ^= difference << i | difference << j;
                swapCount++;
            }
        }
        return new MutatorResult<>(new PackedBits(new long[] {word}, length), swapCount);
    }
}
