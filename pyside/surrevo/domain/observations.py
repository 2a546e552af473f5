"""The measurements of one outcome, with replicates grouped."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrevo.arrays import Indices, get_duplicate_group_ids, quantize
from surrevo.domain.precision import CONSTANT_RTOL, MAX_MAGNITUDE
from surrevo.objective import Array

MIN_OBSERVATIONS = 5
MIN_POINTS = 3
"""The least numbers of observations, and of distinct points, on which a model is fitted alone."""
STANDARD_ERROR_PENALTY = 2.0
"""When observations are ranked, each is made worse by this many of its own standard errors."""


@dataclass(frozen=True, eq=False)
class Observations:
    """n observations at m distinct points. Each attribute has one entry per observation.

    Attributes:
        censoring: −1 where the outcome is at most y, 1 where it is at least y, and otherwise 0.
        trial_indices: The row of each observation in its `TrialSet`.
        group_ids: The index of each observation's point in `unique_x`.
        ages: See `TrialSet.ages`.
    """

    x: Array
    y: Array
    censoring: Array
    trial_numbers: Indices
    trial_indices: Indices
    group_ids: Indices
    standard_errors: Array | None = None
    ages: Array | None = None

    @cached_property
    def unique_x(self) -> Array:
        return self.x[np.unique(self.group_ids, return_index=True)[1]]

    @cached_property
    def replicate_counts(self) -> Indices:
        return np.bincount(self.group_ids)

    @property
    def is_insufficient(self) -> bool:
        """Whether they are too few to fit or validate a model without source tasks."""
        return len(self.y) < MIN_OBSERVATIONS or len(self.unique_x) < MIN_POINTS

    @property
    def is_nonzero_constant(self) -> bool:
        """Whether all values are one nonzero number. All zeros is how many campaigns start."""
        tolerance = max(CONSTANT_RTOL * np.abs(self.y).max(), 1 / MAX_MAGNITUDE)
        return bool(np.ptp(self.y) <= tolerance and self.y.any())

    @cached_property
    def weights(self) -> Array:
        """Inverse variances, relative to the median. A floor stands for the model's own error."""
        errors = self.standard_errors
        if errors is None or not errors.any():
            return np.ones(len(self.y))
        variances = errors**2 + np.quantile(errors[errors > 0], 0.25) ** 2
        return np.exp(quantize(np.log(np.median(variances) / variances)))

    @property
    def relative_variances(self) -> Array:
        """The variance of one measurement at each point, relative to the median, shape (m,)."""
        return self.replicate_counts / np.bincount(self.group_ids, self.weights)

    @property
    def noise_scales(self) -> Array:
        """The noise multiplier of each point's mean. Replicates average away half of the noise."""
        return (1 + 1 / self.replicate_counts) / 2 * self.relative_variances

    def split_by_time(self) -> Self:
        """Return them with only simultaneous replicates grouped. The others show a drift."""
        assert self.ages is not None
        keys = np.column_stack([self.group_ids, self.ages])
        return replace(self, group_ids=get_duplicate_group_ids(keys))

    def transform_errors(self, transform: Callable[[Array], Array]) -> Self:
        """Return them with the standard errors propagated through `transform`."""
        if (errors := self.standard_errors) is None:
            return self
        widths = np.abs(transform(self.y + errors) - transform(self.y - errors))
        return replace(self, standard_errors=widths / 2)

    def get_trial_numbers(self, point_index: int) -> list[int]:
        """Return the sorted numbers of the trials at `unique_x[point_index]`."""
        return np.sort(self.trial_numbers[self.group_ids == point_index]).tolist()

    def average_replicates(self, values: Array) -> Array:
        """Return the weighted mean of `values`, shape (n,), at each point, shape (m,)."""
        totals = np.bincount(self.group_ids, values * self.weights)
        return totals / np.bincount(self.group_ids, self.weights)

    def compute_replicate_std(self, values: Array) -> float:
        """Return the pooled standard deviation of `values` among replicates, or 0 without any."""
        squares = self.weights @ (values - self.average_replicates(values)[self.group_ids]) ** 2
        return float(np.sqrt(squares / max(len(values) - len(self.replicate_counts), 1)))
