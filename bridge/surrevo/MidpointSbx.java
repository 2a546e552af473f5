package surrevo;

import io.jenetics.DoubleGene;
import io.jenetics.ext.SimulatedBinaryCrossover;
import io.jenetics.util.MSeq;
import io.jenetics.util.RandomRegistry;

/**
 * Simulated binary crossover (Deb and Agrawal, 1995), whose offspring are symmetric about the
 * parents' midpoint. Jenetics 9.0.0 centres them on half the parents' difference instead, which
 * sends the offspring of similar parents to the lower bound.
 */
public final class MidpointSbx extends SimulatedBinaryCrossover<DoubleGene, Double> {
    public MidpointSbx(double probability, double contiguity) {
        super(probability, contiguity);
    }

    public MidpointSbx(double probability) {
        super(probability);
    }

    @Override
    protected int crossover(MSeq<DoubleGene> first, MSeq<DoubleGene> second) {
        var random = RandomRegistry.random();
        int alteredCount = 0;
        for (int i = 0; i < first.length(); i++) {
            if (random.nextBoolean()) {
                double u = random.nextDouble();
                double beta = Math.pow(u <= 0.5 ? 2 * u : 0.5 / (1 - u), 1 / (contiguity() + 1));
                double midpoint = (first.get(i).doubleValue() + second.get(i).doubleValue()) / 2;
                double offset = beta * (first.get(i).doubleValue() - midpoint);
                offset = random.nextBoolean() ? offset : -offset;
                first.set(i, RealEncoding.createClamped(first.get(i), midpoint + offset));
                second.set(i, RealEncoding.createClamped(second.get(i), midpoint - offset));
                alteredCount += 2;
            }
        }
        return alteredCount;
    }
}
