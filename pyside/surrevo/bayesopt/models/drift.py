"""Whether an outcome drifts or shifts between batches, and its hyperparameters if it does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from surrevo.arrays import quantize, sample_indices
from surrevo.bayesopt.models.training_set import TrainingSet, subsample_data
from surrevo.bayesopt.models.transform import OutcomeTransform
from surrevo.gp.data import TrainingData
from surrevo.gp.fitting import (
    SUBSET_SIZE,
    MapEstimate,
    fit_map_hyperparameters,
)
from surrevo.gp.regression import fit_gaussian_process
from surrevo.objective import Array

MIN_DRIFT_OBSERVATIONS = 10
MIN_DRIFT_EVIDENCE = 1.0
"""Drift terms are kept if they raise the log posterior density by this much."""


class Drift(NamedTuple):
    """A fitted drift.

    Attributes:
        evidence: The log of the ratio of the posterior densities with and without it.
        batch_variance: That of the next batch's offset, on the model's scale.
    """

    evidence: float
    batch_variance: float


def fit_drift(
    training: TrainingSet, y: Array, transform: OutcomeTransform, estimate: MapEstimate
) -> tuple[float, OutcomeTransform, MapEstimate] | None:
    """Return the evidence, transform and hyperparameters with drift terms, if the data need them.

    Args:
        transform, estimate: Those without drift.
    """
    observations = training.observations
    if observations.ages is None or len(y) < MIN_DRIFT_OBSERVATIONS or training.outcome.is_binary:
        return None
    if observations.is_insufficient or not (np.ptp(observations.ages) and np.ptp(y)):
        return None
    timed = training.split_by_time()
    data = timed.build_timed_data(y, transform)
    if len(data.y) > SUBSET_SIZE:
        if (evidence := _compute_drift_gain(estimate, subsample_data(data))) < MIN_DRIFT_EVIDENCE:
            return None
        extended = fit_map_hyperparameters(data.take(sample_indices(len(data.y), SUBSET_SIZE)))
    else:
        if len(data.y) > len(observations.unique_x):
            estimate = fit_map_hyperparameters(replace(data, drift_features=()))
        extended = fit_map_hyperparameters(data)
        if (evidence := estimate.loss - extended.loss) < MIN_DRIFT_EVIDENCE:
            return None
    # The priors assume a response of variance 1, and the drift is no part of that response.
    gp = fit_gaussian_process(extended.covariance, subsample_data(data))[0]
    offsets = gp.predict_drift(data.drift_features)[timed.observations.group_ids]
    net = transform.apply(y) - offsets
    if transform.warp:
        mean, std = transform.mean + transform.std * net.mean(), transform.std * net.std()
        transform = replace(transform, mean=float(mean), std=float(std))
    else:
        transform = OutcomeTransform.fit(transform.invert(net))
    data = timed.build_timed_data(y, transform)
    return evidence, transform, fit_map_hyperparameters(subsample_data(data))


def _compute_drift_gain(estimate: MapEstimate, data: TrainingData) -> float:
    """Return the most that one drift term adds to the log likelihood, at fixed hyperparameters.

    On many points that is evidence enough, and it takes one factorisation instead of a fit.
    """
    gp = fit_gaussian_process(estimate.covariance, replace(data, drift_features=()), len(data.y))[0]
    variances, gains = np.logspace(-3, 1, 9)[:, None], []
    for features in data.drift_features:
        whitened = gp.whitener @ features
        eigenvalues, vectors = np.linalg.eigh(whitened.T @ whitened)
        scores, scaled = gp.weights @ features @ vectors, variances * np.maximum(eigenvalues, 0)
        gains.append((variances * scores**2 / (1 + scaled) - np.log1p(scaled)).sum(axis=1) / 2)
    return float(quantize(np.max(gains)))
