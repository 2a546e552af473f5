"""Fixtures for the tests of `Campaign`."""

import csv
import io
import re

import pytest

from surrevo import Campaign

OPTIONS = {"maximize": "y", "bounds": {"a": (0, 10), "b": (0, 10)}, "levels": {"c": ["P", "Q"]}}


class Spreadsheet:
    """A copy of a CSV file that is held in memory until it is saved, as Excel holds one."""

    def __init__(self, path):
        self.path, text = path, path.read_text("utf-8-sig", "replace")
        text = text.removeprefix("sep=;\n")
        separator = ";" if ";" in text.partition("\n")[0] else ","
        reader = csv.DictReader(io.StringIO(text), delimiter=separator)
        self.rows, self.columns = list(reader), list(reader.fieldnames)

    def get_row(self, run):
        return next(row for row in self.rows if row["run"] == str(run))

    def set(self, run, **texts):
        self.get_row(run).update(texts)
        self.columns += [name for name in texts if name not in self.columns]
        return self

    def append(self, **texts):
        self.rows.append(texts)
        return self

    def delete(self, *runs):
        self.rows = [row for row in self.rows if row.get("run") not in map(str, runs)]
        return self

    def save(self, separator=",", decimal=".", encoding="utf-8-sig", preamble="", path=None):
        def format_text(text):
            return re.sub(r"^(-?\d+)[.,](\d+%?)$", rf"\1{decimal}\2", text)

        writer = csv.writer(buffer := io.StringIO(), delimiter=separator)
        writer.writerow(self.columns)
        writer.writerows([format_text(row.get(n, "")) for n in self.columns] for row in self.rows)
        (path or self.path).write_bytes((preamble + buffer.getvalue()).encode(encoding, "replace"))
        return self


@pytest.fixture(scope="session")
def spreadsheet_class():
    return Spreadsheet


@pytest.fixture
def open_sheet():
    """Return a function that opens a campaign's sheet."""
    return lambda campaign: Spreadsheet(campaign.directory.sheet)


@pytest.fixture
def planned_campaign(tmp_path):
    campaign = Campaign.start(tmp_path / "c", **OPTIONS)
    campaign.next(6)
    return campaign


@pytest.fixture
def runs_path(planned_campaign):
    return planned_campaign.directory.sheet
