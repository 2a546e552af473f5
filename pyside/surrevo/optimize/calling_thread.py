"""Running a coordinator in the background, while the calling thread runs its long tasks."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from surrevo.threads import start_in_background, wait_for_result

POLL_SECONDS = 0.05
"""The resolution of timeouts. On Windows, Ctrl-C is only noticed between waits."""


class CallingThread:
    """The thread that calls `run`, as a serial executor for a coordinator on another thread.

    Ctrl-C interrupts the main thread at any instruction, which can leave a lock held. So the
    threads share only flags and `SimpleQueue`s, whose operations are atomic. Only the coordinator
    uses a `Future`, and only it may call `submit` and `wait`.

    Attributes:
        is_stopping: The calling thread runs no more tasks, so the coordinator must return.
    """

    def __init__(self) -> None:
        self.is_stopping = False
        self._has_started = False
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._callbacks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def run(self, coordinate: Callable[[], None]) -> None:
        """Run tasks until `coordinate` ends. After Ctrl-C, wait for it to clean up."""

        def run_coordinator() -> None:
            self._has_started = True
            try:
                if not self.is_stopping:
                    coordinate()
            finally:
                self._tasks.put(None)

        finished: SimpleQueue[Future[None]] = SimpleQueue()
        try:
            start_in_background(partial(copy_context().run, run_coordinator), finished)
            self._run_tasks()
        except BaseException:
            self.is_stopping = True
            if self._has_started:
                # Ctrl-C also reaches worker processes, so it may be the cause of this error.
                with suppress(Exception):
                    wait_for_result(finished)
            raise
        wait_for_result(finished)

    def submit[Result](self, task: Callable[[], Result]) -> Future[Result]:
        """Queue `task`. A later `wait` completes its future."""
        future: Future[Result] = Future()
        self._tasks.put((task, future))
        return future

    def wait(self, timeout: float = POLL_SECONDS) -> None:
        """Wait for a task to end or for `notify`, and complete the future of each ended task."""
        with suppress(Empty):
            while True:
                if callback := self._callbacks.get(timeout=timeout):
                    callback()
                timeout = 0

    def notify(self, _: object = None) -> None:
        """End the current or the next `wait`. Any thread may call it."""
        self._callbacks.put(None)

    def _run_tasks(self) -> None:
        while True:
            try:
                item = self._tasks.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            if item is None:
                return
            task, future = item
            try:
                self._callbacks.put(partial(future.set_result, task()))
            except Exception as error:
                self._callbacks.put(partial(future.set_exception, error))
