"""Our versions of the density paper's Figures 6 to 11, and the readings and convergence."""

import math
from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from surrevo.report.page import PALETTE, Plot

OUTCOMES = {"wins": PALETTE[0], "borderline": "#cccccc", "losses": PALETTE[1]}
MORE_COLOURS = ("#f0e442", "#332288", "#882255", "#999933")
BOX_PARTS = {"whislo": "95%", "q1": "75%", "med": "50%", "q3": "25%", "whishi": "5%"}
"""Of the error, which is drawn negated as in the paper."""


def plot_errors(quartiles: pd.DataFrame) -> Plot:
    colours = _assign_colours(quartiles["mode"])
    functions = quartiles.groupby("function", observed=True)
    figure = Figure(figsize=(10, 2.5 * len(functions) + 0.8), layout="constrained")
    panels = figure.subplots(len(functions), squeeze=False)[:, 0]
    for axes, (function, rows) in zip(panels, functions, strict=True):
        groups = rows.groupby(["distribution", "encoding"], observed=True)
        for index, (_, group) in enumerate(groups):
            boxes = -group[list(BOX_PARTS.values())].set_axis(list(BOX_PARTS), axis=1)
            artists = axes.bxp(
                boxes.to_dict("records"),
                positions=index + np.linspace(-0.45, 0.45, len(group) + 2)[1:-1],
                widths=0.7 / (len(group) + 1),
                showfliers=False,
                patch_artist=True,
                manage_ticks=False,
                medianprops={"color": "black"},
            )
            for box, mode in zip(artists["boxes"], group["mode"], strict=True):
                box.set_facecolor(colours[mode])
        axes.set_xticks(range(len(groups)), [", ".join(map(str, key)) for key, _ in groups])
        axes.set_ylabel("− true error")
        axes.set_title(str(function), fontsize=11, parse_math=False)
    _add_legend(figure, colours)
    caption = (
        "Figure 6. Each setup's mean true error, negated as in the paper, so higher is better. "
        "It shows the setups that all modes share. Boxes span the quartiles, and "
        "whiskers 5% to 95%."
    )
    return Plot("surrogate-figure-6", figure, caption)


def plot_convergence(quartiles: pd.DataFrame) -> Plot:
    """One row of panels per function, since their scales differ, and one column per selector."""
    colours = _assign_colours(quartiles["mode"])
    functions, selectors = (list(quartiles[name].unique()) for name in ("function", "selector"))
    size = 2.4 + 3.6 * len(selectors), 0.9 + 2.6 * len(functions)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(
        len(functions), len(selectors), sharex=True, sharey="row", squeeze=False
    )
    for (function, selector, mode), curve in quartiles.groupby(["function", "selector", "mode"]):
        axes = panels[functions.index(function), selectors.index(selector)]
        generations, colour = curve["generation"], colours[str(mode)]
        axes.fill_between(generations, curve["q1"], curve["q3"], color=colour, alpha=0.1, lw=0)
        axes.plot(generations, curve["median"], color=colour, marker="o" if len(curve) == 1 else "")
        axes.set_title(f"{function}, {selector}", fontsize=11, parse_math=False)
    for axes, function in zip(panels[:, 0], functions, strict=True):
        values = quartiles.loc[quartiles["function"] == function, ["q1", "q3"]].to_numpy()
        is_wide = 0 < 10 * values.min() < values.max()
        axes.set(ylabel="true error", yscale="log" if is_wide else "linear")
    for axes in panels[-1]:
        axes.set_xlabel("generation")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    _add_legend(figure, colours, max_columns=2 + 2 * len(selectors))
    caption = (
        "Convergence. The true error of the individual that a run's own fitness ranks best in each "
        "generation, so it can rise. Lines are medians and bands span the quartiles, over all runs "
        "of the setups that all modes share. Each function has its own scale, which is logarithmic "
        "where the errors span more than a factor of 10."
    )
    return Plot("surrogate-convergence", figure, caption)


def plot_wins(number: int, wins: pd.DataFrame, by: Sequence[str], caption: str) -> Plot:
    """One panel per mode, and one bar for each level of `by`."""
    modes = wins.groupby("mode", observed=True, sort=False)
    columns = min(len(modes), 5)
    row_count = math.ceil(len(modes) / columns)
    height = 0.7 + row_count * (0.8 + 0.3 * len(wins) / len(modes))
    figure = Figure(figsize=(1.5 + 2.3 * max(columns, 2), height), layout="constrained")
    first = None
    for index, (mode, rows) in enumerate(modes):
        axes = figure.add_subplot(row_count, columns, index + 1, sharey=first)
        first = first or axes
        _draw_bars(
            axes, rows, [", ".join(map(str, levels)) for levels in rows[list(by)].to_numpy()]
        )
        title = f"{mode}\nagainst {rows['baseline'].iloc[0]}"
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.tick_params(labelleft=index % columns == 0)
    figure.supylabel(", ".join(by), fontsize=10)
    _add_legend(figure, OUTCOMES)
    return Plot(f"surrogate-figure-{number}", figure, f"Figure {number}. {caption}")


def plot_readings(wins: pd.DataFrame) -> Plot:
    """One panel for each `row` and `column` of `wins`, and one bar per mode."""
    rows, columns = list(wins["row"].unique()), list(wins["column"].unique())
    height = 1.2 + len(rows) * (0.5 + 0.25 * wins["mode"].nunique())
    figure = Figure(figsize=(1.9 + 3.1 * len(columns), height), layout="constrained")
    panels = figure.subplots(len(rows), len(columns), sharey=True, squeeze=False)
    for (row, column), cell in wins.groupby(["row", "column"]):
        _draw_bars(panels[rows.index(row), columns.index(column)], cell, list(cell["mode"]))
    for axes, column in zip(panels[0], columns, strict=True):
        axes.set_title(column, fontsize=10)
    for axes, row in zip(panels[:, 0], rows, strict=True):
        axes.set_ylabel(row, parse_math=False)
    figure.suptitle("Each mode against predicted")
    _add_legend(figure, OUTCOMES)
    caption = "Every reading against predicted at 0.95, by selector and by the open choices."
    return Plot("surrogate-readings", figure, caption)


def _draw_bars(axes: Axes, counts: pd.DataFrame, labels: list[str]) -> None:
    """Draw stacked bars. The percentages are outside them, so that a short bar has one too."""
    fractions = counts[list(OUTCOMES)].div(counts["setups"], axis=0)
    starts = fractions.cumsum(axis=1) - fractions
    for outcome, colour in OUTCOMES.items():
        # PDF viewers draw a filled bar of zero width as a hairline.
        colours = [colour if fraction else "none" for fraction in fractions[outcome]]
        bars = axes.barh(labels, fractions[outcome], left=starts[outcome], color=colours)
    for bar, win_fraction, loss_fraction in zip(
        bars, fractions["wins"], fractions["losses"], strict=True
    ):
        y = bar.get_y() + bar.get_height() / 2
        axes.text(
            -0.02, y, f"{win_fraction:.0%}", ha="right", va="center", size=9, c=OUTCOMES["wins"]
        )
        axes.text(1.02, y, f"{loss_fraction:.0%}", va="center", size=9, c=OUTCOMES["losses"])
    sizes = "–".join(f"{n:,}" for n in np.unique(counts["setups"].agg(["min", "max"])))
    axes.set(xlim=(-0.24, 1.24), xticks=[])
    axes.set_xlabel(f"{sizes} setups a bar", fontsize=8, color="0.35")
    axes.yaxis.set_inverted(True)
    axes.tick_params(left=False)
    axes.spines[:].set_visible(False)


def _assign_colours(modes: pd.Series[str]) -> dict[str, str]:
    return dict(zip(modes.unique(), cycle((*PALETTE, *MORE_COLOURS))))


def _add_legend(figure: Figure, colours: dict[str, str], max_columns: int = 6) -> None:
    handles = [
        Patch(facecolor=colour, edgecolor="0.5", label=name) for name, colour in colours.items()
    ]
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=min(len(handles), max_columns),
        frameon=False,
    )
