"""The offline benchmark: the true value of one suggestion from 11·d Latin-hypercube rows.

    python -m benchmarks.suggest.offline [--dims 10 30] [--seeds 6]

The optimum is shifted at random within the middle half of the box, to remove any centre bias.
"""

import itertools
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import qmc
from sklearn.pipeline import Pipeline
from tqdm import tqdm

import surrevo
from benchmarks.harness import add_seed_flags, create_parser, get_seeds
from benchmarks.suggest.baselines import fit_gaussian_processes, fit_quadratic, fit_tuned_svr
from surrevo.objective import Array, Fitness
from surrevo.studies.surrogate.functions import ackley, rastrigin, rosenbrock, weighted_sphere
from surrevo.threads import limit_blas_threads


def compute_griewank(x: Array) -> Array:
    return 1 + np.vecdot(x, x) / 4000 - np.cos(x / np.sqrt(np.arange(1, x.shape[1] + 1))).prod(1)


PROBLEMS: dict[str, tuple[Fitness, float]] = {
    "ellipsoid": (weighted_sphere, 5.12),
    "Rosenbrock": (lambda x: rosenbrock(x + 1), 2.048),
    "Ackley": (ackley, 32.768),
    "Griewank": (compute_griewank, 600.0),
    "Rastrigin": (rastrigin, 5.12),
}
"""Each function, with its minimum of 0 at the origin, and the half-width of its box."""


def compute_upper_confidence_bound(process: Pipeline, points: Array) -> Array:
    mean, std = process.predict(points, return_std=True)
    return mean + 2 * std


def measure_true_values(
    function: Fitness, half_width: float, dim: int, seed: int
) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    optimum = rng.uniform(-half_width / 2, half_width / 2, dim)
    x = (2 * qmc.LatinHypercube(dim, rng=rng).random(11 * dim) - 1) * half_width
    y = function(x - optimum)
    acquisitions = {
        "SVR": fit_tuned_svr(x, y, seed).predict,
        "quadratic": fit_quadratic(x, y).predict,
    }
    for name, process in fit_gaussian_processes(x, y).items():
        acquisitions |= {
            name: process.predict,
            f"{name}, + 2 sd": partial(compute_upper_confidence_bound, process),
        }

    points = {"best known row": x[y.argmin()], "centre of the box": np.zeros(dim)}
    for name, acquisition in acquisitions.items():
        result = surrevo.minimize(
            acquisition, [(-half_width, half_width)] * dim, generations=10 * dim, seed=seed
        )
        points[name] = result.x

    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    suggestions = surrevo.suggest(table, minimize="y", count=1, explore=False, seed=seed).table
    points["auto"] = suggestions.iloc[0, :dim].to_numpy(float)
    return {name: function(point[None] - optimum)[0] for name, point in points.items()}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--dims", type=int, nargs="+", default=[10, 30])
    add_seed_flags(parser, count=6)
    args = parser.parse_args()

    seeds = get_seeds(args)
    for dim in args.dims:
        runs = {
            (name, seed): measure_true_values(*PROBLEMS[name], dim, seed)
            for name, seed in tqdm(list(itertools.product(PROBLEMS, seeds)), disable=None)
        }
        by_problem = pd.DataFrame.from_dict(runs, orient="index").groupby(level=0, sort=False)
        summary = by_problem.mean().T
        summary.loc["standard error of auto"] = by_problem["auto"].sem()
        print(f"d = {dim}, mean true value of {args.seeds} seeds")
        print(summary.to_string(float_format="{:.4g}".format), flush=True)


if __name__ == "__main__":
    with limit_blas_threads():
        main()
