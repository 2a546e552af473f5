"""The runs of method="surrogate": local ones, and global ones with growing populations."""

from heapq import nsmallest
from operator import itemgetter

import numpy as np
from numpy.typing import ArrayLike

from surrevo.eda.checks import check_population
from surrevo.eda.config import DRIFT, EdaConfig
from surrevo.errors import InputError, check_count
from surrevo.objective import MAX_GENERATIONS, Array
from surrevo.optimize.monitor import SearchFinished, SearchMonitor
from surrevo.optimize.surrogate_eda.archive import Archive
from surrevo.optimize.surrogate_eda.distribution import SearchDistribution
from surrevo.optimize.surrogate_eda.evaluator import BatchEvaluator
from surrevo.optimize.surrogate_eda.region import FeasibleRegion
from surrevo.optimize.surrogate_eda.run import SurrogateRun

MAX_DIMENSIONS = 50
MAX_POPULATION = 1_000
LOCAL_RUN_PERIOD = 2
"""One run in this many is local, starting with the first."""
FIRST_SIGMA, GLOBAL_SIGMA, LOCAL_SIGMA = 0.1, 0.2, 0.05
"""As shares of each input's range."""
AXIS_STEP = 4.0
"""The distance of the initial design's points from the start, in σ."""
POPULATION_FACTOR, POPULATION_GROWTH = 2, 1.5
"""The first population relative to the EDA's default, and each global run's to the last."""
_MIN_GENERATIONS_FOR_GROWTH = 5
"""A shorter run met a plateau, and not a local optimum that a larger population could avoid."""
_MAX_IDLE_RUNS = 10
_MAX_OPTIMA = 20
_START_MARGIN = 0.1


def search_with_surrogate(
    monitor: SearchMonitor,
    *,
    batch_size: int,
    x0: Array | None = None,
    sigma0: ArrayLike | None = None,
    population: int | None = None,
    generations: int | None = None,
) -> str:
    """Search until `monitor` raises, or return why no point is left to evaluate.

    Args:
        batch_size: Each call of `monitor` gets a multiple of this many feasible points.
        generations: The number of batches after the first.
    """
    region = FeasibleRegion(monitor.grid, monitor.constraints)
    space, rng = region.space, np.random.default_rng(monitor.seed)
    if space.dim > MAX_DIMENSIONS:
        message = f"method='surrogate' takes up to {MAX_DIMENSIONS} free inputs; got {space.dim}"
        raise InputError(f"{message}. Use method='eda'", option="bounds")
    check_count("batch_size", batch_size, 1, MAX_POPULATION // 2)
    population = _choose_population(population, space.dim, batch_size)
    if generations is not None:
        check_count("generations", generations, 1, MAX_GENERATIONS)
    mean = space.center if x0 is None else space.parse_point("x0", x0)
    sigma = FIRST_SIGMA * space.width if sigma0 is None else space.parse_sigma("sigma0", sigma0)

    def compute_fitness(points: Array) -> Array:
        values = monitor(points)
        if generations and len(monitor.objective.history) > generations:
            raise SearchFinished(f"reached the limit of {generations:,} generations")
        return values

    if not space.dim:
        compute_fitness(space.to_original(mean[None]))
        return "every input is held at one value"
    evaluator = BatchEvaluator(compute_fitness, region, Archive(space.dim), batch_size)
    _run_with_restarts(evaluator, rng, mean, sigma, population)
    return f"found no new point in {_MAX_IDLE_RUNS} restarts"


def _run_with_restarts(
    evaluator: BatchEvaluator, rng: np.random.Generator, mean: Array, sigma: Array, population: int
) -> None:
    """The arguments describe the first run. Returns once runs find no new point to evaluate."""
    region, archive, space = evaluator.region, evaluator.archive, evaluator.region.space
    initial_points = _build_axis_design(region, mean, sigma)
    global_population, run_count, idle_count, is_global = population, 0, 0, False
    optima: list[tuple[Array, float]] = []
    while idle_count < _MAX_IDLE_RUNS:
        size, previous_count = population, archive.evaluation_count
        if is_global:
            size = min(2 * int(POPULATION_GROWTH * global_population / 2), MAX_POPULATION)
        distribution = SearchDistribution(
            region, archive, rng, mean, sigma, size, is_global=is_global
        )
        run = SurrogateRun(evaluator, distribution, optima)
        run.search(initial_points)

        run_count += 1
        idle_count = idle_count + 1 if archive.evaluation_count == previous_count else 0
        optima = nsmallest(_MAX_OPTIMA, [*optima, (run.best_point, run.best_value)], itemgetter(1))
        if is_global and run.generation >= _MIN_GENERATIONS_FOR_GROWTH:
            global_population = size
        archive.thin(space.width)
        is_global = run_count % LOCAL_RUN_PERIOD > 0
        fractions = rng.uniform(_START_MARGIN, 1 - _START_MARGIN, space.dim)
        mean = space.low + space.width * fractions
        if run_count == 1:
            mean = (run.best_point + space.center) / 2
        sigma = (GLOBAL_SIGMA if is_global else LOCAL_SIGMA) * space.width
        initial_points = region.project(mean[None])


def _choose_population(population: int | None, dim: int, batch_size: int) -> int:
    if population is not None:
        return check_count("population", check_population(population, dim), 4, MAX_POPULATION)
    default = EdaConfig.from_options(max(dim, 1), DRIFT, None, None, None).population
    return max(POPULATION_FACTOR * default, 2 * batch_size)


def _build_axis_design(region: FeasibleRegion, start: Array, sigma: Array) -> Array:
    """Return `start`, and two points on each axis, which determine a separable quadratic."""
    space = region.space
    steps = np.maximum(AXIS_STEP * sigma, region.is_integer / space.unit)
    above, below = (space.clip_points(start + sign * steps) - start for sign in (1, -1))
    # Beside a bound, both points lie on the other side.
    above, below = (
        np.where(np.abs(one) < np.abs(other) / 4, other / 2, one)
        for one, other in ((above, below), (below, above))
    )
    return region.project(start + np.vstack([0 * start, np.diag(above), np.diag(below)]))
