"""An optimisation problem. It holds no data."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrevo.arrays import Mask
from surrevo.domain.constraint import Constraint
from surrevo.domain.derived import DerivedParameter
from surrevo.domain.objective import Cost, Objective, OutcomeConstraint
from surrevo.domain.outcome import Outcome
from surrevo.domain.parameter import NUISANCE_MESSAGE, Parameter
from surrevo.domain.precision import is_on_grid
from surrevo.errors import InputError
from surrevo.objective import Array

MAX_OBJECTIVES = 8
MAX_OUTCOMES = 12


@dataclass(frozen=True, eq=False)
class Problem:
    """What to optimise, over which parameters, and under which constraints.

    Attributes:
        parameters: One for each column of a point, including the derived ones and nuisances.
        cost: A further objective, which is known.
        constraints: On the parameters, besides the limits that each carries itself.
        derived: The parameters that are computed from others, each after its sources.
        outcome_constraint_texts: The outcome constraints as the user wrote them.

    Raises:
        InputError: If a name is duplicated or unknown, the parts contradict each other, or they
            exceed a limit.
    """

    parameters: tuple[Parameter, ...]
    outcomes: tuple[Outcome, ...]
    objectives: tuple[Objective, ...] = ()
    outcome_constraints: tuple[OutcomeConstraint, ...] = ()
    cost: Cost | None = None
    constraints: tuple[Constraint, ...] = ()
    derived: tuple[DerivedParameter, ...] = ()
    outcome_constraint_texts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._check_names()
        names = [objective.outcome for objective in self.objectives]
        for name in names:
            if names.count(name) > 1:
                message = f"{name!r} has two goals; give exactly one for each result"
                raise InputError(message, column=name)
        if self.objective_count > MAX_OBJECTIVES:
            message = f"there are {self.objective_count} goals; the limit is {MAX_OBJECTIVES}"
            raise InputError(message, value=self.objective_count)
        for constraint in self.constraints:
            for name in sorted(constraint.names):
                if self.get_parameter(name).is_nuisance:
                    message, text = f"{name!r} {NUISANCE_MESSAGE}", constraint.text
                    raise InputError(message, option="constraints", column=name, value=text)
        for derived in self.derived:
            if self.get_parameter(derived.name).tolerance is not None:
                raise InputError(
                    f"tolerance: {derived.name!r} is a derived parameter; set tolerance on its "
                    f"inputs {derived.sources}",
                    option="tolerance",
                    column=derived.name,
                )

    @cached_property
    def indices(self) -> dict[str, int]:
        """The column of each parameter in a point."""
        return {parameter.name: j for j, parameter in enumerate(self.parameters)}

    @property
    def objective_count(self) -> int:
        """The number of objectives, including the cost."""
        return len(self.objectives) + (self.cost is not None)

    @cached_property
    def active_outcomes(self) -> list[str]:
        """The outcomes with an objective, and then those with only a constraint."""
        names = [objective.outcome for objective in self.objectives]
        names += [constraint.outcome for constraint in self.outcome_constraints]
        return list(dict.fromkeys(names))

    @cached_property
    def shared_indices(self) -> list[int]:
        """The columns that have one value throughout a batch."""
        return [j for j, parameter in enumerate(self.parameters) if parameter.is_shared]

    @cached_property
    def known_nuisances(self) -> list[int]:
        """The columns of the nuisances whose value is given."""
        parameters = enumerate(self.parameters)
        return [j for j, p in parameters if p.is_nuisance and p.fixed_value is not None]

    @cached_property
    def nuisance_ranges(self) -> dict[int, tuple[float, float]]:
        """By column, the range of each nuisance over which a point must perform."""
        return {
            j: parameter.search_range
            for j, parameter in enumerate(self.parameters)
            if parameter.is_nuisance and parameter.bounds and parameter.fixed_value is None
        }

    @cached_property
    def tolerances(self) -> dict[int, float]:
        """By column."""
        return {j: p.tolerance for j, p in enumerate(self.parameters) if p.tolerance is not None}

    @property
    def is_robust(self) -> bool:
        return bool(self.nuisance_ranges or self.tolerances)

    def get_parameter(self, name: str) -> Parameter:
        return self.parameters[self.indices[name]]

    def is_allowed(self, x: Array) -> Mask:
        """Return which points of `x`, shape (n, d), satisfy the declared limits and constraints."""
        values = dict(zip(self.indices, x.T, strict=True))
        is_allowed = np.ones(len(x), bool)
        for constraint in self._all_constraints:
            is_allowed &= constraint.compute_violation(values) == 0
        for parameter in self.parameters:
            if parameter.step and parameter.fixed_value is None:
                is_allowed &= is_on_grid(
                    values[parameter.name], parameter.step, parameter.step_origin
                )
        return is_allowed

    def keep_outcomes(self, names: list[str]) -> Self:
        """Return it without the other outcomes, and without their objectives and constraints."""
        if len(names) == len(self.outcomes):
            return self
        return replace(
            self,
            outcomes=tuple(outcome for outcome in self.outcomes if outcome.name in names),
            objectives=tuple(each for each in self.objectives if each.outcome in names),
            outcome_constraints=tuple(c for c in self.outcome_constraints if c.outcome in names),
        )

    def _check_names(self) -> None:
        """Raise `InputError` for a duplicate parameter name, or a reference to an unknown name."""
        for j, parameter in enumerate(self.parameters):
            if self.indices[name := parameter.name] != j:
                raise InputError(f"two parameters are named {name!r}", column=name)
        outcome_names = {outcome.name for outcome in self.outcomes}
        for name in self.active_outcomes:
            if name not in outcome_names:
                message = f"an objective or outcome constraint names the unknown outcome {name!r}"
                raise InputError(message, column=name)
        for constraint in self.constraints:
            if unknown := constraint.names - self.indices.keys():
                name, text = min(unknown), constraint.text
                message = f"the constraint {text!r} names the unknown parameter {name!r}"
                raise InputError(message, option="constraints", column=name, value=text)
        for derived in self.derived:
            if unknown := {derived.name, *derived.sources} - self.indices.keys():
                name = min(unknown)
                message = f"the formula of {derived.name!r} names the unknown parameter {name!r}"
                raise InputError(message, option="derived", column=name)

    @cached_property
    def _all_constraints(self) -> list[Constraint]:
        limits = [limit for parameter in self.parameters for limit in parameter.build_constraints()]
        return [*self.constraints, *limits]


def check_outcome_count(count: int) -> None:
    """Raise `InputError` if `count` measured outcomes are more than can be modelled."""
    if count > MAX_OUTCOMES:
        message = f"there are {count} results; the limit is {MAX_OUTCOMES}"
        raise InputError(message, option="results", value=count)
