"""Validation of the arguments of the EDA and its theory functions."""

import reprlib

import numpy as np
from numpy.typing import ArrayLike

from surrevo.errors import InputError, check_count
from surrevo.objective import Array, fill_masked

MAX_POPULATION_ELEMENTS = 20_000_000
"""The maximum of population size × dimension: 160 MB of points."""

type Seed = int | np.random.SeedSequence | None


def to_real_array(name: str, value: ArrayLike) -> Array:
    """Return the argument `name` as a new float array, with masked elements as NaN."""
    try:
        array = fill_masked(value)
    except ValueError as error:
        raise InputError(f"{name} must be a rectangular array of numbers") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must contain real numbers; got {reprlib.repr(value)}")
    return array.astype(float)


def check_elements(name: str, array: Array, is_valid: ArrayLike, requirement: str) -> Array:
    """Return `array`, or raise `InputError` with its first element where `is_valid` is false."""
    if not np.all(is_valid):
        raise InputError(
            f"{name} must be {requirement}; got {float(array[~np.asarray(is_valid)][0])!r}"
        )
    return array


def check_vector(name: str, value: ArrayLike, dim: int) -> Array:
    """Return `value` as a finite vector of shape (dim,). A scalar is broadcast."""
    array = to_real_array(name, value)
    if array.shape not in ((), (dim,)):
        raise InputError(
            f"{name} must be a number, or one per input ({dim}); got shape {array.shape}"
        )
    return check_elements(name, array, np.isfinite(array), "finite") * np.ones(dim)


def check_population(population: object, dim: int) -> int:
    """Return `population` as an integer of at least 3, within `MAX_POPULATION_ELEMENTS`."""
    count = check_count("population", population, 3)
    if count * dim > MAX_POPULATION_ELEMENTS:
        raise InputError(
            f"a population of {count:,} in {dim:,} dimensions is too large: "
            f"the limit is {MAX_POPULATION_ELEMENTS:,} coordinates per generation"
        )
    return count


def check_values(values: ArrayLike, pending_points: Array | None) -> tuple[Array, Array]:
    """Return the pending points and their `values`, with masked and non-finite ones as +inf."""
    if pending_points is None:
        raise InputError("tell() requires a call to ask() first")
    array = to_real_array("values", values)
    if array.shape != (len(pending_points),):
        raise InputError(
            f"tell() requires {len(pending_points)} values, one per point; got shape {array.shape}"
        )
    array[~np.isfinite(array)] = np.inf
    return pending_points, array


def create_generator(seed: Seed) -> np.random.Generator:
    if not isinstance(seed, np.random.SeedSequence | None):
        seed = check_count("seed", seed, 0)
    return np.random.default_rng(seed)
