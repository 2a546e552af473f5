"""In-place exp(z) for z ≤ 0, which dominates the cost of a radial kernel.

NumPy vectorises `exp` in double precision only for AVX-512. Elsewhere a table is twice as fast.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.introspect import opt_func_info

from surrevo.objective import Array

ENTRIES_PER_UNIT = 8192
"""Table entries per unit of z. A parabola about the nearest one has a relative error of 1e-14."""
CUTOFF = 40
"""exp(−CUTOFF) is below the rounding error of 1, so it counts as 0."""

# These are arrays, which NumPy need not convert in each call.
_PARABOLA_OFFSET = np.array(ENTRIES_PER_UNIT**2 - 1 / 16)
"""Without the 1/16 the parabola is Taylor's. This is Chebyshev's, with a quarter of the error."""
_ROUNDING_BIAS = np.array(1.5 * 2**52)
"""Adding this rounds a number to an integer, which is then in the low bits of the sum."""
_ROUNDING_BIAS_BITS = _ROUNDING_BIAS.view(np.int64)
_SHIFTED_BIAS = np.array(_ROUNDING_BIAS - ENTRIES_PER_UNIT)


class Exponential(NamedTuple):
    """`apply` overwrites scale · z with exp(z). Callers fold the scale into their own factors."""

    scale: float
    apply: Callable[[Array], Array]


def _interpolate_table(positions: Array) -> Array:
    # With n = ENTRIES_PER_UNIT, c = _PARABOLA_OFFSET and r = round(position) − position,
    # exp(r / n) ≈ ((r + n)² + c) / (n² + c).
    rounded = positions + _ROUNDING_BIAS
    buffer = rounded - _SHIFTED_BIAS
    np.subtract(buffer, positions, out=positions)
    np.square(positions, out=positions)
    positions += _PARABOLA_OFFSET
    indices = rounded.view(np.int64)
    indices -= _ROUNDING_BIAS_BITS
    positions *= _build_table().take(indices, mode="clip", out=buffer)
    return positions


@cache
def _build_table() -> Array:
    z = -np.arange(CUTOFF * ENTRIES_PER_UNIT) / ENTRIES_PER_UNIT
    return np.append(np.exp(z) / (ENTRIES_PER_UNIT**2 + _PARABOLA_OFFSET), 0)


NATIVE = Exponential(1.0, lambda z: np.exp(z, out=z))
TABULATED = Exponential(-ENTRIES_PER_UNIT, _interpolate_table)

_TARGET = opt_func_info("^exp$").get("exp", {}).get("dd", {}).get("current", "")
FASTEST = NATIVE if _TARGET.startswith(("AVX512", "X86_V4")) else TABULATED
