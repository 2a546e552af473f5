"""The distributions of the training inputs."""

from collections.abc import Callable

import numpy as np

from surrevo.errors import InputError
from surrevo.objective import Array

type Distribution = Callable[[np.random.Generator, tuple[int, int]], Array]
"""Returns a (rows, inputs) array in [−1, 1], which the study scales to the box."""

DISTRIBUTIONS: dict[str, Distribution] = {
    "normal": lambda rng, shape: np.clip(rng.normal(0, 1 / 3, shape), -1, 1),
    "uniform": lambda rng, shape: rng.uniform(-1, 1, shape),
}


def sample_inputs(
    name: str, distribution: Distribution, rng: np.random.Generator, shape: tuple[int, int]
) -> Array:
    if not callable(distribution):
        raise InputError(f"distribution {name!r} must be a function of a generator and a shape")
    unit = np.asarray(distribution(rng, shape), dtype=float)
    if unit.shape != shape or not (np.abs(unit) <= 1).all():
        raise InputError(
            f"distribution {name!r} must return shape {shape}, with values from -1 to 1"
        )
    return unit
