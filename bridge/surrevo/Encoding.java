package surrevo;

import io.jenetics.Gene;
import io.jenetics.Genotype;

/** Maps genotypes to points of the unit cube and back. Inputs fill chromosomes in order. */
public interface Encoding<G extends Gene<?, G>> {
    Genotype<G> encode(double[] unit);

    void decode(Genotype<G> genotype, double[] unit);
}
