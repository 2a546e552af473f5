"""The store of `optimize`'s trials: its protocol, and the implementation for an `Optimizer`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from surrevo.domain.trial import Trial, TrialStatus
from surrevo.errors import InputError

if TYPE_CHECKING:
    from surrevo.optimize.optimizer import Optimizer, TrialPlan


class TrialStore[Plan](Protocol):
    """An `Optimizer` or a `Campaign`, as the loop uses it: from one thread at a time."""

    def count_trials(self) -> tuple[int, int]:
        """Return the numbers of completed and of failed trials."""

    def list_pending(self) -> list[int]:
        """Return the number of each trial that has no result."""

    def get_params(self, number: int) -> Mapping[str, Any] | None:
        """Return a trial's params, or None if it is no longer pending."""

    def create_planner(self, count: int, *, is_urgent: bool) -> Callable[[], Plan]:
        """Return a function that plans up to `count` trials from a snapshot, on any thread.

        Args:
            is_urgent: The workers' utilisation depends on how long that takes.
        """

    def add_plan(self, plan: Plan) -> list[int] | None:
        """Add pending trials, and return their numbers. There are none in an exhausted space.

        Returns None, and adds nothing, if more than results have changed since the snapshot.
        """

    def record_result(self, number: int, values: Any) -> InputError | None:
        """Complete a trial, or return why `values` are invalid. A storage error is raised."""

    def record_failure(self, number: int, reason: str) -> None:
        """Mark a trial as failed."""


@dataclass(frozen=True)
class OptimizerTrialStore:
    """Implements `TrialStore`, and adds each failure's reason to `failures`.

    Attributes:
        pending: The optimiser's pending trials, by number.
        bind_planner, add_trials: The two steps of `Optimizer.ask`.
    """

    optimizer: Optimizer
    pending: dict[int, Trial]
    failures: dict[int, str]
    bind_planner: Callable[[int], Callable[[], TrialPlan]]
    add_trials: Callable[[TrialPlan], list[Trial]]

    def count_trials(self) -> tuple[int, int]:
        statuses = self.optimizer.trials["status"].tolist()
        return statuses.count(TrialStatus.COMPLETED), statuses.count(TrialStatus.FAILED)

    def list_pending(self) -> list[int]:
        return list(self.pending)

    def get_params(self, number: int) -> Mapping[str, Any] | None:
        return self.pending[number].params

    def create_planner(self, count: int, *, is_urgent: bool) -> Callable[[], TrialPlan]:
        return self.bind_planner(count)

    def add_plan(self, plan: TrialPlan) -> list[int] | None:
        added = {trial.number: trial for trial in self.add_trials(plan)}
        self.pending.update(added)
        return list(added)

    def record_result(self, number: int, values: Any) -> InputError | None:
        try:
            self.optimizer.tell(number, values)
        except InputError as error:
            return error
        del self.pending[number]
        return None

    def record_failure(self, number: int, reason: str) -> None:
        self.optimizer.tell(number, status=TrialStatus.FAILED)
        self.failures[number] = reason
        del self.pending[number]
