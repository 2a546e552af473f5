"""Calling `minimize`'s objective: with `args`, by batch or by point, and on `workers`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import loky

from surrevo.errors import InputError, WorkerError, check_count
from surrevo.objective import SINGLE_OBJECTIVE_HINT, Array, Mapper, fill_masked
from surrevo.processes import MAX_PROCESSES, create_process_pool


@dataclass(frozen=True)
class BoundObjective:
    """A picklable function of a batch. Unless `is_vectorized`, the batch has one point."""

    fun: Callable[..., Any]
    args: tuple[Any, ...]
    is_vectorized: bool

    def __call__(self, points: Array) -> Any:
        if self.is_vectorized:
            return self.fun(points, *self.args)
        value = fill_masked(self.fun(points[0], *self.args))
        if value.size != 1:
            message = f"with vectorized=False, fun must return one number; got shape {value.shape}"
            raise InputError(f"{message}. {SINGLE_OBJECTIVE_HINT}")
        return np.ravel(value)


def count_workers(workers: int | Mapper) -> int:
    """A function like `map` does not tell its size, so it counts as one worker per core."""
    if callable(workers) or workers == -1:
        return loky.cpu_count()
    return check_count("workers", workers, 1, MAX_PROCESSES)


@contextmanager
def open_mapper(workers: int | Mapper, *, is_vectorized: bool) -> Iterator[Mapper | None]:
    """Yield the `map` that evaluates single points, or None if whole batches are evaluated here.

    Raises:
        WorkerError: If a worker process dies.
    """
    if callable(workers):
        yield workers
        return
    count = count_workers(workers)
    if count == 1:
        yield None if is_vectorized else map
        return
    executor = create_process_pool(count)
    try:
        yield executor.map
    except loky.BrokenProcessPool as error:
        raise WorkerError(f"a worker process died while evaluating fun: {error}") from error
    finally:
        executor.shutdown(kill_workers=True)
