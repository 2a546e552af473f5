"""One run of the surrogate-assisted EDA, from its start to its convergence.

An iteration fits the surrogate and evaluates its minimiser. If that improves as predicted, the
mean moves there, as in a trust-region method. Otherwise the EDA takes a generation, of which only
enough points are evaluated for the surrogate to rank the rest (Hansen, 2019).
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from surrevo.arrays import Mask
from surrevo.eda.stagnation import MIN_RANGE_TO_GAP_RATIO, StagnationDetector
from surrevo.objective import Array
from surrevo.optimize.constraints import INFEASIBLE_FITNESS, penalize_violations
from surrevo.optimize.surrogate_eda.distribution import SearchDistribution
from surrevo.optimize.surrogate_eda.evaluator import BatchEvaluator
from surrevo.optimize.surrogate_eda.model import LocalModel
from surrevo.optimize.surrogate_eda.trust_region import minimize_mean
from surrevo.threads import limit_blas_threads

GREEDY_EVALUATIONS = 12
"""For this many evaluations per input, the surrogate is used without validation."""
MIN_RANKING_CORRELATION = 0.7
"""Below this Kendall's τ, more of the population is evaluated."""
MIN_STEP_CORRELATION, GLOBAL_MIN_STEP_CORRELATION = 0.6, 0.8
"""Below this τ, the minimiser moves neither the mean nor σ, so that a rugged run stays global."""
MAX_GREEDY_STEPS, MIN_GAIN_RATIO = 2, 0.3
"""So many successive steps replace a generation, if they gain this share of the prediction."""
MEAN_SHIFT = 0.7
"""After a generation, the mean moves this share of the way to an improving minimiser."""
GREEDY_SIGMA_EXPONENT, SIGMA_EXPONENT = 0.5, 0.3
"""An improving step of length s multiplies σ by (s / `_NEUTRAL_STEP`) to this power."""
LOWER_BOUND_STDS = 0.5
BATCH_STEP_FACTOR, BATCH_CONTRACTION = 2.5, 0.5
SUFFICIENT_BATCH_SAMPLES = 3
"""After a batch with this many points beside the minimiser, another minimiser gains the most."""
SAME_OPTIMUM_DISTANCE = 0.01
"""A narrow run this close to an earlier run's optimum ends, in shares of each input's range."""
_NEUTRAL_STEP = 0.5
_VALIDATION_COUNT = 10
_WARMUP_GENERATIONS, _WARMUP_STEPS = 3, 3
_VALUE_TOLERANCE = 1e-12
_MIN_STEP = 1e-6
_BACKTRACKING_FRACTIONS = np.array([1, 0.999, 0.9, 0.7, 0.5, 0.3, 0.15, 0.05])


class SurrogateRun:
    """`best_value` is a penalty while the run has no feasible point.

    Args:
        optima: The best point and value of each earlier run.
    """

    def __init__(
        self,
        evaluator: BatchEvaluator,
        distribution: SearchDistribution,
        optima: Sequence[tuple[Array, float]],
    ) -> None:
        self._evaluator, self._distribution, self._optima = evaluator, distribution, optima
        self._region, self._archive = evaluator.region, evaluator.archive
        self._dim = dim = self._region.space.dim
        self._stagnation = StagnationDetector(dim, distribution.population)
        self._recent_values: deque[float] = deque(maxlen=2 * dim + 5)
        self.generation = self._greedy_step_count = 0
        self.best_point = self._region.project(distribution.eda.mean[None])[0]
        self.best_value = math.inf

    def search(self, initial_points: Array) -> None:
        self._evaluate_points(initial_points)
        while not self._has_converged():
            if model := self._update_model():
                self._take_assisted_step(model)
            else:
                population = self._distribution.sample_population()
                self._finish_generation(self._evaluate_points(population))

    def _update_model(self) -> LocalModel | None:
        for _ in range(_WARMUP_STEPS if self.generation < _WARMUP_GENERATIONS else 1):
            if model := self._distribution.fit_model():
                self._distribution.adapt_to_model(model)
        return model

    def _take_assisted_step(self, model: LocalModel) -> None:
        distribution, covariance = self._distribution, model.process.covariance
        start, start_value = self.best_point, self.best_value
        population = distribution.sample_population()
        batch = self._extend_batch(model, self._propose_minimizer(model), population)
        self._evaluate_points(batch)
        point, value = self.best_point, self.best_value
        is_improved = value < start_value and self._can_follow(model)
        if is_improved and self._greedy_step_count < MAX_GREEDY_STEPS:
            predicted = model.process.predict(np.array([start, point]))
            actual = model.transform_values(np.array([start_value, value]))
            if actual[0] - actual[1] > MIN_GAIN_RATIO * (predicted[0] - predicted[1]):
                length = np.linalg.norm((point - start) @ covariance.inverse_root)
                distribution.eda.mean = point
                distribution.scale(
                    np.clip((length / _NEUTRAL_STEP) ** GREEDY_SIGMA_EXPONENT, 0.6, 2)
                )
                self._greedy_step_count += 1
                return
        self._finish_generation(self._estimate_fitness(model, population, len(batch[1:])))
        if is_improved:
            eda, length = distribution.eda, np.linalg.norm(covariance.whiten(point))
            eda.mean = eda.mean + MEAN_SHIFT * (point - eda.mean)
            distribution.scale(np.clip(length / _NEUTRAL_STEP, 0.3, 2) ** SIGMA_EXPONENT)

    def _extend_batch(self, model: LocalModel, minimizer: Array, population: Array) -> Array:
        """Fill a batch with a longer step, and the population contracted around `minimizer`."""
        batch_size, project = self._evaluator.batch_size, self._region.project
        if batch_size == 1 or not len(minimizer):
            return minimizer
        longer = project(self.best_point + BATCH_STEP_FACTOR * (minimizer - self.best_point))
        longer = longer[self._is_admissible(model, longer) & (batch_size > 2)]
        nearby = project(minimizer + BATCH_CONTRACTION * (population - self._distribution.eda.mean))
        batch = np.vstack([minimizer, longer, self._sort_candidates(model, nearby)])
        return self._archive.select_new(batch)[:batch_size]

    @limit_blas_threads()
    def _propose_minimizer(self, model: LocalModel) -> Array:
        """Return the minimiser, moved back until it is admissible: shape (1, d), or (0, d)."""
        start, process = self.best_point, model.process
        target = minimize_mean(process, self._region, start)
        path = self._region.project(target + np.outer(1 - _BACKTRACKING_FRACTIONS, start - target))
        point = self._archive.select_new(path[self._is_admissible(model, path)][:1])
        steps = (process.inducing_points - point[:, None]) @ process.covariance.inverse_root
        return point[np.vecdot(steps, steps).min(axis=1) > _MIN_STEP**2]

    def _estimate_fitness(self, model: LocalModel, population: Array, known_count: int) -> Array:
        """Evaluate the most promising points until the surrogate ranks well, and predict the rest.

        Args:
            known_count: The number of points beside the minimiser that were just evaluated.
        """
        batch_size = self._evaluator.batch_size
        if known_count:
            model = self._distribution.fit_model() or model
        threshold = MIN_RANKING_CORRELATION if known_count < SUFFICIENT_BATCH_SAMPLES else -1
        while not (known_count and self._is_accurate(model, known_count, threshold)):
            count = math.ceil(max(1, known_count // 2) / batch_size) * batch_size
            if not len(batch := self._sort_candidates(model, population)[:count]):
                break
            self._evaluate_points(batch)
            known_count += len(batch)
            model = self._distribution.fit_model() or model
        values = self._archive.get_values(population)
        violations = self._region.compute_violations(population)
        will_fail = self._predict_failures(model, population)
        if np.isnan(values[(violations == 0) & ~will_fail]).any():
            values = model.process.predict(population)
        values[will_fail] = math.inf
        values[violations > 0] = penalize_violations(violations[violations > 0])
        return values

    def _sort_candidates(self, model: LocalModel, population: Array) -> Array:
        """Return the new, admissible points of `population`, by their lower confidence bound."""
        points = self._archive.select_new(population[self._is_admissible(model, population)])
        if not len(points):
            return points
        return points[model.compute_lower_bounds(points, LOWER_BOUND_STDS).argsort(kind="stable")]

    def _is_admissible(self, model: LocalModel, points: Array) -> Mask:
        is_feasible = self._region.compute_violations(points) == 0
        return is_feasible & ~self._predict_failures(model, points)

    def _predict_failures(self, model: LocalModel, points: Array) -> Mask:
        return self._archive.predict_failures(points, model.process.covariance.inverse_root)

    def _can_follow(self, model: LocalModel) -> bool:
        threshold = (
            GLOBAL_MIN_STEP_CORRELATION if self._distribution.is_global else MIN_STEP_CORRELATION
        )
        return self._is_accurate(model, 0, threshold)

    def _is_accurate(self, model: LocalModel, new_count: int, threshold: float) -> bool:
        if self._archive.evaluation_count < GREEDY_EVALUATIONS * self._dim:
            return True
        count = max(_VALIDATION_COUNT, round(1.2 * new_count))
        return model.compute_rank_correlation(count) >= threshold

    def _evaluate_points(self, points: Array) -> Array:
        is_new = np.isnan(self._archive.get_values(points))
        values = self._evaluator.evaluate_points(points, self._distribution.sample_points)
        self._recent_values.extend(values[is_new & (values < INFEASIBLE_FITNESS)].tolist())
        if len(values) and values.min() < self.best_value:
            self.best_point, self.best_value = points[values.argmin()], float(values.min())
        return values

    def _finish_generation(self, fitness: Array) -> None:
        self._distribution.select(fitness, self.best_point, self.best_value)
        self._stagnation.record(self.best_value, self._compute_recent_median())
        self.generation, self._greedy_step_count = self.generation + 1, 0

    def _compute_recent_median(self) -> float:
        values = sorted(self._recent_values)
        return values[len(values) // 2] if values else math.inf

    def _has_converged(self) -> bool:
        """Whether a restart has better prospects than this run."""
        if not self.generation:
            return False
        if (
            self._stagnation.is_stalled
            or self._distribution.has_collapsed
            or self._is_repeating_optimum()
        ):
            return True
        best, values = self.best_value, self._recent_values
        gap = best - min((value for _, value in self._optima), default=best)
        tolerance = max(_VALUE_TOLERANCE * abs(best), MIN_RANGE_TO_GAP_RATIO * gap)
        return len(values) == values.maxlen and self._compute_recent_median() - best <= tolerance

    def _is_repeating_optimum(self) -> bool:
        """Whether the run has narrowed around an earlier run's optimum, and is no better."""
        distances = SAME_OPTIMUM_DISTANCE * self._region.space.width
        return bool((self._distribution.eda.sigma < 5 * distances).all()) and any(
            value <= self.best_value and (np.abs(point - self.best_point) < distances).all()
            for point, value in self._optima
        )
