"""The runs of a campaign as tables: for display, and for the model."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from surrevo.advisor.loading.outcomes import DEFAULT_TOKEN_MEANINGS
from surrevo.advisor.table import TypedTable
from surrevo.advisor.table.notation import Notation
from surrevo.advisor.table.read import read_cells
from surrevo.campaign.cells import ROUND, RUN, STATUS, Cell, Row, create_number_cell
from surrevo.campaign.column_rules import ColumnKind, ColumnRule
from surrevo.campaign.snapshot import Snapshot
from surrevo.config.outcome_words import make_word_key
from surrevo.domain.levels import find_levels, format_level, is_plain_number


@dataclass(frozen=True, eq=False)
class Runs:
    """A snapshot's runs under its column rules. Every frame is indexed by run number."""

    snapshot: Snapshot
    rules: Mapping[str, ColumnRule]
    outcome_columns: Collection[str]

    @property
    def columns(self) -> list[str]:
        """The user's columns."""
        return self.snapshot.user_columns

    @cached_property
    def numbers(self) -> list[int]:
        return sorted(self.snapshot.runs)

    @cached_property
    def has_values(self) -> bool:
        return any(not self.rules.keys().isdisjoint(row) for row in self.snapshot.runs.values())

    @cached_property
    def last_round(self) -> int:
        rows = self.snapshot.runs.values()
        return max(map(int, {row[ROUND].text for row in rows if ROUND in row}), default=0)

    @cached_property
    def label_columns(self) -> frozenset[str]:
        return frozenset(n for n, rule in self.rules.items() if rule.kind is ColumnKind.LEVEL)

    @cached_property
    def notation(self) -> Notation:
        units = {name: rule.unit for name, rule in self.rules.items() if rule.unit}
        units = {name: unit for name, unit in units.items() if name not in self.label_columns}
        return Notation(self.snapshot.separator, self.snapshot.decimal, units)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The text of every cell, as the sheet shows it."""
        return self._build_frame({name: self.list_texts(name) for name in self.snapshot.columns})

    @cached_property
    def values(self) -> pd.DataFrame:
        """As `cells`, with numbers where the cells are numbers, and NaN for blanks."""
        columns = {n: self._map_cells(n, self.get_value, np.nan) for n in self.snapshot.columns}
        return self._build_frame(columns | {STATUS: self.list_texts(STATUS)}).infer_objects()

    @cached_property
    def canonical_cells(self) -> pd.DataFrame:
        """The user's columns, as texts from which the table reader gets the stored values."""
        return self._build_frame(
            {name: self._map_cells(name, self._format_canonical, "") for name in self.columns}
        )

    @cached_property
    def typed_table(self) -> TypedTable:
        """The user's columns of every run, parsed."""
        return self.parse_cells(self.canonical_cells)

    def parse_cells(self, cells: pd.DataFrame) -> TypedTable:
        """Parse a subset of `canonical_cells` as a table whose row numbers are the run numbers."""
        categories = [name for name, rule in self.rules.items() if rule.is_declared_category]
        table = read_cells(cells, ",", categories, keeps_rows=True)
        return replace(table, notation=replace(self.notation, units=table.notation.units))

    def get_value(self, column: str, cell: Cell) -> Any:
        """Return a cell as `values` has it."""
        if column in self._numeric_categories:
            return float(cell.label)
        if column in (RUN, ROUND):
            return int(cell.text)
        if isinstance(cell.value, float) and column not in self.label_columns:
            return cell.value
        return self.format_cell(column, cell)

    def get_status(self, row: Row) -> str:
        """Return a run's status. Unless it failed or was dropped, one with a result is done."""
        if STATUS in row:
            return row[STATUS].text
        for name in self.outcome_columns:
            if self.is_result(row.get(name)):
                return "done"
        return "planned"

    @staticmethod
    def is_result(cell: Cell | None) -> bool:
        """Return whether an outcome's cell is neither blank nor a word such as "pending"."""
        return cell is not None and bool(cell.mark or not _is_pending_word(cell.text))

    def format_cell(self, column: str, cell: Cell | None) -> str:
        """Return the text that the sheet shows."""
        if cell is None:
            return ""
        return cell.label if column in self.label_columns else cell.format(self.snapshot.decimal)

    def list_texts(self, column: str) -> list[str]:
        """Return the text that the sheet shows in `column` for each run."""
        rows, decimal = [self.snapshot.runs[run] for run in self.numbers], self.snapshot.decimal
        if column == STATUS:
            return [*map(self.get_status, rows)]
        cells = [row.get(column) for row in rows]
        if column in self.label_columns:
            return [cell.label if cell else "" for cell in cells]
        return [cell.format(decimal) if cell else "" for cell in cells]

    def create_rows(self, frame: pd.DataFrame, units: Mapping[str, str]) -> list[dict[str, Cell]]:
        """Return computed levels and numbers as cells. `units` apply to columns that have none."""

        def create_cell(column: str, value: Any) -> Cell:
            if isinstance(value, str):
                return Cell(value)
            if column in self.label_columns:
                levels = self.rules[column].texts
                [index] = find_levels(levels, [value])
                return Cell(format_level(value) if index is None else levels[index])
            unit = self.notation.units.get(column) or units.get(column, "")
            return create_number_cell(float(value), unit, self.snapshot.decimal)

        return [
            {str(n): create_cell(str(n), v) for n, v in row.items() if not pd.isna(v) and v != ""}
            for row in frame.to_dict("records")
        ]

    @cached_property
    def _numeric_categories(self) -> set[str]:
        return {n for n in self.label_columns if all(map(is_plain_number, self.rules[n].texts))}

    def _format_canonical(self, column: str, cell: Cell) -> str:
        if column in self.label_columns:
            return cell.label
        if not isinstance(cell.value, float):
            return str(cell.key)
        unit, text = self.notation.units.get(column, ""), cell.text
        if not unit and cell.mark == "." and text.replace(".", "", 1).lstrip("-").isdecimal():
            return text
        return create_number_cell(cell.value, unit).text

    def _map_cells(self, column: str, convert: Callable[[str, Cell], Any], blank: Any) -> list[Any]:
        cells = (self.snapshot.runs[run].get(column) for run in self.numbers)
        return [convert(column, cell) if cell else blank for cell in cells]

    def _build_frame(self, columns: Mapping[str, list[Any]]) -> pd.DataFrame:
        return pd.DataFrame(columns, index=pd.Index(self.numbers, dtype=int), dtype=object)


@lru_cache(1_024)
def _is_pending_word(text: str) -> bool:
    return DEFAULT_TOKEN_MEANINGS.get(make_word_key(text)) == "pending"
