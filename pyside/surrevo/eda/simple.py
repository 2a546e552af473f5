"""The simple Gaussian EDA of Fig. 1 in Pošík's paper."""

import numpy as np
from numpy.typing import ArrayLike

from surrevo.eda.checks import (
    Seed,
    check_elements,
    check_population,
    check_values,
    check_vector,
    create_generator,
    to_real_array,
)
from surrevo.eda.selection import Selection
from surrevo.errors import InputError, check_count, check_number
from surrevo.objective import Array


def create_random_streams(seed: Seed) -> tuple[np.random.Generator, np.random.Generator]:
    """Return generators for sampling and for selection, so that selection cannot affect samples."""
    sampling_rng = create_generator(seed)
    return sampling_rng, np.random.default_rng(sampling_rng.integers(2**63, size=2))


class SimpleEda:
    """An unbounded ask/tell EDA with a diagonal covariance and a constant enlargement factor.

    Args:
        mean: The initial mean, shape (d,).
        sigma: The initial standard deviation: a scalar, or shape (d,).
        k: The factor that multiplies σ after each refit.
        selection: A `Truncation` or a `Tournament`.
        population: The population size.
        ddof: 0 or 1. The variance's divisor is the number of parents minus `ddof`.
        seed: The random seed, or None for a non-reproducible run.

    Raises:
        InputError: If an argument is invalid, or `selection` does not fit `population`.
    """

    def __init__(
        self,
        mean: ArrayLike,
        sigma: ArrayLike,
        *,
        k: float,
        selection: Selection,
        population: int = 1000,
        ddof: int = 1,
        seed: Seed = 0,
    ) -> None:
        dim = check_count("the length of mean", to_real_array("mean", mean).size)
        self.mean = check_vector("mean", mean, dim)
        self.sigma = check_vector("sigma", sigma, dim)
        check_elements("sigma", self.sigma, self.sigma > 0, "positive")
        self.k = check_number("k", k, above=0)
        self.population = check_population(population, dim)
        if not isinstance(selection, Selection):
            raise InputError(f"selection must be a Truncation or a Tournament; got {selection!r}")
        self.generation = 0
        self._selection = selection
        self._parent_count = selection.count_parents(self.population)
        self._ddof = check_count("ddof", ddof, 0, 1)
        self._sampling_rng, self._selection_rng = create_random_streams(seed)
        self._pending_points: Array | None = None

    def ask(self) -> Array:
        """Sample a generation. Repeated calls return the same points until `tell`.

        Returns:
            Points of shape (population, d).
        """
        if self._pending_points is None:
            z = self._sampling_rng.standard_normal((self.population, len(self.mean)))
            self._pending_points = self.mean + self.sigma * z
        return self._pending_points.copy()

    def tell(self, values: ArrayLike) -> None:
        """Select parents, refit `mean` and `sigma` to them, and multiply `sigma` by `k`.

        Args:
            values: The objective value of each point from `ask`. Lower is better.

        Raises:
            InputError: If `ask` was not called first, or `values` is not one number per point.
        """
        points, fitness = check_values(values, self._pending_points)
        sorted_points = points[fitness.argsort(kind="stable")]
        copy_counts = self._selection.count_copies(self.population, self._selection_rng)
        self.mean = copy_counts @ sorted_points / self._parent_count
        variance = (
            copy_counts @ (sorted_points - self.mean) ** 2 / (self._parent_count - self._ddof)
        )
        self.sigma = self.k * np.sqrt(variance)
        self.generation += 1
        self._pending_points = None
