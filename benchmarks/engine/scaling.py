"""Each job at its usual size and at ten times it, in a process of its own."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import surrevo
lazy from surrevo.advisor.table import read_table
lazy from surrevo.cli.reproduce_surrogate import build_sections
lazy from surrevo.report.page import write_report_directory
lazy from surrevo.studies.surrogate import SurrogateStudy, run_study
lazy from surrevo.surrogate import Gaussian, SvrSettings, fit_svr

type Task = Callable[[], object]


def simulate_table(rows: int, inputs: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, inputs)).round(4)
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + (x[:, 3:8] ** 2).sum(1) + rng.normal(0, 0.1, rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y.round(4))


def prepare_training(directory: Path, rows: int = 1000, inputs: int = 10) -> Task:
    data = simulate_table(rows, inputs).to_numpy()
    fit = partial(fit_svr, settings=SvrSettings(Gaussian(np.sqrt(inputs)), 10))
    fit(data[:300, :-1], data[:300, -1])
    return partial(fit, data[:, :-1], data[:, -1])


def prepare_minimize(directory: Path, method: str, inputs: int = 10, population: int = 100) -> Task:
    options = {"method": method, "population": population, "generations": 100}
    task = partial(surrevo.minimize, lambda x: np.vecdot(x, x), [(-1, 2)] * inputs, **options)
    for _ in range(20):
        task()
    return task


def prepare_reading(directory: Path, suffix: str, rows: int) -> Task:
    path, frame = directory / f"table.{suffix}", simulate_table(rows, 10)
    (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=False)
    return partial(read_table, path)


def prepare_resume(directory: Path, setups: int) -> Task:
    """Reopening a finished study of every mode, and writing its tables. The runs are minimal."""
    study = SurrogateStudy(targets=setups // 144, rows=20, folds=2, population=4, generations=1)
    task = partial(run_study, study, directory / str(setups), jobs=1, progress=False)
    task(jobs=None)
    return task


def prepare_report(directory: Path, setups: int) -> Task:
    return lambda: write_report_directory(directory, "", build_sections(directory / str(setups)))


JOBS: list[tuple[str, Callable[..., Task], str, int]] = [
    ("train an SVR", prepare_training, "rows", 1000),
    ("train an SVR", prepare_training, "inputs", 10),
    ("minimize, ga", partial(prepare_minimize, method="ga"), "population", 100),
    ("minimize, ga", partial(prepare_minimize, method="ga"), "inputs", 10),
    ("minimize, eda", partial(prepare_minimize, method="eda"), "population", 100),
    ("minimize, eda", partial(prepare_minimize, method="eda"), "inputs", 10),
    ("read CSV", partial(prepare_reading, suffix="csv"), "rows", 1000),
    ("read xlsx", partial(prepare_reading, suffix="xlsx"), "rows", 1000),
    ("resume a study", prepare_resume, "setups", 720),
    ("write its report", prepare_report, "setups", 720),
]


def measure_task(prepare: Callable[[], Task]) -> tuple[float, int]:
    task = prepare()
    start = time.perf_counter()
    task()
    seconds = time.perf_counter() - start
    scopes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return seconds, max(resource.getrusage(scope).ru_maxrss for scope in scopes) // 1024


def measure_scaling() -> pd.DataFrame:
    """Seconds, and the process's peak MB."""
    rows, spawn = [], multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as directory:
        for name, prepare, factor, size in JOBS:
            row: list[object] = [name, factor, size]
            for scaled in (size, 10 * size):
                job = partial(prepare, Path(directory), **{factor: scaled})
                with ProcessPoolExecutor(1, spawn) as process:
                    row += process.submit(measure_task, job).result()
            rows.append(row)
    return pd.DataFrame(rows, columns=["job", "factor", "base_size", "s", "mb", "s_x10", "mb_x10"])
