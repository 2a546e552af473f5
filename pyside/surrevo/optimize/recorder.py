"""Storing the result of each evaluation of `optimize`, or the reason for its failure."""

from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from typing import Any

from surrevo.errors import WorkerError
from surrevo.optimize.trial_input import has_non_finite_value
from surrevo.optimize.trial_store import TrialStore

MAX_INITIAL_ERRORS = 5
"""If this many evaluations raise before any returns, the function is assumed to have a bug."""
MAX_REASON_LENGTH = 500


@dataclass(eq=False)
class Recorder:
    """Withholds errors from `store` until some evaluation has returned a valid result or NaN."""

    store: TrialStore[Any]
    _initial_errors: dict[int, BaseException] = field(default_factory=dict)
    _has_returned: bool = False

    def record_values(self, number: int, values: Any) -> None:
        """Complete a trial, or fail it if `values` are invalid or not finite."""
        if has_non_finite_value(values):
            self.record_failure(number, f"returned {values}")
        elif error := self.store.record_result(number, values):
            self.record_error(number, error)
            return
        self._record_initial_errors()

    def record_error(self, number: int, error: BaseException) -> None:
        """Fail a trial, or withhold `error` if no evaluation has returned yet."""
        if self._has_returned:
            self.record_failure(number, _describe_error(error))
        else:
            self._initial_errors[number] = error

    def record_failure(self, number: int, reason: str) -> None:
        """Store `reason` as one line. A campaign's cell cannot hold a NUL or a surrogate."""
        text = "".join(c if c.isprintable() else " " for c in reason)
        self.store.record_failure(number, " ".join(text.split())[:MAX_REASON_LENGTH])

    def check_initial_errors(self, limit: int = MAX_INITIAL_ERRORS) -> None:
        """Raise the first withheld error, if there are at least `limit`."""
        if (count := len(self._initial_errors)) >= limit:
            error = next(iter(self._initial_errors.values()))
            error.add_note(
                f"The first {count} evaluations all raised, and their trials stay pending. "
                "If such points are expected to fail, return NaN for them."
            )
            raise error

    def finish(self) -> None:
        """Store the withheld errors, or raise the first if `store` has no completed trial."""
        if self._initial_errors and not self.store.count_trials()[0]:
            self.check_initial_errors(1)
        self._record_initial_errors()

    def _record_initial_errors(self) -> None:
        errors, self._initial_errors, self._has_returned = self._initial_errors, {}, True
        for number, error in errors.items():
            self.record_error(number, error)


def _describe_error(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor | WorkerError):
        return "the worker process died"
    return f"{type(error).__name__}: {error}"
