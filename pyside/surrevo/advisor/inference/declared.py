"""The column roles that the user's options declare."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from surrevo.advisor.inference.headings import is_outcome_heading
from surrevo.advisor.setup import ROLE_KEYWORDS, Role
from surrevo.advisor.table import TypedTable
from surrevo.config.outcome_words import remove_compared_words
from surrevo.config.problem import NO_OBJECTIVE_MESSAGE
from surrevo.config.schema import to_list
from surrevo.config.tokens import (
    find_named_columns,
    list_identifiers,
    parse_lookup_key,
    split_clauses,
)
from surrevo.errors import InputError


@dataclass(frozen=True)
class DeclaredRoles:
    """The roles that follow from the options alone."""

    results: list[str]
    """The outcomes to model."""
    roles: dict[str, Role]
    constrained: set[str]
    """Columns named in `bounds` or `constraints`: parameters, or else outcomes to model."""
    ambiguous: list[str]
    """Columns in an objective's or a required formula that may be either parameters or outcomes."""


def get_declared_roles(
    table: TypedTable, options: Mapping[str, Any], candidate_columns: Collection[str]
) -> DeclaredRoles:
    """Return the roles that `options` declare or imply.

    Args:
        table: The trial table.
        options: The user's options, with full column names.
        candidate_columns: The columns for which the candidate table has values.

    Raises:
        InputError: If there is no objective, or an outcome is also given another role.
    """
    columns = list(table.kinds)

    def get_option_columns(*keys: str) -> list[str]:
        return [name for key in keys for name in options.get(key, ())]

    def find_referenced_columns(*texts: str) -> list[str]:
        # A level, as in "ligand != L3", may accidentally be a prefix of a column name.
        matches = [name for text in texts for name in find_named_columns(text, columns)]
        identifiers = {identifier for text in texts for identifier in list_identifiers(text)}
        return [name for name in matches if table.kinds[name] != "notes" or name in identifiers]

    objectives = get_option_columns("maximize", "minimize", "target", "results")
    controlled = get_option_columns(
        "inputs", "settable", "derived", "fixed", "levels", "steps", "integers"
    )
    outcomes = [objective for objective in objectives if objective in columns]
    requirements = [
        list(dict.fromkeys(find_referenced_columns(clause)))
        for text in get_option_columns("require")
        for clause in split_clauses(remove_compared_words(text, columns))
    ]
    outcomes += [names[0] for names in requirements if len(names) == 1]
    in_formulas = find_referenced_columns(*(each for each in objectives if each not in columns))
    in_formulas += [name for names in requirements if len(names) > 1 for name in names]
    controlled += [name for name in in_formulas if table.kinds[name] not in ("number", "notes")]
    unassigned = [
        name
        for name in columns
        if name in in_formulas and name not in (*controlled, *get_option_columns("nuisance"))
    ]
    known_outcomes = [
        *outcomes,
        *get_option_columns("measured"),
        *unassigned[-1:],
        *filter(is_outcome_heading, unassigned),
    ]
    first_outcome_index = min(
        (columns.index(name) for name in known_outcomes if name in columns), default=0
    )
    ambiguous = [
        name
        for name in unassigned
        if columns.index(name) < first_outcome_index and not get_option_columns("inputs")
    ]
    outcomes += [name for name in unassigned if name not in ambiguous]
    if not outcomes:
        raise InputError(NO_OBJECTIVE_MESSAGE)
    for option in ("ignore", "inputs", "settable", "categories", "nuisance", "derived"):
        if conflicts := [name for name in get_option_columns(option) if name in outcomes]:
            raise InputError(
                f"{option}: {conflicts[0]!r} is the result; it cannot be ignored or be an input",
                option=option,
                column=conflicts[0],
            )
    formulas = [parse_lookup_key(text) or text for text in options.get("derived", {}).values()]
    parameter_names = get_option_columns(
        "settable", "same", "fixed", "steps", "integers", "levels", "properties", "tolerance"
    )
    parameter_names += [name for name in in_formulas if name not in unassigned]
    if not get_option_columns("inputs"):
        parameter_names += [
            *get_option_columns("categories", "log_scale"),
            *find_referenced_columns(*to_list(options.get("cost")), *formulas),
            *candidate_columns,
        ]
    roles: dict[str, Role] = dict.fromkeys(parameter_names, "input")
    for role, keyword in ROLE_KEYWORDS.items():
        roles |= dict.fromkeys(get_option_columns(keyword), role)
    if len(time_columns := get_option_columns("time")) > 1 or {*time_columns} & {*outcomes}:
        message = f"time takes one column that is not a result; got {time_columns}"
        raise InputError(message, option="time", column=time_columns[-1])
    roles |= {name: "ignored" for name in time_columns if name not in roles}
    for name, column in options.get("errors", {}).items():
        if column in outcomes or name == column:
            raise InputError(
                f"errors maps a result to its standard errors; got {name!r} and {column!r}",
                option="errors",
                column=name,
                value=column,
            )
        roles[column] = "result"
    roles |= dict.fromkeys(outcomes, "result")
    constrained = {*get_option_columns("bounds")}
    constrained.update(find_referenced_columns(*get_option_columns("constraints")))
    return DeclaredRoles(outcomes, roles, constrained, ambiguous)
