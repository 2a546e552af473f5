"""How many trials `optimize` plans ahead, so that no worker waits for a plan."""

import math
from collections import deque
from dataclasses import dataclass, field
from statistics import fmean

MAX_IDLE_FRACTION = 0.02
"""Trials are planned ahead if a plan takes over this fraction of an evaluation's time."""
MAX_QUEUED_PER_WORKER = 3.0
"""A queued trial is chosen from fewer results. See `benchmarks/optimizer/worker_utilization.py`."""


@dataclass(eq=False)
class Lookahead:
    """Sizes the queue from the durations of the latest plans and evaluations."""

    worker_count: int
    finished_count: int = 0
    _planning_seconds: deque[float] = field(default_factory=lambda: deque(maxlen=3))
    _evaluation_seconds: deque[float] = field(default_factory=lambda: deque(maxlen=20))

    def add_planning_time(self, seconds: float) -> None:
        """The first plan counts as instant, since most of its time is spent on imports."""
        self._planning_seconds.append(seconds if self._planning_seconds else 0.0)

    def add_evaluation_time(self, seconds: float) -> None:
        self._evaluation_seconds.append(seconds)
        self.finished_count += 1

    @property
    def planning_fraction(self) -> float:
        """A plan's duration relative to an evaluation's. 0 if no trials are to be planned ahead."""
        if self.worker_count == 1 or not (self._planning_seconds and self._evaluation_seconds):
            return 0.0
        fraction = max(self._planning_seconds) / (fmean(self._evaluation_seconds) + 1e-9)
        return fraction if fraction > MAX_IDLE_FRACTION else 0.0

    def compute_plan_size(self, unfinished_count: int) -> int:
        """Return how many trials to plan now, if `unfinished_count` are running or queued."""
        queue_length = unfinished_count - self.worker_count  # Negative if workers are free.
        # The number of evaluations that end during one plan is roughly Poisson with this mean.
        demand = self.planning_fraction * self.worker_count
        reorder_length = math.ceil(demand + math.sqrt(demand))
        if queue_length >= reorder_length:
            return 0
        # The queue must last for this plan, and then for the next. It grows with the results, so
        # that a short budget is not spent on the initial design.
        max_length = max(self.finished_count, self.worker_count)
        length = min(reorder_length + demand, max_length, MAX_QUEUED_PER_WORKER * self.worker_count)
        return max(round(length) - queue_length, 0)
