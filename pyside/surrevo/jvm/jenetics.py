"""Running Jenetics on a Python fitness, with one callback per generation."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from types import SimpleNamespace
from typing import Any

import jpype
import numpy as np

from surrevo.errors import InputError, check_count
from surrevo.jvm.operators import GeneticAlgorithm
from surrevo.jvm.runtime import adopt_java_locale, load_java_class, to_java_array
from surrevo.objective import Array, Box, Fitness
from surrevo.threads import start_in_background, wait_for_result

__all__ = ["GeneticAlgorithm", "create_java_search", "evolve", "warm_up_jvm"]

MAX_GENES = 2_000_000


def evolve(
    fitness: Fitness,
    box: Box,
    algorithm: GeneticAlgorithm,
    *,
    seed: int,
    initial: Array | None = None,
    best_points: Array | None = None,
) -> Array:
    """Minimise `fitness`, and return the best point of the last generation.

    `fitness` is called for the first population and then once a generation, with the points that
    lack a value. It gets a read-only view that is soon overwritten, and may get no rows at all.
    Rows of `initial` join the first population. `best_points`, of shape (generations, inputs), is
    filled with the best point of each generation's population.
    """
    java_best_points = None if best_points is None else to_java_array(best_points.ravel())
    search = create_java_search(box, algorithm, seed=seed, initial=initial)
    population_size = algorithm.population
    buffer = load_java_class("java.nio.ByteBuffer").allocateDirect(
        8 * population_size * (1 + box.dim)
    )
    shared = np.frombuffer(memoryview(buffer), dtype=float)
    values, points = (
        shared[:population_size],
        shared[population_size:].reshape(population_size, box.dim),
    )
    points.flags.writeable = False
    errors: list[BaseException] = []

    def evaluate_batch(count: int) -> None:
        try:
            values[:count] = fitness(points[:count])
        except BaseException as error:
            errors.append(error)
            raise

    # Not a dict: JPype would search that in Python code, and lose a KeyboardInterrupt there.
    methods = SimpleNamespace(accept=evaluate_batch)
    callback = jpype.JProxy(load_java_class("java.util.function.IntConsumer"), inst=methods)
    try:
        best = np.array(search.runBatched(buffer, callback, java_best_points))
        if best_points is not None:
            best_points[:] = np.array(java_best_points).reshape(best_points.shape)
        return best
    except BaseException as error:
        custom_operators = algorithm.custom_operators.values()
        if (
            not errors
            and custom_operators
            and isinstance(error, load_java_class("java.lang.RuntimeException"))
        ):
            raise InputError(
                f"Jenetics cannot apply {' with '.join(map(str, custom_operators))} to the "
                f"{algorithm.encoding} encoding: {str(error).split(' (')[0]}"
            ) from error
        if not errors:
            raise
    raise errors.pop()  # The original exception: passing through Java drops its traceback.


@contextmanager
def warm_up_jvm() -> Iterator[None]:
    """Start the JVM and load Jenetics in the background. A failure is raised at first use."""

    def run_small_search() -> None:
        with suppress(Exception):
            algorithm = GeneticAlgorithm(population=8, generations=2)
            evolve(lambda x: x[:, 0], Box(np.zeros(2), np.ones(2)), algorithm, seed=0)
            load_java_class("java.lang.Thread").detach()

    if jpype.isJVMStarted():
        yield
        return
    result_queue: SimpleQueue[Future[None]] = SimpleQueue()
    adopt_java_locale()
    start_in_background(run_small_search, result_queue)
    try:
        yield
    finally:
        # A process must not end while its JVM is half started.
        wait_for_result(result_queue)


def create_java_search(
    box: Box, algorithm: GeneticAlgorithm, *, seed: int, initial: Array | None = None
) -> Any:
    """Return the bridge's `Search` for `algorithm` on `box`."""
    if algorithm.population * box.dim > MAX_GENES:
        raise InputError(f"population × inputs must be at most {MAX_GENES:,}")
    # Any seed, however large, is hashed to the 63 bits of a positive long.
    state = np.random.SeedSequence(check_count("seed", seed, 0)).generate_state(1, np.uint64)
    initial_unit = np.empty((0, box.dim))
    if initial is not None:
        width = np.where(box.high > box.low, box.high - box.low, 1)
        initial_unit = np.clip((initial - box.low) / width, 0, 1)
    return load_java_class("surrevo.Search")(
        *algorithm.create_operators(box.dim),
        int(algorithm.population),
        int(algorithm.generations),
        to_java_array(box.low),
        to_java_array(box.high),
        to_java_array(initial_unit),
        int(state[0]) >> 1,
    )
