"""Reading a stored plan under the names that its columns have now."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from surrevo.advisor.table.generated_columns import PREDICTION_SUFFIXES

type Renaming = tuple[int, Mapping[str, str]]
"""The last run that was issued at the time, and the new name of each renamed column."""


def rename_plan_columns(
    plan: dict[str, Any], first_run: int, renamings: Sequence[Renaming], columns: Collection[str]
) -> dict[str, Any]:
    """Return `plan` with each column under the latest of its names that is in `columns`.

    Stored plans are never rewritten, so an undo of a renaming needs no further step.
    """
    later = [renamed for last_run, renamed in renamings if last_run >= first_run]
    headings = {}
    for original in dict.fromkeys(old for renamed in later for old in renamed):
        names = [original]
        for renamed in later:
            names += [new for old, new in renamed.items() if old in names]
        current = next((name for name in reversed(names) if name in columns), original)
        headings[original] = current
        headings |= {f"{original} {end}": f"{current} {end}" for end in PREDICTION_SUFFIXES}
    return plan | {"columns": [headings.get(name, name) for name in plan["columns"]]}
