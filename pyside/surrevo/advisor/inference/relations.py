"""Finding the formulas and constraints that the rows satisfy, and the rows that violate them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from surrevo.advisor.inference.dependence import MAX_ROWS
from surrevo.advisor.inference.derived import (
    DerivedColumn,
    find_coded_columns,
    find_lookup_columns,
    find_product_columns,
)
from surrevo.advisor.inference.level_codes import find_code_lookups, find_numbered_codes
from surrevo.advisor.inference.sums import InferredSum, find_bands, find_sums
from surrevo.advisor.inference.terms import find_term_columns
from surrevo.advisor.inference.zeros import (
    ConstraintDescriptions,
    find_cardinality_constraint,
    find_conditional_dose,
    find_joint_zero_constraints,
    find_semicontinuous_constraint,
)
from surrevo.arrays import Mask, get_duplicate_group_ids, sample_indices
from surrevo.domain.expression import format_sum
from surrevo.domain.parameter import Parameter
from surrevo.objective import Array

MAX_NUMERIC_KEY_LEVELS = 60
"""Maximum number of distinct values of a numeric lookup key."""
MIN_CATEGORICAL_KEY_ODDS, MIN_NUMERIC_KEY_ODDS = 100, 10_000
"""Minimum odds against independence, per column pair.

A numeric key needs more evidence, because it restricts the parameter to its observed values.
"""


class ColumnRelations(NamedTuple):
    """The dependencies between parameter columns."""

    derived_columns: list[DerivedColumn]
    sums: list[InferredSum]
    dependents_by_key: dict[str, list[str]]
    """The columns that are functionally dependent on each key, whether derived or not."""


def find_column_relations(
    parameters: Sequence[Parameter], x: Array, settable: Collection[str]
) -> ColumnRelations:
    """Find the derived columns and constant sums among `parameters`.

    Args:
        parameters: One for each column of `x`.
        x: The encoded values, shape (n, d).
        settable: Columns that must not be treated as derived.
    """
    values = {parameter.name: column for parameter, column in zip(parameters, x.T, strict=True)}
    level_counts = {name: len(np.unique(column)) for name, column in values.items()}
    free = {
        parameter.name: parameter for parameter in parameters if level_counts[parameter.name] > 1
    }
    is_distinct = np.zeros(len(x), bool)
    is_distinct[np.unique(get_duplicate_group_ids(x), return_index=True)[1]] = True
    derived_columns: list[DerivedColumn] = []
    dependents_by_key: dict[str, list[str]] = {}

    def get_numeric_columns() -> tuple[list[str], Array]:
        names = [name for name, parameter in free.items() if not parameter.levels]
        return names, np.reshape([values[name] for name in names], (len(names), len(x))).T

    def add_derived(matches: list[DerivedColumn]) -> None:
        for derived in [derived for derived in matches if derived.name not in settable]:
            derived_columns.append(derived)
            del free[derived.name]

    def add_lookups(keys: list[str], min_odds: float, paired: Collection[set[str]] = ()) -> None:
        for key in sorted(keys, key=lambda name: -level_counts[name]):
            if key not in free:
                continue
            fixed = {key, *(name for derived in derived_columns for name in derived.sources)}
            others = [name for name in free if name not in fixed and {name, key} not in paired]
            matches = find_lookup_columns(
                key, others, values, is_distinct, min_odds * len(free) * len(keys)
            )
            dependents_by_key[key] = [derived.name for derived in matches]
            # Descriptors mostly differ between levels, whereas true parameters repeat.
            descriptors = [
                match for match in matches if 2 * level_counts[match.name] > level_counts[key] + 1
            ]
            is_certain = bool(free[key].levels) and 2 * len(descriptors) >= len(matches)
            matches = [
                match
                for match in matches
                if free[key].levels or level_counts[match.name] == level_counts[key]
            ]
            add_derived([derived._replace(is_certain=is_certain) for derived in matches])

    names, numeric_x = get_numeric_columns()
    add_derived(find_coded_columns(names, numeric_x))
    add_derived(find_numbered_codes(*get_numeric_columns()))
    add_derived(find_code_lookups(list(free.values()), values, is_distinct))
    # A term may be the product of coded columns, which are derived themselves.
    assigned = {name for each in derived_columns for name in (each.name, *each.sources)}
    add_derived(find_term_columns(names, numeric_x, {*settable, *assigned}))
    add_lookups(
        [name for name, parameter in free.items() if parameter.levels], MIN_CATEGORICAL_KEY_ODDS
    )
    sums = find_sums(*get_numeric_columns())
    add_derived(
        find_product_columns(
            *get_numeric_columns(),
            {*settable, *(n for inferred_sum in sums for n in inferred_sum.weights)},
        )
    )
    max_key_levels = min(MAX_NUMERIC_KEY_LEVELS, int(is_distinct.sum()) // 2)
    keys = [name for name in get_numeric_columns()[0] if 2 < level_counts[name] <= max_key_levels]
    add_lookups(keys, MIN_NUMERIC_KEY_ODDS, [{*inferred_sum.weights} for inferred_sum in sums])

    sums = [inferred_sum for inferred_sum in sums if inferred_sum.weights.keys() <= free.keys()]
    for inferred_sum in [inferred_sum for inferred_sum in sums if inferred_sum.total_column]:
        name = str(inferred_sum.total_column)
        other_sums = [other for other in sums if other is not inferred_sum]
        if name not in settable and not any(name in other.weights for other in other_sums):
            terms = {
                n: -w / inferred_sum.weights[name]
                for n, w in inferred_sum.weights.items()
                if n != name
            }
            add_derived(
                [DerivedColumn(name, format_sum(terms), list(terms), inferred_sum.violations)]
            )
            sums = other_sums
    return ColumnRelations(derived_columns, sums, dependents_by_key)


def find_constraints(
    parameters: Sequence[Parameter], x: Array, sums: list[InferredSum]
) -> tuple[list[tuple[str, str, Mask]], ConstraintDescriptions]:
    """Find the constraints that the rows of `x` satisfy.

    Returns:
        The hard constraints as (expression, description, violation mask), and the soft ones.
    """
    values = {parameter.name: column for parameter, column in zip(parameters, x.T, strict=True)}
    numeric_indices = [
        j for j, parameter in enumerate(parameters) if parameter.varies and not parameter.levels
    ]
    names = [parameters[j].name for j in numeric_indices]
    amounts = np.unique(x, axis=0)[:, numeric_indices]
    hard = [(inferred_sum.text, "", inferred_sum.violations) for inferred_sum in sums]
    soft = find_joint_zero_constraints(names, amounts)
    for inferred_sum in sums:
        components = list(inferred_sum.weights)
        soft |= find_cardinality_constraint(
            components, amounts[:, [names.index(name) for name in components]]
        )
    for j in numeric_indices:
        keys = [key for key in parameters if key.levels and key.varies]
        dose_constraints = [
            find_conditional_dose(key, values[key.name], parameters[j], x[:, j]) for key in keys
        ]
        hard += filter(None, dose_constraints)
        soft |= (
            {} if any(dose_constraints) else find_semicontinuous_constraint(parameters[j], x[:, j])
        )
    # One component of each sum is determined by the others.
    redundant = {max(inferred_sum.weights, key=names.index) for inferred_sum in sums}
    independent = [j for j in numeric_indices if parameters[j].name not in redundant]
    rows = x[sample_indices(len(x), MAX_ROWS)]
    return hard, soft | find_bands([parameters[j].name for j in independent], rows[:, independent])
