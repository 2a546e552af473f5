"""Converting a parsed table to stored cells, with the values that the table reader found."""

import math
from collections.abc import Collection
from contextlib import suppress

from surrevo.advisor.inference.run_table import find_run_columns
from surrevo.advisor.table import TypedTable
from surrevo.advisor.table.cells import Percent
from surrevo.advisor.table.numbers import parse_censored_number, parse_number
from surrevo.campaign.cells import (
    RESERVED_COLUMNS,
    ROUND,
    STATUS,
    Cell,
    create_censored_cell,
    create_number_cell,
)
from surrevo.campaign.entry import parse_plain_text
from surrevo.campaign.snapshot import Snapshot, check_run_count
from surrevo.text import format_cell, normalize_text, unescape_formula


def import_table(table: TypedTable) -> Snapshot:
    """Return the rows of `table` as round 0. Those of another campaign keep their statuses."""
    check_run_count(len(table.frame))
    names = {name: _avoid_reserved_name(name, table.kinds) for name in table.kinds}
    rows = [
        {ROUND: Cell("0"), **{names[name]: cell for name, cell in row.items()}}
        for row in convert_rows(table).values()
    ]
    if status_column := find_run_columns(table).get(STATUS):
        for row in rows:
            status = normalize_text(row.get(names[status_column], Cell("")).text)
            if status in ("failed", "dropped"):
                row[STATUS] = Cell(status)
    snapshot = Snapshot(separator=table.notation.separator, decimal=table.notation.decimal)
    return snapshot.with_columns(names.values()).with_new_runs(rows)


def convert_rows(table: TypedTable) -> dict[int, dict[str, Cell]]:
    """Return the cells of each row of `table.frame`, by row number."""
    rows: dict[int, dict[str, Cell]] = {number: {} for number in table.frame.index.tolist()}
    decimal, zeros = table.notation.decimal, [0] * len(rows)
    for name, kind in table.kinds.items():
        sources = table.raw[name].reindex(table.frame.index).tolist()
        values = table.frame[name].tolist() if kind == "number" else [math.nan] * len(rows)
        directions = table.censored[name].tolist() if name in table.censored else zeros
        unit = table.notation.units.get(name, "")
        cells = zip(rows.values(), sources, values, directions, strict=True)
        for row, source, value, direction in cells:
            if source != "":
                row[name] = _convert_cell(source, value, direction, unit, decimal)
    return rows


def _convert_cell(
    source: str | float, value: float, direction: int, unit: str, decimal: str
) -> Cell:
    if isinstance(source, float):
        if math.isfinite(value) or (math.isfinite(source) and not unit):
            return create_number_cell(source, "%" if isinstance(source, Percent) else unit, decimal)
        return Cell(format_cell(source))
    text = unescape_formula(source)
    if math.isnan(value):
        return Cell(text) if unit else parse_plain_text(text, decimal)
    mark = _find_mark(text, value, decimal)
    if direction:
        return create_censored_cell(text, value, direction, mark, unit)
    return Cell(text, value, mark, unit)


def _find_mark(text: str, value: float, default: str) -> str:
    """Return the decimal mark under which `text` has `value`."""
    with suppress(ValueError):  # The fast path, for a plain number.
        if float(text.replace(default, ".")) == value and (default == "." or "." not in text):
            return default
    normalized = format_cell(text)
    literal = parse_number(normalized) or parse_censored_number(normalized)
    if not literal or literal.point_value == literal.comma_value:
        return default
    return "," if literal.comma_value == value or math.isnan(literal.point_value) else "."


def _avoid_reserved_name(name: str, used: Collection[str]) -> str:
    """Only its letter case changes, so that options and inference still match it."""
    spellings = (name.title(), name.upper(), f"{name}_") if name in RESERVED_COLUMNS else ()
    return next((spelling for spelling in spellings if spelling not in used), name)
