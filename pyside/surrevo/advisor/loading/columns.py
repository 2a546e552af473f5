"""Converting columns to the types that their roles require, and filling blank cells."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from surrevo.advisor.loading.descriptors import load_descriptors
from surrevo.advisor.loading.parameters import build_parameter
from surrevo.advisor.setup import DROP, Setup
from surrevo.advisor.table import TypedTable, read_table
from surrevo.config.derived import parse_derived_parameters
from surrevo.config.schema import ColumnSchema
from surrevo.domain.derived import FormulaParameter
from surrevo.domain.levels import find_levels
from surrevo.domain.parameter import Parameter
from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.domain.trial import TrialStatus
from surrevo.errors import InputError
from surrevo.formatting import format_count, format_rows

METADATA_KINDS = {"date": "dates", "identifier": "identifiers", "notes": "notes"}
ABSENT_LEVEL = "none"
DERIVED_TOLERANCE = 0.25
"""Maximum deviation of a derived cell from its formula, in standard deviations."""


def convert_column_types(
    table: TypedTable, outcome_names: Collection[str], parameter_names: Collection[str]
) -> TypedTable:
    """Override the column kinds that the reader inferred.

    Args:
        table: The table to convert. It is not modified.
        outcome_names: Columns to parse as numbers.
        parameter_names: Columns to parse as numbers or categories. A missing one is added, empty.

    Returns:
        The converted table.

    Raises:
        InputError: If a value's magnitude exceeds `MAX_MAGNITUDE`.
    """
    number_columns = [name for name in outcome_names if table.kinds[name] != "number"]
    label_columns: list[str] = []
    for name in [name for name in parameter_names if table.kinds.get(name) in METADATA_KINDS]:
        is_numeric = pd.to_numeric(table.frame[name].dropna(), errors="coerce").notna().all()
        (number_columns if is_numeric else label_columns).append(name)
    if number_columns or label_columns:
        table = read_table(table, numbers=sorted(number_columns), labels=sorted(label_columns))
    if missing := [name for name in parameter_names if name not in table.kinds]:
        frame = table.frame.reindex(columns=[*table.kinds, *missing])
        table = replace(table, frame=frame, kinds=table.kinds | dict.fromkeys(missing, "number"))
    for name in (*outcome_names, *parameter_names):
        _check_magnitudes(name, table.frame[name])
    return table


def _check_magnitudes(name: str, cells: pd.Series) -> None:
    if cells.dtype == float and (is_too_large := np.abs(cells.to_numpy()) > MAX_MAGNITUDE).any():
        row_index = int(is_too_large.argmax())
        row, value = int(cells.index[row_index]), float(cells.iloc[row_index])
        raise InputError(
            f"{name!r} holds numbers beyond {MAX_MAGNITUDE:g}, such as {value:g} in row {row}",
            column=name,
            row=row,
            value=value,
        )


def get_declared_blanks(blanks: Any, names: Collection[str]) -> dict[str, Any]:
    """Return the fill value that option `blanks` declares for each column in `names`, if any."""
    if isinstance(blanks, Mapping):
        return {name: value for name, value in blanks.items() if name in names}
    return {} if blanks is None else dict.fromkeys(names, blanks)


def fill_pending_nuisances(frame: pd.DataFrame, setup: Setup, statuses: np.ndarray) -> pd.DataFrame:
    """Return `frame` with the blank nuisances of pending and candidate rows set to the mode."""
    frame = frame.copy()
    is_unmeasured = np.isin(statuses, (TrialStatus.PENDING, TrialStatus.CANDIDATE))
    for name in [name for name in setup.columns("nuisance") if frame[name].count()]:
        frame.loc[is_unmeasured & frame[name].isna(), name] = frame[name].mode()[0]
    return frame


def fill_blanks(frame: pd.DataFrame, setup: Setup) -> tuple[pd.DataFrame, list[str]]:
    """Fill the blank parameter cells from the options `blanks` and `derived`.

    Returns:
        The filled copy of `frame`, and notes for the user.

    Raises:
        InputError: If a fill value is invalid, or a formula contradicts most of its column.
    """
    frame, notes, formulas = frame.copy(), [], setup.options.get("derived", {})
    names = [name for name in frame.columns if name not in formulas]
    for name, value in get_declared_blanks(setup.options.get("blanks"), names).items():
        if str(value).casefold() != DROP and (count := int(frame[name].isna().sum())):
            frame[name] = frame[name].fillna(value := _parse_fill_value(frame[name], value))
            reason = setup.reason("blanks", name)
            suffix = f", since {reason}" if reason else ""
            notes.append(f"{format_count(count, 'blank')} in {name} taken as {value}{suffix}.")
    return frame, notes + (_apply_formulas(frame, setup) if formulas and len(frame) else [])


def _parse_fill_value(cells: pd.Series, value: Any) -> Any:
    if not pd.api.types.is_float_dtype(cells):
        levels = cells.dropna().unique().tolist()
        if (index := find_levels(levels, [value])[0]) is not None:
            return levels[index]
        return ABSENT_LEVEL if value in (0, "0") else str(value)
    number = pd.to_numeric(value, errors="coerce")
    if not np.isfinite(number):
        raise InputError(
            f"a blank in {cells.name!r} means a number or {DROP!r}; got {value!r}",
            option="blanks",
            column=str(cells.name),
            value=value,
        )
    return float(number)


def _apply_formulas(frame: pd.DataFrame, setup: Setup) -> list[str]:
    """Fill the derived columns of `frame` in place, and return notes on overwritten cells.

    A formula overrides a minority of deviating cells, so that the training data is consistent with
    the recommendations.
    """
    tables = setup.options.get("properties", {})
    parameters = [
        build_parameter(cells, is_categorical=name in tables)
        if cells.count()
        else Parameter(str(name), 0, 0)
        for name, cells in frame.items()
    ]
    parameters = [
        load_descriptors(each, tables[each.name]).parameter
        if each.name in tables and each.levels
        else each
        for each in parameters
    ]
    parameters = [
        replace(each, is_nuisance=setup.roles[each.name] == "nuisance") for each in parameters
    ]
    values = {
        parameter.name: parameter.encode(frame[parameter.name]).copy() for parameter in parameters
    }
    schema, notes = ColumnSchema(list(setup.roles), parameters, [], {}), []
    for derived in parse_derived_parameters(setup.options["derived"], schema, values):
        parameter = schema.find_parameter(derived.name)
        observed, computed = values[derived.name], derived.evaluate(values)
        is_mismatch = np.abs(computed - observed) > DERIVED_TOLERANCE * pd.Series(computed).std()
        if (is_mismatch := is_mismatch & isinstance(derived, FormulaParameter)).any():
            rows = format_rows(frame.index[is_mismatch].tolist())
            first_index = int(is_mismatch.argmax())
            if 2 * is_mismatch.sum() > np.isfinite(observed).sum():
                raise InputError(
                    f"the formula of {parameter.name!r} gives other values than the table has, "
                    f"such as {computed[first_index]:g} for {observed[first_index]:g} "
                    f"in row {frame.index[first_index]}; a cell of 40% counts as 0.4",
                    option="derived",
                    column=parameter.name,
                    row=int(frame.index[first_index]),
                    value=float(observed[first_index]),
                )
            notes.append(
                f"{parameter.name} is taken from its formula, and not the table, in {rows}."
            )
        np.copyto(observed, computed, where=is_mismatch | np.isnan(observed))
        labels = pd.Series(observed).map(dict(enumerate(parameter.levels))).astype("string").array
        frame[parameter.name] = labels if parameter.levels else observed
    return notes
