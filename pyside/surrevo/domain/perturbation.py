"""Uncontrolled variation of a point: nuisances, and deviations within a tolerance."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrevo.domain.constraint import Constraint, LinearConstraint
from surrevo.domain.derived import DerivedParameter, update_derived
from surrevo.objective import Array

SCENARIO_COUNT = 12
_LATTICE_GENERATORS = (1, 5, 3, 4, 6, 2)
"""A rank-one lattice modulo 13, which keeps the scenarios of two parameters nearly uncorrelated."""


@dataclass(frozen=True, eq=False)
class ConstrainedPerturbation:
    """Changes parameters of a point while it keeps its mixture totals and derived parameters."""

    names: Sequence[str]
    constraints: Sequence[Constraint]
    derived: Sequence[DerivedParameter]

    @cached_property
    def mixture_constraints(self) -> list[LinearConstraint]:
        """The linear equalities over several parameters, none of them derived."""
        derived_names = {each.name for each in self.derived}
        equalities = [
            c for c in self.constraints if isinstance(c, LinearConstraint) and c.is_equality
        ]
        return [c for c in equalities if len(c.names) > 1 and not c.names & derived_names]

    def __call__(self, x: Array, changes: Mapping[int, Array]) -> Array:
        """Return `x` with the columns in `changes` replaced.

        The other components of a mixture are rescaled, and keep their proportions.
        """
        perturbed, assigned = x.copy(), {self.names[j] for j in changes}
        for j, values in changes.items():
            perturbed[:, j] = values
        changed = set(assigned)
        for mixture in [c for c in self.mixture_constraints if c.names & assigned]:
            weights = np.array([mixture.coefficients.get(name, 0.0) for name in self.names])
            is_other = (weights != 0) & [name not in assigned for name in self.names]
            total = perturbed @ (weights * is_other)
            remainder = mixture.limit - perturbed @ (weights * ~is_other)
            factors = np.divide(remainder, total, out=np.ones_like(total), where=total != 0)
            perturbed *= np.where(is_other, factors[:, None], 1)
            changed |= mixture.names
        return update_derived(self.derived, perturbed, self.names, changed)


@dataclass(frozen=True, eq=False)
class PerturbationSet:
    """`SCENARIO_COUNT` scenarios over which a prediction is averaged. It is false if it has none.

    Attributes:
        values: By column, a nuisance's value in each scenario.
        offsets: By column, a parameter's deviation in each scenario.
        perturbation: Applies the offsets.
    """

    values: Mapping[int, Array] = frozendict()
    offsets: Mapping[int, Array] = frozendict()
    perturbation: ConstrainedPerturbation | None = None

    def __bool__(self) -> bool:
        return bool(self.values or self.offsets)

    def expand(self, x: Array) -> Array:
        """Return each point in every scenario, shape (n · SCENARIO_COUNT, d); `x` if none."""
        if not self:
            return x
        count, expanded = len(x), x.repeat(SCENARIO_COUNT, axis=0)
        for j, values in self.values.items():
            expanded[:, j] = np.tile(values, count)
        for j, offsets in self.offsets.items():
            assert self.perturbation
            shifted = expanded[:, j] + np.tile(offsets, count)
            # An absent ingredient cannot become negative.
            shifted = np.where(expanded[:, j] == 0, np.maximum(shifted, 0), shifted)
            expanded = self.perturbation(expanded, {j: shifted})
        return expanded

    def set_median(self, x: Array) -> Array:
        """Return a copy of `x` with each nuisance at its median."""
        x = x.copy()
        for j, values in self.values.items():
            x[:, j] = np.sort(values)[SCENARIO_COUNT // 2]
        return x

    def without_nuisances(self, columns: Collection[int]) -> Self:
        """Return a set in which the nuisances in `columns` keep the values that points have."""
        return replace(self, values={j: v for j, v in self.values.items() if j not in columns})

    def with_ranges(
        self,
        ranges: Mapping[int, tuple[float, float]],
        tolerances: Mapping[int, float],
        perturbation: ConstrainedPerturbation,
    ) -> Self:
        """Return a set that covers these nuisance ranges and tolerances evenly, by column."""
        columns = sorted({*ranges, *tolerances})
        fractions = {j: _get_lattice_column(axis) for axis, j in enumerate(columns)}
        values = {j: low + (high - low) * fractions[j] for j, (low, high) in ranges.items()}
        offsets = {j: size * (2 * fractions[j] - 1) for j, size in sorted(tolerances.items())}
        return replace(
            self, values={**self.values, **values}, offsets=offsets, perturbation=perturbation
        )


def _get_lattice_column(axis: int) -> Array:
    if axis < len(_LATTICE_GENERATORS):
        multiples = np.arange(1, SCENARIO_COUNT + 1) * _LATTICE_GENERATORS[axis]
        ranks = multiples % (SCENARIO_COUNT + 1) - 1
    else:
        ranks = np.random.default_rng(axis).permutation(SCENARIO_COUNT)
    return ranks / (SCENARIO_COUNT - 1)
