"""Validation of training data and query points."""

import numpy as np
from numpy.typing import ArrayLike

from surrevo.errors import InputError
from surrevo.objective import Array


def check_training_data(x: ArrayLike, y: ArrayLike, max_rows: int) -> tuple[Array, Array]:
    """Return `x` and `y` as finite float arrays. SMILE would silently skip a row with NaN."""
    inputs, outputs = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if inputs.ndim != 2 or inputs.shape[1] == 0 or outputs.shape != (len(inputs),):
        shapes = f"{inputs.shape} and {outputs.shape}"
        raise InputError(f"x must have shape (rows, inputs) and y (rows,); got {shapes}")
    if not 2 <= len(inputs) <= max_rows:
        raise InputError(f"training takes 2 to {max_rows:,} rows; got {len(inputs):,}")
    is_invalid = ~(np.isfinite(inputs).all(axis=1) & np.isfinite(outputs))
    if is_invalid.any():
        raise InputError(f"training row {is_invalid.argmax()} holds NaN or infinity")
    return inputs, outputs


def check_points(x: ArrayLike, dim: int) -> Array:
    points = np.asarray(x, dtype=float)
    if points.ndim != 2 or points.shape[1] != dim:
        raise InputError(f"points must have shape (rows, {dim}); got {points.shape}")
    return points
