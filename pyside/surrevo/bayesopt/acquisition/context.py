"""The contract of an acquisition function, and the state that all of them share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from surrevo.bayesopt.acquisition.feasibility import (
    PENALTY_SLOPE,
    FeasibilityProbability,
    Posteriors,
    compute_probability_penalty,
)
from surrevo.bayesopt.acquisition.normalization import ObjectiveNormalizer
from surrevo.bayesopt.acquisition.region import SearchRegion
from surrevo.bayesopt.models.constant import ConstantSurrogate, is_constant
from surrevo.bayesopt.models.formula import FormulaSurrogate
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.domain.perturbation import ConstrainedPerturbation
from surrevo.domain.problem import Problem
from surrevo.domain.search_space import SearchSpace
from surrevo.domain.trial_set import TrialSet
from surrevo.objective import Array

MIN_RELATIVE_SUCCESS_PROBABILITY = 0.95
"""A safe point has this fraction of the highest success probability among random points."""
MIN_RISKY_SUCCESS_PROBABILITY = 0.5
"""The same fraction for an exploring point that may risk a failure."""
MIN_PENDING_SUCCESS_PROBABILITY = 0.9
"""A pending point with less than this fraction is risky. The gap to the safe fraction allows for
rounding, and for refits of the classifier since the point was proposed."""
SUCCESS_EXPONENT = 6.0
"""A risky point's utility is weighted by this power of its relative success probability. A failure
does not lower the expected improvement near it, so the first power would keep failing there."""


class AcquisitionFunction(Protocol):
    def __call__(self, x: Array, /) -> Array:
        """Return a finite, unit-free value for each row of `x`, shape (n,). Higher is better.

        A point's value must not depend on the other rows.
        """


@dataclass(frozen=True, eq=False)
class AcquisitionContext:
    """Fitted models, applied to one problem and search space.

    Attributes:
        surrogates: By outcome name, with the problem's limits and perturbations.
        explore: Whether further batches will follow this one.
    """

    fitted: SurrogateSet
    problem: Problem
    space: SearchSpace
    region: SearchRegion
    surrogates: Mapping[str, CalibratedSurrogate]
    explore: bool

    @classmethod
    def create(
        cls,
        fitted: SurrogateSet,
        problem: Problem,
        space: SearchSpace,
        samples: Array,
        *,
        explore: bool,
    ) -> Self:
        """`samples` are random points of `space`."""
        region = SearchRegion(fitted.trials.encoding, np.array([space.low, space.high]), samples)
        perturbation = _build_perturbation(problem, space)
        surrogates: dict[str, CalibratedSurrogate] = {}
        for outcome in problem.outcomes:
            surrogate = fitted.surrogates[outcome.name]
            if surrogate.perturbations or problem.is_robust or outcome != surrogate.outcome:
                scenarios = surrogate.perturbations.without_nuisances(problem.known_nuisances)
                scenarios = scenarios.with_ranges(
                    problem.nuisance_ranges, problem.tolerances, perturbation
                )
                surrogate = replace(surrogate, outcome=outcome, perturbations=scenarios)
            if fitted.source_tasks:
                # A source task may know levels that only this problem names.
                features = replace(surrogate.features, parameters=problem.parameters)
                surrogate = replace(surrogate, features=features)
            objective = next((o for o in problem.objectives if o.outcome == outcome.name), None)
            is_only_required = outcome.name in problem.active_outcomes and not objective
            if is_only_required and is_constant(surrogate.observations):
                surrogate = ConstantSurrogate.from_surrogate(surrogate)
            elif isinstance(surrogate, FormulaSurrogate):
                surrogate = surrogate.with_problem(surrogates, objective)
            surrogates[outcome.name] = surrogate
        return cls(fitted, problem, space, region, surrogates, explore)

    @property
    def trials(self) -> TrialSet:
        return self.fitted.trials

    @cached_property
    def perturbation(self) -> ConstrainedPerturbation:
        return _build_perturbation(self.problem, self.space)

    @cached_property
    def normalizer(self) -> ObjectiveNormalizer:
        samples = self.region.samples if self.explore else None
        return ObjectiveNormalizer(self.trials, self.problem, self.surrogates, samples)

    @cached_property
    def feasibility(self) -> FeasibilityProbability:
        return FeasibilityProbability(
            self.problem.outcome_constraints,
            self.surrogates,
            self.fitted.failure_classifier,
        )

    @cached_property
    def approximation(self) -> Self:
        """This context with cheaper surrogates, for use inside a search."""
        surrogates = {name: each.to_approximate() for name, each in self.surrogates.items()}
        is_same = all(surrogates[name] is each for name, each in self.surrogates.items())
        return self if is_same else replace(self, surrogates=surrogates)

    def compute_posteriors(self, x: Array) -> Posteriors:
        """Return the posterior of each outcome with an objective or a constraint."""
        names = self.problem.active_outcomes
        return {name: self.surrogates[name].compute_posterior(x) for name in names}

    def normalize_posteriors(
        self, x: Array, posteriors: Posteriors, offsets: Mapping[str, Array]
    ) -> Array:
        """Return the normalised objectives, each mean moved toward better by its offset."""
        columns = [
            self.normalizer.normalize(each, posteriors[each.outcome].mean, offsets[each.outcome])
            for each in self.problem.objectives
        ]
        return self.normalizer.stack(x, columns)

    def predict_objectives(
        self, x: Array, std_multiplier: float = 0.0, min_probability: float = 0.5
    ) -> Array:
        """Return the normalised objectives of those points that are likely enough to be feasible.

        Args:
            std_multiplier: The number of latent stds by which each mean is moved toward better.
        """
        posteriors = self.compute_posteriors(x)
        offsets = {name: std_multiplier * each.latent_std for name, each in posteriors.items()}
        log_probability = self.feasibility.compute_log_constraints(posteriors, len(x))
        probability = np.exp(log_probability + self.feasibility.compute_log_success(x))
        return self.normalize_posteriors(x, posteriors, offsets)[probability >= min_probability]

    def compute_failure_penalty(self, x: Array, *, allows_risk: bool = False) -> Array | float:
        """Return −log P(success), plus a hinge that dominates all other penalties.

        Args:
            allows_risk: Whether to lower the hinge to `MIN_RISKY_SUCCESS_PROBABILITY`, and apply
                `SUCCESS_EXPONENT`. Only such points can locate the boundary of a failing region.
        """
        if not self.fitted.failure_classifier:
            return 0.0
        log_success = self.feasibility.compute_log_success(x)
        log_relative = log_success - self._max_log_success
        if allows_risk:
            minimum, exponent = MIN_RISKY_SUCCESS_PROBABILITY, SUCCESS_EXPONENT
        else:
            minimum, exponent = MIN_RELATIVE_SUCCESS_PROBABILITY, 1.0
        hinge = compute_probability_penalty(minimum, log_relative)
        return PENALTY_SLOPE * hinge - log_success - (exponent - 1) * np.minimum(log_relative, 0)

    def has_risky_point(self, x_pending: Array) -> bool:
        """Return whether any of `x_pending` is below `MIN_PENDING_SUCCESS_PROBABILITY`."""
        relative = np.exp(self.feasibility.compute_log_success(x_pending) - self._max_log_success)
        return bool((relative < MIN_PENDING_SUCCESS_PROBABILITY).any())

    @cached_property
    def _max_log_success(self) -> float:
        return float(self.feasibility.compute_log_success(self.region.samples).max())


def _build_perturbation(problem: Problem, space: SearchSpace) -> ConstrainedPerturbation:
    return ConstrainedPerturbation(list(problem.indices), space.constraints, space.derived)
