"""Timing that is the same for surrevo and for a peer in another environment."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np

EVALUATIONS = 7500


def measure_median_ms(task: Callable[[], object], repeats: int = 5) -> float:
    """This thread's CPU time, after as many runs again to warm up."""
    times = []
    for _ in range(2 * repeats):
        start = time.thread_time()
        task()
        times.append(1000 * (time.thread_time() - start))
    return float(np.median(times[repeats:]))


def run_on_shifted_functions(
    optimisers: Mapping[str, Callable[..., float]], functions: Mapping[str, Any]
) -> list[tuple[str, str, float, float]]:
    """For each function of ten inputs and each optimiser: ms, and the median best of 9 seeds."""
    rows = []
    for (name, benchmark), (optimiser, minimize) in product(functions.items(), optimisers.items()):
        box = benchmark.box(10)
        shift = np.random.default_rng(1).uniform(box.low / 3, box.high / 3)
        search = partial(minimize, lambda x, f=benchmark.function, s=shift: f(x - s), box)
        value = float(np.median([search(seed) for seed in range(9)]))
        rows.append((name, optimiser, measure_median_ms(partial(search, 0)), value))
    return rows
