"""The columns that are categorical although their cells resemble numbers."""

from collections.abc import Collection, Sequence
from typing import Any

from surrevo.advisor.inference.builder import SetupBuilder
from surrevo.advisor.inference.headings import has_metadata_suffix
from surrevo.advisor.table import TypedTable, read_table
from surrevo.advisor.table.numbers import parse_number
from surrevo.config.schema import to_list
from surrevo.domain.levels import find_levels, format_level, is_plain_number


def infer_categories(builder: SetupBuilder, table: TypedTable) -> None:
    """Add to option `categories` each numeric parameter whose order is meaningless."""
    setup, levels = builder.build(), builder.options.get("levels", {})
    for name in setup.columns("input", "nuisance"):
        categories = builder.options.get("categories", ())
        if table.kinds.get(name) != "number" or name in categories:
            continue
        if setup.roles[name] == "nuisance" and has_metadata_suffix(name):
            reason = "its numbers only name a lot, a day or the like"
        elif _are_labels(to_list(levels.get(name)), table, name):
            reason = "its levels include text"
        else:
            continue
        builder.options["categories"] = [*categories, name]
        builder.set_reason("categories", name, reason)


def _are_labels(levels: Sequence[Any], table: TypedTable, name: str) -> bool:
    """Return whether the declared `levels` of column `name` include a non-numeric one.

    That level may be a mistyped number. So it must occur in the column, or `levels` must cover the
    column, or the column must have a level such as "007" that `levels` spells identically.
    """
    texts = [*map(format_level, levels)]
    if all(map(parse_number, texts)):
        return False
    cells: Collection[str] = {*read_table(table, labels=[name]).frame[name].dropna()}
    has_shared_label = any(text in cells and not is_plain_number(text) for text in texts)
    return has_shared_label or None not in find_levels(texts, cells)
