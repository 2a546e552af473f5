"""A normal distribution that is refitted in each generation, and enlarged by a scaling rule."""

from dataclasses import replace

import numpy as np

from surrevo.eda.config import EdaConfig
from surrevo.eda.gaussian import Normal
from surrevo.eda.scaling import make_scaling
from surrevo.eda.selection import Ranking
from surrevo.eda.space import ScaledSpace
from surrevo.objective import Array


class RefittedModel:
    """Has the interface of `IncrementalModel`. Out-of-bounds points are reflected."""

    def __init__(
        self,
        space: ScaledSpace,
        config: EdaConfig,
        rng: np.random.Generator,
        x0: Array | None,
        sigma0: Array | None,
    ) -> None:
        self._space = space
        self._config = config
        self._rng = rng
        self._x0 = x0
        self._scaling = make_scaling(config.scaling, config.tau, max(space.dim, 1))
        self._normal = Normal(
            space.center if x0 is None else x0, 0.3 * space.width if sigma0 is None else sigma0
        ).scale_sigma(1.0, space.width)
        self._starts_uniform = x0 is None and sigma0 is None
        self._mean_shift: Array | None = None
        self._points = self._elites = np.empty((0, space.dim))
        self._elite_values = np.empty(0)
        self._is_fitted = False

    @property
    def mean(self) -> Array:
        return self._normal.mean

    @property
    def sigma(self) -> Array:
        return self._normal.sigma

    @property
    def k(self) -> float:
        return self._scaling.k

    @property
    def is_exhausted(self) -> bool:
        return self._scaling.is_exhausted

    def sample(self) -> Array:
        """Return the population without its elites, with any anticipated mean shift applied."""
        space = self._space
        count = self._config.population - len(self._elites)
        if self._starts_uniform and not self._is_fitted:
            self._points = self._rng.uniform(space.low, space.high, (count, space.dim))
        else:
            self._points = self._normal.sample(self._rng, count)
        if self._x0 is not None:
            self._points[0], self._x0 = self._x0, None
        if self._mean_shift is not None:
            shifted_count = max(1, self._config.parent_count // 2)
            self._points[:shifted_count] += 2 * self.k**2 * self._mean_shift
        return space.reflect_points(self._points)

    def update(self, ranking: Ranking) -> None:
        """Update k, select parents among the last sample and the elites, and refit to them."""
        points = self._points[ranking.order]
        if self._is_fitted:
            improving_points = points[ranking.values < ranking.previous_best]
            self._scaling.update(
                len(improving_points) > 0,
                lambda: self._normal.compute_sdr(improving_points.mean(axis=0)),
            )
        # New points precede the elites, so they win ties and the mean can cross a plateau.
        points = np.concatenate([points, self._elites])
        values = np.concatenate([ranking.values, self._elite_values])
        parent_indices = values.argsort(kind="stable")[: self._config.parent_count]
        parents = self._space.reflect_for_fitting(points[parent_indices], self.sigma)
        elite_count = self._scaling.count_elites(len(parents))
        self._elites = parents[:elite_count]
        self._elite_values = values[parent_indices[:elite_count]]
        normal = Normal.fit(parents, full=self._config.covariance == "full")
        if self._scaling.is_centered_on_best:
            normal = replace(normal, mean=parents[0])
        if self._scaling.shifts_mean and self._is_fitted:
            self._mean_shift = normal.mean - self.mean
        self._normal, self._is_fitted = normal, True
        self.enlarge(self.k)

    def enlarge(self, k: float) -> None:
        self._normal = self._normal.scale_sigma(k, self._space.width)
