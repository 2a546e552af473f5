"""Trials in columnar form, which is what models are fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrevo.arrays import Indices, Mask, get_duplicate_group_ids, hash_rows, quantize
from surrevo.domain.encoding import Encoding
from surrevo.domain.expression import evaluate_or_nan, list_variables
from surrevo.domain.observations import Observations
from surrevo.domain.outcome import Outcome
from surrevo.domain.parameter import Parameter
from surrevo.domain.trial import Purpose, Trial, TrialStatus
from surrevo.errors import InputError
from surrevo.objective import Array

MAX_GAP_RATIO = 10
"""A pause counts as at most this many usual gaps, so that a mistyped year has little leverage."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TrialSet:
    """n trials of d parameters and k outcomes.

    Attributes:
        x: Shape (n, d), finite.
        y: Shape (n, k), with NaN where an outcome was not measured.
        censoring: Shape (n, k). See `Observations`.
        statuses: `TrialStatus` values, shape (n,).
        numbers: Shape (n,). They need not be sorted.
        purposes: By trial number, for the trials that are known to have been proposed.
        standard_errors: For some outcomes, an array of shape (n,).
        descriptors: For some categorical parameters, a row of features in [0, 1] per level.
        times: When each trial was run, in any unit, shape (n,). None if that is not known.

    Raises:
        InputError: If the shapes disagree, or `x` is not finite.
    """

    parameters: tuple[Parameter, ...]
    outcomes: tuple[Outcome, ...]
    x: Array
    y: Array
    censoring: Array
    statuses: np.ndarray
    numbers: Indices
    purposes: Mapping[int, Purpose] = frozendict()
    standard_errors: Mapping[str, Array] = frozendict()
    descriptors: Mapping[str, Array] = frozendict()
    times: Array | None = None

    def __post_init__(self) -> None:
        count = len(self.numbers)
        for name, shape in {
            "x": (count, len(self.parameters)),
            "y": (count, len(self.outcomes)),
            "censoring": (count, len(self.outcomes)),
            "statuses": (count,),
        }.items():
            if (actual := getattr(self, name).shape) != shape:
                raise InputError(f"{name} must have shape {shape}; got {actual}")
        if not np.isfinite(self.x).all():
            index, j = np.argwhere(~np.isfinite(self.x))[0].tolist()
            number, name = int(self.numbers[index]), self.names[j]
            raise InputError(f"trial {number} has no finite {name!r}", column=name, row=number)

    @staticmethod
    def create_pending(
        parameters: Sequence[Parameter], outcomes: Sequence[Outcome], x: Array
    ) -> TrialSet:
        """Return pending trials at the points `x`, numbered from 1. `x` may have no rows."""
        return TrialSet(
            parameters=tuple(parameters),
            outcomes=tuple(outcomes),
            x=x,
            y=np.full((len(x), len(outcomes)), np.nan),
            censoring=np.zeros((len(x), len(outcomes))),
            statuses=np.full(len(x), TrialStatus.PENDING.value),
            numbers=np.arange(1, len(x) + 1),
        )

    @cached_property
    def names(self) -> list[str]:
        """The parameters' names."""
        return [parameter.name for parameter in self.parameters]

    @cached_property
    def nuisance_names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters if parameter.is_nuisance]

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(self.parameters)

    @cached_property
    def observed(self) -> Observations:
        """The trials with any measured outcome. Its `y` is all zeros."""
        zeros = np.zeros(len(self.x))
        return self._select_observations(np.isfinite(self.y).any(axis=1), zeros, zeros)

    @cached_property
    def ages(self) -> Array | None:
        """The time from each trial to the next batch, as a fraction of the oldest trial's.

        None unless the observed trials have several times.
        """
        is_observed = np.isfinite(self.y).any(axis=1)
        if self.times is None or len(times := np.unique(self.times[is_observed])) < 2:
            return None
        gaps = np.diff(times)
        usual_gap = float(np.median(gaps))
        gaps = np.append(np.minimum(gaps, MAX_GAP_RATIO * usual_gap), usual_gap)
        ages = gaps[::-1].cumsum()[::-1]
        return quantize(np.interp(self.times, times, ages / ages[0]))

    def get_status_mask(self, *statuses: TrialStatus) -> Mask:
        """Return which trials have one of `statuses`."""
        return np.logical_or.reduce([self.statuses == status.value for status in statuses])

    def get_outcome_index(self, name: str) -> int:
        return [outcome.name for outcome in self.outcomes].index(name)

    def get_observations(self, name: str) -> Observations:
        k = self.get_outcome_index(name)
        y = self.y[:, k]
        observations = self._select_observations(np.isfinite(y), y, self.censoring[:, k])
        if (errors := self.standard_errors.get(name)) is None:
            return observations
        return replace(observations, standard_errors=errors[observations.trial_indices])

    def get_trial(self, index: int) -> Trial:
        number = int(self.numbers[index])
        values = zip(self.parameters, self.x[index].tolist(), strict=True)
        measured = zip(self.outcomes, self.y[index].tolist(), strict=True)
        return Trial(
            number,
            {parameter.name: parameter.decode(value) for parameter, value in values},
            TrialStatus(self.statuses[index]),
            {outcome.name: value for outcome, value in measured if not np.isnan(value)},
            self.purposes.get(number),
        )

    def with_pending(self, x: Array, purposes: Sequence[Purpose] = ()) -> Self:
        """Return them with pending trials at the points `x` appended, under the next numbers."""
        added = TrialSet.create_pending(self.parameters, self.outcomes, x)
        numbers = added.numbers + self.numbers.max(initial=0)
        return replace(
            self,
            x=np.vstack([self.x, x]),
            y=np.vstack([self.y, added.y]),
            censoring=np.vstack([self.censoring, added.censoring]),
            statuses=np.concatenate([self.statuses, added.statuses]),
            numbers=np.concatenate([self.numbers, numbers]),
            purposes={**self.purposes, **dict(zip(numbers.tolist(), purposes, strict=False))},
            standard_errors={
                name: np.pad(errors, (0, len(x))) for name, errors in self.standard_errors.items()
            },
            times=None if self.times is None else np.pad(self.times, (0, len(x)), "maximum"),
        )

    def with_result(self, index: int, status: TrialStatus, x: Array, y: Array) -> Self:
        """Return them with the status, point and outcomes of the trial at `index` replaced."""
        is_target = np.arange(len(self.x)) == index
        return replace(
            self,
            x=np.where(is_target[:, None], x, self.x),
            y=np.where(is_target[:, None], y, self.y),
            statuses=np.where(is_target, status.value, self.statuses),
        )

    def with_formula_outcome(self, outcome: Outcome) -> Self:
        """Return them with `outcome` appended, computed by its formula, with propagated errors."""
        assert outcome.formula is not None
        names = [*self.names, *(each.name for each in self.outcomes)]
        values = dict(zip(names, np.hstack([self.x, self.y]).T, strict=True))
        y = evaluate_or_nan(outcome.formula, values)
        shifts = [
            evaluate_or_nan(outcome.formula, values | {name: values[name] + errors}) - y
            for name, errors in self.standard_errors.items()
            if name in list_variables(outcome.formula)
        ]
        errors = {outcome.name: np.nan_to_num(np.linalg.norm(shifts, axis=0))} if shifts else {}
        y[np.isnan(self.y).all(axis=1)] = np.nan
        return replace(
            self,
            outcomes=(*self.outcomes, outcome),
            y=np.column_stack([self.y, y]),
            censoring=np.pad(self.censoring, ((0, 0), (0, 1))),
            standard_errors={**self.standard_errors, **errors},
        )

    def sort_canonically(self) -> Self:
        """Return them with trials and parameters in an order that depends only on scaled values.

        Subsampling, folds, random search and rounding errors all follow the order of the arrays,
        so this makes results independent of a table's layout and units. Names only break ties.
        """
        scaled = self.encoding.scale(self.x)
        values = np.sort(scaled + 0.0, axis=0).T
        columns = sorted(range(len(values)), key=lambda j: (values[j].tobytes(), self.names[j]))
        ranks = np.argmax([self.get_status_mask(status) for status in TrialStatus], axis=0)
        times = [] if self.times is None else [self.times]
        rows = np.lexsort([*times, *self.y.T, ranks, hash_rows(scaled[:, columns])])
        return replace(
            self,
            parameters=tuple(self.parameters[j] for j in columns),
            x=self.x[np.ix_(rows, columns)],
            y=self.y[rows],
            censoring=self.censoring[rows],
            statuses=self.statuses[rows],
            numbers=self.numbers[rows],
            standard_errors={name: errors[rows] for name, errors in self.standard_errors.items()},
            times=None if self.times is None else self.times[rows],
        )

    def _select_observations(self, mask: Mask, y: Array, censoring: Array) -> Observations:
        x, indices = self.x[mask], np.flatnonzero(mask)
        group_ids = get_duplicate_group_ids(self.encoding.scale(x))
        ages = None if self.ages is None else self.ages[mask]
        arrays = x, y[mask], censoring[mask], self.numbers[mask], indices, group_ids
        return Observations(*arrays, ages=ages)
