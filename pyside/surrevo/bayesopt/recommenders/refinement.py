"""Refining a best bet that an inferred grid, or the distance to existing trials, holds back."""

from dataclasses import replace

import numpy as np

from surrevo.bayesopt.acquisition.confidence_bound import ConfidenceBound
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.recommendation import Recommendation
from surrevo.bayesopt.recommenders.continuous import minimize_locally
from surrevo.bayesopt.recommenders.selector import OBSERVED_STARTS, select_start_indices
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.trial import Purpose, TrialStatus
from surrevo.feasibility.repair import round_to_feasible
from surrevo.gp.prior import MIN_NOISE_VARIANCE
from surrevo.objective import Array

MIN_GAIN_STDS = 1.0
"""A gain in an objective is clear if it exceeds this many stds of a measurement."""
MIN_PROBABILITY_GAIN = 0.25
MAX_CONTINUOUS_NOISE_STD = 0.05
"""With more noise on the model's scale, no move within the distance to a trial is a clear gain."""
MAX_RANKED_TRIALS = 2 * OBSERVED_STARTS
"""Of more trials, only the pending ones and the search's starts can be the reference."""


def refine_best_bet(batch: Recommendation, min_chance: float | None = None) -> Recommendation:
    """Return `batch` with its first point replaced by a clearly better one nearby, if there is one.

    That point may be closer to a trial than usual. It leaves an inferred grid only if it is also
    clearly better than the nearest point on it. It must have `min_chance`, unless it is likelier to
    be feasible than the point that it replaces.
    """
    context = batch.context
    if context is None or not isinstance(grid := context.space, BoxSpace):
        return batch
    problem, trials = context.problem, context.trials
    noise_variances = [
        context.surrogates[n].model.gp.noise_variance for n in problem.active_outcomes
    ]
    if (refined := grid.refine()) is grid and min(noise_variances) > MAX_CONTINUOUS_NOISE_STD**2:
        return batch
    shared = {j: float(batch.x[0, j]) for j in problem.shared_indices if len(batch.x) > 1}
    acquisition = ConfidenceBound(
        context.approximation, context.normalizer.observed_front, min_chance=min_chance
    )
    is_known = ~trials.get_status_mask(TrialStatus.FAILED, TrialStatus.CANDIDATE)
    if is_known.sum() > MAX_RANKED_TRIALS:
        is_start = np.isin(np.arange(len(is_known)), select_start_indices(trials, problem))
        is_known &= is_start | trials.get_status_mask(TrialStatus.PENDING)
    known = trials.x[is_known]
    known = np.vstack([batch.x, known[problem.is_allowed(known)]])
    # The bound penalises a replicate, which would hide the best trial.
    ranking = replace(acquisition, penalizes_replicates=False)
    reference = known[ranking(known).argmax()]
    subspace = refined.fix_dimensions(shared)
    point = round_to_feasible(
        subspace, minimize_locally(subspace, lambda x: -ranking(x), reference)
    )
    if point is None or not _is_clear_gain(context, point, reference):
        return batch
    on_grid = point if refined is grid else round_to_feasible(grid.fix_dimensions(shared), point)
    if on_grid is None or _is_clear_gain(context, point, on_grid):
        context = replace(context, space=refined)
    elif _is_clear_gain(context, on_grid, reference):
        point = on_grid
    else:
        return batch
    if (np.vstack([trials.x, batch.x]) == point).all(axis=1).any():
        return batch
    if min_chance and problem.outcome_constraints:
        chance, previous_chance = np.exp(context.feasibility(np.array([point, batch.x[0]])))
        if chance < min(min_chance, previous_chance):
            return batch
    purposes = [Purpose.EXPLOIT, *batch.purposes[1:]]
    x = np.vstack([point, batch.x[1:]])
    return Recommendation(x, purposes, context, is_refined=True, min_chance=batch.min_chance)


def _is_clear_gain(context: AcquisitionContext, point: Array, reference: Array) -> bool:
    """Return whether `point` is far likelier to be feasible, or dominates by a clear margin."""
    x = np.array([point, reference])
    probabilities = np.exp(context.feasibility(x))
    if probabilities[0] - probabilities[1] > MIN_PROBABILITY_GAIN:
        return True
    objectives = context.predict_objectives(x, min_probability=0.0)
    if (objectives[0] < objectives[1]).any():
        return False
    for objective in context.normalizer.transformed_objectives.values():
        surrogate = context.surrogates[objective.outcome]
        posterior = surrogate.compute_posterior(x)
        loss, reference_loss = objective.compute_loss(posterior.mean)
        # The least noise variance is a numerical jitter, and not a property of the measurement.
        noise_fraction = max(1 - MIN_NOISE_VARIANCE / surrogate.model.gp.noise_variance, 0)
        std = np.sqrt(noise_fraction * posterior.noise_std[0] ** 2 + posterior.latent_std[0] ** 2)
        if reference_loss - loss > MIN_GAIN_STDS * std:
            return True
    return False
