"""Formatting a campaign's options as the values of the setup form."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from surrevo.advisor.setup import DROP, ROLE_KEYWORDS
from surrevo.advisor.table import find_column
from surrevo.campaign.column_rules import resolve_column
from surrevo.campaign.editable_setup import EditableSetup
from surrevo.campaign.state import State
from surrevo.config.option_spec import ColumnRole, OptionKind
from surrevo.config.options import OBJECTIVE_KEYWORDS
from surrevo.config.schema import to_list
from surrevo.config.tokens import TOKEN, find_named_columns, get_token_text, quote_headings
from surrevo.domain.expression import quote_name
from surrevo.domain.parameter import format_level
from surrevo.errors import InputError
from surrevo.web.form_notation import FormNotation
from surrevo.web.from_fields import DEFAULT_NOTATION
from surrevo.web.setup_form import (
    MEANING_LABELS,
    OBJECTIVE_LABELS,
    OptionField,
    clean_name,
    list_setup_fields,
)

INFERRED_KEYWORDS = ("derived", "words", "blanks", "categories", "log_scale")
"""The options whose inferred entries the form shows."""
_NUMBER_PATTERN = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?\s*%?"
_LIMITS_PATTERN = re.compile(
    rf"\s*(?:({_NUMBER_PATTERN})\s*<=)?([^<>=]+?)(?:([<>])=\s*({_NUMBER_PATTERN}))\s*"
)
_SUM_PATTERN = re.compile(rf"(.+?)==?\s*({_NUMBER_PATTERN})\s*")


def build_form_values(state: State) -> dict[str, str]:
    """Return the form's values for `state.options`, with inferred values where those have none."""
    setup, notation = EditableSetup.from_state(state), FormNotation.from_state(state)
    columns, options = setup.columns, dict(setup.options)
    if draft := setup.draft:
        options |= {key: draft.options[key] for key in INFERRED_KEYWORDS if key in draft.options}
    roles = {name: _get_role(state, setup, options, name) for name in columns}
    results, numbers, categories = (
        [name for name in columns if roles[name] == role]
        for role in (ColumnRole.RESULT, ColumnRole.NUMBER, ColumnRole.CATEGORY)
    )
    limits, requirements = _split_outcome_constraints(options.get("require", ()), columns, results)
    sums = {text: _parse_sum(text, columns, numbers) for text in options.get("constraints", ())}
    options["constraints"] = [*(text for text in sums if not sums[text]), *requirements]
    observed = {name: list_observed_levels(state, name, options) for name in categories}
    options["levels"] = observed | options.get("levels", {})

    values = format_option_fields(list_setup_fields(), options, columns, notation, categories)
    for index, name in enumerate(columns):
        column_values = {
            "name": clean_name(name),
            "original": name,
            "role": roles[name],
            "goal": next((key for key in OBJECTIVE_LABELS if name in options.get(key, ())), ""),
            **{end: notation.format_number(text) for end, text in limits.get(name, {}).items()},
        }
        values |= {f"{index}.{suffix}": text for suffix, text in column_values.items()}
    mixtures = [
        {
            "parts": " ".join(str(columns.index(n)) for n in parts),
            "total": notation.format_number(t),
        }
        for parts, t in filter(None, sums.values())
    ]
    for prefix, entries in (
        ("mixture", mixtures),
        ("formula", _list_formula_objectives(options, columns, notation)),
        ("word", _list_words(options.get("words", {}), columns, notation)),
    ):
        for index, entry in enumerate(entries):
            values |= {f"{prefix}{index}.{suffix}": text for suffix, text in entry.items()}
    return values


def list_observed_levels(state: State, name: str, options: Mapping[str, Any]) -> list[str]:
    """Return the levels of the column `name` as a category, with the one that a blank means."""
    if name not in state.levels:
        return []
    table = state.runs.typed_table
    if table.kinds.get(name) != "category":
        return state.levels[name]
    blanks, cells = options.get("blanks"), table.frame[name]
    blank = blanks.get(name) if isinstance(blanks, Mapping) else blanks
    cells = cells.dropna() if blank in (None, DROP) else cells.fillna(format_level(blank))
    return sorted({*map(format_level, cells)})


def format_option_fields(
    fields: Iterable[OptionField],
    options: Mapping[str, Any],
    columns: list[str],
    notation: FormNotation = DEFAULT_NOTATION,
    categories: Iterable[str] = (),
) -> dict[str, str]:
    """Return the values of the generated `fields`. `options` must name `columns` in full.

    The values of `categories` are labels, which keep their decimal marks.
    """
    values, notations = {}, dict.fromkeys(categories, DEFAULT_NOTATION)
    for field in fields:
        value = options.get(field.keyword)
        if field.is_per_column:
            for index, name in enumerate(columns):
                text = _format_column_field(field, value, name, notations.get(name, notation))
                values[f"{index}.{field.spec.name}"] = text
        elif not field.option.kind.is_source:
            values[field.spec.name] = _format_global_field(field, value, notation)
    return values


def _format_global_field(field: OptionField, value: Any, notation: FormNotation) -> str:
    match field.option.kind:
        case OptionKind.BOOLEAN if field.control == "checkbox":
            is_checked = field.option.default if value is None else value
            return "on" if is_checked else ""
        case _ if value is None or (field.spec.choices and value == field.option.default):
            return ""
        case OptionKind.BOOLEAN:
            return "yes" if value else "no"
        case OptionKind.TEXTS:
            return "\n".join(map(notation.format_formula, value))
        case OptionKind.ROWS:
            return ", ".join(str(row) for row in value if isinstance(row, int))
        case OptionKind.MAPPING:
            return "\n".join(f"{key}={notation.format_number(item)}" for key, item in value.items())
        case _:
            return notation.format_formula(value)


def _format_column_field(
    field: OptionField, value: Any, column: str, notation: FormNotation
) -> str:
    if field.option.kind is OptionKind.COLUMNS:
        return "on" if column in to_list(value) else ""
    column_value = value.get(column) if isinstance(value, Mapping) else value
    if field.spec.is_text:
        return notation.format_formula(column_value or "")
    if field.option.kind is OptionKind.VALUE_BY_COLUMN:
        return notation.format_number(column_value)
    items = [notation.format_number(item) for item in to_list(column_value)]
    if field.option.kind is OptionKind.LIST_BY_COLUMN:
        return "\n".join(items)
    return items[field.index] if field.index < len(items) else ""


def _list_formula_objectives(
    options: Mapping[str, Any], columns: list[str], notation: FormNotation
) -> list[dict[str, str]]:
    return [
        {
            "text": notation.format_formula(text),
            "goal": keyword,
            "target": notation.format_number(options[keyword][text]) if keyword == "target" else "",
        }
        for keyword in OBJECTIVE_KEYWORDS
        for text in options.get(keyword, ())
        if text not in columns
    ]


def _list_words(
    words: Mapping[str, Any], columns: list[str], notation: FormNotation
) -> list[dict[str, str]]:
    entries = []
    for key, value in words.items():
        meanings, column = {key: value}, ""
        if isinstance(value, Mapping):
            name = resolve_column(columns, key)
            meanings, column = dict(value), str(columns.index(name)) if name in columns else ""
        for word, meaning in meanings.items():
            is_number = str(meaning) not in MEANING_LABELS
            entries.append(
                {
                    "text": word,
                    "column": column,
                    "meaning": "number" if is_number else meaning,
                    "number": notation.format_number(meaning) if is_number else "",
                }
            )
    return entries


def _get_role(state: State, setup: EditableSetup, options: Mapping[str, Any], name: str) -> str:
    """Return the `ColumnRole` of the column `name`."""
    has_values = name in state.runs.cells and state.runs.cells[name].any()
    kind = state.runs.typed_table.kinds.get(name, "number") if has_values else "number"
    role: str
    if setup.draft:
        role = setup.draft.roles.get(name, "ignored")
    else:
        role = _get_declared_role(state, options, name, kind)
    if role not in ("input", "derived"):
        return role
    if options.get("derived", {}).get(name):
        return ColumnRole.DERIVED
    levels = () if has_values else to_list(options.get("levels", {}).get(name))
    is_numeric = all(re.fullmatch(_NUMBER_PATTERN, format_level(each)) for each in levels)
    is_category = any(name in options.get(key, ()) for key in ("categories", "properties"))
    is_number = kind == "number" and is_numeric and not is_category
    return ColumnRole.NUMBER if is_number else ColumnRole.CATEGORY


def _get_declared_role(state: State, options: Mapping[str, Any], name: str, kind: str) -> str:
    def is_listed(*keywords: str) -> bool:
        return any(name in options.get(keyword, ()) for keyword in keywords)

    if name in state.outcome_columns or is_listed(*OBJECTIVE_KEYWORDS, "results"):
        return "result"
    if role := next((role for role, key in ROLE_KEYWORDS.items() if is_listed(key)), None):
        return role
    is_unused = options.get("inputs") or kind not in ("number", "category")
    return "ignored" if is_unused and not is_listed("bounds", "levels", "fixed") else "input"


def _parse_sum(text: str, columns: list[str], parts: list[str]) -> tuple[list[str], str] | None:
    """Return the columns and the total of a constraint like "a + b = 100" on some of `parts`."""
    if not (match := _SUM_PATTERN.fullmatch(quote_headings(text, columns))):
        return None
    tokens = list(TOKEN.finditer(match[1]))
    is_sum = re.fullmatch(r"#(\+#)+", "".join(TOKEN.sub("#", match[1]).split()))
    if is_sum and not any(token["number"] for token in tokens):
        names = [resolve_column(columns, get_token_text(token)) for token in tokens]
        if len({*names} & {*parts}) == len(names):
            return names, match[2].strip()
    return None


def _split_outcome_constraints(
    constraints: Iterable[str], columns: list[str], results: list[str]
) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Return the "least" and "most" fields of each result, and the `constraints` that remain."""
    limits: dict[str, dict[str, str]] = {}
    remaining = []
    for text in constraints:
        name, ends = _parse_limits(text, columns)
        if name in results and ends.keys().isdisjoint(limits.get(name, ())):
            limits.setdefault(name, {}).update(ends)
        else:
            remaining.append(text)
    return limits, remaining


def _parse_limits(text: str, columns: list[str]) -> tuple[str, dict[str, str]]:
    """Return the column and limits of a `text` like "1 <= y <= 6", or ("", {}) for other forms."""
    match, names = _LIMITS_PATTERN.fullmatch(text), find_named_columns(text, columns)
    if match and len(names) == 1:
        minimum, subject, operator, limit = match.groups()
        ends = {"least": minimum, "least" if operator == ">" else "most": limit}
        with suppress(InputError):
            if subject.strip() == quote_name(names[0]) or find_column(columns, subject.strip(" `")):
                return names[0], {suffix: end for suffix, end in ends.items() if end}
    return "", {}
