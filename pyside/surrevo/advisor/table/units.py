"""Reconcile the units of a column's cells with each other and with its heading."""

import math
import re
import unicodedata
from collections import Counter
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from surrevo.advisor.table.cells import Cells, Mask, Percent
from surrevo.advisor.table.notation import normalize_unit

type Floats = NDArray[np.float64]

_BRACKETED_UNIT = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
_TRAILING_UNIT = re.compile(r"[ _]([^ _]+)$|(%)$")


def unify_units(
    heading: str, cells: Cells, values: Floats, units: Cells, is_censored: Mask
) -> tuple[Floats, str]:
    """Express a column in its most frequent unit.

    A plain number and a number in the unit of `heading` count as the same unit. The more frequent
    of these two forms determines the result's unit, and so whether percentages are fractions.

    Args:
        heading: The column's heading, or "".
        cells: The source cells.
        values: Their values under each decimal mark, shape `(2, len(cells))`.
        units: The unit in each cell's text, or "".
        is_censored: Whether each value is a limit.

    Returns:
        The values, with NaN for a cell in another unit, and the unit or "".
    """
    is_formatted = np.zeros(len(cells), dtype=bool)
    if Percent in set(map(type, cells)):
        is_formatted = np.array([type(cell) is Percent for cell in cells])
    units = np.where(is_formatted, "%", units)
    if not any(units):
        return values, ""
    is_plain, is_percent = units == "", units == "%"
    # A zero or a censored value may omit the unit.
    may_omit_unit = is_plain & (is_censored | (values[0] == 0))
    is_counted = np.isfinite(values).any(axis=0) & (values[0] != 0) & ~may_omit_unit
    unit_counts = Counter(units[is_counted]) or Counter(filter(None, units))
    equivalent_units = {"", *(unit for unit in set(units) if is_heading_unit(heading, unit))}
    if "%" in equivalent_units and _are_fractions(
        values[:, is_counted & is_plain], values[:, is_counted & is_percent]
    ):
        equivalent_units.remove("%")
    equivalent_count = sum(unit_counts[unit] for unit in equivalent_units)

    def rank_unit(unit: str) -> tuple[int, int]:
        count = unit_counts[unit]
        return equivalent_count if unit in equivalent_units else count, count

    unit: str = max(sorted(unit_counts), key=rank_unit)
    valid_units = equivalent_units if unit in equivalent_units else {unit}
    is_valid = np.array([each in valid_units for each in units]) | may_omit_unit
    values = values.copy()
    if unit == "%":
        values[:, is_valid & ~is_percent] = _shift_decimal(values[:, is_valid & ~is_percent], -2)
    elif "%" in valid_units:
        values[:, is_percent] = _shift_decimal(values[:, is_percent], 2)
    if is_formatted.any():  # A number format does not change the stored value.
        is_valid |= [not isinstance(cell, str) for cell in cells]
    values[:, ~is_valid] = math.nan
    return values, unit


def is_heading_unit(heading: str, unit: str) -> bool:
    """Return whether `heading` has `unit` in brackets or, without brackets, as its last token."""
    heading = unicodedata.normalize("NFKC", heading)
    matches = _BRACKETED_UNIT.findall(heading) or _TRAILING_UNIT.findall(heading)
    heading_units = [normalize_unit("".join(groups)) for groups in matches]
    if unit == "%":  # Also "wt%" and "% w/w".
        return any("%" in each and not re.search(r"% ?/", each) for each in heading_units)
    unit = normalize_unit(unit)
    # Case distinguishes units such as mM and mm, except in "RESIN (G)" and "volume_ml".
    if heading.isupper() or ("_" in heading and heading.islower()):
        return unit.casefold() in map(str.casefold, heading_units)
    return unit in heading_units


def _are_fractions(plain_values: Floats, percentages: Floats) -> bool:
    """Return whether `plain_values` resemble the fractions `percentages`, as 0.38 does 40%."""
    if not (plain_values.size and percentages.size):
        return False
    plain, fractions = np.fmin(*np.abs(plain_values)), np.fmin(*np.abs(percentages))
    if plain.max() > 1 >= fractions.max():
        return False
    # 10 is the geometric mean of the two possible ratios, 1 and 100.
    return bool(np.median(plain) < 10 * np.median(fractions))


def _shift_decimal(values: Floats, exponent: int) -> Floats:
    """Return `values * 10**exponent` without rounding error, so that 12.3 becomes 0.123."""
    shifted = [float(Decimal(repr(value)).scaleb(exponent)) for value in values.ravel().tolist()]
    return np.reshape(shifted, values.shape)
