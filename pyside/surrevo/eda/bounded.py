"""A single run of the Gaussian EDA with box bounds and termination criteria."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from surrevo.eda.checks import Seed, check_population, check_values, create_generator
from surrevo.eda.config import DRIFT, EdaConfig
from surrevo.eda.gaussian import MIN_SIGMA
from surrevo.eda.incremental import IncrementalModel
from surrevo.eda.refitted import RefittedModel
from surrevo.eda.selection import Ranking
from surrevo.eda.space import ScaledSpace
from surrevo.eda.stagnation import StagnationDetector
from surrevo.objective import Array, Box

X_TOLERANCE = 1e-12
ROUNDING_RTOL = 16 * float(np.finfo(float).eps)
"""The relative difference below which two values count as equal."""
MAX_PLATEAU_GENERATIONS = 10
MAX_INITIAL_PLATEAU_GENERATIONS = 100


class BoundedEda:
    """An ask/tell minimiser within box bounds. It performs one run, without restarts.

    Args:
        bounds: A `(low, high)` pair for each input. An input with `low == high` is fixed.
        scaling: The rule that adapts the enlargement factor k, or a constant k. `"drift"` updates
            the distribution incrementally; any other value refits it in each generation.
        covariance: `"full"` or `"diagonal"`. By default it depends on the dimension and `scaling`.
        population: The population size. By default it grows with the dimension.
        tau: The fraction of the population that is selected. Its default depends on `scaling`.
        x0: The initial mean, which is also evaluated.
        sigma0: The initial standard deviation: a scalar, or one per input.
        seed: The random seed, or None for a non-reproducible run.

    Attributes:
        generation: The number of calls to `tell`.
        best_value: The minimum value so far, or infinity.
        stopped: The termination message, or None while no termination criterion is met.

    Raises:
        InputError: If an argument is invalid, or the population or covariance is too large.
    """

    def __init__(
        self,
        bounds: Any,
        *,
        scaling: str | float = DRIFT,
        covariance: str | None = None,
        population: int | None = None,
        tau: float | None = None,
        x0: ArrayLike | None = None,
        sigma0: ArrayLike | None = None,
        seed: Seed = 0,
    ) -> None:
        box = bounds if isinstance(bounds, Box) else Box.from_bounds(bounds)
        self._space = space = ScaledSpace(box)
        dim = max(space.dim, 1)
        config = EdaConfig.from_options(dim, scaling, covariance, population, tau)
        self.scaling = config.scaling
        self.covariance = config.covariance
        self.tau = config.tau
        self.population = check_population(config.population, box.dim)
        self._model = (IncrementalModel if config.scaling == DRIFT else RefittedModel)(
            space,
            config,
            create_generator(seed),
            None if x0 is None else space.parse_point("x0", x0),
            None if sigma0 is None else space.parse_sigma("sigma0", sigma0),
        )
        self._sigma_tolerance = compute_sigma_tolerance(space, self._model.sigma)
        self._pending_points: Array | None = None
        self._best_point = self._model.mean
        self._has_seen_distinct_values = False
        self._plateau_generations = 0
        self.stagnation = StagnationDetector(dim, self.population)
        self.generation = 0
        self.best_value = math.inf
        self.stopped: str | None = None

    @property
    def k(self) -> float:
        """The current enlargement factor of σ."""
        return self._model.k

    @property
    def best_x(self) -> Array | None:
        """The point with `best_value`, or None if no value was finite."""
        return (
            self._space.to_original(self._best_point[None])[0]
            if self.best_value < math.inf
            else None
        )

    def ask(self) -> Array:
        """Sample a generation. Repeated calls return the same points until `tell`.

        Returns:
            Points within the bounds, shape (n, d). n is `population` minus the number of elites.
        """
        if self._pending_points is None:
            self._pending_points = self._model.sample() if self._space.dim else np.empty((1, 0))
        return self._space.to_original(self._pending_points)

    def tell(self, values: ArrayLike) -> None:
        """Update the distribution, `best_value` and `stopped`.

        Args:
            values: The objective value of each point from `ask`, shape (n,). Lower is better.
                Masked, NaN and infinite values rank last.

        Raises:
            InputError: If `ask` was not called first, or `values` is not n real numbers.
        """
        points, fitness = check_values(values, self._pending_points)
        self._pending_points = None
        self.generation += 1
        previous_best = self.best_value
        order = fitness.argsort(kind="stable")
        sorted_values = fitness[order]
        min_value, max_value = sorted_values.item(0), sorted_values.item(-1)
        self.stagnation.record(min_value, sorted_values.item(len(sorted_values) // 2))
        if min_value < previous_best:
            self._best_point, self.best_value = points[order[0]], min_value
        if not _is_close(self.best_value, previous_best):
            self._plateau_generations = 0
        if self._space.dim == 0:
            self.stopped = "every input is held at one value"
        elif _is_close(self.best_value, max_value):
            self.stopped = self._expand_on_plateau()
        else:
            self._has_seen_distinct_values = True
            self._model.update(Ranking(order, sorted_values, previous_best, self._best_point))
            self.stopped = self._check_convergence()

    def _expand_on_plateau(self) -> str | None:
        """Double σ, since tied values cannot be ranked. Return a termination message or None."""
        self._model.enlarge(2.0)
        self._plateau_generations += 1
        if self._has_seen_distinct_values and self._plateau_generations >= MAX_PLATEAU_GENERATIONS:
            return "converged: the values agree to rounding"
        if self._plateau_generations >= MAX_INITIAL_PLATEAU_GENERATIONS:
            return f"no two values differed in {MAX_INITIAL_PLATEAU_GENERATIONS} generations"
        return None

    def _check_convergence(self) -> str | None:
        """Return the message of the first convergence criterion that is met, or None."""
        model = self._model
        if not np.count_nonzero(
            model.sigma > self._sigma_tolerance + ROUNDING_RTOL * np.abs(model.mean)
        ):
            return "converged: the points agree to the tolerance"
        if model.is_exhausted:
            return "converged: ever smaller steps found nothing better"
        # The other scaling rules respond to stagnation by changing k.
        if self.scaling == DRIFT and self.stagnation.is_stalled:
            return "converged: the values have stopped improving"
        return None


def compute_sigma_tolerance(space: ScaledSpace, initial_sigma: Array) -> Array:
    """Return the convergence threshold of σ in scaled coordinates, shape (d,).

    It is `X_TOLERANCE` both in the caller's units and relative to `initial_sigma`.
    """
    scales = np.minimum(initial_sigma, 1 / np.maximum(space.unit, 1))
    return np.maximum(X_TOLERANCE * scales, 2 * MIN_SIGMA)


def _is_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=ROUNDING_RTOL)
