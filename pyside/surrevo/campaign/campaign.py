"""`Campaign`: starting one, planning its rounds, and recording their results."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self, Unpack

import pandas as pd

from surrevo.advisor.loading.sources import list_categories, read_trial_table
from surrevo.advisor.presentation.sheets import SHEET_SUFFIXES, Sheet, check_output, write_sheets
from surrevo.advisor.setup import Setup
from surrevo.campaign.cells import (
    NOTE,
    PURPOSE,
    RESERVED_COLUMNS,
    ROUND,
    STATUS,
    Cell,
    CellIndex,
)
from surrevo.campaign.changes import Origin, Stack
from surrevo.campaign.config import (
    build_validated_snapshot,
    check_same_options,
    ignore_metadata_columns,
    merge_campaign_options,
    renumber_rows,
)
from surrevo.campaign.directory import CampaignDirectory
from surrevo.campaign.edits import CellErrors, apply_entries, key_by_column
from surrevo.campaign.listing import RunListing
from surrevo.campaign.planning import commit_round, plan_round
from surrevo.campaign.result_import import (
    ImportPreview,
    describe_refusal,
    merge_results,
    preview_results,
    read_results,
)
from surrevo.campaign.rounds import Round
from surrevo.campaign.session import Session
from surrevo.campaign.setup_revision import SetupRevision, apply_revision
from surrevo.campaign.snapshot import Snapshot
from surrevo.campaign.state import State
from surrevo.campaign.storage import CampaignStorage
from surrevo.campaign.table_import import import_table
from surrevo.campaign.title import read_title, write_title
from surrevo.campaign.undo import Reversal, build_log_frame, preview_reversal, restore_run, reverse
from surrevo.config.option_spec import get_options
from surrevo.config.options import ReadKeywords, TableSource, check_keywords, select_options
from surrevo.errors import InputError, StaleWrite
from surrevo.files import CAMPAIGN_SETUP, CAMPAIGN_SHEET, hold_lock
from surrevo.formatting import format_count, format_list
lazy from surrevo.campaign.trial_store import CampaignTrialStore
lazy from surrevo.optimize.loop import run_optimization


class Campaign:
    """An optimiser that is stored in a directory.

    `campaign.sqlite` is the record, and each change to it is one transaction. `runs.csv` and
    `setup.toml` are views, and each call first merges what other programs have saved to them.

    Args:
        directory: That of an existing campaign. `Campaign.start` creates one.

    Raises:
        InputError: If `directory` holds no campaign, or one of a later format.
    """

    def __init__(self, directory: str | PathLike[str]) -> None:
        self.directory = CampaignDirectory(Path(directory).expanduser().absolute())
        self._storage = CampaignStorage(self.directory)
        _ = self.state

    @classmethod
    def start(
        cls,
        directory: str | PathLike[str],
        data: TableSource | None = None,
        *,
        exist_ok: bool = False,
        **options: Any,
    ) -> Self:
        """Create a campaign.

        Args:
            directory: Where to store it. It is created if it does not exist.
            data: Past experiments, which are copied and never changed.
            exist_ok: Open the campaign if `directory` has one, with this `data` and these options.
            **options: The keywords of `suggest` and `design`, which are stored as the setup.

        Raises:
            InputError: If the table or an option is invalid, or `directory` has another campaign.
        """
        paths = CampaignDirectory(Path(directory).expanduser().absolute())
        options = merge_campaign_options({}, options)
        accept, snapshot, digest = options.pop("accept", False), Snapshot(), ""
        if data is not None:
            reading = select_options(options, ReadKeywords)
            table = read_trial_table(data, (), reading, list_categories(options))
            snapshot = import_table(table)
            options = ignore_metadata_columns(options, table, State(paths.path, snapshot).runs)
            options = renumber_rows(
                options, dict(zip(table.frame.index, snapshot.runs, strict=True))
            )
            digest = hashlib.sha256(table.frame.to_csv(index=False).encode()).hexdigest()
        options = {key: v for key, v in options.items() if key not in get_options(ReadKeywords)}
        storage = CampaignStorage(paths)
        if not storage.exists():
            if not paths.has_record:  # Else another process may be creating the campaign now.
                paths.check_has_no_views()
            snapshot = build_validated_snapshot(paths, snapshot, options, accept=accept)
            if storage.create(snapshot, digest):
                return cls(directory)
        if not exist_ok:
            raise InputError(f"{paths.path} has a campaign already; choose another directory")
        campaign = cls(directory)
        with campaign._storage.read() as session:
            if digest and session.store.get_property("source_digest") not in (digest, None):
                raise InputError(f"{paths.path} was started from other data", option="data")
            check_same_options(paths, session.state, options)
        return campaign

    @property
    def state(self) -> State:
        """The current version, parsed."""
        with self._storage.read() as session:
            return session.state

    @property
    def runs(self) -> pd.DataFrame:
        """Each run's number, round, status and purpose, its settings and results, and its note.

        A column has numbers wherever its cells are numbers, except for levels such as "007".
        """
        return self.state.runs.values.reset_index(drop=True)

    @property
    def listing(self) -> RunListing:
        """The runs as they are displayed, with their stored predictions and the warnings."""
        with self._storage.read() as session:
            return RunListing.read(session)

    @property
    def rounds(self) -> list[Round]:
        """Each round as it was planned: its recipes, predictions, verdict and warnings."""
        with self._storage.read() as session:
            runs = session.state.snapshot.runs
            rounds = [Round.from_dict(plan, runs) for plan in session.store.list_rounds()]
        return [each for each in rounds if len(each.table)]

    @property
    def setup(self) -> Setup | None:
        """How the runs are interpreted, with any open questions. None while they are too few."""
        return self.state.setup

    @property
    def warnings(self) -> list[str]:
        """Invalid and conflicting cells, views that are outdated, and recent outside edits."""
        with self._storage.read() as session:
            return session.list_warnings()

    @property
    def notices(self) -> list[str]:
        """Those of `warnings` that describe outside edits since the last change through surrevo."""
        with self._storage.read() as session:
            return session.store.list_notices(Origin.SHEET, Origin.SETUP_FILE)

    @property
    def changes(self) -> pd.DataFrame:
        """The log: each change's time and description, with each text `before` and `after` it."""
        with self._storage.read() as session:
            return build_log_frame(session.store.list_changes())

    def next(
        self,
        count: int | None = None,
        *,
        explore: bool | None = None,
        kind: str | None = None,
        expected_version: str = "",
    ) -> Round:
        """Plan a round: a design while there are too few results, and then model-based.

        Args:
            count: The number of runs. By default the setup's, or else the design's own, or 5.
            explore: False gives best bets only.
            kind: As in `design`: plan such a design, which extends the runs, to learn from.
            expected_version: The `state.version` on which the decision to plan was based.

        Returns:
            The round. Its runs are already stored, with the status "planned".

        Raises:
            OpenQuestions: If the runs have an ambiguous column role, word or blank. See `setup`.
            StaleWrite: If `expected_version` is given, and is no longer current.
            InputError: If a view is unreadable, the setup does not fit the runs, or no point is
                feasible.
        """
        given = {"count": count, "explore": explore, "kind": kind}
        overrides = {keyword: value for keyword, value in given.items() if value is not None}
        with self._storage.write(expected_version) as session:
            session.check_readable(CAMPAIGN_SETUP, CAMPAIGN_SHEET)
            planned = commit_round(session, plan_round(session.state, overrides))
        warnings = dict.fromkeys([*planned.warnings, *session.list_write_errors()])
        return replace(planned, warnings=list(warnings))

    def optimize(
        self,
        function: Callable[[dict[str, Any]], Any],
        max_evaluations: int,
        *,
        workers: int = 1,
        executor: Executor | None = None,
        timeout: float | None = None,
    ) -> pd.DataFrame:
        """Plan, evaluate and record, starting with the planned runs, and return `runs`.

        The arguments are those of `Optimizer.optimize`. A failed run has its reason as its note.

        Raises:
            InputError: If the campaign has no result column, or another call is optimising it.
        """
        if not self.state.outcome_columns:
            raise InputError("the campaign has no result to optimise; give maximize or minimize")
        path = self.directory.path  # A second loop would evaluate the planned runs again.
        with hold_lock(path / ".optimize.lock", f"another call of optimize is using {path}"):
            store = CampaignTrialStore(self._storage)
            run_optimization(store, function, max_evaluations, workers, executor, timeout)
        return self.runs

    def record(
        self,
        run: int,
        values: Mapping[str, Any] = frozendict(),
        *,
        status: str | None = None,
        note: str | None = None,
        overwrite: bool = True,
    ) -> None:
        """Record results of a run, or correct its settings. Derived columns are recomputed.

        Args:
            run: The run number.
            values: By column. None and NaN clear a cell.
            status: "failed" or "dropped", or "planned" to clear those.
            note: Text that replaces the run's note.
            overwrite: Whether a recorded result may be replaced.

        Raises:
            InputError: If the run, a column or a value is invalid. Nothing is recorded then.
        """
        with self._storage.write() as session:
            cells = key_by_column(session.state, values)
            cells |= {name: v for name, v in ((STATUS, status), (NOTE, note)) if v is not None}
            entries = {(run, name): value for name, value in cells.items()}
            _commit_entries(session, entries, {}, overwrite=overwrite)

    def edit(
        self,
        cells: Mapping[CellIndex, Any],
        expected_texts: Mapping[CellIndex, str] = frozendict(),
        known_version: str = "",
    ) -> str:
        """Write all of `cells`, or none.

        Args:
            expected_texts: The texts on which the edit was based. A cell is refused if it, or a
                parameter of its run, has changed since.
            known_version: The `state.version` that the caller has seen.

        Returns:
            The new version if this is the only change since `known_version`, else `known_version`.

        Raises:
            CellErrors: If any cell is invalid or refused.
        """
        with self._storage.write() as session:
            is_known = session.state.version == known_version
            _commit_entries(session, cells, expected_texts, overwrite=True)
            return session.state.version if is_known else known_version

    def import_results(
        self,
        source: pd.DataFrame | str | PathLike[str],
        *,
        force: bool = False,
        expected_version: str = "",
        **reading: Unpack[ReadKeywords],
    ) -> list[int]:
        """Record a filled-in export, matched by run number. A blank cell changes nothing.

        Args:
            source: A table with the column "run", and any of the others, in any order.
            force: Replace recorded results.
            expected_version: As in `next`.
            **reading: How to read it, if it is a file.

        Returns:
            The numbers of the runs that changed.

        Raises:
            CellErrors: If some cells are invalid or conflicting. All others are recorded.
            InputError: If the table is unreadable, or is not this campaign's. Nothing is recorded.
        """
        check_keywords("import_results", reading, ReadKeywords)
        with self._storage.write(expected_version) as session:
            name, sheet = read_results(source, session.state.snapshot.columns, reading)
            runs, issues = merge_results(session, sheet, name, force=force)
        if issues:
            messages = {index: describe_refusal(issue) for index, issue in issues.items()}
            raise CellErrors(messages, f"recorded {format_count(len(runs), 'run')}, but not")
        return runs

    def preview_import(
        self,
        source: pd.DataFrame | str | PathLike[str],
        *,
        force: bool = False,
        **reading: Unpack[ReadKeywords],
    ) -> ImportPreview:
        """Return what `import_results` would change and refuse, and record nothing."""
        check_keywords("preview_import", reading, ReadKeywords)
        with self._storage.read() as session:
            name, sheet = read_results(source, session.state.snapshot.columns, reading)
            return preview_results(session, sheet, name, force=force)

    def add(self, values: Mapping[str, Any] = frozendict()) -> int:
        """Add a run of your own to the latest round, and return its number.

        Args:
            values: Its inputs and any results, by column.

        Raises:
            InputError: If a column or a value is invalid.
        """
        with self._storage.write() as session:
            state = session.state
            row = {ROUND: Cell(str(state.runs.last_round or 1)), PURPOSE: Cell("own")}
            snapshot = state.snapshot.with_new_runs([row])
            entries = {(snapshot.last_run, n): v for n, v in key_by_column(state, values).items()}
            session.commit(apply_entries(state, snapshot, entries), "adding a run")
        return snapshot.last_run

    def dismiss(self, run: int | None = None, *, expected_version: str = "") -> None:
        """Keep the stored value of each invalid or conflicting cell of `run`, or of every run."""
        with self._storage.write(expected_version) as session:
            snapshot = session.state.snapshot
            issues = {n: row for n, row in snapshot.issues.items() if run not in (None, n)}
            session.commit(replace(snapshot, issues=issues), "dismissing warnings")

    def restore(self, run: int) -> None:
        """Restore a deleted run, with its number and its last cells.

        Raises:
            InputError: If `run` was not deleted.
        """
        with self._storage.write() as session:
            restore_run(session, run)

    def change(self, *new_columns: str, **options: Any) -> None:
        """Merge keywords into the setup.

        Args:
            *new_columns: Empty columns to add to the runs.
            **options: None removes an option, and `accept=True` stores the drafted answers.

        Raises:
            InputError: If the resulting setup is invalid. Nothing is changed then.
        """
        with self._storage.write() as session:
            stored = session.state.options
            retained = {key: v for key, v in stored.items() if options.get(key, v) is not None}
            _commit_setup(session, merge_campaign_options(retained, options), new_columns)

    def replace_setup(
        self, options: Mapping[str, Any], expected_version: str = "", columns: Sequence[str] = ()
    ) -> None:
        """Replace the whole setup, and add those of `columns` that the runs lack.

        Raises:
            StaleWrite: If `expected_version` is given, and is no longer the setup's version.
            InputError: If `options` are invalid.
        """
        with self._storage.write() as session:
            _check_setup_version(session, expected_version)
            _commit_setup(session, dict(options), columns)

    def revise_setup(self, revision: SetupRevision, expected_version: str = "") -> None:
        """As `replace_setup`, and rename, remove or add columns in the same undoable change."""
        with self._storage.write() as session:
            _check_setup_version(session, expected_version)
            session.check_readable(CAMPAIGN_SETUP)
            snapshot = apply_revision(self.directory, session.state, revision)
            session.commit(snapshot, revision.description)
            if revision.renamed:
                session.store.add_renaming(revision.renamed)

    @property
    def title(self) -> str:
        """The name that the page shows. By default, that of the directory."""
        return read_title(self.directory)

    def rename(self, title: str) -> None:
        """Set `title`, which may be any text. The directory keeps its name.

        Raises:
            InputError: If `title` is blank or too long.
        """
        with self._storage.write() as session:
            write_title(self.directory, session.store, title)

    def undo(self, *, expected_version: str = "") -> str:
        """Revert the last change, wherever it was made, and return its description.

        Raises:
            StaleWrite: If `expected_version` is given, and is no longer `state.version`.
            InputError: If there is nothing to undo.
        """
        with self._storage.write(expected_version) as session:
            return reverse(session, Stack.UNDO)

    def redo(self, *, expected_version: str = "") -> str:
        """Make the last undone change again, and return its description. It raises as `undo`."""
        with self._storage.write(expected_version) as session:
            return reverse(session, Stack.REDO)

    def preview_undo(self) -> Reversal | None:
        """Return what `undo` will change, or None if there is nothing to undo."""
        with self._storage.read() as session:
            return preview_reversal(session, Stack.UNDO)

    def preview_redo(self) -> Reversal | None:
        """Return what `redo` will change, or None if there is nothing to redo."""
        with self._storage.read() as session:
            return preview_reversal(session, Stack.REDO)

    def write(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Export the runs as .xlsx, .csv or .tsv. `force` replaces a file of your own."""
        path, runs = check_output(path, SHEET_SUFFIXES, [self.directory.sheet]), self.state.runs
        write_sheets(path, {"Runs": Sheet(runs.values, runs.notation)}, force=force)

    def __repr__(self) -> str:
        counts = self.state.statuses.value_counts()
        parts = [f"{count:,} {status}" for status, count in counts.items()]
        if warnings := self.warnings:
            parts.append(format_count(len(warnings), "warning"))
        return f"<campaign in {self.directory.path}: {format_list(parts) or 'no runs'}>"


def _check_setup_version(session: Session, expected_version: str) -> None:
    if expected_version and expected_version != session.state.setup_version:
        raise StaleWrite("the setup was changed meanwhile, so this was not saved")


def _commit_entries(
    session: Session,
    entries: Mapping[CellIndex, Any],
    expected_texts: Mapping[CellIndex, str],
    *,
    overwrite: bool,
) -> None:
    state = session.state
    snapshot = apply_entries(state, state.snapshot, entries, expected_texts, overwrite=overwrite)
    session.commit(snapshot, f"editing {format_count(len({run for run, _ in entries}), 'run')}")


def _commit_setup(session: Session, options: dict[str, Any], columns: Sequence[str]) -> None:
    session.check_readable(CAMPAIGN_SETUP)
    snapshot = session.state.snapshot
    # Without runs, the setup alone determines the columns.
    snapshot = (
        snapshot.with_columns(columns)
        if snapshot.runs
        else replace(snapshot, columns=RESERVED_COLUMNS)
    )
    accept = options.pop("accept", False)
    snapshot = build_validated_snapshot(session.directory, snapshot, options, accept=accept)
    session.commit(snapshot, "changing the setup")
