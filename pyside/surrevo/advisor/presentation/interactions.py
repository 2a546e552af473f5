"""Choosing the pair of inputs that a map shows by default."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

from surrevo.advisor.presentation.input_axes import InputAxis
from surrevo.advisor.presentation.plots.contour import sweep_pair
from surrevo.advisor.presentation.profiler import Profiler
from surrevo.bayesopt.analysis.effects.estimation import OutcomeEffects
from surrevo.objective import Array


class DefaultPair(NamedTuple):
    """`reason` is a sentence that names the strongest interaction, or says that none is clear."""

    axes: tuple[InputAxis, ...]
    reason: str


def select_default_pair(
    profiler: Profiler, point: Array, effects: Mapping[str, OutcomeEffects]
) -> DefaultPair | None:
    """Return the strongest clear interaction in `effects`, or else the two most important inputs.

    A pair that cannot vary independently around `point` is skipped, and None means that all are.
    """
    names, total_effects = profiler.batch.dataset.names, profiler.batch.models.total_effects
    interactions = [
        (effect, outcome)
        for outcome, each in effects.items()
        for effect in each.effects
        if len(effect.columns) == 2 and effect.is_clear
    ]
    reason = "No interaction is clear, so these are the two inputs that matter most."
    if interactions:
        effect, outcome = max(interactions, key=lambda each: each[0].share)
        columns = [j for j in profiler.batch.dataset.table_order if j in effect.columns]
        term = " with ".join(names[j] for j in columns)
        reason = f"The strongest interaction on {outcome} is {term}."
        pair = tuple(axis for axis in profiler.axes if axis.index in columns)
        if len(pair) == 2 and sweep_pair(profiler, point, pair):
            return DefaultPair(pair, reason)
        reason += " Those cannot be mapped, so these are the two inputs that matter most."

    def get_importance(axis: InputAxis) -> float:
        return sum(total_effects[n][axis.index] / (total_effects[n].max() or 1) for n in effects)

    ranked = sorted(
        profiler.axes, key=lambda a: (a.parameter.fixed_value is not None, -get_importance(a))
    )
    for pair in combinations(ranked, 2):
        if sweep_pair(profiler, point, pair):
            return DefaultPair(pair, reason)
    return None
