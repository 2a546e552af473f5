"""Parsing submitted forms into options."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from surrevo.config.option_spec import ColumnRole, OptionKind
from surrevo.config.options import OPTIONS
from surrevo.config.schema import to_list
from surrevo.domain.expression import quote_name
from surrevo.errors import InputError
from surrevo.web.form_error import FormError
from surrevo.web.form_notation import FormNotation
from surrevo.web.setup_form import (
    FORMULA_OBJECTIVE_LABELS,
    FormValues,
    OptionField,
    get_column_names,
    list_indices,
    list_setup_fields,
    split_lines,
)

DEFAULT_NOTATION = FormNotation()
_KEYWORDS_BY_ROLE: Mapping[str, tuple[str, ...]] = {
    ColumnRole.NUMBER: ("inputs",),
    ColumnRole.CATEGORY: ("inputs", "categories"),
    ColumnRole.NUISANCE: ("nuisance",),
    ColumnRole.IGNORED: ("ignore",),
}
_OBJECTIVE_LISTS = ("maximize", "minimize", "results")
_SUPERSEDED_KEYWORDS = (
    *_OBJECTIVE_LISTS,
    *("inputs", "settable", "nuisance", "ignore", "measured", "require", "accept", "words"),
)
"""Options that hand-written controls replace."""


def parse_setup_form(
    values: FormValues, previous: Mapping[str, Any], notation: FormNotation = DEFAULT_NOTATION
) -> dict[str, Any]:
    """Return the options in `values`, with those of `previous` that the form cannot represent.

    Columns have their names from before any renaming.

    Raises:
        FormError: If a field cannot be parsed.
    """
    parser = _SetupParser(values, previous, notation)
    return {key: value for key, value in parser.parse().items() if value not in ("", [], {})}


def parse_global_fields(
    fields: Iterable[OptionField], values: FormValues, notation: FormNotation = DEFAULT_NOTATION
) -> dict[str, Any]:
    """Return the options set by those `fields` that are neither per column nor uploads."""
    options = {}
    for field in fields:
        if not field.is_per_column and not field.option.kind.is_source:
            with _locate_errors(field.spec.name):
                text = values.get(field.spec.name, "").strip()
                options[field.keyword] = _parse_global_field(field, text, notation)
    return {keyword: value for keyword, value in options.items() if value not in (None, "", [], {})}


def parse_objective_form(values: FormValues) -> dict[str, list[str]]:
    """Return the objectives of goal.html, the first step for a campaign with a table."""
    objectives: dict[str, list[str]] = {}
    for index, name in get_column_names(values).items():
        if (keyword := values.get(f"{index}.goal", "")) in _OBJECTIVE_LISTS:
            objectives.setdefault(keyword, []).append(name)
    if not objectives:
        raise InputError("choose a goal for at least one column")
    return objectives


def list_form_expressions(values: FormValues, notation: FormNotation) -> list[tuple[str, str]]:
    """Return the field and the text of each formula and constraint in a form that parses."""
    parser = _SetupParser(values, {}, notation)
    parser.parse()
    return parser.expressions


class _SetupParser:
    def __init__(
        self, values: FormValues, previous: Mapping[str, Any], notation: FormNotation
    ) -> None:
        self._values, self._previous, self._notation = values, previous, notation
        self._fields, self._names = list_setup_fields(), get_column_names(values)
        self._options = _select_retained_options(previous, self._fields)
        self.expressions: list[tuple[str, str]] = []

    def parse(self) -> dict[str, Any]:
        for index, name in self._names.items():
            self._add_column_roles(index, name)
            self._add_column_fields(index, name)
        for prefix, suffix, add_entry in (
            ("word", "text", self._add_word),
            ("formula", "text", self._add_formula_objective),
            ("mixture", "total", self._add_mixture),
        ):
            for index in list_indices(self._values, prefix, suffix):
                add_entry(f"{prefix}{index}.")
        self._add_global_fields()
        return self._options

    def _get_text(self, field: str) -> str:
        return self._values.get(field, "").strip()

    def _parse_number(self, field: str) -> Any:
        with _locate_errors(field):
            return self._notation.parse_number(self._get_text(field))

    def _parse_required_number(self, field: str, subject: str) -> Any:
        number = self._parse_number(field)
        if isinstance(number, str) and not number.endswith("%"):
            raise FormError(f"give the number {subject}", field)
        return number

    def _append(self, keyword: str, item: Any) -> None:
        self._options.setdefault(keyword, []).append(item)

    def _record_expression(self, field: str, text: str) -> str:
        self.expressions.append((field, text))
        return text

    def _add_column_roles(self, index: int, name: str) -> None:
        """Add the role, objective and outcome constraints of the column `index`."""
        role = self._values.get(f"{index}.role", ColumnRole.IGNORED)
        keywords = list(_KEYWORDS_BY_ROLE.get(role, ()))
        if role == ColumnRole.RESULT:
            objective = self._get_text(f"{index}.goal")
            limits = {f"{index}.least": ">=", f"{index}.most": "<="}
            limits = {field: sign for field, sign in limits.items() if self._get_text(field)}
            for field, sign in limits.items():
                text = f"{quote_name(name)} {sign} {self._parse_number(field)}"
                self._append("require", self._record_expression(field, text))
            if objective in _OBJECTIVE_LISTS:
                keywords.append(objective)
            elif not objective and not limits:
                keywords.append("measured")
        for keyword in keywords:
            self._append(keyword, name)

    def _add_column_fields(self, index: int, name: str) -> None:
        """Add the generated fields of the column `index`, except those that its role hides."""
        roles = {self._values.get(f"{index}.role", ColumnRole.IGNORED)}
        if ColumnRole.RESULT in roles and self._get_text(f"{index}.goal") == "target":
            roles.add(ColumnRole.TARGET)
        notation, is_category = self._notation, ColumnRole.CATEGORY in roles
        for field in self._fields:
            spec, kind, field_name = field.spec, field.option.kind, f"{index}.{field.spec.name}"
            text = self._get_text(field_name)
            is_hidden = roles.isdisjoint((*spec.roles, *spec.advanced_roles))
            if is_hidden or not (text or spec.is_required):
                continue
            if kind is OptionKind.COLUMNS:
                self._append(field.keyword, name)
                continue
            by_column = self._options.setdefault(field.keyword, {})
            if kind is OptionKind.RANGE_BY_COLUMN:
                by_column.setdefault(name, ["", ""])[field.index] = self._parse_number(field_name)
            elif kind is OptionKind.LIST_BY_COLUMN:
                with _locate_errors(field_name):
                    levels = notation.split_levels(text)
                    by_column[name] = (
                        levels if is_category else [*map(notation.parse_number, levels)]
                    )
            elif spec.is_text:
                by_column[name] = self._record_expression(field_name, notation.parse_formula(text))
            else:
                by_column[name] = text if is_category else self._parse_number(field_name)

    def _add_word(self, prefix: str) -> None:
        if not (word := self._get_text(f"{prefix}text")):
            return
        meaning, words = self._get_text(f"{prefix}meaning"), self._options.setdefault("words", {})
        if meaning == "number":
            meaning = self._parse_required_number(f"{prefix}number", f"that {word!r} stands for")
        if column := self._get_text(f"{prefix}column"):
            names = {str(index): name for index, name in self._names.items()}
            if column not in names:
                return  # The column is removed.
            words = words.setdefault(names[column], {})
        if not isinstance(words, dict) or word in words:
            raise FormError(f"{word!r} has a meaning already", f"{prefix}text")
        words[word] = meaning

    def _add_formula_objective(self, prefix: str) -> None:
        if not (text := self._notation.parse_formula(self._get_text(f"{prefix}text"))):
            return
        self._record_expression(f"{prefix}text", text)
        keyword = self._get_text(f"{prefix}goal")
        if keyword == "target":
            self._options.setdefault(keyword, {})[text] = self._parse_required_number(
                f"{prefix}target", "to come close to"
            )
        else:
            self._append(keyword if keyword in FORMULA_OBJECTIVE_LABELS else "maximize", text)

    def _add_mixture(self, prefix: str) -> None:
        indices = self._get_text(f"{prefix}parts").split()
        parts = [
            name
            for index, name in self._names.items()
            if str(index) in indices and self._get_text(f"{index}.role") == ColumnRole.NUMBER
        ]
        if len(parts) < 2:
            raise FormError("choose at least two parts of the mixture", f"{prefix}parts")
        total = self._parse_required_number(f"{prefix}total", "that the parts add up to")
        text = f"{' + '.join(map(quote_name, parts))} = {total}"
        self._append("constraints", self._record_expression(f"{prefix}total", text))

    def _add_global_fields(self) -> None:
        options = parse_global_fields(self._fields, self._values, self._notation)
        for field in self._fields:
            if field.option.kind in (OptionKind.TEXT, OptionKind.TEXTS) and not field.spec.choices:
                for text in to_list(options.get(field.keyword)):
                    self._record_expression(field.spec.name, text)
        for keyword, value in options.items():
            earlier = self._options.get(keyword)
            self._options[keyword] = [*earlier, *value] if earlier else value
        # A requirement that no "least" or "most" field can hold is shown among the constraints.
        for text in to_list(self._previous.get("require")):
            if text in self._options.get("constraints", ()):
                self._options["constraints"].remove(text)
                self._append("require", text)


@contextmanager
def _locate_errors(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise FormError(error.message, field) from error


def _select_retained_options(
    previous: Mapping[str, Any], fields: list[OptionField]
) -> dict[str, Any]:
    """Return the files, the options with no field, and the entries that a field cannot hold."""
    replaced = {field.keyword for field in fields if not field.option.kind.is_source}
    replaced.update(_SUPERSEDED_KEYWORDS)
    retained = {key: previous[key] for key in OPTIONS if key in previous and key not in replaced}
    for field in fields:
        if field.option.kind is OptionKind.ROWS:
            rows = to_list(previous.get(field.keyword))
            retained[field.keyword] = [row for row in rows if isinstance(row, Mapping)]
    return retained


def _parse_global_field(field: OptionField, text: str, notation: FormNotation) -> Any:
    """Return the option's value, which is None or empty if the option is unset."""
    match field.option.kind:
        case OptionKind.BOOLEAN if field.control == "select":
            return text == "yes" if text else None
        case OptionKind.BOOLEAN:
            return None if bool(text) == field.option.default else bool(text)
        case OptionKind.INTEGER:
            return notation.parse_number(text)
        case OptionKind.TEXTS:
            return [*map(notation.parse_formula, split_lines(text))]
        case OptionKind.ROWS:
            return [notation.parse_number(row) for row in text.replace(",", " ").split()]
        case OptionKind.MAPPING:
            return dict(_parse_mapping_entry(field, line, notation) for line in split_lines(text))
        case _:
            return notation.parse_formula(text)


def _parse_mapping_entry(field: OptionField, line: str, notation: FormNotation) -> tuple[str, Any]:
    split = line.partition if field.option.allows_equals_in_value else line.rpartition
    key, _, value = map(str.strip, split("="))
    if not key or not value:
        raise InputError(f"each line must be KEY=VALUE; got {line!r}", option=field.keyword)
    return key, notation.parse_number(value)
