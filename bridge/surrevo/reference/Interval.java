package surrevo.reference;

import smile.math.MathEx;

/** The search phase of the prediction interval, from a smoother fitted in Python. */
public record Interval(
    Model model,
    double[][] rows,
    double[][] weights,
    double[] offset,
    double[] squaredResiduals,
    double[] correction,
    double[] rowVariances,
    double varianceFloor,
    double correctionFloor,
    double z
) {
    double computeWidth(double[] x) {
        double[] standardised = model.standardise(x);
        double[] smoother = offset.clone();
        for (int i = 0; i < rows.length; i++) {
            // By whole rows, which the JIT compiler vectorises; dot products are far slower.
            MathEx.axpy(model.machine().kernel().k(standardised, rows[i]), weights[i], smoother);
        }
        double divisor = Math.max(correctionFloor, 1 + MathEx.dot(smoother, correction));
        double variance = Math.max(varianceFloor, MathEx.dot(smoother, squaredResiduals) / divisor);
        for (int i = 0; i < rows.length; i++) {
            variance += smoother[i] * smoother[i] * rowVariances[i];
        }
        return 2 * z * Math.sqrt(variance) * model.yScale();
    }
}
