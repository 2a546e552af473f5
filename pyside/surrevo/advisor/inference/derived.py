"""Detecting derived columns: descriptors, coded factors, products and ratios."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from surrevo.advisor.inference.dependence import (
    MIN_EXTRA_POINTS,
    compute_min_variance_weights,
    find_linear_dependencies,
    get_max_violations,
    select_inlier_rows,
)
from surrevo.advisor.inference.sums import find_shortest_decimal
from surrevo.arrays import Mask
from surrevo.domain.constraint import ValuesByName
from surrevo.domain.derived import FormulaParameter
from surrevo.domain.expression import Expression, format_expression, format_sum, quote_name
from surrevo.domain.precision import CONSTANT_RTOL, find_last_digit
from surrevo.objective import Array

MAX_FACTORS = 4
MAX_PASSES = 8
MIN_EXPONENT_RATIO = 0.8
"""Fitted exponents count as ±1 if min(abs) / max(abs) is at least this."""
MIN_APPROXIMATE_POINTS = 30
MAX_LOG_RESIDUAL = 0.08
"""Maximum standard deviation of a product's log residual, relative to that of its columns."""
MAX_ROUNDING_ERROR = 0.55
"""Maximum rounding error, in units of the last digit."""
MAX_CODED_LEVEL = 3
"""Maximum absolute value of a coded factor level."""


class DerivedColumn(NamedTuple):
    """A column that is a function of the columns `sources`, except in the rows `violations`."""

    name: str
    formula: str
    sources: list[str]
    violations: Mask
    is_certain: bool = True


def find_coded_columns(names: Sequence[str], x: Array) -> list[DerivedColumn]:
    """Return the coded factors, such as −1, 0, 1: affine transforms of another column of `x`."""
    is_coded = (np.abs(x).max(axis=0, initial=0) <= MAX_CODED_LEVEL) & (
        x.min(axis=0, initial=0) < 0
    )
    derived_columns = []
    for j in np.flatnonzero(is_coded).tolist():
        codes, level_count = x[:, j], len(np.unique(x[:, j]))
        resolution = find_last_digit(np.append(codes, 1 / 100))
        for k in np.flatnonzero(~is_coded).tolist():
            natural, (slope, intercept) = x[:, k], np.polyfit(codes, x[:, k], 1)
            # Both columns may be rounded, but the natural values only at axial points.
            natural_resolution = find_last_digit(natural) if level_count > MAX_CODED_LEVEL else 0
            tolerance = (abs(slope) * resolution + natural_resolution) / 2
            residual = (
                np.abs(intercept + slope * codes - natural).max()
                - CONSTANT_RTOL * np.abs(natural).max()
            )
            if (
                residual <= tolerance < abs(slope) / 2
                and len(np.unique(x[:, [j, k]], axis=0)) == level_count
            ):
                centred = format_sum({names[k]: 1}, -float(f"{intercept:.6g}"))
                formula = f"({centred}) / {slope:.6g}"
                derived_columns.append(
                    DerivedColumn(names[j], formula, [names[k]], np.zeros(len(x), bool))
                )
                break
    return derived_columns


def find_lookup_columns(
    key: str, others: Collection[str], values: ValuesByName, is_distinct: Mask, min_odds: float
) -> list[DerivedColumn]:
    """Return the columns in `others` that are functionally dependent on column `key`.

    Args:
        key: The name of the key column.
        others: The names of the columns to test.
        values: Each column's values.
        is_distinct: True for one row of each replicate group.
        min_odds: The odds against independence that the columns must exceed together.
    """
    keys, key_codes = np.unique(values[key], return_inverse=True)
    derived_columns, total_log_odds = [], 0.0
    for name in others:
        levels, level_codes = np.unique(values[name], return_inverse=True)
        if len(levels) > len(keys) + get_max_violations(len(key_codes)):
            continue
        counts = np.zeros((len(keys), len(levels)))
        np.add.at(counts, (key_codes[is_distinct], level_codes[is_distinct]), 1)
        modal_levels, modal_counts = counts.argmax(axis=1), counts.max(axis=1)
        violations = modal_levels[key_codes] != level_codes
        violation_count = int(violations[is_distinct].sum())
        frequencies = counts.sum(axis=0) / counts.sum()
        log_odds = -float((modal_counts - 1) @ np.log(frequencies[modal_levels]))
        log_odds -= violation_count * math.log(counts.sum())
        # Few rows may deviate from their key's modal level.
        is_functional = violation_count <= (get_max_violations(int(counts.sum())) + 1) // 2
        # A second level that repeats under one key is intentional, not a typo.
        is_functional &= bool((np.sort(counts, axis=1)[:, -2:-1] <= 1).all())
        is_functional &= bool((modal_counts >= 3 * (counts.sum(axis=1) - modal_counts)).all())
        if (
            is_functional
            and log_odds > (math.log(min_odds) if violation_count else 2)
            and np.ptp(modal_levels)
        ):
            derived_columns.append(
                DerivedColumn(name, f"lookup({quote_name(key)})", [key], violations)
            )
            total_log_odds += log_odds
    return derived_columns if total_log_odds > math.log(min_odds) else []


def find_product_columns(
    names: Sequence[str], x: Array, excluded: Collection[str]
) -> list[DerivedColumn]:
    """Return the columns that are products or ratios of others, except those in `excluded`."""
    derived_columns: dict[str, DerivedColumn] = {}
    # Logarithms need positive values, so each pattern of zeros gets a separate pass.
    is_positive = x > 0
    # If a column has few zeros, drop those rows and keep the column.
    has_few_zeros = (~is_positive).sum(axis=0) <= len(x) // (4 * x.shape[1] + 1)
    is_positive &= is_positive[:, has_few_zeros].all(axis=1, keepdims=True)
    patterns = {column.tobytes(): column for column in is_positive.T if column.any()}
    for rows in sorted(patterns.values(), key=lambda rows: -rows.sum())[:MAX_PASSES]:
        is_usable = is_positive[rows].all(axis=0)
        indices = [
            j for j, name in enumerate(names) if is_usable[j] and name not in derived_columns
        ]
        if not 2 <= len(indices) <= rows.sum() - MIN_EXTRA_POINTS:
            continue
        log_x = np.log(x[rows][:, indices])
        log_x = log_x[select_inlier_rows(log_x)]
        columns = {names[j]: x[:, j] for j in indices}
        for derived in find_linear_dependencies(
            log_x, partial(_fit_product, columns, log_x, excluded)
        ):
            used_sources = {name for other in derived_columns.values() for name in other.sources}
            if derived.name not in {
                *used_sources,
                *derived_columns,
            } and derived_columns.keys().isdisjoint(derived.sources):
                derived_columns[derived.name] = derived
    return list(derived_columns.values())


def _fit_product(
    columns: ValuesByName, log_x: Array, excluded: Collection[str], members: list[int]
) -> DerivedColumn | None:
    """Fit a product with exponents ±1 to the columns `members`. Return None if it does not fit."""
    magnitudes = np.abs(compute_min_variance_weights(log_x[:, members]))
    if magnitudes.min() < MIN_EXPONENT_RATIO * magnitudes.max():
        # Drop columns that only reduce the residual, with small non-integer exponents.
        effects = magnitudes * log_x[:, members].std(axis=0)
        members = [
            j for j, effect in zip(members, effects, strict=True) if effect > 0.1 * effects.max()
        ]
    names, log_x = [list(columns)[j] for j in members], log_x[:, members]
    exponents = compute_min_variance_weights(log_x)
    if (
        not 2 <= len(members) <= MAX_FACTORS + 1
        or np.abs(exponents).min() < MIN_EXPONENT_RATIO * np.abs(exponents).max()
    ):
        return None
    signs = np.sign(exponents)
    offset = float(np.median(log_x @ signs))
    residual = np.abs(log_x @ signs - offset)
    resolutions = np.array([find_last_digit(columns[name]) for name in names])
    rounding_error = np.exp(-log_x) @ resolutions / 2 + 1e-5
    is_exact = (residual <= 1.2 * rounding_error + np.median(rounding_error) / 2).all()
    is_close = residual.std() < MAX_LOG_RESIDUAL * (
        2 * log_x.std(axis=0).min() if is_exact else np.median(log_x.std(axis=0))
    )
    if not is_close or not (
        is_exact or (len(log_x) >= MIN_APPROXIMATE_POINTS and len(members) > 2)
    ):
        return None

    # The derived column was computed last, so the residual matches its own rounding error.
    max_errors = (residual[:, None] * np.exp(log_x)).max(axis=0)
    errors = max_errors / np.where(resolutions, resolutions, np.inf)
    eligible = [k for k, name in enumerate(names) if name not in excluded]
    if not eligible:
        return None
    has_unique_sign = np.abs(signs.sum() - signs) == len(names) - 1
    rounded_resolutions = np.where(errors > 1 / 4, resolutions, np.inf)
    k = min(
        eligible,
        key=lambda k: (
            max(errors[k], MAX_ROUNDING_ERROR),
            rounded_resolutions[k],
            not has_unique_sign[k],
            -k,
        ),
    )
    factors = np.exp(offset * signs[k] + np.array([-1, 0, 1]) * np.median(residual))
    factor = find_shortest_decimal(factors, factors[1])
    terms = [(bool(signs[k] == signs[j]), name) for j, name in enumerate(names) if j != k]
    tree: Expression = factor
    for is_divisor, name in sorted(terms, key=lambda term: term[0]):
        tree = name if tree == 1 and not is_divisor else (tree, "*/"[is_divisor], name)
    formula, observed = FormulaParameter(names[k], tree), columns[names[k]]
    tolerance = 2 * (residual.max() + np.median(rounding_error)) * np.abs(observed) + resolutions[k]
    violations = ~(np.abs(formula.evaluate(columns) - observed) <= tolerance)
    if violations.sum() > get_max_violations(len(observed)):
        return None
    return DerivedColumn(
        formula.name, format_expression(tree), formula.sources, violations & is_exact
    )
