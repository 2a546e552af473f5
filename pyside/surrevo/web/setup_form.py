"""The fields of the forms, derived from the declared options.

A field of a column is prefixed with the column's index: "3.low" is the lower bound of column 3.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from surrevo.config.option_spec import (
    ColumnRole,
    FormField,
    FormSection,
    Option,
    OptionKind,
    get_options,
)
from surrevo.config.options import OBJECTIVE_KEYWORDS, OPTIONS, ReadKeywords
from surrevo.config.schema import to_list

type FormValues = Mapping[str, str]
"""The text of each field, by its HTML name."""

ROLE_LABELS = {
    ColumnRole.NUMBER: "I set it: a number",
    ColumnRole.CATEGORY: "I set it: a choice",
    ColumnRole.RESULT: "I measure it",
    ColumnRole.NUISANCE: "It varies by itself",
    ColumnRole.DERIVED: "It follows from others",
    ColumnRole.IGNORED: "Not used",
}
ROLE_GROUPS = {
    "inputs": (ColumnRole.NUMBER, ColumnRole.CATEGORY, ColumnRole.DERIVED),
    "results": (ColumnRole.RESULT,),
    "others": (ColumnRole.NUISANCE, ColumnRole.IGNORED),
}
OBJECTIVE_LABELS = {
    "": "No goal",
    "maximize": "As high as possible",
    "minimize": "As low as possible",
    "target": "Close to a value",
    "results": "Only predict it",
}
FORMULA_OBJECTIVE_LABELS = {key: OBJECTIVE_LABELS[key] for key in OBJECTIVE_KEYWORDS}
MEANING_LABELS = {
    "failed": "The run failed",
    "pending": "Still under way",
    "unknown": "Not known",
    "low": "Too low to measure",
    "high": "Too high to measure",
    "number": "A number",
}
_CONTROL_BY_KIND = {
    OptionKind.COLUMNS: "checkbox",
    OptionKind.BOOLEAN: "checkbox",
    OptionKind.TEXTS: "textarea",
    OptionKind.LIST_BY_COLUMN: "textarea",
    OptionKind.MAPPING: "textarea",
    OptionKind.SOURCE: "file",
    OptionKind.SOURCES: "file",
}


@dataclass(frozen=True)
class OptionField:
    """A form field and the option that declares it.

    Attributes:
        index: Its position in `option.form`: 1 for the upper end of a range, and otherwise 0.
    """

    keyword: str
    option: Option
    spec: FormField
    index: int

    @property
    def control(self) -> str:
        """The type of HTML control."""
        if self.spec.descriptions:
            return "radio"
        return "select" if self.spec.choices else _CONTROL_BY_KIND.get(self.option.kind, "text")

    @property
    def is_per_column(self) -> bool:
        return self.option.kind.is_by_column or self.option.kind is OptionKind.COLUMNS

    @property
    def allows_multiple_files(self) -> bool:
        return self.option.kind is OptionKind.SOURCES

    def list_files(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return its paths in `options`, keyed by the value of the checkbox that removes each."""
        if not self.option.kind.is_source:
            return {}
        return {
            f"{self.spec.name}{index}" if self.allows_multiple_files else self.spec.name: path
            for index, path in enumerate(to_list(options.get(self.keyword)))
        }


def list_setup_fields() -> list[OptionField]:
    """Return the generated fields of the setup form, in display order."""
    read_options = get_options(ReadKeywords)
    return _list_fields({key: option for key, option in OPTIONS.items() if key not in read_options})


def list_section_fields(section: FormSection) -> list[OptionField]:
    return [field for field in list_setup_fields() if field.spec.section == section]


def list_read_fields() -> list[OptionField]:
    """Return the fields for reading an uploaded table, on the home page."""
    return _list_fields(get_options(ReadKeywords))


def list_indices(values: FormValues, prefix: str, suffix: str) -> list[int]:
    """Return the sorted indices of the fields named "<prefix><index>.<suffix>"."""
    matches = (re.fullmatch(rf"{prefix}(\d{{1,4}})\.{suffix}", name) for name in values)
    return sorted(int(match[1]) for match in matches if match)


def get_column_names(values: FormValues) -> dict[int, str]:
    """Return the name before any renaming of each column that is named and not removed."""
    names = {
        index: values.get(f"{index}.original") or clean_name(values[f"{index}.name"])
        for index in list_indices(values, "", "name")
        if not values.get(f"{index}.removed")
    }
    return {index: name for index, name in names.items() if name}


def clean_name(text: str) -> str:
    return " ".join(text.split())


def split_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _list_fields(options: Mapping[str, Option]) -> list[OptionField]:
    fields = [
        OptionField(keyword, option, spec, index)
        for keyword, option in options.items()
        for index, spec in enumerate(option.form or ())
    ]
    return sorted(fields, key=lambda field: field.spec.order)
