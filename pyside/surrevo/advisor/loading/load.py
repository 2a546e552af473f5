"""From a table, its setup and its rows' statuses to a `Dataset`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surrevo.advisor.loading.columns import (
    convert_column_types,
    fill_blanks,
    fill_pending_nuisances,
)
from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.descriptors import load_descriptors
from surrevo.advisor.loading.exclusions import (
    describe_exclusions,
    get_exclusion_mask,
    parse_exclusions,
)
from surrevo.advisor.loading.notes import (
    describe_dataset,
    describe_dropped_cells,
    describe_unset_columns,
)
from surrevo.advisor.loading.outcomes import OutcomeCells, read_outcome, read_standard_errors
from surrevo.advisor.loading.parameters import build_parameter
from surrevo.advisor.loading.sources import list_categories
from surrevo.advisor.loading.sufficiency import (
    check_feature_count,
    check_outcome_varies,
    check_outcomes,
)
from surrevo.advisor.setup import Setup
from surrevo.advisor.table import TypedTable, read_table
from surrevo.arrays import Mask
from surrevo.domain.observations import MIN_OBSERVATIONS
from surrevo.domain.outcome import Outcome
from surrevo.domain.parameter import Parameter, fill_open_ends
from surrevo.domain.trial import TrialStatus
from surrevo.errors import InputError, TooLittleData, error_context
from surrevo.formatting import format_count
from surrevo.objective import Array

UNKNOWN_STATUS = ""
"""The status of a row whose outcomes are all unusable. It is not a trial."""


def load_dataset(
    table: TypedTable, setup: Setup, statuses: np.ndarray, *, allow_sparse: bool = False
) -> Dataset:
    """Apply `setup` to `table`.

    Args:
        statuses: For each row, a `TrialStatus` value or `UNKNOWN_STATUS`.
        allow_sparse: Accept outcomes that cannot be modelled yet, as long as one can.

    Raises:
        TooLittleData: If an outcome has too few usable rows.
        InputError: If the setup does not fit the table.
    """
    options, names = setup.options, setup.columns("input", "derived", "nuisance")
    if not names:
        raise InputError(f"no input varies, so nothing can explain {setup.results[0]!r}")
    table = read_table(table, categories=list_categories(options))
    table = convert_column_types(table, setup.results, names)
    exclusions = parse_exclusions(table, options.get("leave_out", ()))
    is_included = ~get_exclusion_mask(table, exclusions)
    cells = read_outcomes(table, setup)
    is_kept = is_included & get_trial_mask(table.frame[names], statuses)
    frame = fill_pending_nuisances(table.frame[names], setup, statuses)
    frame, decisions = fill_blanks(frame[is_kept], setup)
    frame = frame.reindex(table.frame.index)
    is_kept &= frame.notna().all(axis=1).to_numpy()
    # A row whose only outcome was excluded has been reported as an exclusion already.
    has_exclusion = table.frame.index.isin([each.row for each in exclusions])
    is_included &= ~has_exclusion | (statuses != UNKNOWN_STATUS)
    has_history = bool(options.get("history"))
    dropped = describe_dropped_cells(table, cells, frame, statuses == UNKNOWN_STATUS, is_included)
    min_count = 1 if has_history else MIN_OBSERVATIONS
    check_outcomes(
        lambda name: _check_row_count(name, cells[name].values[is_kept], min_count, dropped),
        list(cells),
        allow_sparse=allow_sparse,
    )
    if dropped:
        counts = f"{(is_included & ~is_kept).sum():,} of {is_included.sum():,}"
        decisions.append(f"Dropped {counts} rows that lack a usable value: {dropped}.")

    parameters, descriptors, remarks = _build_parameters(frame[is_kept], setup, table.percent)
    dataset = Dataset(
        setup=setup,
        parameters=parameters,
        outcomes=tuple(Outcome(name, is_percent=name in table.percent) for name in cells),
        x=np.column_stack([each.encode(frame[each.name][is_kept]) for each in parameters]),
        y=np.column_stack([each.values[is_kept] for each in cells.values()]),
        censoring=np.column_stack([each.censoring[is_kept] for each in cells.values()]),
        statuses=statuses[is_kept],
        numbers=frame.index.to_numpy(np.intp)[is_kept],
        warnings=tuple(describe_exclusions(exclusions, setup)),
        notation=table.notation,
        standard_errors={
            name: read_standard_errors(table, column, is_kept)
            for name, column in options.get("errors", {}).items()
            if name in cells
        },
        descriptors=descriptors,
    )

    def check_information(name: str) -> None:
        if not (has_history and dataset.get_observations(name).is_insufficient):
            check_outcome_varies(dataset, name)

    check_outcomes(check_information, list(cells), allow_sparse=allow_sparse)
    if count := int(dataset.get_status_mask(TrialStatus.CANDIDATE).sum()):
        remarks.append(
            f"The {count:,} rows without a result are taken as the settings to choose from."
        )
    unset, unused = describe_unset_columns(table, setup)
    read = [each for each in table.remarks if each.column not in setup.columns("ignored")]
    outcomes = zip(dataset.outcomes, dataset.y.T, strict=True)
    return replace(
        dataset,
        outcomes=tuple(_apply_limits(dataset, outcome, values) for outcome, values in outcomes),
        decisions=(*unset, *(each.text for each in read if not each.is_unit), *decisions, *remarks),
        notes=(*(each.text for each in read if each.is_unit), *unused, *describe_dataset(dataset)),
    )


def read_outcomes(table: TypedTable, setup: Setup) -> dict[str, OutcomeCells]:
    """Return the cells of each modelled outcome, without those that the setup excludes."""
    exclusions = parse_exclusions(table, setup.options.get("leave_out", ()))
    meanings = setup.options.get("words", {})
    return {
        name: read_outcome(table, name, meanings, get_exclusion_mask(table, exclusions, name))
        for name in setup.results
    }


def get_trial_mask(inputs: pd.DataFrame, statuses: np.ndarray) -> Mask:
    """Return which rows are trials. One with only a label, or a result of "n/a", is not."""
    has_inputs = inputs.notna().any(axis=1).to_numpy()
    return (statuses != UNKNOWN_STATUS) & (has_inputs | (statuses == TrialStatus.COMPLETED.value))


def _check_row_count(name: str, values: Array, min_count: int, dropped: str) -> None:
    if (count := int((~np.isnan(values)).sum())) < min_count:
        others = f". Others lack a usable value: {dropped}" if dropped else ""
        raise TooLittleData(
            f"the table has {format_count(count, 'usable row')} of {name!r}; it takes "
            f"{min_count} or more, which 'surrevo design' can plan{others}",
            column=name,
        )


def _build_parameters(
    frame: pd.DataFrame, setup: Setup, percent_columns: frozenset[str]
) -> tuple[tuple[Parameter, ...], dict[str, Array], list[str]]:
    """Return the parameters, the descriptors of those with properties, and remarks on those."""
    options, tables = setup.options, setup.options.get("properties", {})
    parameters = {
        str(name): replace(
            build_parameter(
                cells,
                is_categorical=name in list_categories(options),
                is_percent=name in percent_columns,
                is_logarithmic=name in options.get("log_scale", ()),
            ),
            is_nuisance=setup.roles[str(name)] == "nuisance",
        )
        for name, cells in frame.items()
    }
    if misplaced := [name for name in options.get("errors", {}) if name in parameters]:
        message = f"errors are for results, and {misplaced[0]!r} is an input; give it a tolerance"
        raise InputError(message, option="errors", column=misplaced[0])
    check_feature_count(list(parameters.values()), len(frame))
    if unknown := [name for name in tables if name not in parameters]:
        message = f"{unknown[0]!r} is no input, so it cannot have properties"
        raise InputError(message, option="properties", column=unknown[0])
    descriptors, remarks = {}, []
    for name in [name for name in parameters if name in tables]:
        parameters[name], descriptors[name], own = load_descriptors(parameters[name], tables[name])
        remarks += own
    return tuple(parameters.values()), descriptors, remarks


def _apply_limits(dataset: Dataset, outcome: Outcome, values: Array) -> Outcome:
    name, options = outcome.name, dataset.setup.options
    distinct = np.unique(values[~np.isnan(values)]).tolist()
    if distinct == [0, 1]:
        outcome = Outcome(name, 0.0, 1.0, is_binary=True)
    elif distinct and name in options.get("assumed_limits", {}):
        with error_context(option="assumed_limits"):
            limits = fill_open_ends(
                dataset.schema.parse_range(name, options["assumed_limits"][name])
            )
        outcome = replace(outcome, assumed_limits=limits).drop_exceeded_limits(
            distinct[0], distinct[-1]
        )
    if name not in options.get("bounds", {}):
        return outcome
    with error_context(option="bounds"):
        return outcome.with_bounds(dataset.schema.parse_range(name, options["bounds"][name]))
