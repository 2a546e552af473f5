"""The part of an initial design that source tasks predict to be good."""

from collections.abc import Sequence

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.models.transfer import SourceTask
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.problem import Problem
from surrevo.errors import InputError
from surrevo.feasibility.repair import project, round_to_feasible
from surrevo.objective import Array

POOL_SIZE = 4_096
MIN_DISTANCE = 0.25
"""Two points differ by this fraction of some parameter's range, or by a level."""
EXTRA_ATTEMPTS = 20


def select_warm_start(
    space: BoxSpace, problem: Problem, source_tasks: Sequence[SourceTask], count: int, seed: int
) -> Array:
    """Return up to `count` points, best by all source tasks and, alternately, by one of them.

    Raises:
        InputError: If `problem` neither maximises nor minimises an outcome that they model.
    """
    modelled = {name for task in source_tasks for name in task.models}
    if not any(each.sign and each.outcome in modelled for each in problem.objectives):
        raise InputError(
            "to learn from history, a design needs a goal: maximize or minimize one result "
            "or more, with no formula",
            option="history",
        )
    unit = np.random.default_rng(seed).random((POOL_SIZE, len(space.low)))
    pool, violation = project(space, space.from_unit(unit))
    pool = pool[violation == 0] if (violation == 0).any() else pool
    losses = np.array([_predict_loss(task, problem, pool) for task in source_tasks])
    mean_loss, unit = losses.mean(axis=0), space.to_unit(pool)
    is_available, points = np.ones(len(pool), bool), pool[:0]
    for attempt in range(count + EXTRA_ATTEMPTS):
        if len(points) == count or not is_available.any():
            break
        loss = mean_loss + (losses[attempt // 2 % len(losses)] if attempt % 2 else 0)
        best = np.where(is_available, quantize(loss), np.inf).argmin()
        is_far = np.abs(unit - unit[best]) > MIN_DISTANCE
        is_available &= np.where(space.is_categorical, pool != pool[best], is_far).any(axis=1)
        if (point := round_to_feasible(space, pool[best])) is not None:
            points = np.vstack([points, point])
    return points


def _predict_loss(task: SourceTask, problem: Problem, x: Array) -> Array:
    losses = [
        each.sign * task.make_predictor(each.outcome, problem.parameters)(x)
        for each in problem.objectives
        if each.outcome in task.models
    ]
    return sum(losses, np.zeros(len(x)))
