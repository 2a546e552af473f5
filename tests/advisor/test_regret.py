"""The regret of whole campaigns whose initial trials surround a local maximum."""

import numpy as np
import pandas as pd

import surrevo

GRID = pd.DataFrame(np.mgrid[0:1:15j, 0:1:15j].reshape(2, -1).T.round(3), columns=["a", "b"])


def compute_true_outcome(frame):
    """Return outcomes with a local maximum of 1 near the initial trials and a global one of 2."""
    local_squared_distance, global_squared_distance = (
        (frame.a - 0.2) ** 2 + (frame.b - 0.25) ** 2,
        (frame.a - 0.8) ** 2 + (frame.b - 0.75) ** 2,
    )
    return np.exp(-20 * local_squared_distance) + 2 * np.exp(-20 * global_squared_distance)


def compute_regret(seed, **options):
    rng = np.random.default_rng(seed)
    points = GRID[(GRID.a < 0.5) & (GRID.b < 0.55)].sample(8, random_state=rng)
    noise = rng.normal(0, 0.03, 100)
    for _ in range(4):
        table = points.assign(y=compute_true_outcome(points) + noise[: len(points)])
        result = surrevo.suggest(table, maximize="y", inputs=["a", "b"], seed=seed, **options)
        points = pd.concat([points, result.table[["a", "b"]]], ignore_index=True)
    return 1 - compute_true_outcome(points).max() / 2


def test_exploration_finds_global_maximum_that_exploitation_misses(jvm):
    bounds = {"a": (0, 1), "b": (0, 1)}
    assert np.mean([compute_regret(seed, bounds=bounds) for seed in range(4)]) < 0.2
    assert np.mean([compute_regret(seed, bounds=bounds, explore=False) for seed in range(2)]) > 0.4


def test_exploration_finds_global_maximum_among_candidates():
    """The regret is bimodal, at about 0 or 0.5, so its mean needs many seeds."""
    assert np.mean([compute_regret(seed, candidates=GRID) for seed in range(20)]) < 0.2
