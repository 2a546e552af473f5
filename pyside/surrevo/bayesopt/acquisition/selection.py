"""Which acquisition function a problem uses for each purpose."""

from collections.abc import Callable

from surrevo.bayesopt.acquisition.confidence_bound import ConfidenceBound
from surrevo.bayesopt.acquisition.context import AcquisitionContext, AcquisitionFunction
from surrevo.bayesopt.acquisition.expected_improvement import (
    LogEHVI,
    LogExpectedImprovement,
    UncertaintySampling,
)
from surrevo.objective import Array
lazy from surrevo.bayesopt.acquisition.density import DensityMode

DEFAULT_METHOD = "auto"

type ExplorationFactory = Callable[[AcquisitionContext, Array, Array], AcquisitionFunction]
"""Has the signature of `create_exploration`."""


def create_exploitation(
    context: AcquisitionContext, baseline: Array, method: str, min_chance: float | None = None
) -> AcquisitionFunction:
    """Return the function whose maximiser is the best bet under the `method` option."""
    if method == DEFAULT_METHOD:
        return ConfidenceBound(context, baseline, min_chance=min_chance)
    return DensityMode(context, method)


def create_exploration(
    context: AcquisitionContext, baseline: Array, x_pending: Array
) -> AcquisitionFunction:
    """Return the function whose maximiser is the next exploring point."""
    if not context.problem.objectives:
        return UncertaintySampling(context, baseline, x_pending)
    if context.problem.objective_count == 1:
        return LogExpectedImprovement(context, baseline, x_pending)
    return LogEHVI(context, baseline, x_pending)
