"""Detecting the columns that only restate a factor's level, as "+", "high" or -1."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from surrevo.advisor.inference.dependence import get_max_violations
from surrevo.advisor.inference.derived import MAX_CODED_LEVEL, DerivedColumn
from surrevo.advisor.inference.headings import is_parameter_heading, split_heading
from surrevo.advisor.inference.terms import find_term_columns
from surrevo.arrays import Mask
from surrevo.domain.constraint import ValuesByName
from surrevo.domain.expression import format_sum, quote_name
from surrevo.domain.parameter import Parameter
from surrevo.objective import Array

MIN_POINTS = 8
"""Minimum number of distinct rows for a numeric code, which a true factor could resemble."""
MAX_NUMBERED_LEVELS = 5
MIN_GROUP_ROWS = 5
"""Minimum number of rows in each group that has a coding of its own."""
_LEVEL_WORDS = (
    "l lo low lower min minus 0 m med medium mid middle c center centre h hi high upper max plus "
    "1 a α alpha"
)
_SIGNS = "+-−–"


def find_code_lookups(
    parameters: Sequence[Parameter], values: ValuesByName, is_distinct: Mask
) -> list[DerivedColumn]:
    """Return the code columns whose levels map one to one to those of another column.

    Signs and words such as "low" may restate any factor. Signed numbers may restate a category:
    `find_coded_columns` has a formula for those that restate a number.

    Args:
        parameters: The columns to examine.
        values: Each column's encoded values.
        is_distinct: True for one row of each replicate group.
    """
    point_count = int(is_distinct.sum())
    text_codes = [each.name for each in parameters if _has_code_levels(each)]
    numeric_codes = [
        each.name
        for each in parameters
        if not each.levels and point_count >= MIN_POINTS and _is_signed_code(values[each.name])
    ]
    derived_columns = []
    for name in text_codes + numeric_codes:
        level_indices, levels = pd.factorize(values[name])
        if len(levels) >= point_count or (name in numeric_codes and len(levels) > MAX_CODED_LEVEL):
            continue
        for source in parameters:
            if (
                source.name not in text_codes
                and (source.levels or name in text_codes)
                and np.array_equal(pd.factorize(values[source.name])[0], level_indices)
            ):
                formula, violations = (
                    f"lookup({quote_name(source.name)})",
                    np.zeros_like(is_distinct),
                )
                derived_columns.append(DerivedColumn(name, formula, [source.name], violations))
                break
    return derived_columns


def find_numbered_codes(names: Sequence[str], x: Array) -> list[DerivedColumn]:
    """Return the columns of `x` that number another's evenly spaced levels, from 0 or 1.

    A proportional pair, such as equivalents and mass, is left to `find_product_columns`.
    """
    levels = [np.unique(column) for column in x.T]
    is_numbered = [
        len(each) <= MAX_NUMBERED_LEVELS and each[0] in (0, 1) and (np.diff(each) == 1).all()
        for each in levels
    ]
    if not any(is_numbered) or len(np.unique(x, axis=0)) < MIN_POINTS:
        return []
    derived_columns = []
    for j in [
        j for j, name in enumerate(names) if is_numbered[j] and not is_parameter_heading(name)
    ]:
        for k, source_levels in enumerate(levels):
            if is_numbered[k] or len(source_levels) != len(levels[j]):
                continue
            step = source_levels[1] - source_levels[0]
            origin, atol = source_levels[0] - step * levels[j][0], 1e-6 * step
            if abs(origin) > atol and np.allclose(origin + step * x[:, j], x[:, k], 0, atol):
                formula = f"({format_sum({names[k]: 1}, -float(f'{origin:.9g}'))}) / {step:.9g}"
                derived_columns.append(
                    DerivedColumn(names[j], formula, [names[k]], np.zeros(len(x), bool))
                )
                break
    return derived_columns


def find_sign_interactions(
    parameters: Sequence[Parameter], values: ValuesByName
) -> dict[str, list[str]]:
    """Return the factors of each column of signs that is their product, as "AB" of "A" and "B"."""
    names = [each.name for each in parameters if len(each.levels) == 2 and _has_code_levels(each)]
    if not (names := [name for name in names if np.ptp(values[name])]):
        return {}
    x = np.column_stack([2 * values[name] - 1 for name in names])
    return {term.name: term.sources for term in find_term_columns(names, x, ())}


def find_inexact_codes(
    values: Mapping[str, Array], numeric_names: Collection[str], candidates: Collection[str]
) -> dict[str, str]:
    """Find the signed codes that increase with another column, although no formula gives them.

    Such a code is rounded, has a typo, or has another centre for each level of a category.

    Args:
        values: Each column's encoded values, in table order.
        numeric_names: The columns that are not categories.
        candidates: The columns that may be codes.

    Returns:
        The name of the source column of each code.
    """
    names = [name for name in values if name in numeric_names]
    codes = [name for name in names if _is_signed_code(values[name])]
    if not codes or (row_count := len(values[codes[0]])) < MIN_POINTS:
        return {}
    groupings = [np.zeros(row_count)] + [
        column
        for name, column in values.items()
        if name not in numeric_names
        and np.unique(column, return_counts=True)[1].min() >= MIN_GROUP_ROWS
    ]
    factors = [n for n in names if n not in codes and 4 * len(np.unique(values[n])) < 3 * row_count]
    sources = {}
    for code, factor in ((c, f) for c in codes if c in candidates for f in factors):
        # A discrete outcome can increase with a dominant factor, but it would follow that factor.
        is_plausible = (
            names.index(factor) < names.index(code)
            or is_parameter_heading(factor)
            or not {*split_heading(factor)}.isdisjoint(split_heading(code))
        )
        if (
            is_plausible
            and code not in sources
            and any(_is_increasing(values[factor], values[code], each) for each in groupings)
        ):
            sources[code] = factor
    return sources


def _has_code_levels(parameter: Parameter) -> bool:
    """Return whether the levels are signs such as "+" and "-a", or words such as "low" and "H"."""
    texts = [str(level).casefold() for level in parameter.levels]
    words = {text.strip(_SIGNS) for text in texts}
    has_signs = any(text.startswith(tuple(_SIGNS)) for text in texts)
    has_extremes = not words.isdisjoint(("l", "lo", "low", "lower", "min", "minus"))
    return (has_signs or has_extremes) and words <= {"", *_LEVEL_WORDS.split()}


def _is_signed_code(values: Array) -> bool:
    return bool(-MAX_CODED_LEVEL <= values.min() < 0 < values.max() <= MAX_CODED_LEVEL)


def _is_increasing(factor: Array, code: Array, groups: Array) -> bool:
    """Return whether `code` is an increasing function of `factor` in each group, but for typos."""
    violation_count, repeat_count = 0, 0
    for group in np.unique(groups):
        rows = groups == group
        levels, indices = np.unique(factor[rows], return_inverse=True)
        medians = pd.Series(code[rows]).groupby(indices).median().to_numpy()
        if (np.diff(medians) < 0).any() or not medians[0] < 0 < medians[-1]:
            return False
        violation_count += int((medians[indices] != code[rows]).sum())
        repeat_count += int(rows.sum()) - len(levels)
    return violation_count <= get_max_violations(len(code)) and repeat_count >= MIN_GROUP_ROWS
