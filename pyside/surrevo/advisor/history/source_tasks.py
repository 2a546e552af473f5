"""Reading the sources of option `history`, and fitting a source task to each."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from surrevo.advisor.history.sources import MAX_SOURCE_TASKS, list_sources
from surrevo.advisor.inference.run_table import apply_run_statuses
from surrevo.advisor.inference.setup import infer_setup
from surrevo.advisor.inference.statuses import infer_dataset
from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.formula_objectives import add_formula_outcomes, check_formula_outcomes
from surrevo.advisor.loading.matching import TargetSchema, align_source_task, match_columns
from surrevo.advisor.loading.sources import HashedSource
from surrevo.advisor.table import TypedTable, read_table
from surrevo.bayesopt.models.transfer import SourceTask
from surrevo.errors import InputError, TooLittleData, error_context
from surrevo.formatting import format_count, format_list, format_quoted
from surrevo.progress import show_progress
lazy from surrevo.advisor.persistence.model_file import read_model

MAX_REMARKS = 6


class LoadedSourceTask(NamedTuple):
    """A fitted source task, with its aligned trials and remarks for the user."""

    task: SourceTask
    dataset: Dataset
    remarks: list[str]


@error_context(option="history")
def read_history(
    history: Sequence[Any], schema: TargetSchema, excluded_files: Sequence[Path] = ()
) -> tuple[list[LoadedSourceTask], list[str]]:
    """Read and fit the source tasks.

    Args:
        history: Tables, fitted models, their files, or directories of such files.
        schema: The target task's columns.
        excluded_files: The target task's files, which are skipped in a directory.

    Returns:
        The distinct source tasks in a canonical order, and remarks for the user.

    Raises:
        InputError: If an explicitly listed source is unusable, or no source is usable. An unusable
            file in a directory only causes a remark.
    """
    sources = [
        (_hash_source(name, content), is_from_directory)
        for name, content, is_from_directory in list_sources(history)
        if not (
            is_from_directory
            and any(path.exists() and content.samefile(path) for path in excluded_files)
        )
    ]
    loaded_tasks, remarks = [], []
    with show_progress("Reading earlier campaigns", len(sources)) as advance_progress:
        for source, is_from_directory in {pair[0].digest: pair for pair in sources}.values():
            try:
                with error_context("" if is_from_directory else f"in the history, {source.name}: "):
                    loaded_tasks.append(_load_source_task(source, schema))
                remarks += [f"{source.name}: {remark}" for remark in loaded_tasks[-1].remarks]
            except InputError as error:
                if not is_from_directory:
                    raise
                remarks.append(f"{source.name} is not used: {error}.")
            advance_progress()
    if history and not loaded_tasks:
        raise InputError(
            f"the history holds no earlier campaign. {format_list(remarks, 3, ' ')}".strip()
        )
    # Sort, so that floating-point sums over the tasks do not depend on their order.
    loaded_tasks.sort(key=lambda loaded: np.nan_to_num(loaded.dataset.y).tobytes())
    if (omitted_count := len(remarks) - MAX_REMARKS) > 0:
        remarks[MAX_REMARKS:] = [f"There are {omitted_count:,} more remarks on earlier campaigns."]
    return loaded_tasks, remarks


def _hash_source(name: str, content: Any) -> HashedSource:
    if isinstance(dataset := getattr(content, "data", None), Dataset):
        content = dataset
    elif not isinstance(content, Path | pd.DataFrame | TypedTable):
        type_name = type(content).__name__
        raise InputError(
            f"history takes tables, models, their files, or directories; got {type_name}",
            value=content,
        )
    return HashedSource.from_content(content, name)


@lru_cache(MAX_SOURCE_TASKS)
def _load_source_task(source: HashedSource, schema: TargetSchema) -> LoadedSourceTask:
    content = source.content
    remarks: list[str] = []
    if isinstance(content, Path) and content.suffix.lower() == ".json":
        dataset = read_model(content)[0]
    elif isinstance(content, Path | pd.DataFrame | TypedTable):
        try:
            table = read_table(
                content, categories=lambda names: match_columns(schema.categories, names).values()
            )
            dataset, remarks = _load_source_table(table, schema)
        except TooLittleData as error:
            # Callers take `TooLittleData` to mean that the target task needs an initial design.
            raise InputError(error.message, column=error.column, remedy=error.remedy) from error
    else:
        dataset = content
    dataset, unmatched = align_source_task(dataset, schema)
    for formula in schema.formula_objectives:
        with suppress(InputError):
            check_formula_outcomes(extended := add_formula_outcomes(dataset, [formula]))
            dataset = extended
    dataset = dataset.sort_canonically()
    return LoadedSourceTask(SourceTask.fit(source.name, dataset), dataset, [*unmatched, *remarks])


def _load_source_table(table: TypedTable, schema: TargetSchema) -> tuple[Dataset, list[str]]:
    """Load `table` with the target's roles, tokens and blanks. Ambiguous rows are dropped."""
    source_names = match_columns([*schema.parameters, *schema.outcomes], list(table.kinds))
    parameters, outcomes = (
        [source_names[n] for n in part if n in source_names] for part in schema[:2]
    )
    for expected, matched, kind in (
        (schema.outcomes, outcomes, "results"),
        (schema.parameters, parameters, "inputs"),
    ):
        if not matched:
            raise InputError(
                f"it has none of the {kind}, {format_quoted(list(expected))}, among its columns"
            )
    measured_outcomes = [name for name in outcomes if table.frame[name].count()] or outcomes
    row_count = len(table.frame)
    table, statuses = apply_run_statuses(table, measured_outcomes)
    remarks = []
    if dropped_run_count := row_count - len(table.frame):
        remarks.append(f"{format_count(dropped_run_count, 'dropped run')} not used.")
    options: dict[str, Any] = {
        "inputs": parameters,
        "results": [name for name in outcomes if table.frame[name].count()] or outcomes,
        "categories": [source_names[name] for name in schema.categories if name in source_names],
        "blanks": {
            source_names[name]: value
            for name, value in schema.blanks.items()
            if name in source_names
        },
        "words": dict(schema.token_meanings),
        "rules": [],
    }
    setup = infer_setup(table, options, statuses=statuses)
    if setup.questions:
        token_meanings = {
            question.subject: "unknown" for question in setup.questions if question.topic == "word"
        }
        _check_graded_outcomes(table, setup.results, token_meanings)
        blanks = {
            question.subject: "drop" for question in setup.questions if question.topic == "blank"
        }
        options |= {
            "words": options["words"] | token_meanings,
            "blanks": options["blanks"] | blanks,
        }
        setup = infer_setup(table, options, statuses=statuses)
    dataset = infer_dataset(table, replace(setup, questions=()), statuses, allow_sparse=False)
    if dropped_count := len(table.frame) - len(dataset.numbers):
        remarks.append(
            f"{format_count(dropped_count, 'row')} left out, for a gap, a word or a mistake."
        )
    return dataset, remarks


def _check_graded_outcomes(
    table: TypedTable, names: Sequence[str], undeclared_tokens: Collection[str]
) -> None:
    """Raise `InputError` if an outcome has only tokens to which the target gives no value."""
    for name in [name for name in names if table.kinds[name] != "number"]:
        if (tokens := table.frame[name].dropna().tolist()) and {*tokens} <= {*undeclared_tokens}:
            raise InputError(
                f"the result {name!r} must hold numbers, or words that option words gives a value, "
                f"but holds text such as {tokens[0]!r}",
                column=name,
                value=tokens[0],
            )
