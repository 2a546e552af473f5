"""Numeric descriptors of categorical levels, which let the model generalise to untried levels."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from surrevo.advisor.loading.molecules import compute_fingerprints
from surrevo.advisor.loading.sources import HashedSource
from surrevo.advisor.table import read_table
from surrevo.arrays import quantize
from surrevo.config.schema import to_list
from surrevo.domain.parameter import MAX_LEVELS, Parameter
from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.errors import InputError, error_context
from surrevo.formatting import format_count, format_list, format_quoted
from surrevo.names import make_name_key
from surrevo.objective import Array

MAX_COMPONENTS = 4
"""More descriptors than this are reduced to this many principal components."""


class Descriptors(NamedTuple):
    parameter: Parameter
    """The parameter, extended by all levels in the property table."""
    components: Array
    remarks: list[str]


def load_descriptors(parameter: Parameter, properties: Any) -> Descriptors:
    """Compute the descriptors of a categorical parameter.

    Args:
        parameter: The parameter, with its observed levels.
        properties: A table or mapping with one row of numbers, or a SMILES string, per level.

    Returns:
        The extended parameter, the descriptors scaled to [0, 1], and remarks for the user.

    Raises:
        InputError: If `properties` is malformed, or lacks a level.
    """
    with error_context(
        f"in the properties of {parameter.name!r}: ", option="properties", column=parameter.name
    ):
        return _compute_descriptors(
            parameter, HashedSource.from_content(_convert_to_table(properties))
        )


def list_described_levels(properties: Any) -> list[Any]:
    """Return the levels in the first column of `properties`."""
    return read_table(_convert_to_table(properties), labels=1).frame.iloc[:, 0].dropna().tolist()


@lru_cache(32)
def _compute_descriptors(parameter: Parameter, source: HashedSource) -> Descriptors:
    table = read_table(source.content, labels=1)
    names, cells = table.frame.iloc[:, 0], table.frame.iloc[:, 1:]
    if not 2 <= names.count() <= MAX_LEVELS:
        raise InputError(
            f"the table must have 2 to {MAX_LEVELS:,} levels; got {names.count():,}",
            value=int(names.count()),
        )
    parameter, cells, names = parameter.with_levels(names), cells[names.notna()], names.dropna()
    codes = pd.Series(parameter.encode(names), names.index)
    if len(duplicates := names[codes.duplicated()]):
        raise InputError(
            f"{format_quoted(duplicates.tolist())} has more than one row",
            row=int(duplicates.index[0]),
            value=duplicates.tolist()[0],
        )
    if len(missing_codes := np.setdiff1d(np.arange(len(parameter.levels)), codes)):
        missing = [parameter.format_value(code) for code in missing_codes.tolist()]
        raise InputError(f"there is no row for {format_quoted(missing)}", value=missing[0])
    cells = cells.loc[codes.sort_values().index]

    numbers = cells.select_dtypes(float)
    numbers = numbers.where(numbers.abs() < MAX_MAGNITUDE)
    optional_numbers = numbers.astype(object).where(numbers.notna(), None)
    parameter = replace(
        parameter, properties=frozendict({str(n): tuple(c) for n, c in optional_numbers.items()})
    )
    numbers = numbers.loc[:, numbers.nunique() > 1]
    smiles_columns = [name for name in cells if make_name_key(str(name)) == "smiles"]
    if numbers.empty and smiles_columns:
        counts = compute_fingerprints(
            dict(zip(parameter.levels, cells[smiles_columns[0]], strict=True))
        )
        if not np.ptp(counts, axis=0).any():
            raise InputError("the structures all have the same fingerprint; give numbers instead")
        return Descriptors(parameter, _reduce_and_scale(counts), [])
    if numbers.empty:
        raise InputError(
            "it takes the levels' names, and then numbers that vary or a 'smiles' column"
        )
    remarks = []
    if unused := list(cells.select_dtypes(exclude=float)):
        remarks.append(
            f"Not used as properties of {parameter.name}, being no numbers: {format_list(unused)}."
        )
    if missing_count := int(numbers.isna().to_numpy().sum()):
        remarks.append(
            f"{format_count(missing_count, 'gap')} in the properties of {parameter.name} "
            "taken as the mean."
        )
    numbers = numbers.fillna(numbers.mean()).sort_index(axis=1)
    standardized = ((numbers - numbers.mean()) / numbers.std()).to_numpy()
    return Descriptors(parameter, _reduce_and_scale(standardized), remarks)


def _convert_to_table(source: Any) -> Any:
    if isinstance(source, Mapping | pd.Series):
        rows = [[level, *to_list(numbers)] for level, numbers in source.items()]
        return pd.DataFrame(rows).add_prefix("column ")
    if isinstance(source, pd.DataFrame) and not pd.api.types.is_integer_dtype(source.index):
        return source.reset_index()
    return source


def _reduce_and_scale(descriptors: Array) -> Array:
    """Return at most `MAX_COMPONENTS` columns, each scaled to [0, 1]."""
    if descriptors.shape[1] > MAX_COMPONENTS:
        left_vectors, singular_values, _ = np.linalg.svd(
            descriptors - descriptors.mean(axis=0), full_matrices=False
        )
        descriptors = left_vectors[:, :MAX_COMPONENTS][
            :, singular_values[:MAX_COMPONENTS] > 1e-6 * singular_values[0]
        ]
        # A principal component's sign is arbitrary, so make its skewness positive.
        descriptors *= np.where((descriptors**3).sum(axis=0) < 0, -1, 1)
    return quantize((descriptors - descriptors.min(axis=0)) / np.ptp(descriptors, axis=0))
