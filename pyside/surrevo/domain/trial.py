"""One evaluation of the function under optimisation."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class TrialStatus(StrEnum):
    """The state of a trial. A candidate is a point that a table lists as allowed, and never ran."""

    CANDIDATE = "candidate"
    FAILED = "failed"
    COMPLETED = "completed"
    PENDING = "pending"


class Purpose(StrEnum):
    """Why a point was proposed. The values appear in outputs and stored campaigns."""

    DESIGN = "design"
    EXPLOIT = "best bet"
    EXPLORE = "explore"
    REPLICATE = "check"


@dataclass(frozen=True)
class Trial:
    """An immutable snapshot of a trial.

    Attributes:
        number: Its identifier. An `Optimizer` counts from 1.
        params: The value of each parameter: a float, an int, or a level as it was declared.
        status: "pending", "completed" or "failed".
        outcomes: The value of each outcome that was measured.
        purpose: "design", "best bet", "explore" or "check". None if it was not proposed.
    """

    number: int
    params: Mapping[str, Any]
    status: TrialStatus
    outcomes: Mapping[str, float]
    purpose: Purpose | None = None
