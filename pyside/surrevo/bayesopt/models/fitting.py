"""Fitting the model of one outcome, with out-of-sample predictions for its calibration."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from surrevo.arrays import Indices, Mask, get_duplicate_group_ids, sample_indices
from surrevo.bayesopt.models.censoring import impute_censored
from surrevo.bayesopt.models.drift import Drift, fit_drift
from surrevo.bayesopt.models.regressors import Learner, ScaledRegressor, make_svr_learner
from surrevo.bayesopt.models.training_set import TrainingSet, subsample_data
from surrevo.bayesopt.models.transform import OutcomeTransform, select_warp
from surrevo.gp.data import TrainingData
from surrevo.gp.fitting import (
    MapEstimate,
    fit_map_hyperparameters,
    update_map_hyperparameters,
)
from surrevo.gp.regression import GaussianProcess, LatentModel, Predictive, fit_gaussian_process
from surrevo.objective import Array
from surrevo.surrogate.validation import assign_folds, predict_by_fold

FOLD_COUNT = 5
MAX_VALIDATION_POINTS = 400
FOLD_TOLERANCE = 0.05
MAX_WARP_POINTS = 150
"""Each warp takes a fit, whose cost is cubic in the number of points."""
LEAVE_ONE_OUT_POINTS, LEAVE_ONE_OUT_POINTS_PER_INPUT = 250, 15
"""From these sizes on, shared hyperparameters hardly bias the leave-one-out error."""
FULL_FIT_GROWTH, UPDATE_GROWTH = 1.2, 1.01
"""Once the observations grow by these factors, the warp and hyperparameters are fitted from the
prior again, or else the hyperparameters are updated from their last values."""


class FitState(NamedTuple):
    """What `update_outcome_model` starts from, and the observation counts when it was fitted."""

    warp: float
    estimate: MapEstimate
    full_fit_count: int
    update_count: int


class MeanOverride(NamedTuple):
    """A regressor that replaces the fraction `weight` of the process's mean.

    `held_out` is its out-of-fold prediction at each distinct point.
    """

    regressor: ScaledRegressor
    held_out: Array
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class OutcomeModel:
    """The fitted state of one outcome, which is what a model file stores.

    Attributes:
        y: Each observation's value, with censored ones imputed, and net of any drift.
        held_out: The process's out-of-sample prediction at each distinct point.
        is_one_hot: Whether the process has an input per level, as in model format 1.
        drift: If set, the observations are split by time.
        is_inflated: Whether its stds allow for extrapolation and selection bias. They do not in a
            search alone, nor in the predictions of a model file before format 7.
    """

    y: Array
    transform: OutcomeTransform
    gp: LatentModel
    held_out: Predictive
    mean_override: MeanOverride | None = None
    is_one_hot: bool = False
    drift: Drift | None = None
    is_inflated: bool = False

    def with_regressor(self, training: TrainingSet, seed: int) -> Self:
        """Return it with the whole mean from its regressor, or from a new SVR if it has none."""
        if self.mean_override:
            return replace(self, mean_override=self.mean_override._replace(weight=1.0))
        data = training.build_data(self.y, self.transform)
        folds = _assign_validation_folds(data, seed)
        learner = make_svr_learner(data, training.encoding, seed, folds < 0)
        return replace(self, mean_override=_fit_mean_override(learner, data, folds))


def fit_outcome_model(training: TrainingSet, learner: Learner | None, seed: int) -> OutcomeModel:
    """Fit the transform and the process, and cross-validate them.

    Args:
        learner: If given, it supplies the mean, and the outcome is not warped.
        seed: For the folds.
    """
    observations = training.observations
    y = impute_censored(training.outcome, observations, training.encoding)
    transform = _fit_transform(training, y, allow_warp=learner is None)
    data = training.build_data(y, transform)
    count, dim = data.inputs.shape
    override = learner and _fit_mean_override(learner, data, _assign_validation_folds(data, seed))
    estimate = fit_map_hyperparameters(subsample_data(data))
    if found := None if learner else fit_drift(training, y, transform, estimate):
        evidence, transform, estimate = found
        training = training.split_by_time()
        data, observations = training.build_timed_data(y, transform), training.observations
    gp, held_out = fit_gaussian_process(estimate.covariance, data)
    is_small = count < max(LEAVE_ONE_OUT_POINTS, LEAVE_ONE_OUT_POINTS_PER_INPUT * dim)
    if is_small and not observations.is_insufficient:
        folds = _assign_validation_folds(data, seed)
        mean, variance, noise = predict_by_fold(
            lambda mask: _refit_and_predict(data, mask), folds
        ).T
        relative_variances = observations.transform_errors(transform.apply).relative_variances
        held_out = Predictive(mean, variance + noise * (relative_variances - 1))
    model = OutcomeModel(y, transform, gp, held_out, override, is_inflated=True)
    return _remove_drift(model, gp, data, observations.group_ids, evidence) if found else model


def update_outcome_model(
    training: TrainingSet, previous: FitState | None
) -> tuple[OutcomeModel, FitState]:
    """Fit a model for a search only: from the `previous` state, and without cross-validation.

    Its calibration is from leave-one-out residuals, which are optimistic on few points.
    """
    y = impute_censored(training.outcome, training.observations, training.encoding)
    count = len(y)
    if previous is None or count >= FULL_FIT_GROWTH * previous.full_fit_count:
        data = training.build_data(y, transform := _fit_transform(training, y, allow_warp=True))
        state = FitState(
            transform.warp, fit_map_hyperparameters(subsample_data(data)), count, count
        )
    else:
        data = training.build_data(y, transform := OutcomeTransform.fit(y, previous.warp))
        state = previous
        if count >= UPDATE_GROWTH * previous.update_count:
            estimate = update_map_hyperparameters(subsample_data(data), previous.estimate)
            state = previous._replace(estimate=estimate, update_count=count)
    return OutcomeModel(y, transform, *fit_gaussian_process(state.estimate.covariance, data)), state


def _remove_drift(
    model: OutcomeModel,
    gp: GaussianProcess,
    data: TrainingData,
    group_ids: Indices,
    evidence: float,
) -> OutcomeModel:
    """Return `model` with its values and held-out predictions as they would be now."""
    assert gp.drift_weights is not None
    offsets, transform = gp.predict_drift(data.drift_features), model.transform
    net, batch_variance = transform.apply(model.y) - offsets[group_ids], 0.0
    if batch_count := data.drift_features[-1].shape[1]:
        variance = gp.covariance.drift_variances[-1]
        # The next batch is taken to be like the median one, so one bad batch does not bias it.
        median = np.sqrt(variance) * np.median(gp.drift_weights[-batch_count:])
        transform = replace(transform, mean=transform.mean + float(median) * transform.std)
        # A variance that is estimated from a few batches understates the next one's offset.
        batch_variance = variance * (1 + 4 / batch_count)
    return replace(
        model,
        y=transform.invert(net),
        transform=transform,
        held_out=model.held_out._replace(mean=model.held_out.mean - offsets),
        drift=Drift(evidence, batch_variance),
    )


def _fit_transform(training: TrainingSet, y: Array, *, allow_warp: bool) -> OutcomeTransform:
    if training.observations.is_insufficient:
        # The scale comes from the source tasks too, whose units may differ.
        models = [task.models[training.outcome.name] for task in training.features.source_tasks]
        stds = [max(m.std, m.std / m.max_magnitude * np.abs(y).max()) for m in models]
        std = max(float(y.std()), float(np.median(stds)))
        return OutcomeTransform.from_moments(float(y.mean()), std)
    linear = OutcomeTransform.fit(y)
    if not allow_warp:
        return linear
    data = replace(training.build_data(y, linear), y=training.observations.average_replicates(y))
    if (offsets := data.dominant_block_offsets).any():
        # The priors assume a response of variance 1, and a block's offset is no part of that.
        return OutcomeTransform.fit(y - offsets[training.observations.group_ids])
    subset = data.take(sample_indices(len(data.y), MAX_WARP_POINTS))
    return OutcomeTransform.fit(y, select_warp(y, subset))


def _assign_validation_folds(data: TrainingData, seed: int) -> Indices:
    """Return a fold for each row. Rows beyond about `MAX_VALIDATION_POINTS` get −1."""
    count = len(data.y)
    # Replicates at different times are separate rows, and must not validate each other.
    groups = get_duplicate_group_ids(data.x) if data.drift_features else np.arange(count)
    folds = assign_folds(groups, min(int(groups.max()) + 1, FOLD_COUNT), seed=seed)
    return np.where(folds < math.ceil(FOLD_COUNT * MAX_VALIDATION_POINTS / count), folds, -1)


def _refit_and_predict(data: TrainingData, validation_mask: Mask) -> Array:
    """Refit the hyperparameters and the process without the validation rows, to avoid leakage.

    Returns:
        The mean, predictive variance and noise variance of those rows, shape (n, 3).
    """
    training, validation = data.take(~validation_mask), data.take(validation_mask)
    covariance = fit_map_hyperparameters(subsample_data(training), FOLD_TOLERANCE).covariance
    gp = fit_gaussian_process(covariance, training)[0]
    mean, variance = gp.predict_measurement(validation.x, validation.drift_features)
    return np.column_stack([mean, variance, np.full(len(mean), gp.noise_variance)])


def _fit_mean_override(learner: Learner, data: TrainingData, folds: Indices) -> MeanOverride:
    held_out = predict_by_fold(lambda mask: learner(data.take(~mask)).predict(data.x[mask]), folds)
    return MeanOverride(learner(data), held_out)
