"""Convergence curves: the true error of each generation's best individual, in every run.

A search's history is one store record of kind "history", under the search's key: little-endian
float64 of shape (runs, generations), compressed with zlib.
"""

import csv
import gzip
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from surrevo.errors import InputError
from surrevo.objective import Array
from surrevo.studies.surrogate.statistics import select_shared_setups

HISTORY_FILE = "history.csv.gz"
RESULT_COLUMNS = ["true_error", "seconds"]
CHUNK_ROWS = 500_000
"""The file is written in chunks of about this many rows, to limit memory."""


def compress_history(errors: Array) -> bytes:
    return zlib.compress(errors.astype("<f8").tobytes())


@dataclass(frozen=True, eq=False)
class History:
    """Every run's history, decompressed only on demand.

    Attributes:
        runs: The table of runs, with a default index and each search's runs adjacent.
        records: The compressed history of each search, in the order of `runs`.
    """

    runs: pd.DataFrame
    records: Sequence[bytes]
    generation_count: int

    def build_table(self, runs: pd.DataFrame) -> pd.DataFrame:
        """Return one row per generation for each of `runs`, a subset of `self.runs`."""
        keys = runs.drop(columns=RESULT_COLUMNS)
        keys = keys.astype({"target_index": np.int32, "run": np.int32})
        generations = np.arange(1, self.generation_count + 1, dtype=np.int32)
        columns = {name: keys[name].array.repeat(len(generations)) for name in keys}
        values = {
            "generation": np.tile(generations, len(runs)),
            "true_error": self._decompress_errors(runs).ravel(),
        }
        return pd.DataFrame(columns | values, copy=False)

    def compute_quartiles(self) -> pd.DataFrame:
        """Return quartiles by function, selector, mode and generation, over the shared setups."""
        factors, tables = ["function", "selector", "mode"], []
        for levels, runs in select_shared_setups(self.runs).groupby(factors, observed=True):
            errors = pd.DataFrame(self._decompress_errors(runs))
            table = errors.quantile([0.25, 0.5, 0.75]).set_axis(["q1", "median", "q3"]).T
            keys = dict(zip(factors, levels, strict=True))
            tables.append(pd.DataFrame(keys | {"generation": table.index + 1}).join(table))
        return pd.concat(tables, ignore_index=True)

    def write_csv(self, path: Path) -> None:
        """Write the whole table as gzipped CSV. Equal histories give equal files."""
        step = max(1, CHUNK_ROWS // self.generation_count)
        with path.open("wb") as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as stream:
            stream.write(self.build_table(self.runs[:0]).to_csv(index=False).encode())
            for start in range(0, len(self.runs), step):
                stream.write(self._format_rows(self.runs[start : start + step]).encode())

    def _format_rows(self, runs: pd.DataFrame) -> str:
        """Format each run's key columns only once, which is faster than `to_csv` on the table."""
        keys = runs.drop(columns=RESULT_COLUMNS)
        writer = csv.writer(SimpleNamespace(write=str))  # `writerow` then returns the line.
        prefixes = (writer.writerow(row).rstrip() for row in keys.itertuples(index=False))
        return "".join(
            f"{prefix},{generation},{error}{os.linesep}"
            for prefix, errors in zip(prefixes, self._decompress_errors(runs).tolist(), strict=True)
            for generation, error in enumerate(errors, 1)
        )

    def _decompress_errors(self, runs: pd.DataFrame) -> Array:
        """Return shape (len(runs), generations)."""
        run_count = len(self.runs) // len(self.records)
        errors = np.empty((len(runs), self.generation_count))
        record_indices, run_indices = np.divmod(runs.index.to_numpy(), run_count)
        starts = np.flatnonzero(np.diff(record_indices, prepend=-1))
        for start, stop in pairwise([*starts, len(runs)]):
            record_index, rows = record_indices[start], slice(start, stop)
            try:
                values = np.frombuffer(zlib.decompress(self.records[record_index]), "<f8")
                errors[rows] = values.reshape(run_count, self.generation_count)[run_indices[rows]]
            except (zlib.error, ValueError) as error:
                raise InputError(f"a history record in the store is damaged: {error}") from error
        return errors
