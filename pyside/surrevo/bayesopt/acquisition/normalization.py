"""The objectives on a common scale: maximised, with the worst observed at 0 and the best near 1."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.acquisition.hypervolume import Hypervolume
from surrevo.bayesopt.models.adjustment import adjust_outcomes, compute_nuisance_offsets
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.bayesopt.models.transform import OutcomeTransform
from surrevo.domain.dosing import is_allowed_within_tolerance
from surrevo.domain.objective import Objective, find_pareto_indices
from surrevo.domain.observations import STANDARD_ERROR_PENALTY
from surrevo.domain.problem import Problem
from surrevo.domain.trial import TrialStatus
from surrevo.domain.trial_set import TrialSet
from surrevo.objective import Array

REFERENCE_QUANTILES = (0.25, 0.5)
"""When exploring, reference points are these quantiles over random points, to ignore extremes."""
MAX_REFERENCE = 0.95
MAX_ROBUST_INCUMBENTS = 40
SECANT_STDS = 2.0
"""On a log scale a std is asymmetric, so it is measured over this many stds on the better side."""
OUT_OF_BOUNDS_SLOPE = 0.1
"""The weight of the part of a prediction that lies beyond the outcome's hard limit."""

_UNDEFINED_COST = -1e6


@dataclass(frozen=True, eq=False)
class ObjectiveNormalizer:
    """Normalised objectives have a column for each objective, and a last one for any cost.

    Attributes:
        samples: Random points, if a batch is to improve on the data. None if it is to cover the
            whole trade-off.
    """

    trials: TrialSet
    problem: Problem
    surrogates: Mapping[str, CalibratedSurrogate]
    samples: Array | None

    def normalize(self, objective: Objective, mean: Array, offset: Array | float = 0.0) -> Array:
        """Normalise `mean`, on the model's scale, after moving it by `offset` toward better."""
        values = self._normalize_unbounded(objective, mean, offset)
        excess = np.maximum(values - self._upper_limits[objective], 0)
        return values - (1 - OUT_OF_BOUNDS_SLOPE) * excess

    def normalize_std(self, objective: Objective, mean: Array, std: Array) -> Array:
        """Return the normalised `std`. Hard limits are ignored, as they would imply certainty."""
        optimistic = self._normalize_unbounded(objective, mean, SECANT_STDS * std)
        return (optimistic - self._normalize_unbounded(objective, mean)) / SECANT_STDS

    def stack(self, x: Array, columns: list[Array]) -> Array:
        """Return the normalised objectives in `columns`, and the cost at `x`, shape (n, m)."""
        if cost := self.problem.cost:
            minimum, span = self._cost_range
            columns = [*columns, quantize(np.fmax(1 - (cost(x) - minimum) / span, _UNDEFINED_COST))]
        return np.reshape(columns, (len(columns), len(x))).T

    @cached_property
    def observed_front(self) -> Array:
        """The Pareto front of the completed trials that satisfy every constraint."""
        trials, values = self.trials, self._normalize_trials()
        mask = is_allowed_within_tolerance(self.problem, trials.x)
        mask &= trials.get_status_mask(TrialStatus.COMPLETED)
        for constraint in self.problem.outcome_constraints:
            mask &= constraint.is_satisfied(
                self.adjusted_y[:, trials.get_outcome_index(constraint.outcome)]
            )
        mask &= ~np.isnan(values).any(axis=1)
        values = values[mask]
        if self.problem.is_robust and values.size:
            # A trial on a narrow peak counts only with its mean over the scenarios.
            best = np.argsort(-values.sum(axis=1), stable=True)[:MAX_ROBUST_INCUMBENTS]
            values = self._predict(trials.x[mask][best])
        return values[find_pareto_indices(-values)] if values.size else values

    @cached_property
    def adjusted_y(self) -> Array:
        """`trials.y`, net of drift and of each trial's nuisance values."""
        return adjust_outcomes(self.trials, self.surrogates, self._nuisance_offsets)

    @cached_property
    def _nuisance_offsets(self) -> dict[str, Array]:
        names = self.problem.active_outcomes
        return {n: compute_nuisance_offsets(self.surrogates[n], self.problem) for n in names}

    def build_hypervolume(self, baseline: Array) -> Hypervolume:
        return Hypervolume(baseline, self._references)

    @cached_property
    def transformed_objectives(self) -> dict[Objective, Objective]:
        """Each objective, with its direction and target on its model's scale."""
        transformed = {}
        for objective in self.problem.objectives:
            transform = self.surrogates[objective.outcome].model.transform
            transformed[objective] = transform_objective(objective, transform)
        return transformed

    def _normalize_unbounded(
        self, objective: Objective, mean: Array, offset: Array | float = 0.0
    ) -> Array:
        surrogate = self.surrogates[objective.outcome]
        transformed, transform = self.transformed_objectives[objective], surrogate.model.transform
        if not objective.sign:
            worst_loss = transformed.compute_loss(surrogate.calibration.y_transformed).max() or 1
            return 1 - (transformed.compute_loss(mean) - offset) / worst_loss
        shifted = mean - transformed.sign * offset
        if transformed.sign < 0:
            return transform.to_unit_range(shifted)
        if self.problem.objective_count == 1:
            # A lone objective stays warped, so each order of magnitude gained counts equally.
            return 1 - (shifted * transform.std + transform.mean)
        return 1 - transform.to_unit_range(shifted)

    @cached_property
    def _upper_limits(self) -> dict[Objective, float]:
        limits = dict.fromkeys(self.problem.objectives, 1.0)
        for objective in [each for each in limits if each.sign]:
            surrogate = self.surrogates[objective.outcome]
            end = surrogate.outcome.low if objective.sign > 0 else surrogate.outcome.high
            transformed = surrogate.model.transform.apply(np.array(end))
            limits[objective] = float(quantize(self._normalize_unbounded(objective, transformed)))
        return limits

    @cached_property
    def _references(self) -> Array:
        worst = np.zeros((1, self.problem.objective_count))
        if self.problem.objective_count < 2:
            return worst
        if self.samples is None:
            # Seen from the worst point alone, a short front could lie between two directions.
            return np.vstack([worst, self.observed_front.min(axis=0, initial=MAX_REFERENCE)])
        quantiles = np.quantile(self._predict(self.samples), REFERENCE_QUANTILES, axis=0)
        return np.minimum(quantiles, MAX_REFERENCE)

    def _predict(self, x: Array) -> Array:
        columns = [
            self.normalize(each, self.surrogates[each.outcome].compute_posterior(x).mean)
            for each in self.problem.objectives
        ]
        return self.stack(x, columns)

    def _normalize_trials(self) -> Array:
        """Return a row for every trial, with NaN for an outcome that it lacks."""
        columns = []
        for objective in self.problem.objectives:
            surrogate = self.surrogates[objective.outcome]
            observations = surrogate.observations.transform_errors(surrogate.model.transform.apply)
            penalty: Array | float = 0.0
            if (errors := observations.standard_errors) is not None:
                penalty = STANDARD_ERROR_PENALTY * np.maximum(errors - np.median(errors), 0)
            columns.append(column := np.full(len(self.trials.x), np.nan))
            y = surrogate.calibration.y_transformed - self._nuisance_offsets[objective.outcome]
            column[observations.trial_indices] = self.normalize(objective, y, -penalty)
        return self.stack(self.trials.x, columns)

    @cached_property
    def _cost_range(self) -> tuple[float, float]:
        assert self.problem.cost
        costs = self.problem.cost(self.trials.x)
        costs = np.zeros(1) if np.isnan(costs).all() else costs[~np.isnan(costs)]
        return float(costs.min()), float(np.ptp(costs)) or abs(float(costs[0])) or 1.0


def transform_objective(objective: Objective, transform: OutcomeTransform) -> Objective:
    """Return `objective` with its direction and target on the model's scale."""
    target = float(quantize(transform.apply(np.array(objective.target))))
    return Objective(objective.outcome, objective.sign * transform.sign, target)
