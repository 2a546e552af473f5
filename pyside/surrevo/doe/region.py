"""A search space together with the model by which a design of it is planned and judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrevo.doe.factors import Factor, build_factors
from surrevo.doe.linear_model import LinearModel, build_linear_model, count_terms
from surrevo.domain.box_space import BoxSpace
from surrevo.errors import InputError
from surrevo.feasibility.sampling import sample_feasible
from surrevo.objective import Array

MAX_TERMS = 400
SAMPLE_SIZE = 2_048
MAX_SAMPLE_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class DesignRegion:
    """The feasible region of `space`, for a quadratic or else a main-effects model.

    Attributes:
        known_points: Feasible points, which save the sampler a search for some.
    """

    space: BoxSpace
    is_quadratic: bool
    known_points: Array | None = None

    @cached_property
    def sample(self) -> Array:
        """Uniform feasible points. They do not depend on the design's seed."""
        count = min(SAMPLE_SIZE, max(MAX_SAMPLE_CELLS // len(self.space.low), MAX_TERMS))
        return sample_feasible(self.space, count, np.random.default_rng(0), self.known_points)

    @cached_property
    def factors(self) -> list[Factor]:
        return build_factors(self.space, self._coupled_sample)

    @property
    def has_model(self) -> bool:
        return 1 < count_terms(self.factors, is_quadratic=self.is_quadratic) <= MAX_TERMS

    @cached_property
    def model(self) -> LinearModel:
        """Raises `InputError` unless `has_model`."""
        if not self.factors:
            raise InputError("no input can vary, so there is no effect to estimate", option="kind")
        if (term_count := count_terms(self.factors, is_quadratic=self.is_quadratic)) > MAX_TERMS:
            raise InputError(
                f"the model of these inputs has {term_count:,} terms, and the limit is "
                f"{MAX_TERMS}; vary fewer inputs or levels, or choose a simpler kind",
                option="kind",
            )
        arguments = self.factors, self._coupled_sample, self.space.is_coupled
        return build_linear_model(*arguments, is_quadratic=self.is_quadratic)

    def select_known(self, points: Array) -> Array:
        """Return the `points` whose categorical factors all have levels of the model."""
        for factor in self.factors:
            if factor.is_categorical:
                points = points[np.isin(points[:, factor.column], factor.values)]
        return points

    @property
    def _coupled_sample(self) -> Array:
        return self.sample if self.space.is_coupled.any() else np.empty((0, len(self.space.low)))
