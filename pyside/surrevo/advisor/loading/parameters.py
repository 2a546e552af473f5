"""Building a `Parameter` from the observed values of a column."""

import numpy as np
import pandas as pd

from surrevo.domain.levels import sort_levels
from surrevo.domain.parameter import Parameter
from surrevo.domain.precision import CONSTANT_RTOL
from surrevo.errors import InputError


def build_parameter(
    cells: pd.Series,
    *,
    is_categorical: bool,
    is_percent: bool = False,
    is_logarithmic: bool = False,
) -> Parameter:
    """Build a parameter with the observed range or levels.

    Args:
        cells: The column, named after the parameter.
        is_categorical: Treat numbers as levels. Text is always categorical.
        is_percent: The cells had percent signs.
        is_logarithmic: Use a symlog scale, linear below the smallest positive value.

    Returns:
        The parameter. A range within `CONSTANT_RTOL` collapses to the median.

    Raises:
        InputError: If `is_logarithmic`, unless the cells are non-negative and not all 0.
    """
    name, is_numeric = str(cells.name), pd.api.types.is_float_dtype(cells) and not is_categorical
    if is_logarithmic and not (is_numeric and cells.min() >= 0 and cells.max() > 0):
        raise InputError(
            f"log_scale: {name!r} must hold non-negative numbers, at least one of them positive",
            option="log_scale",
            column=name,
        )
    if not is_numeric:
        levels = sort_levels(cells.dropna().unique().tolist())
        return Parameter(name, 0.0, len(levels) - 1.0, levels)
    values = cells.dropna().to_numpy()
    low, high = float(values.min()), float(values.max())
    if high - low <= CONSTANT_RTOL * abs(high):
        low = high = float(np.median(values))
    linear_threshold = float(values[values > 0].min()) if is_logarithmic else 0.0
    return Parameter(name, low, high, linear_threshold=linear_threshold, is_percent=is_percent)
