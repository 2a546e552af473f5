"""Questions for a table with too few rows to tell a parameter from an undeclared outcome.

In a larger table an outcome is detected by its statistics, and any other column is a parameter. In
a small one those tests have little power, so a parameter needs positive evidence instead.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from surrevo.advisor.inference.headings import is_factor_heading, is_parameter_heading
from surrevo.advisor.inference.metadata_columns import MIN_PATTERN_ROWS, RoleInference
from surrevo.arrays import Mask
from surrevo.domain.observations import MIN_OBSERVATIONS
from surrevo.domain.precision import find_last_digit, is_on_grid
from surrevo.objective import Array

MIN_CONCLUSIVE_ROWS = 15
"""From this many completed trials, a column with no sign of an outcome is a parameter."""
MAX_LEVEL_FRACTION = 2 / 3
"""A column with at most this many distinct values per row repeats its levels, as a factor does."""
MAX_ROUND_STEPS = 25
"""Maximum range of a column of round numbers, in multiples of its rounding step."""
MAX_SPACING_ERROR = 0.3
"""Maximum deviation of a value from an even spacing, as a fraction of that spacing."""


def infer_unconfirmed_parameters(
    frame: pd.DataFrame, names: Sequence[str], is_completed: Mask, is_pending: Mask
) -> dict[str, RoleInference]:
    """Return an ambiguous "input" for each of `names` that a small table does not confirm.

    Args:
        frame: The included rows, in table order.
        names: The numeric columns that are parameters only because no outcome test was positive.
        is_completed: Rows that have an outcome.
        is_pending: Rows that have parameter values but no outcome.
    """
    # Below `MIN_OBSERVATIONS` there is no model, or the rows are pooled with their history.
    if not MIN_OBSERVATIONS <= (row_count := int(is_completed.sum())) < MIN_CONCLUSIVE_ROWS:
        return {}
    reason = f"{row_count} rows are too few to show whether you set it or measured it"
    return {
        name: RoleInference("input", reason)
        for name in names
        if not (is_parameter_heading(name) or is_factor_heading(name))
        # An outcome is not known for a whole plan of trials in advance.
        and frame[name][is_pending].count() < MIN_OBSERVATIONS
        and not has_designed_values(frame[name].dropna().to_numpy(float))
    }


def has_designed_values(values: Array) -> bool:
    """Return whether `values`, in row order, have a pattern that measurements rarely have.

    The patterns are repeated levels, round numbers and the even spacing of a sweep or a Latin
    hypercube, on a linear or a log scale. Further trials may follow the evenly spaced ones.
    """
    if len(np.unique(values)) <= MAX_LEVEL_FRACTION * len(values) or _are_round_numbers(values):
        return True
    scales = [values, np.log(values)] if values.min() > 0 else [values]
    counts = range(min(MIN_PATTERN_ROWS, len(values)), len(values) + 1)
    return any(_is_evenly_spaced(scaled[:count]) for scaled in scales for count in counts)


def _are_round_numbers(values: Array) -> bool:
    """Return whether `values` lie on a coarse grid on which the last digit is 0 or 5."""
    digit = find_last_digit(values)
    steps = 5 * digit * 10.0 ** np.arange(6)
    steps = np.concatenate([steps, 2 * steps])
    coarse_steps = steps[MAX_ROUND_STEPS * steps >= np.ptp(values)]
    return bool(is_on_grid(values, coarse_steps[:, None]).all(axis=1).any())


def _is_evenly_spaced(values: Array) -> bool:
    levels = np.unique(values)
    if len(levels) < max(MIN_OBSERVATIONS, MAX_LEVEL_FRACTION * len(values)):
        return False
    grid, spacing = np.linspace(levels[0], levels[-1], len(levels), retstep=True)
    return bool(np.abs(levels - grid).max() <= MAX_SPACING_ERROR * spacing)
