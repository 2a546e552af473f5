"""Running or resuming an EDA study in an output directory."""

import os
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from surrevo.files import write_atomically
from surrevo.studies.cluster import WORKER_TIMEOUT
from surrevo.studies.eda.results import STUDY_NAME, EdaResults, load_results
from surrevo.studies.eda.settings import EdaStudy
from surrevo.studies.eda.tasks import list_tasks, list_unfinished_tasks, run_task
from surrevo.studies.store import write_store
from surrevo.studies.workers import start_workers

OUTPUTS = ("bounds.csv", "tournament.csv")


def run_study(
    study: EdaStudy,
    out: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    worker_timeout: float = WORKER_TIMEOUT,
    progress: bool = True,
) -> EdaResults:
    """Run or resume `study`, and write its CSV files.

    Args:
        out: The output directory.
        jobs: The number of local processes. By default, one per core.
        scheduler: The address of a Dask scheduler, to use instead of local processes.
        worker_timeout: Seconds to wait for a new worker after the cluster's last one has died.
        progress: Show a progress bar.

    Returns:
        The results, which do not depend on `jobs` or `scheduler`.

    Raises:
        InputError: If `out` holds another study, or an edited CSV file.
        WorkerError: If the workers or the scheduler died. Finished tasks are stored.
    """
    directory = Path(out)
    with (
        start_workers(jobs, scheduler, worker_timeout) as workers,
        write_store(directory, STUDY_NAME, asdict(study), outputs=OUTPUTS) as store,
    ):
        tasks = list_tasks(study)
        pending = list_unfinished_tasks(tasks, store)
        for task, record in tqdm(
            workers.run(run_task, pending),
            desc="EDA bounds",
            total=len(tasks),
            initial=len(tasks) - len(pending),
            unit="task",
            disable=not progress,
        ):
            store.put(task.kind, {task.key: record})
        results = load_results(directory)
        for name, table in zip(OUTPUTS, (results.bounds, results.tournament), strict=True):
            with write_atomically(directory / name) as temporary_path:
                table.to_csv(temporary_path, index=False, float_format="%.8g")
    return results
