"""The stopping decision as an action and a sentence."""

import math
from dataclasses import dataclass
from typing import Literal

from surrevo.bayesopt.analysis.incumbent import ObservedTrials
from surrevo.bayesopt.analysis.stopping import Reason, StoppingDecision
from surrevo.formatting import format_count, format_list, format_rows

MAX_NAMED_BOUNDS = 2


@dataclass(frozen=True)
class Verdict:
    """What to do next, and why."""

    action: Literal["continue", "widen", "confirm", "stop"]
    reason: str

    def __str__(self) -> str:
        return f"{self.action.capitalize()}: {self.reason}."


DESIGN_VERDICT = Verdict(
    "continue", "there are too few results to learn from, so these runs spread out"
)
EXHAUSTED_DESIGN_VERDICT = Verdict("stop", "no untried setting is left")
_FIXED_VERDICTS = {
    Reason.TOO_FEW_TRIALS: DESIGN_VERDICT,
    Reason.NOT_PREDICTIVE: Verdict(
        "continue", "the results cannot be predicted yet, so more runs are needed"
    ),
    Reason.NO_FEASIBLE_POINT: Verdict(
        "continue", "no recipe is likely to meet the requirements yet"
    ),
    Reason.FINAL_BATCH: Verdict("confirm", "run recipe 1, the best that these data support"),
    Reason.UNEXPLORED_REGION: Verdict("continue", "much of what you allow has not been tried"),
    Reason.IMPROVEMENT_POSSIBLE: Verdict("continue", "better recipes may still be found"),
}


def build_verdict(decision: StoppingDecision, observed: ObservedTrials, noun: str) -> Verdict:
    """Return `decision` in words. `noun` is what a trial's number is called, such as "row"."""
    if verdict := _FIXED_VERDICTS.get(decision.reason):
        return verdict
    if names := decision.unmodelled_outcomes:
        cause = f"there are too few different results of {format_list(names)} to learn from"
        return Verdict("continue", f"{cause}, so these runs ignore that goal or requirement")
    if outlier := decision.outlier:
        trial = f"{noun} {observed.trials.numbers[outlier.trial_index]}"
        return Verdict(
            "confirm", f"run {trial} again, since its {outlier.outcome} is surprisingly good"
        )
    if decision.active_bounds:
        bounds = []
        for column, value, is_upper in decision.active_bounds[:MAX_NAMED_BOUNDS]:
            parameter, side = observed.problem.parameters[column], "upper" if is_upper else "lower"
            bounds.append(f"the {side} bound of {parameter.name}, {parameter.format_value(value)}")
        text = ", and ".join(bounds)
        return Verdict("widen", f"the best runs press against {text}, so allow more if you can")
    if decision.untried_levels:
        name, count = decision.untried_levels
        subject = f"{format_count(count, 'level')} of {name}"
        return Verdict("continue", f"{subject} {'is' if count == 1 else 'are'} still untried")
    if decision.reason in (Reason.EXHAUSTED, Reason.CONVERGED):
        is_exhausted = decision.reason is Reason.EXHAUSTED
        cause = (
            "no other untried setting is left" if is_exhausted else "further rounds promise little"
        )
        return Verdict("stop", f"{cause}, and {_describe_best_points(observed, noun)}")
    return _build_chance_verdict(decision, observed, noun)


def format_chance(chance: float) -> str:
    """Return a whole percentage that is neither 0% nor 100%."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def describe_shortfall(chance: float, min_chance: float) -> str:
    """Return text such as "62%, short of 80%", with enough digits to tell the two apart."""
    text, required = format_chance(chance), f"{100 * min_chance:.10g}%"
    if chance > 0.99 or 0 < min_chance <= round(chance, 2):
        text = f"{math.floor(1e4 * chance) / 100:g}%"
    return f"{text}, short of {required}"


def _build_chance_verdict(
    decision: StoppingDecision, observed: ObservedTrials, noun: str
) -> Verdict:
    chance = format_chance(decision.chance)
    shortfall = describe_shortfall(decision.chance, decision.min_chance)
    if decision.reason is Reason.REQUIREMENTS_LIKELY:
        return Verdict(
            "confirm", f"run recipe 1, whose chance to meet the requirements is {chance}"
        )
    if decision.reason is Reason.LOW_CHANCE:
        return Verdict(
            "continue", f"the best bet's chance to meet the requirements is only {shortfall}"
        )
    assert decision.point_index is not None
    rows = format_rows(observed.get_trial_numbers(decision.point_index), noun=noun)
    text = f"{rows} met the requirements, and the chance to do so again is"
    if decision.reason is Reason.REQUIREMENTS_MET:
        return Verdict("stop", f"{text} {chance}")
    return Verdict("stop", f"{text} {shortfall}, which the noise puts out of reach")


def _describe_best_points(observed: ObservedTrials, noun: str) -> str:
    front = observed.find_front()
    best = format_rows(observed.get_trial_numbers(front[0]), noun=noun)
    if len(front) == 1:
        return f"the best run is {best}"
    numbers = sorted(observed.get_trial_numbers(index)[0] for index in front)
    text = f"the best trade-offs are {format_rows(numbers, noun=noun)}"
    # Of two points, each is the best in one objective and the worst in another.
    return f"{text}; the most balanced is {best}" if len(front) > 2 else text
