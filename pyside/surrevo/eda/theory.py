"""The bounds on k for an infinite population. Equation numbers are those of Pošík's paper.

Every function broadcasts over arrays.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate, special
from scipy.optimize import elementwise

from surrevo.eda.checks import check_elements, to_real_array
from surrevo.errors import InputError
from surrevo.objective import MAX_DIMENSIONS, Array

MIN_TAU = 1e-100
MAX_TOURNAMENT_SIZE = 1_000_000

_NODES, _WEIGHTS = special.roots_legendre(64)
_NEGLIGIBLE_LOG_DENSITY = 45.0


def variance_ratio(z1: ArrayLike, z2: ArrayLike) -> Array:
    """Return c(z1, z2) of Eq. 11: the variance of a standard normal truncated to [z1, z2].

    It uses quadrature, because Eq. 11 suffers catastrophic cancellation on narrow or tail
    intervals.

    Args:
        z1: The lower limit, which may be −inf.
        z2: The upper limit, which may be +inf.

    Raises:
        InputError: Unless `z1` < `z2`.
    """
    low, high = _broadcast_arguments(z1=to_real_array("z1", z1), z2=to_real_array("z2", z2))
    check_elements("z1", low, low < high, "below z2")
    mode = np.clip(0.0, low, high)
    squared_cutoff = 2 * _NEGLIGIBLE_LOG_DENSITY
    max_offset = squared_cutoff / (np.hypot(mode, np.sqrt(squared_cutoff)) + np.abs(mode))
    left, right = np.maximum(low - mode, -max_offset), np.minimum(high - mode, max_offset)
    half_width = (right - left) / 2
    offsets = (left + half_width)[..., None] + half_width[..., None] * _NODES
    probabilities = _WEIGHTS * np.exp(-offsets * (mode[..., None] + offsets / 2))
    probabilities /= probabilities.sum(axis=-1, keepdims=True)
    mean = (probabilities * _NODES).sum(axis=-1, keepdims=True)
    return half_width**2 * (probabilities * (_NODES - mean) ** 2).sum(axis=-1)


def k_min(tau: ArrayLike) -> Array:
    """Return the minimum k at which σ does not shrink on a slope (Eqs. 6 and 13).

    Args:
        tau: The selected fraction, in [1e-100, 1). The result is independent of the dimension.

    Raises:
        InputError: If `tau` is out of range.
    """
    return _compute_k_min(special.ndtri(_check_tau(tau)))


def k_max(tau: ArrayLike, dim: ArrayLike = 1) -> Array:
    """Return the k below which σ shrinks in a valley (Eqs. 8 and 15).

    A standard normal vector truncated to a ball of radius r has the variance F(r², D + 2) / F(r²,
    D) on each axis, where F is the χ² distribution function.

    Args:
        tau: The selected fraction, in [1e-100, 1).
        dim: The dimension D, an integer from 1 to 10,000.

    Raises:
        InputError: If an argument is out of range, or the shapes do not broadcast.
    """
    fraction, dims = _check_tau_and_dim(tau, dim)
    return np.sqrt(fraction / special.chdtr(dims + 2, _compute_chi2_quantile(fraction, dims)))


def selection_radius(tau: ArrayLike, dim: ArrayLike) -> Array:
    """Return the `tau` quantile of the norm of a standard normal vector of dimension `dim`.

    Raises:
        InputError: If `tau` or `dim` is invalid, as for `k_max`.
    """
    return np.sqrt(_compute_chi2_quantile(*_check_tau_and_dim(tau, dim)))


def admissible_interval(tau: ArrayLike, dim: ArrayLike) -> tuple[Array, Array]:
    """Return the interval of Eq. 9, in which k suits both a slope and a valley.

    Returns:
        `k_min(tau)` and `k_max(tau, dim)`, with NaN in both where the interval is empty.

    Raises:
        InputError: If `tau` or `dim` is invalid, as for `k_max`.
    """
    low, high = k_min(tau), k_max(tau, dim)
    is_admissible = low < high
    return np.where(is_admissible, low, np.nan)[()], np.where(is_admissible, high, np.nan)[()]


def critical_tau(dim: ArrayLike) -> Array:
    """Return the threshold of tau below which `admissible_interval` is non-empty.

    It underflows to zero in a few hundred dimensions: use `log_critical_tau` there.

    Raises:
        InputError: Unless `dim` is an integer from 1 to 10,000.
    """
    return np.exp(log_critical_tau(dim))


def log_critical_tau(dim: ArrayLike) -> Array:
    """Return the natural logarithm of `critical_tau(dim)`, without underflow."""
    dims = _check_integers("dim", dim, 1, MAX_DIMENSIONS)

    # The unknown is the log of x = r²/2, from which tau and k_max follow without underflow.
    def compute_log_tau(log_x: Array, a: Array) -> Array:
        x = np.exp(log_x)
        return a * log_x - x - special.gammaln(a + 1) + np.log(special.hyp1f1(1, a + 1, x))

    def compute_log_bound_ratio(log_x: Array, a: Array) -> Array:
        x = np.exp(log_x)
        upper = np.sqrt((a + 1) / x * special.hyp1f1(1, a + 1, x) / special.hyp1f1(1, a + 2, x))
        return np.log(upper / _compute_k_min(special.ndtri_exp(compute_log_tau(log_x, a))))

    half_dims = np.maximum(dims, 2) / 2
    root = elementwise.find_root(compute_log_bound_ratio, (-10.0, 1.0), args=(half_dims,)).x
    # In one dimension every tau has an admissible k.
    return np.where(dims == 1, 0.0, compute_log_tau(np.asarray(root), half_dims))[()]


def tournament_k_min(size: ArrayLike) -> Array:
    """Return the equivalent of `k_min` for tournament selection.

    Args:
        size: The tournament size, an integer from 2 to 1,000,000.

    Raises:
        InputError: If `size` is out of range.
    """
    sizes = _check_integers("size", size, 2, MAX_TOURNAMENT_SIZE)
    mean = _integrate_over_winner(special.ndtri, sizes)
    return (
        _integrate_over_winner(lambda u, mean: (special.ndtri(u) - mean) ** 2, sizes, mean) ** -0.5
    )


def tournament_k_max(size: ArrayLike, dim: ArrayLike = 1) -> Array:
    """Return the equivalent of `k_max` for tournament selection.

    Args:
        size: The tournament size, an integer from 2 to 1,000,000.
        dim: The dimension, an integer from 1 to 10,000.

    Raises:
        InputError: If an argument is out of range, or the shapes do not broadcast.
    """
    sizes, dims = _broadcast_arguments(
        size=_check_integers("size", size, 2, MAX_TOURNAMENT_SIZE),
        dim=_check_integers("dim", dim, 1, MAX_DIMENSIONS),
    )
    return np.sqrt(dims / _integrate_over_winner(_compute_chi2_quantile, sizes, dims))


def _integrate_over_winner(function: Callable[..., Array], sizes: Array, *args: Array) -> Array:
    """Return E[function(u, *args)], where the winner's quantile u follows Beta(1, size)."""

    def integrand(fraction: Array, size: Array, *other_args: Array) -> Array:
        return function(-np.expm1(np.log1p(-fraction) / size), *other_args)

    return integrate.tanhsinh(integrand, 0.0, 1.0, args=(sizes, *args), minlevel=4).integral


def _compute_k_min(cutoff: Array) -> Array:
    return variance_ratio(-np.inf, cutoff) ** -0.5


def _compute_chi2_quantile(fraction: Array, dims: Array) -> Array:
    return 2 * special.gammaincinv(dims / 2, fraction)


def _check_tau(tau: ArrayLike) -> Array:
    fraction = to_real_array("tau", tau)
    return check_elements(
        "tau", fraction, (fraction >= MIN_TAU) & (fraction < 1), f"from {MIN_TAU} to below 1"
    )


def _check_integers(name: str, value: ArrayLike, low: int, high: int) -> Array:
    array = to_real_array(name, value)
    is_valid = (array >= low) & (array <= high) & (array == np.floor(array))
    return check_elements(name, array, is_valid, f"an integer from {low} to {high:,}")


def _check_tau_and_dim(tau: ArrayLike, dim: ArrayLike) -> tuple[Array, ...]:
    return _broadcast_arguments(
        tau=_check_tau(tau), dim=_check_integers("dim", dim, 1, MAX_DIMENSIONS)
    )


def _broadcast_arguments(**arrays: Array) -> tuple[Array, ...]:
    try:
        return np.broadcast_arrays(*arrays.values())
    except ValueError as error:
        shapes = " and ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"the shapes of {shapes} do not broadcast") from error
