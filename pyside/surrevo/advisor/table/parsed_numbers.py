"""Parse a column under both decimal marks, and resolve which mark applies."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from surrevo.advisor.table.cells import Cells, Mask
from surrevo.advisor.table.numbers import (
    NumberLiteral,
    parse_censored_number,
    parse_number,
    parse_plain_numbers,
)
from surrevo.advisor.table.units import Floats, unify_units
from surrevo.errors import InputError
from surrevo.text import format_cell

_BLOCK_SIZE = 50
_OUTLIER_RATIO = 100
_INVALID_LITERAL = NumberLiteral(math.nan, math.nan)


class DecimalMarks(NamedTuple):
    """The table-wide evidence for the decimal mark.

    Attributes:
        specified: The `decimal` option, or None.
        inferred: The marks that the table's numeric columns use.
    """

    specified: str | None = None
    inferred: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class ParsedNumbers:
    """One column, parsed under both decimal marks.

    Attributes:
        cells: The source cells.
        point_values: The values if the decimal mark is ".". NaN where a cell is invalid under that
            mark or is not in `unit`. A censored cell such as "<0.1" has its limit as its value.
        comma_values: The same, if the decimal mark is ",".
        censoring: -1 where left-censored, 1 where right-censored, else 0.
        unit: The most frequent unit, or "".
    """

    cells: Cells
    point_values: Floats
    comma_values: Floats
    censoring: NDArray[np.int8]
    unit: str

    @classmethod
    def from_cells(cls, cells: Cells, heading: str = "") -> Self:
        """Parse the one-dimensional array `cells`. They may omit a unit that `heading` states."""
        is_text = np.array([isinstance(cell, str) for cell in cells], dtype=bool)
        values = np.full((2, len(cells)), math.nan)  # Row 0: decimal point. Row 1: decimal comma.
        values[:, ~is_text] = cells[~is_text].astype(float)
        units = np.full(len(cells), "", dtype=object)
        censoring = np.zeros(len(cells), dtype=np.int8)
        cache: dict[str, NumberLiteral] = {}
        (text_indices,) = np.nonzero(is_text & (cells != ""))
        may_be_plain = np.array(
            [text[0] in "-0123456789" for text in cells[text_indices]], dtype=bool
        )
        blocks = [text_indices[may_be_plain], text_indices[~may_be_plain]]
        while blocks:
            block = blocks.pop()
            texts = cells[block].tolist()
            if (plain_values := parse_plain_numbers(texts)) is not None:
                values[:, block] = plain_values
            elif len(block) > _BLOCK_SIZE:
                # Splitting confines the slow path to the blocks that need it.
                blocks += np.array_split(block, min(20, len(block) // _BLOCK_SIZE + 1))
            elif texts:
                for text in set(texts).difference(cache):
                    normalized = format_cell(text)
                    literal = parse_number(normalized) or parse_censored_number(normalized)
                    cache[text] = literal or _INVALID_LITERAL
                fields = zip(*map(cache.__getitem__, texts), strict=True)
                values[0, block], values[1, block], units[block], censoring[block] = fields
        values[np.isinf(values)] = math.nan
        values, unit = unify_units(heading, cells, values, units, censoring != 0)
        censoring[np.isnan(values).all(axis=0)] = 0
        return cls(cells, values[0], values[1], censoring, unit)

    def select_rows(self, row_mask: Mask) -> Self:
        """Return the rows in `row_mask`, with the same `unit`."""
        arrays = self.point_values[row_mask], self.comma_values[row_mask], self.censoring[row_mask]
        return type(self)(self.cells[row_mask], *arrays, self.unit)

    def get_values(self, mark: str) -> Floats:
        """Return the values under the decimal mark `mark`."""
        return self.point_values if mark == "." else self.comma_values

    @property
    def default_values(self) -> Floats:
        """`point_values` where they are valid, else `comma_values`."""
        return np.where(np.isnan(self.point_values), self.comma_values, self.point_values)

    @property
    def is_valid(self) -> Mask:
        """Whether each cell has a value under at least one mark."""
        return np.isfinite(self.default_values)

    @property
    def is_ambiguous(self) -> Mask:
        """Whether each cell has different values under the two marks, as "1.234" does."""
        return np.abs(self.point_values - self.comma_values) > 0

    @property
    def decimal_marks(self) -> set[str]:
        """The marks that some cell requires, because it is invalid under the other."""
        pairs = ((".", self.comma_values), (",", self.point_values))
        return {mark for mark, other_values in pairs if np.isnan(other_values[self.is_valid]).any()}

    def resolve_values(
        self, name: str, row_numbers: NDArray[np.int64], marks: DecimalMarks
    ) -> Floats:
        """Choose the decimal mark for the ambiguous cells.

        The precedence is `marks.specified`, then `decimal_marks`, then `marks.inferred`.

        Args:
            name: The column name, for errors.
            row_numbers: The row number of each cell, for errors.
            marks: The table-wide evidence.

        Returns:
            One value for each cell, NaN where it is invalid.

        Raises:
            InputError: If the mark is undetermined, the column contradicts `marks.specified`, or
                an inferred thousands separator produces outliers.
        """
        if not self.is_ambiguous.any():
            return self.default_values
        column_marks, is_unresolved = self.decimal_marks, self.is_ambiguous
        candidates = {marks.specified} if marks.specified else column_marks or marks.inferred
        hint = "set the decimal option to '.' or ','"
        if marks.specified and column_marks and marks.specified not in column_marks:
            hint = f"other cells of the column contradict the decimal option {marks.specified!r}"
        elif len(candidates) == 1:
            mark = min(candidates)
            values = np.where(self.is_ambiguous, self.get_values(mark), self.default_values)
            is_unresolved = self._find_thousands_outliers(values)
            if marks.specified or not is_unresolved.any():
                return values
        index = is_unresolved.argmax()
        row_number, cell = row_numbers.item(index), self.cells[index]
        raise InputError(
            f"row {row_number}, column {name!r}: {cell!r} could be "
            f"{self.point_values[index]:g} or {self.comma_values[index]:g}; {hint}",
            option="decimal",
            column=name,
            row=row_number,
            value=cell,
        )

    def _find_thousands_outliers(self, values: Floats) -> Mask:
        """Return a mask of the cells that probably have a mistyped decimal mark.

        These are the ambiguous cells parsed with a thousands separator, if they all exceed every
        other magnitude in `values` by more than a factor of `_OUTLIER_RATIO`.
        """
        magnitudes = np.abs(values)
        decimal_magnitudes = np.fmin(abs(self.point_values), abs(self.comma_values))
        is_grouped = self.is_ambiguous & (magnitudes > decimal_magnitudes)
        max_other = magnitudes[self.is_valid & ~is_grouped].max(initial=0)
        min_grouped = magnitudes[is_grouped].min(initial=math.inf)
        return is_grouped & (0 < max_other < min_grouped / _OUTLIER_RATIO)


def infer_decimal_marks(columns: list[ParsedNumbers], separator: str | None) -> frozenset[str]:
    """Infer the decimal marks of a table.

    Args:
        columns: Its numeric columns.
        separator: Its field separator, or None if it is not a text file.

    Returns:
        The marks that some cell requires, else the default for `separator`, if there is one.
    """
    marks = frozenset(mark for column in columns for mark in column.decimal_marks)
    if marks or separator not in (",", " "):
        return marks
    # Comma- and space-separated files do not use the point as a thousands separator.
    has_commas = any(
        "," in cell for column in columns for cell in column.cells[column.is_ambiguous]
    )
    return frozenset() if has_commas else frozenset(".")
