"""The CPU time and memory of `method="surrogate"` per evaluation, over the course of a search.

    python -m benchmarks.minimize.surrogate_overhead [--dims 3 10 20] [--evaluations 2500]

The objective is a rotated Rosenbrock function, whose own time is subtracted. Times are also given
as ratios to lq-CMA-ES and COBYQA on the same function.
"""

import time
from contextlib import suppress

import numpy as np
import psutil
from scipy.optimize import rosen
from scipy.stats import ortho_group

import surrevo
from benchmarks.harness import create_parser, print_header, print_row
from benchmarks.minimize.bbob import RunFinished
from benchmarks.minimize.surrogate_bbob import BASELINES, OPTIMIZERS
from surrevo.threads import limit_blas_threads

INTERVAL_COUNT = 5


def measure_overheads(run_optimizer, dim, evaluation_count):
    """Return milliseconds per evaluation, and the resident megabytes, for each interval."""
    rotation, overheads, megabytes = ortho_group.rvs(dim, random_state=0), [], []
    returned_at = time.process_time()

    def evaluate(point):
        nonlocal returned_at
        overheads.append(time.process_time() - returned_at)
        if len(overheads) % (evaluation_count // INTERVAL_COUNT) == 0:
            megabytes.append(psutil.Process().memory_info().rss / 1e6)
        if len(overheads) == evaluation_count:
            raise RunFinished
        value = rosen(rotation @ (point - 1))
        returned_at = time.process_time()
        return value

    with suppress(RunFinished):
        run_optimizer(evaluate, dim, 1)
    return 1e3 * np.reshape(overheads, (INTERVAL_COUNT, -1)).mean(axis=1), megabytes


def run_surrogate(function, dim, seed):
    options = {"seed": seed, "max_evaluations": 10**6, "vectorized": False}
    surrevo.minimize(function, [(-5, 5)] * dim, method="surrogate", **options)


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--dims", type=int, nargs="+", default=[3, 10, 20])
    parser.add_argument("--evaluations", type=int, default=2_500, help="a multiple of 5")
    args = parser.parse_args()
    measure_overheads(run_surrogate, 2, 10)  # Imports precede the measurement.
    print_header(
        "D", "Milliseconds, by fifth", "Megabytes", *(f"Time ÷ {name}" for name in BASELINES)
    )
    for dim in args.dims:
        times, megabytes = measure_overheads(run_surrogate, dim, args.evaluations)
        baseline_times = [
            measure_overheads(OPTIMIZERS[name], dim, args.evaluations)[0] for name in BASELINES
        ]
        print_row(
            dim,
            ", ".join(f"{milliseconds:.1f}" for milliseconds in times),
            f"{megabytes[0]:.0f} to {megabytes[-1]:.0f}",
            *(f"{times.mean() / baseline.mean():.2f}" for baseline in baseline_times),
        )


if __name__ == "__main__":
    with limit_blas_threads():
        main()
