"""The benchmark functions from which the study samples its noisy training data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from surrevo.objective import Array, Box, Fitness


@dataclass(frozen=True)
class Benchmark:
    function: Fitness
    bounds: tuple[float, float]
    """The same for every input."""
    value_range: Callable[[int], tuple[float, float]]
    """The function's lowest and highest value on the box, by dimension. Targets lie between."""

    def box(self, dim: int) -> Box:
        return Box.from_bounds([self.bounds] * dim)


def ackley(x: Array) -> Array:
    dim = x.shape[1]
    radius = np.sqrt(np.vecdot(x, x) / dim)
    return 20 + np.e - 20 * np.exp(-0.2 * radius) - np.exp(_sum_cosines(x) / dim)


def rosenbrock(x: Array) -> Array:
    head = x[:, :-1]
    residuals, offsets = x[:, 1:] - head * head, 1 - head
    return 100 * np.vecdot(residuals, residuals) + np.vecdot(offsets, offsets)


def rastrigin(x: Array) -> Array:
    return np.vecdot(x, x) + 10 * (x.shape[1] - _sum_cosines(x))


def weighted_sphere(x: Array) -> Array:
    return np.vecdot(x * x, np.arange(1.0, x.shape[1] + 1))


def _sum_cosines(x: Array) -> Array:
    return np.cos(2 * np.pi * x).sum(axis=1)


def _create_benchmark(function: Fitness, half_width: float, argmax: float) -> Benchmark:
    """All four have the minimum 0, and their maximum where every input is `argmax`."""

    def compute_value_range(dim: int) -> tuple[float, float]:
        return 0.0, float(function(np.full((1, dim), argmax))[0])

    return Benchmark(function, (-half_width, half_width), compute_value_range)


FUNCTIONS = {
    "ackley": _create_benchmark(ackley, 32.768, 32.500414),
    "rosenbrock": _create_benchmark(rosenbrock, 2.048, -2.048),
    "rastrigin": _create_benchmark(rastrigin, 5.12, 4.522994),
    "weighted-sphere": _create_benchmark(weighted_sphere, 5.12, 5.12),
}
