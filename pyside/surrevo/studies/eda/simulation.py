"""Many runs of the simple EDA at once, with common random numbers for every k.

A point is x = μ + σz. On both landscapes its fitness, and the parents' moments, are linear in
z and z², so a generation is two matrix products around a selection, and x is never formed.
Arrays are indexed by generation, run, selection rule, and then axis or point.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from surrevo.eda.selection import Selection, Tournament
from surrevo.eda.simple import create_random_streams
from surrevo.objective import Array
from surrevo.studies.eda.settings import EdaStudy

LANDSCAPES = {"k_min": "slope", "k_max": "bowl"}
"""Where each bound is found: on f = x₁, or on f = Σx²."""

CACHE_BYTES = 2**28
"""Samples that need more memory are regenerated, identically, for each value of k."""

_MAX_OFFSET = 1e100


@dataclass(frozen=True, eq=False)
class _Generation:
    powers: Array
    """z above z², as (runs, 2 · dim, population)."""
    copies: Array | None
    """Under tournament selection, the parents that each rank supplies."""


class Simulation:
    """The runs of `SimpleEda` from μ = 0 and σ = 1, under several rules of one kind."""

    def __init__(
        self, study: EdaStudy, landscape: str, dim: int, selections: Sequence[Selection]
    ) -> None:
        self._study, self._dim, self._selections = study, dim, selections
        stream = list(LANDSCAPES.values()).index(landscape)
        self.seeds = [
            np.random.SeedSequence(study.seed, spawn_key=(stream, dim, run))
            for run in range(study.runs)
        ]
        self._parents = np.array([rule.count_parents(study.population) for rule in selections])
        self._tournament = isinstance(selections[0], Tournament)
        self._cache: list[_Generation] | None = None
        self.log_sigma: Callable[[Array], Array]
        """From one k per rule to log σ₁ after each generation."""
        if landscape == "slope":
            self.log_sigma = self._simulate_slope()
        else:
            rows = 2 * dim + self._tournament * len(selections)
            if 8 * study.generations * study.runs * study.population * rows <= CACHE_BYTES:
                self._cache = list(self._sample_generations())
            self.log_sigma = self._simulate_bowl

    def _simulate_slope(self) -> Callable[[Array], Array]:
        """On the slope z₁ alone ranks the points, so one pass is valid for every k."""
        steps = []
        for generation in self._sample_generations():
            fitness = np.repeat(generation.powers[:, :1], len(self._selections), axis=1)
            steps.append(np.log(self._compute_parent_moments(fitness, generation)[1][..., 0]))
        log_shrink = np.array(steps)
        return lambda k: np.cumsum(log_shrink + np.log(k), axis=0)

    def _simulate_bowl(self, k: Array) -> Array:
        # The state is log σ and μ/σ, since σ itself overflows or underflows far from the root.
        shape = (self._study.runs, len(self._selections), self._dim)
        log_sigma, offset = np.zeros(shape), np.zeros(shape)
        fitness = np.empty((*shape[:2], self._study.population))
        log_sigmas = np.empty((self._study.generations, *shape[:2]))
        for index, generation in enumerate(self._cache or self._sample_generations()):
            variance = np.exp(2 * (log_sigma - log_sigma.max(axis=-1, keepdims=True)))
            weights = np.concatenate([2 * variance * offset, variance], axis=-1)
            np.matmul(weights, generation.powers, out=fitness)
            mean, std = self._compute_parent_moments(fitness, generation)
            growth = k[:, None] * std
            log_sigma += np.log(growth)
            offset = np.clip((offset + mean) / growth, -_MAX_OFFSET, _MAX_OFFSET)
            log_sigmas[index] = log_sigma[..., 0]
        return log_sigmas

    def _compute_parent_moments(
        self, fitness: Array, generation: _Generation
    ) -> tuple[Array, Array]:
        """The mean and standard deviation of the parents' z. Overwrites `fitness`."""
        if generation.copies is None:
            cutoffs = np.empty((*fitness.shape[:2], 1))
            for rule, last in enumerate(self._parents - 1):
                cutoffs[:, rule, 0] = np.partition(fitness[:, rule], last)[:, last]
            np.less_equal(fitness, cutoffs, out=fitness)
        else:
            np.put_along_axis(fitness, fitness.argsort(), generation.copies, axis=-1)
        parents = self._parents[:, None]
        moments = fitness @ generation.powers.mT / parents
        mean, square = moments[..., : self._dim], moments[..., self._dim :]
        # A smaller variance would be only cancellation error.
        variance = np.maximum(square - mean**2, np.finfo(float).eps * square)
        return mean, np.sqrt(variance * parents / (parents - self._study.ddof))

    def _sample_generations(self) -> Iterator[_Generation]:
        population, dim = self._study.population, self._dim
        samplers = [create_random_streams(seed)[0] for seed in self.seeds]
        selectors = [
            [(rule, create_random_streams(seed)[1]) for rule in self._selections]
            for seed in self.seeds
        ]
        for _ in range(self._study.generations):
            powers = np.empty((len(samplers), 2 * dim, population))
            for run, rng in enumerate(samplers):
                powers[run, :dim] = rng.standard_normal((population, dim)).T
            np.square(powers[:, :dim], out=powers[:, dim:])
            copies = None
            if self._tournament:
                copies = np.array(
                    [[rule.count_copies(population, rng) for rule, rng in run] for run in selectors]
                )
            yield _Generation(powers, copies)
