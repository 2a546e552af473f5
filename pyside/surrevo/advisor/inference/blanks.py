"""Inferring whether a blank parameter cell means zero or a missing value."""

import numpy as np
import pandas as pd

from surrevo.advisor.inference.builder import SetupBuilder
from surrevo.advisor.inference.zeros import find_absent_level
from surrevo.advisor.loading.columns import ABSENT_LEVEL, get_declared_blanks
from surrevo.advisor.loading.parameters import build_parameter
from surrevo.advisor.setup import DROP, Question
from surrevo.formatting import format_list

MAX_DROPPED_FRACTION, MAX_DROPPED_ROWS = 0.1, 2
"""Rows up to the larger of these two limits are dropped without a question."""
MIXTURE_TOTAL_RTOL = 0.02
"""Maximum range of a mixture's total, relative to the smallest maximum of its components."""


def infer_blanks(builder: SetupBuilder, frame: pd.DataFrame, row_count: int) -> None:
    """Infer the `blanks` option.

    Rows with an unexplained blank are dropped. A question is added if that drops many rows, or all
    rows of a level.

    Args:
        builder: Receives the entries and questions.
        frame: The parameter columns of the trials.
        row_count: The number of rows in the whole table.
    """
    declared = get_declared_blanks(builder.options.get("blanks"), frame.columns)
    unresolved = [str(name) for name in frame.columns[frame.isna().any()] if name not in declared]
    numeric_frame = frame.select_dtypes(float)

    def fill_column(name: str, reason: str) -> None:
        builder.set_entry("blanks", name, 0 if name in numeric_frame else ABSENT_LEVEL, reason)
        frame[name] = frame[name].fillna(builder.options["blanks"][name])
        unresolved.remove(name)

    frame = frame.copy()
    for name in [name for name in unresolved if name not in numeric_frame]:
        if dose_column := find_dose_column(frame[name], numeric_frame):
            fill_column(name, f"those rows have no {dose_column}")
    for name in [name for name in unresolved if name in numeric_frame]:
        if level := _find_level_of_blanks(frame, name):
            fill_column(name, f"those rows have {level}")
    if _has_constant_total(
        frame, components := [name for name in unresolved if name in numeric_frame]
    ):
        for name in components:
            fill_column(name, "the mixture then adds up")
    is_incomplete = frame[unresolved].isna().any(axis=1)
    dropped_levels = [
        f"{key} {level}"
        for key in frame.select_dtypes(exclude=float)
        for level, count in frame[key][is_incomplete].value_counts().items()
        if count > 1 and count == (frame[key] == level).sum()
    ]
    if not dropped_levels and is_incomplete.sum() <= max(
        MAX_DROPPED_ROWS, MAX_DROPPED_FRACTION * row_count
    ):
        return
    for name in unresolved:
        cells = frame[name]
        reason = f"{cells.isna().sum():,} of {len(frame):,} rows have no value for it"
        if dropped_levels:
            reason += f", and none with {format_list(dropped_levels)} is complete"
        # If the column contains explicit zeros, a blank is a missing value.
        absent_value = "0" if name in numeric_frame else ABSENT_LEVEL
        is_missing = name in numeric_frame and (
            cells.min() <= 0 or builder.roles[name] == "nuisance"
        )
        default = DROP if is_missing else absent_value
        builder.set_entry("blanks", name, default, "")
        builder.questions.append(Question("blank", name, (absent_value, DROP), default, reason))


def find_dose_column(additive: pd.Series, numeric_frame: pd.DataFrame) -> str | None:
    """Return the first numeric column that is 0 or blank exactly where `additive` is blank."""
    is_blank = additive.isna()
    matches = (
        str(name)
        for name in numeric_frame
        if (numeric_frame[name].fillna(0).eq(0) == is_blank).all()
    )
    return next(matches, None) if is_blank.sum() > 1 else None


def _find_level_of_blanks(frame: pd.DataFrame, name: str) -> str | None:
    """Return "<column> <level>" for the level at which column `name` is blank, or None."""
    for key in frame.select_dtypes(exclude=float):
        rows = frame[frame[key].notna()]
        if len(rows) < 2:
            continue
        parameter = build_parameter(rows[key], is_categorical=True)
        codes, is_blank = parameter.encode(rows[key]), rows[name].isna().to_numpy()
        level = find_absent_level(parameter, codes, rows[name].fillna(0).eq(0).to_numpy())
        if level is not None and (codes[is_blank] == level).all():
            return f"{key} {parameter.format_value(level)}"
    return None


def _has_constant_total(frame: pd.DataFrame, components: list[str]) -> bool:
    """Return whether adjacent columns including `components` have a constant sum (blank = 0)."""
    numeric_frame = frame.select_dtypes(float).fillna(0)
    indices = [list(numeric_frame).index(name) for name in components]
    cumulative_sums = np.pad(numeric_frame.to_numpy().cumsum(axis=1), ((0, 0), (1, 0)))
    for start in range(min(indices, default=-1) + 1):
        totals = cumulative_sums[:, max(indices) + 1 :] - cumulative_sums[:, [start]]
        if (
            np.ptp(totals, axis=0) < MIXTURE_TOTAL_RTOL * numeric_frame[components].max().min()
        ).any():
            return True
    return False
