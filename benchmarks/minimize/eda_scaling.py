"""The evaluations that each scaling rule needs to reach 1e-10 from a distant start, at D = 30.

    python -m benchmarks.minimize.eda_scaling [--seeds 3]

The search starts at the origin with σ = 0.01, and the optimum is up to 900 away on each axis. Each
search is a single run, without restarts.
"""

from itertools import product

import numpy as np

from benchmarks.harness import create_parser, print_header, print_row
from benchmarks.minimize.eda_problems import (
    TARGET,
    make_ellipsoid,
    make_rotated_ellipsoid,
    make_sphere,
)
from surrevo.eda import BoundedEda
from surrevo.threads import limit_blas_threads

DIM = 30
MAX_GENERATIONS = 7000
OBJECTIVE_FACTORIES = (make_sphere, make_ellipsoid, make_rotated_ellipsoid)
CONSTANT_K_VALUES = (1.0, 1.05, 1.1, 1.12, 1.14, 1.16, 1.18, 1.2, 1.3, 1.5, 2.0, 3.0)
CONFIGURATIONS = (
    *product(("drift", "sdr", "guarded-sdr", "avs", "guarded-avs"), ("full", "diagonal")),
    ("two-stage", "diagonal"),
    *((k, "diagonal") for k in CONSTANT_K_VALUES),
    (1.16, "full"),
)


def measure_run(make_objective, seed, **options):
    """Return the best value and the number of evaluations."""
    fitness = make_objective(np.random.default_rng(seed).uniform(-900, 900, DIM))
    eda = BoundedEda([(-1000, 1000)] * DIM, x0=np.zeros(DIM), sigma0=0.01, seed=seed, **options)
    evaluation_count = 0
    while not eda.stopped and eda.best_value > TARGET and eda.generation <= MAX_GENERATIONS:
        points = eda.ask()
        evaluation_count += len(points)
        eda.tell(fitness(points))
    return eda.best_value, evaluation_count


def summarize_runs(make_objective, scaling, covariance, seed_count):
    results = [
        measure_run(make_objective, seed, scaling=scaling, covariance=covariance)
        for seed in range(seed_count)
    ]
    evaluations = [count for value, count in results if value <= TARGET]
    if evaluations:
        return f"{len(evaluations)} ({np.median(evaluations):,.0f})"
    return f"0 (best {min(results)[0]:.0e})"


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seed_count = parser.parse_args().seeds
    print(f"Solved runs of {seed_count}, and their median evaluations.")
    print_header("Scaling", "Covariance", "Sphere", "Ellipsoid", "Rotated ellipsoid")
    for configuration in CONFIGURATIONS:
        cells = [
            summarize_runs(make_objective, *configuration, seed_count)
            for make_objective in OBJECTIVE_FACTORIES
        ]
        print_row(*configuration, *cells)


if __name__ == "__main__":
    with limit_blas_threads():
        main()
