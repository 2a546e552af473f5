"""Training tables, and the models from which each level of fit is chosen."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from surrevo.errors import InputError
from surrevo.objective import Array
from surrevo.studies.seeds import derive_seed
from surrevo.studies.surrogate.distributions import sample_inputs
from surrevo.studies.surrogate.regressors import Regressor, fit_regressor
from surrevo.studies.surrogate.settings import SurrogateStudy
from surrevo.surrogate import (
    Gaussian,
    Kernel,
    Laplacian,
    Linear,
    Polynomial,
    SvrSettings,
    fit_svr,
    k_fold_rmse,
)
from surrevo.surrogate.validation import Trainer

EPSILON = 0.05
"""The width of the SVRs' tube, in standard deviations of y: the default noise."""


@dataclass(frozen=True)
class Source:
    """One training table: a function, sampled from a distribution."""

    study: SurrogateStudy
    function: str
    distribution: str

    def derive_seed(self, *purpose: str | int) -> int:
        return derive_seed(self.study.seed, self.function, self.distribution, *purpose)

    def sample_table(self) -> tuple[Array, Array]:
        study, rng = self.study, np.random.default_rng(self.derive_seed("table"))
        benchmark = study.benchmarks[self.function]
        shape = (study.rows, study.dimension)
        unit = sample_inputs(self.distribution, study.samplers[self.distribution], rng, shape)
        low, high = benchmark.bounds
        x = (low + high) / 2 + study.coverage * (high - low) / 2 * unit
        y = np.asarray(benchmark.function(x), dtype=float)
        return x, y + rng.normal(0, study.noise * y.std(), len(y))

    def get_trainers(self) -> dict[str | int, Trainer]:
        """Return the candidates for the levels of fit: regressors by name, or SVRs by index."""
        study = self.study
        if study.models:
            return {
                name: self._create_trainer(model) for name, model in sorted(study.models.items())
            }
        return dict(
            enumerate(partial(fit_svr, settings=s) for s in list_svr_candidates(study.dimension))
        )

    def compute_targets(self, y: Array) -> Array:
        """Return the targets, given the training `y`. A larger count keeps the same prefix."""
        study = self.study
        if not isinstance(study.targets, int):
            if len(custom_targets := study.compute_custom_targets(y)) != study.target_count:
                raise InputError(
                    "the function for targets must always return the same number of them"
                )
            return custom_targets
        low, high = study.benchmarks[self.function].value_range(study.dimension)
        if study.target_rule == "data":
            low, high = y.min(), y.max()
        rng = np.random.default_rng(derive_seed(study.seed, self.function, "targets"))
        return rng.uniform(low, high, study.targets)

    def _create_trainer(self, model: Regressor | SvrSettings) -> Trainer:
        if isinstance(model, SvrSettings):
            return partial(fit_svr, settings=model)
        return partial(fit_regressor, regressor=model, seed=self.derive_seed("regressor"))


def list_svr_candidates(dim: int) -> list[SvrSettings]:
    """Return SVR settings from underfitting to overfitting, for a wide range of errors."""
    length_scale = float(np.sqrt(dim))  # The scale of distances between standardised rows.
    grid: list[tuple[Kernel, tuple[float, ...]]] = [
        (Gaussian(length_scale / 4), (1,)),
        (Gaussian(length_scale / 2), (0.1, 1, 10)),
        (Gaussian(length_scale), (0.01, 0.1, 1, 10)),
        (Gaussian(length_scale * 2), (10, 100)),
        (Laplacian(length_scale * 2), (0.1, 1, 10)),
        (Polynomial(2, 1 / dim), (1,)),
        (Polynomial(3, 1 / dim), (0.1,)),
        (Linear(), (0.1,)),
    ]
    return [SvrSettings(kernel, c, EPSILON) for kernel, costs in grid for c in costs]


def compute_relative_rmse(task: tuple[Source, str | int]) -> float:
    """Return a candidate's cross-validated RMSE, divided by the standard deviation of y."""
    source, candidate = task
    x, y = source.sample_table()
    train = source.get_trainers()[candidate]
    error = k_fold_rmse(train, x, y, k=source.study.folds, seed=source.derive_seed("folds"))
    return error / float(y.std())


def choose_candidate(relative_errors: list[float], fit: str) -> int:
    errors = np.array(relative_errors)
    ideal_error = {"good": errors.min(), "average": (errors.min() + 1) / 2, "bad": 0.97}[fit]
    return int(np.abs(errors - ideal_error).argmin())
