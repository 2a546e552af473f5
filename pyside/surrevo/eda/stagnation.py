"""Stagnation detection from the objective values of a run."""

import math
from collections import deque

MIN_RANGE_TO_GAP_RATIO = 0.03
"""A run is abandoned if its value range is below this fraction of its gap to the incumbent."""

RELATIVE_VALUE_TOLERANCE = 1e-13
"""A run is abandoned if its relative value range is below this, which is near rounding error."""


class StagnationDetector:
    """Tracks the minimum and the median objective value of each generation."""

    def __init__(self, dim: int, population: int) -> None:
        # A small population needs more generations to sample every direction.
        dim_ratio = dim / population
        self._max_stall_generations = 30 + 60 * dim_ratio
        self._window_size = 10 + math.ceil(5 * dim_ratio)
        self._minima: deque[float] = deque(maxlen=self._window_size)
        self._medians: deque[float] = deque(maxlen=self._window_size)
        self._best_minimum = self._best_median = math.inf
        self._stall_generations = 0

    def record(self, minimum: float, median: float) -> None:
        self._stall_generations = (
            0
            if minimum < self._best_minimum or median < self._best_median
            else self._stall_generations + 1
        )
        self._best_minimum = min(minimum, self._best_minimum)
        self._best_median = min(median, self._best_median)
        self._minima.append(minimum)
        self._medians.append(median)

    @property
    def is_stalled(self) -> bool:
        """Whether neither the minimum nor the median has improved within the stall limit."""
        return self._stall_generations > self._max_stall_generations

    def should_restart(self, incumbent: float) -> bool:
        """Return whether a new run is likelier than this one to improve on `incumbent`."""
        if len(self._minima) < self._window_size:
            return False
        minimum = min(self._minima)
        value_range = max(self._medians) - minimum
        # A range of 0 indicates a plateau, which the run leaves by enlarging σ.
        return self.is_stalled or 0 < value_range < max(
            RELATIVE_VALUE_TOLERANCE * abs(minimum), MIN_RANGE_TO_GAP_RATIO * (minimum - incumbent)
        )
