"""From a dataset and options to a problem and its search space, validated before any fitting."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.point_table import PointTable, add_listed_levels, extract_points
from surrevo.config.options import DEFAULT_BATCH_SIZE, get_option
from surrevo.config.parameters import add_declared_levels
from surrevo.config.problem import NO_OBJECTIVE_MESSAGE, parse_problem
from surrevo.domain.discretization import Rounding
from surrevo.domain.precedence import drop_superseded
from surrevo.domain.problem import Problem
from surrevo.domain.search_space import SearchSpace
from surrevo.domain.space_builder import InferredConstraints
from surrevo.domain.trial import TrialStatus
from surrevo.errors import InputError
from surrevo.feasibility.spaces import build_feasible_space, build_finite_space


@dataclass(frozen=True, eq=False)
class Request:
    """What `suggest` is asked.

    Attributes:
        dropped_candidates: Which candidates cannot be proposed, and why. It may be empty.
    """

    problem: Problem
    space: SearchSpace
    count: int
    method: str
    dropped_candidates: str = ""


def parse_request(
    dataset: Dataset, options: Mapping[str, Any], candidates: PointTable | None
) -> Request:
    """Return the request that `options` make about `dataset`.

    Raises:
        InputError: If an option is invalid, or no point satisfies the constraints.
    """
    schema, inferred, derived = (
        add_declared_levels(dataset.schema, options),
        dataset.inferred,
        dataset.derived,
    )
    if candidates:
        schema = replace(schema, parameters=add_listed_levels(schema.parameters, candidates))
    if not get_option(options, "keep_sums"):
        inferred = InferredConstraints(inferred.observed_values)
        derived = [each for each in derived if not dataset.setup.is_inferred("derived", each.name)]
    problem = parse_problem(schema, options, derived, inferred.observed_values)
    inferred = drop_superseded(inferred, problem)
    count = get_option(options, "count") or DEFAULT_BATCH_SIZE
    method = get_option(options, "method")
    if not problem.active_outcomes:
        raise InputError(NO_OBJECTIVE_MESSAGE)
    if candidates:
        fixed = {p.name: p.fixed_value for p in problem.parameters if p.fixed_value is not None}
        points = extract_points(candidates, dataset, problem.parameters, fixed)
        labels = candidates.frame.index.tolist()
    elif (is_candidate := dataset.get_status_mask(TrialStatus.CANDIDATE)).any():
        points, labels = dataset.x[is_candidate], dataset.numbers[is_candidate].tolist()
        for j in problem.known_nuisances:
            points[:, j] = problem.parameters[j].fixed_value
    else:
        return Request(problem, build_feasible_space(problem, inferred, Rounding()), count, method)
    space, dropped = build_finite_space(problem, inferred, points, labels)
    return Request(problem, space, count, method, dropped)
