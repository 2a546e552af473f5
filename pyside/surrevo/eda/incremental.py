"""A normal distribution that is updated incrementally, so that a small population suffices.

As in Bosman's incremental AMaLGaM, the covariance is an exponential moving average of each
generation's estimate. As in CMA-ES, recombination weights depend on rank, the worst points have
negative weights (active update), and the evolution path drives both the rank-one update and k.
"""

import numpy as np

from surrevo.eda.config import EdaConfig
from surrevo.eda.gaussian import MIN_SIGMA
from surrevo.eda.sampling import MirroredSampler
from surrevo.eda.selection import Order, Ranking, compute_rank_weights
from surrevo.eda.space import ScaledSpace
from surrevo.eda.step_size import CumulativeStepSize
from surrevo.objective import Array

INITIAL_SIGMA_FRACTION = 0.2
MAX_SIGMA_FRACTION = 0.3
"""The maximum σ, as a fraction of the box width. Above it, most points would be clipped."""

BOUNDARY_PENALTY = 0.1
"""The rank penalty for violating a bound by one σ, as a fraction of the population size."""


class IncrementalModel:
    """Samples `mean + z @ root`, where z is standard normal.

    In z coordinates the current covariance is I, so the average (1 − η) I + η S is, to first order,
    a product of `root` with I + η (S − I) / 2. No matrix is factorised or inverted.
    """

    is_exhausted = False

    def __init__(
        self,
        space: ScaledSpace,
        config: EdaConfig,
        rng: np.random.Generator,
        x0: Array | None,
        sigma0: Array | None,
    ) -> None:
        dim = max(space.dim, 1)
        self._space = space
        self._config = config
        self._is_full = config.covariance == "full"
        self._sampler = MirroredSampler(rng, dim)
        self._must_evaluate_mean = x0 is not None
        self._max_sigma = MAX_SIGMA_FRACTION * space.width
        self.mean = space.center if x0 is None else x0
        self.sigma = (
            INITIAL_SIGMA_FRACTION * space.width
            if sigma0 is None
            else np.maximum(sigma0, MIN_SIGMA)
        )
        self.root = np.diag(self.sigma) if self._is_full else self.sigma.copy()
        self._z = self._violations = np.empty((0, dim))
        self._violation_count = 0

        self._positive_weights, negative_weights = compute_rank_weights(
            config.population, config.parent_count
        )
        self._negative_weights = dim * negative_weights
        mu_eff = 1 / float(self._positive_weights @ self._positive_weights)
        self._step_size = CumulativeStepSize(dim, mu_eff)
        rank_mu_rates, rank_one_rates = _compute_learning_rates(dim, mu_eff, full=self._is_full)
        self._rank_mu_rates, self._rank_one_rates = rank_mu_rates / 2, rank_one_rates / 2
        self._decay = (1 - self._rank_one_rates) * (np.eye(dim) if self._is_full else 1)

    @property
    def k(self) -> float:
        return self._step_size.k

    def sample(self) -> Array:
        """Return a population that is clipped to the bounds, shape (population, d)."""
        self._z = self._sampler.sample(self._config.population)
        if self._must_evaluate_mean:
            self._z[0], self._must_evaluate_mean = 0, False
        points = self._transform_steps(self._z) + self.mean
        clipped_points = self._space.clip_points(points)
        self._violations = points - clipped_points
        self._violation_count = int(np.count_nonzero(self._violations))
        return clipped_points

    def update(self, ranking: Ranking) -> None:
        """Update the mean, covariance and step size from the `ranking` of the last sample."""
        order, sorted_values = ranking.order, ranking.values
        if sorted_values[0] == sorted_values[-1]:
            # The sample lies on a plateau above the best value, such as a region of NaNs.
            self.mean = ranking.best_point
            self.enlarge(0.5)
            return
        positive_weights = self._positive_weights
        if sorted_values[self._config.parent_count - 1] == sorted_values[-1]:
            # Parents that tie with the worst value would bias the mean, so they get no weight.
            positive_weights = positive_weights * (sorted_values < sorted_values[-1])
            positive_weights /= positive_weights.sum()
        elif self._violation_count:
            order = self._penalize_violations(order)
        z = self._z.take(order, axis=0)
        step = positive_weights.dot(z)
        self.mean = self.mean + self._transform_steps(step)
        self._step_size.update(step / self._sampler.compute_sum_std(order, positive_weights))
        # Dividing negative weights by |z|² keeps the covariance positive definite.
        self._update_covariance(
            z, positive_weights - self._negative_weights / (np.vecdot(z, z) + MIN_SIGMA)
        )
        self.enlarge(self._step_size.k)

    def enlarge(self, k: float | Array) -> None:
        """Multiply σ by `k`, a scalar or shape (d,), within the limits of σ."""
        root = self.root
        sigma = np.sqrt(np.vecdot(root.T, root.T)) if self._is_full else root
        self.sigma = np.minimum(np.maximum(k * sigma, MIN_SIGMA), self._max_sigma)
        root *= self.sigma / sigma

    def _transform_steps(self, z: Array) -> Array:
        return z.dot(self.root) if self._is_full else z * self.root

    def _update_covariance(self, z: Array, weights: Array) -> None:
        """Apply the rank-μ and rank-one updates.

        The negatively weighted scatter replaces I, so random selection leaves the covariance
        unbiased.
        """
        path = self._step_size.evolution_path
        if self._is_full:
            scatter, rank_one = (z.T * weights).dot(z), path[:, None] * path
        else:
            scatter, rank_one = weights.dot(z**2), path**2
        factor = self._decay + self._rank_mu_rates * scatter + self._rank_one_rates * rank_one
        self.root = factor.dot(self.root) if self._is_full else np.abs(factor) * self.root

    def _penalize_violations(self, order: Order) -> Order:
        """Return `order` re-sorted with a rank penalty for each point's bound violations.

        Clipping makes the objective constant beyond a bound, so only the penalty moves the mean
        back. It is divided by the mean number of violations per point, or it would dominate in a
        corner.
        """
        count = len(order)
        violations = self._violations / self.sigma
        weight = BOUNDARY_PENALTY * count / max(1, self._violation_count / count)
        penalty = weight * np.vecdot(violations, violations)
        return order[(np.arange(count) + penalty[order]).argsort(kind="stable")]


def _compute_learning_rates(dim: int, mu_eff: float, *, full: bool) -> tuple[Array, Array]:
    """Return the rank-μ and rank-one learning rates η for each entry of the covariance.

    Like Bosman's, they are empirical power laws in `mu_eff` and the number of free parameters.
    There are fewer variances than correlations, so their rates are higher.
    """
    entry_count = dim * (dim + 1) / 2
    parameter_counts = np.full(dim, min(3 * dim, entry_count) + 2)
    if full:
        parameter_counts = np.where(np.eye(dim), parameter_counts, entry_count + 2)
    return np.minimum(
        0.44 * mu_eff**0.7 / parameter_counts**0.75, 0.6
    ), 0.55 / parameter_counts**0.9
