"""SMILE's kernel density estimate, tabulated so that a look-up is one short polynomial."""

from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from numpy.typing import ArrayLike
from scipy.special import factorial
lazy from scipy.interpolate import PPoly

from surrevo.errors import InputError
from surrevo.jvm.smile import compute_bandwidth
from surrevo.objective import Array
from surrevo.surrogate.data import check_points

# Lengths are in bandwidths.
CUTOFF = 5.0
"""SMILE ignores samples beyond this, so its density jumps at each sample ± CUTOFF."""
CELL_WIDTH = 1 / 8
DEGREE = 9
"""Over half a cell, Taylor's series of this degree has a relative error below 1e-11."""
MAX_SPAN = 1e9
"""Beyond this, positions on the table's axis lose precision."""


class Density:
    """One density for each column of `samples`."""

    def __init__(self, samples: Array, bandwidths: Array) -> None:
        self.bandwidths = bandwidths
        margin = (CUTOFF + 1) * bandwidths
        self._low = samples.min(axis=0) - margin
        self._high = samples.max(axis=0) + margin
        # The columns are concatenated on one axis, so one call evaluates them all.
        lengths = (self._high - self._low) / bandwidths + 1
        self._starts = np.cumsum(lengths) - lengths
        knots, coefficients = zip(*map(_tabulate, self._compute_positions(samples).T), strict=True)
        weights = 1 / (len(samples) * bandwidths * np.sqrt(2 * np.pi))
        scaled = [piece * weight for piece, weight in zip(coefficients, weights, strict=True)]
        # Flat, empty pieces at both ends.
        table = np.pad(np.concatenate(scaled), ((1, 0), (0, 0)))
        edges = np.concatenate([[-1.0], *knots, [lengths.sum()]])
        self._table = PPoly(table.T[::-1], edges)

    @classmethod
    def fit(cls, samples: ArrayLike) -> Self:
        """Estimate a density for each column of `samples`, with SMILE's bandwidth."""
        columns = np.asarray(samples, dtype=float)
        if columns.ndim != 2 or not columns.size or not np.isfinite(columns).all():
            raise InputError("a density needs a (rows, columns) array of finite samples")
        bandwidths = [
            _select_bandwidth(column_index, column) for column_index, column in enumerate(columns.T)
        ]
        return cls(columns, np.array(bandwidths))

    def __call__(self, points: ArrayLike) -> Array:
        """Return each column's density at that column of `points`."""
        clipped = np.minimum(check_points(points, len(self._low)), self._high)
        return self._table(self._compute_positions(np.maximum(clipped, self._low, out=clipped)))

    def _compute_positions(self, points: Array) -> Array:
        return (points - self._low) / self.bandwidths + self._starts


def _select_bandwidth(column_index: int, samples: Array) -> float:
    if samples.min() == samples.max():
        raise InputError(f"column {column_index} never varies, so it has no density")
    with np.errstate(all="ignore"):
        std = float(samples.std(ddof=1))
    if not 1e-150 < std < 1e150:  # Its square must fit in a float.
        raise InputError(
            f"column {column_index} is too large or too small for a density: rescale it"
        )
    bandwidth = compute_bandwidth(samples)
    if bandwidth * MAX_SPAN < np.ptp(samples):
        # The quartiles are almost equal, like 0.3 and 0.1 + 0.2. This is SMILE's rule for a tie.
        return 1.06 * std * len(samples) ** -0.2
    return bandwidth


def _tabulate(samples: Array) -> tuple[Array, Array]:
    """Return knots, and the Taylor coefficients of Σ exp(−(u − sample)²/2) to the right of each."""
    samples = np.sort(samples)
    support_starts, support_ends = samples - CUTOFF, samples + CUTOFF
    cell_offsets = np.arange(2 * CUTOFF / CELL_WIDTH + 1)
    cells = np.unique(np.unique(np.floor(support_starts / CELL_WIDTH))[:, None] + cell_offsets)
    knots = np.unique(np.concatenate([cells * CELL_WIDTH, support_starts, support_ends]))
    starts, stops = (
        support_ends.searchsorted(knots, "right"),
        support_starts.searchsorted(knots, "right"),
    )
    centres = (np.floor(knots / CELL_WIDTH) + 0.5) * CELL_WIDTH

    # Expand each sample about the centre of each cell in its support. A piece's samples are a
    # slice of the sorted ones, so its sum is a difference of two cumulative sums.
    coefficients = np.empty((len(knots), DEGREE + 1))
    for pieces in np.split(np.arange(len(knots)), np.flatnonzero(np.diff(centres)) + 1):
        start, stop = starts[pieces[0]], stops[pieces[-1]]
        offsets = samples[start:stop] - centres[pieces[0]]
        cumulative = np.zeros((stop - start + 1, DEGREE + 1))
        terms = hermevander(offsets, DEGREE) * np.exp(-0.5 * offsets**2)[:, None]
        np.cumsum(terms, axis=0, out=cumulative[1:])
        coefficients[pieces] = (
            cumulative[stops[pieces] - start] - cumulative[starts[pieces] - start]
        )
    coefficients /= factorial(np.arange(DEGREE + 1))

    # Horner's shift, from the cell's centre to the piece's own knot.
    for min_power in range(DEGREE):
        for power in range(DEGREE - 1, min_power - 1, -1):
            coefficients[:, power] += (knots - centres) * coefficients[:, power + 1]
    return knots, coefficients
