"""Random sequences of operations, outside saves and crashes, checked against a plain dictionary."""

import errno
import sqlite3
import tempfile
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from surrevo import Campaign

COLUMNS = ("a", "b", "c", "y", "note")
LOCALES = [
    {},
    {"separator": ";", "decimal": ","},
    {"separator": ";", "decimal": ",", "encoding": "cp1250", "preamble": "sep=;\r\n"},
    {"separator": ",", "encoding": "cp1252"},
]
indices = st.integers(0, 99)
crash_points = st.none() | st.none() | st.integers(0, 24)
result_columns = st.sampled_from(["y", "y", "note"])


def is_shown_as(value, text):
    """A note is identified by its number, since a code page may have garbled its letters."""
    if isinstance(value, str):
        return value.split()[-1:] == text.split()[-1:]
    return bool(text) and float(text.replace(",", ".")) == value


class Crash(BaseException):
    """Ends an operation at once, as no handler in the package catches it."""


class FaultInjector:
    """Raises `Crash` before or after the chosen write to the record or to a file."""

    def __init__(self):
        self.remaining_count, self.is_sheet_locked = None, False

    def count_write(self):
        if self.remaining_count is not None:
            self.remaining_count -= 1
            if self.remaining_count < 0:
                self.remaining_count = None
                raise Crash

    def install(self, stack):
        injector, write_bytes, replace = self, Path.write_bytes, Path.replace

        class Connection(sqlite3.Connection):
            def execute(self, statement, *parameters):
                if statement.startswith(("INSERT", "UPDATE", "COMMIT")):
                    injector.count_write()
                return super().execute(statement, *parameters)

            def executemany(self, statement, rows):
                injector.count_write()
                return super().executemany(statement, rows)

        def write_in_two_parts(path, content):
            write_bytes(path, content[: len(content) // 2])
            self.count_write()
            return write_bytes(path, content)

        def replace_unless_locked(path, target):
            if self.is_sheet_locked and target.name == "runs.csv":
                raise PermissionError(errno.EACCES, "Access is denied")
            self.count_write()
            replace(path, target)
            self.count_write()

        connect = partial(sqlite3.connect, factory=Connection)
        stack.enter_context(patch.object(sqlite3, "connect", connect))
        stack.enter_context(patch.object(Path, "write_bytes", write_in_two_parts))
        stack.enter_context(patch.object(Path, "replace", replace_unless_locked))


class CampaignMachine(RuleBasedStateMachine):
    """`expected` maps (run, column) to each acknowledged value, and "high" to a's upper bound."""

    def __init__(self, spreadsheet_class):
        super().__init__()
        self.spreadsheet_class, self.resources = spreadsheet_class, ExitStack()
        self.directory = Path(self.resources.enter_context(tempfile.TemporaryDirectory()))
        self.faults, self.counter = FaultInjector(), count(1)
        self.faults.install(self.resources)
        self.sheets, self.undo_stack, self.redo_stack = [], [], []
        self.issued_runs, self.last_cells = set(), {}

    def teardown(self):
        self.resources.close()

    @initialize()
    def start(self):
        options = {"bounds": {"a": (0, 10), "b": (0, 10)}, "levels": {"c": ["P", "Q"]}}
        self.campaign = Campaign.start(self.directory, maximize="y", **options)
        self.expected = self.observe()
        self.plan(3, None)
        self.open_sheet()

    @property
    def runs(self):
        return sorted({key[0] for key in self.expected if key != "high"})

    def observe(self):
        campaign = Campaign(self.directory)
        cells = campaign.runs.set_index("run")[list(COLUMNS)].stack().dropna().to_dict()
        return cells | {"high": campaign.state.options["bounds"]["a"][1]}

    def create_value(self, column):
        number = next(self.counter)
        return f"żółć {number}" if column == "note" else 50 + number / 8

    def attempt(self, operation, crash_point):
        """Return whether `operation` was acknowledged."""
        self.faults.remaining_count = crash_point
        try:
            operation()
        except Crash:
            self.campaign = Campaign(self.directory)
            return False
        finally:
            self.faults.remaining_count = None
        return True

    def transact(self, operation, values, crash_point):
        """Check that `operation` sets all of `values`, or none if it crashes. Return which."""
        after = {key: v for key, v in (self.expected | values).items() if v is not None}
        version = self.campaign.state.version
        if not self.attempt(operation, crash_point) and self.campaign.state.version == version:
            return False
        self.last_cells |= {key: self.expected[key] for key in self.expected.keys() - after.keys()}
        self.expected = after
        return True

    def apply_change(self, operation, values, crash_point):
        previous = {key: self.expected.get(key) for key in values}
        if self.transact(operation, values, crash_point):
            self.undo_stack.append(previous)
            self.redo_stack.clear()

    def adopt_new_runs(self, actual):
        """Return the cells of the runs that `expected` lacks, whose numbers must be unused."""
        cells = {key: v for key, v in actual.items() if key != "high" and key[0] not in self.runs}
        new_runs = {run for run, _ in cells}
        assert new_runs.isdisjoint(self.issued_runs)
        self.issued_runs |= new_runs
        return new_runs, cells

    @rule(run_count=st.integers(1, 3), crash_point=crash_points)
    def plan(self, run_count, crash_point):
        is_acknowledged = self.attempt(partial(self.campaign.next, run_count), crash_point)
        new_runs, cells = self.adopt_new_runs(self.observe())
        assert len(new_runs) == run_count or not (is_acknowledged or new_runs)
        if new_runs:
            assert set(self.campaign.rounds[-1].table["run"]) == new_runs
            self.apply_change(lambda: None, cells, None)

    @precondition(lambda self: self.runs)
    @rule(index=indices, column=result_columns, crash_point=crash_points)
    def record(self, index, column, crash_point):
        run, value = self.runs[index % len(self.runs)], self.create_value(column)
        operation = partial(self.campaign.record, run, {column: value})
        self.apply_change(operation, {(run, column): value}, crash_point)

    @rule(crash_point=crash_points)
    def change_setup(self, crash_point):
        high = 10 + next(self.counter)
        operation = partial(self.campaign.change, bounds={"a": (0, high)})
        self.apply_change(operation, {"high": high}, crash_point)

    @precondition(lambda self: len(self.undo_stack) > 1)
    @rule(crash_point=crash_points)
    def undo(self, crash_point):
        self.reverse(self.campaign.undo, self.undo_stack, self.redo_stack, crash_point)

    @precondition(lambda self: self.redo_stack and self.campaign.preview_redo())
    @rule(crash_point=crash_points)
    def redo(self, crash_point):
        self.reverse(self.campaign.redo, self.redo_stack, self.undo_stack, crash_point)

    def reverse(self, operation, stack, other_stack, crash_point):
        previous = {key: self.expected.get(key) for key in stack[-1]}
        if self.transact(operation, stack[-1], crash_point):
            stack.pop()
            other_stack.append(previous)

    @rule()
    def open_sheet(self):
        self.sheets.append(self.spreadsheet_class(self.campaign.directory.sheet))

    @rule()
    def toggle_windows_lock(self):
        self.faults.is_sheet_locked = not self.faults.is_sheet_locked

    def save(self, sheet, locale, crash_point):
        sheet.save(**locale)
        self.attempt(lambda: self.campaign.state, crash_point)

    def push_outside_edit(self, values):
        self.undo_stack.append({key: self.expected.get(key) for key in values})
        self.transact(lambda: None, values, None)

    @rule(
        sheet_index=indices,
        row_index=indices,
        column=result_columns,
        locale=st.sampled_from(LOCALES),
        crash_point=crash_points,
    )
    def edit_sheet(self, sheet_index, row_index, column, locale, crash_point):
        sheet = self.sheets[sheet_index % len(self.sheets)]
        rows = [row for row in sheet.rows if row.get("run")]
        row, value = rows[row_index % len(rows)], self.create_value(column)
        value = value.replace("żółć", "typed") if column == "note" else value
        run, shown, row[column] = int(row["run"]), row[column], str(value)
        values = {}
        if run not in self.runs:  # The edit restores it.
            values = {key: v for key, v in self.last_cells.items() if key[0] == run}
        stored = (self.expected | values).get((run, column))
        self.save(sheet, locale, crash_point)
        actual = self.observe()
        if stored is not None and not is_shown_as(stored, shown):
            issue = self.campaign.state.snapshot.get_issue(run, column)
            assert issue, f"run {run}, {column}: {shown!r} was replaced by {stored!r} and {value!r}"
            other = float(issue.text.replace(",", ".")) if column == "y" else issue.text
            assert {actual[run, column], other} == {stored, value}
            value = actual[run, column]
        self.push_outside_edit(values | {(run, column): value})

    @rule(sheet_index=indices, locale=st.sampled_from(LOCALES), crash_point=crash_points)
    def append_row(self, sheet_index, locale, crash_point):
        sheet, a = self.sheets[sheet_index % len(self.sheets)], next(self.counter) / 16
        values = {"a": a, "b": a + 1, "c": "P", "y": self.create_value("y")}
        self.save(sheet.append(**{n: str(v) for n, v in values.items()}), locale, crash_point)
        [run], _ = self.adopt_new_runs(self.observe())
        self.push_outside_edit({(run, name): value for name, value in values.items()})

    @invariant()
    def check_acknowledged_values(self):
        assert self.observe() == self.expected
        for run in set(self.runs):  # Only the cells that a run had last are restored.
            self.last_cells = {key: v for key, v in self.last_cells.items() if key[0] != run}

    @invariant()
    def check_no_temporary_file_is_left(self):
        names = {path.name for path in self.directory.iterdir()}
        assert names == {"campaign.sqlite", "runs.csv", "setup.toml"}

    @precondition(lambda self: not self.faults.is_sheet_locked)
    @invariant()
    def check_sheet_has_every_run(self):
        content = self.campaign.directory.sheet.read_text("latin-1").removeprefix("sep=;\n")
        assert len(content.splitlines()) - 1 == len(self.runs)


def test_no_acknowledged_value_is_lost_and_no_run_number_is_reused(jvm, spreadsheet_class):
    options = settings(
        max_examples=20,
        stateful_step_count=30,
        suppress_health_check=HealthCheck,
        phases=[Phase.generate],
    )
    run_state_machine_as_test(partial(CampaignMachine, spreadsheet_class), settings=options)
