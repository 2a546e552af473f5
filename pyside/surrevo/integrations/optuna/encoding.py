"""A study's trials as points of one search space, which has every parameter requested so far."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution
from optuna.trial import TrialState

from surrevo.integrations.optuna.conditions import Condition, infer_conditions
from surrevo.integrations.optuna.dimensions import Dimension, DynamicDimension, build_dimensions
from surrevo.integrations.optuna.distributions import to_quantile
from surrevo.integrations.optuna.records import Proposal, TrialRecord
from surrevo.objective import Array


@dataclass(frozen=True)
class StudyEncoding:
    """Maps trials to points, and points to proposals.

    Attributes:
        conditions: For each dimension, those under which the objective does not request it.
    """

    dimensions: Sequence[Dimension]
    conditions: Sequence[Sequence[Condition]]

    @classmethod
    def infer(cls, records: Sequence[TrialRecord]) -> Self:
        """Return the encoding for `records`, whose last has the current distributions."""
        dimensions = build_dimensions(records)
        shape = len(records), len(dimensions)
        used = [[each.name in record.distributions for each in dimensions] for record in records]
        is_used = np.array(used, dtype=bool).reshape(shape)
        if is_used.all():
            return cls(dimensions, [[] for _ in dimensions])
        x = [[_encode_received(each, record) for each in dimensions] for record in records]
        is_complete = np.array([record.state is TrialState.COMPLETE for record in records])
        return cls(dimensions, infer_conditions(dimensions, np.array(x), is_used, is_complete))

    def encode_trials(self, records: Sequence[TrialRecord]) -> Array:
        """Return the points of `records`, shape (n, d), with NaN for a value that is invalid now.

        A parameter that a trial did not request has its default if a condition explains that.
        Otherwise it has the proposed value, so the model sees that proposing it had no effect.
        """
        rows = [[_encode_any(each, record) for each in self.dimensions] for record in records]
        x = np.array(rows, dtype=float).reshape(len(records), len(self.dimensions))
        for j, dimension in enumerate(self.dimensions):
            for condition in self.conditions[j]:
                x[condition.evaluate(x), j] = dimension.default
        return x

    def get_fixed_coordinates(
        self, current: TrialRecord, others: Sequence[TrialRecord]
    ) -> dict[int, float]:
        """Return by index the coordinates of the `current` trial that the sampler cannot choose.

        They are the values already received, those enqueued, and those that were overridden last
        time, as by `PartialFixedSampler` or a range narrowed to one value.
        """
        fixed = {}
        for j, dimension in enumerate(self.dimensions):
            name, coordinate = dimension.name, math.nan
            if name in current.params:
                coordinate = _encode_received(dimension, current)
            elif name in current.enqueued:
                coordinate = dimension.encode_param(current.enqueued[name])
            elif name not in current.distributions:
                coordinate = _get_overridden_coordinate(dimension, others)
            if not math.isnan(coordinate):
                fixed[j] = dimension.snap(coordinate)
        return fixed

    def decode_point(self, point: Array, fixed: Mapping[int, float]) -> Proposal:
        """Return the values at `point` of the parameters that are neither fixed nor unused."""
        values, quantiles = {}, {}
        for j, dimension in enumerate(self.dimensions):
            if j in fixed or any(each.evaluate(point[None])[0] for each in self.conditions[j]):
                continue
            if isinstance(dimension, DynamicDimension):
                quantiles[dimension.name] = float(point[j])
            else:
                values[dimension.name] = dimension.decode(float(point[j]))
        return Proposal(values, quantiles)


def _encode_received(dimension: Dimension, record: TrialRecord) -> float:
    """Return the coordinate of the value that the objective received, or NaN if there is none."""
    if (name := dimension.name) not in record.params:
        return math.nan
    if not isinstance(dimension, DynamicDimension):
        return dimension.encode_param(record.params[name])
    if record.proposal and name in record.proposal.quantiles and record.uses_proposed_value(name):
        return record.proposal.quantiles[name]
    if isinstance(distribution := record.distributions[name], FloatDistribution | IntDistribution):
        return to_quantile(distribution, distribution.to_internal_repr(record.params[name]))
    return math.nan


def _encode_any(dimension: Dimension, record: TrialRecord) -> float:
    """Return the coordinate that was received, or else enqueued or proposed, or the default."""
    name, proposal, coordinate = dimension.name, record.proposal or Proposal(), math.nan
    if name in record.params:
        return _encode_received(dimension, record)
    if name in record.enqueued:
        coordinate = dimension.encode_param(record.enqueued[name])
    elif name in proposal.quantiles:
        coordinate = proposal.quantiles[name]
    elif (value := proposal.get_value(name, dimension.distribution)) is not None:
        coordinate = dimension.encode(value)
    return dimension.default if math.isnan(coordinate) else coordinate


def _get_overridden_coordinate(dimension: Dimension, records: Sequence[TrialRecord]) -> float:
    """Return the latest received coordinate if it was neither proposed nor enqueued, or NaN."""
    name = dimension.name
    latest = next((record for record in reversed(records) if name in record.params), None)
    if not latest or not latest.proposal or isinstance(dimension, DynamicDimension):
        return math.nan
    if name in latest.enqueued or latest.uses_proposed_value(name):
        return math.nan
    return _encode_received(dimension, latest)
