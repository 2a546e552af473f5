"""Resolve the parts of an xlsx workbook, extract each sheet's markup, and check its size."""

import io
import posixpath
from functools import cache, cached_property
from typing import IO
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring, iterparse
from xml.parsers import expat
from zipfile import ZipFile

from surrevo.advisor.table.markup import Markup, is_percent_format
from surrevo.advisor.table.sizes import check_limit

_XML_TRUE_VALUES = ("1", "true")


class XlsxPackage:
    """An Open Packaging Conventions archive, whose parts are located through relationships."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._member_names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        self.workbook_part = self._read_relationships("").get("officeDocument", "xl/workbook.xml")
        self._parts = self._read_relationships(self.workbook_part)

    @property
    def is_xml(self) -> bool:
        """Whether the workbook part is XML. In an xlsb package it is binary."""
        return self.workbook_part in self._member_names and not self.workbook_part.endswith(".bin")

    def normalize_part_names(self, data: bytes) -> bytes:
        """Return the archive `data` with its styles and shared strings under Excel's part names.

        Calamine finds date formats and text only under those names.
        """
        buffer = io.BytesIO(data)
        for part_type in ("styles", "sharedStrings"):
            default_name = posixpath.join(posixpath.dirname(self.workbook_part), f"{part_type}.xml")
            if part_type in self._parts and default_name.lower() not in self._member_names:
                with (
                    ZipFile(buffer, "a") as archive,
                    self._open_part(self._parts[part_type]) as part,
                ):
                    archive.writestr(default_name, part.read())
        return buffer.getvalue()

    def read_markup(self, sheet_name: str) -> Markup:
        """Scan one sheet.

        Args:
            sheet_name: The exact name of the sheet.

        Returns:
            The markup of the sheet.

        Raises:
            InputError: If the sheet exceeds a size limit.
        """
        [relationship_id] = (
            value
            for entry in self._workbook_root.iterfind("{*}sheets/{*}sheet")
            for key, value in entry.items()
            if entry.get("name") == sheet_name and key.endswith("}id")
        )
        # Libraries that cannot evaluate formulas cache 0 and set fullCalcOnLoad.
        calc_properties = self._workbook_root.iterfind("{*}calcPr")
        is_cache_stale = any(
            entry.get("fullCalcOnLoad") in _XML_TRUE_VALUES for entry in calc_properties
        )
        with self._open_part(self._parts[relationship_id]) as xml:
            return _SheetScanner(
                self._percent_styles, self._shared_string_lengths, is_cache_stale=is_cache_stale
            ).scan_sheet(xml)

    def _open_part(self, part: str) -> IO[bytes]:
        return self._archive.open(self._member_names[part])

    def _parse_part(self, part: str) -> Element:
        return fromstring(self._archive.read(self._member_names[part]))

    def _read_relationships(self, part: str) -> dict[str, str]:
        """Return the targets of the relationships of `part`, keyed both by id and by type."""
        directory, name = posixpath.split(part)
        relationships_part = posixpath.join(directory, "_rels", f"{name}.rels")
        if relationships_part not in self._member_names:
            return {}
        relationships: dict[str, str] = {}
        for relationship in self._parse_part(relationships_part):
            target = unquote(relationship.get("Target", "")).lower().replace("\\", "/")
            # Some programs omit the leading slash of an absolute path.
            for path in (target, posixpath.join(directory, target)):
                if (target_part := posixpath.normpath(path).lstrip("/")) in self._member_names:
                    relationships[relationship.get("Id", "")] = target_part
                    relationships[relationship.get("Type", "").rpartition("/")[2]] = target_part
        return relationships

    @cached_property
    def _workbook_root(self) -> Element:
        return self._parse_part(self.workbook_part)

    @cached_property
    def _percent_styles(self) -> set[str]:
        if "styles" not in self._parts:
            return set()
        styles = self._parse_part(self._parts["styles"])
        formats = styles.iterfind("{*}numFmts/{*}numFmt")
        format_codes = {int(entry.get("numFmtId", 0)): entry.get("formatCode") for entry in formats}
        format_ids = (
            int(entry.get("numFmtId", 0)) for entry in styles.iterfind("{*}cellXfs/{*}xf")
        )
        return {
            str(style_index)
            for style_index, format_id in enumerate(format_ids)
            if is_percent_format(format_id, format_codes.get(format_id))
        }

    @cached_property
    def _shared_string_lengths(self) -> dict[str, int]:
        lengths: dict[str, int] = {}
        if "sharedStrings" in self._parts:
            with self._open_part(self._parts["sharedStrings"]) as xml:
                for _, element in iterparse(xml):
                    if _strip_namespace(element.tag) == "si":
                        lengths[str(len(lengths))] = sum(map(len, element.itertext()))
                        element.clear()
        return lengths


class _SheetScanner:
    """A streaming parser for one sheet, three times as fast as building an element tree."""

    def __init__(
        self,
        percent_styles: set[str],
        shared_string_lengths: dict[str, int],
        *,
        is_cache_stale: bool,
    ) -> None:
        self._percent_styles = percent_styles
        self._shared_string_lengths = shared_string_lengths
        self._is_cache_stale = is_cache_stale
        self._markup = Markup()
        self._row = self._column = -1
        self._height = self._width = self._unpacked_size = 0
        self._cell_type, self._in_cell, self._is_formula = "n", False, False
        self._value_chunks: list[str] = []
        self._parser = expat.ParserCreate()

    def scan_sheet(self, xml: IO[bytes]) -> Markup:
        """Return the markup of the worksheet part `xml`."""
        self._parser.StartElementHandler = self._handle_start_element
        self._parser.ParseFile(xml)
        self._finish_cell()
        return self._markup

    def _handle_start_element(self, name: str, attributes: dict[str, str]) -> None:
        """Track the current cell. A row or cell with no `r` attribute follows the previous one."""
        tag = _strip_namespace(name)
        if tag == "c":
            if self._is_formula or self._cell_type == "s":
                self._finish_cell()
            letters = attributes.get("r", "").rstrip("0123456789")
            self._column = _parse_column_number(letters) - 1 if letters else self._column + 1
            self._cell_type, self._in_cell = attributes.get("t", "n"), True
            if attributes.get("s", "0") in self._percent_styles:
                self._markup.percent_cells.append((self._row, self._column))
        # Cells with only a style use no memory. Validation rules have <f> elements outside cells.
        elif self._in_cell and tag in ("v", "f", "is"):
            if self._row >= self._height or self._column >= self._width:
                self._height = max(self._height, self._row + 1)
                self._width = max(self._width, self._column + 1)
                check_limit(self._height * self._width, "cells")
            self._is_formula |= tag == "f"
            if tag == "v" and (self._is_formula or self._cell_type == "s"):
                self._parser.CharacterDataHandler = self._value_chunks.append
        else:
            self._finish_cell()
            self._in_cell = False
            if tag == "row":
                self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
                if attributes.get("hidden") in _XML_TRUE_VALUES:
                    self._markup.hidden_rows.append(self._row)

    def _finish_cell(self) -> None:
        value = "".join(self._value_chunks).strip()
        if self._cell_type == "s":
            # A shared string is stored once, but copied for each cell that references it.
            self._unpacked_size += self._shared_string_lengths.get(value, 0)
            check_limit(self._unpacked_size, "bytes when unpacked")
        elif self._is_formula and (
            (not value and self._cell_type == "n") or (self._is_cache_stale and value in ("", "0"))
        ):
            self._markup.uncached_formulas.append((self._row, self._column))
        self._parser.CharacterDataHandler = None
        self._cell_type, self._is_formula = "n", False
        self._value_chunks.clear()


@cache
def _strip_namespace(tag: str) -> str:
    """Return `tag` without its namespace or prefix."""
    return tag.rpartition("}")[2].rpartition(":")[2]


@cache
def _parse_column_number(letters: str) -> int:
    """Return the 1-based column number of `letters`: "A" is 1 and "AA" is 27."""
    return sum(
        (ord(letter) - ord("A") + 1) * 26**power
        for power, letter in enumerate(letters.upper()[::-1])
    )
