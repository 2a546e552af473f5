"""Inferring the setup of a small table from its trials pooled with those of its history."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from surrevo.advisor.history.source_tasks import read_history
from surrevo.advisor.inference.setup import infer_setup
from surrevo.advisor.inference.statuses import KnownStatuses, infer_dataset
from surrevo.advisor.loading.matching import TargetSchema
from surrevo.advisor.setup import Setup
from surrevo.advisor.table import TypedTable, read_table
from surrevo.domain.parameter import to_frame

_CONSTRAINT_OPTIONS = ("derived", "rules", "soft_rules")
_PARAMETER_OPTIONS = (
    *(*_CONSTRAINT_OPTIONS, "inputs", "settable", "categories", "properties", "keep_sums"),
    *("bounds", "levels", "fixed", "steps", "integers", "same", "constraints", "cost"),
)


def infer_setup_with_history(
    table: TypedTable,
    setup: Setup,
    declared_options: Mapping[str, Any],
    excluded_files: Sequence[Path],
    statuses: KnownStatuses,
) -> Setup:
    """Infer parameter roles and constraints from the pooled trials, if `table` has too few.

    Args:
        table: The target task's table.
        setup: The setup inferred from `table` alone.
        declared_options: The user's options.
        excluded_files: As for `read_history`.
        statuses: The known trial statuses, by row number.

    Returns:
        The updated setup, or `setup` if there is no history, an open question or enough data.

    Raises:
        InputError: If the history is unusable.
    """
    if not declared_options.get("history") or setup.questions:
        return setup
    if not (dataset := infer_dataset(table, setup, statuses)).observed.is_insufficient:
        return setup
    names = [name for name in dataset.names if name not in dataset.nuisance_names]
    objective = setup.results[0]
    datasets = [
        dataset,
        *(
            loaded.dataset
            for loaded in read_history(
                declared_options["history"], TargetSchema.from_dataset(dataset), excluded_files
            )[0]
        ),
    ]
    frames = [
        to_frame(each.parameters, each.x)
        .filter(names)
        .assign(**{objective: each.y[:, each.get_outcome_index(objective)]})
        for each in datasets
        if objective in each.columns
    ]
    if len(frames) == 1:
        return setup
    shared = max((list(frame) for frame in frames[1:]), key=len)
    pooled = pd.concat([frame for frame in frames if {*shared} <= {*frame}], ignore_index=True)
    # A numeric parameter that a source task lacks was 0 in its trials.
    fill_values = {
        n: frames[0][n][0] if dataset.schema.find_parameter(n).levels else 0 for n in names
    }
    pooled = pooled.fillna(fill_values).reindex(columns=dataset.columns)
    options = {key: value for key, value in declared_options.items() if key in _PARAMETER_OPTIONS}
    options |= {
        "results": [objective],
        "ignore": [n for n in dataset.columns if n not in (*names, objective)],
    }
    options["settable"] = [*options.get("settable", ()), *(n for n in names if n not in shared)]
    pooled_setup = infer_setup(
        read_table(pooled.assign(**dict.fromkeys(options["ignore"], 0))), options
    )
    constraint_options = {
        key: pooled_setup.options[key] for key in _CONSTRAINT_OPTIONS if key in pooled_setup.options
    }
    reasons = {key: pooled_setup.reasons.get(key, {}) for key in _CONSTRAINT_OPTIONS}
    reasons["roles"] = {**setup.reasons.get("roles", {}), **pooled_setup.reasons.get("roles", {})}
    return replace(
        setup,
        roles=frozendict({**setup.roles, **{name: pooled_setup.roles[name] for name in names}}),
        options=frozendict({**setup.options, **constraint_options}),
        reasons=frozendict({**setup.reasons, **reasons}),
        questions=tuple(
            question for question in pooled_setup.questions if question.topic == "role"
        ),
    )
