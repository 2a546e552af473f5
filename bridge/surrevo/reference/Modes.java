package surrevo.reference;

import java.util.Arrays;
import java.util.function.ToDoubleFunction;
import smile.math.MathEx;
import smile.stat.distribution.KernelDensity;

/** The six fitness modes on the original stack: SMILE scores one individual at a time. */
public record Modes(double target, double r, double s) {
    private static final double DENSITY_FLOOR = 1e-6;

    /** SMILE's density of one column, scaled by that column's range. */
    public static final class DensityFactor {
        private final KernelDensity density;
        private final double range;

        public DensityFactor(double[] samples) {
            density = new KernelDensity(samples.clone());
            range = MathEx.max(samples) - MathEx.min(samples);
        }

        double evaluate(double value) {
            return Math.clamp(density.p(value) * range, DENSITY_FLOOR, 1);
        }
    }

    public ToDoubleFunction<double[]> standard(ToDoubleFunction<double[]> truth) {
        return x -> computeDistance(truth.applyAsDouble(x));
    }

    public ToDoubleFunction<double[]> predicted(Model model) {
        return x -> computeDistance(model.predict(x));
    }

    public ToDoubleFunction<double[]> density(Model model, DensityFactor output) {
        return x -> {
            double prediction = model.predict(x);
            return adjust(computeDistance(prediction), output.evaluate(prediction));
        };
    }

    public ToDoubleFunction<double[]> densityValue(Model model, DensityFactor output) {
        return x -> {
            double prediction = model.predict(x);
            return computeDistance(adjust(prediction, output.evaluate(prediction)));
        };
    }

    public ToDoubleFunction<double[]> densityInput(Model model, DensityFactor[] inputs) {
        return x -> {
            double logSum = 0;
            for (int i = 0; i < x.length; i++) {
                logSum += Math.log(inputs[i].evaluate(x[i]));
            }
            return adjust(computeDistance(model.predict(x)), Math.exp(logSum / x.length));
        };
    }

    public ToDoubleFunction<double[]> interval(Model model, Interval interval) {
        return x -> {
            double distance = computeDistance(model.predict(x));
            return 2 * distance * distance / interval.computeWidth(x);
        };
    }

    public static double[] scoreAll(ToDoubleFunction<double[]> fitness, double[][] points) {
        return Arrays.stream(points).mapToDouble(fitness).toArray();
    }

    private double computeDistance(double value) {
        return Math.abs(value - target);
    }

    private double adjust(double value, double p) {
        return value * Math.pow(p, 1 / r) + (1 - p) / Math.pow(p, s);
    }
}
