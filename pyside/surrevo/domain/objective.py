"""Objectives, constraints on outcomes, and a known cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surrevo.arrays import Indices, Mask
from surrevo.domain.expression import Expression, evaluate_or_nan
from surrevo.errors import InputError
from surrevo.objective import Array


@dataclass(frozen=True)
class Objective:
    """`sign` is 1 to minimise the outcome, −1 to maximise it, and 0 to reach `target`."""

    outcome: str
    sign: int = 0
    target: float = 0.0

    def __post_init__(self) -> None:
        if self.sign not in (-1, 0, 1):
            message = f"an objective's sign must be -1, 0 or 1; got {self.sign!r}"
            raise InputError(message, column=self.outcome, value=self.sign)

    def compute_loss(self, values: Array) -> Array:
        """Return a loss for each of the outcome's `values`. Lower is better."""
        return self.sign * values if self.sign else np.abs(values - self.target)


@dataclass(frozen=True)
class OutcomeConstraint:
    """The closed interval in which an outcome must lie."""

    outcome: str
    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if not self.low <= self.high:
            message = f"{self.outcome!r} cannot be at least {self.low:g} and at most {self.high:g}"
            raise InputError(message, option="require", column=self.outcome)

    @property
    def required_probability(self) -> float:
        """For a binary outcome, the least probability of the value that satisfies it; 0 if none.

        It is 0.9 for both `low` = 0.9 and `high` = 0.1.
        """
        if 0 < self.low < 1 <= self.high:
            return self.low
        return 1 - self.high if self.low <= 0 < self.high < 1 else 0.0

    def is_satisfied(self, values: Array) -> Mask:
        return (self.low <= values) & (values <= self.high)


@dataclass(frozen=True, eq=False)
class Cost:
    """An objective to minimise that is a known function of the parameters, so needs no model."""

    text: str
    expression: Expression
    parameter_names: Sequence[str]

    def __call__(self, x: Array) -> Array:
        """Return the cost at points `x` of shape (n, d), or NaN where it is undefined."""
        return evaluate_or_nan(self.expression, dict(zip(self.parameter_names, x.T, strict=True)))


def find_pareto_indices(losses: Array) -> Indices:
    """Return the indices of the non-dominated rows of `losses`, keeping one of equal rows."""
    remaining, pareto = np.lexsort(losses.T[::-1]), []
    while len(remaining):
        pareto.append(remaining[0])
        remaining = remaining[(losses[remaining] < losses[remaining[0]]).any(axis=1)]
    return np.array(pareto, dtype=np.intp)
