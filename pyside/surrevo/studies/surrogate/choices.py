"""The three settings that the paper leaves unspecified, and the combinations that are run."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

from surrevo.jvm.operators import DIRECTIONS


class Choices(NamedTuple):
    direction: str
    target_rule: str
    coverage: float

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        return cls(*(settings[name] for name in cls._fields))

    def get_directory(self, out: Path) -> Path:
        return out / "readings" / f"{self.direction}-{self.target_rule}-{self.coverage:.2f}"

    @property
    def data_label(self) -> str:
        coverage = "1/3" if self.coverage == 1 / 3 else f"{self.coverage:.3g}"
        return f"{self.target_rule} targets, coverage {coverage}"

    def __str__(self) -> str:
        return f"{self.direction}, {self.data_label}"


def ignores_direction(selector: str, settings: Mapping[str, Any]) -> bool:
    """Return whether `selector` is the built-in elitism, which uses only ranks."""
    return selector == "elite" and "selector elite" not in settings


GRID = tuple(
    Choices(direction, *data)
    for data, direction in product((("function", 1.0), ("data", 1.0), ("data", 1 / 3)), DIRECTIONS)
)
"""Neighbours differ in one choice, so that the effects of the choices are not confounded."""
