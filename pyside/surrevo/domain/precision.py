"""Decimal precision: removing floating-point error, and detecting and indexing grids."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from surrevo.arrays import Mask
from surrevo.objective import Array

MAX_COARSE_STEPS = 200
"""A grid with more steps than this is treated as the decimal precision of a continuous range."""
MAX_MAGNITUDE = 1e100
"""The exclusive limit on the absolute value of any number."""
CONSTANT_RTOL = 1e-12
"""The relative tolerance within which values count as one constant, despite rounding error."""


def remove_rounding_error(values: ArrayLike, scale: Array | float) -> Array:
    """Round away floating-point error, so that 0.1 + 0.2 becomes 0.3.

    Args:
        values: Any shape.
        scale: The magnitude of the operands that produced `values`, broadcastable with them.

    Returns:
        `values` rounded at the 14th significant digit of `scale`, in the broadcast shape.
    """
    magnitudes: Array = np.abs(np.asarray(scale))
    magnitudes = np.maximum(magnitudes, 1e-300)
    numbers: Array = np.asarray(values)
    numbers, magnitudes = np.broadcast_arrays(numbers, magnitudes)
    exponents: Array = np.log10(magnitudes)
    decimals: NDArray[np.int_] = 13 - np.floor(exponents).astype(int)
    pairs = zip(numbers.ravel().tolist(), decimals.ravel().tolist(), strict=True)
    rounded: list[float] = [round(number, digit_count) + 0.0 for number, digit_count in pairs]
    return np.reshape(rounded, numbers.shape)


def get_decimal_step(span: float) -> float:
    """Return the largest power of ten that divides `span` into at least 1,000 steps."""
    return 10.0 ** math.floor(math.log10(span / 1000) + 1e-9)


def list_round_steps(max_step: float) -> list[float]:
    """Return the steps {5, 2, 1} · 10^k that are at most `max_step`, descending over 4 decades."""
    max_exponent = math.floor(math.log10(max_step) + 1e-9)
    exponents = range(max_exponent, max_exponent - 4, -1)
    steps = (float(f"{digit}e{exponent}") for exponent in exponents for digit in (5, 2, 1))
    return [step for step in steps if step <= max_step * (1 + 1e-9)]


def find_last_digit(values: Array) -> float:
    """Detect the decimal resolution of some numbers.

    Args:
        values: Shape (n,), with n >= 1.

    Returns:
        The largest power of ten, at most 1, of which all `values` are multiples. It is 0 if there
        is none within 8 decades below their magnitude.
    """
    magnitude = np.abs(values).max()
    steps = (10.0**-k for k in range(16) if 1e-8 * magnitude <= 10.0**-k <= magnitude)
    return next((step for step in steps if is_on_grid(values, step).all()), 0.0)


def get_step_range(
    low: Array | float, high: Array | float, step: Array | float, origin: Array | float
) -> tuple[Array, Array]:
    """Return the range of the indices k for which `low <= origin + k · step <= high`.

    Args:
        low, high, step, origin: Scalars, or arrays that broadcast together.

    Returns:
        The first and the last index, as floats in the broadcast shape.
    """
    first: Array = np.asarray((low - origin) / step)
    last: Array = np.asarray((high - origin) / step)
    return np.ceil(first - 1e-7), np.floor(last + 1e-7)


def is_on_grid(values: ArrayLike, step: Array | float, origin: float = 0.0) -> Mask:
    """Test whether values equal `origin + k · step` for an integer k, within 1e-6 steps.

    Args:
        values: Any shape.
        step: The grid spacing, broadcastable with `values`.
        origin: Any value on the grid.

    Returns:
        A mask in the broadcast shape.
    """
    indices: Array = (np.asarray(values) - origin) / step
    remainders: Array = indices - np.round(indices)
    return np.abs(remainders) < 1e-6


def find_coarse_step(values: Array) -> float | None:
    """Detect a uniform grid of at most `MAX_COARSE_STEPS` steps.

    Args:
        values: Shape (n,).

    Returns:
        The largest step of such a grid that contains all `values`, or None if there is none.
    """
    unique_values: Array = np.unique(values)
    if not 2 <= len(unique_values) <= 2 * MAX_COARSE_STEPS:
        return None
    step_counts = np.arange(1, MAX_COARSE_STEPS + 1)
    steps: Array = (unique_values[-1] - unique_values[0]) / step_counts
    matches = np.flatnonzero(
        is_on_grid(unique_values, steps[:, None], unique_values[0]).all(axis=1)
    )
    if not len(matches):
        return None
    index = int(matches[0])
    scale: float = np.abs(unique_values).max() / step_counts[index]
    return float(remove_rounding_error(steps[index], scale))
