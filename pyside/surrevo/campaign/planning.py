"""The next round of a campaign, as the cells of its new runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from surrevo.advisor.api import create_optimizer
from surrevo.advisor.design import DesignRequest
from surrevo.advisor.existing_runs import ExistingRuns
from surrevo.advisor.fitted_model import Suggestions
from surrevo.advisor.setup import Setup
from surrevo.campaign.cells import ROUND, RUN, Cell, Row
from surrevo.campaign.column_rules import resolve_column
from surrevo.campaign.rounds import Round
from surrevo.campaign.session import Session
from surrevo.campaign.setup_file import format_setup
from surrevo.campaign.state import State
from surrevo.campaign.table_copies import copy_tables
from surrevo.campaign.warm_start import WarmStart
from surrevo.config.declared_problem import select_design_options
from surrevo.config.options import get_option
from surrevo.config.problem import has_goal
from surrevo.config.schema import to_list
from surrevo.doe.kinds import DesignKind
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.problem import Problem
from surrevo.domain.trial import Purpose, TrialStatus
from surrevo.errors import InputError, TooLittleData
from surrevo.optimize.verdict import DESIGN_VERDICT, Verdict

LOOKAHEAD_VERDICT = Verdict("continue", "these runs were planned ahead, to keep workers busy")
_DESIGN_VERDICTS = {
    DesignKind.SPACE_FILLING: Verdict("continue", "these runs fill the gaps between the others"),
    DesignKind.SCREENING: Verdict("continue", "these runs show which inputs matter"),
    DesignKind.QUADRATIC: Verdict("continue", "these runs show curvature and interactions"),
}
_LATER_DESIGN_OPTIONS = frozendict(kind=None, repeats=0, center=0)
"""The setup's values of these apply to the first design only."""


class Plan(NamedTuple):
    """A round before it is stored. `rows` are the cells of `table`, with each run's purpose."""

    table: pd.DataFrame
    rows: Sequence[Row]
    inputs: list[str]
    verdict: Verdict = DESIGN_VERDICT
    suggestions: Suggestions | None = None
    design_problem: Problem | None = None
    formulas: Mapping[str, str] = frozendict()

    @property
    def columns(self) -> list[str]:
        """The columns that its runs need. A design has an empty one for each result."""
        columns = self.rows[0] if self.suggestions else self.table.columns
        return [*map(str, columns)]


def plan_round(
    state: State, overrides: Mapping[str, Any], warm_start: WarmStart | None = None
) -> Plan:
    """Return model-based runs, or a design: of the `kind` in `overrides`, or if data are few."""
    try:
        if get_option(overrides, "kind"):
            return _plan_learning_round(state, overrides)
        if warm_start:
            suggestions = warm_start.compute_suggestions(state, overrides)
        else:
            suggestions = state.get_suggestions(**overrides)
    except TooLittleData:
        return _plan_design(state, overrides)
    table, setup = suggestions.table, suggestions.model.setup
    recipes = table[setup.columns("input", "derived")]
    rows = state.runs.create_rows(recipes.assign(purpose=suggestions.purposes), {})
    plan = Plan(table, rows, setup.columns("input"), suggestions.verdict, suggestions)
    plan = plan._replace(formulas=_get_inferred_formulas(setup))
    if warm_start:
        # Its models are not cross-validated, so their intervals and verdict may be overconfident.
        return plan._replace(table=recipes, verdict=LOOKAHEAD_VERDICT)
    return plan


def commit_round(session: Session, plan: Plan) -> Round:
    """Add the runs of `plan` as the next round, in the writing transaction of `session`."""
    state, warnings, directory = session.state, session.list_warnings(), session.directory
    number = state.runs.last_round + 1
    rows = [{**row, ROUND: Cell(str(number))} for row in plan.rows]
    snapshot = state.snapshot.with_columns(plan.columns).with_new_runs(rows)
    # Inferred roles are stored, so that they cannot change as rows are added.
    options = copy_tables(directory, state.options)
    if not options.get("inputs"):
        options["inputs"] = plan.inputs
        if formulas := {**plan.formulas, **options.get("derived", {})}:
            options["derived"] = formulas
    if options != state.options:
        snapshot = replace(snapshot, setup=format_setup(snapshot.setup, options, directory.path))
    table, first_run = plan.table.copy(), state.snapshot.last_run + 1
    table.insert(0, RUN, range(first_run, first_run + len(table)), allow_duplicates=True)
    warnings += plan.suggestions.warnings if plan.suggestions else ()
    planned = Round(number, table, plan.verdict, plan.suggestions, warnings, plan.design_problem)
    session.commit(snapshot, f"planning round {number}")
    session.store.add_round(first_run, planned.to_dict())
    return planned


def is_design_due(state: State) -> bool:
    """Return whether the setup names a kind for a first design that is yet to be planned."""
    return bool(state.options.get("kind")) and not state.purposes and state.setup is None


def parse_design_request(state: State, overrides: Mapping[str, Any]) -> DesignRequest:
    """Return the campaign's design. An input with no declared limits keeps its observed ones."""
    options = {**state.options, **overrides}
    bounds, levels = dict(options.get("bounds", {})), dict(options.get("levels", {}))
    bounds_keys = {resolve_column(state.runs.columns, name): name for name in bounds}
    for name in _list_unlisted_inputs(state):
        if name in state.ranges and name not in state.list_columns("categories"):
            declared = to_list(bounds.pop(bounds_keys.get(name), state.ranges[name]))
            pairs = zip(declared, state.ranges[name], strict=False)
            bounds[name] = [observed if end in (None, "") else end for end, observed in pairs]
        else:
            levels[name] = sorted(set(state.runs.typed_table.frame[name].dropna()))
    results = [*to_list(options.get("results")), *to_list(options.get("measured"))]
    options |= {"bounds": bounds, "levels": levels, "results": results}
    return DesignRequest.parse(select_design_options(options))


def list_inputs(problem: Problem) -> list[str]:
    """Return the parameters that are not derived."""
    return [name for name in problem.indices if name not in {d.name for d in problem.derived}]


def _plan_design(state: State, overrides: Mapping[str, Any]) -> Plan:
    if Purpose.DESIGN in state.purposes.values():
        overrides = {**_LATER_DESIGN_OPTIONS, **overrides}
    request = parse_design_request(state, overrides)
    return _build_design_plan(state, request, _encode_runs(state, request.problem))


def _plan_learning_round(state: State, overrides: Mapping[str, Any]) -> Plan:
    """Return a design of the space that a model-based round would search, with its inferred rules.

    Raises:
        TooLittleData: If the runs are too few to infer that space from.
    """
    # A design has no use for a goal, but a request needs one.
    goal = {} if has_goal(state.options) else {"maximize": state.modelled_outcomes[:1]}
    _, request, model = create_optimizer(state.infer(**goal), allow_sparse=True)
    if not isinstance(request.space, BoxSpace):
        raise InputError("a design cannot choose among listed candidates", option="kind")
    options = {"seed": state.options.get("seed"), "count": state.options.get("count"), **overrides}
    runs = ExistingRuns(model.data.x, model.data.get_status_mask(TrialStatus.FAILED))
    plan = _build_design_plan(state, DesignRequest(request.problem, options, request.space), runs)
    table = plan.table[[name for name in state.snapshot.user_columns if name in plan.table]]
    inputs, formulas = model.setup.columns("input"), _get_inferred_formulas(model.setup)
    return plan._replace(table=table, inputs=inputs, formulas=formulas)


def _get_inferred_formulas(setup: Setup) -> dict[str, str]:
    formulas = setup.options.get("derived", {})
    return {name: text for name, text in formulas.items() if setup.is_inferred("derived", name)}


def _build_design_plan(state: State, request: DesignRequest, runs: ExistingRuns) -> Plan:
    table = request.plan(runs)
    rows = state.runs.create_rows(table.assign(purpose=Purpose.DESIGN.value), request.units)
    verdict = _DESIGN_VERDICTS[table.attrs["diagnostics"]["kind"]]
    if request.space is None and table.attrs["diagnostics"]["kind"] == DesignKind.SPACE_FILLING:
        verdict = DESIGN_VERDICT
    return Plan(table, rows, list_inputs(request.problem), verdict, design_problem=request.problem)


def _encode_runs(state: State, problem: Problem) -> ExistingRuns:
    """Return the point of each run that has one, whatever its status."""
    if not (runs := state.runs).has_values:
        return ExistingRuns.create_empty(problem)
    frame, inputs = runs.typed_table.frame, list_inputs(problem)
    x = np.tile([parameter.low for parameter in problem.parameters], (len(frame), 1)).astype(float)
    for j, parameter in enumerate(problem.parameters):
        column = resolve_column(runs.columns, parameter.name)
        if parameter.name in inputs and parameter.varies and column in frame:
            x[:, j] = parameter.encode(frame[column])
    is_failed = state.statuses[frame.index].isin(["failed", "dropped"]).to_numpy()
    is_complete = np.isfinite(x).all(axis=1)
    return ExistingRuns(x[is_complete], is_failed[is_complete])


def _list_unlisted_inputs(state: State) -> list[str]:
    """Return the inputs that the runs have values for, and the options no list of values."""
    if not state.runs.has_values:
        return []
    table, columns = state.runs.typed_table, state.runs.columns
    first_outcome_index = min(map(columns.index, state.outcome_columns), default=len(columns))
    default = [
        n for n in columns[:first_outcome_index] if table.kinds.get(n) in ("number", "category")
    ]
    excluded = state.list_columns("levels", "fixed", "properties", "ignore", "nuisance", "derived")
    inputs = [name for name in state.list_columns("inputs") or default if name not in excluded]
    return [name for name in inputs if name in table.kinds and table.frame[name].count()]
