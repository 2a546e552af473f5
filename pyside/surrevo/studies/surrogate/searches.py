"""The study's unit of work: all runs of one setup in one mode."""

import time
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from surrevo.jvm.jenetics import evolve
from surrevo.objective import Array, Fitness
from surrevo.studies.surrogate.history import compress_history
from surrevo.studies.surrogate.training import Source
from surrevo.surrogate import Goal, Surrogate
from surrevo.surrogate.validation import Model


class SearchId(NamedTuple):
    """Identifies a search. It is the key of the stored record, and seeds the runs."""

    function: str
    distribution: str
    fit: str
    encoding: str
    selector: str
    target_index: int
    mode: str


@dataclass(frozen=True)
class TrainedModel:
    """A model and its training data, as sent to a worker. `token` is the worker's cache key."""

    token: UUID
    model: Model = field(compare=False)
    x: Array = field(compare=False)
    y: Array = field(compare=False)


@dataclass(frozen=True)
class Search:
    search_id: SearchId
    source: Source
    trained: TrainedModel
    target: float
    keep_history: bool


class SearchResult(NamedTuple):
    record: dict[str, Any]
    history: bytes | None


def run_search(search: Search) -> SearchResult:
    search_id, study = search.search_id, search.source.study
    benchmark = study.benchmarks[search_id.function]
    box = benchmark.box(study.dimension)
    algorithm = study.create_algorithm(search_id.encoding, search_id.selector)
    goal = Goal(search.target, r=study.r, s=study.s, truth=benchmark.function)
    fitness = study.fitness_modes[search_id.mode](_get_surrogate(search.trained), goal)
    fitness(search.trained.x[:1].copy())  # Lazy fitting is excluded from a run's time.

    def compute_true_errors(points: Array) -> Array:
        return goal.distance(benchmark.function(points))

    best_points = np.empty((study.generations, box.dim)) if search.keep_history else None
    errors, seconds, histories = [], [], []
    for run in range(study.runs):
        seed, start = search.source.derive_seed(*search_id[2:], run), time.thread_time()
        best = evolve(fitness, box, algorithm, seed=seed, best_points=best_points)
        seconds.append(round(time.thread_time() - start, 6))
        errors.append(float(compute_true_errors(best[None])[0]))
        if best_points is not None:
            histories.append(_score_history(best_points, errors[-1], compute_true_errors))
    return SearchResult(
        {"target": search.target, "true_error": errors, "seconds": seconds},
        compress_history(np.array(histories)) if search.keep_history else None,
    )


def _score_history(points: Array, final_error: float, compute_errors: Fitness) -> Array:
    """Return the error of each of `points`, evaluating a repeated point only once.

    The last point takes `final_error`, since a batch can round differently from a single row.
    """
    is_new = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    earlier_points = points[is_new][:-1]
    errors = compute_errors(earlier_points) if len(earlier_points) else np.empty(0)
    return np.append(errors, final_error)[np.cumsum(is_new) - 1]


@lru_cache(maxsize=2)
def _get_surrogate(trained: TrainedModel) -> Surrogate:
    """Cached between searches, with its fitted densities and interval."""
    return Surrogate(trained.model, trained.x, trained.y)
