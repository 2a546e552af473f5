"""Quick leave-one-out predictions, for imputation and outlier detection."""

import numpy as np

from surrevo.arrays import Mask, hash_rows, quantize
from surrevo.domain.encoding import Encoding
from surrevo.gp.data import TrainingData
from surrevo.gp.fitting import fit_map_hyperparameters
from surrevo.gp.regression import fit_gaussian_process
from surrevo.objective import Array

MAX_HYPERPARAMETER_POINTS = 120
MAX_TRAINING_POINTS = 500
TOLERANCE = 0.03


def predict_leave_one_out(
    x: Array, encoding: Encoding, y: Array, is_excluded: Mask
) -> tuple[Array, Array]:
    """Return the predictive mean and standard deviation of each `y`, given the other rows.

    Rows in `is_excluded` are predicted, but not trained on.
    """
    included, x_scaled = np.flatnonzero(~is_excluded), encoding.scale(x)
    included = included[np.argsort(hash_rows(np.sort(x_scaled[included], axis=1)), stable=True)]
    mean, std = y[included].mean(), y[included].std()
    standardized = quantize((y - mean) / (std or 1.0))
    data = TrainingData(
        x_scaled, standardized, np.ones(len(y)), encoding.is_categorical, encoding.is_block
    )
    estimate = fit_map_hyperparameters(data.take(included[:MAX_HYPERPARAMETER_POINTS]), TOLERANCE)
    training = included[:MAX_TRAINING_POINTS]
    means, variances = np.empty((2, len(y)))
    gp, (means[training], variances[training]) = fit_gaussian_process(
        estimate.covariance, data.take(training)
    )
    if len(others := np.setdiff1d(np.arange(len(y)), training)):
        means[others], variances[others] = gp.predict_measurement(x_scaled[others])
    return mean + means * std, np.sqrt(variances) * std
