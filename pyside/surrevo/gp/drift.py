"""Drift and batch offsets, as noise that is correlated between measurements.

Each term is measured relative to the next batch, whose age is 0. So the latent function is the
response now, and a prediction needs no time.
"""

import numpy as np

from surrevo.objective import Array

DRIFT_TERM_COUNT = 3
"""A linear drift, a random walk, and an independent offset for each batch."""
MAX_WALK_STEPS, MAX_BATCHES = 24, 120
"""More distinct times are merged with their neighbours, which bounds the rank."""
MIN_MEAN_BATCH_SIZE = 1.5
"""The offsets of smaller batches cannot be told from noise."""


def build_drift_features(ages: Array) -> tuple[Array, ...]:
    """Return the features of each term, whose inner products are its covariance at variance 1.

    Args:
        ages: The time from each measurement to now, in (0, 1], shape (n,).
    """
    distinct, ranks = np.unique(ages, return_inverse=True)
    knot_count = min(len(distinct), MAX_WALK_STEPS)
    knots = distinct[np.linspace(0, len(distinct) - 1, knot_count).round().astype(np.intp)]
    walk = (ages[:, None] >= knots) * np.sqrt(np.diff(knots, prepend=0))
    batch_count = min(len(distinct), MAX_BATCHES)
    batches = np.eye(batch_count)[ranks * batch_count // len(distinct)]
    if len(ages) < MIN_MEAN_BATCH_SIZE * len(distinct):
        batches = batches[:, :0]
    return ages[:, None], walk, batches
