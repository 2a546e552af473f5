"""The effects of a table's inputs, as a DataFrame and as sentences."""

from collections.abc import Mapping, Sequence

import pandas as pd

from surrevo.advisor.loading.dataset import Dataset
from surrevo.bayesopt.analysis.effects.estimation import (
    Effect,
    OutcomeEffects,
    estimate_effects,
)
from surrevo.bayesopt.analysis.effects.significance import Source
from surrevo.bayesopt.models.constant import is_constant
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.domain.outcome import Outcome
from surrevo.domain.perturbation import ConstrainedPerturbation
from surrevo.formatting import format_list, format_to_precision

EFFECT_COLUMNS = ["result", "term", "effect", "lower", "upper", "share"]
MAX_NAMED_EFFECTS, MAX_NAMED_GROUPS = 6, 4


def estimate_table_effects(
    dataset: Dataset, surrogates: Mapping[str, CalibratedSurrogate]
) -> dict[str, OutcomeEffects]:
    """Return the effects on each outcome, under the mixtures and derived inputs of `dataset`."""
    perturbation = ConstrainedPerturbation(dataset.names, dataset.inferred.hard, dataset.derived)
    return {name: estimate_effects(each, perturbation) for name, each in surrogates.items()}


def build_effect_frame(dataset: Dataset, effects: Mapping[str, OutcomeEffects]) -> pd.DataFrame:
    """Build the table that `FittedModel.effects` documents.

    Returns:
        For each outcome, the inputs and then the pairs, both in the table's order.
    """
    rows, confounded = [], {}
    compared: dict[str, dict[str, dict[str, object]]] = {name: {} for name in effects}
    for name, each in effects.items():
        for effect in sorted(each.effects, key=lambda e: _get_sort_key(dataset, e.columns)):
            term = format_term(dataset, effect.columns)
            rows.append([name, term, effect.estimate, effect.lower, effect.upper, effect.share])
            for j, (start, end) in zip(effect.columns, effect.ends, strict=True):
                parameter = dataset.parameters[j]
                ends = compared[name].setdefault(term, {})
                ends[parameter.name] = parameter.decode(start), parameter.decode(end)
        confounded[name] = [_list_source_names(dataset, group) for group in each.confounded]
    frame = pd.DataFrame(rows, columns=EFFECT_COLUMNS)
    frame.attrs = {"ends": compared, "confounded": confounded}
    return frame


def describe_effects(
    dataset: Dataset,
    surrogates: Mapping[str, CalibratedSurrogate],
    effects: Mapping[str, OutcomeEffects],
) -> list[str]:
    """Return sentences on the clear and the confounded effects on each outcome that varies."""
    sentences = []
    for name, each in effects.items():
        outcome, observations = surrogates[name].outcome, surrogates[name].observations
        if observations.is_insufficient or is_constant(observations):
            continue
        subject = f"the chance of {name}" if outcome.is_binary else name
        clear = [effect for effect in each.effects if effect.is_clear or effect.is_curved]
        clear.sort(key=lambda effect: -round(effect.share, 6))
        mains = [_describe_main(dataset, outcome, e) for e in clear if len(e.columns) == 1]
        pairs = [_describe_pair(dataset, outcome, e) for e in clear if len(e.columns) == 2]
        for label, texts in (("effects", mains), ("interactions", pairs)):
            if texts:
                listed = format_list(texts, MAX_NAMED_EFFECTS, "; ")
                sentences.append(f"Clear {label} on {subject}, with 90% intervals: {listed}.")
        if likely := sorted((e for e in each.effects if e.is_likely), key=lambda e: -e.share):
            texts = [_describe_main(dataset, outcome, effect) for effect in likely]
            sentences.append(
                f"Likely effects on {subject}, if the interactions that they are confounded with "
                f"are small: {format_list(texts, MAX_NAMED_EFFECTS, '; ')}."
            )
        if each.confounded:
            groups = [
                format_list(_list_source_names(dataset, group), MAX_NAMED_GROUPS, " or ")
                for group in each.confounded
            ]
            sentences.append(
                f"Confounded effects on {subject}, which these runs cannot tell apart: "
                f"{format_list(groups, MAX_NAMED_GROUPS, '; ')}."
            )
        elif not clear:
            sentences.append(f"No effect on {subject} stands out from the noise in these runs.")
    return sentences


def format_term(dataset: Dataset, columns: Sequence[int]) -> str:
    """Return "a" or "a:b", with the names in the table's order."""
    return ":".join(dataset.names[j] for j in sorted(columns, key=dataset.table_order.index))


def _get_sort_key(dataset: Dataset, columns: Sequence[int]) -> tuple[int, list[int]]:
    return len(columns), sorted(map(dataset.table_order.index, columns))


def _list_source_names(dataset: Dataset, group: Sequence[Source]) -> list[str]:
    return [
        ("curvature in " if source.is_curvature else "") + format_term(dataset, source.columns)
        for source in sorted(group, key=lambda source: _get_sort_key(dataset, source.columns))
    ]


def _describe_main(dataset: Dataset, outcome: Outcome, effect: Effect) -> str:
    parameter = dataset.parameters[effect.columns[0]]
    start, end = map(parameter.format_rounded, effect.ends[0])
    size = _format_size(outcome, effect)
    if not (effect.is_clear or effect.is_likely):
        return (
            f"{parameter.name} acts through a curve, with {effect.share:.0%} of the variation "
            f"and {size} from {start} to {end}"
        )
    curve = ", along a curve" if effect.is_curved else ""
    return f"{parameter.name} from {start} to {end} gives {size}{curve}"


def _describe_pair(dataset: Dataset, outcome: Outcome, effect: Effect) -> str:
    term = format_term(dataset, effect.columns)
    if effect.is_multiplicative:
        return f"{term} {_format_size(outcome, effect)}, which is not seen on a log scale"
    if effect.lower <= 0 <= effect.upper:
        return f"{term}, with {effect.share:.0%} of the variation"
    ends = dict(zip(effect.columns, effect.ends, strict=True))
    columns = sorted(ends, key=dataset.table_order.index)
    first, second = (dataset.parameters[j] for j in columns)
    step = ""
    if first.levels:
        step = " from {} to {}".format(*map(first.format_rounded, ends[columns[0]]))
    direction = "higher" if effect.estimate > 0 else "lower"
    start, end = map(second.format_rounded, ends[columns[1]])
    return (
        f"{term} {_format_size(outcome, effect)}, so the effect of {first.name}{step} is "
        f"{direction} with {second.name} at {end} than at {start}"
    )


def _format_size(outcome: Outcome, effect: Effect) -> str:
    """Return text such as "+4.2 (3.1 to 5.3)". Percentages and chances change by points."""
    scale, unit = (100, " points") if outcome.is_percent or outcome.is_binary else (1, "")
    precision = scale * max(effect.upper - effect.lower, abs(effect.estimate) / 100)
    estimate, lower, upper = (
        format_to_precision(scale * value, precision)
        for value in (effect.estimate, effect.lower, effect.upper)
    )
    return f"{'' if estimate.startswith('-') else '+'}{estimate}{unit} ({lower} to {upper})"
