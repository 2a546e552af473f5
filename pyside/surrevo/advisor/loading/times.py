"""The time of each row: from a column of dates or numbers, and from a campaign's rounds."""

import re
import warnings
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from surrevo.advisor.setup import Setup
from surrevo.advisor.table import TypedTable
from surrevo.advisor.table.kinds import is_date_heading
from surrevo.errors import InputError
from surrevo.objective import Array
from surrevo.text import format_cell

MIN_DATED_FRACTION = 0.5
"""An undeclared column of dates is used if at least this fraction of the rows has one."""
EXCEL_EPOCH = pd.Timestamp("1899-12-30")
_SERIAL_DATE_RANGE = (20_000, 80_000)


class TimeScale(NamedTuple):
    """What the times count. A date is a number of days since `EXCEL_EPOCH`."""

    name: str
    kind: Literal["date", "number"]

    def format_time(self, time: float) -> str:
        if self.kind == "date":
            return f"{EXCEL_EPOCH + pd.Timedelta(days=time):%Y-%m-%d}"
        return f"{self.name} {time:g}"


def read_times(
    table: TypedTable, setup: Setup, row_numbers: list[int], rounds: Mapping[int, int]
) -> tuple[Array, TimeScale] | None:
    """Return a time for each of `row_numbers`, or None if nothing gives their order.

    The `time` option takes precedence, then a column of dates, and then the rounds.

    Args:
        rounds: By row number, for the rows of a campaign that have one.

    Raises:
        InputError: If a cell in the column of the `time` option is not a time.
    """
    round_numbers = np.array([rounds.get(number, np.nan) for number in row_numbers], dtype=float)
    declared = setup.options.get("time", ())
    dated = [name for name in setup.columns("ignored") if table.kinds.get(name) == "date"]
    for name in declared or sorted(dated, key=lambda name: (not is_date_heading(name), name)):
        texts = table.raw[name].reindex(row_numbers).fillna("").map(format_cell)
        times, scale = _parse_times(texts, name, table)
        if declared and len(invalid := texts[np.isnan(times) & (texts != "")]):
            row, text = int(invalid.index[0]), invalid.iloc[0]
            message = f"time: {name!r} must hold dates or numbers; got {text!r} in row {row}"
            raise InputError(message, option="time", column=name, row=row, value=text)
        is_known = ~np.isnan(times)
        is_enough = declared or rounds or is_known.mean() >= MIN_DATED_FRACTION
        if is_enough and len(np.unique(times[is_known])) > 1:
            return _fill_times(times, round_numbers), scale
    if len(np.unique(round_numbers[~np.isnan(round_numbers)])) > 1:
        return _fill_times(round_numbers, round_numbers), TimeScale("round", "number")
    return None


def _parse_times(texts: pd.Series[str], name: str, table: TypedTable) -> tuple[Array, TimeScale]:
    if table.kinds[name] == "number":
        return table.frame[name][texts.index].to_numpy(float), TimeScale(name, "number")
    if table.kinds[name] != "date":  # Labels such as "W3" count by their number.
        numbers = texts.str.extract(r"^\D*(\d+)\D*$", expand=False)
        return pd.to_numeric(numbers).to_numpy(float), TimeScale(name, "number")
    serials = pd.to_numeric(texts, errors="coerce")
    serials = serials.where(serials.between(*_SERIAL_DATE_RANGE))
    days = serials.fillna(_parse_dates(texts.mask(serials.notna(), ""))).to_numpy(float)
    # The runs of one day are a batch, unless there are hardly any other days.
    whole_days = np.floor(days)
    is_long = len(np.unique(whole_days[~np.isnan(days)])) > 2
    return whole_days if is_long else days, TimeScale(name, "date")


def _parse_dates(texts: pd.Series[str]) -> pd.Series[float]:
    """Return days since the epoch. Day-first or month-first holds for the whole column.

    If no day exceeds 12, the order that puts the dates closest together is taken.
    """
    distinct = pd.Series(texts[texts.str.contains(r"\d{4}|\d[-/.]\d+[-/.]\d|[^\W\d]")].unique())
    parts = distinct.str.extract(r"^(\d\d?)([-/.])(\d\d?)[-/.]\d")
    first, second = (pd.to_numeric(parts[index]) for index in (0, 2))
    is_iso = distinct.map(lambda text: bool(re.match(r"\d{4}", text)))

    def parse_all(is_day_first: bool) -> pd.Series[float]:
        with warnings.catch_warnings(action="ignore"):
            arguments = {"errors": "coerce", "format": "mixed", "utc": True}
            dates = pd.to_datetime(distinct.mask(is_iso), dayfirst=is_day_first, **arguments)  # type: ignore[call-overload]
            dates = dates.fillna(pd.to_datetime(distinct.where(is_iso), **arguments))  # type: ignore[call-overload]
        return (dates.dt.tz_localize(None) - EXCEL_EPOCH) / pd.Timedelta(days=1)

    if first.isna().all() or (first > 12).any() or (second > 12).any():
        days = parse_all(not (second > 12).any())
    else:
        days = min(map(parse_all, (True, False)), key=lambda each: each.max() - each.min())
    return texts.map(dict(zip(distinct, days, strict=True))).astype(float)


def _fill_times(times: Array, round_numbers: Array) -> Array:
    """A row without a time takes that of its round. If that has none, it follows all others."""
    series, known = pd.Series(times), np.unique(times[~np.isnan(times)])
    series = series.fillna(series.groupby(round_numbers).transform("max"))
    undated_rounds = pd.Series(round_numbers)[series.isna()].fillna(np.inf)
    # Undated rounds that precede every dated one, such as imported runs, come first.
    is_early = undated_rounds < pd.Series(round_numbers)[series.notna()].min()
    gap = float(np.median(np.diff(known)))
    later = known[-1] + gap * undated_rounds[~is_early].rank(method="dense")
    earlier = known[0] - gap * undated_rounds[is_early].rank(method="dense", ascending=False)
    return np.asarray(series.fillna(later).fillna(earlier), dtype=float)
