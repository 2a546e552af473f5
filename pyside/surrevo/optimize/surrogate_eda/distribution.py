"""The EDA's search distribution, and the surrogate that is fitted in its metric."""

import math

import numpy as np

from surrevo.eda.bounded import ROUNDING_RTOL, compute_sigma_tolerance
from surrevo.eda.config import DRIFT, EdaConfig
from surrevo.eda.incremental import IncrementalModel
from surrevo.eda.selection import Ranking
from surrevo.gp.local_covariance import LocalCovariance, LocalHyperparameters
from surrevo.gp.local_likelihood import compute_likelihood_step
from surrevo.objective import Array
from surrevo.optimize.surrogate_eda.archive import Archive
from surrevo.optimize.surrogate_eda.model import LocalModel
from surrevo.optimize.surrogate_eda.region import FeasibleRegion
from surrevo.threads import limit_blas_threads

METRIC_RATE, SCALE_RATE = 0.15, 0.7
"""Learning rates, per training point, of the whole covariance and of each input's scale."""
TRAINING_FACTOR, GLOBAL_TRAINING_FACTOR = 0.6, 1.0
"""The training points for each max(12 d, (d + 1)(d + 2)). A global run smooths over more."""
MIN_INTEGER_SIGMA = 0.25
_MAX_TRAINING_BASE = 300
_MAX_LOG_STRETCH = 0.3
_MAX_CONDITION_NUMBER = 1e12


class SearchDistribution:
    """The EDA's covariance learns from ranks, and from the surrogate's marginal likelihood.

    The likelihood is highest in the metric that makes the function most isotropic, and uses the
    values themselves. So it learns a valley's shape from fewer evaluations than ranks do.
    """

    def __init__(
        self,
        region: FeasibleRegion,
        archive: Archive,
        rng: np.random.Generator,
        mean: Array,
        sigma: Array,
        population: int,
        *,
        is_global: bool,
    ) -> None:
        self._region, self._archive, self._rng = region, archive, rng
        space, dim = region.space, region.space.dim
        config = EdaConfig.from_options(dim, DRIFT, "full", population, None)
        self.eda = IncrementalModel(space, config, rng, None, sigma)
        self.eda.mean, self.population = mean, population
        self.is_global = is_global
        self._hyperparameters = LocalHyperparameters()
        self._scale_rate = 0 if is_global else SCALE_RATE
        base = min(max(12 * dim, (dim + 1) * (dim + 2)), _MAX_TRAINING_BASE)
        self._training_count = int(
            base * (GLOBAL_TRAINING_FACTOR if is_global else TRAINING_FACTOR)
        )
        self._min_sigma = MIN_INTEGER_SIGMA * region.is_integer / space.unit
        self._tolerance = compute_sigma_tolerance(space, self.eda.sigma)
        self.scale(1.0)

    @property
    def has_collapsed(self) -> bool:
        """Whether the continuous inputs, or some direction, have no variance left."""
        eda, is_continuous = self.eda, ~self._region.is_integer
        is_narrow = eda.sigma <= self._tolerance + ROUNDING_RTOL * np.abs(eda.mean)
        if is_continuous.any() and is_narrow[is_continuous].all():
            return True
        return bool(np.linalg.cond(eda.root / eda.sigma) > _MAX_CONDITION_NUMBER)

    def sample_population(self) -> Array:
        """Return the points that `select` ranks."""
        return self._region.project(self.eda.sample())

    def sample_points(self, count: int) -> Array:
        """Return points outside the population."""
        steps = self._rng.standard_normal((count, len(self.eda.mean))) @ self.eda.root
        return self._region.project(self.eda.mean + steps)

    def select(self, fitness: Array, best_point: Array, best_value: float) -> None:
        """Update the EDA by the ranks of the population's `fitness`, or widen it on a plateau."""
        if fitness.min() == fitness.max() <= best_value:
            self.scale(2.0)
            return
        order = fitness.argsort(kind="stable")
        self.eda.update(Ranking(order, fitness[order], best_value, best_point))
        self.scale(1.0)

    def scale(self, factor: float) -> None:
        """Multiply σ by `factor`. An integer input keeps a chance to reach its neighbours."""
        self.eda.enlarge(factor)
        if self._min_sigma.any():
            self.eda.enlarge(np.maximum(self._min_sigma / self.eda.sigma, 1))

    @limit_blas_threads()
    def fit_model(self) -> LocalModel | None:
        """Return None unless at least three evaluations succeeded, with different values."""
        root = self.eda.root * math.sqrt(len(self.eda.mean))
        covariance = LocalCovariance(
            self.eda.mean, root, np.linalg.inv(root), self._hyperparameters
        )
        archive = self._archive
        rows = archive.find_nearest(self.eda.mean, covariance.inverse_root, self._training_count)
        values = archive.values[rows]
        if len(rows) < 3 or values.min() / 4 == values.max() / 4:
            return None
        return LocalModel(covariance, archive.points[rows], values)

    @limit_blas_threads()
    def adapt_to_model(self, model: LocalModel) -> None:
        """Take one step on the hyperparameters and the covariance, at a constant volume."""
        covariance, point_count = model.process.covariance, len(model.process.weights)
        step = compute_likelihood_step(model.process, model.signal_std)
        self._hyperparameters = step.hyperparameters
        # Scaling an input that is correlated with others would turn a narrow valley.
        inflations = (covariance.input_scales * np.linalg.norm(covariance.root, axis=0)) ** 2
        scales = (step.scale_gradient - step.scale_gradient.mean()) / inflations
        eigenvalues, axes = np.linalg.eigh((step.metric_gradient + step.metric_gradient.T) / 2)
        eigenvalues = (eigenvalues - eigenvalues.mean()) / max(
            point_count, self._training_count / 2
        )
        stretches, input_stretches = (
            np.exp(-np.clip(each, -_MAX_LOG_STRETCH, _MAX_LOG_STRETCH))
            for each in (METRIC_RATE * eigenvalues, self._scale_rate * scales / point_count)
        )
        self.eda.root = (axes * stretches) @ axes.T @ self.eda.root * input_stretches
        self.scale(1.0)
