"""Attaching source tasks to the target task, whose ranges and levels they may extend."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from surrevo.advisor.history.copies import is_copy
from surrevo.advisor.history.source_tasks import read_history
from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.matching import TargetSchema
from surrevo.bayesopt.models.transfer import SourceTask
from surrevo.domain.observations import MIN_OBSERVATIONS, MIN_POINTS
from surrevo.domain.parameter import Parameter
from surrevo.errors import TooLittleData


def load_history(
    dataset: Dataset, excluded_files: Sequence[Path], *, allow_sparse: bool
) -> tuple[Dataset, tuple[SourceTask, ...]]:
    """Load the source tasks of a dataset.

    Args:
        dataset: The target task. With too few trials, its ranges and levels are extended by those
            of the source tasks.
        excluded_files: As for `read_history`.
        allow_sparse: Accept outcomes that cannot be modelled yet, as long as one can.

    Returns:
        The dataset with remarks on the history, and the source tasks.

    Raises:
        TooLittleData: If an outcome has too few trials, and no source task models it.
        InputError: If the history is unusable.
    """
    if not (sources := dataset.setup.options.get("history")):
        return dataset, ()
    loaded_tasks, remarks = read_history(
        sources, TargetSchema.from_dataset(dataset), excluded_files
    )
    duplicates = [loaded for loaded in loaded_tasks if is_copy(loaded.dataset, dataset)]
    remarks += [
        f"{loaded.task.name} is not used: it has this table's rows." for loaded in duplicates
    ]
    loaded_tasks = [
        loaded
        for loaded in loaded_tasks
        if not any(loaded is duplicate for duplicate in duplicates)
    ]
    history = tuple(loaded.task for loaded in loaded_tasks)
    sparse_outcomes = [
        outcome.name
        for outcome in dataset.outcomes
        if dataset.get_observations(outcome.name).is_insufficient
    ]
    unmodelled = [
        name for name in sparse_outcomes if not any(name in each.models for each in history)
    ]
    if unmodelled and not (allow_sparse and len(unmodelled) < len(dataset.outcomes)):
        raise TooLittleData(
            f"no earlier campaign has {unmodelled[0]!r}, so it takes {MIN_OBSERVATIONS} rows of "
            f"{MIN_POINTS} settings, which 'surrevo design' can plan. {' '.join(remarks)}".strip(),
            column=unmodelled[0],
        )
    if dataset.observed.is_insufficient:
        parameters, range_remarks = zip(
            *(_extend_parameter(parameter, history) for parameter in dataset.parameters),
            strict=True,
        )
        dataset = replace(dataset, parameters=parameters)
        remarks.append(
            "With so few rows, ranges and levels are those of the earlier campaigns too."
        )
        remarks += filter(None, range_remarks)
    return replace(dataset, decisions=(*dataset.decisions, *remarks)), history


def _extend_parameter(parameter: Parameter, history: Sequence[SourceTask]) -> tuple[Parameter, str]:
    """Extend `parameter` by the source tasks in which it varies.

    Returns:
        The parameter, and a remark if a range was too distant to be merged, else "".
    """
    varying = [
        other
        for each in history
        for other in each.parameters
        if other.name == parameter.name and other.varies
    ]
    if parameter.levels:
        return parameter.with_levels({level for other in varying for level in other.levels}), ""
    nearby = [
        other
        for other in varying
        if max(other.low - parameter.high, parameter.low - other.high) <= other.high - other.low
    ]
    remark = ""
    distant = next((other for other in varying if other not in nearby), None)
    if distant is not None:
        remark = (
            f"An earlier campaign has {parameter.name} {distant.format_value(distant.low)} to "
            f"{distant.format_value(distant.high)}, far from yours. Is its unit another? "
            "That range is not used; bounds give one."
        )
    low = min(other.low for other in [parameter, *nearby])
    high = max(other.high for other in [parameter, *nearby])
    linear_threshold = min(
        (
            other.linear_threshold
            for other in [parameter, *nearby]
            if other.linear_threshold and low >= 0
        ),
        default=0.0,
    )
    return replace(parameter, low=low, high=high, linear_threshold=linear_threshold), remark
