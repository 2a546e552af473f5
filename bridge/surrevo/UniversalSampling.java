package surrevo;

import io.jenetics.Gene;
import io.jenetics.Phenotype;
import io.jenetics.StochasticUniversalSelector;
import io.jenetics.util.Seq;

/** Jenetics' stochastic universal sampling, whose sum of fitnesses is kept from overflowing. */
public final class UniversalSampling<G extends Gene<?, G>>
    extends StochasticUniversalSelector<G, Double> {

    private final boolean shiftByLowest;

    /**
     * Jenetics measures weights from the lowest fitness only if that is negative, as a negated
     * distance is. With {@code shiftByLowest} it always does, so that no offset changes them.
     */
    public UniversalSampling(boolean shiftByLowest) {
        this.shiftByLowest = shiftByLowest;
    }

    @Override
    protected double[] probabilities(Seq<Phenotype<G, Double>> population, int count) {
        if (!population.forAll(individual -> Math.abs(individual.fitness()) < 1e290)) {
            population = population.map(member -> member.withFitness(member.fitness() * 0x1p-64));
        }
        if (shiftByLowest && population.forAll(individual -> individual.fitness() > 0)) {
            double lowest = population.stream().mapToDouble(Phenotype::fitness).min().orElse(0);
            population = population.map(member -> member.withFitness(member.fitness() - lowest));
        }
        return super.probabilities(population, count);
    }
}
