"""The problem and search space that the keywords of `Optimizer` declare."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from surrevo.config.declared_problem import parse_declared_problem
from surrevo.config.problem import NO_OBJECTIVE_MESSAGE
from surrevo.config.schema import ColumnSchema, key_by_column
from surrevo.domain.derived import update_derived
from surrevo.domain.problem import Problem, check_outcome_count
from surrevo.domain.search_space import SearchSpace
from surrevo.domain.space_builder import InferredConstraints
from surrevo.errors import InputError
from surrevo.feasibility.spaces import build_feasible_space, build_finite_space
from surrevo.objective import Array


def parse_optimizer_options(
    options: Mapping[str, Any],
) -> tuple[Problem, SearchSpace, ColumnSchema]:
    """Return the problem, its unrounded search space, and the schema of its columns.

    Raises:
        InputError: If an option is invalid, there is no objective, or no point is feasible.
    """
    if (candidates := options.get("candidates")) is not None:
        options = _add_candidate_limits(options, candidates)
    problem, schema = parse_declared_problem(options, is_rounded=False)
    if not problem.active_outcomes:
        raise InputError(NO_OBJECTIVE_MESSAGE)
    check_outcome_count(sum(outcome.formula is None for outcome in problem.outcomes))
    if candidates is None:
        return problem, build_feasible_space(problem, InferredConstraints(), None), schema
    points, labels = _encode_candidates(problem, candidates), candidates.index.tolist()
    return problem, build_finite_space(problem, InferredConstraints(), points, labels)[0], schema


def _add_candidate_limits(options: Mapping[str, Any], candidates: Any) -> dict[str, Any]:
    """A column of `candidates` with no declared limits is a parameter with its own values."""
    if not isinstance(candidates, pd.DataFrame) or candidates.empty:
        kind = "an empty one" if isinstance(candidates, pd.DataFrame) else type(candidates).__name__
        message = f"candidates must be a DataFrame with a column for each parameter; got {kind}"
        raise InputError(message, option="candidates")
    bounds, levels = (key_by_column(key, options.get(key), str) for key in ("bounds", "levels"))
    declared = {*bounds, *levels, *(options.get("fixed") or ()), *(options.get("derived") or ())}
    for name, cells in candidates.items():
        if name in declared:
            continue
        if pd.api.types.is_any_real_numeric_dtype(cells):
            bounds[str(name)] = cells.min(), cells.max()
        else:
            levels[str(name)] = cells.dropna().unique().tolist()
    return {**options, "bounds": bounds, "levels": levels}


def _encode_candidates(problem: Problem, candidates: pd.DataFrame) -> Array:
    derived_names = {each.name for each in problem.derived}
    points = np.full((len(candidates), len(problem.parameters)), np.nan)
    for j, parameter in enumerate(problem.parameters):
        if parameter.name in candidates and not parameter.is_nuisance:
            if len(blank := candidates.index[candidates[parameter.name].isna()]):
                message = f"candidate {blank[0]} has no value for {parameter.name!r}"
                raise InputError(message, option="candidates", column=parameter.name)
            points[:, j] = parameter.encode(candidates[parameter.name])
        elif parameter.fixed_value is not None or parameter.is_nuisance:
            points[:, j] = parameter.search_range[0]
        elif parameter.name not in derived_names:
            message = f"candidates lack a column for {parameter.name!r}"
            raise InputError(message, option="candidates", column=parameter.name)
    return update_derived(problem.derived, points, list(problem.indices), problem.indices)
