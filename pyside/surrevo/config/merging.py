"""Merging two sets of options, such as those of the command line over those of a file."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd

from surrevo.config.option_spec import OptionKind
from surrevo.config.options import OBJECTIVE_KEYWORDS, OPTIONS, Column
from surrevo.config.schema import key_by_column, to_list
from surrevo.config.tokens import drop_formulas_with_missing_inputs, find_named_columns, is_formula
from surrevo.errors import InputError, error_context
from surrevo.names import find_column

# An option's kind gives the shape of its value, but not the role that it assigns to a column.
_NON_PARAMETER_KEYWORDS = (*OBJECTIVE_KEYWORDS, "results", "measured", "ignore", "nuisance")
_ROLE_KEYWORDS = (*_NON_PARAMETER_KEYWORDS, "inputs", "settable", "derived")
_INFERRED_CONSTRAINT_KEYWORDS = ("rules", "soft_rules")
_UNMODELED_KEYWORDS = ("ignore", "measured")
"""The table may lack the columns that saved options list under these."""


def merge_options(
    saved: Mapping[str, Any], given: Mapping[str, Any], columns: Sequence[str] = ()
) -> dict[str, Any]:
    """Merge `given` over `saved`. An option that is None counts as absent.

    Lists are concatenated without duplicates, mappings are merged by key, and other values are
    replaced. A column's role in `given` replaces its role in `saved`, and so does `inputs` as a
    whole. Saved formulas and constraints on a column that is no longer a parameter are dropped.

    Args:
        saved: The options of a setup or an options file.
        given: The options that take precedence.
        columns: The table's column names. If given, column references are resolved to them.

    Returns:
        The merged options.

    Raises:
        InputError: If a column reference cannot be resolved. Its `option` is the keyword.
    """
    formula_maps = [options.get("derived") for options in (saved, given)]
    derived_names = [name for each in formula_maps if isinstance(each, Mapping) for name in each]
    with error_context("in the setup or options file: "):
        merged = _normalize_options(saved, columns, derived_names, _UNMODELED_KEYWORDS)
    if not columns:
        given = _resolve_keys_against_saved(given, merged)
    given = _normalize_options(given, columns, derived_names)
    _drop_overridden_options(merged, given, columns)
    for keyword, value in given.items():
        merged[keyword] = _merge_values(keyword, merged.get(keyword), value, columns)
    return merged


def _get_kind(keyword: str) -> OptionKind:
    """Return the kind of an option. Any other key, such as a format version, is opaque."""
    return OPTIONS[keyword].kind if keyword in OPTIONS else OptionKind.OBJECT


def _normalize_options(
    options: Mapping[str, Any],
    columns: Sequence[str],
    derived_names: Collection[Any],
    optional_keywords: Collection[str] = (),
) -> dict[str, Any]:
    """Return `options` without None values, with list options as lists and columns resolved.

    `columns` may lack `derived_names`, which are kept, and the columns under `optional_keywords`,
    which are dropped.
    """

    def resolve_column(keyword: str, column: Column) -> str:
        if keyword in OBJECTIVE_KEYWORDS and is_formula(column, columns):
            return str(column)
        try:
            return find_column(columns, column)
        except InputError:
            is_derived = isinstance(column, str) and column in derived_names
            if is_derived or keyword in optional_keywords:
                return str(column)
            raise

    normalized = {}
    for keyword, value in options.items():
        if value is None:
            continue
        kind, resolve = _get_kind(keyword), partial(resolve_column, keyword)
        if kind is OptionKind.SOURCES:
            value = [value] if isinstance(value, pd.DataFrame) else to_list(value)
        elif kind.is_list:
            value = to_list(value)
        is_global_blank = keyword == "blanks" and not hasattr(value, "items")
        with error_context(option=keyword):
            if columns and kind is OptionKind.COLUMNS:
                value = [resolve(column) for column in value]
                if keyword in optional_keywords:
                    value = [name for name in value if name in columns]
            elif columns and kind.is_by_column and not is_global_blank:
                value = key_by_column(keyword, value, resolve)
                if keyword == "errors":
                    value = {name: resolve(column) for name, column in value.items()}
        normalized[keyword] = value
    return normalized


def _resolve_keys_against_saved(
    given: Mapping[str, Any], saved: Mapping[str, Any]
) -> dict[str, Any]:
    """Return `given`, with each column key that abbreviates a key of `saved` replaced by it."""

    def is_column_mapping(keyword: str, value: Any) -> bool:
        return _get_kind(keyword).is_by_column and isinstance(value, Mapping)

    mappings = [value for keyword, value in saved.items() if is_column_mapping(keyword, value)]
    saved_names = list({str(name) for mapping in mappings for name in mapping})

    def resolve_key(key: Any) -> Any:
        with suppress(InputError):
            return find_column(saved_names, key) if str(key)[:1].isalpha() else key
        return key

    return {
        keyword: {resolve_key(key): item for key, item in value.items()}
        if is_column_mapping(keyword, value)
        else value
        for keyword, value in given.items()
    }


def _drop_overridden_options(
    saved: dict[str, Any], given: Mapping[str, Any], columns: Sequence[str]
) -> None:
    """Remove from `saved`, in place, the roles, formulas and constraints that `given` overrides."""

    def list_given(*keywords: str) -> list[Any]:
        return [item for keyword in keywords for item in to_list(given.get(keyword))]

    required_columns = [
        name
        for text in list_given("require", *OBJECTIVE_KEYWORDS)
        for name in find_named_columns(text, columns)
    ]
    for keyword in saved.keys() & set(_ROLE_KEYWORDS):
        overriding_keywords = set(_ROLE_KEYWORDS)
        if keyword in OBJECTIVE_KEYWORDS:
            overriding_keywords.remove("results")
        reassigned = list_given(*overriding_keywords)
        if keyword == "ignore":
            reassigned += required_columns
        saved[keyword] = _drop_columns(saved[keyword], reassigned)
    non_parameters = list_given(*_NON_PARAMETER_KEYWORDS)
    if "inputs" in given:
        parameters = list_given("inputs", "settable")
        non_parameters += [name for name in saved.pop("inputs", ()) if name not in parameters]
        saved.pop("settable", None)
    if isinstance(formulas := saved.get("derived"), Mapping):
        saved["derived"] = drop_formulas_with_missing_inputs(formulas, non_parameters, columns)
        non_parameters += formulas.keys() - saved["derived"].keys()
    for keyword in saved.keys() & set(_INFERRED_CONSTRAINT_KEYWORDS):
        saved[keyword] = [
            text
            for text in saved[keyword]
            if set(find_named_columns(text, columns)).isdisjoint(non_parameters)
        ]


def _drop_columns(value: Any, names: Sequence[Any]) -> Any:
    """Return a list of columns, or a mapping by column, without `names`."""
    if isinstance(value, Mapping):
        return {name: item for name, item in value.items() if name not in names}
    return [name for name in to_list(value) if name not in names]


def _merge_values(keyword: str, saved: Any, given: Any, columns: Sequence[str]) -> Any:
    """Return the merged value of the option `keyword`. `saved` is None if it is absent."""
    if saved is None:
        return given
    if isinstance(saved, Mapping) and isinstance(given, Mapping):
        return {**saved, **given}
    if keyword == "blanks" and isinstance(given, Mapping):
        return {**dict.fromkeys(columns, saved), **given}
    if _get_kind(keyword).is_list:
        saved_items = to_list(saved)
        return [*saved_items, *(item for item in to_list(given) if item not in saved_items)]
    return given
