"""Hypervolume and its improvement, by random scalarisation (Zhang and Golovin, 2020).

A hypervolume is proportional to the mean over directions of the front's scalarised value, raised
to the number of objectives. With one objective, the improvement is the ordinary one.

Notation:
    n: number of points.
    m: number of objectives, which are normalised and maximised.
"""

from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np

from surrevo.objective import Array

DIRECTION_COUNT = 48
SMOOTHING = 0.001
"""The width over which max(0, improvement) is smoothed, so that its logarithm has a gradient."""


@dataclass(frozen=True, eq=False)
class Hypervolume:
    """The hypervolume of `baseline`, shape (k, m), averaged over the `references`, shape (r, m).

    Reference points lie below 1.
    """

    baseline: Array
    references: Array

    @property
    def volume(self) -> float:
        return float((self._baseline_values**self._objective_count).mean())

    def compute_log_improvement(self, objectives: Array) -> Array:
        """Return the log hypervolume improvement of each row of `objectives`, shape (n,)."""
        values, m = self._scalarize(objectives), self._objective_count
        improvement = np.where(values > 0, values**m, values) - self._baseline_values**m
        improvement /= SMOOTHING
        # A smooth max(0, x) with a polynomial tail, whose logarithm never underflows.
        tail = 0.5 / (np.hypot(improvement, 1) + np.abs(improvement))
        return np.log(SMOOTHING * (np.maximum(improvement, 0) + tail).mean(axis=1))

    def compute_log_expected_improvement(self, means: Array, stds: Array) -> Array:
        """Return the log expected improvement of independent logistic objectives, shape (n,).

        Along each direction it is the probability that every objective passes the front, times
        the mean excess of the closest one. That is exact for one objective, and otherwise in the
        tails. `means` and `stds` have shape (n, m).
        """
        threshold, m = self._baseline_values, self._objective_count
        log_probability, rate = np.zeros((2, len(means), len(threshold)))
        for mean, std, origin, stride in zip(means.T, stds.T, *self._rays, strict=True):
            scale = get_logistic_scale(std)[:, None]
            z = (mean[:, None] - origin - threshold * stride) / scale
            odds = np.exp(-np.minimum(np.abs(z), 100))
            tail = np.log1p(odds)
            log_probability += np.minimum(z, 0) - tail
            rate += stride / (scale * np.where(z > 0, z + tail, tail / odds) * (1 + odds))
        largest = log_probability.max(axis=1, keepdims=True)
        volumes = m * (threshold + 1 / rate) ** (m - 1) / rate
        return largest[:, 0] + np.log((np.exp(log_probability - largest) * volumes).mean(axis=1))

    @property
    def _objective_count(self) -> int:
        return self.references.shape[1]

    @cached_property
    def _rays(self) -> tuple[Array, Array]:
        """By objective and ray: its origin, and its displacement for a scalarised value of 1."""
        directions = _get_directions(self._objective_count)
        origins = self.references.repeat(len(directions), axis=0)
        return origins.T, ((1 - origins) * np.tile(directions, (len(self.references), 1))).T

    @cached_property
    def _baseline_values(self) -> Array:
        return self._scalarize(self.baseline).max(axis=0, initial=0)

    def _scalarize(self, objectives: Array) -> Array:
        """Return how far along each ray the box that each row dominates extends."""
        parts = zip(objectives.T, *self._rays, strict=True)
        return reduce(np.minimum, ((y[:, None] - origin) / stride for y, origin, stride in parts))


def get_logistic_scale(std: Array) -> Array:
    """Return the scale of the logistic distribution that stands in for a normal one."""
    return np.maximum(std, SMOOTHING) / 2


@cache
def _get_directions(objective_count: int) -> Array:
    if objective_count == 1:
        return np.ones((1, 1))
    if objective_count == 2:
        angles = (np.arange(DIRECTION_COUNT) + 0.5) / DIRECTION_COUNT * np.pi / 2
        return np.column_stack([np.cos(angles), np.sin(angles)])
    shape = DIRECTION_COUNT * objective_count, objective_count
    samples = np.abs(np.random.default_rng(0).normal(size=shape))
    return samples / np.linalg.norm(samples, axis=1, keepdims=True)
