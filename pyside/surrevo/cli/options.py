"""Adding and parsing the flags of the options that `config.options` declares."""

import argparse
import csv
from pathlib import Path
from typing import Any

from surrevo.config import options as declared
from surrevo.config.option_spec import Option, OptionKind, get_options
from surrevo.errors import InputError
lazy from surrevo.config.merging import merge_options
lazy from surrevo.config.options_file import read_options

CAMPAIGN_DEFAULT_COUNT = f"a whole design at first, and then {declared.DEFAULT_BATCH_SIZE}"

_HELP_GROUPS = {
    "goals": (declared.GoalKeywords,),
    "columns and rows": (declared.TableKeywords, declared.ModelKeywords),
    "what else is known": (declared.PriorKnowledgeKeywords,),
    "values and limits": (
        declared.ColumnKeywords,
        declared.LimitKeywords,
        declared.InferredConstraintKeywords,
    ),
    "search": (declared.SearchKeywords, declared.CountKeywords, declared.SeedKeywords),
    "the first design": (declared.ReplicationKeywords,),
    "reading files (detected by default)": (declared.ReadKeywords,),
}
"""The `TypedDict`s under each title in `--help`. Other options are listed under "options"."""

_ARGUMENTS_BY_KIND: dict[OptionKind, dict[str, Any]] = {
    OptionKind.COLUMNS: {"action": "append", "metavar": "COL"},
    OptionKind.TEXTS: {"action": "append", "metavar": "TEXT"},
    OptionKind.ROWS: {"action": "append", "metavar": "ROW"},
    OptionKind.VALUE_BY_COLUMN: {"action": "append", "metavar": "COL=VALUE"},
    OptionKind.RANGE_BY_COLUMN: {"action": "append", "metavar": "COL=LOW:HIGH"},
    OptionKind.LIST_BY_COLUMN: {"action": "append", "metavar": "COL=A,B"},
    OptionKind.MAPPING: {"action": "append", "metavar": "KEY=VALUE"},
    OptionKind.SOURCE: {"type": Path, "metavar": "FILE"},
    OptionKind.SOURCES: {"action": "append", "metavar": "PATH"},
    OptionKind.TEXT: {"metavar": "TEXT"},
    OptionKind.INTEGER: {"type": int, "metavar": "N"},
}
"""The arguments of `add_argument` for each kind of flag that takes a value."""


def add_option_flags(
    parser: argparse.ArgumentParser, keywords: Any, *, default_count: int | str | None = None
) -> None:
    """Add a flag for each option of the `TypedDict` `keywords` that has one.

    Args:
        default_count: The command's default for `count`, to show in `--help`.
    """
    groups: dict[str, Any] = {}
    for title, members in _HELP_GROUPS.items():
        group = parser.add_argument_group(title)
        groups |= {keyword: group for member in members for keyword in get_options(member)}
    for keyword, option in get_options(keywords).items():
        default = default_count if keyword == "count" else option.default
        add_flag(groups.get(keyword, parser), keyword, option, default=default)


def add_flag(group: Any, keyword: str, option: Option, *, default: object = None) -> None:
    """Add the flag of `option`, if any, to a parser or group. `default` is only shown in help."""
    if option.flag is None:
        return
    help_text = option.help
    arguments: dict[str, Any]
    if option.kind is not OptionKind.BOOLEAN:
        arguments = dict(_ARGUMENTS_BY_KIND[option.kind])
        if option.metavar:
            arguments["metavar"] = option.metavar
        if default is not None:
            help_text += f" (default: {default})"
    elif option.default is None:
        arguments = {"action": argparse.BooleanOptionalAction}
    else:
        arguments = {"action": "store_const", "const": not option.default}
    group.add_argument(option.flag, dest=keyword, help=help_text.replace("%", "%%"), **arguments)
    for alias in option.flag_aliases:
        group.add_argument(alias, dest=keyword, help=argparse.SUPPRESS, **arguments)


def add_table_flags(
    parser: argparse.ArgumentParser,
    keywords: Any,
    *,
    default_count: int | str = declared.DEFAULT_BATCH_SIZE,
) -> None:
    """Add the flags of `keywords`, `--options` and the epilog to a command that reads trials."""
    parser.epilog = (
        "COL is a column's name, the start of it, or its position (1 is the first, -1 the last). "
        "Goals, columns and limits may be repeated and mixed. By default, the columns' roles are "
        "drafted from the table, and the limits are the data's own."
    )
    add_option_flags(parser, keywords, default_count=default_count)
    add_options_file_flag(parser)


def add_options_file_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--options", "--setup", type=Path, metavar="FILE.toml", help="a file of Python's keywords"
    )


def add_output_flags(group: Any, description: str) -> None:
    help_text = f"{description}: .csv, .tsv or .xlsx"
    group.add_argument("--out", type=Path, metavar="FILE", help=help_text)
    add_force_flag(group)


def add_force_flag(group: Any) -> None:
    group.add_argument("--force", action="store_true", help="replace a file that you have edited")


def parse_flags(args: argparse.Namespace, keywords: Any) -> dict[str, Any]:
    """Return the options of the `TypedDict` `keywords` that flags set in `args`."""
    return {
        keyword: _parse_flag(option, value)
        for keyword, option in get_options(keywords).items()
        if (value := getattr(args, keyword, None)) is not None
    }


def load_options(args: argparse.Namespace, keywords: Any) -> dict[str, Any]:
    """Return the options of `keywords` in the file `args.options`, with the flags merged on top."""
    file_options = read_options(args.options, declared.FILE_KEYS) if args.options else {}
    allowed_options = get_options(keywords)
    selected = {
        keyword: value for keyword, value in file_options.items() if keyword in allowed_options
    }
    return merge_options(selected, parse_flags(args, keywords))


def _parse_flag(option: Option, value: Any) -> Any:
    """Convert the `value` that argparse stored to the value of the keyword."""
    if option.kind is OptionKind.ROWS:
        return [int(row) if row.isdecimal() else row for text in value for row in _split_csv(text)]
    if option.kind.is_by_column or option.kind is OptionKind.MAPPING:
        return _parse_mapping(option, value)
    return value


def _parse_mapping(option: Option, texts: list[str]) -> dict[str, Any] | str:
    if option.allows_scalar and len(texts) == 1 and "=" not in texts[0]:
        return texts[0]
    mapping: dict[str, Any] = {}
    for text in texts:
        # A column name may contain "=", and so may a level, such as a SMILES string.
        split = text.partition if option.allows_equals_in_value else text.rpartition
        key, _, value = split("=")
        if not key or not value:
            raise InputError(f"{option.flag} takes a column, '=' and a value; got {text!r}")
        if key in mapping:
            raise InputError(f"{option.flag} names {key!r} twice")
        mapping[key] = _parse_mapping_value(option, value)
    return mapping


def _parse_mapping_value(option: Option, text: str) -> Any:
    if option.kind is OptionKind.LIST_BY_COLUMN:
        return _split_csv(text)
    if option.kind is not OptionKind.RANGE_BY_COLUMN:
        return text
    if text.count(":") != 1:
        raise InputError(f"{option.flag} takes COL=LOW:HIGH; got {text!r} for LOW:HIGH")
    return [bound.strip() or None for bound in text.split(":")]


def _split_csv(text: str) -> list[str]:
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True))]
