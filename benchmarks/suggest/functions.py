"""Test functions to minimise on the unit cube. Each maps shape (n, d) to shape (n,)."""

from functools import cache

import numpy as np

from surrevo.objective import Array, Fitness


def compute_branin(x: Array) -> Array:
    u, v = 15 * x[:, 0] - 5, 15 * x[:, 1]
    residual = v - 5.1 / (4 * np.pi**2) * u**2 + 5 / np.pi * u - 6
    return residual**2 + (10 - 10 / (8 * np.pi)) * (np.cos(u) + 1)


def compute_hartmann(x: Array) -> Array:
    coefficients = "10 3 17 3.5 1.7 8  .05 10 17 .1 8 14  3 3.5 1.7 10 17 8  17 8 .05 10 .1 14"
    centers = (
        "1312 1696 5569 124 8283 5886  2329 4135 8307 3736 1004 9991 "
        "2348 1451 3522 2883 3047 6650  4047 8828 8732 5743 1091 381"
    )
    a, p = (np.array(text.split(), float).reshape(4, 6) for text in (coefficients, centers))
    gaussians = np.exp(-np.vecdot(a, (x[:, None] - p / 1e4) ** 2))
    return 3.32237 - gaussians @ [1, 1.2, 3, 3.2]


def compute_reactor(x: Array) -> Array:
    """Return minus the yield of B in A → B → C. x is temperature, time, catalyst and 2 dummies."""
    inverse_temp_offset = 1 / (300 + 120 * x[:, 0]) - 1 / 350
    minutes, catalyst = 1 + 59 * x[:, 1], 0.1 + 1.9 * x[:, 2]
    formation_rate = 0.05 * catalyst * np.exp(-6000 * inverse_temp_offset)
    decay_rate = 0.012 * catalyst**2 * np.exp(-9000 * inverse_temp_offset) + 1e-9
    exponential_difference = np.exp(-decay_rate * minutes) - np.exp(-formation_rate * minutes)
    return formation_rate / (decay_rate - formation_rate) * exponential_difference


def compute_peak(x: Array) -> Array:
    return 1 - np.exp(-9 * ((x - [0.3, 0.72, 0.6, 0.22]) ** 2).sum(axis=1))


def compute_corner(x: Array) -> Array:
    """Return a function with five monotonic inputs, and so an optimum at a vertex, and 1 dummy."""
    distances = np.abs(x[:, :5] - [0, 1, 0, 0, 1])
    return 1 - (1 - [0.8, 0.6, 0.5, 0.3, 0.2] * (1 - distances) ** 1.5).prod(axis=1)


def compute_face(x: Array) -> Array:
    """Return a sheared Gaussian whose unconstrained optimum violates two bounds."""
    offsets = x - [1.15, -0.1, 0.35, 0.8, 0.5]
    offsets[:, 2] += 0.5 * (x[:, 0] - 1)
    weights = np.array([2, 1.5, 4, 3, 0.5])
    return np.exp(-weights[:2] @ [0.15**2, 0.1**2]) - np.exp(-(offsets**2) @ weights)


@cache
def estimate_regret_scale(function: Fitness, dim: int) -> tuple[float, float]:
    """Return the minimum and the median minus the minimum, which normalise regret to 0 and 1."""
    values = function(np.random.default_rng(0).random((200_000, dim)))
    minimum = min(values.min(), 0)
    return minimum, np.median(values) - minimum


INTERIOR_FUNCTIONS: dict[str, tuple[Fitness, int]] = {
    "Branin": (compute_branin, 2),
    "Hartmann 6": (compute_hartmann, 6),
    "peak": (compute_peak, 4),
}
"""Each function with its dimension."""
BOUNDARY_FUNCTIONS: dict[str, tuple[Fitness, int]] = {
    "reactor": (compute_reactor, 5),
    "corner": (compute_corner, 6),
    "face": (compute_face, 5),
}
