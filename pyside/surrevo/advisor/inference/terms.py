"""Detecting the columns of a regression model: powers and interactions of other columns."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, product

import numpy as np

from surrevo.advisor.inference.dependence import MIN_EXTRA_POINTS
from surrevo.advisor.inference.derived import DerivedColumn
from surrevo.arrays import sample_indices
from surrevo.domain.expression import Expression, format_expression
from surrevo.domain.precision import find_last_digit
from surrevo.objective import Array

MAX_DEGREE, MAX_MONOMIALS = 5, 2_000
"""Degrees above 2 are searched while they have at most `MAX_MONOMIALS` monomials."""
MAX_SCREENING_ROWS = 100
MIN_CORRELATION = 0.999
MAX_RESOLUTION = 0.01
"""Relative to a column's range. A coarser last digit means exact levels, and not rounding."""
MAX_RESIDUAL_RATIO = 0.2
"""Maximum residual of a term, relative to that of a linear fit to its sources."""
MIN_ODDS = 100
"""Minimum odds against a chance match, per monomial and column, unless the heading names it."""
MIN_POSITIVE_ROWS = 10
"""With this many positive rows, `find_product_columns` can tell a product from a ratio."""

type Monomial = tuple[int, ...]
"""The column index of each factor. A power repeats an index."""


def find_term_columns(
    names: Sequence[str], x: Array, excluded: Collection[str]
) -> list[DerivedColumn]:
    """Return the columns of `x` that are affine in a power or a product of other columns.

    The factors may be signed, and may be centred. In a fractional factorial design a true factor
    equals a product too, as in D = ABC. That relation is reversible (A = BCD), so a reversible
    relation only counts if the column's heading names its factors.

    Args:
        names: One for each column of `x`.
        x: Shape (n, d), with no constant column.
        excluded: Columns that may be factors, but not terms.
    """
    if len(names) < 2 or len(points := np.unique(x, axis=0)) <= MIN_EXTRA_POINTS:
        return []
    monomials = _list_monomials(points)
    matches = list(_screen_monomials(points, monomials))
    targets_by_members: dict[frozenset[int], set[int]] = {}
    for j, monomial, _ in matches:
        targets_by_members.setdefault(frozenset((j, *monomial)), set()).add(j)

    def is_named(j: int, monomial: Monomial) -> bool:
        return _is_term_heading(names[j], [names[k] for k in monomial])

    def is_identifiable(j: int, monomial: Monomial, centres: Array) -> bool:
        members = points[:, [j, *monomial]]
        is_positive_product = (
            len({*monomial}) > 1
            and not centres.any()
            and members.min() >= 0
            and (members > 0).all(axis=1).sum() >= MIN_POSITIVE_ROWS
        )
        counts = np.unique(points[:, j], return_counts=True)[1]
        test_count = len(names) * sum(len(g) for g in monomials if len(g[0]) <= len(monomial))
        return (
            not is_positive_product
            and len(targets_by_members[frozenset((j, *monomial))]) == 1
            and -counts @ np.log(counts / len(points)) > math.log(MIN_ODDS * test_count)
        )

    terms: dict[str, DerivedColumn] = {}
    ancestors: dict[int, set[int]] = {}
    # Prefer named terms, then factors on the left, which are least likely to be terms themselves.
    for j, monomial, centres in sorted(
        (m for m in matches if is_named(*m[:2]) or is_identifiable(*m)),
        key=lambda m: (not is_named(*m[:2]), max(m[1]), len(m[1]), -m[0]),
    ):
        factors = {*monomial}.union(*(ancestors.get(k, ()) for k in monomial))
        if names[j] in excluded or j in ancestors or j in factors:
            continue
        if expression := _fit_term(names, points, j, monomial, centres):
            ancestors = {k: each | factors if j in each else each for k, each in ancestors.items()}
            ancestors[j] = factors
            sources = [names[k] for k in dict.fromkeys(monomial)]
            terms[names[j]] = DerivedColumn(
                names[j], format_expression(expression), sources, np.zeros(len(x), bool)
            )
    return [terms[name] for name in names if name in terms]


def _list_monomials(points: Array) -> list[list[Monomial]]:
    """Return the monomials of each degree. A power of a two-level column is only a copy of it."""
    indices = range(points.shape[1])
    multilevel = [j for j in indices if len(np.unique(points[:, j])) > 2]
    monomials = []
    for degree in range(2, MAX_DEGREE + 1):
        powers: list[Monomial] = [(j,) * degree for j in multilevel if degree <= 3]
        is_searched = degree == 2 or math.comb(len(indices), degree) <= MAX_MONOMIALS
        monomials.append([*powers, *(combinations(indices, degree) if is_searched else ())])
    return [each for each in monomials if each]


def _screen_monomials(
    points: Array, monomials: list[list[Monomial]]
) -> Iterator[tuple[int, Monomial, Array]]:
    """Yield (column index, monomial, column centres) wherever the two are nearly collinear."""

    def normalize_columns(values: Array) -> Array:
        centred = values - values.mean(axis=0)
        norms = np.linalg.norm(centred, axis=0)
        return centred / np.where(norms > 1e-9, norms, np.inf)

    sample, spans = points[sample_indices(len(points), MAX_SCREENING_ROWS)], np.ptp(points, axis=0)
    targets = normalize_columns(sample / spans)
    midranges = points.min(axis=0) + spans / 2
    for centres in (np.zeros(len(spans)), midranges, points.mean(axis=0)):
        scaled = (sample - centres) / spans
        for group in monomials:
            correlations = normalize_columns(scaled[:, group].prod(axis=2)).T @ targets
            for index, j in np.argwhere(np.abs(correlations) > MIN_CORRELATION).tolist():
                if j not in group[index]:
                    yield j, group[index], centres


def _fit_term(
    names: Sequence[str], points: Array, j: int, monomial: Monomial, centres: Array
) -> Expression | None:
    """Return column `j` in terms of `monomial`, or None unless it fits within rounding error."""

    def get_rounding_error(k: int) -> float:
        span = float(np.ptp(points[:, k]))
        return max(min(find_last_digit(points[:, k]), MAX_RESOLUTION * span), 1e-6 * span) / 2

    observed, factors = points[:, j], points[:, monomial] - centres[[*monomial]]
    values, errors = factors.prod(axis=1), np.array([*map(get_rounding_error, monomial)])
    deviations = (values - values.mean()) / (span := np.ptp(values))
    fitted_slope = float(deviations @ observed / (deviations @ deviations) / span)
    propagated = (np.abs(factors) + errors).prod(axis=1) - np.abs(values)
    tolerance = get_rounding_error(j) + abs(fitted_slope) * propagated
    design = np.column_stack([np.ones(len(points)), factors / np.ptp(factors, axis=0)])
    linear_residual = observed - design @ np.linalg.lstsq(design, observed)[0]
    max_residual = MAX_RESIDUAL_RATIO * np.abs(linear_residual).max() - 1e-9 * np.ptp(observed)
    # Use the shortest coefficients that fit.
    for digits, has_intercept in product((1, 2, 3, 4, 6), (False, True)):
        slope = float(f"{fitted_slope:.{digits}g}")
        intercept = float(f"{np.mean(observed - slope * values):.6g}") if has_intercept else 0.0
        residual = np.abs(observed - slope * values - intercept)
        if (residual <= np.minimum(1.2 * tolerance, max_residual)).all():
            return _build_expression(names, monomial, centres, slope, intercept)
    return None


def _build_expression(
    names: Sequence[str], monomial: Monomial, centres: Array, slope: float, intercept: float
) -> Expression:
    def add_constant(expression: Expression, constant: float) -> Expression:
        magnitude = float(f"{abs(constant):.9g}")
        return (expression, "+-"[constant < 0], magnitude) if constant else expression

    expression: Expression = slope
    for k in dict.fromkeys(monomial):
        factor = add_constant(names[k], -float(centres[k]))
        if (exponent := monomial.count(k)) > 1:
            factor = (factor, "**", float(exponent))
        expression = factor if expression == 1 else (expression, "*", factor)
    return add_constant(expression, intercept)


def _is_term_heading(heading: str, factor_headings: Sequence[str]) -> bool:
    """Return whether `heading` consists of its factors' headings, as "AB" or "temp x time" do."""

    def split_words(text: str) -> list[str]:
        return re.findall(r"[^\W_]+", re.sub(r"(?<=\w) ?[(\[].*?[)\]]", "", text).casefold())

    key = "".join(split_words(heading))
    words = [split_words(each) for each in dict.fromkeys(factor_headings)]
    # A factor is named by its whole heading, or by a word that no other factor has.
    aliases = [
        {"".join(own), *(w for w in own if w.isalpha() and sum(w in o for o in words) == 1)}
        for own in words
    ]
    filler = r"(?:[23²³]|sq|squared?|cubed?)+" if len(words) == 1 else r"(?:x|by|int|interaction)*"
    for chosen in product(*aliases):
        remainder = key
        for alias in sorted(chosen, key=len, reverse=True):
            if not alias or alias not in remainder:
                break
            remainder = remainder.replace(alias, "", 1)
        else:
            if re.fullmatch(filler, remainder) or (len(words) == 1 and remainder == chosen[0]):
                return True
    return False
