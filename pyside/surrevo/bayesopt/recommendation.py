"""The options and the result of one request for points."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from surrevo.bayesopt.acquisition.confidence_bound import FINAL_MIN_CHANCE
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.acquisition.selection import DEFAULT_METHOD
from surrevo.domain.problem import Problem
from surrevo.domain.trial import Purpose
from surrevo.objective import Array


class Convergence(Enum):
    """How far the search has converged."""

    NONE = auto()
    LOCAL = auto()
    """The models expect no improvement, but a large region has no trial."""
    GLOBAL = auto()


@dataclass(frozen=True)
class RecommendOptions:
    """The options of the same names: see `surrevo.config.options`."""

    explore: bool = True
    method: str = DEFAULT_METHOD
    min_chance: float | None = None
    seed: int = 0

    def get_min_chance(self, problem: Problem) -> float | None:
        """Return the least probability of feasibility of a best bet, if there is one.

        A final batch has a default, which yields to the probabilities that requirements state.
        """
        if self.min_chance or self.explore:
            return self.min_chance
        binary_names = {outcome.name for outcome in problem.outcomes if outcome.is_binary}
        stated = [
            each.required_probability
            for each in problem.outcome_constraints
            if each.outcome in binary_names and each.required_probability
        ]
        has_others = len(stated) < len(problem.outcome_constraints) or not stated
        return math.prod(stated) * (FINAL_MIN_CHANCE if has_others else 1)


@dataclass(frozen=True, eq=False)
class Recommendation:
    """Proposed points.

    Attributes:
        x: Shape (n, d). There are fewer rows than requested if the space has no more.
        purposes: One for each point.
        context: The models that selected the points. None for an initial design.
        is_exhausted: Whether the unobserved points ran out.
        is_refined: Whether the first point is a clear gain from a small change to a known one.
        unmodelled_outcomes: Those with an objective or a constraint that had too few values.
        convergence: It is assessed only if the batch was requested with `explore`.
        min_chance: The option, if it was given.
    """

    x: Array
    purposes: list[Purpose]
    context: AcquisitionContext | None = None
    is_exhausted: bool = False
    is_refined: bool = False
    unmodelled_outcomes: tuple[str, ...] = ()
    convergence: Convergence = Convergence.NONE
    min_chance: float | None = None
