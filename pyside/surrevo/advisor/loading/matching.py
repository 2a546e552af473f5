"""Aligning a source task's columns and units with those of the target task."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from surrevo.advisor.loading.columns import get_declared_blanks
from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.parameters import build_parameter
from surrevo.advisor.setup import Setup
from surrevo.advisor.table.notation import get_candidate_units, normalize_unit
from surrevo.domain.levels import format_level
from surrevo.domain.outcome import Outcome
from surrevo.domain.parameter import Parameter, to_frame
from surrevo.errors import InputError
from surrevo.formatting import format_list, format_quoted
from surrevo.text import normalize_text

_BRACKETS = re.compile(r"\(.*?\)|\[.*?\]")


class TargetSchema(NamedTuple):
    """The columns to read from a source task. Hashable, and unchanged when trials are added."""

    parameters: tuple[str, ...]
    outcomes: tuple[str, ...]
    categories: tuple[str, ...]
    units: Mapping[str, str]
    derived: tuple[str, ...] = ()
    formula_objectives: tuple[str, ...] = ()
    token_meanings: Mapping[str, Any] = frozendict()
    blanks: Mapping[str, Any] = frozendict()

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Self:
        """Return the schema of `dataset`, without its blocks, which no other task shares."""
        options, is_block = dataset.setup.options, dataset.encoding.is_block
        parameters = [dataset.parameters[j] for j in dataset.table_order if not is_block[j]]
        token_meanings = {
            text: meaning
            for text, meaning in options.get("words", {}).items()
            if not hasattr(meaning, "items")
        }
        return cls.from_columns(
            parameters, [outcome for outcome in dataset.outcomes if outcome.name in dataset.columns]
        )._replace(
            formula_objectives=tuple(
                outcome.name for outcome in dataset.outcomes if outcome.name not in dataset.columns
            ),
            units=frozendict(dataset.notation.units),
            derived=tuple(options.get("derived", ())),
            token_meanings=frozendict(token_meanings),
            blanks=frozendict(get_declared_blanks(options.get("blanks"), dataset.names)),
        )

    @classmethod
    def from_columns(cls, parameters: Sequence[Parameter], outcomes: Sequence[Outcome]) -> Self:
        """Return the schema of a problem that has no trials."""
        return cls(
            tuple(parameter.name for parameter in parameters),
            tuple(outcome.name for outcome in outcomes),
            tuple(parameter.name for parameter in parameters if parameter.levels),
            frozendict({parameter.name: "%" for parameter in parameters if parameter.is_percent}),
        )


def align_source_task(source: Dataset, schema: TargetSchema) -> tuple[Dataset, list[str]]:
    """Convert a source task to the target's column names and units.

    Args:
        source: The source task's trials.
        schema: The target task's columns.

    Returns:
        The shared columns, and remarks on those that do not match.

    Raises:
        InputError: If no shared outcome, or no shared parameter, varies in `source`.
    """
    source_names = match_columns([*schema.parameters, *schema.outcomes], source.columns)
    cells, parameters, x, remarks = to_frame(source.parameters, source.x), [], [], []
    for name in [name for name in schema.parameters if source_names.get(name) in source.names]:
        try:
            column = _convert_to_target(cells[source_names[name]], name, source, schema).rename(
                name
            )
        except InputError as error:
            remarks.append(f"{error}, so that column is not used.")
            continue
        is_logarithmic = (
            bool(source.schema.find_parameter(source_names[name]).linear_threshold)
            and name not in schema.categories
        )
        parameter = build_parameter(
            column, is_categorical=name in schema.categories, is_logarithmic=is_logarithmic
        )
        parameters.append(parameter)
        x.append(parameter.encode(column))
    modelled = [outcome.name for outcome in source.outcomes]
    outcomes = {
        n: modelled.index(source_names[n])
        for n in schema.outcomes
        if source_names.get(n) in modelled
    }
    outcomes = {n: k for n, k in outcomes.items() if np.nanstd(source.y[:, k])}
    if not outcomes:
        raise InputError(
            f"none of {format_quoted(schema.outcomes)} is a result that varies in it",
            option="history",
        )
    if not any(parameter.varies for parameter in parameters):
        raise InputError(
            f"none of the inputs {format_quoted(schema.parameters)} varies in it. "
            f"{' '.join(remarks)}".strip(),
            option="history",
        )

    used = {*source.names, *modelled}
    missing = [n for n in (*schema.parameters, *schema.outcomes) if source_names.get(n) not in used]
    missing = [name for name in missing if name not in schema.derived]
    extra = [name for name in source.columns if name not in source_names.values()]
    if missing:
        suffix = f"; its other columns are {format_list(extra)}" if extra else ""
        remarks.append(f"no column matches {format_list(missing)}{suffix}.")
    elif extra:
        remarks.append(f"not used: {format_list(extra)}.")
    roles = {parameter.name: "input" for parameter in parameters} | dict.fromkeys(
        outcomes, "result"
    )
    outcome_indices = list(outcomes.values())
    return Dataset(
        setup=Setup(frozendict(roles), tuple(outcomes)),  # type: ignore[arg-type]
        parameters=tuple(parameters),
        outcomes=tuple(map(Outcome, outcomes)),
        x=np.column_stack(x),
        y=source.y[:, outcome_indices],
        censoring=source.censoring[:, outcome_indices],
        statuses=source.statuses,
        numbers=source.numbers,
    ), remarks


def _convert_to_target(
    cells: pd.Series, name: str, source: Dataset, schema: TargetSchema
) -> pd.Series:
    """Return `cells` in the type and unit of the target's parameter `name`."""
    source_name = str(cells.name)
    if name in schema.categories:
        return cells.astype(float) if cells.dtype.kind in "if" else cells
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if numbers.isna().any():
        value = cells[numbers.isna()].iloc[0]
        raise InputError(
            f"{source_name} holds text such as {format_level(value)!r}",
            column=source_name,
            value=value,
        )
    unit, target_unit = source.notation.units.get(source_name, ""), schema.units.get(name, "")
    if target_unit == "%" and not unit:
        return numbers * (0.01 / source.schema.get_percent_scale([source_name]))
    if unit and normalize_unit(unit) not in get_candidate_units(name, target_unit):
        expected = f"is in {target_unit}" if target_unit else "has no unit"
        raise InputError(
            f"{source_name} is in {unit}, and here it {expected}", column=source_name, value=unit
        )
    return numbers * (100 if unit == "%" and not target_unit else 1)


def match_columns(target_names: Sequence[str], source_names: Sequence[str]) -> dict[str, str]:
    """Match column names exactly, then normalised, then without one side's bracketed unit.

    Returns:
        The source name for each target name that has a unique match.
    """
    matches: dict[str, str] = {}
    for is_match in (str.__eq__, _is_equal_normalized, _is_equal_without_unit):
        unmatched_targets = [name for name in target_names if name not in matches]
        unmatched_sources = [name for name in source_names if name not in matches.values()]
        pairs = [(a, b) for a in unmatched_targets for b in unmatched_sources if is_match(a, b)]
        names = [[pair[side] for pair in pairs] for side in (0, 1)]
        matches |= {a: b for a, b in pairs if names[0].count(a) == names[1].count(b) == 1}
    return matches


def _is_equal_normalized(first: str, second: str) -> bool:
    return _normalize_name(first) == _normalize_name(second)


def _is_equal_without_unit(first: str, second: str) -> bool:
    stripped = _normalize_name(_BRACKETS.sub("", first)), _normalize_name(_BRACKETS.sub("", second))
    return stripped[0] == _normalize_name(second) or stripped[1] == _normalize_name(first)


@cache
def _normalize_name(name: str) -> str:
    return re.sub(r"[\s_.°()\[\]]", "", normalize_text(name))
