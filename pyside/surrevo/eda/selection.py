"""Selection operators, expressed as the number of copies of each rank among the parents."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrevo.errors import InputError, check_count, check_number
from surrevo.objective import Array

type Order = NDArray[np.intp]
"""The indices of a generation's points, by ascending objective value."""


class Ranking(NamedTuple):
    """The evaluation of a model's last sample. `values` are sorted, as by `order`."""

    order: Order
    values: Array
    previous_best: float
    best_point: Array
    """The best point of the whole run."""


@dataclass(frozen=True)
class Truncation:
    """Truncation selection: the best `round(tau * population)` points are the parents.

    Args:
        tau: The selected fraction of the population.

    Raises:
        InputError: Unless 0 < `tau` < 1.
    """

    tau: float

    def __post_init__(self) -> None:
        check_number("tau", self.tau, above=0, below=1)

    def count_parents(self, population: int) -> int:
        """Return the number of parents. Raise `InputError` unless it is in [2, `population`)."""
        count = round(self.tau * population)
        if not 2 <= count < population:
            raise InputError(
                f"tau {self.tau:g} selects {count} of a population of {population}: "
                "it must select at least 2, and not all"
            )
        return count

    def count_copies(self, population: int, rng: np.random.Generator) -> Array:
        """Return 1 for each selected rank and 0 for the others, shape (population,)."""
        return (np.arange(population) < self.count_parents(population)).astype(float)


@dataclass(frozen=True)
class Tournament:
    """Tournament selection, with as many parents as there are points.

    Args:
        size: Each parent is the best of this many points, sampled with replacement.

    Raises:
        InputError: Unless `size` is an integer of at least 2.
    """

    size: int

    def __post_init__(self) -> None:
        check_count("tournament size", self.size, 2)

    def count_parents(self, population: int) -> int:
        """Return `population`. Raise `InputError` if it is less than twice `size`."""
        if 2 * self.size > population:
            raise InputError(
                f"a tournament of size {self.size} requires a population of at least "
                f"{2 * self.size}; got {population}"
            )
        return population

    def count_copies(self, population: int, rng: np.random.Generator) -> Array:
        """Return the number of tournaments that each rank wins, shape (population,)."""
        # Inverse transform sampling of the minimum of `size` uniform ranks.
        uniform = rng.random(self.count_parents(population))
        winners = (population * -np.expm1(np.log1p(-uniform) / self.size)).astype(np.intp)
        return np.bincount(winners, minlength=population).astype(float)


Selection = Truncation | Tournament


def compute_rank_weights(population: int, parent_count: int) -> tuple[Array, Array]:
    """Return log-rank weights for the parents and for the worse half. Each vector sums to 1."""
    log_ranks = np.log(np.arange(1, population + 1))
    positive = np.maximum(math.log(parent_count + 0.5) - log_ranks, 0)
    negative = np.maximum(log_ranks - math.log(population / 2 + 0.5), 0)
    return positive / positive.sum(), negative / negative.sum()
