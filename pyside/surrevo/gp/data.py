"""The training data of a Gaussian process."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrevo.arrays import Indices, Mask
from surrevo.objective import Array

MIN_F_RATIO = 5.0
"""The analysis of covariance must give a block this ratio for its offsets to be certain."""


@dataclass(frozen=True, eq=False)
class TrainingData:
    """n points with d inputs and s source tasks.

    Attributes:
        x: Shape (n, d + s). Numeric inputs are scaled to [0, 1], and categorical ones are level
            codes. The last s columns are standardised predictions of source-task models.
        y: Standardised targets, shape (n,).
        noise_scales: The multiplier of the noise variance for each point, shape (n,).
        is_categorical: Shape (d,).
        is_block: Shape (d,). A block is a categorical input, such as a lot, that only adds a
            small offset.
        prior_weights: The relative prior relevance of each input, shape (d,) or a scalar.
        drift_features: Empty, or the result of `build_drift_features`.
    """

    x: Array
    y: Array
    noise_scales: Array
    is_categorical: Mask
    is_block: Mask
    prior_weights: Array | float = 1.0
    drift_features: tuple[Array, ...] = ()

    def take(self, rows: Indices | Mask) -> Self:
        """Return the subset of these rows."""
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            noise_scales=self.noise_scales[rows],
            drift_features=tuple(features[rows] for features in self.drift_features),
        )

    @cached_property
    def drift_matrices(self) -> Array:
        """For each drift term, its flattened n × n covariance at variance 1."""
        return np.array([(features @ features.T).ravel() for features in self.drift_features])

    @cached_property
    def dominant_block_offsets(self) -> Array:
        """Each point's offset by the blocks that clearly vary more than all else does, or 0."""
        offsets = np.zeros(len(self.y))
        for levels in self.inputs[:, self.is_block].T:
            # An analysis of covariance, since blocks may be confounded with real progress.
            trend = np.column_stack([np.ones(len(levels)), self.numeric_inputs])
            indicators = (levels[:, None] == np.unique(levels)[1:]).astype(float)
            design, y = np.hstack([indicators, trend]), self.y - offsets
            weights, level_count = np.linalg.lstsq(design, y)[0], indicators.shape[1]
            own = indicators @ weights[:level_count]
            unexplained = (y - design @ weights).var()
            explained = (y - trend @ np.linalg.lstsq(trend, y)[0]).var() - unexplained
            freedom = len(levels) - design.shape[1]
            exceeds_chance = (
                freedom > 0 and explained * freedom > MIN_F_RATIO * unexplained * level_count
            )
            if exceeds_chance and own.var() > (y - own).var() > 1e-12 * own.var():
                offsets += own - own.mean()
        return offsets

    @cached_property
    def inputs(self) -> Array:
        return self.x[:, : len(self.is_categorical)]

    @cached_property
    def source_predictions(self) -> Array:
        return self.x[:, len(self.is_categorical) :]

    @cached_property
    def numeric_inputs(self) -> Array:
        return self.inputs[:, ~self.is_categorical]

    @cached_property
    def same_level(self) -> Array:
        """For each categorical input, the flattened n × n indicator of equal levels."""
        levels = self.inputs[:, self.is_categorical].T
        same = levels[:, :, None] == levels[:, None, :]
        return same.reshape(len(levels), len(self.y) ** 2).astype(float)
