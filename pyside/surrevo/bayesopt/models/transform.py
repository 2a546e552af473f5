"""An outcome's transform to the model's scale: standardised, and warped if that fits better."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surrevo.arrays import quantize
from surrevo.gp.data import TrainingData
from surrevo.gp.fitting import fit_map_hyperparameters
from surrevo.gp.warping import apply_smooth_warp, compute_skewness, invert_smooth_warp
from surrevo.objective import Array

WARPS = (1.5, 3.0, 5.0, 7.0, 10.0, 14.0)
MIN_SKEWNESS = 0.5
MAX_TIED_FRACTION = 0.15
"""More ties than this at the minimum, such as zeros, indicate a floor and not a log scale."""
TOLERANCE = 0.02
MIN_LOG_LIKELIHOOD_GAIN = 0.1
"""Per point: a warp must narrow the predictions by about a tenth."""
MAX_UNIT_VALUE = 1e100
"""In observed ranges. A z-score of this size can still be squared without overflow."""


@dataclass(frozen=True)
class OutcomeTransform:
    """Maps y to (warp((y − start) / span) − mean) / std.

    The sign of `span` puts the long tail at the top, so y and −y have the same transformed values.
    """

    start: float
    span: float
    warp: float = 0.0
    mean: float = 0.0
    std: float = 1.0

    @classmethod
    def fit(cls, y: Array, warp: float = 0.0) -> Self:
        """Return the transform that gives `y` mean 0 and standard deviation 1."""
        if not np.ptp(y):
            return cls(float(y[0]), 1.0)
        centered = quantize((y - y.mean()) / np.ptp(y))
        direction = float(quantize(compute_skewness(centered) / 1000))
        direction = direction or centered[centered.nonzero()][0]
        start, end = (y.min(), y.max()) if direction > 0 else (y.max(), y.min())
        unscaled = cls(float(start), float(end - start), warp)
        values = unscaled.apply(y)
        return replace(unscaled, mean=float(values.mean()), std=float(values.std()))

    @classmethod
    def from_moments(cls, mean: float, std: float) -> Self:
        """Return the linear standardisation, with a unit range of ±2 `std`."""
        return cls(mean - 2 * std, 4 * std, mean=0.5, std=0.25)

    @property
    def sign(self) -> int:
        """−1 if the transform is decreasing, and otherwise 1."""
        return 1 if self.span > 0 else -1

    def apply(self, y: Array) -> Array:
        """Finite values saturate at ±`MAX_UNIT_VALUE`, and infinite ones stay infinite."""
        with np.errstate(over="ignore"):
            unit = (y - self.start) / self.span
        unit = np.where(np.isinf(y), unit, np.clip(unit, -MAX_UNIT_VALUE, MAX_UNIT_VALUE))
        return ((apply_smooth_warp(unit, self.warp) if self.warp else unit) - self.mean) / self.std

    def invert(self, transformed: Array) -> Array:
        return self.to_unit_range(transformed) * self.span + self.start

    def to_unit_range(self, transformed: Array) -> Array:
        """Undo the standardisation and the warp, so that the data span [0, 1]."""
        warped = transformed * self.std + self.mean
        return invert_smooth_warp(warped, self.warp) if self.warp else warped


def select_warp(y: Array, data: TrainingData) -> float:
    """Return the warp with the highest marginal likelihood, or 0 if none is clearly better.

    Args:
        y: All observed values, which define the transform.
        data: The subset on which to compare warps, with untransformed targets.
    """
    linear = OutcomeTransform.fit(y)
    distinct, ranks = np.unique(quantize(linear.apply(data.y)), return_inverse=True)
    if len(distinct) < 3 or compute_skewness(distinct[ranks]) < MIN_SKEWNESS:
        return 0.0
    if (ranks == 0).mean() > MAX_TIED_FRACTION:
        return 0.0

    def compute_loss(warp: float) -> float:
        transformed = quantize(OutcomeTransform.fit(y, warp).apply(data.y))
        # A finite-difference Jacobian, since the exact one rewards ties without limit.
        slopes = np.gradient(np.bincount(ranks, transformed) / np.bincount(ranks), distinct)
        loss = fit_map_hyperparameters(replace(data, y=transformed), TOLERANCE).loss
        return loss - float(np.log(np.maximum(slopes, 1e-12))[ranks].sum())

    best_warp, best_loss = 0.0, compute_loss(0.0)
    threshold = best_loss - max(MIN_LOG_LIKELIHOOD_GAIN * len(ranks), 5)
    for warp in WARPS:
        loss = compute_loss(warp)
        if loss > best_loss + 2:
            break
        if loss < best_loss:
            best_warp, best_loss = warp, loss
    return best_warp if best_loss < threshold else 0.0
