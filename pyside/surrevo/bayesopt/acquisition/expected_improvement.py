"""The acquisition functions for exploration, each weighted by the probability of feasibility."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.acquisition.feasibility import Posteriors, compute_probability_penalty
from surrevo.bayesopt.acquisition.hypervolume import Hypervolume, get_logistic_scale
from surrevo.bayesopt.models.applicability import THIN_DISTANCE
from surrevo.bayesopt.models.surrogate import Posterior
from surrevo.objective import Array

MIN_FEASIBILITY = 0.15
FANTASY_OFFSET_STDS = 0.4
"""Each pending trial is assumed to be this many stds worse than predicted, to spread a batch."""
STD_SCALE = 1.25
"""The multiplier of the latent std in a box space."""
LARGE_TRIAL_COUNT = 80
LOG_IMPROVEMENT_FLOOR = -10.0
"""Log improvements below this are compressed, so that they never outweigh a penalty."""


@dataclass(frozen=True, eq=False)
class ExplorationFunction(ABC):
    """A log utility plus the log probability of feasibility, given the pending points.

    Attributes:
        baseline: The normalised objectives to improve on, shape (k, m).
        x_pending: Shape (p, d).
    """

    context: AcquisitionContext
    baseline: Array
    x_pending: Array

    def __call__(self, x: Array) -> Array:
        context = self.context
        posteriors = {name: compute(x) for name, compute in self._posterior_functions.items()}
        log_probability = context.feasibility.compute_log_constraints(posteriors, len(x))
        penalty = compute_probability_penalty(MIN_FEASIBILITY, log_probability)
        penalty += context.compute_failure_penalty(x, allows_risk=self._allows_risk)
        if self._stays_near_data:
            distances = context.fitted.applicability.compute_distances(x)
            penalty += 5 * np.maximum(distances - THIN_DISTANCE, 0)
        return log_probability + self.compute_log_utility(x, posteriors) - penalty

    @abstractmethod
    def compute_log_utility(self, x: Array, posteriors: Posteriors) -> Array:
        """Return the log utility of each point if it is feasible, shape (n,)."""

    def compute_moments(self, x: Array, posteriors: Posteriors) -> tuple[Array, Array]:
        """Return the means and stds of the normalised objectives, each of shape (n, m)."""
        context, normalizer = self.context, self.context.normalizer
        std_scale = 1.0 if context.space.is_finite else STD_SCALE
        means, stds = [], np.zeros((len(x), context.problem.objective_count))
        for k, objective in enumerate(context.problem.objectives):
            posterior = posteriors[objective.outcome]
            mean, std = posterior.mean, posterior.conditioned_std
            offset = -FANTASY_OFFSET_STDS * posterior.fantasy_mean_shift
            means.append(normalizer.normalize(objective, mean, offset))
            stds[:, k] = std_scale * normalizer.normalize_std(objective, mean, std)
        return normalizer.stack(x, means), stds

    @cached_property
    def _allows_risk(self) -> bool:
        """One trial at a time may risk a failure, since several would tend to fail together."""
        context = self.context
        has_failures = context.fitted.failure_classifier is not None
        return has_failures and not context.has_risky_point(self.x_pending)

    @cached_property
    def _hypervolume(self) -> Hypervolume:
        return self.context.normalizer.build_hypervolume(self.baseline)

    @cached_property
    def _posterior_functions(self) -> dict[str, Callable[[Array], Posterior]]:
        names, surrogates = self.context.problem.active_outcomes, self.context.surrogates
        return {name: surrogates[name].condition_on_pending(self.x_pending) for name in names}

    @cached_property
    def _stays_near_data(self) -> bool:
        """Many trials outline the practical region, unless the bounds extend beyond them."""
        trials, space = self.context.trials, self.context.space
        if space.is_finite:
            return False
        is_free = space.high > space.low
        if len(trials.observed.unique_x) < max(LARGE_TRIAL_COUNT, 10 * int(is_free.sum())):
            return False
        is_inside = (space.low >= trials.x.min(axis=0)) & (space.high <= trials.x.max(axis=0))
        return bool(is_inside[is_free].all())


class LogExpectedImprovement(ExplorationFunction):
    """log E[max(0, f − best)] for one objective, with f logistic: log(s · softplus(z)).

    Here s is half the std, and z = (mean − best) / s. The logistic tail keeps a gradient far from
    the incumbent.
    """

    def compute_log_utility(self, x: Array, posteriors: Posteriors) -> Array:
        means, stds = self.compute_moments(x, posteriors)
        scale = get_logistic_scale(stds[:, 0])
        z = (means[:, 0] - self.baseline.max(initial=0)) / scale
        # Below −30, softplus(z) equals exp(z) to double precision.
        log_softplus = np.log(np.logaddexp(0, np.maximum(z, -30))) + np.minimum(z + 30, 0)
        return compress_log_improvement(np.log(scale) + log_softplus)


class LogEHVI(ExplorationFunction):
    """The approximate log expected hypervolume improvement, for several objectives."""

    def compute_log_utility(self, x: Array, posteriors: Posteriors) -> Array:
        means, stds = self.compute_moments(x, posteriors)
        return compress_log_improvement(
            self._hypervolume.compute_log_expected_improvement(means, stds)
        )


class UncertaintySampling(ExplorationFunction):
    """The log of the active outcomes' summed stds.

    If the only objective is a known cost, its log improvement is added: all that is left to learn
    then is where the feasible region is cheap.
    """

    def compute_log_utility(self, x: Array, posteriors: Posteriors) -> Array:
        utility: Array = np.log(
            np.sum([each.conditioned_std for each in posteriors.values()], 0) + 1e-9
        )
        if self.context.problem.objectives or not self.context.problem.cost:
            return utility
        costs = self.context.normalizer.stack(x, [])
        return utility + self._hypervolume.compute_log_improvement(costs)


def compress_log_improvement(values: Array) -> Array:
    """Return `values`, with the part below `LOG_IMPROVEMENT_FLOOR` on a logarithmic scale."""
    deficit = np.maximum(LOG_IMPROVEMENT_FLOOR - values, 0)
    return np.maximum(values, LOG_IMPROVEMENT_FLOOR) - np.log1p(deficit)
