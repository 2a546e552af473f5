"""The quantities that a profile predicts: each outcome, the cost and the chance of passing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from surrevo.advisor.presentation.grids import CHANCE_LABEL
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.models.prediction import Prediction, clip_to_assumed_limits, predict_interval
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.domain.objective import OutcomeConstraint
from surrevo.objective import Array

MIN_LOG_SCALE_RATIO = 30


@dataclass(frozen=True, eq=False)
class Response:
    """A function of a point.

    Attributes:
        predict: Maps points of shape (n, d). The cost and the chance have intervals of no width.
        observed_range: The values that its axis always includes.
        outcome_name: None for the cost and the chance.
        constraints: Those on its outcome.
        targets: Its target, if it has one.
    """

    label: str
    predict: Callable[[Array], Prediction]
    observed_range: tuple[float, float]
    outcome_name: str | None = None
    constraints: tuple[OutcomeConstraint, ...] = ()
    targets: tuple[float, ...] = ()
    is_percent: bool = False
    is_log_scale: bool = False
    is_chance: bool = False

    @property
    def reference_values(self) -> list[float]:
        """The finite bounds of `constraints`, and `targets`."""
        bounds = [bound for each in self.constraints for bound in (each.low, each.high)]
        return [float(value) for value in (*bounds, *self.targets) if np.isfinite(value)]


def list_responses(batch: BatchPredictions) -> list[Response]:
    """Return the outcomes, with the active ones first, then any cost, and then any chance."""
    context, problem = batch.context, batch.problem
    names = dict.fromkeys([*problem.active_outcomes, *context.surrogates])
    responses = [_build_outcome_response(context, name) for name in names]
    if cost := problem.cost:
        costs = np.r_[cost(batch.observed.x), cost(batch.batch.x)]
        cost_range = np.fmin.reduce(costs), np.fmax.reduce(costs)
        responses.append(Response("cost", partial(_predict_exactly, cost), cost_range))
    if problem.outcome_constraints:
        predict = partial(_predict_exactly, lambda x: np.exp(context.feasibility(x)))
        responses.append(Response(CHANCE_LABEL, predict, (0, 1), is_percent=True, is_chance=True))
    return responses


def compute_own_chance(context: AcquisitionContext, response: Response, point: Array) -> float:
    """Return the chance that a trial at `point` succeeds and satisfies `response.constraints`."""
    feasibility = replace(context.feasibility, constraints=response.constraints)
    return float(np.exp(feasibility(point[None])[0]))


def _build_outcome_response(context: AcquisitionContext, name: str) -> Response:
    surrogate, problem = context.surrogates[name], context.problem
    low, high = float(surrogate.observations.y.min()), float(surrogate.observations.y.max())
    return Response(
        label=name,
        predict=partial(_predict_outcome, surrogate),
        observed_range=(low, high),
        outcome_name=name,
        constraints=tuple(each for each in problem.outcome_constraints if each.outcome == name),
        targets=tuple(o.target for o in problem.objectives if o.outcome == name and not o.sign),
        is_percent=surrogate.outcome.is_percent,
        is_log_scale=bool(surrogate.model.transform.warp and high > MIN_LOG_SCALE_RATIO * low > 0),
    )


def _predict_outcome(surrogate: CalibratedSurrogate, x: Array) -> Prediction:
    return clip_to_assumed_limits(predict_interval(surrogate, x), surrogate.outcome)


def _predict_exactly(function: Callable[[Array], Array], x: Array) -> Prediction:
    values = function(x)
    return Prediction(values, values, values)
