"""The fitness that `minimize` gives to a search: constraints, stopping rules and the result."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from surrevo.objective import Array, TrackedObjective
from surrevo.optimize.constraints import (
    INFEASIBLE_FITNESS,
    InequalityConstraints,
    IntegerGrid,
    penalize_violations,
)

MAX_INFEASIBLE_STREAK = 200_000
"""Infeasible points use no evaluations, so this ends a search that `max_evaluations` cannot."""
SCIPY_TOLERANCE = 0.01
"""`differential_evolution`'s default `tol`, to which a callback's `convergence` refers."""
MIN_CONVERGENCE_VALUES = 6
"""A smaller batch is extended by the values before it, to compute `convergence`."""


class SearchFinished(Exception):
    """Unwinds a search, through Java if necessary, once a stopping rule is met."""


@dataclass(eq=False)
class SearchMonitor:
    """Calls `objective` on the feasible points of each generation.

    Attributes:
        target: The value at which to stop, or None.
        seed: For the result.
    """

    objective: TrackedObjective
    grid: IntegerGrid
    constraints: InequalityConstraints
    max_evaluations: int
    target: float | None
    callback: Callable[..., Any] | None
    seed: int
    _least_violation: float = field(default=np.inf, init=False)
    _least_violating_x: Array | None = field(default=None, init=False)
    _infeasible_streak: int = field(default=0, init=False)
    _is_cancelled: bool = field(default=False, init=False)
    _recent_values: Array = field(default_factory=lambda: np.empty(0), init=False)

    def __call__(self, points: Array) -> Array:
        objective = self.objective
        values = self._evaluate_feasible(self.grid.round_points(points))
        if objective.best_x is not None and self._notify_callback(values):
            self._is_cancelled = True
            raise SearchFinished("the callback requested a stop")
        if self.target is not None and objective.best_value <= self.target:
            raise SearchFinished("reached the target")
        if objective.evaluations == self.max_evaluations:
            raise SearchFinished("used all evaluations")
        if self._infeasible_streak >= MAX_INFEASIBLE_STREAK:
            raise SearchFinished(f"the last {self._infeasible_streak:,} points were infeasible")
        return values

    def build_result(self, message: str, *, is_finished: bool = True) -> OptimizeResult:
        """Return the best point so far. Without a feasible one, `x` has the least violation."""
        objective, is_feasible = self.objective, self.objective.best_x is not None
        meets_target = self.target is None or objective.best_value <= self.target
        x = objective.best_x if is_feasible else self._least_violating_x
        result = OptimizeResult()
        result.update(
            x=None if x is None else x.copy(),
            fun=objective.best_value,
            nfev=objective.evaluations,
            nit=max(len(objective.history) - 1, 0),
            history=np.array(objective.history),
            success=is_finished and is_feasible and meets_target and not self._is_cancelled,
            message=message,
            seed=self.seed,
        )
        if self.constraints.constraints:
            result.update(maxcv=0.0 if is_feasible else self._least_violation)
        return result

    def _evaluate_feasible(self, points: Array) -> Array:
        """The values are incomplete if they exhaust `max_evaluations`, which ends the search."""
        remaining_count = self.max_evaluations - self.objective.evaluations
        if not self.constraints.constraints:
            return self.objective(points[:remaining_count])
        violations = self.constraints.compute_violations(points)
        if len(points) and violations.min() <= self._least_violation:
            self._least_violation = float(violations.min())
            self._least_violating_x = points[violations.argmin()].copy()
        feasible = np.flatnonzero(violations == 0)[:remaining_count]
        self._infeasible_streak = 0 if len(feasible) else self._infeasible_streak + len(points)
        values = np.full(len(points), np.inf)
        values[violations > 0] = penalize_violations(violations[violations > 0])
        values[feasible] = self.objective(points[feasible])
        return values

    def _notify_callback(self, values: Array) -> bool:
        """Call the callback by SciPy's conventions, and return whether it requests a stop."""
        if self.callback is None:
            return False
        count = max(len(values), MIN_CONVERGENCE_VALUES)
        self._recent_values = np.append(self._recent_values, values)[-count:]
        result = self.build_result("in progress", is_finished=False)
        parameters = _list_parameters(self.callback)
        try:
            if parameters == ["intermediate_result"]:
                return bool(self.callback(intermediate_result=result))
            if len(parameters) < 2:
                return bool(self.callback(result.x))
            return bool(self.callback(result.x, _compute_convergence(self._recent_values)))
        except StopIteration:
            return True


def _list_parameters(callback: Callable[..., Any]) -> list[str]:
    """Return the names of the parameters that need a value, or that SciPy's conventions name."""
    return [
        name
        for name, parameter in inspect.signature(callback).parameters.items()
        if name in ("intermediate_result", "convergence")
        or (parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL)
    ]


def _compute_convergence(values: Array) -> float:
    """Return `SCIPY_TOLERANCE` over the relative spread of the better half of `values`.

    The worse half has mutants and infeasible points, which do not converge.
    """
    if len(values) < 4 or (median := np.sort(values)[len(values) // 2]) >= INFEASIBLE_FITNESS:
        return 0.0
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(SCIPY_TOLERANCE * abs(median) / (median - values.min())))
