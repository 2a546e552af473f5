"""The background worker."""

import threading

from surrevo import InputError
from surrevo.web.prefetch import DebouncedWorker

TIMEOUT_SECONDS = 30


def test_only_the_latest_task_runs_on_one_thread():
    worker, calls = DebouncedWorker(0.01), []
    is_started, is_released, is_finished = (threading.Event() for _ in range(3))

    def block_and_fail():
        calls.append(("first", threading.get_ident()))
        is_started.set()
        is_released.wait(TIMEOUT_SECONDS)
        raise InputError("too few runs")

    worker.submit(block_and_fail)
    assert is_started.wait(TIMEOUT_SECONDS)
    for index in range(50):
        worker.submit(lambda i=index: (calls.append((i, threading.get_ident())), is_finished.set()))
    is_released.set()
    assert is_finished.wait(TIMEOUT_SECONDS)
    worker.drain()
    assert calls == [("first", calls[0][1]), (49, calls[0][1])]


def test_drain_discards_a_task_that_waits_for_its_delay():
    worker, has_run = DebouncedWorker(0.3), threading.Event()
    worker.submit(has_run.set)
    assert not has_run.wait(0.05)
    worker.drain()
    assert not has_run.wait(0.5)


def test_drain_waits_for_a_running_task():
    worker, is_started, is_finished = DebouncedWorker(0), threading.Event(), threading.Event()
    worker.submit(lambda: (is_started.set(), is_finished.wait(0.2), is_finished.set()))
    assert is_started.wait(TIMEOUT_SECONDS)
    worker.drain()
    assert is_finished.is_set()
