"""Optimising an acquisition function over a finite space, by enumeration."""

import numpy as np

from surrevo.arrays import compress_scores, get_duplicate_group_ids, hash_rows
from surrevo.domain.encoding import Encoding
from surrevo.domain.search_space import FiniteSpace
from surrevo.objective import Array, Fitness

SHORTLIST_SIZE = 3_000
"""Of more candidates, only this many best from the first search of a kind are evaluated again."""
SAMPLE_SIZE = 500


class DiscreteOptimizer:
    """An `AcquisitionOptimizer`.

    Args:
        shared_columns: Those in which a batch of `batch_size` points must agree.
    """

    def __init__(
        self, space: FiniteSpace, encoding: Encoding, shared_columns: list[int], batch_size: int
    ) -> None:
        # Ties go to the first point, so the order must not depend on that of the candidates.
        points = space.points[np.argsort(hash_rows(encoding.scale(space.points)), stable=True)]
        self.samples = points[:SAMPLE_SIZE]
        if shared_columns:
            group_ids = get_duplicate_group_ids(points[:, shared_columns])
            sizes = np.bincount(group_ids)
            points = points[sizes[group_ids] >= min(batch_size, int(sizes.max()))]
        self._points = points
        self._shortlists: dict[bool, Array] = {}

    def search(self, loss: Fitness, penalty: Fitness, *, thorough: bool) -> tuple[Array, Array]:
        points = self._shortlists.get(thorough, self._points)
        losses = compress_scores(loss(points))
        if len(points) > SHORTLIST_SIZE:
            best = np.argsort(losses + penalty(points), stable=True)[:SHORTLIST_SIZE]
            self._shortlists[thorough] = points[np.sort(best)]
        return points, losses

    def round_point(self, point: Array) -> tuple[Array, Array]:
        return point, point

    def fix_columns(self, point: Array, columns: list[int]) -> None:
        self._points = self._points[(self._points[:, columns] == point[columns]).all(axis=1)]
        self._shortlists = {}
