"""Keeping a run's derived columns consistent with its inputs."""

from collections.abc import Collection
from contextlib import suppress

from surrevo.advisor.loading.columns import convert_column_types, fill_blanks
from surrevo.advisor.setup import Role, Setup
from surrevo.campaign.cells import Cell, CellIndex
from surrevo.campaign.snapshot import Snapshot
from surrevo.campaign.state import State
from surrevo.config.merging import merge_options
from surrevo.config.tokens import (
    drop_formulas_with_missing_inputs,
    find_named_columns,
    parse_lookup_key,
)
from surrevo.errors import InputError


def recompute_derived(
    state: State, snapshot: Snapshot, edited: Collection[CellIndex]
) -> dict[CellIndex, Cell | None]:
    """Return the new value of each cell of `snapshot` that is derived from the `edited` ones.

    A derived cell that was edited itself is omitted. One whose formula has no value becomes blank.

    Args:
        state: The campaign before the edit, which supplies the formulas.
    """
    columns = snapshot.user_columns
    inputs = set(columns) - set(state.measured_columns)
    if not any(column in inputs for _, column in edited):
        return {}
    options = {}
    with suppress(InputError):  # A faulty setup must not block the edit that corrects it.
        options = merge_options(state.options, {}, columns)
        options = dict(state.setup.options) if state.setup else options
    formulas = {name: text for name, text in options.get("derived", {}).items() if name in columns}
    stale: list[CellIndex] = []
    columns_by_run: dict[int, list[str]] = {}
    for run, column in edited if formulas else ():
        columns_by_run.setdefault(run, []).append(column)
    for run, changed in columns_by_run.items():
        current = drop_formulas_with_missing_inputs(formulas, changed, columns)
        stale += [(run, name) for name in formulas if name not in (*current, *changed)]
    if not stale:
        return {}
    runs = State(state.path, snapshot.with_cells(dict.fromkeys(stale))).runs
    texts = [parse_lookup_key(text) or text for text in formulas.values()]
    sources = [name for text in texts for name in find_named_columns(text, columns)]
    roles: dict[str, Role] = dict.fromkeys([*sources, *formulas], "input")
    properties = options.get("properties", {})
    setup = Setup(roles, (), {"derived": formulas, "properties": properties})
    with suppress(InputError):
        frame = convert_column_types(runs.typed_table, (), list(roles)).frame[list(roles)]
        frame = fill_blanks(frame, setup)[0].reindex(sorted({run for run, _ in stale}))
        rows = dict(
            zip(frame.index, runs.create_rows(frame, state.runs.notation.units), strict=True)
        )
        return {(run, name): rows[run].get(name) for run, name in stale}
    return dict.fromkeys(stale)
