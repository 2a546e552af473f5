"""The discrepancy and time of Latin hypercubes, as ratios to those of SciPy's `random-cd`."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import qmc

from surrevo.doe import latin_hypercube
from surrevo.objective import Array
from surrevo.threads import limit_blas_threads

SHAPES = [(6, 3), (10, 5), (24, 8), (60, 6), (25, 40), (100, 10), (250, 4), (500, 2)]


def sample_with_scipy(count: int, dim: int, rng: np.random.Generator) -> Array:
    return qmc.LatinHypercube(dim, optimization="random-cd", rng=rng).random(count)


def measure_sampler(sample: Callable[..., Array], count: int, dim: int, seeds: range) -> Array:
    """Return the mean centred L2 discrepancy, and the mean CPU seconds."""
    start = time.thread_time()
    designs = [sample(count, dim, np.random.default_rng(seed)) for seed in seeds]
    seconds = (time.thread_time() - start) / len(seeds)
    return np.array([np.mean([qmc.discrepancy(design) ** 0.5 for design in designs]), seconds])


@limit_blas_threads()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--max-steps", type=int, nargs="+", default=[latin_hypercube.MAX_STEPS])
    parser.add_argument("--rows", type=int, nargs="+", default=[latin_hypercube.ROWS_PER_STEP])
    args = parser.parse_args()
    sample, records = partial(latin_hypercube.sample_latin_hypercube, jitter=True), []
    for shape in SHAPES:
        baseline = measure_sampler(sample_with_scipy, *shape, range(args.seeds))
        for constants in product(args.max_steps, args.rows):
            latin_hypercube.MAX_STEPS, latin_hypercube.ROWS_PER_STEP = constants
            actual = measure_sampler(sample, *shape, range(args.seeds))
            records.append((*shape, *constants, *(actual / baseline), actual[1]))
    columns = ["runs", "inputs", "max_steps", "rows", "discrepancy", "time", "seconds"]
    print(pd.DataFrame(records, columns=columns).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
