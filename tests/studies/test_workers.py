"""Dead local workers, and simulations of Windows behaviour."""

import os
import subprocess
import sys

import pytest

from surrevo import WorkerError
from surrevo.studies.workers import start_workers


def test_keyboard_interrupt_is_raised_without_a_signal(run_python):
    source = """
        import _thread, threading
        from concurrent.futures import ThreadPoolExecutor
        from surrevo.jvm.runtime import call_interruptibly
        from surrevo.studies.workers import Workers

        def check_interrupt(wait):
            interrupted, finished = threading.Event(), threading.Event()

            def block(*_):
                threading.Timer(0.2, _thread.interrupt_main).start()
                interrupted.wait(60)
                finished.set()

            try:
                wait(block)
            except KeyboardInterrupt:
                print(not finished.is_set())
            interrupted.set()

        check_interrupt(call_interruptibly)
        check_interrupt(lambda task: next(Workers(ThreadPoolExecutor(1), lambda: 1).run(task, [0])))
    """
    assert run_python(source).split() == ["True", "True"]


def test_worker_exits_with_its_parent_despite_a_stale_getppid():
    parent = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    source = (
        f"import os; os.getppid = lambda: {parent.pid}\n"
        "from surrevo.processes import exit_with_parent\n"
        f"exit_with_parent({parent.pid}); print(input(), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with parent, subprocess.Popen([sys.executable, "-c", source], **pipes) as worker:
        os.write(worker.stdin.fileno(), b"alive\n")
        assert worker.stdout.readline() == b"alive\n"
        parent.kill()
        assert worker.wait(timeout=60) == 1


def test_dead_worker_raises_worker_error():
    with pytest.raises(WorkerError, match="worker process died"), start_workers(2) as workers:
        list(workers.run(os._exit, [1]))
