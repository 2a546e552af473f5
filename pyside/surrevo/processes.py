"""Local worker processes that end with their parent."""

import os
import signal
import threading
import time
from contextlib import suppress
from typing import Any

lazy import loky
lazy import psutil

MAX_PROCESSES = 1_024


def create_process_pool(process_count: int) -> Any:
    """Return a loky executor. End it with `shutdown(kill_workers=True)`.

    loky starts new interpreters, as a JVM requires. It pickles lambdas, and does not rerun the
    caller's script.
    """
    return loky.ProcessPoolExecutor(
        process_count, initializer=exit_with_parent, initargs=(os.getpid(),)
    )


def exit_with_parent(parent_pid: int) -> None:
    """Leave Ctrl-C to the parent, and exit when it does, even if it is killed."""

    def watch_parent() -> None:
        # On Windows, os.getppid() still returns a parent that has died.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent_pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch_parent, daemon=True).start()
