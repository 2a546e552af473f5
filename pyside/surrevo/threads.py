"""Limiting BLAS to one thread, and background tasks whose wait Ctrl-C can interrupt."""

import _thread
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import lru_cache
from queue import Empty, SimpleQueue

lazy import scipy.linalg
lazy from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

_lock = threading.Lock()
_holder_count = 0
_shared_counts: dict[str, tuple[LibController, int]] = {}
"""Each library with a process-wide thread pool, and the thread count to restore."""


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit OpenBLAS, MKL or BLIS to one thread, so that results do not depend on the core count.

    Apple's Accelerate has no such control: only VECLIB_MAXIMUM_THREADS, set beforehand, limits it.
    A limit on a shared pool is lifted only when the last thread leaves.
    """
    global _holder_count
    counts_to_restore = []
    _ = scipy.linalg.blas  # threadpoolctl only limits libraries that are loaded.
    with _lock:
        for library in _find_blas_libraries(len(sys.modules)):
            if _is_per_thread(library):
                counts_to_restore.append((library, library.num_threads))
            else:
                _shared_counts.setdefault(library.filepath, (library, library.num_threads))
            _set_thread_count(library, 1)
        _holder_count += 1
    try:
        yield
    finally:
        with _lock:
            _holder_count -= 1
            while _shared_counts and not _holder_count:
                counts_to_restore.append(_shared_counts.popitem()[1])
            for library, count in counts_to_restore:
                _set_thread_count(library, count)


@lru_cache(1)
def _find_blas_libraries(module_count: int) -> list[LibController]:
    """The scan takes milliseconds, so it is repeated only after an import may have loaded one."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _is_per_thread(library: LibController) -> bool:
    on_openmp = library.internal_api == "openblas" and library.threading_layer == "openmp"
    return on_openmp or library.internal_api == "mkl"


def _set_thread_count(library: LibController, count: int) -> None:
    library.set_num_threads(count)
    # Otherwise threadpoolctl ignores every other thread, and the last to leave may be another.
    OpenBLASController.clear_controlling_thread()


def start_in_background[Result](
    task: Callable[[], Result], result_queue: SimpleQueue[Future[Result]]
) -> None:
    """Run `task` in a daemon thread, and put its completed future in `result_queue`.

    KeyboardInterrupt can be raised anywhere in the main thread, and inside `threading` or an
    executor it can leave a lock held. Starting this thread and waiting on the queue are atomic.
    """

    def run_task() -> None:
        future: Future[Result] = Future()
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)
        result_queue.put(future)

    _thread.start_new_thread(run_task, ())


def wait_for_result[Result](result_queue: SimpleQueue[Future[Result]]) -> Result:
    """Return the next task's result. It polls, since Windows handles Ctrl-C only between waits."""
    while True:
        with suppress(Empty):
            future = result_queue.get(timeout=0.1)
            break
    return future.result()
