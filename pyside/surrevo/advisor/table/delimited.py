"""Delimited text: detect the separator and split the lines into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from statistics import mode

import numpy as np

from surrevo.advisor.table.cells import NUMERIC_TYPES, Grid, classify_cell
from surrevo.advisor.table.quoting import mask_quoted_text
from surrevo.advisor.table.sizes import LIMITS, check_limit, check_shape
from surrevo.errors import InputError, error_context
from surrevo.names import make_name_key

_MAX_SAMPLE_LINES = 300
_MAX_SAMPLE_CHARACTERS = 100_000
_COLUMN_PADDING = re.compile(r"\s{2,}|\t")
_MARKUP_OR_JSON = re.compile(r'(?i)\s*(<(\?xml|!doctype|html|table)\b|\[?\s*\{\s*")')
_SPACE_AFTER_QUOTE = re.compile(r'(?<=[^,;\t|" ]") +(?=[,;\t|\r\n]|$)')
_SINGLE_COLUMN = re.compile(r"\s*[^\W\d][^,;\t|\n]*(\n+[-+]?\d+(,\d+)?)+\s*")

type Record = tuple[int, list[str]]
"""A 1-based line number, and the fields of the record that starts on that line."""


def read_delimited(data: bytes, encoding: str, headings: Collection[str] = ()) -> Grid:
    """Parse delimited text, detecting its separator.

    Args:
        data: The content of the file.
        encoding: The codec that decodes `data`.
        headings: Expected headings. A line with two of them determines the separator.

    Returns:
        The non-empty records.

    Raises:
        InputError: If `data` cannot be decoded, is not delimited text, has invalid quoting or
            exceeds a size limit.
    """
    try:
        head = list(islice(_read_lines(data, encoding), _MAX_SAMPLE_LINES))
        if _MARKUP_OR_JSON.match("".join(head[:5])):
            raise InputError("the content is HTML, XML or JSON; save the table as CSV or xlsx")
        masked_lines = mask_quoted_text(_read_lines(data, encoding))
        sample = _sample_lines(list(islice(masked_lines, _MAX_SAMPLE_LINES)))
        separator = _find_header_separator(head, headings) or (
            ";" if _is_single_column(head) else _detect_separator(sample)
        )
        lines = _read_lines(data, encoding)
        if separator == " ":
            records = _parse_whitespace_records(lines, _infer_column_count(sample))
        else:
            records = _parse_csv_records(lines, separator)
        return _build_grid(records, separator)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"cannot be read as {encoding!r}; set the encoding option, or save it as UTF-8",
            option="encoding",
            value=encoding,
        ) from error


def validate_field_counts(grid: Grid, *, has_header: bool) -> Grid:
    """Reject rows whose field count suggests that their cells are in the wrong columns.

    Args:
        grid: The table, without its preamble. Only text files have field counts.
        has_header: Whether the first row sets the expected count. Otherwise the mode does.

    Returns:
        `grid` without any trailing lines of prose that have another field count.

    Raises:
        InputError: If any other row has too many fields, or too few in whitespace-separated text.
    """
    field_counts = grid.field_counts
    if field_counts is None:
        return grid
    expected_count = field_counts[0] if has_header else mode(field_counts.tolist())
    is_mismatched = (grid.cells[:, expected_count:] != "").any(axis=1)
    hint = f"put quotes around any cell that holds {grid.separator!r}"
    if grid.separator == " ":
        is_mismatched |= field_counts < expected_count
        hint = "put quotes around names with spaces, and NA in empty cells"
    reference = f"the header (row {grid.row_numbers[0]}) has" if has_header else "most rows have"
    for row in np.flatnonzero(is_mismatched):
        type_counts = Counter(map(classify_cell, grid.cells[row]))
        is_prose = type_counts["text"] > 2 * type_counts["number"]
        if not (is_prose and row > 2 and is_mismatched[row:].all()):
            raise InputError(
                f"row {grid.row_numbers[row]} has {field_counts[row]} cells but {reference} "
                f"{expected_count}; {hint}",
                row=int(grid.row_numbers[row]),
            )
    return grid.drop_rows(is_mismatched, "notes under the table")


def _read_lines(data: bytes, encoding: str) -> Iterator[str]:
    stream = io.TextIOWrapper(io.BytesIO(data), encoding)
    max_length = LIMITS["characters in a line"]
    for line_number, line in enumerate(iter(lambda: stream.readline(max_length + 1), ""), 1):
        if len(line) > max_length:  # Avoids the cost of a context manager on every line.
            with error_context(row=line_number):
                check_limit(len(line), "characters in a line")
        check_limit(line_number, "lines")
        line = line.removeprefix("\ufeff")  # The codec "utf-8" does not strip the byte order mark.
        yield _SPACE_AFTER_QUOTE.sub("", line) if '" ' in line else line


def _sample_lines(head: list[str]) -> list[str]:
    """Return the last non-comment lines of `head`, which are the least likely to be preamble."""
    lines = [line for line in head if line.strip() and not line.startswith("#")]
    lines = lines[len(lines) // 2 :] if len(lines) > 10 else lines
    line_count = _MAX_SAMPLE_CHARACTERS // max(map(len, lines), default=1)
    return [line[:_MAX_SAMPLE_CHARACTERS] for line in lines[-max(line_count, 2) :]]


def _split_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip().replace("\t", " ")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _select_values(fields: Iterable[str]) -> list[str]:
    """Return those of `fields` that are numbers or dates, stripped."""
    stripped = (field.strip() for field in fields if "\t" not in field.strip())
    return [field for field in stripped if classify_cell(field) in (*NUMERIC_TYPES, "date")]


def _is_single_column(head: list[str]) -> bool:
    """Return whether `head` is one heading above numbers, so that "1,5" has a decimal comma."""
    return bool(_SINGLE_COLUMN.fullmatch("".join(head)))


def _find_header_separator(head: list[str], headings: Collection[str]) -> str | None:
    """Return the separator of the first line that has at least two of `headings`, if any."""
    keys = set(map(make_name_key, headings))
    for line in head if keys else ():
        for separator in "\t;|,":
            fields = _split_line(line[:_MAX_SAMPLE_CHARACTERS], separator)
            if len(keys.intersection(map(make_name_key, fields))) > 1:
                return separator
    return None


def _detect_separator(sample: list[str]) -> str:
    """Return the separator that maximizes the total length of the numeric and date fields.

    Ties go to the first of tab, semicolon, pipe, comma and space.
    """
    scores: dict[str, int] = {}
    for separator in "\t;|, ":
        rows = [_split_line(line, separator) for line in sample]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            continue
        if separator == "\t" and _is_padded_with_tabs(sample):
            return " "
        fields = list(chain.from_iterable(filter(_select_values, rows)))
        values = _select_values(fields)
        # Spaces also occur inside text fields, so they need more evidence than other separators.
        if separator == " " and scores and len(values) <= 0.9 * len(fields):
            comma_fields = [field for field in fields if "," in field]
            if list(scores) != [","] or len(_select_values(comma_fields)) < len(comma_fields):
                continue
        scores[separator] = sum(map(len, values))
    return max(scores, key=scores.__getitem__, default=",")


def _is_padded_with_tabs(sample: list[str]) -> bool:
    """Return whether the lines differ in tab count but not in their count of non-empty fields."""
    rows = list(filter(_select_values, (line.strip().split("\t") for line in sample)))
    return len(set(map(len, rows))) > 1 and len({len(row) - row.count("") for row in rows}) == 1


def _infer_column_count(sample: list[str]) -> int:
    """Return the most common field count among the whitespace-separated data lines."""
    field_counts = []
    for line in reversed(sample):
        fields, aligned_fields = _split_line(line, " "), _COLUMN_PADDING.split(line.strip())
        if value_count := len(_select_values(fields)):
            is_aligned = len(_select_values(aligned_fields)) == value_count
            field_counts.append(len(aligned_fields if is_aligned else fields))
    return mode(field_counts or [0])


def _parse_csv_records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line_number = 1
    try:
        for fields in reader:
            yield line_number, list(map(str.strip, fields))
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"row {line_number} has a stray or unclosed quote ({error})", row=line_number
        ) from error


def _parse_whitespace_records(lines: Iterable[str], column_count: int) -> Iterator[Record]:
    for line_number, line in enumerate(lines, 1):
        is_comment = line.lstrip().startswith(("#", "%"))
        text = line.strip().lstrip("#%").strip()
        fields = _split_line(text[:_MAX_SAMPLE_CHARACTERS], " ") if '"' in text else text.split()
        if len(fields) > column_count:
            # In aligned columns, a single space is part of a field.
            aligned_fields = _COLUMN_PADDING.split(text)
            if len(aligned_fields) == column_count:
                fields = aligned_fields
        is_header = is_comment and len(fields) == column_count and not _select_values(fields)
        yield line_number, [] if is_comment and not is_header else fields


def _build_grid(records: Iterable[Record], separator: str) -> Grid:
    rows, row_numbers, field_counts, column_count = [], [], [], 0
    for line_number, fields in records:
        if not any(fields) or ("--" in fields[len(fields) // 2] and _is_horizontal_rule(fields)):
            continue
        field_counts.append(len(fields))
        while not fields[-1]:
            fields.pop()
        column_count = max(column_count, len(fields))
        rows.append(fields)
        row_numbers.append(line_number)
        check_shape(len(rows), column_count)
    cells = np.full((len(rows), column_count), "", dtype=object)
    for row_cells, fields in zip(cells, rows, strict=True):
        row_cells[: len(fields)] = fields
    return Grid(cells, np.array(row_numbers), separator, np.array(field_counts))


def _is_horizontal_rule(fields: list[str]) -> bool:
    """Return whether `fields` form a line such as the `---|---` below a Markdown header."""
    return not "".join(fields).strip("-:+ ")
