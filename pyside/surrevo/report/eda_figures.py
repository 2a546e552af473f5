"""The EDA study's figures."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from surrevo.report.page import PALETTE
from surrevo.studies.eda import EdaResults

BLUE, RED, GREEN = PALETTE[:3]
MARKERS = {
    "yes": ("o", GREEN, "simulated: admissible"),
    "unclear": ("D", PALETTE[4], "simulated: too close to call"),
    "no": ("x", RED, "simulated: not admissible"),
}
TAU_LABEL = "Selected share τ"


def plot_one_dimension(results: EdaResults) -> Figure:
    """The paper's Fig. 2."""
    figure = _create_figure()
    axes = figure.subplots()
    curves = results.model.curves
    curve = curves[curves.dim == 1]
    axes.fill_between(
        curve.tau, curve.k_min, curve.k_max, color=GREEN, alpha=0.15, label="admissible"
    )
    for bound, colour in (("k_max", RED), ("k_min", BLUE)):
        axes.plot(curve.tau, curve[bound], color=colour, label=bound)
        published = results.model.table_1
        dots = axes.scatter(
            published.tau, published[f"{bound}_paper"], s=14, color="black", zorder=3
        )
    dots.set_label("the paper's Table 1")
    _format_k_axis(axes, TAU_LABEL)
    axes.legend(frameon=False)
    return figure


def plot_traces(results: EdaResults) -> Figure:
    """The paper's Fig. 3."""
    figure = _create_figure(height=3.4)
    titles = ("far above", "just below")
    panels = zip(figure.subplots(1, 2), results.traces.items(), titles, strict=True)
    for axes, (k, runs), relation in panels:
        generations = range(1, len(runs) + 1)
        axes.plot(generations, runs, color=BLUE, linewidth=0.7, alpha=0.6)
        axes.set(title=f"k = {k:.3f}, {relation} k_max", xlabel="Generation", ylabel="log₁₀ σ₁")
        axes.grid(alpha=0.25)
    return figure


def plot_simulated_bounds(table: pd.DataFrame, rule: str) -> Figure:
    """The paper's Fig. 4, for truncation ("tau") or tournament ("size") selection."""
    figure = _create_figure(height=4.6)
    axes = figure.subplots()
    for (dim, cells), colour in zip(table.groupby("dim"), cycle(PALETTE)):
        axes.plot(cells[rule], cells.k_min, ".-", color="black", linewidth=0.8, markersize=3)
        axes.plot(
            cells[rule], cells.k_max, "o--", color=colour, markersize=3.5, label=f"k_max, D = {dim}"
        )
    _format_k_axis(axes, TAU_LABEL if rule == "tau" else "Tournament size")
    if rule == "size":
        _set_size_scale(axes, "x")
    lower = Line2D([], [], color="black", label="k_min, each D")
    handles = [*axes.get_legend_handles_labels()[0], lower]
    figure.legend(handles=handles, loc="outside right upper", frameon=False)
    return figure


def plot_radii(results: EdaResults) -> Figure:
    """The paper's Fig. 5."""
    figure = _create_figure()
    axes = figure.subplots()
    model = results.model
    curves = zip(model.distances.groupby("dim"), model.radii.radius, PALETTE, strict=False)
    for (dim, curve), radius, colour in curves:
        axes.plot(curve.distance, curve.density, color=colour, label=f"D = {dim}, r = {radius:.2f}")
        axes.axvline(radius, color=colour, linestyle="--", linewidth=1)
    axes.set(xlabel="Distance from the centre, in σ", ylabel="Density", xlim=(0, 5), ylim=(0, None))
    axes.legend(frameon=False)
    return figure


def plot_admissible_map(results: EdaResults) -> Figure:
    """Where a k is admissible: the closed form's region, under the simulated cells."""
    figure = _create_figure(height=4.8)
    panels = figure.subplots(1, 2, sharex=True)
    critical = results.model.critical
    tables = ((results.bounds, "tau"), (results.tournament, "size"))
    for axes, (table, rule) in zip(panels, tables, strict=True):
        for answer, (marker, colour, label) in MARKERS.items():
            cells = table[table.admissible == answer]
            axes.scatter(cells.dim, cells[rule], 16, colour, marker=marker, label=label, zorder=3)
        axes.set_xlabel("Dimension D")
        axes.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    truncation, tournament = panels
    floor = min(1e-4, results.bounds.tau.min() / 2)
    region = {"color": GREEN, "alpha": 0.18, "label": "closed form: admissible"}
    truncation.bar(critical.dim, critical.critical_tau, 1, **region)
    truncation.set(title="Truncation", ylabel=TAU_LABEL, yscale="log", ylim=(floor, 1.25))
    ceiling = 2 * max((2048, *results.study.tournament_sizes))
    tournament.bar(critical.dim, ceiling, 1, bottom=critical.smallest_tournament / 1.1, **region)
    tournament.set(title="Tournament", ylabel="Tournament size", ylim=(1.6, ceiling))
    _set_size_scale(tournament, "y")
    handles, labels = truncation.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _create_figure(height: float = 4.0) -> Figure:
    return Figure(figsize=(8, height), layout="constrained")


def _format_k_axis(axes: Axes, xlabel: str) -> None:
    axes.set(xlabel=xlabel, ylabel="Enlargement factor k", yscale="log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.25)


def _set_size_scale(axes: Axes, axis_name: str) -> None:
    (axes.set_xscale if axis_name == "x" else axes.set_yscale)("log", base=2)
    (axes.xaxis if axis_name == "x" else axes.yaxis).set_major_formatter(
        StrMethodFormatter("{x:g}")
    )
