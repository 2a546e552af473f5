"""The restart strategy: increasing populations interleaved with local runs, as in BIPOP."""

import math

import numpy as np

from surrevo.eda.bounded import BoundedEda
from surrevo.eda.checks import MAX_POPULATION_ELEMENTS
from surrevo.objective import Box

MAX_DOUBLINGS = 8
LOCAL_BUDGET_RATIO = 0.3
"""The evaluations of local runs, relative to those of restarts with an increased population."""

RESTART_SIGMA_FRACTION = 0.1
"""A restart's initial σ as a fraction of the box width. A local run uses 0.1 to 1 times this."""


class RestartStrategy:
    """Creates runs that double the population, interleaved with local runs of the initial size.

    A large population exploits the global structure of a multimodal function. Without such
    structure, many small runs find the best basin of attraction sooner.
    """

    def __init__(self, box: Box, first_run: BoundedEda, seed: int) -> None:
        self._box = box
        self._first_run = first_run
        self._seed_sequence = np.random.SeedSequence(seed)
        self._rng = np.random.default_rng(self._seed_sequence.spawn(1)[0])
        self._is_local = False
        self._local_budget = 0.0
        """The remaining evaluation budget of local runs."""
        self.run_count = 1
        self.doubling_count = 0
        self.best_value = math.inf
        """The minimum over the finished runs."""

    def create_next_run(self, finished_run: BoundedEda) -> BoundedEda:
        """Record the result and cost of `finished_run`, and return its successor."""
        self.best_value = min(self.best_value, finished_run.best_value)
        self.run_count += 1
        if finished_run is not self._first_run:
            evaluation_count = finished_run.generation * finished_run.population
            self._local_budget += (
                -evaluation_count if self._is_local else LOCAL_BUDGET_RATIO * evaluation_count
            )
        self._is_local = self._local_budget > 0
        if self._is_local:
            return self._create_run(1, RESTART_SIGMA_FRACTION * 0.1 ** self._rng.random())
        self.doubling_count = min(self.doubling_count + 1, MAX_DOUBLINGS)
        return self._create_run(2**self.doubling_count, RESTART_SIGMA_FRACTION)

    def _create_run(self, population_factor: int, sigma_fraction: float) -> BoundedEda:
        box, first_run = self._box, self._first_run
        width = box.high - box.low
        return BoundedEda(
            box,
            scaling=first_run.scaling,
            covariance=first_run.covariance,
            tau=first_run.tau,
            population=min(
                population_factor * first_run.population, MAX_POPULATION_ELEMENTS // box.dim
            ),
            x0=box.low
            + width
            * self._rng.uniform(RESTART_SIGMA_FRACTION, 1 - RESTART_SIGMA_FRACTION, box.dim),
            sigma0=np.maximum(sigma_fraction * width, math.ulp(0)),
            seed=self._seed_sequence.spawn(1)[0],
        )
