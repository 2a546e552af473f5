"""Running a study's tasks: in this process, on the local cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any

import loky
from loky.process_executor import TerminatedWorkerError

from surrevo.errors import WorkerError, check_count, check_number
from surrevo.processes import MAX_PROCESSES, create_process_pool
from surrevo.studies.cluster import WORKER_DIED, WORKER_TIMEOUT, connect_cluster
from surrevo.threads import limit_blas_threads, start_in_background, wait_for_result

PENDING_TASKS_PER_WORKER = 3


@dataclass(frozen=True)
class Workers:
    """Runs tasks on `executor`, or in this process if that is None.

    Attributes:
        get_worker_count: Returns the current size of the pool, since a cluster can scale.
        failure: If it completes with an exception, `run` raises that.
    """

    executor: Executor | None
    get_worker_count: Callable[[], int]
    failure: Future[Any] = field(default_factory=Future)

    def run[Task, Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result]]:
        """Yield each task with its result, in order of completion. `tasks` is consumed lazily."""
        remaining = iter(tasks)
        if self.executor is None:
            yield from ((task, _run_task(function, task)) for task in remaining)
            return
        result_queue: SimpleQueue[Future[tuple[Task, Result]]] = SimpleQueue()
        self.failure.add_done_callback(result_queue.put)
        pending_count = 0
        while True:
            max_pending = PENDING_TASKS_PER_WORKER * self.get_worker_count()
            for task in islice(remaining, max(0, max_pending - pending_count)):
                await_task = partial(_await_task, self.executor, function, task)
                start_in_background(await_task, result_queue)
                pending_count += 1
            if not pending_count:
                return
            yield wait_for_result(result_queue)
            pending_count -= 1


@contextmanager
def start_workers(
    jobs: int | None = None, scheduler: str | None = None, worker_timeout: float = WORKER_TIMEOUT
) -> Iterator[Workers]:
    """Provide workers for the duration of the block.

    Args:
        jobs: The number of local processes. By default, one per core.
        scheduler: The address of a Dask scheduler, to use instead of local processes.
        worker_timeout: Seconds to wait for a new worker after the cluster's last one has died.

    Raises:
        InputError: If an argument is invalid, or the scheduler is unreachable.
        WorkerError: If a local process, the scheduler or all of its workers died.
    """
    count = loky.cpu_count() if jobs is None else check_count("jobs", jobs, 1, MAX_PROCESSES)
    worker_timeout = check_number("worker_timeout", worker_timeout, above=0)
    if scheduler is not None:
        with connect_cluster(scheduler, worker_timeout) as cluster:
            yield Workers(cluster.executor, lambda: max(2, cluster.thread_count), cluster.failure)
    elif count == 1:
        yield Workers(None, lambda: 1)
    else:
        executor = create_process_pool(count)
        try:
            yield Workers(executor, lambda: count)
        except TerminatedWorkerError as error:
            raise WorkerError(WORKER_DIED) from error
        finally:
            executor.shutdown(kill_workers=True)


def _await_task[Task, Result](
    executor: Executor, function: Callable[[Task], Result], task: Task
) -> tuple[Task, Result]:
    return task, executor.submit(_run_task, function, task).result()


def _run_task[Task, Result](function: Callable[[Task], Result], task: Task) -> Result:
    with limit_blas_threads():
        return function(task)
