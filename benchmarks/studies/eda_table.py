"""Time the paper's Table 2: surrevo's simulation against a plain NumPy loop, on one core.

The seconds are CPU time. The two alternate, one dimension at a time.
"""

import argparse
import tempfile
import time

import numpy as np

from surrevo.studies.eda import EdaStudy, run_study
from surrevo.threads import limit_blas_threads


def simulate_plain_run(study, fitness, dim, tau, k, rng):
    """Log σ₁ of one run. Both landscapes are scale-free, so σ₁ is reset to 1."""
    parents = round(tau * study.population)
    mean, sigma, steps = np.zeros(dim), np.ones(dim), []
    for _ in range(study.generations):
        points = mean + sigma * rng.standard_normal((study.population, dim))
        best = points[np.argpartition(fitness(points), parents - 1)[:parents]]
        mean, sigma = best.mean(axis=0), k * best.std(axis=0, ddof=1)
        steps.append(np.log(sigma[0]))
        mean, sigma = mean / sigma[0], sigma / sigma[0]
        if fitness is evaluate_slope:
            # The slope is translation-invariant, and independent of the other axes.
            mean[:], sigma[:] = 0, 1
    return np.cumsum(steps)


def evaluate_slope(points):
    return points[:, 0]


def evaluate_bowl(points):
    return np.einsum("ij,ij->i", points, points)


def find_plain_bound(study, fitness, dim, tau, rng):
    low, high = 0.5, 100.0 * study.population
    for _ in range(study.steps):
        k = np.sqrt(low * high)
        # Far below the root σ can underflow. The slope is then NaN, and counts as negative.
        with np.errstate(all="ignore"):
            runs = [simulate_plain_run(study, fitness, dim, tau, k, rng) for _ in range(study.runs)]
            time_axis = np.arange(study.generations) - (study.generations - 1) / 2
            grows = time_axis @ np.mean(runs, axis=0) > 0
        low, high = (low, k) if grows else (k, high)
    return np.sqrt(low * high)


def main():
    paper = EdaStudy.preset("paper")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dims", type=int, nargs="+", default=paper.dims)
    parser.add_argument("--taus", type=float, nargs="+", default=paper.taus)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    total = np.zeros(2)
    print("| D | Plain loop, s | surrevo, s | Ratio | Largest difference |\n|--|--|--|--|--|")
    for dim in args.dims:
        study = EdaStudy.preset("paper", dims=[dim], taus=args.taus, tournament_sizes=[])
        start = time.process_time()
        with tempfile.TemporaryDirectory() as directory:
            fast = run_study(study, directory, jobs=1, progress=False).bounds[["k_min", "k_max"]]
        middle = time.process_time()
        plain = [
            [
                find_plain_bound(study, fitness, dim, tau, rng)
                for fitness in (evaluate_slope, evaluate_bowl)
            ]
            for tau in study.taus
        ]
        seconds = np.array([time.process_time() - middle, middle - start])
        total += seconds
        print(
            format_row(dim, seconds),
            f"{np.abs(fast.to_numpy() / plain - 1).max():.1%} |",
            flush=True,
        )
    print(format_row("All", total), "|")


def format_row(label, seconds):
    plain, fast = seconds
    return f"| {label} | {plain:.1f} | {fast:.1f} | {plain / fast:.1f} |"


if __name__ == "__main__":
    with limit_blas_threads():
        main()
