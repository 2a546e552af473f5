"""Judging a measured point against the declared limits, with a tolerance for dosing error.

A proposed point satisfies the limits exactly. The value that is recorded for it may not: it was
weighed 0.3 past a bound, or the components of its mixture sum to 100.4.
"""

from collections.abc import Mapping

import numpy as np

from surrevo.arrays import Mask, quantize
from surrevo.domain.constraint import (
    Constraint,
    DisjunctiveConstraint,
    LinearConstraint,
    ValuesByName,
)
from surrevo.domain.derived import LookupParameter
from surrevo.domain.expression import evaluate_or_nan
from surrevo.domain.nonlinear import NonlinearConstraint
from surrevo.domain.precision import is_on_grid
from surrevo.domain.problem import Problem
from surrevo.objective import Array

DOSING_TOLERANCE = 0.03
"""A fraction of the parameter's search range, or of its observed range if it is fixed."""


def compute_dosing_tolerances(problem: Problem) -> dict[str, float]:
    """Return each parameter's absolute tolerance. It is 0 for levels, integers and lookups."""
    lookups = {each.name for each in problem.derived if isinstance(each, LookupParameter)}
    tolerances = {}
    for parameter in problem.parameters:
        low, high = parameter.search_range
        span = high - low or parameter.high - parameter.low
        is_exact = parameter.levels or parameter.is_integer or parameter.name in lookups
        tolerances[parameter.name] = 0.0 if is_exact else DOSING_TOLERANCE * span
    return tolerances


def is_allowed_within_tolerance(problem: Problem, x: Array) -> Mask:
    """As `Problem.is_allowed`, but an error in one parameter may account for each violation."""
    values = dict(zip(problem.indices, x.T, strict=True))
    tolerances = compute_dosing_tolerances(problem)
    limits = [limit for parameter in problem.parameters for limit in parameter.build_constraints()]
    is_allowed = np.ones(len(x), bool)
    for constraint in (*problem.constraints, *limits):
        is_allowed &= _is_satisfied(constraint, values, tolerances)
    for parameter in problem.parameters:
        if (step := parameter.step) and parameter.fixed_value is None:
            column, origin = values[parameter.name], parameter.step_origin
            offsets = np.abs((column - origin + step / 2) % step - step / 2)
            is_near = quantize((offsets - tolerances[parameter.name]) / step) <= 0
            is_allowed &= is_near | is_on_grid(column, step, origin)
    return is_allowed


def _is_satisfied(
    constraint: Constraint, values: ValuesByName, tolerances: Mapping[str, float]
) -> Mask:
    is_satisfied: Mask = constraint.compute_violation(values) == 0
    if is_satisfied.all():
        return is_satisfied
    if isinstance(constraint, DisjunctiveConstraint):
        alternatives = [
            np.all([_is_satisfied(each, values, tolerances) for each in alternative], axis=0)
            for alternative in constraint.alternatives
        ]
        return np.sum(alternatives, axis=0) >= constraint.min_satisfied
    if not isinstance(constraint, LinearConstraint | NonlinearConstraint) or _is_exact(constraint):
        return is_satisfied
    residual = _compute_residual(constraint, values)
    for name in constraint.names:
        # The factor keeps a value at the very end of the tolerance inside it, in any units.
        for offset in np.array([-1, 1]) * tolerances[name] * (1 + 1e-9):
            shifted = _compute_residual(constraint, {**values, name: values[name] + offset})
            is_satisfied |= np.sign(residual) * np.sign(shifted) < 0
    return is_satisfied


def _is_exact(constraint: LinearConstraint | NonlinearConstraint) -> bool:
    """Return whether it excludes its own limit, or requires that an ingredient is absent."""
    if isinstance(constraint, LinearConstraint) and len(constraint.names) == 1:
        return constraint.is_strict or constraint.interval == (0, 0)
    return constraint.is_strict


def _compute_residual(
    constraint: LinearConstraint | NonlinearConstraint, values: ValuesByName
) -> Array:
    if isinstance(constraint, NonlinearConstraint):
        return evaluate_or_nan(constraint.left, values) - evaluate_or_nan(constraint.right, values)
    terms = [coefficient * values[name] for name, coefficient in constraint.coefficients.items()]
    residual: Array = np.sum(terms, axis=0) - constraint.limit
    return residual
