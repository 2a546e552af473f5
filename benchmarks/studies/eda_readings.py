"""Which reading of the paper's protocol fits its column for τ = 0.01, where they differ most.

Each reading is averaged over seeds. The scatter between seeds also checks the standard errors.
"""

import argparse
import tempfile
from itertools import product

import numpy as np
import pandas as pd

from surrevo.studies.eda import EdaStudy, run_study


def simulate_column(**changes):
    study = EdaStudy.preset("paper", taus=[0.01], tournament_sizes=[], **changes)
    with tempfile.TemporaryDirectory() as directory:
        return run_study(study, directory, jobs=1, progress=False).bounds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = parser.parse_args().seeds
    print(
        "| Divisor | Average | k_min | k_max, D = 1 | k_max, D = 6 | RMS difference | Scatter/SE |"
    )
    print("|--" * 7 + "|")
    for ddof, average in product((1, 0), ("log", "sigma")):
        cells = pd.concat(
            simulate_column(ddof=ddof, average=average, seed=seed) for seed in range(seeds)
        )
        mean, variance = (
            cells.drop(columns="admissible").groupby("dim").agg(statistic)
            for statistic in ("mean", "var")
        )
        difference = mean[["k_min_vs_paper", "k_max_vs_paper"]].to_numpy()
        errors = (cells[["k_min_se", "k_max_se"]] ** 2).groupby(cells.dim).mean().to_numpy()
        scatter = np.sqrt(np.mean(variance[["k_min", "k_max"]].to_numpy() / errors))
        print(
            f"| {'n − 1' if ddof else 'n'} | {average} | {mean.k_min.mean():.3f} "
            f"| {mean.k_max[1]:.1f} | {mean.k_max[6]:.3f} "
            f"| {np.sqrt(np.mean(difference**2)):.1%} | {scatter:.2f} |",
            flush=True,
        )
    paper = mean.k_max_paper
    print(f"| Paper | | {mean.k_min_paper.mean():.3f} | {paper[1]:.1f} | {paper[6]:.3f} | | |")


if __name__ == "__main__":
    main()
