"""Inferring the role of each undeclared column, with a question where it is ambiguous."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd

from surrevo.advisor.inference.blanks import find_dose_column
from surrevo.advisor.inference.builder import SetupBuilder
from surrevo.advisor.inference.declared import DeclaredRoles
from surrevo.advisor.inference.headings import (
    is_label_heading,
    is_outcome_heading,
    is_parameter_heading,
)
from surrevo.advisor.inference.level_codes import find_inexact_codes, find_sign_interactions
from surrevo.advisor.inference.metadata_columns import (
    MIN_PATTERN_ROWS,
    RoleInference,
    infer_role_from_column,
    is_dense_integer_range,
)
from surrevo.advisor.inference.outcomes import (
    AFTER_OBJECTIVE_REASON,
    ColumnLayout,
    infer_leading_roles,
    infer_roles_with_objective_first,
    infer_trailing_role,
)
from surrevo.advisor.inference.relations import ColumnRelations, find_column_relations
from surrevo.advisor.inference.role_statistics import ColumnRoleStatistics
from surrevo.advisor.inference.small_tables import infer_unconfirmed_parameters
from surrevo.advisor.inference.zeros import find_conditional_dose
from surrevo.advisor.loading.columns import METADATA_KINDS
from surrevo.advisor.loading.outcomes import OutcomeCells
from surrevo.advisor.loading.sufficiency import MAX_FEATURES
from surrevo.advisor.setup import Role
from surrevo.advisor.table import TypedTable
from surrevo.advisor.table.generated_columns import find_generated_columns
from surrevo.advisor.table.kinds import is_notes_heading
from surrevo.advisor.table.level_notations import are_smiles
from surrevo.arrays import Mask, get_duplicate_group_ids
from surrevo.formatting import format_list

MOSTLY_EMPTY_REASON = "it is mostly empty"


def infer_roles_from_kinds(
    builder: SetupBuilder, declared: DeclaredRoles, table: TypedTable
) -> None:
    """Assign the roles that follow from a column's kind or sparsity, or from option `inputs`."""
    frame = table.frame
    columns = list(table.kinds)
    generated = find_generated_columns(list(table.kinds))
    first_outcome_index = min(map(columns.index, declared.results))
    is_completed = frame[declared.results].notna().any(axis=1)
    numeric_frame = frame.select_dtypes(float)
    for j, name in enumerate(columns):
        cells, kind = frame[name], table.kinds[name]
        if name in declared.roles or (
            name in declared.constrained and "inputs" not in builder.options
        ):
            continue
        is_sparse = 2 * cells[is_completed].count() < is_completed.sum()
        is_leading_nonempty = j < first_outcome_index and cells.count() > 0
        if name in generated:
            builder.set_role(name, "ignored", "surrevo's own")
        elif builder.options.get("inputs"):
            role: Role = "result" if name in declared.constrained else "ignored"
            builder.set_role(name, role, METADATA_KINDS.get(kind, "not among your inputs"))
        elif (
            kind == "notes"
            and cells.count() > 2 * cells.nunique()
            and find_dose_column(cells, numeric_frame)
        ):
            continue
        elif kind == "notes" and is_sparse and is_leading_nonempty and not is_notes_heading(name):
            builder.set_role(
                name,
                "input" if is_parameter_heading(name) else "ignored",
                MOSTLY_EMPTY_REASON,
                is_ambiguous=True,
            )
        elif kind in METADATA_KINDS:
            is_text = kind != "date" and pd.to_numeric(cells, errors="coerce").isna().all()
            has_repeats = (
                is_leading_nonempty and not is_sparse and 1 < cells.nunique() <= cells.count() / 2
            )
            builder.set_role(
                name, "ignored", METADATA_KINDS[kind], is_ambiguous=bool(is_text and has_repeats)
            )
        elif is_sparse and (cells.count() <= 2 or (cells == 0).any()):
            # If the column contains explicit zeros, a blank is a missing value.
            builder.set_role(name, "ignored", MOSTLY_EMPTY_REASON, is_ambiguous=is_leading_nonempty)
    if not builder.options.get("inputs"):
        leading = [name for name in columns[:first_outcome_index] if name not in generated]
        _infer_high_cardinality_roles(
            builder, table, [n for n in leading if n not in declared.roles]
        )


def _infer_high_cardinality_roles(
    builder: SetupBuilder, table: TypedTable, names: list[str]
) -> None:
    """Ask about those of `names` that resemble identifiers, but may be a screen's categories.

    Such a column has a parameter heading or SMILES strings, or else no other parameter varies.
    """
    frame = table.frame
    has_parameter = any(
        frame[n].nunique() > 1 for n in builder.build().columns("input") if n in frame
    )
    for name in names:
        if (
            table.kinds[name] not in ("identifier", "notes")
            or is_label_heading(name)
            or is_notes_heading(name)
        ):
            continue
        levels = frame[name].dropna().unique().tolist()
        if 2 * len(levels) <= len(frame) or pd.to_numeric(frame[name], errors="coerce").count():
            continue
        is_parameter = is_parameter_heading(name) or are_smiles(levels)
        if has_parameter and not is_parameter:
            continue
        reason = f"it has {len(levels):,} different values in {len(frame):,} rows"
        if len(levels) > MAX_FEATURES:
            reason += f", and an input can have at most {MAX_FEATURES} levels"
        builder.set_role(name, "ignored" if has_parameter else "input", reason, is_ambiguous=True)
        has_parameter = True


def infer_roles(
    builder: SetupBuilder,
    declared: DeclaredRoles,
    frame: pd.DataFrame,
    outcomes: Mapping[str, OutcomeCells],
    *,
    has_proposals: bool = False,
) -> None:
    """Assign the roles that follow from the columns' headings, order and statistics.

    Args:
        builder: Receives the roles and questions.
        declared: The roles from the options.
        frame: The included rows of the columns that may still be parameters.
        outcomes: The cells of each modelled outcome, for the same rows.
        has_proposals: Whether the optimiser proposed some rows, which confirms their parameters.
    """
    values = np.array([cells.values for cells in outcomes.values()])
    objective_values = values[np.isfinite(values).sum(axis=1).argmax()]
    is_completed: Mask = np.isfinite(objective_values)
    is_pending = np.isnan(values).all(axis=0) & (frame.notna().mean(axis=1) >= 1 / 2).to_numpy()
    columns, objectives = list(builder.roles), list(outcomes)
    leading_columns = [
        name for name in columns[: min(map(columns.index, objectives))] if name in frame
    ]
    # A constrained column before the objective is a parameter, unless it is the last such column
    # and has an outcome heading.
    constrained = [
        name for name in leading_columns if name in declared.constrained or name in declared.roles
    ]
    while constrained and is_outcome_heading(constrained[-1]):
        constrained.pop()
    known_parameters = {*constrained, *declared.roles}

    inferences: dict[str, RoleInference] = {}
    for name in [
        str(name) for name in frame if name not in known_parameters and frame.shape[1] > 1
    ]:
        if inference := infer_role_from_column(name, frame[name], is_completed, is_pending):
            is_confirmed = (
                inference.role == "result"
                and is_outcome_heading(name)
                and name not in leading_columns
            )
            inferences[name] = inference._replace(
                is_ambiguous=inference.is_ambiguous and not is_confirmed
            )
    varies = frame[is_completed].nunique() > 1
    names = [
        column
        for column in columns
        if varies.get(column) and (column not in inferences or inferences[column].role == "input")
    ]
    if {*names} - known_parameters and np.ptp(objective_values[is_completed]):
        stats = ColumnRoleStatistics(
            frame.loc[is_completed, names],
            objective_values[is_completed],
            builder.options.get("categories", ()),
        )
        inferred, undetermined = _infer_roles_from_statistics(
            stats, leading_columns, objectives, known_parameters, declared
        )
        if not has_proposals:
            unconfirmed = infer_unconfirmed_parameters(
                frame, undetermined, is_completed, is_pending
            )
            inferences = unconfirmed | inferences
        inferences |= inferred
    for name in [
        str(name)
        for name in varies.index[~varies]
        if leading_columns and name not in leading_columns
    ]:
        if not is_parameter_heading(name):
            inferences.setdefault(
                name, RoleInference("ignored", f"{AFTER_OBJECTIVE_REASON}, and never varies")
            )
    if all(inferences.get(str(name), ("input",))[0] != "input" for name in varies.index[varies]):
        for name in [
            name for name in frame if name in inferences and inferences[name].is_ambiguous
        ][:1]:
            inferences[name] = inferences[name]._replace(role="input")
    # A column that the reader took for identifiers already has a question, with its level count.
    asked = {question.subject for question in builder.questions if question.topic == "role"}
    for name, inference in inferences.items():
        if name not in known_parameters and not (name in asked and inference.role == "input"):
            # The role of a constant column does not affect the recommendations.
            builder.set_role(
                name,
                *inference[:2],
                is_ambiguous=inference.is_ambiguous and frame[name].nunique() > 1,
            )


def _infer_roles_from_statistics(
    stats: ColumnRoleStatistics,
    leading_columns: list[str],
    objectives: list[str],
    known_parameters: set[str],
    declared: DeclaredRoles,
) -> tuple[dict[str, RoleInference], list[str]]:
    """Return the inferences, and the numeric columns that are parameters only by default."""
    inferences = {
        name: RoleInference("ignored", f"it is {' × '.join(factors)}", is_ambiguous=False)
        for name, factors in find_sign_interactions(stats.parameters, stats.values).items()
        if name not in known_parameters
    }
    while True:
        indices = [
            j for j, parameter in enumerate(stats.parameters) if parameter.name not in inferences
        ]
        relations = find_column_relations(
            [stats.parameters[j] for j in indices], stats.x[:, indices], ()
        )
        if not (
            label := _find_first_label(
                stats, relations, [stats.parameters[j].name for j in indices], known_parameters
            )
        ):
            break
        inferences |= label
    derived_names = {derived.name for derived in relations.derived_columns}
    columns = {name: column for name, column in stats.values.items() if name not in inferences}
    candidates = columns.keys() - known_parameters - derived_names
    for name, source in find_inexact_codes(columns, stats.numeric_names, candidates).items():
        inferences[name] = RoleInference("ignored", f"it seems to be a coded copy of {source}")
    names = [name for name in stats.values if name not in inferences]
    numeric = [name for name in names if name in stats.numeric_names]
    mixtures = [stats.find_mixture_suffix(numeric[: k + 1]) for k in range(len(numeric))]
    mixtures = [*filter(None, mixtures), *([*total.weights] for total in relations.sums)]
    dependent = derived_names | {components[-1] for components in mixtures}
    for dose, key in product(
        stats.parameters, [parameter for parameter in stats.parameters if parameter.levels]
    ):
        if not dose.levels and find_conditional_dose(
            key, stats.values[key.name], dose, stats.values[dose.name]
        ):
            dependent.add(dose.name)
    layout = ColumnLayout(
        stats,
        objectives,
        known_parameters,
        dependent,
        {name for components in mixtures for name in components},
    )
    leading = [column for column in names if column in leading_columns]
    trailing = [column for column in names if column not in leading_columns]
    if all(map(stats.is_continuous, leading)) and (not leading or stats.is_design(trailing)):
        inferences |= dict.fromkeys(
            leading, RoleInference("result", "it stands before a design's factors")
        )
        inferences |= infer_roles_with_objective_first(
            layout._replace(known_parameters=known_parameters | declared.constrained), trailing
        )
        return inferences, []
    inferences |= infer_leading_roles(layout, leading)
    parameters = [
        column
        for column in leading
        if column not in dependent
        and (column not in inferences or inferences[column].role == "input")
    ]
    inferences |= {name: infer_trailing_role(layout, name, parameters) for name in trailing}
    for name, _, sources, _, is_certain in relations.derived_columns:
        if is_certain and name in trailing and name not in stats.numeric_names:
            inferences[name] = RoleInference(
                "ignored", f"{AFTER_OBJECTIVE_REASON}, and follows {sources[0]}", is_ambiguous=False
            )
    determined = {*inferences, *known_parameters, *layout.mixture_components}
    undetermined = [name for name in parameters if name in numeric and name not in determined]
    # A model needs at least one parameter, so a single candidate is not ambiguous.
    return inferences, undetermined if len(parameters) > 1 else []


def _find_first_label(
    stats: ColumnRoleStatistics,
    relations: ColumnRelations,
    columns: list[str],
    known_parameters: set[str],
) -> dict[str, RoleInference]:
    """Return an inference for the first column that only labels combinations of parameters."""
    point_count = (
        get_duplicate_group_ids(np.column_stack([stats.values[name] for name in columns])).max() + 1
    )
    for key in [
        name for name in columns if name not in known_parameters and not is_parameter_heading(name)
    ]:
        names, is_label = relations.dependents_by_key.get(key, []), is_label_heading(key)
        is_nominal = key not in stats.numeric_names or is_dense_integer_range(stats.values[key])
        if stats.count_levels(key) == point_count and (is_label or point_count >= MIN_PATTERN_ROWS):
            names = [name for name in columns if name != key]
            is_label |= key not in stats.numeric_names
        repeat_flags = [
            2 * stats.count_levels(name) <= stats.count_levels(key) + 1 for name in names
        ]
        # Other label columns for the same combinations are not counted.
        repeat_flags = [
            repeats
            for repeats, name in zip(repeat_flags, names, strict=True)
            if repeats or name in stats.numeric_names
        ]
        if len(names) > 1 and (
            is_label or (is_nominal and 2 * sum(repeat_flags) > max(len(repeat_flags), 2))
        ):
            return {
                key: RoleInference(
                    "ignored", f"it seems only to name a set of {format_list(names)}"
                )
            }
    return {}
