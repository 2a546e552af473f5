"""Separating outcome columns from parameter columns.

The boundary between them is a property of the table, independent of the chosen objective.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from surrevo.advisor.inference.headings import (
    find_similar_headings,
    is_outcome_heading,
    is_parameter_heading,
    is_property_heading,
    is_unambiguous_outcome_heading,
    split_heading,
)
from surrevo.advisor.inference.metadata_columns import RoleInference
from surrevo.advisor.inference.role_statistics import MAX_DESIGN_LEVELS, ColumnRoleStatistics

MAX_OUTCOMES = 40
"""The boundary is searched among this many columns before the objective."""
MAX_UNEXPLAINED_RATIO = 0.75
"""Maximum unexplained variance of an outcome, relative to that of a typical parameter."""
MIN_LEVEL_COUNT_RATIO = 1.5
"""Minimum ratio of the first outcome's distinct value count to that of preceding parameters."""
MIN_ADJACENT_CORRELATION, MIN_COPY_CORRELATION = 0.7, 0.9
"""Rank correlation with the objective that marks the adjacent column, or any, as an outcome."""
MIN_UNIFORMITY_TEST_ROWS = 40
KS_CRITICAL_VALUE = 1.6
"""Critical value of the Kolmogorov-Smirnov statistic at the 1% level."""
MAX_FACTOR_P_VALUE = 0.01
"""A column numbered like replicates defaults to a factor if its effect is this significant."""

OUTCOME_HEADING_REASON = "its heading sounds like a result"
AFTER_OBJECTIVE_REASON = "it stands to the right of the goal"


class ColumnLayout(NamedTuple):
    """The statistics and the known structure of the columns."""

    stats: ColumnRoleStatistics
    objectives: list[str]
    known_parameters: Collection[str]
    """Columns known to be parameters."""
    dependent: Collection[str]
    """Columns determined by a formula, whose statistics are uninformative."""
    mixture_components: Collection[str]
    """Mixture components, which are always predictable from the other components."""


def infer_leading_roles(layout: ColumnLayout, names: list[str]) -> dict[str, RoleInference]:
    """Return the ambiguous roles among `names`, the columns before the first objective."""
    stats, objectives, known_parameters, dependent, mixture_components = layout
    similar, inferences = find_similar_headings(names, objectives), {}
    for name in [
        name for name in names if name not in known_parameters and name in stats.numeric_names
    ]:
        is_factor = _is_design_factor(stats, name, names)
        if is_outcome_heading(name) or (name in similar and not is_factor):
            is_outcome = stats.is_continuous(name) or not (is_factor or is_parameter_heading(name))
            inferences[name] = RoleInference.from_outcome_flag(is_outcome, OUTCOME_HEADING_REASON)
    free = [name for name in names if name not in dependent]
    predicted = _find_most_predictable(
        stats,
        [name for name in free if name not in inferences],
        {*known_parameters, *mixture_components},
    )
    parameters = [
        name for name in free if name not in inferences or inferences[name].role == "input"
    ]
    start = max(
        [
            1,
            len(free) - MAX_OUTCOMES,
            *(k + 1 for k, column in enumerate(free) if column in known_parameters),
        ]
    )
    for k in range(start, len(free)):
        preceding = [column for column in free[:k] if column in parameters]
        is_within_mixture = {*free[k - 1 : k + 1]} <= {*mixture_components}
        if not preceding or is_within_mixture:
            continue
        if inference := _infer_boundary(
            stats, preceding, free[k:], is_known_outcome=free[k] not in parameters
        ):
            following = {
                column: _override_if_factor(stats, column, preceding, inference)
                for column in names[names.index(free[k]) :]
            }
            if following[free[k]].role == "result":
                inferences |= {
                    column: each
                    for column, each in following.items()
                    if column in parameters or column not in inferences
                }
                # These columns may be predictable only because an outcome was a predictor.
                ambiguous = [column for column in predicted if not is_parameter_heading(column)]
                parameters = preceding
                predicted = {
                    column: RoleInference("input", predicted[column].reason) for column in ambiguous
                }
                break
            inferences = {
                column: RoleInference("input", each.reason) for column, each in following.items()
            } | inferences
    for name in [
        name for name in parameters if name not in known_parameters and len(parameters) > 1
    ]:
        if inference := _infer_role_among_parameters(layout, name, parameters):
            inferences[name] = inference
    return predicted | inferences


def infer_trailing_role(layout: ColumnLayout, name: str, parameters: list[str]) -> RoleInference:
    """Return the role of column `name` after the objective, given the likely `parameters`."""
    stats = layout.stats
    is_factor = _is_design_factor(stats, name, parameters)
    has_outcome_heading = (
        is_unambiguous_outcome_heading(name)
        or split_heading(name) == ["n"]
        or find_similar_headings([name], layout.objectives)
    )
    if (
        has_outcome_heading
        and not is_factor
        and (stats.is_continuous(name) or len(split_heading(name)) == 1)
    ):
        return RoleInference("result", AFTER_OBJECTIVE_REASON, is_ambiguous=False)
    if is_factor or (
        is_parameter_heading(name)
        and (name not in stats.numeric_names or stats.count_levels(name) <= MAX_DESIGN_LEVELS)
    ):
        return RoleInference("input", f"{AFTER_OBJECTIVE_REASON}, but looks like a factor")
    return RoleInference(
        "result" if name in stats.numeric_names else "ignored", AFTER_OBJECTIVE_REASON
    )


def infer_roles_with_objective_first(
    layout: ColumnLayout, names: list[str]
) -> dict[str, RoleInference]:
    """Return the roles of `names` in a table that starts with the objective.

    Other outcomes may be on either side of the parameters, so only a balanced design is
    unambiguous.
    """
    discrete = [name for name in names if not layout.stats.is_continuous(name)]
    if not layout.stats.is_design(discrete):
        defaults = dict.fromkeys(names, RoleInference("input", AFTER_OBJECTIVE_REASON))
        return defaults | infer_leading_roles(layout, names[::-1])
    inferences = {
        column: infer_trailing_role(layout, column, discrete)
        for column in names
        if not _is_design_factor(layout.stats, column, discrete)
    }
    return inferences | {
        column: RoleInference("input", AFTER_OBJECTIVE_REASON)
        for column in discrete
        if column in inferences and inferences[column].is_ambiguous
    }


def _override_if_factor(
    stats: ColumnRoleStatistics, name: str, parameters: list[str], inference: RoleInference
) -> RoleInference:
    """Return `inference`, with the role "input" if column `name` resembles a factor."""
    is_factor = stats.has_equal_counts(name) or stats.is_balanced(name, parameters)
    is_multilevel_category = name not in stats.numeric_names and stats.count_levels(name) > 2
    return (
        RoleInference("input", inference.reason)
        if is_factor or is_multilevel_category
        else inference
    )


def _has_outcome_cardinality(stats: ColumnRoleStatistics, name: str) -> bool:
    """Return whether column `name` has about as many distinct values as the objective."""
    objective_level_count = len(np.unique(stats.objective_values))
    min_level_count = (
        MIN_ADJACENT_CORRELATION * objective_level_count
        if is_parameter_heading(name)
        else min(objective_level_count / 2 / MIN_LEVEL_COUNT_RATIO, MIN_UNIFORMITY_TEST_ROWS / 2)
    )
    return stats.is_continuous(name) and stats.count_levels(name) > min_level_count


def _is_design_factor(stats: ColumnRoleStatistics, name: str, names: Sequence[str]) -> bool:
    factors = [other for other in names if other != name and not stats.is_continuous(other)]
    return stats.is_balanced(name, factors)


def _infer_boundary(
    stats: ColumnRoleStatistics,
    preceding: list[str],
    following: list[str],
    *,
    is_known_outcome: bool,
) -> RoleInference | None:
    """Return the role of `following[0]` if the outcomes may start there, or None.

    `is_known_outcome` is true if that column has already been inferred to be an outcome.
    """
    first, numeric = following[0], [name for name in following if name in stats.numeric_names]
    if first not in numeric or stats.is_balanced(first, preceding) or stats.has_equal_counts(first):
        return None
    continuous = [name for name in following if stats.is_continuous(name)]
    is_mostly_continuous = 2 * len(continuous) > len(following)
    if is_known_outcome:
        return RoleInference.from_outcome_flag(
            is_mostly_continuous
            and 2 * sum(map(is_parameter_heading, following[1:])) < max(len(following) - 1, 1),
            "it stands among results",
        )
    copies = [
        name for name in continuous if stats.get_rank_correlation(name) > MIN_COPY_CORRELATION
    ]
    if len(copies) > 1 and first in copies:
        return RoleInference(
            "result", "it stands among columns that rank the rows as the goal does"
        )
    level_counts = [stats.count_levels(name) for name in preceding if name in stats.numeric_names]
    # After continuous parameters, require a far higher level count, or one level per row.
    is_unique = stats.count_levels(first) == len(stats.x)
    is_clear_contrast = is_unique or not any(map(stats.is_continuous, preceding))
    min_ratio = MIN_LEVEL_COUNT_RATIO if is_clear_contrast else MIN_LEVEL_COUNT_RATIO**3
    min_level_count = min_ratio * max(level_counts, default=0)
    if (
        len(preceding) > 1
        and is_mostly_continuous
        and first in continuous
        and stats.count_levels(first) > min_level_count
    ):
        heading_count = sum(map(is_parameter_heading, following))
        has_parameter_heading = is_parameter_heading(first) or 2 * heading_count >= len(following)
        median_ks = np.median([stats.compute_ks_statistic(name) for name in continuous])
        is_nonuniform = median_ks > (1 if level_counts else KS_CRITICAL_VALUE)
        is_confident = stats.is_design(preceding) or (is_nonuniform and not has_parameter_heading)
        # With enough rows, uniformly sampled parameters are distinguishable from outcomes.
        is_space_filling = (
            len(stats.x) >= MIN_UNIFORMITY_TEST_ROWS
            and not is_nonuniform
            and stats.get_rank_correlation(first) < MIN_ADJACENT_CORRELATION
        )
        if is_confident or (len(level_counts) > 1 and not is_space_filling):
            return RoleInference.from_outcome_flag(
                bool(is_confident or not has_parameter_heading)
                and _has_outcome_cardinality(stats, first),
                "it has many values, after columns that have few",
            )
    has_equal_factors = len(preceding) > 1 and all(map(stats.has_equal_counts, preceding))
    follows_design = (has_equal_factors and first not in continuous) or (
        len(preceding) > 2 and stats.is_design(preceding)
    )
    if follows_design:
        return RoleInference.from_outcome_flag(
            not is_parameter_heading(first), "it is no part of the design that stands before it"
        )
    if len(preceding) == 1 and stats.is_continuous(preceding[0]):
        return None
    unexplained = stats.compute_unexplained_variance(numeric, preceding)
    is_predictable = unexplained < _compute_unexplained_threshold(stats, preceding)
    # A discrete column is controlled if it has many levels, or is unpredictable.
    is_controlled = [
        name not in continuous
        and (stats.count_levels(name) > 2 * MAX_DESIGN_LEVELS or not predictable)
        for name, predictable in zip(numeric, is_predictable, strict=True)
    ]
    if (
        is_predictable[0]
        and is_predictable[-1]
        and is_predictable.mean() > 1 / 2
        and not any(is_controlled)
    ):
        return RoleInference.from_outcome_flag(
            _has_outcome_cardinality(stats, first), "the columns before it predict it"
        )
    return None


def _infer_role_among_parameters(
    layout: ColumnLayout, name: str, parameters: list[str]
) -> RoleInference | None:
    """Return an inference if column `name` differs from the other `parameters`, or None."""
    stats = layout.stats
    others = [column for column in parameters if column != name]
    is_last = name == parameters[-1]
    if not stats.is_continuous(name):
        values, is_factor = stats.values[name], _is_design_factor(stats, name, others)
        if stats.is_binned_objective(name) and not is_factor:
            return RoleInference.from_outcome_flag(
                name not in stats.numeric_names or {*values} == {0, 1}, "it grades the goal"
            )
        if is_last and not is_factor and stats.is_boolean(name):
            return RoleInference("input", "it is a yes or no beside the goal")
        if _is_consecutively_numbered(stats, name) and not is_parameter_heading(name):
            if not is_factor and stats.count_levels(name) > 2 and np.diff(values).min() == 0:
                return RoleInference("ignored", "it numbers one group of rows after another")
            peers = [
                column
                for column in others
                if stats.count_levels(column) > 2 or stats.count_levels(name) == 2
            ]
            if (
                is_factor
                and values.min()
                and not any(_is_consecutively_numbered(stats, column) for column in peers)
            ):
                reason = (
                    "unlike the other factors it is numbered 1, 2, …, as repeats and blocks are"
                )
                is_replicate = _is_replicate_number(stats, name, others)
                return RoleInference("ignored" if is_replicate else "input", reason)
        return None
    if stats.is_design([other for other in others if not stats.is_continuous(other)]):
        return RoleInference.from_outcome_flag(
            not is_parameter_heading(name), "it has many values, beside a design's few"
        )
    ks_statistic = stats.compute_ks_statistic(name)
    is_nonuniform = ks_statistic > KS_CRITICAL_VALUE and not is_parameter_heading(name)
    min_correlation = MIN_ADJACENT_CORRELATION if is_last else MIN_COPY_CORRELATION
    if stats.get_rank_correlation(name) > min_correlation:
        [unexplained] = stats.compute_unexplained_variance([name], others)
        is_predictable = unexplained < _compute_unexplained_threshold(stats, others)
        if is_predictable or is_nonuniform:
            return RoleInference.from_outcome_flag(
                is_predictable, "it ranks the rows as the goal does"
            )
    if (
        is_last
        and len(others) > 1
        and name not in layout.mixture_components
        and stats.has_outlying_correlation(name, others)
    ):
        return RoleInference("input", "it goes with an earlier column, as a result would")
    if (
        is_last
        and is_nonuniform
        and len(others) > 1
        and max(map(stats.compute_ks_statistic, others)) < 1
    ):
        return RoleInference("input", "the other columns are spread evenly, and it is not")
    if is_last and (
        is_property_heading(name)
        or name in find_similar_headings(parameters, layout.objectives, slice(-1, None))
    ):
        return RoleInference("input", "its heading could be that of a result")
    return None


def _is_replicate_number(stats: ColumnRoleStatistics, name: str, others: list[str]) -> bool:
    """Return whether the numbered column `name` counts repeats of the `others`, to no effect."""
    if len(name) == 1 and name.islower():
        return True
    # A heading in a series with another, as z1 with z2 or C with B, is that of a factor.
    is_in_series = any(
        len(other) == len(name) and (other[:-1] == name[:-1] or other[1:] == name[1:])
        for other in others
    )
    return not is_in_series and stats.compute_effect_p_value(name, others) > MAX_FACTOR_P_VALUE


def _is_consecutively_numbered(stats: ColumnRoleStatistics, name: str) -> bool:
    levels = np.unique(stats.values[name])
    return (
        name in stats.numeric_names and levels[0] in (0, 1) and bool((np.diff(levels) == 1).all())
    )


def _find_most_predictable(
    stats: ColumnRoleStatistics, names: list[str], known_parameters: Collection[str]
) -> dict[str, RoleInference]:
    """Return an inference for the most predictable column, if it is predictable enough.

    An outcome also predicts its parameters, so only the top-ranked column is considered.
    """
    candidates = [
        name for name in names if name not in known_parameters and stats.is_continuous(name)
    ]
    if not candidates or not 2 < len(names) <= MAX_OUTCOMES:
        return {}
    predictors = {name: [other for other in names if other != name] for name in candidates}
    unexplained = {
        name: stats.compute_unexplained_variance([name], predictors[name])[0] for name in candidates
    }
    best = min(unexplained, key=unexplained.__getitem__)
    if not stats.compute_independence(predictors[best]) > MAX_UNEXPLAINED_RATIO:
        return {}
    threshold = MAX_UNEXPLAINED_RATIO**2 * _compute_unexplained_threshold(stats, predictors[best])
    if unexplained[best] < threshold:
        return {
            best: RoleInference.from_outcome_flag(
                not is_parameter_heading(best), "the others predict it"
            )
        }
    return {}


def _compute_unexplained_threshold(stats: ColumnRoleStatistics, parameters: list[str]) -> float:
    """Return the maximum unexplained variance fraction of an outcome of `parameters`.

    It is lower for collinear parameters and for few rows, where predictability is weak evidence.
    """
    return (
        MAX_UNEXPLAINED_RATIO
        * stats.compute_independence(parameters) ** 1.5
        * (1 - MAX_DESIGN_LEVELS / len(stats.x))
    )
