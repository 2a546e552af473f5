"""Inferring constraints from the pattern of zeros in a table."""

import math
from collections.abc import Sequence

import numpy as np

from surrevo.advisor.inference.dependence import get_max_violations
from surrevo.advisor.loading.columns import ABSENT_LEVEL
from surrevo.arrays import Mask
from surrevo.domain.expression import quote_name
from surrevo.domain.levels import format_level
from surrevo.domain.parameter import Parameter
from surrevo.formatting import format_number
from surrevo.objective import Array

SIGNIFICANCE_LEVEL = 0.002

type ConstraintDescriptions = dict[str, str]
"""Maps each constraint expression to its description for the user."""


def find_absent_level(parameter: Parameter, codes: Array, is_absent: Mask) -> int | None:
    """Return the level of `parameter` that coincides with `is_absent`, or None.

    The level must have a name such as "none", or the association must be exclusive and significant.
    """
    if not is_absent.any() or is_absent.all():
        return None
    level = int(np.bincount(codes[is_absent].astype(int)).argmax())
    at_level = codes == level
    violation_count = int((at_level & ~is_absent).sum())
    if violation_count > min((get_max_violations(len(codes)) + 1) // 2, int(at_level.sum()) // 5):
        return None
    if (
        format_level(parameter.levels[level])
        .casefold()
        .startswith((ABSENT_LEVEL, "no ", "without"))
    ):
        return level
    is_exclusive = (is_absent & ~at_level).sum() <= get_max_violations(len(codes)) // 2
    combination_count = _count_combinations(at_level)
    return (
        level
        if is_exclusive
        and combination_count
        > len(parameter.levels) * len(codes) ** violation_count / SIGNIFICANCE_LEVEL
        else None
    )


def find_conditional_dose(
    key: Parameter, codes: Array, dose: Parameter, amounts: Array
) -> tuple[str, str, Mask] | None:
    """Find the constraint that `dose` is 0 at one level of `key`.

    Returns:
        The expression, its description and a mask of its violations, or None.
    """
    level = find_absent_level(key, codes, amounts == 0) if dose.low == 0 else None
    if level is None:
        return None
    additive, absent_level, amount = map(quote_name, (key.name, key.format_value(level), dose.name))
    minimum = format_number(amounts[codes != level].min())
    expression = (
        f"{additive} == {absent_level} and {amount} == 0 "
        f"or {additive} != {absent_level} and {amount} >= {minimum}"
    )
    description = f"{dose.name} is 0 where {key.name} is {key.format_value(level)}"
    return expression, description, (codes == level) & (amounts != 0)


def find_semicontinuous_constraint(parameter: Parameter, amounts: Array) -> ConstraintDescriptions:
    """Return the constraint "0 or at least a minimum", if `amounts` have a gap above 0."""
    positive = amounts[amounts > 0]
    doses = np.unique(positive)
    if (
        parameter.low != 0
        or parameter.linear_threshold
        or len(doses) < 2
        or len(amounts) - len(positive) < 2
    ):
        return {}
    minimum = float(np.quantile(positive, 0.03, method="lower"))
    # Among evenly spaced levels, 0 is only the lowest level.
    gap_ratio = minimum / np.median(np.diff(doses))
    if minimum < 0.02 * parameter.high or gap_ratio < (
        1.5 if minimum > 0.2 * parameter.high else 2.5
    ):
        return {}
    name = quote_name(parameter.name)
    expression = f"{name} == 0 or {name} >= {format_number(minimum)}"
    return {expression: f"{parameter.name} 0 or at least {parameter.format_value(minimum)}"}


def find_joint_zero_constraints(names: Sequence[str], amounts: Array) -> ConstraintDescriptions:
    """Return a constraint for each group of columns that are 0 in exactly the same rows."""
    groups: dict[bytes, dict[str, float]] = {}
    for name, column in zip(names, amounts.T, strict=True):
        if (
            column.min() == 0
            and _count_combinations(column == 0) > len(names) ** 2 / SIGNIFICANCE_LEVEL**2
        ):
            groups.setdefault((column == 0).tobytes(), {})[name] = column[column > 0].min()
    constraints = {}
    for minima in [group for group in groups.values() if len(group) > 1]:
        absent = " and ".join(f"{quote_name(name)} == 0" for name in minima)
        present = " and ".join(
            f"{quote_name(name)} >= {format_number(minima[name])}" for name in minima
        )
        constraints[f"{absent} or {present}"] = f"{' and '.join(minima)} 0 only together"
    return constraints


def find_cardinality_constraint(names: Sequence[str], amounts: Array) -> ConstraintDescriptions:
    """Return "at most k are nonzero", if independent components would often exceed k."""
    is_nonzero = amounts != 0
    max_count, count_pmf = int(is_nonzero.sum(axis=1).max()), np.ones(1)
    for frequency in is_nonzero.mean(axis=0):
        count_pmf = np.convolve(count_pmf, [1 - frequency, frequency])
    fraction_at_max = (is_nonzero.sum(axis=1) == max_count).mean()
    if (
        len(amounts) * count_pmf[max_count + 1 :].sum() < 15
        or fraction_at_max < 0.4
        or max_count < 2
    ):
        return {}
    expression = f"nonzero({', '.join(map(quote_name, names))}) <= {max_count}"
    return {expression: f"at most {max_count} of {', '.join(names)}"}


def _count_combinations(mask: Mask) -> int:
    """Return the binomial coefficient C(len(mask), k) for the rarer value's count k, at most 50."""
    return math.comb(len(mask), min(int(mask.sum()), int((~mask).sum()), 50))
