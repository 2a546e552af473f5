"""Size limits of a table."""

from surrevo.errors import InputError

LIMITS = {
    "bytes": 200_000_000,
    "bytes when unpacked": 500_000_000,
    "characters in a line": 1_000_000,
    # A spreadsheet can export a million lines that contain only separators after its data.
    "lines": 1_100_000,
    "rows": 500_000,
    "columns": 2_000,
    "cells": 10_000_000,
}


def check_limit(size: int, unit: str) -> None:
    """Check a size against its limit.

    Args:
        size: The size, or the running total so far.
        unit: A key of `LIMITS`.

    Raises:
        InputError: If `size` exceeds `LIMITS[unit]`.
    """
    if size > LIMITS[unit]:
        raise InputError(
            f"more than the limit of {LIMITS[unit]:,} {unit}; copy the experiments to a new file",
            value=size,
        )


def check_shape(row_count: int, column_count: int) -> None:
    """Raise `InputError` if `row_count`, `column_count` or their product exceeds its limit."""
    check_limit(row_count, "rows")
    check_limit(column_count, "columns")
    check_limit(row_count * column_count, "cells")
