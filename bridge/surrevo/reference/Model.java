package surrevo.reference;

import smile.regression.KernelMachine;

/** SMILE's fitted SVR, between the scalings of its inputs and its output. */
public record Model(
    KernelMachine<double[]> machine, double[] xMean, double[] xScale, double yMean, double yScale
) {
    double predict(double[] x) {
        return machine.predict(standardise(x)) * yScale + yMean;
    }

    double[] standardise(double[] x) {
        var standardised = new double[x.length];
        for (int i = 0; i < x.length; i++) {
            standardised[i] = (x[i] - xMean[i]) / xScale[i];
        }
        return standardised;
    }
}
