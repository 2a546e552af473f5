"""Declared constraints take precedence over inferred ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surrevo.domain.constraint import Constraint, DisjunctiveConstraint, LinearConstraint
from surrevo.domain.problem import Problem
from surrevo.domain.space_builder import InferredConstraints

_RTOL = 1e-6


def drop_superseded(inferred: InferredConstraints, problem: Problem) -> InferredConstraints:
    """Return `inferred` without the constraints on a quantity that `problem` limits itself.

    Rows that all spend a budget in full do not turn a declared `a + b <= 100` into `== 100`. A
    constraint on another quantity, such as a cost over the same parameters, supersedes nothing.
    """
    all_inferred = [*inferred.hard, *inferred.soft]
    superseded: list[Constraint] = []
    for declared in problem.constraints:
        if isinstance(declared, LinearConstraint) and len(declared.names) > 1:
            linear = [each for each in all_inferred if isinstance(each, LinearConstraint)]
            groups = [[each] for each in linear] + [[each for each in linear if each.is_equality]]
            for group in groups:
                superseded += _find_determining(group, declared, problem)
        elif isinstance(declared, DisjunctiveConstraint):
            disjunctions = [c for c in all_inferred if isinstance(c, DisjunctiveConstraint)]
            superseded += [each for each in disjunctions if each.names == declared.names]
    return replace(
        inferred,
        hard=[each for each in inferred.hard if each not in superseded],
        soft=[each for each in inferred.soft if each not in superseded],
    )


def _find_determining(
    group: Sequence[LinearConstraint], declared: LinearConstraint, problem: Problem
) -> list[LinearConstraint]:
    """Return those of `group` of which `declared` is a linear combination, if it is one.

    Parameters that never varied are ignored, since no constraint on them could be inferred.
    """
    if not any(each.names & declared.names for each in group):
        return []
    varied = [each for each in problem.parameters if each.varies]
    *rows, target = (
        np.array([each.coefficients.get(p.name, 0.0) * (p.high - p.low) for p in varied])
        for each in (*group, declared)
    )
    matrix, atol = np.array(rows).T, _RTOL * np.abs(target).max(initial=0)
    weights = np.linalg.lstsq(matrix, target)[0]
    if np.abs(matrix @ weights - target).max(initial=0) > atol:
        return []
    if declared.is_equality and len(group) > 1:
        implied_limit = weights @ [each.limit for each in group]
        if np.isclose(implied_limit, declared.limit, rtol=_RTOL, atol=0):
            return []  # It only restates their total.
    contributions = np.abs(matrix * weights).max(axis=0, initial=0)
    return [each for each, size in zip(group, contributions, strict=True) if size > atol]
