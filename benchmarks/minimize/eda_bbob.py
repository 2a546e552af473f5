"""The fraction of BBOB's targets that is reached within a budget: surrevo's EDA against pycma.

    python -m benchmarks.minimize.eda_bbob [--dims 3 5 10 20] [--instances 8] [--figure FILE]

Each of the 24 functions has 51 targets, from 1e2 to 1e-8 above its minimum. A run ends at the last
target or at 5,000 evaluations per input. The optimisers are interleaved on each instance. Time is
CPU time on one thread, including the objective's.
"""

import itertools
import time
from contextlib import suppress
from functools import partial

import cma
import ioh
import numpy as np

import surrevo
from benchmarks.harness import create_parser, print_header, print_row
from benchmarks.minimize.bbob import (
    FIRST_INSTANCE,
    FUNCTION_IDS,
    PRECISIONS,
    RunFinished,
    compute_runtimes,
    compute_success_rates,
    plot_curves,
    run_ipop_restarts,
)
from surrevo.eda.config import DRIFT
from surrevo.eda.scaling import SCALING_RULES
from surrevo.threads import limit_blas_threads

BUDGETS = (10, 30, 100, 300, 1000, 5000)
"""In evaluations per input."""


def run_eda(fitness, dim, seed, budget, target, scaling):
    options = {"scaling": scaling, "seed": seed, "max_evaluations": budget, "target": target}
    surrevo.minimize(fitness, [(-5, 5)] * dim, method="eda", **options)


def run_pycma(fitness, dim, seed, budget, target, **options):
    """Run pycma with its defaults and IPOP restarts, from the EDA's initial mean and σ."""

    def run_cma(x0, sigma0, cma_options):
        nonlocal budget
        strategy = cma.CMAEvolutionStrategy(x0, sigma0, cma_options)
        while not strategy.stop():
            points = strategy.ask()
            values = fitness(np.array(points))
            budget -= len(values)
            if budget <= 0 or values.min() <= target:
                raise RunFinished
            strategy.tell(points, values.tolist())
        return strategy

    with suppress(RunFinished):
        run_ipop_restarts(run_cma, dim, seed, **options)


OPTIMIZERS = {
    "eda": partial(run_eda, scaling=DRIFT),
    "pycma": run_pycma,
    "pycma-bounded": partial(run_pycma, bounds=[-5, 5]),
    **{rule: partial(run_eda, scaling=rule) for rule in SCALING_RULES},
}


def measure_run(run_optimizer, function_id, instance, dim):
    """Return the runtime of each target, and the CPU seconds."""
    problem = ioh.get_problem(function_id, instance, dim)
    targets, batches = problem.optimum.y + PRECISIONS, []

    def evaluate_batch(points):
        batches.append(np.array(problem(points)))
        return batches[-1]

    start_time = time.process_time()
    run_optimizer(
        evaluate_batch, dim, 1000 * instance + function_id, BUDGETS[-1] * dim, targets[-1]
    )
    seconds = time.process_time() - start_time
    return compute_runtimes(np.concatenate(batches), targets, dim), seconds


def measure_dimension(names, dim, instance_count):
    """Return runtimes, shape (optimisers, instances, functions, targets), and CPU seconds."""
    runtimes = np.empty((len(names), instance_count, len(FUNCTION_IDS), len(PRECISIONS)))
    seconds = np.zeros(len(names))
    for instance, (column, function_id), (row, name) in itertools.product(
        range(instance_count), enumerate(FUNCTION_IDS), enumerate(names)
    ):
        runtimes[row, instance, column], run_seconds = measure_run(
            OPTIMIZERS[name], function_id, FIRST_INSTANCE + instance, dim
        )
        seconds[row] += run_seconds
    return runtimes, seconds


def print_dimension(names, dim, runtimes, seconds):
    """Print a row per optimiser, and the first minus the last with its standard error."""
    success_rates = compute_success_rates(runtimes, BUDGETS)
    for name, rates, run_seconds in zip(names, success_rates.mean(axis=1), seconds, strict=True):
        print_row(dim, name, *(f"{rate:.3f}" for rate in rates), f"{run_seconds:.1f}")
    differences = success_rates[0] - success_rates[-1]
    errors = differences.std(axis=0, ddof=1) / np.sqrt(len(differences))
    cells = (
        f"{x:+.3f} ± {error:.3f}" for x, error in zip(differences.mean(axis=0), errors, strict=True)
    )
    print_row(dim, "difference", *cells, f"ratio {seconds[0] / seconds[-1]:.2f}")


def print_by_function(names, results):
    print(f"\nTargets reached at {BUDGETS[-1]:,}·D, in per cent, by function.")
    print_header("D", "Optimiser", *FUNCTION_IDS)
    for dim, runtimes in results.items():
        for name, rates in zip(names, (runtimes <= BUDGETS[-1]).mean(axis=(1, 3)), strict=True):
            print_row(dim, name, *(f"{100 * rate:.0f}" for rate in rates))


def save_figure(names, results, path):
    budgets, curves = np.geomspace(1, BUDGETS[-1], 200), {}
    for dim, runtimes in results.items():
        rates = compute_success_rates(runtimes, budgets).mean(axis=1)
        curves[dim] = {name: (budgets, rate) for name, rate in zip(names, rates, strict=True)}
    figure = plot_curves(curves)
    figure.axes[0].set_ylim(0, 1)
    figure.savefig(path, dpi=110)


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--contenders", nargs="+", choices=OPTIMIZERS, default=["eda", "pycma"])
    parser.add_argument("--dims", type=int, nargs="+", default=[3, 5, 10, 20])
    parser.add_argument("--instances", type=int, default=8, help="their number, at least 2")
    parser.add_argument("--figure", help="draw the curves in this image file")
    args = parser.parse_args()
    if args.instances < 2:
        parser.error("--instances must be at least 2 for a standard error")
    names, results = args.contenders, {}
    for name in names:
        measure_run(OPTIMIZERS[name], 1, 1, 2)  # Warm up: imports are not timed.
    print(f"pycma {cma.__version__}, NumPy {np.__version__}, {args.instances} instances.")
    print_header("D", "Optimiser", *(f"{budget:,}·D" for budget in BUDGETS), "CPU seconds")
    for dim in args.dims:
        results[dim], seconds = measure_dimension(names, dim, args.instances)
        print_dimension(names, dim, results[dim], seconds)
    print_by_function(names, results)
    if args.figure:
        save_figure(names, results, args.figure)


if __name__ == "__main__":
    with limit_blas_threads():
        main()
