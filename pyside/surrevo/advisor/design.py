"""`design`: runs that are planned without a model of the results, rounded for the bench."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
import pandas as pd

from surrevo.advisor.existing_runs import ExistingRuns, read_existing_runs
from surrevo.advisor.history import read_history
from surrevo.advisor.loading.descriptors import list_described_levels, load_descriptors
from surrevo.advisor.loading.matching import TargetSchema
from surrevo.advisor.presentation.tables import append_columns
from surrevo.arrays import Mask
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.config.declared_problem import list_label_categories, parse_declared_problem
from surrevo.config.merging import merge_options
from surrevo.config.options import (
    DEFAULT_DESIGN_SIZE,
    DesignKeywords,
    check_keywords,
    get_option,
    parse_scalars,
)
from surrevo.config.schema import key_by_column
from surrevo.doe.batches import DesignOptions, build_centers
from surrevo.doe.diagnostics import compute_diagnostics
from surrevo.doe.factors import has_only_two_level_factors
from surrevo.doe.kinds import DesignKind
from surrevo.doe.optimal import OptimalDesigner
from surrevo.doe.region import DesignRegion
from surrevo.doe.steps import add_midpoints, refine_constrained_steps
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.discretization import UNOBSERVED_STEP_COUNT, Rounding
from surrevo.domain.outcome import Outcome
from surrevo.domain.parameter import Parameter, to_frame
from surrevo.domain.problem import Problem
from surrevo.domain.space_builder import InferredConstraints
from surrevo.domain.trial_set import TrialSet
from surrevo.errors import InputError, error_context
from surrevo.feasibility.spaces import build_feasible_space
from surrevo.formatting import format_list
from surrevo.objective import Array
from surrevo.optimize.optimizer import Optimizer
from surrevo.threads import limit_blas_threads

RUNS_PER_FACTOR = 2
"""A space-filling design has by default this many runs for each input, and for the mean."""


def design(**options: Unpack[DesignKeywords]) -> pd.DataFrame:
    """Plan experiments without a model: the first ones, or more that extend `existing` runs.

    Args:
        **options: Each input takes `bounds`, `levels`, a `fixed` value or a `derived` formula.
            `steps`, `integers`, `categories`, `constraints` and `same` are as in `suggest`. Of the
            `count` runs, `repeats` replicate another and `center` lie at the centre. `same` holds
            within each of the `batches`. With `history` and a goal, half are what the history
            suggests. `kind` is "space-filling", "screening" (for main effects) or "quadratic".
            By default it is screening if every input has two levels, and else space-filling.
            `existing` is a table of earlier runs, which the `count` new ones complement.

    Returns:
        A row for each run, with an empty column for each of the `results`. `attrs["diagnostics"]`
        describes the design, and `attrs["notes"]` has any remarks.

    Raises:
        InputError: If an option is invalid, `count` is too small for the `kind`, or no point
            satisfies the constraints.
    """
    check_keywords("design", options, DesignKeywords)
    return DesignRequest.parse(options).plan()


@dataclass(frozen=True, eq=False)
class DesignRequest:
    """The problem of a design, with the keywords of `design`.

    Attributes:
        space: One that was inferred from data. By default it follows from `problem`.
    """

    problem: Problem
    options: Mapping[str, Any]
    space: BoxSpace | None = None

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        """A parameter with `properties` may take all their levels, unless options limit it."""
        tables = key_by_column("properties", options.get("properties"), str)
        levels = key_by_column("levels", options.get("levels"), str)
        for name in [
            name for name in tables if name not in (*levels, *(options.get("fixed") or ()))
        ]:
            levels[name] = list_described_levels(tables[name])

        def describe(parameter: Parameter) -> Parameter:
            table = tables.get(parameter.name)
            return parameter if table is None else load_descriptors(parameter, table).parameter

        declared = {**options, "levels": levels}
        declared["categories"] = [*tables, *list_label_categories(declared)]
        return cls(parse_declared_problem(declared, is_rounded=True, describe=describe)[0], options)

    @property
    def units(self) -> dict[str, str]:
        """The unit "%" for each parameter that is declared in percent."""
        return {each.name: "%" for each in self.problem.parameters if each.is_percent}

    @limit_blas_threads()
    def plan(self, runs: ExistingRuns | None = None) -> pd.DataFrame:
        """Return the table of `design`.

        Args:
            runs: A campaign's runs so far, which the design extends. None if it stands alone.
        """
        problem, source = self.problem, self.options.get("existing")
        is_round, runs = runs is not None, runs or ExistingRuns.create_empty(problem)
        if source is not None:
            with error_context(option="existing"):
                runs = read_existing_runs(source, problem)
        plan = self._select_points(runs, is_round=is_round)

        table = to_frame(problem.parameters, plan.x)
        table = table.drop(columns=[each.name for each in problem.parameters if each.is_nuisance])
        batch_numbers = self._design_options.get_batch_numbers(len(table))
        if self._design_options.batches > 1:
            numbered = append_columns(table, {"batch": batch_numbers})
            table = numbered.iloc[:, np.arange(-1, table.shape[1])]
        table = table.assign(**{outcome.name: np.nan for outcome in self._measured_outcomes})
        table.attrs["diagnostics"] = compute_diagnostics(
            plan.kind,
            plan.region,
            runs.x[~runs.is_failed],
            plan.x,
            batch_numbers,
            problem.parameters,
        )
        if remarks := [*runs.remarks, *plan.remarks]:
            table.attrs["notes"] = remarks
        return table

    @cached_property
    def _design_options(self) -> DesignOptions:
        return parse_scalars(DesignOptions, self.options)

    @cached_property
    def _history_sources(self) -> Sequence[Any]:
        return merge_options({}, {"history": self.options.get("history")}).get("history", ())

    @cached_property
    def _default_space(self) -> BoxSpace:
        return self.space or self._build_space(Rounding())

    @property
    def _has_undeclared_step(self) -> Mask:
        return np.array([parameter.step is None for parameter in self.problem.parameters])

    @property
    def _measured_outcomes(self) -> list[Outcome]:
        return [outcome for outcome in self.problem.outcomes if outcome.formula is None]

    def _build_space(self, rounding: Rounding) -> BoxSpace:
        space = build_feasible_space(self.problem, InferredConstraints(), rounding)
        return refine_constrained_steps(space, self._has_undeclared_step)

    def _select_points(self, runs: ExistingRuns, *, is_round: bool) -> _Plan:
        kind = self._design_options.kind
        if kind not in (None, DesignKind.SPACE_FILLING):
            return self._plan_optimal(DesignKind(kind), runs)
        if kind is None and self._suits_screening():
            if not is_round:
                return self._plan_optimal(DesignKind.SCREENING, runs)
            if not len(runs.x):
                # A campaign may plan any number of runs at a time, and then continues one sequence.
                with suppress(InputError):
                    return self._plan_optimal(DesignKind.SCREENING, runs)
        return self._plan_space_filling(runs, is_round=is_round)

    def _suits_screening(self) -> bool:
        return not self._history_sources and has_only_two_level_factors(self._default_space)

    def _plan_optimal(self, kind: DesignKind, runs: ExistingRuns) -> _Plan:
        problem, space, shared = self.problem, self._default_space, self.problem.shared_indices
        options, remarks = replace(self._design_options, kind=kind), []
        if self.space is None:
            space = add_midpoints(space, self._has_undeclared_step)

        def create_designer(space: BoxSpace) -> OptimalDesigner:
            region = DesignRegion(space, kind is DesignKind.QUADRATIC)
            existing = region.select_known(runs.x[~runs.is_failed])
            return OptimalDesigner(region, existing, runs.x[runs.is_failed], shared, options)

        if (designer := create_designer(space)).min_batches > options.batches == 1:
            [center] = build_centers(space, np.arange(1))
            designer = create_designer(space.fix_dimensions({j: center[j] for j in shared}))
            names = format_list([problem.parameters[j].name for j in shared])
            remarks.append(f"With one batch, the effect of {names} cannot be estimated.")
        if self._history_sources:
            remarks.append(f"The history does not change a {kind} design.")
        x = designer.plan(get_option(self.options, "count") or designer.default_count)
        return _Plan(kind, x, designer.region, remarks)

    def _plan_space_filling(self, runs: ExistingRuns, *, is_round: bool) -> _Plan:
        problem, options, space = self.problem, self._design_options, self._default_space
        count = get_option(self.options, "count") or max(
            DEFAULT_DESIGN_SIZE, RUNS_PER_FACTOR * (int(space.is_free.sum()) + 1)
        )
        options.count_distinct_points(count)
        if self.space is None and count > UNOBSERVED_STEP_COUNT:
            space = self._build_space(Rounding(min_step_count=count))
        schema = TargetSchema.from_columns(problem.parameters, self._measured_outcomes)
        history, remarks = read_history(self._history_sources, schema)
        trials = TrialSet.create_pending(problem.parameters, problem.outcomes, runs.x)
        models = SurrogateSet(trials, problem.derived, tuple(each.task for each in history))
        optimizer = Optimizer.from_problem(problem, space, models, self.options)
        x = optimizer.recommend(count, is_last=not is_round).x
        points = np.vstack([runs.x, x])
        constants = {j: x[0, j] for j in problem.shared_indices if not np.ptp(points[:, j])}
        region = DesignRegion(space.fix_dimensions(constants), is_quadratic=False, known_points=x)
        return _Plan(DesignKind.SPACE_FILLING, x, region, remarks)


class _Plan(NamedTuple):
    kind: DesignKind
    x: Array
    region: DesignRegion
    remarks: Sequence[str]
