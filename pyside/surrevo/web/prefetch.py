"""Computing a campaign's next suggestions in the background, before they are requested."""

import atexit
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Condition, Thread

from surrevo.errors import InputError, JvmError

DEBOUNCE_SECONDS = 1.5
"""Longer than the interval between cells that are typed in a row."""

logger = logging.getLogger("surrevo")


class DebouncedWorker:
    """One thread that runs only the latest task, once none was submitted for `delay` seconds."""

    def __init__(self, delay: float = DEBOUNCE_SECONDS) -> None:
        self._delay = delay
        self._condition = Condition()
        self._task: Callable[[], object] | None = None
        self._start_time = 0.0
        self._thread: Thread | None = None
        self._is_running = False

    def submit(self, task: Callable[[], object]) -> None:
        """Replace the pending task. An `InputError` or `JvmError` that it raises is ignored."""
        with self._condition:
            self._task, self._start_time = task, time.monotonic() + self._delay
            if self._thread is None:
                self._thread = Thread(target=self._run_tasks, name="prefetch", daemon=True)
                self._thread.start()
                atexit.register(self.drain)
            self._condition.notify_all()

    def drain(self) -> None:
        """Discard the pending task, and wait for a running one, which must not outlive the JVM."""
        with self._condition:
            self._task = None
            while self._is_running:
                self._condition.wait(0.1)  # On Windows, only a timed wait notices Ctrl-C.

    def _run_tasks(self) -> None:
        while True:
            try:
                with suppress(InputError, JvmError):
                    self._take_task()()
            except Exception:
                logger.exception("a background task failed")
            with self._condition:
                self._is_running = False
                self._condition.notify_all()

    def _take_task(self) -> Callable[[], object]:
        with self._condition:
            while self._task is None or time.monotonic() < self._start_time:
                self._condition.wait(self._start_time - time.monotonic() if self._task else None)
            task, self._task, self._is_running = self._task, None, True
            return task


prefetch_worker = DebouncedWorker()
