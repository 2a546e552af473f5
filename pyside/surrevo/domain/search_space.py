"""The set of points that may be proposed. `BoxSpace` and `FiniteSpace` implement it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from surrevo.domain.constraint import Constraint
from surrevo.domain.derived import DerivedParameter
from surrevo.objective import Array


class SearchSpace(Protocol):
    """What acquisition functions and analyses need to know of a search space."""

    is_finite: ClassVar[bool]
    """Whether it is an explicit list of points."""

    @property
    def low(self) -> Array:
        """The minimum of each parameter, shape (d,)."""

    @property
    def high(self) -> Array:
        """The maximum of each parameter, shape (d,)."""

    @property
    def constraints(self) -> Sequence[Constraint]:
        """The constraints that still hold when a point is perturbed."""

    @property
    def derived(self) -> Sequence[DerivedParameter]:
        """The parameters that are recomputed when a point is perturbed."""

    def list_levels(self, index: int) -> Array:
        """Return the level indices that the categorical parameter at `index` may take."""

    def can_replicate(self, point: Array) -> bool:
        """Return whether an observed point that satisfies the limits may be proposed again."""


@dataclass(frozen=True, eq=False)
class FiniteSpace:
    """A list of candidate points of shape (n, d), each with a label such as its row number."""

    is_finite: ClassVar[bool] = True

    points: Array
    labels: Sequence[Any]
    constraints: Sequence[Constraint] = ()
    derived: Sequence[DerivedParameter] = ()

    @property
    def low(self) -> Array:
        return self.points.min(axis=0)

    @property
    def high(self) -> Array:
        return self.points.max(axis=0)

    def list_levels(self, index: int) -> Array:
        return np.unique(self.points[:, index])

    def can_replicate(self, point: Array) -> bool:
        return self.find_label(point) is not None

    def find_label(self, point: Array) -> Any:
        """Return the label of the first candidate that equals `point`, or None."""
        matches = np.flatnonzero((self.points == point).all(axis=1))
        return self.labels[int(matches[0])] if len(matches) else None
