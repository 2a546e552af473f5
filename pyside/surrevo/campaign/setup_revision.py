"""A change of the setup that also adds, renames or removes columns, as one undoable change."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from surrevo.campaign.cells import RESERVED_COLUMNS, CellIndex
from surrevo.campaign.config import build_validated_snapshot
from surrevo.campaign.directory import CampaignDirectory
from surrevo.campaign.edits import CellErrors, apply_entries
from surrevo.campaign.setup_file import format_setup
from surrevo.campaign.snapshot import Snapshot
from surrevo.campaign.state import State
from surrevo.config.declared_problem import resembles_formula
from surrevo.config.options import OBJECTIVE_KEYWORDS
from surrevo.config.renaming import ColumnRenamer
from surrevo.config.schema import to_list
from surrevo.domain.levels import format_level
from surrevo.errors import InputError
from surrevo.formatting import format_count, format_list, format_quoted
from surrevo.names import make_name_key

_LIMIT_KEYWORDS = ("bounds", "levels", "fixed", "properties", "derived")


@dataclass(frozen=True)
class SetupRevision:
    """A whole new setup. Every attribute has each column under its full name before renaming.

    Attributes:
        columns: The columns that remain, and the new ones.
        renamed: The new name of each column that gets one.
        removed: The columns to remove. The log keeps their cells.
        earlier_values: For each new input, the value that it had in the existing runs.
    """

    options: Mapping[str, Any]
    columns: Sequence[str]
    renamed: Mapping[str, str] = frozendict()
    removed: Collection[str] = ()
    earlier_values: Mapping[str, str] = frozendict()

    @property
    def description(self) -> str:
        """The phrase for the change log."""
        parts = [f"renaming {old!r} to {new!r}" for old, new in self.renamed.items()]
        if self.removed:
            parts.append(f"removing {format_quoted(list(self.removed))}")
        return format_list(parts, 3) or "changing the setup"


def apply_revision(directory: CampaignDirectory, state: State, revision: SetupRevision) -> Snapshot:
    """Return the snapshot of `state` after `revision`.

    Raises:
        InputError: If a name or an option is invalid, there is no goal, or an input has no range
            or no value in the existing runs.
    """
    _check_names(state, revision)
    options = dict(revision.options)
    if revision.renamed or revision.removed:
        known = list(dict.fromkeys([*state.snapshot.user_columns, *revision.columns]))
        words = [text for rule in state.runs.rules.values() for text in rule.texts]
        words += [format_level(v) for each in options.get("levels", {}).values() for v in each]
        renamer = ColumnRenamer(known, revision.renamed, revision.removed, words)
        options = renamer.rewrite_options(options)
    columns = [revision.renamed.get(name, name) for name in revision.columns]
    options = _declare_ambiguous_results(options, columns)
    # A derived column is added with the first runs that have its values.
    added = [name for name in columns if name not in options.get("derived", ())]
    snapshot = _rewrite_columns(state.snapshot, revision).with_columns(added)
    snapshot = replace(snapshot, setup=format_setup(snapshot.setup, options, directory.path))
    revised = State(directory.path, snapshot)
    _check_inputs(revised)
    if not revised.modelled_outcomes:
        raise InputError("choose a goal or a requirement for at least one result", option="results")
    new_inputs = [
        name
        for name in revised.list_columns("inputs", "nuisance")
        if name not in (*state.snapshot.columns, *revision.renamed.values())
    ]
    if state.runs.has_values:
        snapshot = _fill_new_inputs(revised, new_inputs, revision.earlier_values)
    validated = build_validated_snapshot(directory, snapshot, options, accept=False)
    # A design takes an unknown name in a formula for a further result.
    if unknown := [name for name in validated.columns if name not in (*snapshot.columns, *columns)]:
        message = f"there is no column {unknown[0]!r}; the columns are {format_quoted(columns)}"
        raise InputError(message, value=unknown[0])
    return validated


def _declare_ambiguous_results(options: dict[str, Any], columns: Sequence[str]) -> dict[str, Any]:
    """A design would take a goal such as "L* value" for a formula, unless `results` lists it."""
    results = to_list(options.get("results"))
    goals = [goal for keyword in OBJECTIVE_KEYWORDS for goal in to_list(options.get(keyword))]
    missing = [g for g in goals if g in columns and g not in results and resembles_formula(g)]
    return options | {"results": [*results, *missing]} if missing else options


def _check_names(state: State, revision: SetupRevision) -> None:
    """A name is not reused within one change, so that each formula has one meaning."""
    used = {make_name_key(name): name for name in state.snapshot.user_columns}
    for column in revision.columns:
        name = revision.renamed.get(column, column)
        if name == column and name in state.snapshot.user_columns:
            continue
        if name in RESERVED_COLUMNS:
            message = f"a campaign has a column {name!r} of its own; choose another name"
            raise InputError(message, column=name, value=name)
        if (other := used.setdefault(make_name_key(name), column)) != column:
            message = f"there is a column {other!r} already; choose another name"
            raise InputError(message, column=name, value=name)


def _check_inputs(state: State) -> None:
    limited = state.list_columns(*_LIMIT_KEYWORDS)
    inputs = state.list_columns("inputs") if state.runs.has_values else state.parameter_columns
    if not state.parameter_columns:
        raise InputError("add at least one input", option="inputs")
    for name in inputs:
        has_values = any(name in row for row in state.snapshot.runs.values())
        if name in limited or has_values or state.options.get("candidates"):
            continue
        if name in state.list_columns("categories"):
            raise InputError(f"list the choices of {name!r}", option="levels", column=name)
        raise InputError(f"give the range of {name!r}", option="bounds", column=name)


def _rewrite_columns(snapshot: Snapshot, revision: SetupRevision) -> Snapshot:
    def rewrite_row[T](row: Mapping[str, T]) -> dict[str, T]:
        return {revision.renamed.get(n, n): v for n, v in row.items() if n not in revision.removed}

    if not revision.renamed and not revision.removed:
        return snapshot
    return replace(
        snapshot,
        columns=tuple(rewrite_row(dict.fromkeys(snapshot.columns))),
        runs={run: rewrite_row(row) for run, row in snapshot.runs.items()},
        issues={run: new for run, row in snapshot.issues.items() if (new := rewrite_row(row))},
    )


def _fill_new_inputs(state: State, names: Sequence[str], values: Mapping[str, str]) -> Snapshot:
    """Inference would otherwise guess that a blank input was 0."""
    entries, runs = dict[CellIndex, str](), state.runs.numbers
    for name in names:
        if not values.get(name):
            raise InputError(
                f"what was {name!r} in the {format_count(len(runs), 'run')} so far? If it varied, "
                "give its usual value, and then correct those runs",
                option="earlier_values",
                column=name,
            )
        entries |= {(run, name): values[name] for run in runs}
    try:
        return apply_entries(state, state.snapshot, entries) if entries else state.snapshot
    except CellErrors as error:
        message = next(iter(error.cell_messages.values()))
        raise InputError(message, option="earlier_values", column=error.column) from error
