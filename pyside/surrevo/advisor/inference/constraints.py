"""Adding inferred constraints and derived parameters to a setup."""

from collections.abc import Collection, Iterator

import numpy as np

from surrevo.advisor.inference.builder import SetupBuilder
from surrevo.advisor.inference.outliers import InvalidCell
from surrevo.advisor.inference.relations import find_column_relations, find_constraints
from surrevo.advisor.inference.sums import find_sums
from surrevo.advisor.loading.dataset import Dataset
from surrevo.arrays import Mask
from surrevo.config.tokens import find_named_columns, parse_lookup_key
from surrevo.domain.constraint import LinearConstraint


def infer_constraints(
    builder: SetupBuilder, dataset: Dataset, declared: Collection[str]
) -> list[InvalidCell]:
    """Infer the options `derived`, `rules` and `soft_rules`.

    Args:
        builder: Receives the options, roles and questions.
        dataset: The trials to infer from.
        declared: Columns with a declared role. Only a certain formula applies to them.

    Returns:
        The cells that violate an inferred formula or hard constraint.
    """
    options, invalid_cells, uncontrolled = builder.options, [], {*dataset.nuisance_names}
    free_indices = [j for j, name in enumerate(dataset.names) if builder.roles[name] != "derived"]
    parameters, x = [dataset.parameters[j] for j in free_indices], dataset.x[:, free_indices]
    derived_columns, sums, _ = find_column_relations(
        parameters, x, [*options.get("settable", ()), *uncontrolled]
    )
    for name, formula, sources, violations, is_certain in derived_columns:
        if name in declared and not (is_certain and uncontrolled.isdisjoint(sources)):
            continue
        if not uncontrolled.isdisjoint(sources):
            uncontrolled.add(name)
            builder.set_role(name, "ignored", "it follows a nuisance", is_ambiguous=not is_certain)
            continue
        if name not in declared and _is_restrictive_label(dataset, name, sources[0]):
            builder.set_role(name, "ignored", f"it only labels the levels of {sources[0]}")
            continue
        reason = f"the rows have {name} = {formula}"
        if parse_lookup_key(formula):
            reason = f"it has one value for each {sources[0]}"
        builder.set_entry("derived", name, formula, reason)
        invalid_cells += _list_violations(name, f"{name} = {formula}", violations)
        if name not in options.get("inputs", ()):
            is_ambiguous = not is_certain and options.get("keep_sums", True)
            builder.set_role(name, "derived", reason, is_ambiguous=is_ambiguous)
    independent = [
        k
        for k, parameter in enumerate(parameters)
        if builder.roles[parameter.name] == "input"
        and parameter.name not in options.get("derived", ())
    ]
    sums = [each for each in sums if uncontrolled.isdisjoint(each.weights)]
    hard, soft = find_constraints([parameters[k] for k in independent], x[:, independent], sums)
    options["rules"] = [expression for expression, _, _ in hard]
    builder.reasons["rules"] = {
        expression: description for expression, description, _ in hard if description
    }
    if "soft_rules" not in options:
        options["soft_rules"], builder.reasons["soft_rules"] = list(soft), soft
    for expression, description, violations in hard:
        invalid_cells += _list_violations(
            find_named_columns(expression, dataset.names)[-1], description or expression, violations
        )
    return invalid_cells


def find_sum_violations(dataset: Dataset) -> Iterator[InvalidCell]:
    """Yield the cells that violate a linear equality that is already in the setup's `rules`."""
    for constraint in [
        each
        for each in dataset.inferred.hard
        if isinstance(each, LinearConstraint) and each.is_equality
    ]:
        names = [name for name in dataset.names if name in constraint.names]
        for inferred_sum in find_sums(
            names, dataset.x[:, [dataset.names.index(name) for name in names]]
        ):
            yield from _list_violations(
                names[-1],
                constraint.text,
                inferred_sum.violations & (inferred_sum.text == constraint.text),
            )


def _is_restrictive_label(dataset: Dataset, name: str, key: str) -> bool:
    """Return whether `name` is a category whose numeric `key` has a declared range or values."""
    options, find_parameter = dataset.setup.options, dataset.schema.find_parameter
    has_range = any(key in options.get(each, ()) for each in ("bounds", "steps", "levels", "fixed"))
    return has_range and bool(find_parameter(name).levels) and not find_parameter(key).levels


def _list_violations(column: str, description: str, violations: Mask) -> list[InvalidCell]:
    reason = f"breaking {description}, which the rest obey"
    return [(row, column, reason) for row in np.flatnonzero(violations).tolist()]
