"""Reading a table of points: a candidate set, or rows to predict."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.sources import select_read_options
from surrevo.advisor.loading.sufficiency import MAX_ROWS
from surrevo.advisor.table import TypedTable, find_column, read_table
from surrevo.advisor.table.generated_columns import find_user_columns
from surrevo.advisor.table.notation import get_candidate_units, normalize_unit
from surrevo.config.options import TableSource
from surrevo.domain.parameter import Parameter
from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.errors import InputError
from surrevo.formatting import format_list
from surrevo.objective import Array
from surrevo.text import format_cell


@dataclass(frozen=True, eq=False)
class PointTable:
    """Points whose columns are matched to those of the trial table."""

    description: str
    """The table's name in error messages, such as "the candidates"."""
    frame: pd.DataFrame
    column_indices: dict[str, int]
    """The index in `frame` of each matched column of the trial table."""
    table: TypedTable | None

    def get_cells(self, name: str) -> pd.Series[Any]:
        return self.frame.iloc[:, self.column_indices[name]]

    def get_levels(self, parameter: Parameter) -> pd.Series[Any]:
        """Return the cells of `parameter`, with their text as written.

        A cell that the reader takes for a blank, such as "-", counts if it is a known level. A cell
        such as "1,5" or "40 °C" becomes its number if that is a known level of type float.
        """
        cells = self.get_cells(parameter.name)
        if self.table is None or (name := str(cells.name)) not in self.table.raw:
            return cells
        raw_texts = self.table.raw[name].reindex(cells.index).map(format_cell, na_action="ignore")
        labels = read_table(self.table, labels=[name]).frame[name].astype(object)
        if self.table.kinds[name] == "number":
            float_levels = [level for level in parameter.levels if isinstance(level, float)]
            is_literal = pd.to_numeric(raw_texts, errors="coerce").notna()
            labels = labels.mask(cells.isin(float_levels) & ~is_literal, cells)
        return raw_texts.where(~np.isnan(parameter.encode(raw_texts)), labels)

    def get_numbers(self, parameter: Parameter, dataset: Dataset) -> Array:
        """Return the values of `parameter` in the trial table's unit.

        Raises:
            InputError: If the units differ, or a percentage is ambiguous.
        """
        cells = self.get_cells(parameter.name)
        values, units = parameter.encode(cells), self.table.notation.units if self.table else {}
        unit = units.get(str(cells.name), "")
        trial_unit = dataset.notation.units.get(parameter.name, "")
        if not unit:
            dataset.schema.check_percent_sign(
                [parameter.name], float(np.nanmax(np.abs(values), initial=0))
            )
        elif unit == "%" and not trial_unit:
            return (values * (100 * dataset.schema.get_percent_scale([parameter.name]))).round(12)
        elif normalize_unit(unit) not in get_candidate_units(parameter.name, trial_unit):
            expected = f"it in {trial_unit}" if trial_unit else "no unit"
            raise InputError(
                f"{self.description} have {parameter.name!r} in {unit}, and the experiments have "
                f"{expected}; units are not converted, so write it as they do",
                column=parameter.name,
                value=unit,
            )
        return values

    def encode(self, parameter: Parameter, dataset: Dataset) -> Array:
        return (
            parameter.encode(self.get_levels(parameter))
            if parameter.levels
            else self.get_numbers(parameter, dataset)
        )

    @property
    def filled_columns(self) -> list[str]:
        """The matched columns that have a value in more than half of the rows."""
        return [name for name in self.column_indices if self.get_cells(name).notna().mean() > 0.5]


def read_point_table(
    source: TableSource,
    columns: Sequence[str],
    description: str,
    read_options: Mapping[str, Any],
    label_names: Collection[str],
) -> PointTable:
    """Read a table of points, and match its headings to the trial table's.

    Args:
        source: A path, a DataFrame or a parsed table.
        columns: The trial table's column names.
        description: The table's name in error messages.
        read_options: Keywords for `read_table`.
        label_names: Those of `columns` whose levels are text.

    Returns:
        The points. Unmatched headings are ignored.

    Raises:
        InputError: If `source` is unreadable, empty, or has more than `MAX_ROWS` rows.
    """
    table = None if isinstance(source, pd.DataFrame) else source
    if table is not None and not isinstance(table, TypedTable):
        table = parse_point_source(table, columns, read_options, label_names)
    frame = source if isinstance(source, pd.DataFrame) else table.frame  # type: ignore[union-attr]
    if not 1 <= len(frame) <= MAX_ROWS:
        raise InputError(
            f"{description} must have 1 to {MAX_ROWS:,} rows; got {len(frame):,}", value=len(frame)
        )
    has_headings = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    headings = [str(name) for name in frame.columns] if has_headings else []
    return PointTable(description, frame, _match_headings(headings, columns), table)


def parse_point_source(
    source: TableSource,
    columns: Sequence[str],
    read_options: Mapping[str, Any],
    label_names: Collection[str],
) -> TypedTable:
    """Parse `source`, keeping the text of the columns whose headings match `label_names`.

    The arguments are as for `read_point_table`.
    """

    def select_labels(headings: Sequence[str]) -> list[str]:
        indices = _match_headings(headings, columns)
        return [headings[index] for name, index in indices.items() if name in label_names]

    return read_table(source, categories=select_labels, **select_read_options(source, read_options))


def list_label_names(parameters: Iterable[Parameter]) -> list[str]:
    """Return the names of the categorical `parameters` that have a level of type str."""
    return [each.name for each in parameters if str in map(type, each.levels)]


def _match_headings(headings: Sequence[str], columns: Sequence[str]) -> dict[str, int]:
    """Return the index in `headings` of each matched column. The longest heading has precedence."""
    column_indices = {}
    for heading in sorted(find_user_columns(headings), key=len):
        with suppress(InputError):
            column_indices[find_column(columns, heading)] = headings.index(heading)
    return column_indices


def add_listed_levels(parameters: Sequence[Parameter], points: PointTable) -> list[Parameter]:
    """Return `parameters`, with the categorical ones extended by the levels in `points`."""
    listed_flags = [
        bool(parameter.levels) and parameter.name in points.column_indices
        for parameter in parameters
    ]
    pairs = zip(parameters, listed_flags, strict=True)
    return [
        parameter.with_levels(points.get_levels(parameter)) if is_listed else parameter
        for parameter, is_listed in pairs
    ]


def extract_points(
    points: PointTable,
    dataset: Dataset,
    parameters: Sequence[Parameter],
    fixed: Mapping[str, float],
) -> Array:
    """Encode the points.

    Args:
        points: The table. It may omit fixed, constant, derived and nuisance parameters.
        dataset: The trials, which define the units and formulas.
        parameters: The parameters, in the order of `dataset.names`.
        fixed: The encoded values of the fixed parameters.

    Returns:
        The values, shape (n, d), with NaN for an invalid cell.

    Raises:
        InputError: If a required column is missing, or has another unit.
    """
    column_count = points.frame.shape[1]
    if not points.column_indices:
        # Match unnamed columns by position, to all columns or else to the parameters.
        names = dataset.columns if column_count == len(dataset.columns) else dataset.names
        points = replace(
            points, column_indices={n: k for k, n in enumerate(names) if len(names) == column_count}
        )
    unlisted_derived = [
        derived for derived in dataset.derived if derived.name not in points.column_indices
    ]
    optional = {*fixed, *dataset.nuisance_names, *(derived.name for derived in unlisted_derived)}
    x, missing = np.empty((len(points.frame), len(parameters))), []
    for j, parameter in enumerate(parameters):
        if parameter.name in points.column_indices and parameter.name not in dataset.nuisance_names:
            x[:, j] = points.encode(parameter, dataset)
        elif parameter.name in optional or not parameter.varies:
            x[:, j] = fixed.get(parameter.name, parameter.low)
        else:
            missing.append(parameter.name)
    if missing:
        raise InputError(
            f"{points.description} lack a column for {format_list(missing)}", column=missing[0]
        )
    values = dict(zip(dataset.names, x.T, strict=True))
    for derived in unlisted_derived:
        values[derived.name][:] = derived.evaluate(values)
    return np.where(np.abs(x) < MAX_MAGNITUDE, x, np.nan)
