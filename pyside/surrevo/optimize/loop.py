"""The closed loop of `optimize`: plan, evaluate on workers, and record.

A background thread dispatches trials, enforces timeouts and stores results. It is the only one
that uses the store and the workers, and Ctrl-C cannot interrupt it. The calling thread does what
takes long and must be interruptible: it plans from a snapshot, and runs inline evaluations.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from surrevo.config.options import MAX_COUNT
from surrevo.errors import InputError, check_count, check_number
from surrevo.optimize.calling_thread import CallingThread
from surrevo.optimize.lookahead import Lookahead
from surrevo.optimize.pools import (
    Evaluation,
    ExecutorPool,
    InlinePool,
    LocalProcessPool,
    TrialFunction,
    WorkerPool,
)
from surrevo.optimize.recorder import Recorder
from surrevo.optimize.trial_store import TrialStore
from surrevo.processes import MAX_PROCESSES
from surrevo.progress import show_progress
lazy from surrevo.jvm.jenetics import warm_up_jvm

INTERRUPT_TIMEOUT_SECONDS = 2.0
"""How long an evaluation's error waits for the calling thread to notice a Ctrl-C that caused it."""


def run_optimization(
    store: TrialStore[Any],
    function: TrialFunction,
    max_evaluations: int,
    workers: int,
    executor: Executor | None,
    timeout: float | None,
) -> None:
    """Evaluate trials until `store` has `max_evaluations` finished ones. See `optimize`."""
    if not callable(function):
        raise InputError(f"function must be callable; got {function!r}")
    max_evaluations = check_count("max_evaluations", max_evaluations)
    workers = check_count("workers", workers, 1, MAX_PROCESSES)
    timeout = math.inf if timeout is None else check_number("timeout", timeout, above=0)
    pool: WorkerPool
    caller = CallingThread()
    if executor is not None:
        if not isinstance(executor, Executor):
            message = "executor must be a concurrent.futures.Executor, such as Dask's"
            raise InputError(f"{message} client.get_executor(); got {executor!r}")
        pool = ExecutorPool(function, executor)
    else:
        is_inline = workers == 1 and timeout == math.inf
        pool = InlinePool(function, caller) if is_inline else LocalProcessPool(function)
    lookahead = Lookahead(workers, finished_count := sum(store.count_trials()))
    remaining_count = max(max_evaluations - finished_count, 0)
    with (
        # Otherwise all workers would wait for the JVM to start, in the first model-based plan.
        warm_up_jvm() if 1 < workers < remaining_count else nullcontext(),
        show_progress("Evaluating", remaining_count) as advance,
    ):
        loop = _Loop(store, pool, caller, lookahead, workers, timeout, remaining_count, advance)
        caller.run(loop.run)


@dataclass(eq=False)
class _Loop:
    """The coordinator of a `CallingThread`.

    Attributes:
        unplanned_count: How many more trials may join the queue.
    """

    store: TrialStore[Any]
    pool: WorkerPool
    caller: CallingThread
    lookahead: Lookahead
    worker_count: int
    timeout: float
    unplanned_count: int
    advance_progress: Callable[[], Any]
    _queue: deque[int] = field(default_factory=deque)
    _running: list[Evaluation] = field(default_factory=list)
    _finished: deque[Evaluation] = field(default_factory=deque)
    _raised: deque[tuple[int, BaseException, Future[Any], float]] = field(default_factory=deque)
    """The trial number and the error, then a task and a deadline. See `_record_errors`."""
    _plan: Future[Any] | None = None
    _plan_start_time: float = 0.0
    _planning_error: Exception | None = None

    def __post_init__(self) -> None:
        self._recorder = Recorder(self.store)

    def run(self) -> None:
        try:
            self._enqueue(self.store.list_pending())
            while not self.caller.is_stopping:
                self._collect_finished()
                # A sole worker waits for the write, since it may crash or block this process.
                if self.worker_count > 1:
                    self._fill_workers()
                self._record_finished()
                self._record_errors()
                self._abort_timed_out()
                self._collect_plan()
                self._fill_workers()
                self._request_plan()
                if not (self.unplanned_count or self._queue or self._raised or self._list_active()):
                    self._recorder.finish()
                    break
                self.caller.wait()
        finally:
            self._shut_down()
        if self._planning_error:
            raise self._planning_error

    def _list_active(self) -> list[Evaluation]:
        return [each for each in self._running if not each.is_abandoned]

    def _enqueue(self, numbers: list[int]) -> None:
        self._queue.extend(accepted := numbers[: self.unplanned_count])
        self.unplanned_count -= len(accepted)

    def _fill_workers(self) -> None:
        while self._queue and len(self._running) < self.worker_count:
            if (params := self.store.get_params(number := self._queue.popleft())) is not None:
                self._running.append(evaluation := self.pool.submit(number, params))
                evaluation.future.add_done_callback(self.caller.notify)

    def _request_plan(self) -> None:
        if self._plan or self._raised:
            return
        count = self.lookahead.compute_plan_size(len(self._running) + len(self._queue))
        if count := min(count, self.unplanned_count, MAX_COUNT):
            self._plan_start_time = time.monotonic()
            is_urgent = self.lookahead.planning_fraction > 0
            self._plan = self.caller.submit(self.store.create_planner(count, is_urgent=is_urgent))

    def _collect_plan(self) -> None:
        if not (self._plan and self._plan.done()):
            return
        plan, self._plan = self._plan, None
        try:
            numbers = self.store.add_plan(plan.result())
        except Exception as error:
            # It is raised once the running and queued trials have their results.
            numbers, self._planning_error = [], error
        self.lookahead.add_planning_time(time.monotonic() - self._plan_start_time)
        if numbers:
            self._enqueue(numbers)
        elif numbers is not None:
            self.unplanned_count = 0

    def _collect_finished(self) -> None:
        for evaluation in [each for each in self._running if each.future.done()]:
            self._running.remove(evaluation)
            if not evaluation.is_abandoned:
                self.lookahead.add_evaluation_time(evaluation.elapsed_seconds)
                self.pool.release(evaluation)
                self._finished.append(evaluation)

    def _record_finished(self) -> None:
        while self._finished:
            evaluation, progress = (
                self._finished.popleft(),
                self.caller.submit(self.advance_progress),
            )
            if (error := evaluation.future.exception()) is None:
                self._recorder.record_values(evaluation.number, evaluation.future.result())
            else:
                deadline = time.monotonic() + INTERRUPT_TIMEOUT_SECONDS
                self._raised.append((evaluation.number, error, progress, deadline))

    def _record_errors(self) -> None:
        """Record each error that Ctrl-C did not cause, by ending a worker or its subprocess.

        That is certain once the calling thread has run a task that was submitted after the error.
        """
        while self._raised:
            number, error, task, deadline = self._raised[0]
            if not task.done() and time.monotonic() < deadline:
                break
            self._raised.popleft()
            self._recorder.record_error(number, error)
        self._recorder.check_initial_errors()

    def _abort_timed_out(self) -> None:
        for evaluation in self._list_active():
            if evaluation.elapsed_seconds > self.timeout and not evaluation.future.done():
                reason = f"timed out after {self.timeout:g} s"
                self._recorder.record_failure(evaluation.number, reason)
                self.caller.submit(self.advance_progress)
                evaluation.is_abandoned = True
                if self.pool.abort(evaluation):
                    self._running.remove(evaluation)

    def _shut_down(self) -> None:
        """Record the results that have arrived, and end all other evaluations."""
        try:
            self.caller.wait(0)
            for evaluation in [*self._finished, *self._list_active()]:
                future = evaluation.future
                if not future.done():
                    self.pool.abort(evaluation)
                elif not future.cancelled() and future.exception() is None:
                    self._recorder.record_values(evaluation.number, future.result())
        finally:
            self.pool.close()
