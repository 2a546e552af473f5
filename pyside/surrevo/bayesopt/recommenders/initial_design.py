"""Proposing points while there are too few observations to fit a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surrevo.arrays import drop_duplicate_rows, hash_rows
from surrevo.bayesopt.models.transfer import SourceTask
from surrevo.bayesopt.recommendation import Recommendation
from surrevo.bayesopt.recommenders.warm_start import select_warm_start
from surrevo.doe.batches import DesignOptions, arrange_batches
from surrevo.doe.space_filling import get_column_kinds, make_space_filling_design, select_dissimilar
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.observations import MIN_OBSERVATIONS
from surrevo.domain.problem import Problem
from surrevo.domain.search_space import FiniteSpace, SearchSpace
from surrevo.domain.trial import Purpose
from surrevo.domain.trial_set import TrialSet
from surrevo.objective import Array

SEQUENCE_LENGTH = 8
"""A design that is requested in parts is taken from one of this size, doubled as needed."""
MAX_SEQUENCE_LENGTH = 1_024


@dataclass(frozen=True, eq=False)
class DesignRecommender:
    """Proposes space-filling points that extend `trials`, whatever their status.

    Attributes:
        source_tasks: If there are any, up to half of the points are those that they rank best.
        is_complete: No later request will extend the design, however small it is.
    """

    trials: TrialSet
    source_tasks: Sequence[SourceTask]
    problem: Problem
    space: SearchSpace
    options: DesignOptions
    is_complete: bool = False

    def recommend(self, count: int) -> Recommendation:
        """Return `count` points. Those of a space that has too few are repeated.

        Raises:
            InputError: If `count` is too small for the options, or no point is feasible.
        """
        if isinstance(self.space, FiniteSpace):
            x = self._select_candidates(self.space, count)
        else:
            assert isinstance(self.space, BoxSpace)
            shared = self.problem.shared_indices
            x = np.vstack(arrange_batches(self.space, self._select, shared, count, self.options))
        return Recommendation(x, [Purpose.DESIGN] * len(x))

    def _select(self, space: BoxSpace, count: int) -> Array:
        existing = self.trials.x
        is_whole = count >= MIN_OBSERVATIONS or self.is_complete
        if is_whole and not len(existing):
            return self._make_design(space, count)
        size = SEQUENCE_LENGTH
        while size < min(len(existing) + count, MAX_SEQUENCE_LENGTH):
            size *= 2
        pool = self._make_design(space, size)
        unit, kinds = space.to_unit(pool), get_column_kinds(space)
        return pool[select_dissimilar(unit, space.to_unit(existing), *kinds, count)]

    def _make_design(self, space: BoxSpace, count: int) -> Array:
        def fill_space(size: int) -> Array:
            return make_space_filling_design(space, size, self.options.seed)

        if not self.source_tasks:
            return fill_space(count)
        half, seed = (count + 1) // 2, self.options.seed
        points = select_warm_start(space, self.problem, self.source_tasks, half, seed)
        if len(points) == count:
            return points
        # The second design replaces any points of the first that duplicate the warm start.
        points = np.vstack([points, fill_space(count - len(points)), fill_space(count)])
        return np.resize(drop_duplicate_rows(points), (count, len(space.low)))

    def _select_candidates(self, space: FiniteSpace, count: int) -> Array:
        encoding, shared = self.trials.encoding, self.problem.shared_indices
        points = space.points[np.argsort(hash_rows(encoding.scale(space.points)), stable=True)]
        points = np.random.default_rng(self.options.seed).permutation(points)
        existing, is_nominal = encoding.scale(self.trials.x), encoding.is_categorical

        def select(pool: Array, size: int) -> Array:
            return pool[
                select_dissimilar(encoding.scale(pool), existing, is_nominal, ~is_nominal, size)
            ]

        if shared:
            points = points[(points[:, shared] == select(points, 1)[0, shared]).all(axis=1)]
        return select(points, count)
