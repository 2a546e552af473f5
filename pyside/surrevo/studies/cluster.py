"""A connection to a Dask cluster that fails if the scheduler or every worker dies."""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

lazy from distributed import Client, KilledWorker

from surrevo.errors import InputError, WorkerError

WORKER_TIMEOUT = 60.0
"""The default seconds to wait for a new worker after the last one has died."""
POLL_SECONDS = 0.2
RESUME_ADVICE = "Finished work is stored: run the study again to resume it"
WORKER_DIED = (
    f"a worker process died, most likely out of memory. {RESUME_ADVICE}, "
    "with fewer jobs if it happens again"
)

_logger = logging.getLogger(__name__)


class Cluster:
    """A Dask client, with the state that `monitor` maintains.

    Attributes:
        thread_count: The total threads of the current workers.
        failure: Completes with a `WorkerError` when the cluster is lost.
    """

    def __init__(self, client: Any, address: str, worker_timeout: float) -> None:
        self._client, self._address, self._worker_timeout = client, address, worker_timeout
        self.executor = client.get_executor(pure=False)
        self.thread_count = self._fetch_thread_count()
        self.failure: Future[Any] = Future()

    def monitor(self, stop_event: threading.Event) -> None:
        """Poll the scheduler until `stop_event` is set or `failure` completes."""
        try:
            self._poll_scheduler(stop_event)
        except WorkerError as error:
            self.failure.set_exception(error)
        except Exception as error:
            self.failure.set_exception(self.create_connection_error(error))

    def create_connection_error(self, cause: BaseException | None = None) -> WorkerError:
        error = WorkerError(
            f"the Dask scheduler at {self._address} was lost, or cancelled the study's tasks. "
            f"{RESUME_ADVICE}"
        )
        error.__cause__ = cause
        return error

    def _poll_scheduler(self, stop_event: threading.Event) -> None:
        """No timeout applies before the first worker, or after an adaptive scale-down."""
        had_workers, empty_since = self.thread_count > 0, None
        while not stop_event.wait(POLL_SECONDS):
            if self._client.status != "running":
                raise self.create_connection_error()
            self.thread_count = self._fetch_thread_count()
            if self.thread_count:
                had_workers, empty_since = True, None
            elif empty_since is None:
                empty_since = time.monotonic()
                _logger.warning(
                    "Waiting for a worker to join the Dask cluster at %s", self._address
                )
            elif had_workers and time.monotonic() - empty_since > self._worker_timeout:
                if not self._was_last_worker_retired():
                    raise WorkerError(
                        f"the last worker of the Dask cluster at {self._address} died or was "
                        "stopped, and none joined within the worker timeout of "
                        f"{self._worker_timeout:g} s. {RESUME_ADVICE}"
                    )
                empty_since = time.monotonic()

    def _fetch_thread_count(self) -> int:
        return self._client.scheduler_info(n_workers=0)["total_threads"]

    def _was_last_worker_retired(self) -> bool:
        events = (event for _, event in reversed(self._client.get_events("all")))
        return next((e["expected"] for e in events if e.get("action") == "remove-worker"), False)


@contextmanager
def connect_cluster(address: str, worker_timeout: float) -> Iterator[Cluster]:
    """Connect to the scheduler at `address`, and monitor it in a background thread.

    Args:
        worker_timeout: Seconds to wait for a new worker after the last one has died.

    Raises:
        InputError: If Dask is not installed, or the scheduler is unreachable.
        WorkerError: If the block fails because the scheduler or a worker died.
    """
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except ImportError as error:
        raise InputError("a scheduler needs Dask: install surrevo with its dask extra") from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with _close_quietly(client):
        cluster, stop_event = Cluster(client, address, worker_timeout), threading.Event()
        threading.Thread(target=cluster.monitor, args=(stop_event,), daemon=True).start()
        try:
            yield cluster
        except InputError, WorkerError:
            raise
        except KilledWorker as error:
            raise WorkerError(WORKER_DIED) from error
        except Exception as error:
            # A submission to a disconnected client raises other errors than a pending task does.
            if isinstance(error, CancelledError) or client.status != "running":
                raise cluster.create_connection_error() from error
            raise
        finally:
            stop_event.set()


@contextmanager
def _close_quietly(client: Any) -> Iterator[None]:
    """Close `client` on exit, without the traceback that Dask logs for a cancelled reconnection."""

    def is_relevant(record: logging.LogRecord) -> bool:
        return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))

    dask_logger = logging.getLogger("distributed.client")
    dask_logger.addFilter(is_relevant)
    try:
        with client:
            yield
    finally:
        dask_logger.removeFilter(is_relevant)
