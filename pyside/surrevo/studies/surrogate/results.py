"""A stored study, opened for analysis. No JVM is needed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from surrevo.errors import InputError
from surrevo.files import write_atomically
from surrevo.studies.store import get_store_path, read_store
from surrevo.studies.surrogate import claims, illustrations, statistics, verdicts
from surrevo.studies.surrogate.choices import GRID, Choices, ignores_direction
from surrevo.studies.surrogate.friedman import (
    FriedmanTest,
    run_default_tests,
    run_friedman_test,
    tabulate_tests,
)
from surrevo.studies.surrogate.history import HISTORY_FILE, History
from surrevo.studies.surrogate.searches import SearchId
from surrevo.studies.surrogate.support import compute_density_fractions
from surrevo.surrogate import Svr

STUDY = "surrogate"
OUTPUTS = (
    *("runs.csv", "wins.csv", "wins_by_factor.csv", "surrogates.csv"),
    *("claims.csv", "findings.csv", "friedman.csv", "holm.csv", "readings.csv"),
)
FACTORS = ("function", "distribution", "fit", "encoding", "selector")


@dataclass(frozen=True, eq=False)
class SurrogateResults:
    settings: dict[str, Any]
    versions: dict[str, str]
    runs: pd.DataFrame
    """One row per run, in the order of the factors."""
    trained: dict[tuple[str, ...], dict[str, Any]]
    """By (function, distribution, fit): the stored record of each surrogate."""
    parabola: dict[str, Any] | None
    readings: tuple[SurrogateResults, ...] = ()
    """The finished studies of every reading, one for each combination of the open choices."""
    history_records: Mapping[SearchId, bytes] = field(default=frozendict(), repr=False)
    """The compressed history of each search that has one."""

    verdict_rules = (verdicts.RULES, claims.RULES)
    paper_times = claims.PAPER_TIMES

    @property
    def complete(self) -> bool:
        return len(self.runs) == self.settings["total_runs"]

    @property
    def choices(self) -> Choices:
        return Choices.from_settings(self.settings)

    @property
    def is_too_small(self) -> bool:
        """Whether no mode has enough targets for a verdict."""
        parts = self, *self.readings
        return all(max(p.settings["mode_targets"].values()) < claims.MIN_TARGETS for p in parts)

    @cached_property
    def targets_outside(self) -> float | None:
        """The fraction of targets outside the range of the training y. None in format 1."""
        ranges = {key[:2]: record.get("y_range") for key, record in self.trained.items()}
        if self.runs.empty or None in ranges.values():
            return None
        targets = self.runs.drop_duplicates([*FACTORS[:2], "target_index"])
        low, high = np.transpose(
            [ranges[key] for key in zip(*(targets[f] for f in FACTORS[:2]), strict=True)]
        )
        return float(((targets["target"] < low) | (targets["target"] > high)).mean())

    @cached_property
    def support(self) -> dict[str, float]:
        """The effect of the density factor p. Empty for older stores.

        The fractions of training rows whose p is "capped" at 1, of targets whose p is "floored",
        and of targets inside the data that `density` leaves "unmoved".
        """
        tables = {key[:2]: record.get("support", {}) for key, record in self.trained.items()}
        return compute_density_fractions(tables.values())

    @property
    def duplicate_models(self) -> list[str]:
        """The training tables for which two levels of fit are the same model."""
        table = self.surrogates
        duplicates = table[table.duplicated([*FACTORS[:2], "relative_rmse"])]
        return [*dict.fromkeys(f"{f} ({d})" for f, d in duplicates[list(FACTORS[:2])].to_numpy())]

    def ignores_direction(self, selector: str) -> bool:
        return ignores_direction(selector, self.settings)

    def model(self, function: str, distribution: str, fit: str) -> Svr:
        record = self.trained[function, distribution, fit]
        if "model" not in record:
            raise InputError(f"only SVRs are stored, and that model is {record['regressor']!r}")
        return Svr.from_dict(record["model"])

    @cached_property
    def surrogates(self) -> pd.DataFrame:
        rows = []
        for key, record in self.trained.items():
            model = _describe_svr(self.model(*key)) if "model" in record else {}
            model |= {
                name: record[name] for name in ("regressor", "relative_rmse") if name in record
            }
            rows.append(dict(zip(FACTORS, key, strict=False)) | model)
        table = pd.DataFrame(rows, columns=None if rows else list(FACTORS[:3]))
        return _sort_by_levels(table, self.settings, list(FACTORS[:3]))

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """For each mode, baseline and setup: Welch's one-sided `p`, and the effect sizes."""
        return statistics.compare_modes(self.runs)

    def wins(self, *by: str) -> pd.DataFrame:
        """Count wins, losses and borderline setups by Welch's test.

        Args:
            *by: Factors to group by, such as "fit" or "selector".

        Returns:
            One row per mode, baseline, group and confidence level.
        """
        return statistics.count_wins(self.comparisons, by)

    def friedman(
        self, modes: Sequence[str] | None = None, control: str | None = None
    ) -> FriedmanTest:
        """Run Friedman's test on the setups that all of `modes` share, with Holm's post-hoc test.

        Args:
            modes: The modes to rank. By default, all.
            control: The mode to compare the others with. By default "predicted", or else the
                best-ranked mode other than "standard".

        Returns:
            The omnibus statistics, and the table of mean ranks and adjusted p-values.

        Raises:
            InputError: If a name is unknown, there are fewer than two modes, or no shared setup.
        """
        return run_friedman_test(self.runs, modes, control)

    @cached_property
    def friedman_tests(self) -> list[FriedmanTest]:
        """The tests in the outputs: of all modes, and of all but "standard", if two or more."""
        return run_default_tests(self.runs)

    @property
    def has_history(self) -> bool:
        """Whether every stored run has a history."""
        return 0 < len(self.history_records) * self.settings["runs"] == len(self.runs)

    @cached_property
    def history(self) -> pd.DataFrame:
        """One row per run and `generation`, with the `true_error` of its best individual.

        The other columns identify the run, as in `runs`. Generations count from 1.

        Raises:
            InputError: If any stored run has no history.
        """
        return self._history.build_table(self.runs)

    def compute_history_quartiles(self) -> pd.DataFrame:
        return self._history.compute_quartiles()

    @property
    def _history(self) -> History:
        run_count = self.settings["runs"]
        if not self.has_history:
            raise InputError(
                f"{len(self.history_records) * run_count:,} of the {len(self.runs):,} stored runs "
                "have a history: run the study again in its directory with keep_history=True "
                "(--keep-history) to record the rest"
            )
        search_ids = self.runs[list(SearchId._fields)].iloc[::run_count].itertuples(index=False)
        records = [self.history_records[SearchId(*search_id)] for search_id in search_ids]
        return History(self.runs, records, self.settings["generations"])

    @cached_property
    def times(self) -> pd.DataFrame:
        return statistics.summarize_run_times(self.runs)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """Each claim for each mode: in the main study, and then in each cell of the readings."""
        tables = [
            claims.evaluate_claims(
                part.comparisons, part.times, part.settings["mode_targets"]
            ).assign(part="main" if part is self else "readings", **part.choices._asdict())
            for part in (self, *self.readings)
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def claims(self) -> pd.DataFrame:
        return verdicts.compute_verdicts(self.findings)

    def count_reading_wins(self, *by: str) -> pd.DataFrame:
        """Return `wins` for each of `readings`, which must not be empty."""
        tables = [
            part.wins(*by).assign(**part.choices._asdict(), targets_outside=part.targets_outside)
            for part in self.readings
        ]
        return pd.concat(tables, ignore_index=True)

    def compute_error_quartiles(self) -> pd.DataFrame:
        return statistics.compute_error_quartiles(self.runs)

    def compute_adjustment_surface(self) -> dict[str, Any]:
        return illustrations.compute_adjustment_surface(self.settings["r"], self.settings["s"])

    def compute_break_even_curves(self) -> dict[tuple[int, int], Any]:
        return illustrations.compute_break_even_curves()

    def write_tables(self, directory: Path, *, force: bool = False) -> None:
        """Write the CSV files to `directory`.

        Raises:
            InputError: If a file cannot be written, or has been edited and `force` is not set.
        """
        by_factor = pd.concat(
            self.wins(factor).rename(columns={factor: "level"}).assign(factor=factor)
            for factor in FACTORS
        )
        by_factor.insert(2, "factor", by_factor.pop("factor"))
        tables = [self.runs, self.wins(), by_factor, self.surrogates, self.claims, self.findings]
        tables += tabulate_tests(self.friedman_tests)
        if self.readings:
            totals = self.count_reading_wins().assign(selector="all")
            tables.append(pd.concat([self.count_reading_wins("selector"), totals]))
        for name, table in zip(OUTPUTS, tables, strict=False):
            with write_atomically(directory / name, force=force) as temporary_path:
                table.to_csv(temporary_path, index=False)
        if self.has_history:
            with write_atomically(directory / HISTORY_FILE, force=force) as temporary_path:
                self._history.write_csv(temporary_path)


def load_results(out: str | PathLike[str]) -> SurrogateResults:
    """Load the surrogate study in the directory `out`, finished or not.

    Raises:
        InputError: If its store is missing, damaged, or of a newer format version.
    """
    readings = map(load_results, find_reading_directories(Path(out)))
    finished_readings = tuple(part for part in readings if part.complete)
    with read_store(Path(out), STUDY) as store:
        # Read once, so that searches which a running study adds meanwhile are ignored throughout.
        searches = dict(store.read_records("search"))
        histories = (item for item in store.read_records("history") if item[0] in searches)
        return SurrogateResults(
            store.settings,
            store.versions,
            _tabulate_runs(searches, store.settings),
            {tuple(json.loads(key)): record for key, record in store.read_records("surrogate")},
            dict(store.read_records("example")).get("parabola"),
            finished_readings,
            {SearchId(*json.loads(key)): record for key, record in histories},
        )


def find_reading_directories(out: Path) -> list[Path]:
    directories = (choices.get_directory(out) for choices in GRID)
    return [directory for directory in directories if get_store_path(directory, STUDY).exists()]


def _describe_svr(model: Svr) -> dict[str, Any]:
    kernel = model.settings.kernel
    arguments = ", ".join(f"{number:.3g}" for number in kernel.get_smile_arguments())
    return {
        "kernel": f"{type(kernel).__name__}({arguments})",
        "c": model.settings.c,
        "support_vectors": len(model.weights),
    }


def _tabulate_runs(records: Mapping[str, Any], settings: dict[str, Any]) -> pd.DataFrame:
    searches = pd.DataFrame(map(json.loads, records), columns=list(SearchId._fields))
    searches.insert(6, "target", [record["target"] for record in records.values()])
    count = settings["runs"]
    runs = searches.loc[searches.index.repeat(count)]
    runs["run"] = np.tile(np.arange(count), len(searches))
    for column in ("true_error", "seconds"):
        runs[column] = np.array([record[column] for record in records.values()]).reshape(-1)
    return _sort_by_levels(runs, settings, [*SearchId._fields, "run"])


def _sort_by_levels(table: pd.DataFrame, settings: dict[str, Any], by: list[str]) -> pd.DataFrame:
    levels = {
        name: pd.CategoricalDtype(settings[f"{name}s"])
        for name in (*FACTORS, "mode")
        if name in table
    }
    return table.astype(levels).sort_values(by, ignore_index=True)
