"""The targets, metrics, CMA-ES restarts and plots that the BBOB benchmarks share.

A runtime is the number of evaluations per input until a target is reached, or infinity.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

FUNCTION_IDS = range(1, 25)
FIRST_INSTANCE = 101
"""The EDA's constants were tuned on instances 1 to 16, in 5, 10 and 20 dimensions."""
PRECISIONS = np.logspace(2, -8, 51)
"""The targets, as offsets from a function's minimum."""

type Curve = tuple[np.ndarray, np.ndarray]
"""Budgets, and the fraction of the targets that is reached within each."""


class RunFinished(Exception):
    """Raised by an objective when the budget is exhausted or the last target is reached."""


def compute_runtimes(values: ArrayLike, targets: np.ndarray, dim: int) -> np.ndarray:
    """Return the runtime of each target, from a run's objective `values` in evaluation order."""
    best_values = np.minimum.accumulate(values)
    counts = np.searchsorted(-best_values, -targets) + 1
    return np.where(counts <= len(best_values), counts / dim, np.inf)


def compute_success_rates(runtimes: np.ndarray, budgets: ArrayLike) -> np.ndarray:
    """Map `runtimes`, shape (..., functions, targets), to success rates, shape (..., budgets)."""
    return (runtimes[..., None] <= np.asarray(budgets)).mean(axis=(-3, -2))


def run_ipop_restarts(run_cma: Callable[..., Any], dim: int, seed: int, **options: Any) -> None:
    """Restart pycma with a doubled population until the objective raises `RunFinished`.

    `run_cma(x0, sigma0, options)` performs one run and returns its `CMAEvolutionStrategy`.
    """
    rng, x0 = np.random.default_rng(seed), np.zeros(dim)
    while True:
        strategy = run_cma(x0, 2.0, options | {"verbose": -9, "seed": int(rng.integers(1, 2**31))})
        x0, options["popsize"] = rng.uniform(-4, 4, dim), 2 * strategy.popsize


def plot_curves(curves: Mapping[int, Mapping[str, Curve]]) -> Figure:
    """Plot `curves[dim][name]`, with a panel per dimension. Only the first curve is solid."""
    figure = Figure(figsize=(2.6 * len(curves) + 0.5, 3.2), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for panel, (dim, curves_by_name) in zip(panels, curves.items(), strict=True):
        for index, (name, curve) in enumerate(curves_by_name.items()):
            panel.semilogx(*curve, "--" if index else "-", label=name)
        panel.set(title=f"D = {dim}", xlabel="Evaluations per input")
        panel.margins(x=0)
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="Share of targets reached", ylim=0)
    panels[0].legend(loc="upper left")
    return figure
