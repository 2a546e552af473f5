"""Extract the markup of each sheet of an ods workbook, and check its size."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from surrevo.advisor.table.markup import Markup
from surrevo.advisor.table.sizes import check_limit

ODS_CONTENT_PART = "content.xml"

_TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_FORMULA_ERROR = re.compile(r"#\D.*|Err:\d+")


def read_ods_markup(xml: IO[bytes]) -> dict[str, Markup]:
    """Read the markup of all sheets.

    Args:
        xml: The archive member `ODS_CONTENT_PART`.

    Returns:
        The markup by sheet name.

    Raises:
        InputError: If a sheet exceeds the cell limit.
    """
    markups: dict[str, Markup] = defaultdict(Markup)
    widths: dict[str, int] = defaultdict(int)
    for sheet_name, rows, row_element in _iterate_rows(xml):
        markup, columns, has_values = markups[sheet_name], range(0), False
        for cell in row_element:
            columns = _get_index_range(cell, "columns", columns.stop)
            value_type = cell.get(_VALUE_TYPE)
            is_formula = f"{_TABLE_NAMESPACE}formula" in cell.attrib
            # A sheet is padded with up to a million repeats of an empty row.
            if not (value_type or is_formula):
                continue
            has_values, widths[sheet_name] = True, max(widths[sheet_name], columns.stop)
            check_limit(rows.stop * widths[sheet_name], "cells")
            display_text = "".join(cell.itertext()).strip() if is_formula else ""
            if _FORMULA_ERROR.fullmatch(display_text):
                markup.formula_errors |= dict.fromkeys(product(rows, columns), display_text)
            elif value_type == "percentage":
                markup.percent_cells += product(rows, columns)
            # A formula that evaluates to "" also has no value type, but has an empty paragraph.
            elif not value_type and not len(cell):
                markup.uncached_formulas.append((rows.start, columns.start))
        if has_values and row_element.get(f"{_TABLE_NAMESPACE}visibility", "visible") != "visible":
            markup.hidden_rows += rows
    return markups


def _iterate_rows(xml: IO[bytes]) -> Iterator[tuple[str, range, Element]]:
    """Yield the sheet name, the row indices and the element of each row."""
    sheet_name, rows = "", range(0)
    for event, element in iterparse(xml, ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE_NAMESPACE}table":
            sheet_name, rows = element.get(f"{_TABLE_NAMESPACE}name", ""), range(0)
        elif event == "end" and element.tag == f"{_TABLE_NAMESPACE}table-row":
            rows = _get_index_range(element, "rows", rows.stop)
            yield sheet_name, rows, element
            element.clear()


def _get_index_range(element: Element, axis: str, start: int) -> range:
    """Return the indices from `start` that `element` spans on `axis`, "rows" or "columns"."""
    return range(start, start + int(element.get(f"{_TABLE_NAMESPACE}number-{axis}-repeated", 1)))
