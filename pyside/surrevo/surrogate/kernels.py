"""SMILE's kernels, for whole batches. Each is one matrix product and a pass or two over it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from surrevo.arrays import BatchFunction, evaluate_in_blocks
from surrevo.errors import check_count, check_number
from surrevo.objective import Array
from surrevo.surrogate.exponential import FASTEST as EXP

CACHED_ENTRIES = 65_536
"""A kernel matrix of this size stays in the processor's second-level cache."""


@dataclass(frozen=True)
class Kernel(ABC):
    @abstractmethod
    def bind_vectors(self, vectors: Array) -> BatchFunction:
        """Return a function from n points to their (n, len(vectors)) kernel matrix."""

    @abstractmethod
    def get_smile_arguments(self) -> tuple[float, ...]: ...

    def count_features(self, dim: int) -> float:
        """Return the feature space's dimension, which bounds the rank of any kernel matrix."""
        return math.inf

    def create_expansion(self, vectors: Array, weights: Array) -> BatchFunction:
        """Return a function from points x to Σ weights[i] · k(x, vectors[i])."""
        compute_matrix = self.bind_vectors(vectors)
        rows = max(16, CACHED_ENTRIES // max(1, len(vectors)))
        return evaluate_in_blocks(lambda points: np.vecdot(compute_matrix(points), weights), rows)

    def to_dict(self) -> dict[str, Any]:
        return {"name": type(self).__name__, **asdict(self)}

    @staticmethod
    def from_dict(data: dict[str, Any]) -> Kernel:
        fields = dict(data)
        return KERNELS[fields.pop("name")](**fields)


@dataclass(frozen=True)
class RadialKernel(Kernel):
    sigma: float

    def __post_init__(self) -> None:
        check_number("sigma", self.sigma, above=0)

    def get_smile_arguments(self) -> tuple[float, ...]:
        return (float(self.sigma),)


class Gaussian(RadialKernel):
    """exp(−‖x − v‖² / 2σ²)"""

    def bind_vectors(self, vectors: Array) -> BatchFunction:
        compute_exponents = _create_squared_distances(vectors, -0.5 * EXP.scale / self.sigma**2)
        return lambda points: EXP.apply(compute_exponents(points))


class Laplacian(RadialKernel):
    """exp(−‖x − v‖ / σ), with the Euclidean distance."""

    def bind_vectors(self, vectors: Array) -> BatchFunction:
        compute_squares = _create_squared_distances(vectors, 1)

        def compute_matrix(points: Array) -> Array:
            result = compute_squares(points)
            np.abs(result, out=result)  # Rounding can take a zero distance below zero.
            np.sqrt(result, out=result)
            result *= -EXP.scale / self.sigma
            return EXP.apply(result)

        return compute_matrix


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(scale · x·v + offset) ^ degree"""

    degree: int
    scale: float = 1.0
    offset: float = 1.0

    def __post_init__(self) -> None:
        check_count("degree", self.degree, 1, 10)
        check_number("scale", self.scale, above=0)
        check_number("offset", self.offset, at_least=0)

    def bind_vectors(self, vectors: Array) -> BatchFunction:
        scaled = np.ascontiguousarray(self.scale * vectors.T)

        def compute_matrix(points: Array) -> Array:
            base = points @ scaled
            base += self.offset
            result = base
            for _ in range(self.degree - 1):  # Several times faster than np.power.
                result = result * base
            return result

        return compute_matrix

    def get_smile_arguments(self) -> tuple[float, ...]:
        return int(self.degree), float(self.scale), float(self.offset)

    def count_features(self, dim: int) -> float:
        return math.comb(dim + self.degree, dim)


@dataclass(frozen=True)
class Linear(Kernel):
    """x·v"""

    def bind_vectors(self, vectors: Array) -> BatchFunction:
        return lambda points: points @ vectors.T

    def get_smile_arguments(self) -> tuple[float, ...]:
        return ()

    def count_features(self, dim: int) -> float:
        return dim

    def create_expansion(self, vectors: Array, weights: Array) -> BatchFunction:
        slope = weights @ vectors
        return lambda points: np.vecdot(points, slope)


KERNELS: dict[str, Callable[..., Kernel]] = {
    kernel.__name__: kernel for kernel in (Gaussian, Laplacian, Polynomial, Linear)
}


def _create_squared_distances(vectors: Array, factor: float) -> BatchFunction:
    """factor · ‖x − v‖², as the product of [x, ‖x‖², 1] and factor · [−2v, 1, ‖v‖²]."""
    count, dim = vectors.shape
    right = factor * np.vstack([-2 * vectors.T, np.ones(count), np.vecdot(vectors, vectors)])
    right = np.ascontiguousarray(right)

    def compute_distances(points: Array) -> Array:
        left = np.empty((len(points), dim + 2))
        left[:, :dim] = points
        np.vecdot(points, points, out=left[:, dim])
        left[:, dim + 1] = 1
        return left @ right

    return compute_distances
