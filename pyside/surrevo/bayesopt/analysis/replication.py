"""Which observed points should be replicated."""

from typing import NamedTuple

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.domain.dosing import is_allowed_within_tolerance
from surrevo.domain.problem import Problem
from surrevo.domain.trial import TrialStatus
from surrevo.domain.trial_set import TrialSet
from surrevo.objective import Array

OUTLIER_RESIDUAL_RATIO = 8
MIN_RELATIVE_LEAD = 0.25
"""An incumbent is an outlier if its held-out residual is that multiple of the median one, and it
leads by this fraction of the others' range. So is one that leads by their whole range. In both
cases the residual must exceed half of the lead."""


class OutlyingIncumbent(NamedTuple):
    outcome: str
    trial_index: int


def is_unreplicated(trials: TrialSet, point: Array) -> bool:
    """Return whether exactly one trial, finished or pending, is at `point`."""
    x = trials.x[~trials.get_status_mask(TrialStatus.CANDIDATE)]
    return bool((x == point).all(axis=1).sum() == 1)


def find_outlying_incumbents(fitted: SurrogateSet, problem: Problem) -> list[OutlyingIncumbent]:
    """Return each best observation that the model did not predict, and that has no replicate."""
    outliers = []
    for objective in [each for each in problem.objectives if each.sign]:
        surrogate = fitted.surrogates[objective.outcome]
        observations, calibration = surrogate.observations, surrogate.calibration
        if observations.is_insufficient:
            continue
        y = surrogate.model.y if surrogate.model.drift else observations.y
        losses, mask = objective.compute_loss(y), calibration.validation_mask
        best, second, worst = np.argsort(losses, stable=True)[[0, 1, -1]].tolist()
        lead = losses[second] - losses[best]
        lead_fraction = quantize(lead / ((losses[worst] - losses[best]) or 1))
        if lead_fraction <= MIN_RELATIVE_LEAD / (1 + MIN_RELATIVE_LEAD):
            continue
        residuals = np.full(len(losses), np.inf)
        residuals[mask] = np.abs(calibration.held_out - y[mask])
        is_outlier = residuals[best] > OUTLIER_RESIDUAL_RATIO * np.median(residuals[mask])
        is_outlier = (is_outlier or lead_fraction > 1 / 2) and residuals[best] > lead / 2
        point, index = observations.x[best], int(observations.trial_indices[best])
        if (
            is_outlier
            and not _violates_outcome_constraint(fitted.trials, problem, index)
            and is_allowed_within_tolerance(problem, point[None])[0]
            and is_unreplicated(fitted.trials, point)
        ):
            outliers.append(OutlyingIncumbent(objective.outcome, index))
    return outliers


def _violates_outcome_constraint(trials: TrialSet, problem: Problem, trial_index: int) -> bool:
    """Return whether a measured outcome of that trial fails its constraint. NaN does not."""
    values = {each.name: trials.y[[trial_index], j] for j, each in enumerate(trials.outcomes)}
    return any(
        not (np.isnan(values[each.outcome]) | each.is_satisfied(values[each.outcome])).all()
        for each in problem.outcome_constraints
    )
