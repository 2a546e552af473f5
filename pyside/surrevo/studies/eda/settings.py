"""The settings of an EDA bounds study."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any, Self

from surrevo.eda.checks import MAX_POPULATION_ELEMENTS
from surrevo.eda.selection import Selection, Tournament, Truncation
from surrevo.errors import InputError, check_choice, check_count, check_number
from surrevo.objective import MAX_DIMENSIONS
from surrevo.studies.eda import paper

AVERAGES = ("log", "sigma")
MAX_LIST = 200

_PRESETS: dict[str, dict[str, Any]] = {
    "paper": {},
    "quick": {
        "taus": (0.01, 0.1, 0.3, 0.5, 0.7, 0.9),
        "tournament_sizes": (2, 4, 16),
        "generations": 25,
        "steps": 16,
    },
}
_LIMITS = {
    "population": (20, 1_000_000),
    "runs": (2, 1000),
    "generations": (2, 10_000),
    "steps": (8, 50),
    "ddof": (0, 1),
}


@dataclass(frozen=True, kw_only=True)
class EdaStudy:
    """The defaults are the paper's protocol, with tournament selection added."""

    dims: tuple[int, ...] = paper.DIMS
    taus: tuple[float, ...] = paper.TAUS
    tournament_sizes: tuple[int, ...] = (2, 3, 4, 8, 16, 32)
    """May be empty, to study truncation alone."""
    population: int = 1000
    runs: int = 10
    generations: int = 100
    steps: int = 24
    """Bisection steps."""
    ddof: int = 1
    """The variance is divided by the number of parents minus `ddof`."""
    average: str = "log"
    """Fit the line to the runs' mean log σ ("log"), or to the log of their mean σ ("sigma")."""
    seed: int = 0

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            name: check_count(name, getattr(self, name), *limits)
            for name, limits in _LIMITS.items()
        }
        checked["seed"] = check_count("seed", self.seed, 0)
        checked["dims"] = _check_sorted_set(
            "dims", self.dims, lambda dim: check_count("dim", dim, 1, MAX_DIMENSIONS)
        )
        checked["taus"] = _check_sorted_set(
            "taus", self.taus, lambda tau: check_number("tau", tau, above=0, below=1)
        )
        checked["tournament_sizes"] = _check_sorted_set(
            "tournament_sizes",
            self.tournament_sizes,
            lambda size: check_count("tournament size", size, 2),
            min_length=0,
        )
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        check_choice("average", self.average, AVERAGES)
        for selection in self.truncations + self.tournaments:
            selection.count_parents(self.population)
        if (size := self.runs * self.population * max(self.dims)) > MAX_POPULATION_ELEMENTS:
            raise InputError(
                f"runs × population × dimensions is {size:,}; "
                f"the limit is {MAX_POPULATION_ELEMENTS:,}"
            )

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """Return the preset "paper" or "quick", with the fields in `changes` replaced.

        Raises:
            InputError: If `name`, a field's name or a value is invalid.
        """
        for setting in changes:
            check_choice("a setting", setting, [field.name for field in fields(cls)])
        return cls(**{**_PRESETS[check_choice("preset", name, _PRESETS)], **changes})

    @property
    def follows_paper(self) -> bool:
        """Whether the sizes of the experiment are the paper's."""
        sizes = ("population", "runs", "generations", "steps")
        return all(getattr(self, name) == getattr(EdaStudy, name) for name in sizes)

    @property
    def truncations(self) -> tuple[Selection, ...]:
        return tuple(map(Truncation, self.taus))

    @property
    def tournaments(self) -> tuple[Selection, ...]:
        return tuple(map(Tournament, self.tournament_sizes))


def _check_sorted_set(
    name: str, values: object, check: Callable[[object], float], min_length: int = 1
) -> tuple[float, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list of numbers; got {values!r}")
    head = list(islice(values, MAX_LIST + 1))
    if not min_length <= len(head) <= MAX_LIST:
        raise InputError(f"{name} must have from {min_length} to {MAX_LIST} entries")
    return tuple(sorted(set(map(check, head))))
