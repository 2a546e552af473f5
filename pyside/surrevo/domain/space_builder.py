"""Building the `BoxSpace` of a problem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from surrevo.domain.box_space import BoxSpace, Dimension
from surrevo.domain.constraint import (
    Constraint,
    DisjunctiveConstraint,
    LinearConstraint,
    make_lower_bound,
    make_membership,
    make_upper_bound,
)
from surrevo.domain.derived import (
    DerivedParameter,
    FormulaParameter,
    LookupParameter,
    sort_by_dependency,
)
from surrevo.domain.discretization import Rounding, discretize
from surrevo.domain.expression import Expression, list_variables, solve_for_variable
from surrevo.domain.nonlinear import NonlinearConstraint, linearize_constraint, solve_equality
from surrevo.domain.parameter import Parameter, fill_open_ends
from surrevo.domain.precision import get_decimal_step, is_on_grid
from surrevo.domain.problem import Problem
from surrevo.errors import InputError
from surrevo.objective import Array

type ParsedConstraint = LinearConstraint | DisjunctiveConstraint | NonlinearConstraint


@dataclass(frozen=True, eq=False)
class InferredConstraints:
    """What the existing trials imply about the search space. It is empty without data.

    Attributes:
        observed_values: Each parameter's distinct values, sorted.
        hard: Constraints that every proposed point must satisfy.
        soft: Constraints that are dropped where they conflict with a declaration.
    """

    observed_values: Mapping[str, Array] = frozendict()
    hard: Sequence[ParsedConstraint] = ()
    soft: Sequence[ParsedConstraint] = ()


def build_box_space(
    problem: Problem, inferred: InferredConstraints, rounding: Rounding | None
) -> BoxSpace:
    """Return the space of `problem` without the soft constraints. It may be infeasible.

    Args:
        rounding: None to round only to declared steps.
    """
    derived, equalities = _resolve_derived(problem, inferred)
    derived = _eliminate_nonlinear_equalities(problem, inferred, derived, equalities)
    derived_names = {each.name for each in derived}
    constraints: list[Constraint] = [*problem.constraints, *equalities, *inferred.hard]
    dimensions = []
    for parameter in problem.parameters:
        name, is_categorical = parameter.name, bool(parameter.levels)
        lookups = [d for d in derived if isinstance(d, LookupParameter) and d.key == name]
        if name in derived_names:
            value = parameter.low
            dimensions.append(Dimension(name, value, value, is_categorical=is_categorical))
            constraints += parameter.build_constraints()
        elif parameter.is_nuisance:
            value = parameter.low if parameter.fixed_value is None else parameter.fixed_value
            dimensions.append(
                Dimension(name, value, value, origin=value, is_categorical=is_categorical)
            )
        elif parameter.allowed_values or lookups:
            dimension, membership = _enumerate_values(parameter, lookups)
            dimensions.append(dimension)
            constraints += [membership, *parameter.build_constraints()]
        else:
            observed = inferred.observed_values.get(name, np.empty(0))
            dimensions.append(discretize(parameter, observed, rounding))
    for each in derived:
        constraints += _build_range_constraints(problem, each)
    formulas, lows = _get_formulas(derived), {each.name: each.low for each in dimensions}
    constraints += filter(None, [linearize_constraint(c, formulas, lows) for c in constraints])
    return BoxSpace(dimensions, constraints, derived)


def _build_range_constraints(problem: Problem, derived: DerivedParameter) -> list[Constraint]:
    """Keep a formula within its observed range, unless it or a source has declared limits."""
    involved = map(problem.get_parameter, [derived.name, *derived.sources])
    has_limits = any(p.fixed_value is not None or p.bounds or p.allowed_values for p in involved)
    # A parameter that is only solved for, and was not derived in the problem, keeps its range.
    if isinstance(derived, LookupParameter) or (has_limits and derived in problem.derived):
        return []
    parameter = problem.get_parameter(derived.name)
    name, (low, high) = parameter.name, parameter.search_range
    text = f"{name} from {parameter.format_value(low)} to {parameter.format_value(high)}"
    return [make_lower_bound(name, low, text), make_upper_bound(name, high, text)]


def _resolve_derived(
    problem: Problem, inferred: InferredConstraints
) -> tuple[list[DerivedParameter], list[LinearConstraint]]:
    """Turn each formula whose values are prescribed into an equality, or solve it for a source."""
    derived: list[DerivedParameter] = []
    equalities = []
    restricted = {parameter.name for parameter in problem.parameters if parameter.is_restricted}
    for each in problem.derived:
        parameter = problem.get_parameter(each.name)
        if isinstance(each, LookupParameter):
            low, high = parameter.bounds or (None, None)
            is_widened = low is not None and high is not None
            is_widened = is_widened and low <= parameter.low and parameter.high <= high  # type: ignore[operator]
            if parameter.step is None and not is_widened:
                derived.append(each)
        elif not parameter.is_restricted:
            derived.append(each)
        elif (terms := each.terms) and not each.step:
            weights = {name: weight for name, weight in terms.items() if name} | {each.name: -1.0}
            text, limit = f"{each.name} = {each.text}", -terms.get(None, 0.0)
            equalities.append(LinearConstraint(text, weights, limit, is_equality=True))
        else:
            pinned = restricted | {
                name for constraint in inferred.hard for name in constraint.names
            }
            pinned |= {n for d in problem.derived if d is not each for n in (d.name, *d.sources)}
            used = list_variables(each.expression)
            if free := [name for name in used if name not in pinned and used.count(name) == 1]:
                expression = solve_for_variable(each.expression, each.name, free[-1])
                step = _get_fine_step(problem.get_parameter(free[-1]))
                each = FormulaParameter(free[-1], expression, step)
            derived.append(each)
    return sort_by_dependency(derived), equalities


def _eliminate_nonlinear_equalities(
    problem: Problem,
    inferred: InferredConstraints,
    derived: list[DerivedParameter],
    equalities: list[LinearConstraint],
) -> list[DerivedParameter]:
    """Solve each nonlinear equality for one parameter, preferring one that is not integral."""
    constraints = [*problem.constraints, *inferred.hard]
    solvable = {p.name for p in problem.parameters if not p.levels and not p.is_restricted}
    for constraint in (*constraints, *equalities):
        if isinstance(constraint, LinearConstraint) and constraint.is_equality:
            solvable -= constraint.names
    for constraint in constraints:
        if not (isinstance(constraint, NonlinearConstraint) and constraint.is_equality):
            continue
        if linearize_constraint(constraint, formulas := _get_formulas(derived), {}):
            continue
        free = sorted(solvable - {each.name for each in derived})
        free.sort(key=lambda name: bool(is_on_grid(inferred.observed_values.get(name, 0), 1).all()))
        name, expression = solve_equality(constraint, formulas, free)
        step = _get_fine_step(problem.get_parameter(name)) / 1e4
        derived = sort_by_dependency([*derived, FormulaParameter(name, expression, step)])
    return derived


def _enumerate_values(
    parameter: Parameter, lookups: list[LookupParameter]
) -> tuple[Dimension, Constraint]:
    """For a parameter with listed values: the declared ones, or the keys that `lookups` know."""
    name, fixed = parameter.name, parameter.fixed_value
    values = parameter.allowed_values if fixed is None else (fixed,)
    for lookup in lookups:
        values = values or tuple(lookup.keys.tolist())
        if len(unknown := np.array(values)[np.isnan(lookup.evaluate({name: np.array(values)}))]):
            level = parameter.format_value(unknown[0])
            raise InputError(
                f"{lookup.name!r} follows {name!r} and is not known for {level}; list the "
                "settings as candidates, or ignore that column",
                option="levels" if fixed is None else "fixed",
                column=name,
                value=level,
            )
    low, high = fill_open_ends(parameter.bounds or (None, None))
    inside = tuple(value for value in values if low <= value <= high) or values
    if parameter.levels or len(inside) == 1:
        dimension = Dimension(name, inside[0], inside[-1], is_categorical=bool(parameter.levels))
    else:
        step = get_decimal_step(float(np.diff(inside).min()))
        dimension = Dimension(name, inside[0], inside[-1], step, is_continuous=True)
    membership = make_membership(name, values, f"{name} at one of its levels")
    return replace(dimension, allowed_values=inside), membership


def _get_formulas(derived: list[DerivedParameter]) -> dict[str, Expression]:
    return {each.name: each.expression for each in derived if isinstance(each, FormulaParameter)}


def _get_fine_step(parameter: Parameter) -> float:
    return get_decimal_step(parameter.high - parameter.low) / 10 if parameter.varies else 0.0
