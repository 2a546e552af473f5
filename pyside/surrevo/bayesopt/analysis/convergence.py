"""Whether further trials can still improve on the observed ones."""

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.acquisition.basin import Basin, is_separated, predict_objective
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.acquisition.dispersion import EmptyBallVolume, sample_space
from surrevo.bayesopt.acquisition.expected_improvement import MIN_FEASIBILITY
from surrevo.domain.dosing import is_allowed_within_tolerance
from surrevo.domain.trial import TrialStatus
from surrevo.objective import Array

MIN_POINTS_TO_STOP = 20
MIN_RELATIVE_IMPROVEMENT = 0.01
"""A fraction of the observed hypervolume, which spans from the worst outcome to the best."""
OPTIMISM_STDS = 2.0
NOISE_DISCOUNT_STDS = 1.0
"""The optimism is lowered by the noise std, up to this many latent stds. A gain below the noise
comes and goes with each refit, and so would the decision to stop."""
MAX_DISPERSION = 0.08
"""The fraction of the space that an empty ball may hold, once the search has converged."""
EXCLUSION_STDS = 20.0
"""A ball may be twice as large if its centre is no improvement at this many latent stds."""
MIN_BASIN_IMPROVEMENT = 0.05
"""The optimistic gain over its best trial, as a fraction of the observed range, that keeps a
secondary peak open."""
MIN_BASIN_DISPERSION = 0.01
"""That gain counts only at the centre of an empty ball with this fraction of the space."""
MAX_SECONDARY_PEAKS, MAX_PEAK_TRIALS = 2, 500
MIN_COVERAGE = 0.5
MIN_OPEN_EXTENT = 0.1
"""A direction in which the space is thinner than this, in scaled units, is taken to be fixed."""


def has_enough_points(context: AcquisitionContext) -> bool:
    """Return whether each active outcome was measured at `MIN_POINTS_TO_STOP` distinct points."""
    surrogates = [context.surrogates[name] for name in context.problem.active_outcomes]
    return min(len(each.observations.unique_x) for each in surrogates) >= MIN_POINTS_TO_STOP


def expects_improvement(context: AcquisitionContext, x: Array, min_chance: float) -> bool:
    """Return whether the models allow a gain at the proposed points `x`, or at random ones.

    With only outcome constraints, a gain is a point that may prove to have `min_chance`.
    """
    if not has_enough_points(context) or not len(context.normalizer.observed_front):
        return True
    return _allows_gain(context, x, min_chance) or _allows_gain(
        context, sample_space(context), min_chance
    )


def find_open_basin(context: AcquisitionContext) -> Basin | None:
    """Return a secondary peak that some trial lies on, and whose top is not known yet.

    It applies to one maximised or minimised outcome. The optimum of a target or of a trade-off is
    a set of points, and not a peak.
    """
    context, problem = context.approximation, context.problem
    if problem.cost or len(problem.objectives) != 1 or not problem.objectives[0].sign:
        return None
    [objective] = problem.objectives
    observations = context.surrogates[objective.outcome].observations
    order = np.argsort(objective.compute_loss(observations.y), stable=True)
    x = observations.x[order[:MAX_PEAK_TRIALS]]
    x = x[is_allowed_within_tolerance(problem, x) & (np.exp(context.feasibility(x)) >= 0.5)]
    x = x[np.argsort(-quantize(predict_objective(context, x)), stable=True)]
    peaks, samples = x[:1], sample_space(context)
    for _ in range(MAX_SECONDARY_PEAKS):
        if not len(x := x[is_separated(context, x, peaks[-1:])]):
            break
        samples = samples[is_separated(context, samples, peaks[-1:])]
        best_value = float(predict_objective(context, x[:1])[0])
        gains = _predict_optimistic_objectives(context, samples)[:, 0] - best_value
        centers = samples[gains >= MIN_BASIN_IMPROVEMENT]
        if len(centers) and _compute_ball_volumes(context, centers, MIN_BASIN_DISPERSION).any():
            return Basin(peaks, best_value)
        peaks = np.vstack([peaks, x[:1]])
    return None


def has_large_empty_ball(context: AcquisitionContext) -> bool:
    """Return whether a ball with no finished trial holds over `MAX_DISPERSION` of the space."""
    context, samples = context.approximation, sample_space(context)
    volumes = _compute_ball_volumes(context, samples, MAX_DISPERSION)
    if not len(centers := samples[volumes > 0]):
        return False
    if volumes.max() > 2 * MAX_DISPERSION or not context.problem.objective_count:
        return True
    optimistic = context.predict_objectives(centers, EXCLUSION_STDS, min_probability=0.0)
    return _compute_relative_improvement(context, optimistic) >= MIN_RELATIVE_IMPROVEMENT


def compute_coverage(context: AcquisitionContext) -> float:
    """Return the least ratio of the finished trials' extent to the feasible region's.

    The directions are the numeric parameters and the trials' principal axes. The ratio is near 0
    if the trials all lie in one hyperplane and the space does not.
    """
    trials, samples = context.trials, context.region.samples
    samples = samples[np.exp(context.feasibility(samples)) >= MIN_FEASIBILITY / 2]
    is_used = context.region.is_free & ~trials.encoding.is_categorical
    if not len(samples) or not is_used.any():
        return 1.0
    finished = trials.x[trials.get_status_mask(TrialStatus.COMPLETED, TrialStatus.FAILED)]
    finished, samples = (trials.encoding.scale(x)[:, is_used] for x in (finished, samples))
    centered = finished - finished.mean(axis=0)
    directions = np.hstack([np.eye(finished.shape[1]), np.linalg.eigh(centered.T @ centered)[1]])
    covered, available = (np.ptp(x @ directions, axis=0) for x in (finished, samples))
    is_open = available > MIN_OPEN_EXTENT
    return float((covered[is_open] / available[is_open]).min(initial=1.0))


def _allows_gain(context: AcquisitionContext, x: Array, min_chance: float) -> bool:
    if context.problem.objective_count:
        return _compute_max_relative_improvement(context, x) >= MIN_RELATIVE_IMPROVEMENT
    return _compute_max_attainable_chance(context, x) >= min_chance


def _compute_ball_volumes(context: AcquisitionContext, x: Array, min_volume: float) -> Array:
    """Return the fraction of the space that is nearer to each point than any finished trial is.

    It is discounted as in exploration, so it is small at a point that is likely to be infeasible.
    A volume of at most `min_volume` is returned as 0, and needs no posterior.
    """
    function = EmptyBallVolume(context, context.normalizer.observed_front, x[:0])
    volumes = np.exp(function.compute_log_utility(x, {}))
    if (is_large := volumes > min_volume).any():
        volumes[is_large] = np.exp(function(x[is_large]))
    return np.where(volumes > min_volume, volumes, 0.0)


def _compute_max_relative_improvement(context: AcquisitionContext, x: Array) -> float:
    """Return the largest optimistic hypervolume improvement, divided by the observed hypervolume.

    Points that are very unlikely to be feasible are ignored.
    """
    context = context.approximation
    x = x[np.exp(context.feasibility(x)) >= MIN_FEASIBILITY / 2]
    if not len(x):
        return 0.0
    return _compute_relative_improvement(context, _predict_optimistic_objectives(context, x))


def _compute_relative_improvement(context: AcquisitionContext, optimistic: Array) -> float:
    hypervolume = context.normalizer.build_hypervolume(context.normalizer.observed_front)
    improvement = np.exp(hypervolume.compute_log_improvement(optimistic).max())
    return float(improvement / (hypervolume.volume + 1e-12))


def _predict_optimistic_objectives(context: AcquisitionContext, x: Array) -> Array:
    posteriors = context.compute_posteriors(x)
    offsets = {
        name: OPTIMISM_STDS * each.latent_std
        - np.minimum(each.noise_std, NOISE_DISCOUNT_STDS * each.latent_std)
        for name, each in posteriors.items()
    }
    return context.normalize_posteriors(x, posteriors, offsets)


def _compute_max_attainable_chance(context: AcquisitionContext, x: Array) -> float:
    """Return the highest probability of feasibility if noise were the only uncertainty."""
    posteriors = {
        name: each._replace(latent_std=0 * each.latent_std)
        for name, each in context.compute_posteriors(x).items()
    }
    log_probability = context.feasibility.compute_log_constraints(posteriors, len(x), 0.0)
    return float(np.exp(log_probability + context.feasibility.compute_log_success(x)).max())
