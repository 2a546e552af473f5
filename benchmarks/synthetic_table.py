"""The synthetic table of trials that the speed benchmarks share."""

import numpy as np
import pandas as pd


def simulate_table(
    row_count: int, input_count: int, outcome_count: int = 1, seed: int = 0
) -> pd.DataFrame:
    """Return inputs x0, x1, … of unequal weight and smooth outcomes y0, y1, … with 5% noise."""
    rng = np.random.default_rng(seed)
    x = rng.random((row_count, input_count))
    frame = pd.DataFrame(100 * x).add_prefix("x").round(2)
    for k in range(outcome_count):
        optimum, weights = rng.uniform(0.2, 0.8, input_count), 0.8 ** rng.permutation(input_count)
        y = np.sin(4 * x[:, k] * x[:, k + 1]) / 4 - (x - optimum) ** 2 @ weights
        frame[f"y{k}"] = (y + rng.normal(0, 0.05 * y.std(), row_count)).round(4)
    return frame
