package surrevo.reference;

import java.util.function.ToDoubleFunction;

/** The study's four true functions, one point at a time. */
public final class Benchmarks {
    private Benchmarks() {}

    public static ToDoubleFunction<double[]> getFunction(String name) {
        return switch (name) {
            case "ackley" -> Benchmarks::ackley;
            case "rosenbrock" -> Benchmarks::rosenbrock;
            case "rastrigin" -> Benchmarks::rastrigin;
            case "weighted-sphere" -> Benchmarks::weightedSphere;
            default -> throw new IllegalArgumentException("no reference function " + name);
        };
    }

    private static double ackley(double[] x) {
        double squares = 0;
        double cosines = 0;
        for (double value : x) {
            squares += value * value;
            cosines += Math.cos(2 * Math.PI * value);
        }
        return 20 + Math.E
            - 20 * Math.exp(-0.2 * Math.sqrt(squares / x.length))
            - Math.exp(cosines / x.length);
    }

    private static double rosenbrock(double[] x) {
        double sum = 0;
        for (int i = 0; i + 1 < x.length; i++) {
            double residual = x[i + 1] - x[i] * x[i];
            sum += 100 * residual * residual + (1 - x[i]) * (1 - x[i]);
        }
        return sum;
    }

    private static double rastrigin(double[] x) {
        double sum = 10 * x.length;
        for (double value : x) {
            sum += value * value - 10 * Math.cos(2 * Math.PI * value);
        }
        return sum;
    }

    private static double weightedSphere(double[] x) {
        double sum = 0;
        for (int i = 0; i < x.length; i++) {
            sum += (i + 1) * x[i] * x[i];
        }
        return sum;
    }
}
