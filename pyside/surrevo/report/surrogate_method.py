"""Our versions of the density paper's Figures 1 to 4, which explain its method."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from surrevo.report.page import PALETTE, Plot


def plot_parity(trained: dict[tuple[str, ...], dict[str, Any]]) -> Plot:
    # One surrogate per function: if there is one, the good fit on uniform data.
    order = sorted(trained, key=lambda key: (key[2] == "good", key[1] == "uniform"))
    selected = {key[0]: key for key in order}
    figure = Figure(figsize=(3.2 * len(selected) + 0.5, 3.7), layout="constrained")
    panels = figure.subplots(1, len(selected), squeeze=False)[0]
    for axes, key in zip(panels, sorted(selected.values()), strict=True):
        sample = trained[key]["parity"]
        true, predicted, adjusted = (sample[name] for name in ("true", "predicted", "adjusted"))
        low, high = min(*true, *predicted), max(*true, *predicted)
        limits = low - 0.1 * (high - low), high + 0.1 * (high - low)
        clipped = np.clip(adjusted, *limits)
        axes.plot(limits, limits, color="0.6", linewidth=1)
        axes.hlines(true, predicted, clipped, color=PALETTE[1], linewidth=0.6, alpha=0.6)
        axes.scatter(predicted, true, s=12, color=PALETTE[0], label="predicted", zorder=3)
        axes.scatter(
            clipped,
            true,
            s=16,
            color=PALETTE[1],
            marker="x",
            label="adjusted, as in density-value",
            zorder=2,
        )
        axes.set(xlim=limits, ylim=limits, xlabel="surrogate value")
        axes.set_title(f"{key[0]}\n{key[1]} data, {key[2]} fit", fontsize=10, parse_math=False)
    panels[0].set_ylabel("true value")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    caption = (
        "Figure 1. True against predicted values at random points of the box, and where Eq. 5 "
        "moves each prediction. This is the mode density-value: the mode density adjusts the "
        "distance to the target instead. A cross on the frame has moved beyond it."
    )
    return Plot("surrogate-figure-1", figure, caption)


def plot_adjustment(surface: dict[str, Any]) -> Plot:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    grid = surface["value"], surface["p"], surface["adjusted"]
    filled = axes.contourf(*grid, levels=np.linspace(0, 120, 13), extend="max")
    axes.set(xlabel="approximate fitness", ylabel="p")
    figure.colorbar(filled, label="adjusted fitness")
    caption = "Figure 2. The adjusted fitness of Eq. 5. At p = 1 it equals the approximate one."
    return Plot("surrogate-figure-2", figure, caption)


def plot_break_even(curves: dict[tuple[int, int], Any]) -> Plot:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    styles = dict(zip(sorted({r for r, _ in curves}), ("-", "--", ":"), strict=True))
    colours = dict(zip(sorted({s for _, s in curves}), PALETTE, strict=False))
    for (r, s), curve in curves.items():
        axes.semilogy(*curve, linestyle=styles[r], color=colours[s])
    handles = [Line2D([], [], color=colour, label=f"s = {s}") for s, colour in colours.items()]
    handles += [
        Line2D([], [], color="0.3", ls=style, label=f"r = {r}") for r, style in styles.items()
    ]
    axes.legend(handles=handles, ncols=2)
    axes.set(xlabel="p", ylabel="approximate fitness")
    caption = "Figure 3. Above its curve Eq. 5 lowers a fitness, and below it raises one."
    return Plot("surrogate-figure-3", figure, caption)


def plot_parabola(example: dict[str, Any]) -> Plot:
    figure = Figure(figsize=(6.4, 5), layout="constrained")
    panels = figure.subplot_mosaic("x.\nmy", width_ratios=(5, 1), height_ratios=(1, 4))
    main, top, side = panels["m"], panels["x"], panels["y"]
    (x_axis, y_axis), (x_density, y_density) = example["axes"], example["marginals"]
    main.contourf(x_axis, y_axis, example["joint"], levels=12, cmap="Greys", alpha=0.55)
    for name, colour in (("train", PALETTE[0]), ("test", PALETTE[1])):
        x, true, predicted = example[name]
        main.scatter(x, true, s=14, color=colour, label=f"{name}, true")
        main.scatter(x, predicted, s=26, color=colour, marker="x", label=f"{name}, predicted")
    x_range, y_range = (x_axis[0], x_axis[-1]), (y_axis[0], y_axis[-1])
    main.set(xlabel="x", ylabel="y = x²", xlim=x_range, ylim=y_range)
    main.legend(loc="upper center")
    top.plot(x_axis, x_density, color=PALETTE[0])
    top.set(xlim=x_range, xticks=[], ylabel="density")
    side.plot(y_density, y_axis, color=PALETTE[0])
    side.set(ylim=y_range, yticks=[], xlabel="density")
    caption = "Figure 4. An SVR of a parabola, with the joint and marginal densities of its data."
    return Plot("surrogate-figure-4", figure, caption)
