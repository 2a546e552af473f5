"""`Profiler`: points that differ from a given one in one or two parameters."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from surrevo.advisor.presentation.input_axes import InputAxis, build_input_axes, remove_float_error
from surrevo.advisor.presentation.mixtures import (
    RESIDUAL_RTOL,
    rescale_components,
    round_components,
)
from surrevo.advisor.presentation.responses import Response, list_responses
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.advisor.presentation.what_if import list_rules
from surrevo.arrays import Mask
from surrevo.bayesopt.models.prediction import Prediction
from surrevo.domain.constraint import Constraint
from surrevo.errors import InputError
from surrevo.objective import Array

CURVE_GRID_SIZE = 25


class Sweep(NamedTuple):
    """Points of shape (n, d).

    Attributes:
        is_valid: False where a mixture cannot keep its total, or a derived parameter is undefined.
        is_allowed: False where the point is invalid, or violates a limit or a constraint.
    """

    x: Array
    is_valid: Mask
    is_allowed: Mask

    def predict(self, response: Response) -> Prediction:
        """Return `response` at each point, with NaN where it is invalid."""
        values = np.full((len(Prediction._fields), len(self.x)), np.nan)
        if self.is_valid.any():
            values[:, self.is_valid] = response.predict(self.x[self.is_valid])
        return Prediction(*values)


class Profile(NamedTuple):
    """`sweep` has `point`, and then a curve through it for each of `axes`, at its `slices`."""

    point: Array
    axes: Sequence[InputAxis]
    slices: Sequence[slice]
    sweep: Sweep


class _Mixture(NamedTuple):
    text: str
    weights: Array
    total: float
    free_axes: list[InputAxis]


@dataclass(frozen=True, eq=False)
class Profiler:
    """Varies the settable parameters of `batch`'s problem. Mixtures keep their totals."""

    batch: BatchPredictions

    @cached_property
    def incumbent_index(self) -> int:
        """The best observed point's index in `batch.observed.x`."""
        return self.batch.observed.find_front()[0]

    @cached_property
    def starts(self) -> Array:
        """The candidates and then the incumbent, all with the first candidate's nuisances."""
        x = np.vstack([self.batch.batch.x, self.batch.observed.x[self.incumbent_index]])
        is_nuisance = [each.is_nuisance for each in self.batch.problem.parameters]
        return np.where(is_nuisance, x[0], x)

    @cached_property
    def all_axes(self) -> list[InputAxis]:
        return build_input_axes(self.batch, self.starts)

    @cached_property
    def axes(self) -> list[InputAxis]:
        """Those of `all_axes` that have more than one value."""
        return [axis for axis in self.all_axes if axis.varies]

    @cached_property
    def responses(self) -> list[Response]:
        return list_responses(self.batch)

    def build_point(self, values: Mapping[InputAxis, float]) -> Array:
        """Return the first candidate with `values`, which are not rescaled.

        Raises:
            InputError: If a derived parameter is undefined there.
        """
        x = self.starts[:1].copy()
        for axis, value in values.items():
            x[0, axis.index] = value
        if not self._fill_derived(x)[0]:
            raise InputError("an input that follows from the others has no value at these settings")
        return x[0]

    def move_point(self, point: Array, axis: InputAxis, value: float) -> Array:
        """Return `point` with `value`, and with the rest of any mixture rescaled and rounded.

        Raises:
            InputError: If a mixture cannot keep its total, or a derived parameter is undefined.
        """
        x = self.vary(point, {axis: np.array([value])}).x
        mixtures = list(self._list_mixtures([axis]))
        for mixture in mixtures:
            if not _keeps_total(x, mixture)[0]:
                message = f"the other inputs cannot keep {mixture.text} within their limits"
                raise InputError(message, column=axis.name)
        rounded = x.copy()
        for mixture in mixtures:
            round_components(rounded[0], mixture.weights, mixture.total, mixture.free_axes)
        # Rounding one mixture can break another that shares a component.
        if all(_keeps_total(rounded, mixture)[0] for mixture in mixtures):
            x = rounded
        return self.build_point({each: remove_float_error(x[0, each.index]) for each in self.axes})

    def find_stop(self, point: Array, axis: InputAxis, position: float) -> float:
        """Return the valid stop nearest to `position` in [0, 1], or else the value of `point`."""
        is_valid = self.vary(point, {axis: axis.stops}).is_valid
        distances = np.abs(np.linspace(0, 1, len(axis.stops)) - position)
        if not is_valid.any():
            return float(point[axis.index])
        return float(axis.stops[np.where(is_valid, distances, np.inf).argmin()])

    def vary(self, point: Array, changes: Mapping[InputAxis, Array]) -> Sweep:
        """Return copies of `point` with the columns of `changes`, which have equal lengths."""
        x = np.tile(point, (max(map(len, changes.values()), default=1), 1))
        for axis, values in changes.items():
            x[:, axis.index] = values
        mixtures = list(self._list_mixtures(changes))
        for mixture in mixtures:
            rescale_components(x, mixture.weights, mixture.total, mixture.free_axes)
        is_valid = self._fill_derived(x)
        for mixture in mixtures:
            is_valid &= _keeps_total(x, mixture)
        columns, is_allowed = dict(zip(self.batch.dataset.names, x.T, strict=True)), is_valid.copy()
        for rule in self._rules:
            is_allowed &= rule.compute_violation(columns) == 0
        return Sweep(x, is_valid, is_allowed)

    def build_profile(self, point: Array, axes: Sequence[InputAxis]) -> Profile:
        """Return a curve through `point` for each of `axes`."""
        sweeps, slices, start = [self.vary(point, {})], [], 1
        for axis in axes:
            grid = np.union1d(axis.build_grid(CURVE_GRID_SIZE), point[[axis.index]])
            sweeps.append(self.vary(point, {axis: grid}))
            slices.append(slice(start, start := start + len(grid)))
        sweep = Sweep._make(map(np.concatenate, zip(*sweeps, strict=True)))
        return Profile(point, axes, slices, sweep)

    @cached_property
    def _rules(self) -> list[Constraint]:
        return list_rules(self.batch)

    def _list_mixtures(self, changed: Collection[InputAxis]) -> Iterator[_Mixture]:
        """Yield each mixture that has one of `changed`, or shares a component with such a one."""
        constraints = self.batch.context.perturbation.mixture_constraints
        names = {axis.name for axis in changed}
        for _ in constraints:
            names = names.union(*(each.names for each in constraints if each.names & names))
        for constraint in [each for each in constraints if each.names & names]:
            weights = [constraint.coefficients.get(name, 0.0) for name in self.batch.dataset.names]
            free_axes = [
                axis
                for axis in self.axes
                if weights[axis.index]
                and not (axis in changed or axis.is_discrete)
                and axis.parameter.fixed_value is None
            ]
            yield _Mixture(constraint.text, np.array(weights), constraint.limit, free_axes)

    def _fill_derived(self, x: Array) -> Mask:
        """Compute the derived columns in place, and return the rows where all are defined."""
        # The columns are views, so assigning to one updates `x`.
        columns = dict(zip(self.batch.dataset.names, x.T, strict=True))
        is_defined = np.ones(len(x), bool)
        for derived in self.batch.context.perturbation.derived:
            values = derived.evaluate(columns)
            is_defined &= np.isfinite(values)
            np.copyto(columns[derived.name], values, where=np.isfinite(values))
        return is_defined


def _keeps_total(x: Array, mixture: _Mixture) -> Mask:
    residuals = np.abs(x @ mixture.weights - mixture.total)
    return residuals <= RESIDUAL_RTOL * (np.abs(x) @ np.abs(mixture.weights))
