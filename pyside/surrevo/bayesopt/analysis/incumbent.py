"""The best observed point, against which proposals are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from surrevo.arrays import Mask, quantize
from surrevo.domain.dosing import is_allowed_within_tolerance
from surrevo.domain.objective import find_pareto_indices
from surrevo.domain.observations import STANDARD_ERROR_PENALTY
from surrevo.domain.problem import Problem
from surrevo.domain.trial_set import TrialSet
from surrevo.objective import Array

COST_KEY = ""
"""The key of the cost among the objectives, which are otherwise keyed by their outcome."""


@dataclass(frozen=True, eq=False)
class ObservedTrials:
    """The distinct observed points, with replicates averaged. Every index refers to `x`.

    Attributes:
        adjusted_y: `trials.y` net of drift and nuisances, by which the points are judged.
        is_strict: Whether a point must satisfy the limits exactly, with no dosing tolerance.
    """

    trials: TrialSet
    problem: Problem
    adjusted_y: Array | None = None
    is_strict: bool = False

    @property
    def x(self) -> Array:
        return self.trials.observed.unique_x

    @cached_property
    def means(self) -> dict[str, Array]:
        """By outcome name, with NaN where it was not measured."""
        return self._average_replicates(self.trials.y)

    @cached_property
    def adjusted_means(self) -> dict[str, Array]:
        return self.means if self.adjusted_y is None else self._average_replicates(self.adjusted_y)

    @cached_property
    def censoring(self) -> dict[str, Array]:
        return self._average_replicates(self.trials.censoring)

    @cached_property
    def losses(self) -> dict[str, Array]:
        """By objective key, with NaN where unknown."""
        losses = {}
        for objective in self.problem.objectives:
            name, means = objective.outcome, self.adjusted_means[objective.outcome]
            # A censored value breaks a tie with an exact one at the same limit.
            losses[name] = objective.compute_loss(
                means + self.censoring[name] * 1e-12 * np.abs(means)
            )
            if (errors := self.trials.standard_errors.get(name)) is not None:
                # Without the penalty, the incumbent would tend to be the noisiest trial.
                errors = np.broadcast_to(errors[:, None], self.trials.y.shape)
                losses[name] += STANDARD_ERROR_PENALTY * self._average_replicates(errors)[name]
        return losses | ({COST_KEY: self.problem.cost(self.x)} if self.problem.cost else {})

    @property
    def objective_keys(self) -> list[str | None]:
        """The arguments that `find_best` takes. It is [None] if there are only constraints."""
        return [*self.losses] or [None]

    @cached_property
    def is_allowed(self) -> Mask:
        """Which points satisfy the parameters' limits and constraints."""
        if self.is_strict:
            return self.problem.is_allowed(self.x)
        return is_allowed_within_tolerance(self.problem, self.x)

    @cached_property
    def meets_requirements(self) -> Mask:
        """Which points satisfy the outcome constraints."""
        masks = [
            c.is_satisfied(self.adjusted_means[c.outcome]) for c in self.problem.outcome_constraints
        ]
        return np.all([np.ones_like(self.is_allowed), *masks], axis=0)

    @cached_property
    def is_feasible(self) -> Mask:
        return self.is_allowed & self.meets_requirements

    @cached_property
    def violations(self) -> Array:
        """The largest outcome constraint violation, in stds of that outcome. Negative if none."""
        violations = [np.full(len(self.x), -np.inf)]
        for constraint in self.problem.outcome_constraints:
            means = self.adjusted_means[constraint.outcome]
            known = means[~np.isnan(means)]
            std = known.std() if len(known) else 0.0
            violations.append(
                np.maximum(constraint.low - means, means - constraint.high) / (std or 1)
            )
        return np.max(violations, axis=0)

    def find_best(self, key: str | None, *, within_limits: bool = True) -> int:
        """Return the index of the incumbent for the objective `key`.

        It is the best feasible point; or else the best that meets the outcome constraints; or
        else the one with the smallest violation. `within_limits=False` skips the first step.
        """
        loss = self.violations if key is None else self.losses[key]
        masks = [self.is_feasible] if within_limits else []
        for mask in (*masks, self.meets_requirements):
            if (mask & ~np.isnan(loss)).any():
                return int(np.nanargmin(np.where(mask, loss, np.nan)))
        return int(np.argmin(np.nan_to_num(self.violations, nan=1e300) + 1e6 * ~self.is_allowed))

    def find_front(self) -> list[int]:
        """Return the indices of the Pareto-optimal points, with the best compromise first.

        The compromise has the smallest worst loss, with each loss scaled to its range on the
        front. Points qualify as in `find_best`, whose result is returned if none has every loss.
        """
        if len(self.losses) > 1:
            losses = np.column_stack([*self.losses.values()])
            for mask in (self.is_feasible, self.meets_requirements):
                if len(indices := np.flatnonzero(mask & ~np.isnan(losses).any(axis=1))):
                    front = indices[find_pareto_indices(losses[indices])]
                    spans = np.ptp(losses[front], axis=0)
                    scaled = (losses[front] - losses[front].min(axis=0)) / np.where(spans, spans, 1)
                    order = np.lexsort(quantize(np.array([scaled.sum(axis=1), scaled.max(axis=1)])))
                    return [*map(int, front[order])]
        return [self.find_best(self.objective_keys[0])]

    def get_trial_numbers(self, index: int) -> list[int]:
        return self.trials.observed.get_trial_numbers(index)

    def _average_replicates(self, values: Array) -> dict[str, Array]:
        observed = self.trials.observed
        groups = pd.DataFrame(values[observed.trial_indices]).groupby(observed.group_ids)
        names = [outcome.name for outcome in self.trials.outcomes]
        return dict(zip(names, groups.mean().to_numpy().T, strict=True))
