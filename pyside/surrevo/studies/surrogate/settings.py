"""The factors and the fixed settings of a surrogate study."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from surrevo.errors import InputError, check_choice, check_count, check_flag, check_number
from surrevo.jvm.operators import (
    DIRECTIONS,
    ENCODINGS,
    SELECTORS,
    GeneticAlgorithm,
    JeneticsOperator,
    JeneticsSelector,
)
from surrevo.objective import Array
from surrevo.studies.surrogate.distributions import DISTRIBUTIONS, Distribution
from surrevo.studies.surrogate.functions import FUNCTIONS, Benchmark
from surrevo.studies.surrogate.regressors import Regressor
from surrevo.surrogate import ALL_MODES, MODES, Goal, Mode, SvrSettings, interval, svr

FITS = ("good", "average", "bad")
TARGET_RULES = ("function", "data")
MAX_RUNS = 3_000_000

type ByEncoding = JeneticsOperator | Mapping[str, JeneticsOperator]

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {},
    "quick": {"targets": 1, "runs": 5, "rows": 200, "folds": 3, "generations": 50},
}


@dataclass(frozen=True, kw_only=True)
class SurrogateStudy:
    """The settings of a surrogate study. The defaults are the paper's full grid.

    `functions`, `distributions`, `selectors` and `modes` take built-in names, or a mapping from
    names to built-in names or custom objects.

    Attributes:
        regressors: The candidates for the levels of fit. By default, 16 SVRs.
        crossover: An operator, or a mapping from encodings to operators. So is `mutator`.
        targets: A count, a list of values, or a function from the training y to such a list.
        mode_targets: Limits a mode to its first N targets.
        thinned: Modes that run each target in one encoding, rotated by target and level of fit.
        target_rule: Whether a count of targets spans the range of the "function" on the box, or
            that of the training "data".
        keep_history: Record the true error of each generation's best individual.

    Raises:
        InputError: If a value is invalid, or the study has more than `MAX_RUNS` runs.
    """

    functions: Sequence[str] | Mapping[str, str | Benchmark] = tuple(FUNCTIONS)
    distributions: Sequence[str] | Mapping[str, str | Distribution] = tuple(DISTRIBUTIONS)
    regressors: Sequence[SvrSettings] | Mapping[str, Regressor | SvrSettings] = frozendict()
    fits: Sequence[str] = FITS
    encodings: Sequence[str] = ENCODINGS
    selectors: Sequence[str] | Mapping[str, str | JeneticsSelector] = SELECTORS
    crossover: ByEncoding = frozendict()
    mutator: ByEncoding = frozendict()
    modes: Sequence[str] | Mapping[str, str | Mode] = tuple(MODES)
    targets: int | Sequence[float] | Callable[[Array], ArrayLike] = 50
    mode_targets: Mapping[str, int] = frozendict()
    thinned: Sequence[str] = ()
    target_rule: str = "function"
    direction: str = "maximize"
    runs: int = 10
    dimension: int = 10
    rows: int = 1000
    noise: float = 0.05
    coverage: float = 1.0
    r: float = 2.0
    s: float = 2.0
    folds: int = 10
    population: int = 100
    generations: int = 100
    seed: int = 0
    keep_history: bool = False

    def __post_init__(self) -> None:
        max_rows = interval.MAX_ROWS if "interval" in self.fitness_modes else svr.MAX_ROWS
        # Normalised, since seeds and the stored settings derive from it.
        checked = {
            "fits": _check_levels("fits", self.fits, FITS),
            "encodings": _check_levels("encodings", self.encodings, ENCODINGS),
            "targets": _check_targets(self.targets),
            "thinned": _check_levels("thinned", self.thinned, self.fitness_modes)
            if self.thinned
            else (),
            "target_rule": check_choice("target_rule", self.target_rule, TARGET_RULES),
            "direction": check_choice("direction", self.direction, DIRECTIONS),
            "runs": check_count("runs", self.runs, 2),
            "dimension": check_count("dimension", self.dimension, 2, 1000),
            "rows": check_count("rows", self.rows, 20, max_rows),
            "noise": check_number("noise", self.noise, at_least=0, at_most=100),
            "coverage": check_number("coverage", self.coverage, at_least=1e-6, at_most=1),
            "folds": check_count("folds", self.folds, 2, 20),
            "population": check_count("population", self.population),
            "generations": check_count("generations", self.generations),
            "seed": check_count("seed", self.seed, 0),
            "keep_history": check_flag("keep_history", self.keep_history),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        for mode, count in self.mode_targets.items():
            check_choice("a mode in mode_targets", mode, self.fitness_modes)
            check_count(f"the targets of {mode}", count)
        Goal(0, r=self.r, s=self.s)
        for encoding, selector in product(self.encodings, self.selections):
            self.create_algorithm(encoding, selector)
        custom_regressors = [
            model for model in self.models.values() if not isinstance(model, SvrSettings)
        ]
        if custom_regressors and MODES["interval"] in self.fitness_modes.values():
            raise InputError("the interval mode needs SVRs: leave it out of modes")
        if self.total_runs > MAX_RUNS:
            raise InputError(f"the study has {self.total_runs:,} runs; the limit is {MAX_RUNS:,}")

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """Return the preset "paper" or "quick", with the fields in `changes` replaced.

        Raises:
            InputError: If `name` or a value is invalid.
        """
        return cls(**{**PRESETS[check_choice("preset", name, PRESETS)], **changes})

    @property
    def benchmarks(self) -> dict[str, Benchmark]:
        return _resolve_names("functions", self.functions, FUNCTIONS)

    @property
    def samplers(self) -> dict[str, Distribution]:
        return _resolve_names("distributions", self.distributions, DISTRIBUTIONS)

    @property
    def selections(self) -> dict[str, str | JeneticsSelector]:
        return _resolve_names("selectors", self.selectors, {name: name for name in SELECTORS})

    @property
    def models(self) -> dict[str, Regressor | SvrSettings]:
        """The custom regressors, by name."""
        if isinstance(self.regressors, Mapping):
            return dict(self.regressors)
        grid = self.regressors
        if not isinstance(grid, Sequence) or not all(isinstance(s, SvrSettings) for s in grid):
            raise InputError("regressors must map names to regressors, or list SvrSettings")
        return {str(settings): settings for settings in grid}

    @cached_property
    def target_count(self) -> int:
        if isinstance(self.targets, int):
            return self.targets
        return len(self.compute_custom_targets(np.linspace(0, 1, self.rows)))

    def compute_custom_targets(self, y: Array) -> Array:
        return np.array(
            _check_numbers(self.targets(y.copy()) if callable(self.targets) else self.targets)
        )

    def get_operator(self, kind: str, encoding: str) -> JeneticsOperator | None:
        """Return the custom "crossover" or "mutator" for `encoding`, or None for the paper's."""
        if not isinstance(option := getattr(self, kind), Mapping):
            return option
        for name in option:
            check_choice(f"each encoding of the {kind}", name, ENCODINGS)
        return option.get(encoding)

    @property
    def fitness_modes(self) -> dict[str, Mode]:
        return _resolve_names("modes", self.modes, ALL_MODES)

    @property
    def total_runs(self) -> int:
        grid = product(self.fitness_modes, self.fits, self.encodings)
        searches = sum(len(self.get_target_indices(*levels)) for levels in grid)
        return (
            self.runs * searches * len(self.benchmarks) * len(self.samplers) * len(self.selections)
        )

    def get_target_count(self, mode: str) -> int:
        return min(self.target_count, int(self.mode_targets.get(mode, MAX_RUNS)))

    def get_target_indices(self, mode: str, fit: str, encoding: str) -> range:
        if mode not in self.thinned:
            return range(self.get_target_count(mode))
        step = len(self.encodings)
        return range(
            (self.encodings.index(encoding) + FITS.index(fit)) % step,
            self.get_target_count(mode),
            step,
        )

    def create_algorithm(self, encoding: str, selector: str) -> GeneticAlgorithm:
        return GeneticAlgorithm(
            encoding=encoding,
            selector=self.selections[selector],
            crossover=self.get_operator("crossover", encoding),
            mutator=self.get_operator("mutator", encoding),
            preset="paper",
            direction=self.direction,
            population=self.population,
            generations=self.generations,
        )


def _check_levels(factor: str, selected: Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    names = [selected] if isinstance(selected, str) else list(selected)
    if not names:
        raise InputError(f"{factor} must name at least one of {', '.join(known)}")
    for name in names:
        check_choice(f"each of {factor}", name, known)
    return tuple(name for name in known if name in names)


def _resolve_names[Entry](
    factor: str, selected: Sequence[str] | Mapping[str, str | Entry], built_in: Mapping[str, Entry]
) -> dict[str, Entry]:
    if isinstance(selected, Mapping) and selected:
        return {
            name: built_in[check_choice(factor, entry, built_in)]
            if isinstance(entry, str)
            else entry
            for name, entry in selected.items()
        }
    names = [] if isinstance(selected, Mapping) else selected
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"for custom {factor}, give a mapping from a name to each")
    return {name: built_in[name] for name in _check_levels(factor, names, built_in)}


def _check_targets(option: Any) -> Any:
    if callable(option):
        return option
    return (
        _check_numbers(option)
        if np.iterable(option)
        else check_count("targets", option, 1, MAX_RUNS)
    )


def _check_numbers(option: Any) -> tuple[float, ...]:
    if isinstance(option, str) or not np.iterable(option) or not (values := list(option)):
        raise InputError(f"targets must be a count, or give a list of numbers; got {option!r}")
    return tuple(check_number("each target", value) for value in values)
