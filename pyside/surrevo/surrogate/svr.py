"""Support vector regression: trained by SMILE, scored in NumPy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from surrevo.arrays import BatchFunction
from surrevo.errors import check_number
from surrevo.jvm.smile import train_svr
from surrevo.objective import Array
from surrevo.surrogate.data import check_points, check_training_data
from surrevo.surrogate.kernels import Kernel
from surrevo.surrogate.scaling import Scaling

MAX_ROWS = 20_000
"""SMILE's kernel cache grows to 8 · rows² bytes."""


@dataclass(frozen=True)
class SvrSettings:
    """All in standardised units."""

    kernel: Kernel
    c: float = 1.0
    epsilon: float = 0.1
    tolerance: float = 1e-3

    def __post_init__(self) -> None:
        for name in ("c", "epsilon", "tolerance"):
            check_number(name, getattr(self, name), above=0)


@dataclass(frozen=True, eq=False)
class Svr:
    """A fitted model. It holds only arrays, so predicting needs no JVM."""

    settings: SvrSettings
    x_scaling: Scaling
    y_scaling: Scaling
    vectors: Array
    weights: Array
    intercept: float

    def predict(self, x: ArrayLike) -> Array:
        standardized = self.x_scaling.apply(check_points(x, self.vectors.shape[1]))
        return self._expansion(standardized) + self._offset

    @cached_property
    def _expansion(self) -> BatchFunction:
        return self.settings.kernel.create_expansion(
            self.vectors, self.weights * self.y_scaling.scale
        )

    @cached_property
    def _offset(self) -> float:
        return float(self.y_scaling.invert(np.array(self.intercept)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Svr.from_dict, (self.to_dict(),)

    def to_dict(self) -> dict[str, Any]:
        """Return plain data that round-trips through JSON exactly."""
        return {
            "settings": {**vars(self.settings), "kernel": self.settings.kernel.to_dict()},
            "x_scaling": [self.x_scaling.mean.tolist(), self.x_scaling.scale.tolist()],
            "y_scaling": [float(self.y_scaling.mean), float(self.y_scaling.scale)],
            "vectors": self.vectors.tolist(),
            "weights": self.weights.tolist(),
            "intercept": self.intercept,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        settings = {**data["settings"], "kernel": Kernel.from_dict(data["settings"]["kernel"])}
        x_scaling = Scaling(*np.array(data["x_scaling"], dtype=float))
        weights = np.array(data["weights"], dtype=float)
        return cls(
            SvrSettings(**settings),
            x_scaling,
            Scaling(*np.array(data["y_scaling"], dtype=float)),
            np.array(data["vectors"], dtype=float).reshape(len(weights), len(x_scaling.mean)),
            weights,
            float(data["intercept"]),
        )


def fit_svr(
    x: ArrayLike, y: ArrayLike, settings: SvrSettings, *, x_scaling: Scaling | None = None
) -> Svr:
    """Standardise x (or apply `x_scaling`) and y, and train in SMILE."""
    inputs, outputs = check_training_data(x, y, MAX_ROWS)
    x_scaling = x_scaling or Scaling.fit(inputs)
    y_scaling = Scaling.fit(outputs)
    fitted = train_svr(
        x_scaling.apply(inputs),
        y_scaling.apply(outputs),
        settings.kernel,
        c=float(settings.c),
        epsilon=float(settings.epsilon),
        tolerance=float(settings.tolerance),
    )
    return Svr(settings, x_scaling, y_scaling, *fitted)
