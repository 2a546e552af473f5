"""The fraction of BBOB's targets that `method="surrogate"` and baselines reach on small budgets.

    python -m benchmarks.minimize.surrogate_bbob [--dims 3 5 10 20] [--instances 5] [--figure FILE]

Each of the 24 functions has 51 targets, from 1e2 to 1e-8 above its minimum. Every optimiser
evaluates the centre of the box first, and restarts until it reaches the last target or 100
evaluations per input. The optimiser "optuna" needs that package and PyTorch, and stops at 20.
"""

from contextlib import suppress
from pathlib import Path

import cma
import ioh
import numpy as np
import scipy.optimize
lazy import optuna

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
from surrevo.threads import limit_blas_threads

BUDGETS = (10, 20, 50, 100)
"""In evaluations per input."""
MAX_BUDGETS = {"optuna": 20}
BASELINES = ("lq-cma", "cobyqa")


def run_surrevo(function, dim, seed, method="surrogate", **options):
    budget = BUDGETS[-1] * dim
    options |= {"method": method, "seed": seed, "max_evaluations": budget + 1, "vectorized": False}
    surrevo.minimize(function, [(-5, 5)] * dim, **options)


def run_eda(function, dim, seed):
    function(np.zeros(dim))
    run_surrevo(function, dim, seed, "eda")


def run_lq_cma(function, dim, seed):
    """Run pycma's lq-CMA-ES with its defaults and IPOP restarts."""
    function(np.zeros(dim))
    run_ipop_restarts(lambda *arguments: cma.fmin_lq_surr2(function, *arguments)[1], dim, seed)


def run_cobyqa(function, dim, seed):
    """The first trust radius equals the others' first standard deviation."""
    rng = np.random.default_rng(seed)
    x0, options = np.zeros(dim), {"initial_tr_radius": 2.0, "final_tr_radius": 1e-8}
    while True:
        bounds = [(-5, 5)] * dim
        scipy.optimize.minimize(function, x0, method="COBYQA", bounds=bounds, options=options)
        x0 = rng.uniform(-4, 4, dim)


def run_optuna(function, dim, seed):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.GPSampler(seed=seed, deterministic_objective=True)
    study, names = optuna.create_study(sampler=sampler), [f"x{index}" for index in range(dim)]
    study.enqueue_trial(dict.fromkeys(names, 0.0))
    while True:
        trial = study.ask()
        study.tell(trial, function(np.array([trial.suggest_float(name, -5, 5) for name in names])))


OPTIMIZERS = {
    "surrogate": run_surrevo,
    "lq-cma": run_lq_cma,
    "cobyqa": run_cobyqa,
    "eda": run_eda,
    "optuna": run_optuna,
}


def measure_run(name, function_id, instance, dim):
    """Return the runtime of each target."""
    problem = ioh.get_problem(function_id, instance, dim)
    targets, values = problem.optimum.y + PRECISIONS, []

    def evaluate(point):
        values.append(problem(point))
        if len(values) == MAX_BUDGETS.get(name, BUDGETS[-1]) * dim or values[-1] <= targets[-1]:
            raise RunFinished
        return values[-1]

    with suppress(RunFinished):
        OPTIMIZERS[name](evaluate, dim, 1000 * instance + function_id)
    return compute_runtimes(values, targets, dim)


def measure_instance(name, instance, dim, cache_directory):
    """Return runtimes of shape (functions, targets)."""
    path = cache_directory / f"{name}-{dim}-{instance}.npy" if cache_directory else None
    if path and path.exists():
        return np.load(path)
    runtimes = np.array(
        [measure_run(name, function_id, instance, dim) for function_id in FUNCTION_IDS]
    )
    if path:
        np.save(path, runtimes)
    return runtimes


def print_dimension(dim, runtimes_by_name):
    """Print each optimiser's success rates, and the ratios of "surrogate" to the best baseline."""
    success_rates = {
        name: compute_success_rates(runtimes, BUDGETS)
        for name, runtimes in runtimes_by_name.items()
    }
    for name, rates in success_rates.items():
        pairs = zip(BUDGETS, rates.mean(axis=0), strict=True)
        limit = MAX_BUDGETS.get(name, BUDGETS[-1])
        print_row(dim, name, *(f"{mean:.3f}" if budget <= limit else "" for budget, mean in pairs))
    if not {"surrogate", *BASELINES} <= set(runtimes_by_name):
        return
    baseline_rates = np.max([success_rates[name].mean(axis=0) for name in BASELINES], axis=0)
    ratios = success_rates["surrogate"] / baseline_rates
    errors = ratios.std(axis=0, ddof=1) / np.sqrt(len(ratios))
    pairs = zip(ratios.mean(axis=0), errors, strict=True)
    print_row(dim, "ratio", *(f"{ratio:.2f} ± {error:.2f}" for ratio, error in pairs))
    half_budget_ratios = (
        compute_success_rates(runtimes_by_name["surrogate"], np.divide(BUDGETS, 2)).mean(axis=0)
        / baseline_rates
    )
    print_row(dim, "ratio, on half the budget", *(f"{ratio:.2f}" for ratio in half_budget_ratios))


def save_figure(results, path):
    curves = {dim: {} for dim in results}
    for dim, runtimes_by_name in results.items():
        for name, runtimes in runtimes_by_name.items():
            budgets = np.geomspace(2, MAX_BUDGETS.get(name, BUDGETS[-1]), 100)
            curves[dim][name] = budgets, compute_success_rates(runtimes, budgets).mean(axis=0)
    figure, ticks = plot_curves(curves), [2, 5, *BUDGETS]
    for panel in figure.axes:
        panel.set_xticks(ticks, map(str, ticks))
    figure.savefig(path, dpi=110)


def main():
    parser = create_parser(__doc__)
    defaults = ["surrogate", *BASELINES, "eda"]
    parser.add_argument("--contenders", nargs="+", choices=OPTIMIZERS, default=defaults)
    parser.add_argument("--dims", type=int, nargs="+", default=[3, 5, 10, 20])
    parser.add_argument("--instances", type=int, default=5, help="their number, at least 2")
    parser.add_argument("--first-instance", type=int, default=FIRST_INSTANCE)
    parser.add_argument("--optuna-max-dim", type=int, default=3)
    parser.add_argument("--cache", type=Path, help="a directory of results to keep and reuse")
    parser.add_argument("--figure", help="draw the curves in this image file")
    args = parser.parse_args()
    instances = range(args.first_instance, args.first_instance + args.instances)
    print_header("D", "Optimiser", *(f"{budget}·D" for budget in BUDGETS))
    results = {}
    for dim in args.dims:
        results[dim] = {
            name: np.array(
                [measure_instance(name, instance, dim, args.cache) for instance in instances]
            )
            for name in args.contenders
            if name != "optuna" or dim <= args.optuna_max_dim
        }
        print_dimension(dim, results[dim])
    if args.figure:
        save_figure(results, args.figure)


if __name__ == "__main__":
    with limit_blas_threads():
        main()
