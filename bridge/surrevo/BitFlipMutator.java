package surrevo;

import io.jenetics.BitGene;
import io.jenetics.Chromosome;
import io.jenetics.Mutator;
import io.jenetics.MutatorResult;
import java.util.random.RandomGenerator;

/**
 * Flips each bit of each offspring with one probability. At the same overall rate, Jenetics'
 * Mutator would mutate a few individuals heavily and leave the rest unchanged.
 */
public final class BitFlipMutator extends Mutator<BitGene, Double> {
    private final double rate;

    public BitFlipMutator(double rate) {
        super(1);
        this.rate = rate;
    }

    @Override
    protected MutatorResult<Chromosome<BitGene>> mutate(
        Chromosome<BitGene> chromosome, double p, RandomGenerator random
    ) {
        long[] words = ((PackedBits) chromosome).words().clone();
        int flipCount = 0;
        for (int i = 0; i < chromosome.length(); i++) {
            if (random.nextDouble() < rate) {
                words[i / Long.SIZE] ^= 1L << i;
                flipCount++;
            }
        }
        return new MutatorResult<>(new PackedBits(words, chromosome.length()), flipCount);
    }
}
