"""The entry point: source -> grid of cells -> header and body -> typed columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from surrevo.advisor.table.body import Body, find_body, require_rows
from surrevo.advisor.table.categories import Categories, has_only_plain_numbers, resolve_categories
from surrevo.advisor.table.cells import UNCACHED_FORMULA, Cells, Grid, format_cells
from surrevo.advisor.table.generated_columns import clear_pasted_predictions
from surrevo.advisor.table.header import split_header
from surrevo.advisor.table.kinds import Kind, infer_numeric_kind, infer_text_kind, is_numeric_column
from surrevo.advisor.table.notation import Notation
from surrevo.advisor.table.parsed_numbers import DecimalMarks, ParsedNumbers, infer_decimal_marks
from surrevo.advisor.table.sources import convert_frame, convert_series, read_file
from surrevo.advisor.table.typed import (
    Remark,
    TypedTable,
    assign_columns,
    build_number_column,
    build_text_column,
)
from surrevo.errors import InputError, check_choice, error_context
from surrevo.formatting import format_quoted, format_rows
from surrevo.names import find_column, make_unique_names

type ColumnReferences = Iterable[str | int] | str | int
type KindDeclarations = Sequence[tuple[str | int, Kind]]


def read_table(
    source: pd.DataFrame | TypedTable | str | PathLike[str],
    *,
    sheet: str | int | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    numbers: ColumnReferences = (),
    labels: ColumnReferences = (),
    categories: Categories = (),
) -> TypedTable:
    """Parse a delimited text file, a workbook or a DataFrame into typed columns.

    An option that is None is inferred from the data.

    Args:
        source: A path, a DataFrame, or a `TypedTable`, of which only the columns in `numbers`,
            `labels` and `categories` are parsed again. It is not modified.
        sheet: The sheet's name or 1-based position. For workbooks only.
        header: Whether there is a header row. For files only.
        decimal: The decimal mark, "." or ",", for ambiguous numbers such as 1.234.
        encoding: The codec of a text file.
        numbers: Columns to parse as numbers, even if most of their cells are text or blank. Each
            is a name, a prefix or a position, as for `find_column`.
        labels: Columns to parse as categories, with their text as written, even if they resemble
            identifiers, dates, notes or numbers. Matched like `numbers`.
        categories: Columns to parse as `labels`, unless they hold only plain numbers such as 1, 2
            and 2.5. Matched like `numbers`, but one that the table lacks is ignored. It may be a
            function that selects them from the column names.

    Returns:
        The typed columns, with the invalid cells and the notes on parsing decisions.

    Raises:
        InputError: If an option is invalid, or `source` is unreadable, malformed, ambiguous, empty
            or too large. For a file, the message starts with its path. `option`, `column`, `row`
            and `value` are set where they apply.
    """
    if decimal is not None:
        with error_context(option="decimal"):
            check_choice("decimal", decimal, (".", ","))
    if header not in (None, True, False) or type(header) is int:
        raise InputError(
            f"header must be True, False or None; got {header!r}", option="header", value=header
        )
    if not isinstance(encoding, str | None):
        raise InputError(
            f"encoding is a name such as 'cp1252'; got {encoding!r}",
            option="encoding",
            value=encoding,
        )
    declarations = [*_declare_kind(numbers, "number"), *_declare_kind(labels, "category")]
    if isinstance(source, pd.DataFrame | TypedTable):
        file_options = {"sheet": sheet, "header": header, "encoding": encoding}
        if option := next((key for key, value in file_options.items() if value is not None), None):
            raise InputError(
                "sheet, header and encoding apply to files, not to a DataFrame; "
                f"got {option}={file_options[option]!r}",
                option=option,
                value=file_options[option],
            )
        if isinstance(source, TypedTable):
            return _retype_columns(source, decimal, declarations, categories)
        headings, grid = convert_frame(source)
        return _build_table(headings, grid, grid, decimal, declarations, categories)
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"a table must be a DataFrame or a file path; got {type(source).__name__}", value=source
        )
    with error_context(f"{' '.join(str(source).splitlines())}: "):
        source_grid = read_file(Path(source).expanduser(), sheet, encoding)
        source_grid = clear_pasted_predictions(require_rows(source_grid))
        headings, grid = split_header(source_grid, header)
        return _build_table(headings, grid, source_grid, decimal, declarations, categories)


def read_cells(
    texts: pd.DataFrame, separator: str, categories: Categories = (), *, keeps_rows: bool = False
) -> TypedTable:
    """Parse text that is already split into cells.

    Args:
        texts: The cell texts, with the headings as columns and the row numbers as index.
        separator: The field separator of the file that they came from.
        categories: As for `read_table`.
        keeps_rows: As for `find_body`.

    Returns:
        The table of the non-empty rows, sorted by row number.

    Raises:
        InputError: If there are no data rows, or they are malformed or ambiguous.
    """
    grid = Grid(texts.to_numpy(object), texts.index.to_numpy(), separator)
    order = np.argsort(grid.row_numbers, stable=True)
    grid = grid.select_rows(order[(grid.cells[order] != "").any(axis=1)])
    return _build_table(
        list(map(str, texts.columns)), grid, grid, None, (), categories, keeps_rows=keeps_rows
    )


def _declare_kind(references: ColumnReferences, kind: Kind) -> KindDeclarations:
    if isinstance(references, str) or not isinstance(references, Iterable):
        references = [references]
    return [(reference, kind) for reference in references]


def _resolve_declarations(names: Sequence[str], declarations: KindDeclarations) -> dict[str, Kind]:
    """Return the declared kinds, keyed by the full column names in `names`."""
    kinds: dict[str, Kind] = {}
    for reference, kind in declarations:
        option = "numbers" if kind == "number" else "labels"
        with error_context(option=option):
            name = find_column(names, reference)
        if kinds.setdefault(name, kind) != kind:
            raise InputError(
                f"column {name!r} cannot be listed in both numbers and labels",
                option=option,
                column=name,
                value=reference,
            )
    return kinds


def _build_table(
    headings: list[str] | None,
    grid: Grid,
    source_grid: Grid,
    decimal: str | None,
    declarations: KindDeclarations,
    categories: Categories,
    *,
    keeps_rows: bool = False,
) -> TypedTable:
    """Build the typed table from `grid`, the rows of `source_grid` below the header."""
    headings = headings or [""] * grid.cells.shape[1]
    declared_names = [reference for reference, _ in declarations if isinstance(reference, str)]
    body = find_body(headings, grid, declared_names, keeps_rows=keeps_rows)
    names = make_unique_names(body.headings)
    _check_formulas_cached(names, body.grid)
    declared_kinds = _resolve_declarations(names, declarations)
    parsed_columns = dict(zip(names, body.parsed_columns, strict=True))
    kinds = {name: declared_kinds.get(name) or _infer_kind(body, j) for j, name in enumerate(names)}
    category_cells = {
        name: parsed_columns[name].cells
        for name in resolve_categories(names, categories)
        if name not in declared_kinds
    }
    numeric_columns = {name: parsed_columns[name] for name in names if kinds[name] == "number"}
    marks, label_names = _separate_labels(numeric_columns, category_cells, grid.separator, decimal)
    kinds |= dict.fromkeys(label_names, "category")
    index = pd.Index(body.grid.row_numbers)
    columns = {
        name: build_number_column(name, parsed, index, marks)
        if kinds[name] == "number"
        else build_text_column(name, kinds[name], parsed.cells, index)
        for name, parsed in parsed_columns.items()
    }
    raw_grid = source_grid.select_rows(source_grid.row_numbers >= grid.row_numbers[0])
    empty_table = TypedTable(
        frame=pd.DataFrame(),
        kinds={},
        bad_cells=(),
        remarks=tuple(map(Remark, _collect_layout_notes(body, names))),
        notation=_infer_notation(grid.separator, marks),
        raw=_build_raw_frame(headings, raw_grid, body, names),
        marks=marks,
    )
    return assign_columns(empty_table, columns)


def _separate_labels(
    numeric_columns: Mapping[str, ParsedNumbers],
    category_cells: Mapping[str, Cells],
    separator: str | None,
    decimal: str | None,
) -> tuple[DecimalMarks, list[str]]:
    """Return the decimal marks, and the categories to read as text, which do not affect them."""

    def infer_marks(label_names: Sequence[str]) -> DecimalMarks:
        evidence = [parsed for name, parsed in numeric_columns.items() if name not in label_names]
        return DecimalMarks(decimal, infer_decimal_marks(evidence, separator))

    # Whether "1.5" is written unchanged depends on the notation, and that on the other columns.
    notation = _infer_notation(separator, infer_marks(_list_labels(category_cells, Notation())))
    label_names = _list_labels(category_cells, notation)
    return infer_marks(label_names), label_names


def _list_labels(category_cells: Mapping[str, Cells], notation: Notation) -> list[str]:
    """Return the categories in which parsing numbers would alter a level."""
    return [
        name
        for name, cells in category_cells.items()
        if not has_only_plain_numbers(cells, notation)
    ]


def _infer_notation(separator: str | None, marks: DecimalMarks) -> Notation:
    """Return the output format. If `marks` is inconclusive, ";" implies a decimal comma."""
    candidates = {marks.specified} if marks.specified else marks.inferred
    default_mark = "," if separator == ";" else "."
    decimal = min(candidates) if len(candidates) == 1 else default_mark
    return Notation("," if separator in (None, " ") else separator, decimal)


def _retype_columns(
    table: TypedTable, decimal: str | None, declarations: KindDeclarations, categories: Categories
) -> TypedTable:
    """Return `table` with each column parsed again whose declared kind differs from its kind."""
    names, index = list(table.kinds), table.frame.index
    kinds = _resolve_declarations(names, declarations)
    category_cells = {
        name: _get_source_cells(table, name)
        for name in resolve_categories(names, categories)
        if name not in kinds and table.kinds[name] != "category"
    }
    label_names = _list_labels(category_cells, table.notation)
    if any(table.kinds[name] == "number" for name in label_names):
        table = _infer_marks_without(table, label_names)
    marks = DecimalMarks(decimal or table.marks.specified, table.marks.inferred)
    columns = {}
    kinds.update(dict.fromkeys(label_names, "category"))
    for name, kind in kinds.items():
        if kind == table.kinds[name]:
            continue
        cells = _get_source_cells(table, name)
        if kind == "number":
            parsed = ParsedNumbers.from_cells(cells, name)
            columns[name] = build_number_column(name, parsed, index, marks)
        else:
            columns[name] = build_text_column(name, kind, cells, index)
    return assign_columns(table, columns) if columns else table


def _infer_marks_without(table: TypedTable, label_names: Sequence[str]) -> TypedTable:
    """Return `table` with the decimal mark that its numeric columns except `label_names` imply."""
    numeric_columns = {
        name: ParsedNumbers.from_cells(_get_source_cells(table, name), name)
        for name, kind in table.kinds.items()
        if kind == "number" and name not in label_names
    }
    separator = table.notation.separator
    inferred = infer_decimal_marks([*numeric_columns.values()], separator)
    if inferred == table.marks.inferred:
        return table
    marks = table.marks._replace(inferred=inferred)
    notation = replace(table.notation, decimal=_infer_notation(separator, marks).decimal)
    columns = {
        name: build_number_column(name, parsed, table.frame.index, marks)
        for name, parsed in numeric_columns.items()
        if parsed.is_ambiguous.any()
    }
    return assign_columns(replace(table, marks=marks, notation=notation), columns)


def _get_source_cells(table: TypedTable, name: str) -> Cells:
    """Return the unparsed cells of column `name`, for the rows of `table.frame`."""
    index = table.frame.index
    # `raw` is incomplete if the caller constructed `table` or extended its frame.
    has_raw_cells = name in table.raw and index.isin(table.raw.index).all()
    values = table.raw.loc[index, name] if has_raw_cells else convert_series(table.frame[name])
    return np.array(values, dtype=object)


def _infer_kind(body: Body, column_index: int) -> Kind:
    heading, parsed = body.headings[column_index], body.parsed_columns[column_index]
    # Censored values do not count: a column of only "<100" and ">100" is categorical.
    values = parsed.default_values[parsed.is_valid & (parsed.censoring == 0)]
    if not is_numeric_column(values, Counter(format_cells(parsed.cells[~parsed.is_valid]))):
        return infer_text_kind(heading, Counter(format_cells(parsed.cells)))
    is_first = column_index == 0 and len(body.headings) > 2
    return infer_numeric_kind(
        heading, values, is_first=is_first, are_others_named=all(body.headings[1:])
    )


def _check_formulas_cached(names: Sequence[str], grid: Grid) -> None:
    """Raise `InputError` if a formula in `grid` has no cached value."""
    is_uncached = grid.cells == UNCACHED_FORMULA
    if is_uncached.any():
        columns = [names[j] for j in np.flatnonzero(is_uncached.any(axis=0)).tolist()]
        first_row, first_column = np.argwhere(is_uncached)[0].tolist()
        row_number = int(grid.row_numbers[first_row])
        raise InputError(
            f"the formulas in {format_quoted(columns)} have no saved values, from row "
            f"{row_number} on; open the workbook in a spreadsheet program, "
            "recalculate it (F9 in Excel, Ctrl+Shift+F9 in LibreOffice) and save it",
            column=names[first_column],
            row=row_number,
        )


def _collect_layout_notes(body: Body, names: list[str]) -> tuple[str, ...]:
    """Return the notes of `body.grid`, then those on hidden rows and generated column names."""
    grid, notes = body.grid, list(body.grid.notes)
    if hidden_rows := sorted(grid.hidden_row_numbers.intersection(grid.row_numbers.tolist())):
        notes.append(f"Hidden in the sheet, but used: {format_rows(hidden_rows)}.")
    renamed = [name for name, heading in zip(names, body.headings, strict=True) if name != heading]
    if not any(body.headings):
        notes.append(f"No header, so the columns are named {names[0]} to {names[-1]}.")
    elif renamed:
        notes.append(
            f"Columns with an empty or repeated heading are named {format_quoted(renamed)}."
        )
    return tuple(notes)


def _build_raw_frame(headings: list[str], grid: Grid, body: Body, names: list[str]) -> pd.DataFrame:
    """Return `TypedTable.raw`: the columns of `body` and the non-empty dropped ones, in order."""
    retained = body.column_indices.tolist()
    dropped = sorted(set(np.flatnonzero((grid.cells != "").any(axis=0)).tolist()) - set(retained))
    labels = make_unique_names([*names, *(headings[j] for j in dropped)])
    indices = retained + dropped
    raw = pd.DataFrame(grid.cells[:, indices], pd.Index(grid.row_numbers), labels, dtype=object)
    return raw.iloc[:, np.argsort(indices)]
