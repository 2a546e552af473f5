"""A study's settings as JSON data, which identifies the study in its store."""

import hashlib
from dataclasses import fields
from itertools import product
from typing import Any

import numpy as np

from surrevo.errors import InputError
from surrevo.jvm.jenetics import evolve
from surrevo.jvm.operators import JeneticsSelector
from surrevo.objective import Array, Box, Fitness
from surrevo.studies.surrogate.distributions import DISTRIBUTIONS, sample_inputs
from surrevo.studies.surrogate.functions import FUNCTIONS, Benchmark
from surrevo.studies.surrogate.regressors import describe_regressor
from surrevo.studies.surrogate.settings import SurrogateStudy
from surrevo.studies.surrogate.training import Source
from surrevo.surrogate import ALL_MODES, Gaussian, Goal, Mode, Surrogate, SvrSettings, fit_svr


def build_header(study: SurrogateStudy) -> dict[str, Any]:
    """Return the settings. Custom parts are identified by a digest of sampled values.

    `keep_history` is omitted, since it changes no run.

    Raises:
        InputError: If a custom part is invalid.
    """
    settings = {field.name: getattr(study, field.name) for field in fields(study)}
    settings.update(functions=list(study.benchmarks), modes=list(study.fitness_modes))
    settings.update(distributions=list(study.samplers), selectors=list(study.selections))
    del settings["regressors"], settings["crossover"], settings["mutator"], settings["keep_history"]
    for name, model in study.models.items():
        text = repr(model) if isinstance(model, SvrSettings) else describe_regressor(name, model)
        settings[f"regressor {name}"] = _digest_text(text)
    for encoding in study.encodings:
        settings |= _describe_operators(study, encoding)
    for name, selector in study.selections.items():
        if isinstance(selector, JeneticsSelector):
            selector.build()  # Validates it before the training starts.
        if selector != name:
            settings[f"selector {name}"] = str(selector)
    settings["mode_targets"] = {mode: study.get_target_count(mode) for mode in study.fitness_modes}
    settings["total_runs"] = study.total_runs
    unit = np.random.default_rng(0).random((40, study.dimension))
    for name, benchmark in study.benchmarks.items():
        if benchmark is not FUNCTIONS.get(name):
            settings[f"function {name}"] = _digest_function(name, benchmark, unit)
    for name, sampler in study.samplers.items():
        if sampler is not DISTRIBUTIONS.get(name):
            samples = sample_inputs(
                name, sampler, np.random.default_rng(0), (study.rows, study.dimension)
            )
            settings[f"distribution {name}"] = _digest_values(list(samples.flat))
    for name, mode in study.fitness_modes.items():
        if mode is not ALL_MODES.get(name):
            settings[f"mode {name}"] = _digest_mode(name, mode, unit)
    if not isinstance(study.targets, int):
        sources = [Source(study, *pair) for pair in product(study.benchmarks, study.samplers)]
        values = [
            target
            for source in sources
            for target in source.compute_targets(source.sample_table()[1])
        ]
        settings |= {"targets": study.target_count, "target_rule": "own"}
        settings["target values"] = _digest_values(values)
    return settings


def _describe_operators(study: SurrogateStudy, encoding: str) -> dict[str, str]:
    algorithm = study.create_algorithm(encoding, next(iter(study.selections)))
    if algorithm.custom_operators:
        # A trial run rejects an operator that does not support the encoding.
        box = Box(np.zeros(study.dimension), np.ones(study.dimension))
        evolve(lambda x: x[:, 0], box, algorithm, seed=0)
    return {
        f"{kind} {encoding}": str(operator) for kind, operator in algorithm.custom_operators.items()
    }


def _digest_function(name: str, benchmark: Benchmark, unit: Array) -> str:
    if not isinstance(benchmark, Benchmark):
        raise InputError(f"function {name!r} must be a Benchmark(function, bounds, value_range)")
    box = benchmark.box(unit.shape[1])
    values = _evaluate_checked(
        f"function {name!r}", benchmark.function, box.low + unit * (box.high - box.low)
    )
    return _digest_values([*values, *benchmark.bounds, *benchmark.value_range(box.dim)])


def _digest_mode(name: str, mode: Mode, unit: Array) -> str:
    if not callable(mode):
        raise InputError(f"mode {name!r} must be a mode's name, or a function; got {mode!r}")
    truth = FUNCTIONS["weighted-sphere"].function
    y = truth(unit)
    surrogate = Surrogate(fit_svr(unit, y, SvrSettings(Gaussian(unit.shape[1]))), unit, y)
    fitness = mode(surrogate, Goal(float(y.mean()), truth=truth))
    return _digest_values(list(_evaluate_checked(f"mode {name!r}", fitness, 1.5 * unit - 0.25)))


def _evaluate_checked(label: str, function: Fitness, points: Array) -> Array:
    values = np.asarray(function(points), dtype=float)
    if values.shape != (len(points),):
        raise InputError(
            f"{label} must return one value per row: "
            f"for shape {points.shape} it returned {values.shape}"
        )
    return values


def _digest_values(values: list[float]) -> str:
    return _digest_text(" ".join(f"{value:.6g}" for value in values))


def _digest_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
