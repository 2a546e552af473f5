"""Colours, labels and traces that the figures share. `figures.js` adds the fonts and grids."""

import html
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

type Spec = dict[str, Any]
"""A JSON-compatible part of a figure."""

MODEL_COLOR, BAND_COLOR = "#0b62a0", "rgba(11, 98, 160, 0.14)"
FEASIBLE_COLOR, FEASIBLE_FILL = "#14704a", "rgba(20, 112, 74, 0.08)"
CANDIDATE_COLOR, FAILED_COLOR = "#d55e00", "#a82a1f"
NEUTRAL_COLOR, PANEL_COLOR = "#566372", "#f5f7f9"
PERCENT_FORMAT, NUMBER_FORMAT = ".4~p", ".5~g"
MAX_SCATTER_POINTS = 2_000
AXIS_TITLE_WIDTH, LEVEL_WIDTH = 36, 16
"""In characters."""


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure with its heading and caption, which are plain text.

    Attributes:
        figure: Has "data" and "layout". With "axes", see `scatter.build_scatter_figure`.
        is_wide: Whether it takes the whole width of the page.
    """

    title: str
    figure: Spec
    caption: str = ""
    is_wide: bool = False


def escape_label(text: str) -> str:
    """Escape the HTML and the template placeholders that plotly.js reads in a label."""
    return html.escape(text, quote=False).replace("%{", "&#37;{")


def wrap_label(text: str, width: int) -> str:
    """Escape `text`, and break it into lines of `width` narrow characters."""
    if any(unicodedata.east_asian_width(character) == "W" for character in text):
        width = width * 3 // 5
    return "<br>".join(map(escape_label, textwrap.wrap(text, width)))


def shorten_levels(levels: Sequence[str], width: int = LEVEL_WIDTH) -> list[str]:
    """Return escaped labels of about `width` characters, which differ wherever `levels` do."""
    if max(map(len, levels), default=0) > width and len(levels) > 1:
        columns = takewhile(lambda column: len(set(column)) == 1, zip(*levels, strict=False))
        prefix = "".join(column[0] for column in columns)
        if " " in prefix:
            prefix = prefix[: prefix.rindex(" ") + 1]
        if len(prefix) > 3:
            levels = ["…" + level.removeprefix(prefix) for level in levels]
    short = [t if len(t) <= width else f"{t[: width // 2]}…{t[1 - width // 2 :]}" for t in levels]
    counts = Counter(short)
    return [
        escape_label(label) if counts[label] == 1 else wrap_label(level, width)
        for label, level in zip(short, levels, strict=True)
    ]


def to_json_list(values: ArrayLike) -> list[Any]:
    """Return `values` as nested lists, with None where they are not finite."""
    array = np.asarray(values, float)
    return np.where(np.isfinite(array), array, np.array(None)).tolist()


def get_number_format(*, is_percent: bool) -> str:
    return PERCENT_FORMAT if is_percent else NUMBER_FORMAT


def build_value_axis(title: str = "", *, is_percent: bool = False, is_log: bool = False) -> Spec:
    """Return the layout of a numeric axis."""
    axis: Spec = {
        "type": "log" if is_log else "linear",
        "title": {"text": wrap_label(title, AXIS_TITLE_WIDTH)},
        "hoverformat": get_number_format(is_percent=is_percent),
    }
    if is_log:
        axis |= {"tickformat": NUMBER_FORMAT, "nticks": 6}
    return axis | {"tickformat": PERCENT_FORMAT} if is_percent else axis


def build_level_axis(title: str, levels: Sequence[str]) -> Spec:
    """Return the layout of an axis on which level i is at i."""
    return build_value_axis(title) | {
        "tickvals": list(range(len(levels))),
        "ticktext": shorten_levels(levels),
        "range": [-0.5, len(levels) - 0.5],
    }


def build_trial_axis(title: str, numbers: np.ndarray) -> Spec:
    """Return the layout of an axis of trial numbers, with integer ticks."""
    return build_value_axis(title) | ({"dtick": 1} if np.ptp(numbers) < 8 else {})


def build_trace(name: str, mode: str, x: ArrayLike, y: ArrayLike, **attributes: Any) -> Spec:
    """Return a scatter trace. One with no `name` has no legend entry."""
    trace = {"type": "scatter", "name": name, "mode": mode, "showlegend": bool(name)}
    if "hovertemplate" not in attributes:
        trace["hoverinfo"] = "skip"
    return trace | {"x": to_json_list(x), "y": to_json_list(y)} | attributes


def build_reference_trace(values: Sequence[float], start: float, stop: float) -> Spec:
    """Return dashed horizontal lines at an outcome's target and constraint bounds."""
    x, y = [start, stop, np.nan] * len(values), np.repeat(values, 3)
    line = {"color": FEASIBLE_COLOR, "dash": "dash", "width": 1.5}
    return build_trace("wanted", "lines", x, y, line=line)
