package surrevo;

import io.jenetics.Gene;
import io.jenetics.Optimize;
import io.jenetics.Phenotype;
import io.jenetics.Selector;
import io.jenetics.util.ISeq;
import io.jenetics.util.Seq;

/**
 * Selects among individuals of finite fitness, while there is one. Jenetics' proportional
 * selectors read NaN and infinity as 0, which is the best value when minimising.
 */
record FiniteSelector<G extends Gene<?, G>>(Selector<G, Double> selector)
    implements Selector<G, Double> {

    @Override
    public ISeq<Phenotype<G, Double>> select(
        Seq<Phenotype<G, Double>> population, int count, Optimize optimize
    ) {
        if (population.forAll(FiniteSelector::isFinite)) {
            return selector.select(population, count, optimize);
        }
        var finite = population.stream().filter(FiniteSelector::isFinite).collect(ISeq.toISeq());
        return selector.select(finite.isEmpty() ? population : finite, count, optimize);
    }

    private static boolean isFinite(Phenotype<?, Double> individual) {
        return Double.isFinite(individual.fitness());
    }
}
