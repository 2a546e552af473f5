package surrevo;

import io.jenetics.Chromosome;
import io.jenetics.DoubleGene;
import io.jenetics.Genotype;
import io.jenetics.Mutator;
import io.jenetics.MutatorResult;
import io.jenetics.util.MSeq;
import java.util.random.RandomGenerator;

/**
 * Adds N(0, (range/4)²) to a gene and clamps it, as Jenetics' GaussianMutator did in the paper's
 * time. Since 8.3 that class resamples the gene and ignores the parent.
 */
public final class GaussianStepMutator extends Mutator<DoubleGene, Double> {
    private final int maxHalvings;

    /** A step is halved a random number of times, up to {@code maxHalvings} (0 in the paper). */
    public GaussianStepMutator(double probability, int maxHalvings) {
        super(probability);
        this.maxHalvings = maxHalvings;
    }

    @Override
    protected MutatorResult<Genotype<DoubleGene>> mutate(
        Genotype<DoubleGene> genotype, double p, RandomGenerator random
    ) {
        return Mutations.mutateChromosomes(genotype, p, random, c -> mutate(c, p, random));
    }

    @Override
    protected MutatorResult<Chromosome<DoubleGene>> mutate(
        Chromosome<DoubleGene> chromosome, double p, RandomGenerator random
    ) {
        MSeq<DoubleGene> genes = MSeq.ofLength(chromosome.length());
        int mutations = 0;
        for (int i = 0; i < genes.length(); i++) {
            var gene = chromosome.get(i);
            if (random.nextDouble() < p) {
                gene = mutate(gene, random);
                mutations++;
            }
            genes.set(i, gene);
        }
        return new MutatorResult<>(chromosome.newInstance(genes.toISeq()), mutations);
    }

    @Override
    protected DoubleGene mutate(DoubleGene gene, RandomGenerator random) {
        double step = random.nextGaussian() * (gene.max() - gene.min()) / 4;
        if (maxHalvings > 0) {
            step = Math.scalb(step, -random.nextInt(maxHalvings + 1));
        }
        return RealEncoding.createClamped(gene, gene.doubleValue() + step);
    }
}
