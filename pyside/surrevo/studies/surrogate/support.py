"""The effect of the paper's density factor p on a training table, computed without a search."""

from collections.abc import Iterable, Mapping

import numpy as np

from surrevo.objective import Array
from surrevo.surrogate import Surrogate, adjust
from surrevo.surrogate.modes import DENSITY_FLOOR

SHIFT_TOLERANCE = 0.01
"""In standard deviations of y."""


def count_density_effects(
    surrogate: Surrogate, targets: Array, r: float, s: float
) -> dict[str, list[int]]:
    """Return [count, total] for "capped" rows, "floored" targets and "unmoved" targets."""
    y, p = surrogate.y, surrogate.output_support
    inside, values = (
        targets[(y.min() <= targets) & (targets <= y.max())],
        np.linspace(y.min(), y.max(), 5_000),
    )
    # p depends only on the prediction, so it can only shift the optimal prediction.
    unmoved, factors = [], p(values)
    for target, target_fitness in zip(
        inside, adjust(np.zeros(len(inside)), p(inside), r, s), strict=True
    ):
        fitness = adjust(np.abs(values - target), factors, r, s)
        shift = abs(values[fitness.argmin()] - target)
        unmoved.append(target_fitness <= fitness.min() or shift < SHIFT_TOLERANCE * y.std())
    masks = {
        "capped": p(y) == 1,
        "floored": p(targets) == DENSITY_FLOOR,
        "unmoved": np.array(unmoved),
    }
    return {name: [int(np.sum(mask)), len(mask)] for name, mask in masks.items()}


def compute_density_fractions(counts: Iterable[Mapping[str, list[int]]]) -> dict[str, float]:
    """Pool the counts of several tables into fractions."""
    totals: dict[str, np.ndarray] = {}
    for table in counts:
        totals |= {name: totals.get(name, 0) + np.array(pair) for name, pair in table.items()}
    return {name: float(count / total) for name, (count, total) in totals.items() if total}
