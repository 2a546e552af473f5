"""Reading and writing options as a TOML file."""

import math
import tomllib
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from surrevo.config.option_spec import OptionKind
from surrevo.config.options import OPTIONS
from surrevo.config.schema import to_list
from surrevo.config.toml_syntax import format_inline, format_pair
from surrevo.errors import InputError
from surrevo.files import write_file

_KEYWORD_COMMENTS = {
    "inputs": "What a recipe sets. A column that this file does not name is not used.",
    "measured": "Other results: never set, and not modelled.",
    "derived": "Columns that follow from others.",
    "rules": "The rows obey these, so recipes do too.",
    "soft_rules": "Recipes keep these unless your own limits are in the way.",
    "leave_out": "Rows that are not used. To keep one, delete it here and list it under trust.",
    "assumed_limits": "These only trim the intervals that are shown. Bounds make them certain.",
}
_OBJECT_KEYWORDS = {key for key, option in OPTIONS.items() if option.kind is OptionKind.OBJECT}


def read_options(path: Path, known_keys: Iterable[str]) -> dict[str, Any]:
    """Read an options file.

    Args:
        path: The TOML file.
        known_keys: As for `parse_options`.

    Returns:
        The options, with relative paths resolved against the file's directory.

    Raises:
        InputError: If the file is unreadable, or `parse_options` rejects its content.
    """
    try:
        return parse_options(path.read_bytes(), path, known_keys)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", value=path) from error


def parse_options(content: bytes, path: Path, known_keys: Iterable[str]) -> dict[str, Any]:
    """Parse the content of an options file.

    Args:
        content: TOML in UTF-8, with an optional byte order mark.
        path: The file's path, for error messages and for resolving relative paths.
        known_keys: The allowed keys. Options of the kind `OBJECT` are never allowed.

    Returns:
        The options, with relative paths resolved against the file's directory.

    Raises:
        InputError: If `content` is invalid TOML, or has an unknown key or an invalid path.
    """
    try:
        options = tomllib.loads(content.decode("utf-8-sig"))
    except RecursionError as error:
        raise InputError(f"{path} has lists or tables nested too deeply", value=path) from error
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}", value=path) from error
    allowed_keys = set(known_keys) - _OBJECT_KEYWORDS
    if unknown_keys := [key for key in options if key not in allowed_keys]:
        key = unknown_keys[0]
        raise InputError(
            f"{path} has the unknown option {key!r}; "
            f"the options are {', '.join(sorted(allowed_keys))}",
            option=key,
            value=options[key],
        )
    return map_paths(options, lambda source: resolve_path(path.parent, source))


def write_options(
    path: Path,
    options: Mapping[str, Any],
    comments: Mapping[str, Mapping[str, str]],
    *,
    force: bool,
) -> None:
    """Write an options file.

    Args:
        path: The output file.
        options: The value of each keyword.
        comments: As for `format_options`.
        force: Whether to overwrite an existing file.

    Raises:
        InputError: If `path` does not end in .toml or cannot be written, or if an option cannot
            be serialised.
    """
    if path.suffix.lower() != ".toml":
        raise InputError(f"cannot write {path}: its name must end in .toml", value=path)
    content = format_options(options, path.absolute().parent, comments).encode()
    write_file(path, content, force=force)


def format_options(
    options: Mapping[str, Any], directory: Path, comments: Mapping[str, Mapping[str, str]]
) -> str:
    """Serialise options as TOML.

    Args:
        options: The value of each keyword.
        directory: The file's absolute directory. Paths inside it are written as relative paths.
        comments: For each keyword, an inline comment for each of its items, keys or row numbers.

    Returns:
        The TOML text.

    Raises:
        InputError: If an option holds a Python object instead of a path.
    """
    plain_options = to_file_data(options, directory)
    # Tables go last, because TOML assigns every key after a table header to that table.
    entries = sorted(plain_options.items(), key=lambda entry: isinstance(entry[1], dict))
    return "\n".join(_format_option(key, value, comments.get(key, {})) for key, value in entries)


def to_file_data(options: Mapping[str, Any], directory: Path) -> dict[str, Any]:
    """Return `options` as plain data, with the paths inside `directory` made relative to it."""

    def make_relative(source: Any) -> Path:
        path = Path(source).expanduser().absolute()
        return path.relative_to(directory) if directory in path.parents else path

    return to_plain_data(map_paths(options, make_relative))


def resolve_path(directory: Path, source: str | PathLike[str]) -> Path:
    """Return the path that `source` means in an options file in `directory`."""
    return directory / Path(source).expanduser()


def get_keyword_comment(keyword: str) -> str:
    """Return the comment line that `format_options` writes above `keyword`, or ""."""
    return f"# {_KEYWORD_COMMENTS[keyword]}" if keyword in _KEYWORD_COMMENTS else ""


def to_plain_data(value: Any) -> Any:
    """Convert a value, recursively, to the types that TOML and JSON support.

    Args:
        value: An option's value, or a mapping of options.

    Returns:
        Dicts, lists, strings and finite numbers. None, the open end of a range, becomes "".
    """
    if value is None or isinstance(value, str | PathLike):
        return str(value or "")
    if isinstance(value, Mapping | pd.Series):
        return {str(key): to_plain_data(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [to_plain_data(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) and math.isfinite(value) else str(value)


def map_paths(options: Mapping[str, Any], transform: Callable[[Any], Path | str]) -> dict[str, Any]:
    """Return `options` with `transform` applied to every path."""

    def map_source(keyword: str, source: Any, column: str | None = None) -> Path | str:
        if isinstance(source, str | PathLike):
            return transform(source)
        if keyword in _OBJECT_KEYWORDS or not isinstance(source, int | float | list | dict):
            message = (
                f"{keyword}: a setup file cannot hold a model or a DataFrame; give it to suggest"
            )
        else:
            message = f"{keyword} takes the path of a file; got {source!r}"
        raise InputError(message, option=keyword, column=column, value=source)

    mapped = dict(options)
    for keyword, value in options.items():
        kind = OPTIONS[keyword].kind if keyword in OPTIONS else None
        if kind in (OptionKind.SOURCE, OptionKind.OBJECT):
            mapped[keyword] = map_source(keyword, value)
        elif kind is OptionKind.SOURCES:
            mapped[keyword] = [map_source(keyword, source) for source in to_list(value)]
        elif keyword == "properties" and isinstance(value, Mapping):
            # Each column has either an inline table or a path, which its kind does not express.
            mapped[keyword] = {
                name: source if isinstance(source, Mapping) else map_source(keyword, source, name)
                for name, source in value.items()
            }
    return mapped


def _format_option(keyword: str, value: Any, comments: Mapping[str, str]) -> str:
    def format_comment(item: Any) -> str:
        text = comments.get(str(item.get("row") if isinstance(item, dict) else item), "")
        return f"  # {''.join(filter(str.isprintable, text))}" if text else ""

    lines = [comment] if (comment := get_keyword_comment(keyword)) else []
    if isinstance(value, dict):
        lines.append(f"[{keyword}]")
        lines += [format_pair(key, item) + format_comment(key) for key, item in value.items()]
    elif isinstance(value, list) and any(map(format_comment, value)):
        items = [f"    {format_inline(item)},{format_comment(item)}" for item in value]
        lines += [f"{keyword} = [", *items, "]"]
    else:
        lines.append(format_pair(keyword, value))
    return "\n".join(lines) + "\n"
