"""Where `optimize` evaluates trials: in this process, in local ones, or on a given executor."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, override

from surrevo.errors import WorkerError
from surrevo.optimize.calling_thread import CallingThread
from surrevo.processes import create_process_pool

type TrialFunction = Callable[[dict[str, Any]], Any]


@dataclass(eq=False)
class Evaluation:
    """One call of the function.

    Attributes:
        start_time: By `time.monotonic`. None while its worker process is starting.
        is_abandoned: It has timed out, but still occupies a worker.
    """

    number: int
    future: Future[Any]
    start_time: float | None = field(default_factory=time.monotonic)
    is_abandoned: bool = False

    @property
    def elapsed_seconds(self) -> float:
        return 0.0 if self.start_time is None else time.monotonic() - self.start_time


@dataclass(eq=False)
class WorkerPool(ABC):
    """The caller limits the number of concurrent evaluations."""

    function: TrialFunction

    @abstractmethod
    def submit(self, number: int, params: Mapping[str, Any]) -> Evaluation:
        """Start the evaluation of a trial."""

    def abort(self, evaluation: Evaluation) -> bool:
        """Try to end an unfinished evaluation, and return whether its worker is free."""
        return evaluation.future.cancel()

    def release(self, evaluation: Evaluation) -> None:  # noqa: B027
        """Free the worker of a finished evaluation, or raise `WorkerError` if the pool is lost."""

    def close(self) -> None:  # noqa: B027
        """End the workers that this pool started."""


@dataclass(eq=False)
class InlinePool(WorkerPool):
    """Evaluates in the calling thread, so the function need not be picklable."""

    caller: CallingThread

    @override
    def submit(self, number: int, params: Mapping[str, Any]) -> Evaluation:
        return Evaluation(number, self.caller.submit(partial(self.function, dict(params))))


@dataclass(eq=False)
class LocalProcessPool(WorkerPool):
    """Has an executor for each process, so that a crash or a timeout ends only one evaluation."""

    _idle: list[Any] = field(default_factory=list)
    _busy: dict[int, Any] = field(default_factory=dict)

    @override
    def submit(self, number: int, params: Mapping[str, Any]) -> Evaluation:
        executor = self._busy[number] = self._idle.pop() if self._idle else create_process_pool(1)
        try:
            # Unpickling the function imports its modules, which does not count toward a timeout.
            loaded = executor.submit(callable, self.function)
            future = executor.submit(self.function, dict(params))
        except BrokenExecutor as error:
            loaded = future = Future()
            future.set_exception(error)
        evaluation = Evaluation(number, future, None)
        loaded.add_done_callback(lambda _: setattr(evaluation, "start_time", time.monotonic()))
        return evaluation

    @override
    def abort(self, evaluation: Evaluation) -> bool:
        if executor := self._busy.pop(evaluation.number, None):
            executor.shutdown(kill_workers=True)
        return True

    @override
    def release(self, evaluation: Evaluation) -> None:
        if isinstance(evaluation.future.exception(), BrokenExecutor):
            self.abort(evaluation)
        elif executor := self._busy.pop(evaluation.number, None):
            self._idle.append(executor)

    @override
    def close(self) -> None:
        for executor in [*self._idle, *self._busy.values()]:
            executor.shutdown(kill_workers=True)


@dataclass(eq=False)
class ExecutorPool(WorkerPool):
    """Uses the caller's executor, and does not shut it down."""

    executor: Executor

    @override
    def submit(self, number: int, params: Mapping[str, Any]) -> Evaluation:
        return Evaluation(number, self.executor.submit(self.function, dict(params)))

    @override
    def release(self, evaluation: Evaluation) -> None:
        future = evaluation.future
        error = None if future.cancelled() else future.exception()
        # Either fails every running trial, so none of them is known to be the cause.
        if future.cancelled() or isinstance(error, BrokenExecutor):
            message = f"the executor broke or cancelled trial {evaluation.number}"
            raise WorkerError(f"{message}. Unfinished trials stay pending") from error
