"""The inference pipeline, from a table and the user's options to a `Setup`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from surrevo.advisor.inference.blanks import infer_blanks
from surrevo.advisor.inference.builder import SetupBuilder
from surrevo.advisor.inference.categories import infer_categories
from surrevo.advisor.inference.constraints import find_sum_violations, infer_constraints
from surrevo.advisor.inference.declared import DeclaredRoles, get_declared_roles
from surrevo.advisor.inference.headings import is_parameter_heading
from surrevo.advisor.inference.outliers import (
    InvalidCell,
    find_invalid_outcome_cells,
    find_invalid_parameter_cells,
)
from surrevo.advisor.inference.roles import infer_roles, infer_roles_from_kinds
from surrevo.advisor.inference.scales import infer_outcome_limits, is_log_scaled
from surrevo.advisor.inference.statuses import KnownStatuses, infer_dataset, infer_statuses
from surrevo.advisor.inference.summaries import find_summary_rows
from surrevo.advisor.inference.tokens import infer_token_meanings
from surrevo.advisor.loading.columns import convert_column_types, fill_pending_nuisances
from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.exclusions import get_exclusion_mask, parse_exclusions
from surrevo.advisor.loading.load import get_trial_mask, read_outcomes
from surrevo.advisor.loading.outcomes import OutcomeCells
from surrevo.advisor.loading.sources import list_categories
from surrevo.advisor.loading.sufficiency import check_size
from surrevo.advisor.setup import Setup
from surrevo.advisor.table import TypedTable, read_table
from surrevo.config.outcome_words import make_word_key
from surrevo.errors import InputError, check_count, error_context
from surrevo.formatting import format_rows


def infer_setup(
    table: TypedTable,
    options: Mapping[str, Any],
    candidate_columns: Collection[str] = (),
    statuses: KnownStatuses = frozendict(),
    *,
    has_proposals: bool = False,
) -> Setup:
    """Infer everything about `table` that `options` do not declare.

    Args:
        table: The trial table.
        options: The user's options, with full column names.
        candidate_columns: The columns for which the candidate table has values.
        statuses: The known trial statuses, by row number.
        has_proposals: Whether the optimiser proposed some rows, which confirms their parameters.

    Returns:
        The setup, with a question for each ambiguous inference.

    Raises:
        InputError: If `options` do not fit `table`, or the table is unusable.
    """
    table = read_table(table, categories=list_categories(options))
    declared = get_declared_roles(table, options, candidate_columns)
    with error_context(option="trust"):
        trusted = [check_count("a row to trust", row) for row in options.get("trust", ())]
    if unknown := [row for row in trusted if row not in table.frame.index]:
        raise InputError(
            f"cannot trust {format_rows(unknown)}: the table has no such experiment",
            option="trust",
            row=unknown[0],
            value=unknown[0],
        )
    roles = dict.fromkeys([*table.kinds, *options.get("derived", ())], "input") | declared.roles
    builder = SetupBuilder(dict(options), roles, list(declared.results))  # type: ignore[arg-type]
    entries = [(entry, parse_exclusions(table, [entry])) for entry in options.get("leave_out", ())]
    builder.options["leave_out"] = [
        entry for entry, exclusions in entries if exclusions and exclusions[0].row not in trusted
    ]
    table = convert_column_types(table, declared.results, ())
    infer_roles_from_kinds(builder, declared, table)
    table = convert_column_types(table, (), builder.build().columns("input", "derived", "nuisance"))
    check_size(table, builder.build())

    infer_categories(builder, table)
    table = read_table(table, categories=list_categories(builder.options))
    _exclude_summary_rows(builder, table)
    # Process boolean outcomes first, so that their "fail" is 0 and not a failed trial.
    for name in sorted(builder.results, key=lambda name: table.frame[name].count()):
        infer_token_meanings(builder, table, name)
    is_included = ~get_exclusion_mask(table, parse_exclusions(table, builder.options["leave_out"]))
    outcomes = _read_provisional_outcomes(table, builder.build())
    outcomes = {
        outcome: OutcomeCells._make(part[is_included] for part in outcomes[outcome])
        for outcome in outcomes
    }
    included = table.frame.loc[is_included, builder.build().columns("input")]
    infer_roles(builder, declared, included, outcomes, has_proposals=has_proposals)
    _infer_formula_operand_roles(builder, declared.ambiguous)
    modelled = declared.constrained.union(declared.ambiguous)
    for name in modelled.intersection(builder.build().columns("result")) - {*builder.results}:
        builder.results.append(name)
        infer_token_meanings(builder, table := convert_column_types(table, [name], ()), name)
    row_statuses = infer_statuses(table, builder.build(), statuses)
    frame = table.frame[builder.build().columns("input", "nuisance")]
    is_kept = is_included & get_trial_mask(frame, row_statuses)
    infer_blanks(
        builder, fill_pending_nuisances(frame, builder.build(), row_statuses)[is_kept], len(frame)
    )

    try:
        _infer_from_dataset(builder, table, declared, candidate_columns, statuses)
    except InputError:
        # A wrong default answer may have caused the error, so report the questions first.
        if not builder.questions:
            raise
    return builder.build()


def _read_provisional_outcomes(table: TypedTable, setup: Setup) -> dict[str, OutcomeCells]:
    """Return `read_outcomes`, with arbitrary numbers for grades that all still lack a value.

    Role inference needs to know which rows are completed.
    """
    outcomes = read_outcomes(table, setup)
    if all(np.isnan(cells.values).all() for cells in outcomes.values()):
        grades = [each.subject for each in setup.questions if each.topic == "word"]
        numbers = {make_word_key(text): float(k) for k, text in enumerate(grades)}
        for name, cells in outcomes.items():
            values = table.words[name].map(make_word_key).map(numbers).to_numpy(float)
            outcomes[name] = cells._replace(values=values.astype(np.float64))
    return outcomes


def _infer_from_dataset(
    builder: SetupBuilder,
    table: TypedTable,
    declared: DeclaredRoles,
    candidate_columns: Collection[str],
    statuses: KnownStatuses,
) -> None:
    """Infer log scales, constraints, derived parameters, invalid cells and outcome limits."""
    options, dataset = dict(builder.options), infer_dataset(table, builder.build(), statuses)
    enumerated = {*candidate_columns, *options.get("levels", ())}
    if _exclude_cells(builder, dataset, find_invalid_parameter_cells(dataset, enumerated)):
        dataset = infer_dataset(table, builder.build(), statuses)
    if "log_scale" not in options:
        pairs = zip(dataset.parameters, dataset.x.T, strict=True)
        builder.options["log_scale"] = [
            parameter.name for parameter, x in pairs if not parameter.levels and is_log_scaled(x)
        ]
        builder.reasons["log_scale"] = dict.fromkeys(
            builder.options["log_scale"], "it spans decades"
        )
        dataset = (
            infer_dataset(table, builder.build(), statuses)
            if builder.options["log_scale"]
            else dataset
        )
    violations = (
        find_sum_violations(dataset)
        if "rules" in options
        else infer_constraints(builder, dataset, declared.roles)
    )
    if _exclude_cells(builder, dataset, violations) or "ignored" in map(
        builder.roles.get, dataset.names
    ):
        dataset = infer_dataset(table, builder.build(), statuses)
    for name in [name for name in builder.results if len(dataset.get_observations(name).y)]:
        _infer_outcome_options(builder, dataset, name)


def _infer_formula_operand_roles(builder: SetupBuilder, names: list[str]) -> None:
    """Assign roles to `names`, the ambiguous operands of an objective's formula.

    Each is an outcome, unless it has a parameter heading or precedes a parameter.
    """
    columns, parameters = list(builder.roles), {*builder.build().columns("input")} - {*names}
    builder.questions = [
        question
        for question in builder.questions
        if question.topic != "role" or question.subject not in names
    ]
    for name in names:
        is_ambiguous = is_parameter_heading(name) or not parameters.isdisjoint(
            columns[columns.index(name) :]
        )
        builder.set_role(
            name,
            "input" if is_ambiguous else "result",
            "your goal names it",
            is_ambiguous=is_ambiguous,
        )


def _exclude_summary_rows(builder: SetupBuilder, table: TypedTable) -> None:
    frame = table.frame
    numeric_frame = frame[[*builder.build().columns("input"), *builder.results]].select_dtypes(
        float
    )
    is_summary = find_summary_rows(numeric_frame.to_numpy(float))
    for row, cells in numeric_frame[is_summary].iterrows():
        name, reason = str(cells.last_valid_index()), "a total or another summary of other rows"
        builder.add_exclusion({"row": row, "column": name, "value": float(cells[name])}, reason)


def _infer_outcome_options(builder: SetupBuilder, dataset: Dataset, name: str) -> None:
    """Exclude the invalid cells of outcome `name`, and infer its `assumed_limits`."""
    invalid_cells = list(find_invalid_outcome_cells(dataset, name))
    _exclude_cells(builder, dataset, invalid_cells)
    values = np.delete(
        dataset.y[:, dataset.get_outcome_index(name)], [row for row, _, _ in invalid_cells]
    )
    is_percent = dataset.outcomes[dataset.get_outcome_index(name)].is_percent
    limits = infer_outcome_limits(name, values[~np.isnan(values)], is_percent=is_percent)
    if limits != (None, None) and name not in builder.options.get("assumed_limits", ()):
        builder.set_entry("assumed_limits", name, limits, "no run has passed them")


def _exclude_cells(
    builder: SetupBuilder, dataset: Dataset, invalid_cells: Iterable[InvalidCell]
) -> bool:
    """Add `invalid_cells` to option `leave_out`, and return whether it changed."""
    initial_count = len(builder.options["leave_out"])
    for row_index, name, reason in invalid_cells:
        if name in dataset.names:
            parameter = dataset.schema.find_parameter(name)
            value = float(dataset.x[row_index, dataset.names.index(name)])
            entry = {
                "column": name,
                "value": parameter.levels[int(value)] if parameter.levels else value,
            }
        else:
            entry = {
                "result": name,
                "value": float(dataset.y[row_index, dataset.get_outcome_index(name)]),
            }
        builder.add_exclusion({"row": int(dataset.numbers[row_index]), **entry}, reason)
    return len(builder.options["leave_out"]) > initial_count
