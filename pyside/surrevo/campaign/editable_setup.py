"""The stored options in a form that an editor can always show, however invalid they are."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from surrevo.advisor.setup import Setup
from surrevo.campaign.column_rules import resolve_column
from surrevo.campaign.state import State
from surrevo.config.merging import merge_options
from surrevo.config.option_spec import OptionKind
from surrevo.config.options import OBJECTIVE_KEYWORDS, OPTIONS
from surrevo.config.schema import to_list
from surrevo.config.tokens import is_formula
from surrevo.errors import InputError


@dataclass(frozen=True)
class EditableSetup:
    """A campaign's setup, for editing.

    Attributes:
        columns: Those of the runs, and then any others that the options name.
        options: With full column names, and without the options whose values are malformed.
        malformed: The keywords of those options.
        draft: The inferred setup. None if the runs are too few, or if there is an `error`.
        error: Why the options do not fit the runs.
    """

    columns: list[str]
    options: dict[str, Any]
    malformed: list[str]
    draft: Setup | None
    error: InputError | None

    @classmethod
    def from_state(cls, state: State) -> Self:
        columns, options, malformed = _list_columns(state), dict[str, Any](), []
        for keyword, value in state.options.items():
            with suppress(InputError):
                if _has_valid_shape(keyword, value):
                    options |= merge_options({keyword: value}, {}, columns)
            if keyword not in options:
                malformed.append(keyword)
        try:
            return cls(columns, options, malformed, None if malformed else state.setup, None)
        except InputError as error:
            return cls(columns, options, malformed, None, error)


def _list_columns(state: State) -> list[str]:
    columns = list(state.snapshot.user_columns)
    for keyword, value in state.options.items():
        if keyword in ("ignore", "measured"):  # These may list columns that were deleted.
            continue
        kind = OPTIONS[keyword].kind
        if kind is OptionKind.COLUMNS or (kind.is_by_column and isinstance(value, Mapping)):
            for name in to_list(value):
                is_name = isinstance(name, str) and name.strip()
                if is_name and not (keyword in OBJECTIVE_KEYWORDS and is_formula(name, columns)):
                    columns = list(dict.fromkeys([*columns, resolve_column(columns, name)]))
    return columns


def _has_valid_shape(keyword: str, value: Any) -> bool:
    option = OPTIONS[keyword]
    if option.kind is OptionKind.MAPPING or option.kind.is_by_column:
        return isinstance(value, Mapping) or (option.allows_scalar and not isinstance(value, list))
    if option.kind in (OptionKind.COLUMNS, OptionKind.TEXTS):
        types = str if option.kind is OptionKind.TEXTS else str | int
        return not isinstance(value, Mapping) and all(isinstance(v, types) for v in to_list(value))
    return option.kind.is_list or option.kind.is_source or not isinstance(value, list | Mapping)
