"""A measured outcome, and the values that it can take."""

import math
from dataclasses import dataclass, replace
from typing import Self

from surrevo.domain.expression import Expression
from surrevo.domain.parameter import Range
from surrevo.errors import InputError


@dataclass(frozen=True)
class Outcome:
    """A measured quantity.

    Attributes:
        low, high: Hard limits on its values.
        is_binary: It is 0 or 1, so a prediction of it is a probability.
        is_percent: Values are fractions, and are displayed as percentages.
        assumed_limits: Inferred limits, which only clip the displayed predictions.
        formula: If set, it is computed from the parameters and the other outcomes.

    Raises:
        InputError: If `low` is not below `high`.
    """

    name: str
    low: float = -math.inf
    high: float = math.inf
    is_binary: bool = False
    is_percent: bool = False
    assumed_limits: tuple[float, float] = (-math.inf, math.inf)
    formula: Expression | None = None

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError(
                f"the bounds of the result {self.name!r} leave it no range",
                option="bounds",
                column=self.name,
                value=(self.low, self.high),
            )

    def with_bounds(self, bounds: Range | None) -> Self:
        """Return it with each closed end of `bounds` as a hard limit, replacing any assumed one."""
        low, high = bounds or (None, None)
        assumed_low, assumed_high = self.assumed_limits
        return replace(
            self,
            low=self.low if low is None else low,
            high=self.high if high is None else high,
            assumed_limits=(
                assumed_low if low is None else -math.inf,
                assumed_high if high is None else math.inf,
            ),
        )

    def drop_exceeded_limits(self, low: float, high: float) -> Self:
        """Return it without an assumed lower limit above `low`, or upper limit below `high`."""
        assumed_low, assumed_high = self.assumed_limits
        limits = (
            assumed_low if low >= assumed_low else -math.inf,
            assumed_high if high <= assumed_high else math.inf,
        )
        return replace(self, assumed_limits=limits)
