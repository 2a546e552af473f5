"""Optimising an acquisition function over a box space: Jenetics, then a pattern search."""

import numpy as np

from surrevo.arrays import compress_scores, quantize
from surrevo.domain.box_space import BoxSpace
from surrevo.feasibility.repair import project, round_to_feasible
from surrevo.jvm.jenetics import GeneticAlgorithm, evolve
from surrevo.objective import Array, Box, Fitness

POPULATION = 48
GENERATIONS_PER_DIMENSION, MIN_GENERATIONS, MAX_GENERATIONS = 4, 6, 36
RANDOM_STARTS = 250
NEIGHBOR_OFFSET = 1 / 32
SCATTER_COUNT, SCATTER_RADII = 8, (0.4, 0.2)
"""A quick search first perturbs its best starts this far, as expected improvement is multimodal."""
PATTERN_ITERATIONS = 60
MIN_PATTERN_RADIUS = 2.0**-12
RIDGE_GENERATIONS, RIDGE_INITIAL_STD, RIDGE_LEARNING_RATE = 20, 0.08, 0.5
ARCHIVE_SIZE = 1_500

_VIOLATION_PENALTY = 1e3


class EvolutionaryOptimizer:
    """An `AcquisitionOptimizer`. It works in the unit cube, so its run is the same in any units.

    Args:
        x_observed: Observed points to start from.
        follows_ridges: Whether a thorough search adapts to an oblique ridge, such as the boundary
            of an outcome constraint, on which a pattern search stalls.
    """

    def __init__(
        self, space: BoxSpace, x_observed: Array, seed: int, *, follows_ridges: bool = False
    ) -> None:
        self._follows_ridges = follows_ridges
        self._space, self._rng = space, np.random.default_rng(seed)
        random_points = space.from_unit(self._rng.random((RANDOM_STARTS, len(space.low))))
        # An observed point is seldom proposed again, but its neighbours are good starts.
        offsets = self._rng.choice([-NEIGHBOR_OFFSET, 0, NEIGHBOR_OFFSET], x_observed.shape)
        offsets *= ~space.is_categorical
        offsets *= self._rng.random(x_observed.shape) < 3 / max(int(space.is_free.sum()), 1)
        neighbors = space.from_unit(space.to_unit(x_observed) + offsets)
        self._starts = project(space, np.vstack([x_observed, neighbors, random_points]))[0]
        self.samples = self._starts[-RANDOM_STARTS:]

    def search(self, loss: Fitness, penalty: Fitness, *, thorough: bool) -> tuple[Array, Array]:
        space, archive = self._space, _Archive(self._space, loss, penalty)
        archive.evaluate(self._starts)
        if dim := int(space.is_free.sum()):
            for radius in () if thorough else SCATTER_RADII:
                archive.evaluate(self._scatter(archive.get_best(SCATTER_COUNT), radius))
            generations = min(GENERATIONS_PER_DIMENSION * dim, MAX_GENERATIONS)
            if thorough:
                generations = max(generations, 2 * MIN_GENERATIONS)
            else:
                generations = max(generations // 3, MIN_GENERATIONS)
            evolve(
                lambda genes: archive.evaluate(space.from_unit(quantize(genes)))[1],
                Box(np.zeros(len(space.low)), space.is_free.astype(float)),
                GeneticAlgorithm(population=POPULATION, generations=generations),
                seed=int(self._rng.integers(2**31)),
                initial=space.to_unit(archive.get_best(2 * POPULATION // 3)),
            )
            if thorough and self._follows_ridges:
                _run_covariance_adaptation(archive, self._rng)
            _run_pattern_search(
                archive, PATTERN_ITERATIONS if thorough else PATTERN_ITERATIONS // 6
            )
        self._starts = np.vstack([self._starts, archive.get_best(4)])
        return archive.points, archive.losses

    def round_point(self, point: Array) -> tuple[Array, Array] | None:
        if (rounded := round_to_feasible(self._space, point)) is None:
            return None
        is_print_rounding = (
            np.abs(rounded - point) < ~self._space.is_coarse * 0.01 * self._space.span
        )
        return rounded, np.where(is_print_rounding, point, rounded)

    def fix_columns(self, point: Array, columns: list[int]) -> None:
        space = self._space
        sources = {each.name: each.sources for each in space.derived}
        names = [space.dimensions[j].name for j in columns]
        fixed = [space.indices[source] for name in names for source in sources.get(name, [name])]
        self._space = space.fix_dimensions({j: float(point[j]) for j in fixed})

    def _scatter(self, points: Array, radius: float) -> Array:
        unit = self._space.to_unit(points).repeat(POPULATION // 4, axis=0)
        offsets = radius * self._rng.normal(size=unit.shape) * (self._rng.random(unit.shape) < 0.6)
        return self._space.from_unit(np.clip(unit + offsets, 0, 1))


class _Archive:
    """The best points evaluated in one search."""

    def __init__(self, space: BoxSpace, loss: Fitness, penalty: Fitness) -> None:
        self.space, self._loss, self._penalty = space, loss, penalty
        self.points = np.empty((0, len(space.low)))
        self.losses = self._totals = np.empty(0)

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        """Project and store `points`. Return them with their loss plus all penalties."""
        if not len(points):
            return points, np.empty(0)
        points, violation = project(self.space, points)
        losses = compress_scores(self._loss(points)) + _VIOLATION_PENALTY * violation
        totals = losses + self._penalty(points)
        self.points = np.concatenate([self.points, points])
        self.losses = np.concatenate([self.losses, losses])
        self._totals = np.concatenate([self._totals, totals])
        if len(self.losses) > 2 * ARCHIVE_SIZE:
            kept = np.unique(self._totals, return_index=True)[1][:ARCHIVE_SIZE]
            self.points, self.losses = self.points[kept], self.losses[kept]
            self._totals = self._totals[kept]
        return points, totals

    def get_best(self, count: int) -> Array:
        """Return the best `count` points that have distinct values."""
        return self.points[np.unique(self._totals, return_index=True)[1][:count]]


def minimize_locally(space: BoxSpace, loss: Fitness, start: Array) -> Array:
    """Return the point at which a pattern search of `loss` from `start` ends, before rounding."""
    archive = _Archive(space, loss, lambda x: np.zeros(len(x)))
    archive.evaluate(start[None])
    if space.is_free.any():
        _run_pattern_search(archive, PATTERN_ITERATIONS)
    return archive.get_best(1)[0]


def _run_covariance_adaptation(archive: _Archive, rng: np.random.Generator) -> None:
    """An evolution strategy from the best point, with CMA-ES's rank-μ update. Levels stay fixed."""
    space = archive.space
    is_moved = space.is_free & ~space.is_categorical
    if (dim := int(is_moved.sum())) < 2:
        return
    center, covariance = space.to_unit(archive.get_best(1))[0], RIDGE_INITIAL_STD**2 * np.eye(dim)
    for _ in range(RIDGE_GENERATIONS):
        unit = np.tile(center, (POPULATION, 1))
        unit[:, is_moved] += rng.normal(size=(POPULATION, dim)) @ np.linalg.cholesky(covariance).T
        points, totals = archive.evaluate(space.from_unit(quantize(np.clip(unit, 0, 1))))
        elite = space.to_unit(points[np.argsort(totals, stable=True)[: POPULATION // 4]])
        steps = (elite - center)[:, is_moved]
        covariance += RIDGE_LEARNING_RATE * (steps.T @ steps / len(steps) - covariance)
        center[is_moved] += steps.mean(axis=0)


def _run_pattern_search(archive: _Archive, max_iterations: int) -> None:
    """Hooke and Jeeves' search from the best point, with each iteration's moves in one batch."""
    space, radius = archive.space, 1 / 16
    (point,), (value,) = archive.evaluate(archive.get_best(1))
    min_moves, pattern = space.step / space.span * space.is_coarse, np.zeros(len(point))
    for _ in range(max_iterations):
        moves = np.diag(np.maximum(radius, min_moves))[space.is_free]
        moves = np.vstack([moves, -moves])
        offsets = np.vstack([moves, np.outer([0.5, 1, 2, 4], pattern)])
        points, values = archive.evaluate(space.from_unit(space.to_unit(point[None]) + offsets))
        pattern = (values[: len(moves)] < value) @ moves
        if values.min() < value:
            point, value = points[values.argmin()], values.min()
            continue
        radius /= 4
        if radius < MIN_PATTERN_RADIUS or (space.is_coarse == space.is_free).all():
            return
