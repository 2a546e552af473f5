package surrevo;

import io.jenetics.Alterer;
import io.jenetics.Gene;
import io.jenetics.Genotype;
import io.jenetics.Optimize;
import io.jenetics.Selector;
import io.jenetics.engine.Engine;
import io.jenetics.engine.EvolutionInit;
import io.jenetics.engine.EvolutionResult;
import io.jenetics.util.ISeq;
import io.jenetics.util.RandomRegistry;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.IntConsumer;
import java.util.function.ToDoubleFunction;

/**
 * One seeded run of Jenetics over a box. The Python path and the reference driver share all of
 * it but the evaluator. Both return the best point of the last generation.
 *
 * @param negated whether the engine maximises the negated value, rather than minimising the value
 * @param initial points of the unit cube that join the first generation
 */
public record Search<G extends Gene<?, G>>(
    Encoding<G> encoding,
    Selector<G, Double> survivors,
    Selector<G, Double> offspring,
    Alterer<G, Double> crossover,
    Alterer<G, Double> mutator,
    double offspringFraction,
    long maximalAge,
    boolean negated,
    int population,
    long generations,
    double[] low,
    double[] high,
    double[][] initial,
    long seed
) {
    /**
     * Scores each generation in one call of {@code callback}: see {@link BatchEvaluator}.
     *
     * @param bestPoints receives the best point of each generation, row by row; may be null
     */
    public double[] runBatched(ByteBuffer buffer, IntConsumer callback, double[] bestPoints) {
        var evaluator = new BatchEvaluator<>(this, buffer, callback);
        return run(new Engine.Builder<>(evaluator, createTemplate()), bestPoints);
    }

    /** Scores one point at a time, through Jenetics' own evaluator. */
    public double[] runPointwise(ToDoubleFunction<double[]> score) {
        return run(Engine.builder(
            g -> toFitness(score.applyAsDouble(decodePoint(g))), createTemplate()), null);
    }

    /** Converts a value to be minimised to the engine's fitness. Non-finite values rank last. */
    double toFitness(double value) {
        double loss = Double.isFinite(value) ? value : Double.POSITIVE_INFINITY;
        return negated ? -loss : loss;
    }

    double[] decodePoint(Genotype<G> genotype) {
        var point = new double[low.length];
        encoding.decode(genotype, point);
        for (int i = 0; i < point.length; i++) {
            point[i] = Math.clamp(low[i] * (1 - point[i]) + high[i] * point[i], low[i], high[i]);
        }
        return point;
    }

    private Genotype<G> createTemplate() {
        return encoding.encode(new double[low.length]);
    }

    private void recordBestPoint(EvolutionResult<G, Double> result, double[] bestPoints) {
        if (bestPoints != null) {
            var point = decodePoint(result.bestPhenotype().genotype());
            int offset = Math.toIntExact((result.generation() - 1) * point.length);
            System.arraycopy(point, 0, bestPoints, offset, point.length);
        }
    }

    private double[] run(Engine.Builder<G, Double> builder, double[] bestPoints) {
        var engine = builder
            .optimize(negated ? Optimize.MAXIMUM : Optimize.MINIMUM)
            .populationSize(population)
            .offspringFraction(offspringFraction)
            .maximalPhenotypeAge(maximalAge)
            .survivorsSelector(new FiniteSelector<>(survivors))
            .offspringSelector(new FiniteSelector<>(offspring))
            .alterers(crossover, mutator)
            // A seed fixes a run only with a scoped generator, on a single thread.
            .executor(Runnable::run)
            .build();
        var initialGenotypes =
            Arrays.stream(initial).map(encoding::encode).collect(ISeq.toISeq());
        EvolutionResult<G, Double> last = RandomRegistry.with(new SplittableRandom(seed)).call(
            () -> engine.stream(EvolutionInit.of(initialGenotypes, 1))
                .limit(generations)
                .peek(result -> recordBestPoint(result, bestPoints))
                .reduce((_, next) -> next)
                .orElseThrow());
        return decodePoint(last.bestPhenotype().genotype());
    }
}
