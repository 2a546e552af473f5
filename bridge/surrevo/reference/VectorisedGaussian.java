package surrevo.reference;

import java.util.Arrays;
import java.util.function.ToDoubleFunction;

/**
 * A Gaussian SVR in loops that the JIT compiler turns into vector instructions: what Java can do
 * without SMILE's {@code predict}. Only a baseline for the speed benchmark. Not thread-safe.
 *
 * @param columns for each input, that coordinate of every support vector, in the data's units
 * @param factors for each input, the factor of its squared distance in the kernel's exponent
 * @param buffer one number for each support vector
 */
public record VectorisedGaussian(
    double[][] columns, double[] factors, double[] weights, double offset, double[] buffer
) implements ToDoubleFunction<double[]> {

    @Override
    public double applyAsDouble(double[] x) {
        double[] z = buffer;
        Arrays.fill(z, 0);
        for (int input = 0; input < x.length; input++) {
            addSquares(z, columns[input], x[input], factors[input] / 1024);
        }
        // Math.exp is not vectorised. This is Taylor's series at a 1024th, squared ten times.
        for (int i = 0; i < z.length; i++) {
            double t = Math.max(z[i], -1);
            z[i] = 1 + t * (1 + t * (0.5 + t * (1.0 / 6 + t * (1.0 / 24 + t * (1.0 / 120)))));
        }
        for (int i = 0; i < z.length; i++) {
            double e = z[i];
            e *= e; e *= e; e *= e; e *= e; e *= e;
            e *= e; e *= e; e *= e; e *= e; e *= e;
            z[i] = e * weights[i];
        }
        return offset + sum(z);
    }

    private static void addSquares(double[] z, double[] column, double x, double factor) {
        for (int i = 0; i < z.length; i++) {
            double difference = column[i] - x;
            z[i] += factor * difference * difference;
        }
    }

    // In four parts, since the compiler may not reorder one sum.
    private static double sum(double[] z) {
        double a = 0, b = 0, c = 0, d = 0;
        int i = 0;
        for (; i + 3 < z.length; i += 4) {
            a += z[i]; b += z[i + 1]; c += z[i + 2]; d += z[i + 3];
        }
        for (; i < z.length; i++) {
            a += z[i];
        }
        return a + b + c + d;
    }
}
