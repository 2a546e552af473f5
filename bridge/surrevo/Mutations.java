package surrevo;

import io.jenetics.Chromosome;
import io.jenetics.Gene;
import io.jenetics.Genotype;
import io.jenetics.MutatorResult;
import io.jenetics.internal.math.Probabilities;
import io.jenetics.util.MSeq;
import java.util.function.Function;
import java.util.random.RandomGenerator;

final class Mutations {
    /** Selects chromosomes with the same random draws as Jenetics' Mutator, but without streams. */
    static <G extends Gene<?, G>> MutatorResult<Genotype<G>> mutateChromosomes(
        Genotype<G> genotype,
        double p,
        RandomGenerator random,
        Function<Chromosome<G>, MutatorResult<Chromosome<G>>> mutate
    ) {
        MSeq<Chromosome<G>> chromosomes = MSeq.ofLength(genotype.length());
        int threshold = Probabilities.toInt(p);
        int mutations = 0;
        for (int c = 0; c < genotype.length(); c++) {
            var chromosome = genotype.get(c);
            if (random.nextInt() < threshold) {
                var mutated = mutate.apply(chromosome);
                chromosome = mutated.result();
                mutations += mutated.mutations();
            }
            chromosomes.set(c, chromosome);
        }
        return new MutatorResult<>(Genotype.of(chromosomes.toISeq()), mutations);
    }
}
