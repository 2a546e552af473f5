package surrevo;

import io.jenetics.Gene;
import io.jenetics.Phenotype;
import io.jenetics.engine.Evaluator;
import io.jenetics.util.ISeq;
import io.jenetics.util.MSeq;
import io.jenetics.util.Seq;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.util.ArrayList;
import java.util.function.IntConsumer;

/**
 * Evaluates a generation in one Python call. The shared buffer holds one value per member of the
 * population, then one point per member. The callback receives the number of unevaluated points.
 */
final class BatchEvaluator<G extends Gene<?, G>> implements Evaluator<G, Double> {
    private final Search<G> search;
    private final DoubleBuffer buffer;
    private final IntConsumer callback;

    BatchEvaluator(Search<G> search, ByteBuffer buffer, IntConsumer callback) {
        this.search = search;
        this.buffer = buffer.order(ByteOrder.nativeOrder()).asDoubleBuffer();
        this.callback = callback;
    }

    @Override
    public ISeq<Phenotype<G, Double>> eval(Seq<Phenotype<G, Double>> population) {
        // Evaluated individuals go first, as in Jenetics' own evaluator, so seeded runs agree.
        MSeq<Phenotype<G, Double>> result = MSeq.ofLength(population.size());
        var unevaluated = new ArrayList<Phenotype<G, Double>>(population.size());
        int resultIndex = 0;
        buffer.position(search.population());
        for (var individual : population) {
            if (individual.isEvaluated()) {
                result.set(resultIndex++, individual);
            } else {
                unevaluated.add(individual);
                buffer.put(search.decodePoint(individual.genotype()));
            }
        }
        callback.accept(unevaluated.size());
        for (int i = 0; i < unevaluated.size(); i++) {
            result.set(resultIndex++, unevaluated.get(i).withFitness(search.toFitness(buffer.get(i))));
        }
        return result.toISeq();
    }
}
