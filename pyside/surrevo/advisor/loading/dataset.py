"""The trials of a table, with how the table was interpreted."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from surrevo.advisor.loading.times import TimeScale
from surrevo.advisor.setup import Setup
from surrevo.advisor.table.notation import Notation
from surrevo.config.derived import parse_derived_parameters
from surrevo.config.parser import parse_constraints
from surrevo.config.problem import MAX_CONSTRAINTS
from surrevo.config.schema import ColumnSchema
from surrevo.domain.derived import DerivedParameter
from surrevo.domain.space_builder import InferredConstraints, ParsedConstraint
from surrevo.domain.trial_set import TrialSet
from surrevo.errors import InputError, error_context

MAX_INFERRED_CONSTRAINTS = MAX_CONSTRAINTS**2


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(TrialSet):
    """A `TrialSet` whose trial numbers are the user's row numbers.

    Attributes:
        decisions: Sentences on what was decided about the table, which the user should check.
        warnings, notes: Further sentences, more and less urgent.
        time_scale: What `times` count.
    """

    setup: Setup
    decisions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    notation: Notation = field(default_factory=Notation)
    time_scale: TimeScale | None = None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """All of the table's columns, so that names and positions keep their meaning."""
        return tuple(self.setup.roles)

    @cached_property
    def nuisance_names(self) -> list[str]:
        """In the table's order."""
        return self.setup.columns("nuisance")

    @cached_property
    def table_order(self) -> list[int]:
        """The parameters' indices, from left to right in the table."""
        return np.argsort([self.columns.index(name) for name in self.names]).tolist()

    @cached_property
    def schema(self) -> ColumnSchema:
        names = [*self.names, *(outcome.name for outcome in self.outcomes)]
        magnitudes = np.fmax.reduce(np.abs(np.hstack([self.x, self.y])), initial=0).tolist()
        by_name = dict(zip(names, magnitudes, strict=True))
        return ColumnSchema(self.columns, self.parameters, self.outcomes, by_name)

    @cached_property
    def derived(self) -> list[DerivedParameter]:
        values = dict(zip(self.names, self.x.T, strict=True))
        return parse_derived_parameters(self.setup.options.get("derived", {}), self.schema, values)

    @cached_property
    def inferred(self) -> InferredConstraints:
        # The rounding of the optimiser's own proposals is no evidence of the user's grid.
        x = self.x[~np.isin(self.numbers, list(self.purposes))]
        observed = dict(zip(self.names, map(np.unique, x.T), strict=True)) if len(x) else {}
        return InferredConstraints(
            observed, self._parse_rules("rules"), self._parse_rules("soft_rules")
        )

    def _parse_rules(self, keyword: str) -> list[ParsedConstraint]:
        if len(texts := self.setup.options.get(keyword, ())) > MAX_INFERRED_CONSTRAINTS:
            message = f"{keyword} has {len(texts):,}; the limit is {MAX_INFERRED_CONSTRAINTS:,}"
            raise InputError(message, option=keyword)
        constraints: list[ParsedConstraint] = []
        for text in texts:
            with error_context(option=keyword, value=text):
                for constraint in parse_constraints(text, self.schema):
                    for name in constraint.names:
                        self.schema.find_parameter(name)
                    description = self.setup.reason(keyword, text) or constraint.text
                    constraints.append(replace(constraint, text=description))
        return constraints
