"""Failures of a real Dask cluster on the loopback interface."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from surrevo import WorkerError
from surrevo.studies.eda import EdaStudy, run_study
from surrevo.studies.store import WritableStore, read_store
from surrevo.studies.workers import start_workers

STUDY = EdaStudy(
    dims=range(1, 11), taus=[0.5], tournament_sizes=[], population=20, runs=2, generations=2
)
OPTIONS = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
CLUSTER_SCRIPT = f"""
from distributed import LocalCluster
cluster = LocalCluster(n_workers=1, processes=False, protocol="tcp", **{OPTIONS})
print(cluster.scheduler_address, flush=True)
input()
"""


@contextmanager
def start_process(*arguments):
    command = [sys.executable, *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def cluster():
    with LocalCluster(n_workers=0, processes=False, protocol="tcp", **OPTIONS) as cluster:
        yield cluster


def check_failure_and_resume(directory, monkeypatch, process, address, message):
    """Kill `process` after the first stored task, expect `message`, and resume locally."""
    put = WritableStore.put

    def put_and_kill(store, kind, records):
        put(store, kind, records)
        process.kill()

    with monkeypatch.context() as patch:
        patch.setattr(WritableStore, "put", put_and_kill)
        with pytest.raises(WorkerError, match=message):
            run_study(STUDY, directory / "resumed", scheduler=address, worker_timeout=0.1)
    with read_store(directory / "resumed", "eda") as store:
        assert 0 < len(store.keys("bound")) < 2 * len(STUDY.dims)
    resumed, expected = (run_study(STUDY, directory / n, jobs=1) for n in ("resumed", "expected"))
    pd.testing.assert_frame_equal(resumed.bounds, expected.bounds, check_exact=True)


def test_dead_scheduler_raises_worker_error_and_the_study_resumes(tmp_path, monkeypatch, caplog):
    with start_process("-c", CLUSTER_SCRIPT) as process:
        address = process.stdout.readline().strip()
        check_failure_and_resume(tmp_path, monkeypatch, process, address, "scheduler .* was lost")
    assert "CancelledError" not in caplog.text


def test_death_of_the_only_worker_raises_worker_error_and_the_study_resumes(
    cluster, tmp_path, monkeypatch
):
    address = cluster.scheduler_address
    options = "--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"
    with start_process("-m", "distributed.cli.dask_worker", address, *options) as process:
        check_failure_and_resume(tmp_path, monkeypatch, process, address, "last worker .* died")


def test_starting_or_retired_workers_do_not_time_out(cluster, caplog):
    address = cluster.scheduler_address
    with start_workers(scheduler=address, worker_timeout=0.1) as workers, Client(cluster) as client:
        for worker_count in (3, 1):
            timer = threading.Timer(1, cluster.scale, [len(cluster.worker_spec) + worker_count])
            timer.start()
            assert list(workers.run(abs, [-1])) == [(-1, 1)]
            timer.join()
            deadline = time.monotonic() + 60
            while workers.get_worker_count() != max(2, worker_count):
                assert time.monotonic() < deadline
                time.sleep(0.02)
            client.retire_workers(list(client.nthreads()))  # As an adaptive cluster does when idle.
        assert not workers.failure.done()
    assert "Waiting for a worker" in caplog.text


def test_task_error_is_not_reported_as_a_cluster_failure(cluster):
    cluster.scale(1)
    with (
        pytest.raises(ValueError, match="invalid literal"),
        start_workers(scheduler=cluster.scheduler_address) as workers,
    ):
        list(workers.run(int, ["x"]))
