"""Formatting an `InputError` for the page, and locating its field from its attributes."""

import re

from surrevo.errors import InputError
from surrevo.web.form_notation import FormNotation
from surrevo.web.from_fields import DEFAULT_NOTATION, list_form_expressions
from surrevo.web.setup_form import (
    ROLE_GROUPS,
    FormValues,
    OptionField,
    clean_name,
    get_column_names,
    list_setup_fields,
)


def format_error(error: InputError) -> str:
    """Return `error.message`, with `error.remedy` expressed by the labels of the setup form."""
    fields = {field.keyword: field for field in list_setup_fields()}
    actions = [
        _format_remedy(fields[keyword], value)
        for keyword, value in error.remedy.items()
        if keyword in fields
    ]
    return (
        f"{error.message}; in the setup, try {' and '.join(actions)}" if actions else error.message
    )


def locate_error(
    error: InputError, values: FormValues, notation: FormNotation = DEFAULT_NOTATION
) -> str:
    """Return the field name or column index at which to show `error`, or "" for the whole form."""
    option_fields = [field for field in list_setup_fields() if field.keyword == error.option]
    index = _find_column_index(error.column, values)
    if index and error.option == "earlier_values":
        return f"{index}.earlier"
    if index and option_fields and option_fields[0].is_per_column:
        # Of the two ends of a range: the one that has the rejected value, or else a blank one.
        names = [f"{index}.{field.spec.name}" for field in option_fields]
        texts = {values.get(name, "").strip(): name for name in reversed(names)}
        return texts.get(str(error.value)) or texts.get("") or names[0]
    expressions = list_form_expressions(values, notation)
    expressions.sort(key=lambda each: each[0] != error.option)
    # `value` takes precedence over `option`, since a column's limits are parsed as `require`.
    if isinstance(error.value, str):
        for location, text in expressions:
            if text.split() == error.value.split():
                return location
    if option_fields and not option_fields[0].is_per_column:
        name = option_fields[0].spec.name
        # With no constraint of the user's own, a mixture is the only one that can be at fault.
        mixtures = [field for field, _ in expressions if field.startswith("mixture")]
        return mixtures[0] if name == "constraints" and mixtures and not values.get(name) else name
    if index:
        return f"{index}.name" if error.value == error.column else index
    if error.option in ROLE_GROUPS:
        return str(error.option)
    return _find_column_index(error.value, values) or _locate_name(error.value, expressions)


def _find_column_index(name: object, values: FormValues) -> str:
    """Return the index of the last column that has, or had, `name`, or ""."""
    for index, original in reversed(get_column_names(values).items()):
        if name in (original, clean_name(values[f"{index}.name"])):
            return str(index)
    return ""


def _locate_name(name: object, expressions: list[tuple[str, str]]) -> str:
    """Return the location of the first expression that contains the identifier `name`, or ""."""
    if not isinstance(name, str) or not name.strip():
        return ""
    pattern = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    return next((location for location, text in expressions if pattern.search(text)), "")


def _format_remedy(field: OptionField, value: object) -> str:
    if field.control == "checkbox":
        return f"turning {'on' if value else 'off'} “{field.spec.label}”"
    return f"setting “{field.spec.label}” to {value}"
