"""The sheet of runs as a file: writing it, and splitting it into rows as people save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from surrevo.advisor.table.body import find_body
from surrevo.advisor.table.cells import UNCACHED_FORMULA, Grid
from surrevo.advisor.table.generated_columns import find_generated_columns
from surrevo.advisor.table.sources import read_grid
from surrevo.campaign.cells import RESERVED_COLUMNS, RUN
from surrevo.campaign.equivalence import is_misreading
from surrevo.campaign.runs import Runs
from surrevo.errors import InputError
from surrevo.names import make_name_key, make_unique_names
from surrevo.text import escape_formula, format_cell, unescape_formula

MAX_PREAMBLE_ROWS = 100

# A number whose mark cannot be a thousands separator.
_DECIMAL_NUMBER = re.compile(r"(?m)^-?(?:0|\d{4,}|\d+(?![.,]\d{3}%?$))([.,])\d+%?$")
_POSSIBLE_FORMULA = re.compile(r"(?m)^['=@\t\r+-](?![\d.,]*$)|^'")


class SheetRow(NamedTuple):
    """One row below the header.

    Attributes:
        line: Its number in the file.
        label: The text of its column "run".
        cells: By column, without "run". A workbook's numbers are floats.
        error: Why its cells cannot be assigned to columns, or "".
        fields: All its cells, in order.
    """

    line: int
    label: str
    cells: dict[str, str | float]
    error: str
    fields: Sequence[str | float]

    @property
    def text(self) -> str:
        return ",".join(map(format_cell, self.fields)).rstrip(",")


@dataclass(frozen=True, eq=False)
class ParsedSheet:
    """A sheet whose headings are matched to a campaign's columns.

    Attributes:
        preamble: The text of each row above the header.
        body: The grid below the header.
        decimal: The mark that most numbers have, or None if none shows it.
    """

    columns: tuple[str, ...]
    rows: list[SheetRow]
    preamble: list[str]
    body: Grid
    decimal: str | None
    _texts: dict[str, set[str | float]] = field(default_factory=dict)

    def get_texts(self, column: str) -> set[str | float]:
        if column not in self._texts:
            self._texts[column] = {row.cells.get(column, "") for row in self.rows}
        return self._texts[column]

    @cached_property
    def non_data_lines(self) -> set[int]:
        """The rows that the table reader takes for units, summaries or footnotes."""
        lines = {row.line for row in self.rows}
        with suppress(InputError):
            headings = [f"x{index}" for index in range(self.body.cells.shape[1])]
            return lines - set(find_body(headings, self.body, ()).grid.row_numbers.tolist())
        return set()


def encode_sheet(runs: Runs) -> bytes:
    """Return `runs.csv`. Its byte order mark makes Excel read and save it as UTF-8."""
    columns = []
    for name in runs.snapshot.columns:
        texts = [name, *runs.list_texts(name)]
        needs_escape = _POSSIBLE_FORMULA.search("\n".join(texts))
        columns.append([*map(escape_formula, texts)] if needs_escape else texts)
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=runs.snapshot.separator, lineterminator="\n")
    writer.writerows(zip(*columns, strict=True))
    return buffer.getvalue().encode("utf-8-sig")


def read_sheet(
    content: bytes, known_columns: Sequence[str], *, is_export: bool, **read_options: Any
) -> ParsedSheet:
    """As `parse_sheet`, for a file's content. `read_options` are `sheet` and `encoding`."""
    sheet, encoding = read_options.get("sheet"), read_options.get("encoding")
    try:
        grid = read_grid(content, sheet, encoding, known_columns)
    except InputError as error:
        if encoding or error.option != "encoding" or not str(error.value).endswith("1252"):
            raise
        # One note in another code page must not cost the sheet's numbers.
        grid = read_grid(
            content.decode("cp1252", "replace").encode(), sheet, "utf-8", known_columns
        )
        grid = replace(grid, is_encoding_assumed=True)
    parsed = parse_sheet(grid, known_columns, is_export=is_export)
    is_terminated = grid.field_counts is None or content.rstrip(b"\0").endswith((b"\n", b"\r"))
    if not is_terminated and parsed.rows and len(parsed.rows[-1].cells) < len(parsed.columns) - 1:
        line = parsed.rows[-1].line
        raise InputError(f"it ends in the middle of row {line}, so it may be incomplete", row=line)
    return parsed


def parse_sheet(grid: Grid, known_columns: Sequence[str], *, is_export: bool) -> ParsedSheet:
    """Find the header of `grid`, and key the rows below it by column.

    Args:
        is_export: Omit the columns that have no heading, and those of predictions.

    Raises:
        InputError: If no row has the heading "run".
    """
    header_index = _find_header(grid, known_columns)
    body = grid.select_rows(slice(header_index + 1, None))
    headings = [*map(format_cell, grid.cells[header_index])]
    width = len(headings) if grid.field_counts is None else int(grid.field_counts[header_index])
    counts = [width] * len(body.cells) if body.field_counts is None else body.field_counts.tolist()
    # A program that ends every row with a separator adds an empty field.
    max_count = max(width, Counter(counts).most_common(1)[0][0] if len(counts) > 2 else 0)
    names = _match_headings(headings, known_columns, grid.is_encoding_assumed)
    omitted = set(find_generated_columns(names)) - {*known_columns} if is_export else set()
    indices = {
        name: index
        for index, name in enumerate(names[:width])
        if name not in omitted
        and (headings[index] or (not is_export and (body.cells[:, index] != "").any()))
    }
    run_index, rows = indices[RUN], []
    cell_indices = [(name, index) for name, index in indices.items() if name != RUN]
    for line, fields, count in zip(
        body.row_numbers.tolist(), body.cells.tolist(), counts, strict=True
    ):
        if make_name_key(label := format_cell(fields[run_index])) == RUN:
            continue
        error = ""
        if count > max_count or any(text != "" for text in fields[width:]):
            error = (
                f"it has {count} cells under {width} headings; "
                f"put quotes around any cell that holds {grid.separator!r}"
            )
        elif UNCACHED_FORMULA in fields:
            error = "it has a formula with no saved value; recalculate and save the workbook"
        cells = {name: fields[index] for name, index in cell_indices if index < count}
        for name, text in cells.items():
            if isinstance(text, str) and text[:1] == "'":
                cells[name] = unescape_formula(text)
        rows.append(SheetRow(line, label, cells, error, fields))
    preamble = [" ".join(filter(None, map(format_cell, row))) for row in grid.cells[:header_index]]
    preamble = [text for text in preamble if not text.casefold().startswith("sep=")]
    return ParsedSheet(tuple(indices), rows, preamble, body, _infer_decimal_mark(rows))


def _find_header(grid: Grid, known_columns: Collection[str]) -> int:
    keys = set(map(make_name_key, known_columns))
    scores = {}
    for index, cells in enumerate(grid.cells[:MAX_PREAMBLE_ROWS]):
        if RUN in (row_keys := {make_name_key(format_cell(cell)) for cell in cells}):
            scores[index] = len(keys & row_keys)
    if not scores:
        raise InputError("no row has the headings, with 'run' among them", column=RUN)
    return max(scores, key=scores.__getitem__)


def _match_headings(
    headings: Sequence[str], known_columns: Sequence[str], is_encoding_assumed: bool
) -> list[str]:
    """Return the column of each heading: a known one, however it is spelled, or else a new one."""
    names: dict[int, str] = {}
    keys = [*map(make_name_key, headings)]
    for key in set(keys) - {""}:
        indices = [index for index, each in enumerate(keys) if each == key]
        candidates = [name for name in known_columns if make_name_key(name) == key]
        exact = {headings[i]: i for i in reversed(indices) if headings[i] in candidates}
        # "run" and "Run" can both be columns. If their case was changed, their order decides.
        if len(exact) == min(len(indices), len(candidates)):
            names |= {index: name for name, index in exact.items()}
        else:
            names |= dict(zip(indices, candidates, strict=False))
    for index, heading in enumerate(headings):
        for name in known_columns:
            is_free = index not in names and name not in names.values()
            if is_free and is_misreading(heading, name, is_encoding_assumed):
                names[index] = name
    taken = list(dict.fromkeys([*known_columns, *RESERVED_COLUMNS]))
    new_headings = {
        index: heading or f"x{index + 1}"
        for index, heading in enumerate(headings)
        if index not in names
    }
    # An unnamed column keeps the name that it got from an earlier save.
    taken = [name for name in taken if name in names.values() or name not in new_headings.values()]
    unique = make_unique_names([*taken, *new_headings.values()])[len(taken) :]
    names |= dict(zip(new_headings, unique, strict=True))
    return [names[index] for index in range(len(headings))]


def _infer_decimal_mark(rows: Sequence[SheetRow]) -> str | None:
    sample = rows[:: len(rows) // 500 + 1]
    texts = [text for row in sample for text in row.cells.values() if isinstance(text, str)]
    counts = Counter(_DECIMAL_NUMBER.findall("\n".join(texts)))
    return counts.most_common(1)[0][0] if counts else None
