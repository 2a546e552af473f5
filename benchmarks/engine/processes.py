"""Whole-process measurements: start-up, the use of two cores, and memory over time."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import surrevo
from surrevo.studies.store import read_store

SURREVO = [sys.executable, "-m", "surrevo"]


def measure_startup() -> pd.DataFrame:
    """ms for a new interpreter: the median of 15, interleaved."""
    commands = {
        "import numpy": [sys.executable, "-c", "import numpy"],
        "import surrevo": [sys.executable, "-c", "import surrevo"],
        "surrevo --help": [*SURREVO, "--help"],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(15):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times[name].append(1000 * (time.perf_counter() - start))
    ms = pd.DataFrame(times).median()
    return pd.DataFrame({"command": ms.index, "ms": ms, "of_numpy": ms / ms["import numpy"]})


def wait_for_searches(directory: Path, count: int) -> float:
    while True:
        with contextlib.suppress(surrevo.InputError), read_store(directory, "surrogate") as store:
            if len(store.keys("search")) >= count:
                return time.perf_counter()
        time.sleep(0.1)


def measure_runs_per_second(cores: list[int]) -> float:
    """Over the same 900 runs of the real command, once 500 have warmed it up."""
    study = "--preset paper --functions rosenbrock --distributions uniform --fits good --folds 2"
    study += " --modes predicted --encodings gray --selectors elite --targets 200"
    with tempfile.TemporaryDirectory() as directory:
        command = [*SURREVO, "reproduce", "surrogate", *study.split(), "--out", directory]
        with subprocess.Popen([*command, f"--jobs={len(cores)}"], stderr=subprocess.DEVNULL) as run:
            os.sched_setaffinity(run.pid, cores)
            start, end = (wait_for_searches(Path(directory), count) for count in (50, 140))
            run.terminate()
    return 900 / (end - start)


def measure_parallel_speedup() -> pd.DataFrame:
    """The study's runs per second."""
    cores = sorted(os.sched_getaffinity(0))
    rates = np.array([measure_runs_per_second(cores[:count]) for count in (1, 2)])
    return pd.DataFrame({"cores": [1, 2], "runs_per_second": rates, "ratio": rates / rates[0]})


def measure_memory_growth() -> pd.DataFrame:
    """Resident MB while one process calls `minimize` 10,000 times, with 10 generations each."""
    rows = []
    for run in range(1, 10_001):
        surrevo.minimize(lambda x: np.vecdot(x, x), [(-1, 1)] * 10, generations=10, seed=run)
        if run % 2000 == 0:
            rows.append((run, psutil.Process().memory_info().rss // 2**20))
    return pd.DataFrame(rows, columns=["runs", "resident_mb"])
