"""Roles that follow from a single column: counters, blocks and cells filled in after a trial."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from surrevo.advisor.inference import headings
from surrevo.advisor.setup import Role
from surrevo.advisor.table.level_notations import are_design_patterns
from surrevo.arrays import Mask
from surrevo.domain.observations import MIN_OBSERVATIONS
from surrevo.objective import Array

MAJORITY_FRACTION = 0.8
MIN_PATTERN_ROWS = 8
"""Minimum number of rows for a pattern of values to be significant."""
_STAGE_PATTERN = (
    r"(?i)(init|seed|rand|lhs|sobol|train|test|valid|opti?|explo|bayes|manual|model)\w*$|bo$"
)
_POINT_TYPES = {"center", "centre", "axial", "factorial", "cube", "star", "vertex", "centedge"}


class RoleInference(NamedTuple):
    """An inferred role with its reason. If `is_ambiguous`, the user must confirm it."""

    role: Role
    reason: str
    is_ambiguous: bool = True

    @classmethod
    def from_outcome_flag(cls, is_outcome: bool, reason: str) -> RoleInference:
        """Return an ambiguous inference: "result" if `is_outcome`, else "input"."""
        return cls("result" if is_outcome else "input", reason)


def infer_role_from_column(
    name: str, cells: pd.Series, is_completed: Mask, is_pending: Mask
) -> RoleInference | None:
    """Return the role that a column's heading and cells imply, or None.

    Args:
        name: The heading.
        cells: The column.
        is_completed: Rows that have an outcome.
        is_pending: Rows that have parameter values but no outcome.
    """
    values, is_numeric = cells.dropna(), pd.api.types.is_float_dtype(cells)
    has_point_types = (
        not is_numeric and values.nunique() > 1 and {*values.str.casefold()} <= _POINT_TYPES
    )
    if has_point_types or headings.is_point_type_heading(name):
        return RoleInference("ignored", "it is the design's type of point", is_ambiguous=False)
    if not is_numeric and are_design_patterns(values.unique().tolist()):
        return RoleInference("ignored", "it is the design's pattern of levels", is_ambiguous=False)
    if not is_numeric and values.nunique() > 1 and values.str.match(_STAGE_PATTERN).mean() > 1 / 2:
        return RoleInference("ignored", "it seems to say how a run was chosen")
    is_numbered = is_numeric and is_dense_integer_range(values.to_numpy())
    if headings.is_block_heading(name) and (is_numbered or not is_numeric):
        return RoleInference(
            "ignored", "it names a block or a replicate", is_ambiguous=not is_numeric
        )
    is_metadata = headings.is_metadata_heading(name)
    is_metadata |= (is_numbered or not is_numeric) and headings.has_metadata_suffix(name)
    if is_numbered and _is_row_counter(values.to_numpy()):
        role: Role = "input" if headings.is_parameter_heading(name) else "ignored"
        return RoleInference(role, "it counts the rows", is_ambiguous=not is_metadata)
    if is_metadata:
        has_repeats = values.nunique() <= min(MIN_PATTERN_ROWS, len(values) / 2) and not is_numbered
        role = (
            "input"
            if has_repeats and (is_numeric or headings.is_identifier_heading(name))
            else "ignored"
        )
        return RoleInference(
            role, "its heading sounds like a record of the work, and not a setting"
        )
    is_unique = values.nunique() > max(MAJORITY_FRACTION * len(cells), MIN_PATTERN_ROWS)
    if is_unique and not (is_numeric or headings.is_parameter_heading(name)):
        return RoleInference("ignored", "nearly every row has a name of its own in it")
    completed_values, other_cells = cells[is_completed].unique(), cells[~is_completed]
    if (
        len(completed_values) == 1
        and len(other_cells) > 2
        and not (other_cells.isna() | other_cells.isin(completed_values)).any()
    ):
        return RoleInference("result", "it only says which runs have a result")
    is_filled_on_completion = (
        cells[is_pending].isna().all() and cells[is_completed].notna().mean() > MAJORITY_FRACTION
    )
    if is_filled_on_completion and is_pending.sum() > 1 and cells[is_completed].nunique() > 2:
        return RoleInference("result", "it is only filled in once a run is done")
    return None


def is_dense_integer_range(values: Array) -> bool:
    """Return whether `values` are integers that cover about half of their range or more."""
    levels = np.unique(values)
    return bool(len(levels) and not (levels % 1).any() and np.ptp(levels) < 2 * len(levels))


def _is_row_counter(values: Array) -> bool:
    """Return whether `values` are unique and dense, or mostly change by 1 from row to row."""
    is_unique = len(np.unique(values)) == len(values) >= MIN_PATTERN_ROWS
    is_unique = is_unique and bool(MAJORITY_FRACTION * np.ptp(values) < len(values))
    steps = np.diff(values)
    # A factor with levels 1, 2, 3 restarts more often than a counter.
    is_sequential = (
        max((steps == 1).sum(), (steps == -1).sum()) > MAJORITY_FRACTION * len(values) - 1
    )
    is_sequential &= len(np.unique(values)) >= np.clip(
        len(values), MIN_OBSERVATIONS, 2 * MIN_PATTERN_ROWS
    )
    return bool(is_unique or is_sequential)
