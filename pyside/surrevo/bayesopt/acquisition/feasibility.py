"""The probability that a trial succeeds and satisfies the outcome constraints."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
from scipy.special import ndtri_exp

from surrevo.bayesopt.models.constant import ConstantSurrogate, is_constant
from surrevo.bayesopt.models.failure import FailureClassifier
from surrevo.bayesopt.models.formula import FormulaPosterior, FormulaSurrogate, draw_measurements
from surrevo.bayesopt.models.prediction import (
    compute_log_interval_probability,
    compute_required_score,
)
from surrevo.bayesopt.models.propagation import compute_log_nonnegative_probability, compute_margins
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate, Posterior
from surrevo.domain.objective import OutcomeConstraint
from surrevo.objective import Array

LATENT_NOISE_FRACTION = 0.3
"""The fraction of the noise and of the selection bias that counts in `compute_conservative`."""
PENALTY_SLOPE = 100.0
DRAW_COUNT, SCENARIO_DRAW_COUNT = 192, 48
"""The draws of a formula's components at each point, and for each scenario if there are several."""
SHORTFALL_SLOPE, SCORE_MARGIN = 10.0, 0.05
"""The conservative log probability falls by this slope per unit of normal score, from this margin
above a binary outcome's required probability."""

type Posteriors = Mapping[str, Posterior]
"""By outcome name, at the same points."""
type Adjustment = Callable[[CalibratedSurrogate, Posterior], Posterior]
"""Returns a measured outcome's posterior with the stds under which a constraint is judged."""


@dataclass(frozen=True, eq=False)
class FeasibilityProbability:
    """log P(a trial does not fail, and one new measurement satisfies every constraint).

    Measured outcomes are independent given the scenario, and scenarios are averaged. Constraints
    on formulas and on their components are evaluated jointly, on the same draws.
    """

    constraints: Sequence[OutcomeConstraint]
    surrogates: Mapping[str, CalibratedSurrogate]
    failure_classifier: FailureClassifier | None

    def __call__(self, x: Array) -> Array:
        names = [constraint.outcome for constraint in self.constraints]
        posteriors = {name: self.surrogates[name].compute_posterior(x) for name in names}
        return self.compute_log_constraints(posteriors, len(x)) + self.compute_log_success(x)

    def compute_log_success(self, x: Array) -> Array:
        """Return log P(the trial does not fail), shape (n,)."""
        if not (classifier := self.failure_classifier) or not len(x):
            return np.zeros(len(x))
        scenarios = next(iter(self.surrogates.values())).perturbations
        scenarios = scenarios.without_nuisances(np.flatnonzero(classifier.encoding.is_block))
        by_scenario = classifier.compute_log_success_probability(scenarios.expand(x))
        return _compute_log_mean(by_scenario.reshape(len(x), -1))

    def compute_log_constraints(
        self, posteriors: Posteriors, point_count: int, bias_fraction: float = 1.0
    ) -> Array:
        """Return log P(every constraint holds | the trial does not fail), shape (n,)."""
        return self._compute_log_probability(
            self.constraints,
            posteriors,
            point_count,
            lambda surrogate, each: surrogate.inflate_for_selection_bias(each, bias_fraction),
        )

    def compute_conservative(self, posteriors: Posteriors, extrapolation: Array) -> Array:
        """Return a pessimistic log probability that the latent outcomes satisfy the constraints.

        It is the smaller of those with and without the latent std, so uncertainty lowers a high
        probability and never raises a low one. A constraint that a constant outcome satisfies
        counts as certain, and so does a binary outcome that has its required probability.

        Args:
            extrapolation: For each point, the multiple of its total error to add to its std.
        """
        count, constraints = len(extrapolation), []
        shortfall = np.zeros(count)
        for constraint in self.constraints:
            surrogate = self.surrogates[constraint.outcome]
            if surrogate.outcome.is_binary and constraint.required_probability:
                shortfall += self._compute_shortfall(constraint, posteriors, count)
            elif not (isinstance(surrogate, ConstantSurrogate) and surrogate.satisfies(constraint)):
                constraints.append(constraint)
        if not constraints:
            return -SHORTFALL_SLOPE * shortfall

        def adjust(surrogate: CalibratedSurrogate, posterior: Posterior, weight: int) -> Posterior:
            added_std = extrapolation * np.hypot(posterior.latent_std, surrogate.calibration.rmse)
            posterior = posterior._replace(
                latent_std=weight * np.hypot(posterior.latent_std, added_std),
                noise_std=LATENT_NOISE_FRACTION * posterior.noise_std,
            )
            return surrogate.inflate_for_selection_bias(posterior, LATENT_NOISE_FRACTION)

        uncertain, certain = (
            self._compute_log_probability(constraints, posteriors, count, partial(adjust, weight=w))
            for w in (1, 0)
        )
        return np.minimum(uncertain, certain) - SHORTFALL_SLOPE * shortfall

    def _compute_shortfall(
        self, constraint: OutcomeConstraint, posteriors: Posteriors, point_count: int
    ) -> Array:
        """Return by how many normal scores a binary outcome misses its required probability."""
        alone = replace(self, constraints=(constraint,))
        log_probability = np.minimum(alone.compute_log_constraints(posteriors, point_count), -1e-15)
        surrogate = self.surrogates[constraint.outcome]
        required = compute_required_score(surrogate, constraint.required_probability)
        return np.maximum(required + SCORE_MARGIN - ndtri_exp(log_probability), 0)

    def _compute_log_probability(
        self,
        constraints: Sequence[OutcomeConstraint],
        posteriors: Posteriors,
        point_count: int,
        adjust: Adjustment,
    ) -> Array:
        if not point_count:
            return np.zeros(0)
        log_probability, joint = self._compute_log_formulas(constraints, posteriors, adjust)
        log_probability = np.zeros((point_count, 1)) + log_probability
        for constraint in [each for each in constraints if each not in joint]:
            surrogate, posterior = self.surrogates[name := constraint.outcome], posteriors[name]
            if isinstance(surrogate, ConstantSurrogate):
                own = surrogate.compute_log_probability(constraint, posterior)
            else:
                own = compute_log_interval_probability(
                    surrogate, adjust(surrogate, posterior), constraint.low, constraint.high
                )
            log_probability = log_probability + np.maximum(own, -1e9)
        if log_probability.shape[1] == 1:
            return log_probability[:, 0]
        # The complement is accurate where the probability is close to 1.
        complement = -np.expm1(log_probability).mean(axis=1)
        near_one = np.log1p(-np.minimum(complement, 0.5))
        return np.where(complement < 0.5, near_one, _compute_log_mean(log_probability))

    def _compute_log_formulas(
        self, constraints: Sequence[OutcomeConstraint], posteriors: Posteriors, adjust: Adjustment
    ) -> tuple[Array | float, list[OutcomeConstraint]]:
        """Return the joint log probability by scenario, and the constraints that it covers.

        Those are the constraints on formulas, and on their continuous components.
        """
        formulas = {}
        components: dict[str, CalibratedSurrogate] = {}
        adjusted: dict[str, Posterior] = {}
        for constraint in sorted(constraints, key=lambda each: each.outcome):
            surrogate, posterior = self.surrogates[name := constraint.outcome], posteriors[name]
            if not (
                isinstance(surrogate, FormulaSurrogate) and isinstance(posterior, FormulaPosterior)
            ):
                continue
            if posterior.x is not None:
                formulas[constraint] = partial(surrogate.evaluate_draws, posterior.x)
                components |= surrogate.components
                adjusted |= posterior.components
        if not formulas:
            return 0.0, []
        adjusted = {name: adjust(each, adjusted[name]) for name, each in components.items()}
        has_scenarios = any(each.perturbations for each in components.values())
        count = SCENARIO_DRAW_COUNT if has_scenarios else DRAW_COUNT
        draws = draw_measurements(components, adjusted, count)
        margins = {
            each: compute_margins(each, evaluate(draws)) for each, evaluate in formulas.items()
        }
        for constraint in [each for each in constraints if each.outcome in components]:
            component = components[constraint.outcome]
            if not (component.outcome.is_binary or is_constant(component.observations)):
                margins[constraint] = compute_margins(constraint, draws[constraint.outcome])
        smallest = reduce(np.minimum, margins.values())
        return compute_log_nonnegative_probability(smallest), list(margins)


def compute_probability_penalty(min_probability: float, log_probabilities: Array) -> Array:
    """Return a steep hinge penalty on the log probabilities that are below `min_probability`."""
    return PENALTY_SLOPE * np.maximum(np.log(min_probability) - log_probabilities, 0)


def _compute_log_mean(log_values: Array) -> Array:
    return np.logaddexp.reduce(log_values, axis=1) - np.log(log_values.shape[1])
