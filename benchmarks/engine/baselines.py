"""One thread of surrevo against one thread of each baseline, in the same process."""

import json
import os
import subprocess
from functools import partial

import numpy as np
import pandas as pd
import pymoo.optimize
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from scipy.optimize import differential_evolution
from scipy.stats import gmean
from sklearn.svm import SVR

import surrevo
from benchmarks.engine.study import ALGORITHMS, SETTINGS, STUDY
from benchmarks.engine.timing import EVALUATIONS, measure_median_ms, run_on_shifted_functions
from surrevo.jvm.jenetics import evolve
from surrevo.objective import Array, Box, Fitness, TrackedObjective
from surrevo.studies.crosscheck import Case, crosscheck, failures, make_cases
from surrevo.studies.reference import create_vectorised_fitness
from surrevo.studies.surrogate import FUNCTIONS
from surrevo.surrogate import MODES
from surrevo.threads import limit_blas_threads


def compare_with_java() -> pd.DataFrame:
    """ms per run, beside SMILE scoring one point at a time."""
    table = crosscheck(STUDY, runs=4, progress=False)
    if reasons := failures(table):
        raise SystemExit(f"The cross-check fails: {reasons}")
    times = table.groupby("mode", sort=False)[["python_ms", "java_ms"]].agg(gmean).reset_index()
    return times.assign(ratio=times["java_ms"] / times["python_ms"])


@limit_blas_threads()
def compare_with_vectorised_java() -> pd.DataFrame:
    """ms per `predicted` run, beside Jenetics with a hand-vectorised SVR in Java."""
    rows = []
    for case in make_cases(STUDY, SETTINGS, len(FUNCTIONS)):
        run_surrevo = partial(evolve, MODES["predicted"](case.surrogate, case.goal))
        run_java = create_vectorised_fitness(case.surrogate.model, case.goal).evolve
        times = [
            [
                measure_median_ms(partial(run, case.box, algorithm, seed=0))
                for run in (run_surrevo, run_java)
            ]
            for algorithm in ALGORITHMS
        ]
        rows.append((case.function, *gmean(times)))
    table = pd.DataFrame(rows, columns=["function", "surrevo_ms", "java_ms"])
    return table.assign(ratio=table["java_ms"] / table["surrevo_ms"])


def fit_scikit_predictor(case: Case) -> Fitness:
    """scikit-learn's SVR, with the same data and settings."""
    svr, gamma = case.surrogate.model, 1 / (2 * SETTINGS.kernel.sigma**2)
    model = SVR(C=SETTINGS.c, epsilon=SETTINGS.epsilon, gamma=gamma)
    model.fit(svr.x_scaling.apply(case.surrogate.x), svr.y_scaling.apply(case.surrogate.y))
    return lambda x: svr.y_scaling.invert(model.predict(svr.x_scaling.apply(x)))


def run_pymoo(case: Case, predict: Fitness, evaluations: int) -> None:
    class Distance(Problem):
        def _evaluate(self, x: Array, out: dict, *args: object, **options: object) -> None:
            out["F"] = case.goal.distance(predict(x))

    problem = Distance(n_var=case.box.dim, n_obj=1, xl=case.box.low, xu=case.box.high)
    # Without its search for duplicates, which Jenetics does not make either.
    algorithm = GA(pop_size=100, eliminate_duplicates=False)
    pymoo.optimize.minimize(problem, algorithm, ("n_eval", evaluations // 100 * 100), seed=0)


@limit_blas_threads()
def compare_with_pymoo() -> pd.DataFrame:
    """ms per `predicted` run, at equal evaluations; pymoo's GA has either predictor."""
    rows = []
    for case in make_cases(STUDY, SETTINGS, len(FUNCTIONS)):
        fitness = MODES["predicted"](case.surrogate, case.goal)
        counter = TrackedObjective(fitness)
        surrevo_ms = []
        for algorithm in ALGORITHMS:
            evolve(counter, case.box, algorithm, seed=0)
            surrevo_ms.append(
                measure_median_ms(partial(evolve, fitness, case.box, algorithm, seed=0), 10)
            )
        evaluations = counter.evaluations // len(ALGORITHMS)
        predictors = {
            "surrevo": case.surrogate.model.predict,
            "scikit-learn": fit_scikit_predictor(case),
        }
        for name, predict in predictors.items():
            baseline_ms = measure_median_ms(partial(run_pymoo, case, predict, evaluations), 3)
            rows.append((case.function, evaluations, name, gmean(surrevo_ms), baseline_ms))
    columns = ["function", "evaluations", "pymoo_predictor", "surrevo_ms", "pymoo_ms"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(ratio=table["pymoo_ms"] / table["surrevo_ms"])


@limit_blas_threads()
def compare_with_scikit_learn() -> pd.DataFrame:
    """ms to predict one batch."""
    (case,) = make_cases(STUDY, SETTINGS, 1)
    predictors = case.surrogate.model.predict, fit_scikit_predictor(case)
    rows = []
    for count in (1, 100, 10_000):
        x = np.random.default_rng(0).uniform(case.box.low, case.box.high, (count, case.box.dim))
        surrevo_ms, baseline_ms = (measure_median_ms(partial(predict, x)) for predict in predictors)
        rows.append((count, surrevo_ms, baseline_ms, baseline_ms / surrevo_ms))
    return pd.DataFrame(rows, columns=["points", "surrevo_ms", "scikit_ms", "ratio"])


def minimize_with_surrevo(method: str, function: Fitness, box: Box, seed: int) -> float:
    options = {"generations": 1000, "max_evaluations": EVALUATIONS, "seed": seed}
    return surrevo.minimize(function, np.c_[box.low, box.high], method=method, **options).fun


def minimize_with_scipy(function: Fitness, box: Box, seed: int) -> float:
    options = {"popsize": 10, "maxiter": EVALUATIONS // 100 - 1, "tol": 0, "polish": False}
    return differential_evolution(
        lambda x: function(x.T),
        np.c_[box.low, box.high],
        vectorized=True,
        updating="deferred",
        rng=seed,
        **options,
    ).fun


@limit_blas_threads()
def compare_with_other_optimisers() -> pd.DataFrame:
    """7,500 evaluations of a shifted 10-input function: ms, and the median best of 9 seeds."""
    optimisers = {
        "surrevo ga": partial(minimize_with_surrevo, "ga"),
        "surrevo eda": partial(minimize_with_surrevo, "eda"),
        "scipy de": minimize_with_scipy,
    }
    rows = run_on_shifted_functions(optimisers, FUNCTIONS)
    if python := os.environ.get("PYGMO_PYTHON"):
        command = [python, "-m", "benchmarks.engine.pygmo_baseline"]
        rows += map(tuple, json.loads(subprocess.check_output(command)))
    return pd.DataFrame(sorted(rows), columns=["function", "optimiser", "ms", "best"])
