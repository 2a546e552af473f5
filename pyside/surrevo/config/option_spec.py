"""The description of one option, from which each front end derives its own syntax."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum, StrEnum, auto
from functools import cache
from typing import Any, Self, get_type_hints

from surrevo.errors import check_choice, check_count, check_flag, error_context


class OptionKind(Enum):
    """The shape of an option's value, which decides how it is parsed and merged."""

    COLUMNS = auto()
    """A list of columns."""
    TEXTS = auto()
    """A list of expressions."""
    ROWS = auto()
    """A list of row numbers."""
    VALUE_BY_COLUMN = auto()
    RANGE_BY_COLUMN = auto()
    LIST_BY_COLUMN = auto()
    MAPPING = auto()
    """A mapping whose keys are not columns."""
    SOURCE = auto()
    """A table or its path."""
    SOURCES = auto()
    TEXT = auto()
    INTEGER = auto()
    BOOLEAN = auto()
    OBJECT = auto()
    """A Python object, which no file or flag can hold."""

    @property
    def is_list(self) -> bool:
        return self in (OptionKind.COLUMNS, OptionKind.TEXTS, OptionKind.ROWS)

    @property
    def is_by_column(self) -> bool:
        return self in (
            OptionKind.VALUE_BY_COLUMN,
            OptionKind.RANGE_BY_COLUMN,
            OptionKind.LIST_BY_COLUMN,
        )

    @property
    def is_source(self) -> bool:
        return self in (OptionKind.SOURCE, OptionKind.SOURCES)


class ColumnRole(StrEnum):
    """The role of a column in the setup form, which selects the fields that apply to it."""

    NUMBER = auto()
    CATEGORY = auto()
    RESULT = auto()
    TARGET = auto()
    """An additional role of a result whose objective is a target value."""
    NUISANCE = auto()
    DERIVED = auto()
    IGNORED = auto()


class FormSection(StrEnum):
    """The part of the setup form that contains a field."""

    OBJECTIVE = auto()
    """Repeated for each column, next to its objective."""
    COLUMN = auto()
    """Repeated for each column."""
    CONSTRAINTS = auto()
    DESIGN = auto()
    FILES = auto()
    ROUNDS = auto()
    INFERENCE = auto()


@dataclass(frozen=True)
class FormField:
    """One form control of an option. The option's kind selects the type of control.

    Attributes:
        label: By default, the option's `help`.
        name: The HTML name, by default the keyword. For column 3 it is prefixed with "3.".
        section: By default, the section for the option's kind.
        order: The sort key within the section. By default the field is last.
        roles: The column roles for which the field is always visible.
        advanced_roles: The column roles for which it is visible under "More".
        width: A CSS class: "medium", "wide" or "full".
        choices: The label of each value of a drop-down list.
        descriptions: A sentence for each of `choices`, which makes them radio buttons.
        is_text: Whether a column's value stays text, even if it parses as a number.
        is_required: Whether an empty value is submitted too, so that validation rejects it.
    """

    label: str = ""
    name: str = ""
    _: KW_ONLY
    section: FormSection | None = None
    order: int = 100
    roles: tuple[ColumnRole, ...] = ()
    advanced_roles: tuple[ColumnRole, ...] = ()
    placeholder: str = ""
    width: str = ""
    choices: Mapping[str, str] = frozendict()
    descriptions: Mapping[str, str] = frozendict()
    is_text: bool = False
    is_required: bool = False


@dataclass(frozen=True)
class Option:
    """The metadata of a keyword in `options.py`. The keyword is also its TOML key.

    Attributes:
        help: One line, for `--help`.
        flag: The command-line flag, or None for no flag. By default, the keyword with dashes.
        metavar: The flag's argument, if it is not the default for the kind.
        default: The value when the option is absent.
        limits: The minimum and maximum of an integer.
        choices: The allowed values of a text.
        flag_aliases: Released abbreviations of `flag` that a newer flag would make ambiguous.
        allows_equals_in_value: Whether COL=VALUE splits at the first "=", and not the last.
        allows_scalar: Whether a single value, with no column, applies to all columns.
        form: Its form fields: two for a range, and otherwise one. By default they derive from
            `kind` and `help`. None if it has no field, or a hand-written control.
    """

    kind: OptionKind
    help: str
    flag: str | None = ""
    metavar: str = ""
    _: KW_ONLY
    default: Any = None
    limits: tuple[int, int | None] = (0, None)
    choices: tuple[str, ...] = ()
    flag_aliases: tuple[str, ...] = ()
    allows_equals_in_value: bool = False
    allows_scalar: bool = False
    form: Sequence[FormField] | None = ()

    def resolve_defaults(self, keyword: str) -> Self:
        """Return a copy whose `flag` and `form` have their defaults for `keyword` filled in."""
        if self.kind is OptionKind.OBJECT:
            return replace(self, flag=None, form=None)
        prefix = "--no-" if self.default is True else "--"
        flag = prefix + keyword.replace("_", "-") if self.flag == "" else self.flag
        if self.form is None:
            return replace(self, flag=flag)
        ends = ("low", "high") if self.kind is OptionKind.RANGE_BY_COLUMN else ("",)
        fields = zip(self.form or [FormField() for _ in ends], ends, strict=True)
        form = tuple(self._resolve_field(field, keyword, end) for field, end in fields)
        return replace(self, flag=flag, form=form)

    def _resolve_field(self, field: FormField, keyword: str, range_end: str) -> FormField:
        name, label = keyword, self.help[:1].upper() + self.help[1:]
        if range_end:
            name, label = f"{name}_{range_end}", f"{label} ({range_end})"
        section = FormSection.FILES if self.kind.is_source else FormSection.ROUNDS
        if self.kind.is_by_column or self.kind is OptionKind.COLUMNS:
            section = FormSection.COLUMN
            if not field.roles and not field.advanced_roles:
                field = replace(field, advanced_roles=(ColumnRole.NUMBER, ColumnRole.CATEGORY))
        choices = {"" if choice == self.default else choice: choice for choice in self.choices}
        if self.kind is OptionKind.BOOLEAN and self.default is None:
            choices = {"": "Automatic", "yes": "Yes", "no": "No"}
        return replace(
            field,
            name=field.name or name,
            label=field.label or label,
            section=field.section or section,
            choices=field.choices or choices,
        )

    def parse_scalar(self, keyword: str, value: Any) -> Any:
        """Return `value` validated, or the default for None. Other kinds pass through unchanged."""
        with error_context(option=keyword):
            if value is None:
                return self.default
            if self.kind is OptionKind.INTEGER:
                return check_count(keyword, value, *self.limits)
            if self.kind is OptionKind.BOOLEAN:
                return check_flag(keyword, value)
            return check_choice(keyword, value, self.choices) if self.choices else value


@cache
def get_options(keywords: Any) -> Mapping[str, Option]:
    """Return the options of a `TypedDict` by keyword, with defaults resolved."""
    hints = get_type_hints(keywords, include_extras=True)
    return frozendict(
        {keyword: hint.__metadata__[0].resolve_defaults(keyword) for keyword, hint in hints.items()}
    )
