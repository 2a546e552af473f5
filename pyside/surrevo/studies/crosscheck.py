"""The Python path against the Java reference driver: same seeds, same answers, and times."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from tqdm import tqdm

from surrevo.errors import InputError, check_count
from surrevo.jvm.jenetics import GeneticAlgorithm, evolve
from surrevo.objective import Array, Box, Fitness
from surrevo.studies.reference import create_java_fitness
from surrevo.studies.seeds import derive_seed
from surrevo.studies.surrogate.functions import FUNCTIONS, Benchmark
from surrevo.studies.surrogate.settings import SurrogateStudy
from surrevo.studies.surrogate.training import EPSILON, Source
from surrevo.surrogate import MODES, Gaussian, Goal, Kernel, Mode, Surrogate, SvrSettings, fit_svr
from surrevo.threads import limit_blas_threads

VALUE_TOLERANCE = 1e-8
"""Relative to the value or, if that is larger, the standard deviation of y."""
MIN_SAME_BEST_FRACTION = 0.95
COMPARED_POINT_COUNT = 1000
WARM_UP_RUN_COUNT = 15
"""For each encoding and selector: enough for the JIT compiler to finish with the engine."""


@dataclass(frozen=True, eq=False)
class Case:
    function: str
    """Its built-in name, or empty."""
    box: Box
    surrogate: Surrogate
    goal: Goal
    seed: int


def crosscheck(
    study: SurrogateStudy | None = None,
    *,
    runs: int = 4,
    kernel: Kernel | None = None,
    warm_up: int = WARM_UP_RUN_COUNT,
    progress: bool = True,
) -> pd.DataFrame:
    """One row per mode, encoding and selector of `study`, by default at the paper's sizes.

    Successive runs take the study's functions and distributions in turn. Times are the thread's
    CPU time per run. Parts that Java lacks are named in a warning, and in `attrs["no_java_twin"]`.
    """
    study = study or SurrogateStudy()
    reference_modes, unsupported = _match_reference_modes(study)
    if not reference_modes:
        raise InputError(
            f"no mode can be checked, as the Java reference driver lacks {'; '.join(unsupported)}"
        )
    if unsupported:
        warnings.warn(
            f"not checked, as the Java reference driver lacks {'; '.join(unsupported)}",
            stacklevel=2,
        )
    custom = [model for model in study.models.values() if isinstance(model, SvrSettings)]
    default_settings = SvrSettings(kernel or Gaussian(np.sqrt(study.dimension)), 10, EPSILON)
    settings = custom[0] if custom and not kernel else default_settings
    levels = list(product(study.encodings, study.selections))
    algorithms = [study.create_algorithm(*pair) for pair in levels]
    with limit_blas_threads():
        cases = make_cases(study, settings, check_count("runs", runs, 1, 1000))
        warm_up_engine(cases[0], algorithms * warm_up)
        rows, grid = [], list(product(reference_modes, levels))
        for mode, (encoding, selector) in tqdm(grid, "Cross-checking", disable=not progress):
            if usable := [
                c for c in cases if reference_modes[mode] != "standard" or c.function in FUNCTIONS
            ]:
                algorithm = study.create_algorithm(encoding, selector)
                comparison = _compare_runs(
                    usable, study.fitness_modes[mode], reference_modes[mode], algorithm
                )
                rows.append(
                    {"mode": mode, "encoding": encoding, "selector": selector, **comparison}
                )
    table = pd.DataFrame(rows)
    table.attrs["no_java_twin"] = unsupported
    return table


def _match_reference_modes(study: SurrogateStudy) -> tuple[dict[str, str], list[str]]:
    """Return the built-in name of each mode that Java implements, and the parts that it lacks."""
    names = {mode: name for name, mode in MODES.items()}
    modes = study.fitness_modes
    reference_modes = {name: names[mode] for name, mode in modes.items() if mode in names}
    unsupported = [f"the mode {name!r}" for name in modes if name not in reference_modes]
    custom = [
        name for name, function in study.benchmarks.items() if not _find_built_in_name(function)
    ]
    if custom and "standard" in reference_modes.values():
        unsupported += [f"the function {name!r}, which only 'standard' calls" for name in custom]
    if len(custom) == len(study.benchmarks):
        reference_modes = {
            name: reference_mode
            for name, reference_mode in reference_modes.items()
            if reference_mode != "standard"
        }
    models = [name for name, model in study.models.items() if not isinstance(model, SvrSettings)]
    return reference_modes, unsupported + [
        f"the regressor {name!r}, which is replaced by an SVR" for name in models
    ]


def _find_built_in_name(benchmark: Benchmark) -> str:
    return next((n for n, custom in FUNCTIONS.items() if custom.function is benchmark.function), "")


def failures(table: pd.DataFrame) -> list[str]:
    """Return the reasons why the cross-check fails. The list is empty if it passes."""
    reasons = []
    worst = np.max(table["max_rel_diff"].to_numpy())
    if not worst <= VALUE_TOLERANCE:
        reasons.append(f"fitness values differ by {worst:.2g}, more than {VALUE_TOLERANCE:g}")
    fraction = table["same_best"].sum() / table["runs"].sum()
    if fraction < MIN_SAME_BEST_FRACTION:
        reasons.append(
            f"{fraction:.1%} of runs end on the same point, under {MIN_SAME_BEST_FRACTION:.0%}"
        )
    return reasons


def compute_speedups(table: pd.DataFrame) -> pd.Series[float]:
    """Return Java's time over Python's by mode, as a geometric mean over the other factors."""
    ratios = table["java_ms"] / table["python_ms"]
    return ratios.groupby(table["mode"], sort=False).agg(lambda r: np.exp(np.log(r).mean()))


def make_cases(study: SurrogateStudy, settings: SvrSettings, count: int) -> list[Case]:
    functions = list(study.benchmarks)[:count]
    samplers = sorted(study.samplers, key=lambda name: name != "uniform")
    cases, surrogates = [], {}
    for index in range(count):
        repetition, function_index = divmod(index, len(functions))
        name, sampler = functions[function_index], samplers[repetition % len(samplers)]
        if (name, sampler) not in surrogates:
            x, y = Source(study, name, sampler).sample_table()
            surrogates[name, sampler] = Surrogate(fit_svr(x, y, settings), x, y)
        benchmark, seed = study.benchmarks[name], derive_seed(study.seed, "crosscheck", index)
        target = np.random.default_rng(seed).uniform(*benchmark.value_range(study.dimension))
        goal = Goal(target, r=study.r, s=study.s, truth=benchmark.function)
        box = benchmark.box(study.dimension)
        cases.append(
            Case(_find_built_in_name(benchmark), box, surrogates[name, sampler], goal, seed)
        )
    return cases


def warm_up_engine(case: Case, algorithms: Sequence[GeneticAlgorithm]) -> None:
    python = MODES["standard"](case.surrogate, case.goal)
    java = create_java_fitness("standard", case.surrogate, case.goal, case.function or "ackley")
    for seed, algorithm in enumerate(algorithms):
        evolve(python, case.box, algorithm, seed=seed)
        java.evolve(case.box, algorithm, seed=seed)


def _compare_runs(
    cases: list[Case], mode: Mode, reference_mode: str, algorithm: GeneticAlgorithm
) -> dict[str, object]:
    same_best, differences, python_ms, java_ms = [], [], [], []
    for case in cases:
        python = mode(case.surrogate, case.goal)
        java = create_java_fitness(reference_mode, case.surrogate, case.goal, case.function)
        # Comparing the values first also warms both sides up for the timed runs.
        points = _sample_evaluated_points(python, case, algorithm)
        expected = java(points)
        scale = np.maximum(np.abs(expected), case.surrogate.y.std())
        differences.append(np.max(np.abs(python(points) - expected) / scale))
        python_best, ms = _time_run(partial(evolve, python, case.box, algorithm, seed=case.seed))
        python_ms.append(ms)
        java_best, ms = _time_run(partial(java.evolve, case.box, algorithm, seed=case.seed))
        java_ms.append(ms)
        same_best.append(np.allclose(python_best, java_best))
    return {
        "runs": len(cases),
        "same_best": sum(same_best),
        "max_rel_diff": np.max(differences),
        "python_ms": np.mean(python_ms),
        "java_ms": np.mean(java_ms),
    }


def _sample_evaluated_points(fitness: Fitness, case: Case, algorithm: GeneticAlgorithm) -> Array:
    """Return an even sample of the points that a run evaluates, over all its generations."""
    batches = []

    def record_batch(points: Array) -> Array:
        batches.append(points.copy())
        return fitness(points)

    evolve(record_batch, case.box, algorithm, seed=case.seed)
    points = np.concatenate(batches)
    return points[:: max(1, len(points) // COMPARED_POINT_COUNT)]


def _time_run(run: Callable[[], Array]) -> tuple[Array, float]:
    start = time.thread_time()
    best = run()
    return best, 1000 * (time.thread_time() - start)
