"""From the user's options to a validated `setup.toml`, and the columns that it needs."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from surrevo.advisor.api import create_optimizer
from surrevo.advisor.inference.run_table import find_run_columns
from surrevo.advisor.loading.columns import METADATA_KINDS
from surrevo.advisor.pipeline import read_setup_options
from surrevo.advisor.table import TypedTable
from surrevo.campaign.cells import RESERVED_COLUMNS
from surrevo.campaign.directory import CampaignDirectory
from surrevo.campaign.planning import is_design_due, list_inputs, parse_design_request, plan_round
from surrevo.campaign.runs import Runs
from surrevo.campaign.setup_file import format_setup, parse_setup
from surrevo.campaign.snapshot import Snapshot
from surrevo.campaign.state import State
from surrevo.campaign.table_copies import copy_tables
from surrevo.config.merging import merge_options
from surrevo.config.options import CAMPAIGN_FORMAT, FILE_KEYS, OPTIONS, get_option
from surrevo.config.options_file import read_options
from surrevo.config.problem import has_goal
from surrevo.doe.kinds import DesignKind
from surrevo.domain.problem import check_outcome_count
from surrevo.errors import InputError, TooLittleData

_ANSWER_KEYWORDS = ("ignore", "measured", "nuisance", "words", "blanks", "derived")
"""Answers to questions add entries to these."""


def merge_campaign_options(stored: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `stored` options, with any `setup` and then the other `given` ones merged in.

    Raises:
        TypeError: If a keyword is unknown, or cannot be stored.
    """
    if unknown := [keyword for keyword in given if keyword not in FILE_KEYS or keyword == "model"]:
        raise TypeError(f"a campaign got an unexpected keyword argument {unknown[0]!r}")
    setup = given.get("setup")
    is_path = isinstance(setup, str | PathLike)
    saved = read_options(Path(str(setup)), FILE_KEYS) if is_path else read_setup_options(setup)
    others = {keyword: value for keyword, value in given.items() if keyword != "setup"}
    options = merge_options(merge_options(stored, saved), others)
    options.pop(CAMPAIGN_FORMAT, None)
    return options


def ignore_metadata_columns(
    options: dict[str, Any], table: TypedTable, runs: Runs
) -> dict[str, Any]:
    """Ignore the columns that only their positions in the imported `table` showed to be metadata.

    Another campaign's run, round, status and purpose are ignored too.
    """
    pairs = zip(table.kinds.values(), runs.typed_table.kinds.items(), strict=False)
    names = [
        n for before, (n, kind) in pairs if before in METADATA_KINDS and kind not in METADATA_KINDS
    ]
    renamed = dict(zip(table.kinds, runs.columns, strict=True))
    names += [renamed[n] for n in find_run_columns(table).values() if renamed[n] not in names]
    return merge_options({"ignore": names}, options, runs.columns) if names else options


def renumber_rows(options: dict[str, Any], run_numbers: Mapping[Any, int]) -> dict[str, Any]:
    """Replace each row number of the imported table in `options` by that row's run number."""

    def renumber(keyword: str, entry: Any) -> Any:
        row = entry.get("row") if isinstance(entry, Mapping) else entry
        if row not in run_numbers:
            message = f"the table has no experiment in row {row}"
            raise InputError(message, option=keyword, value=row)
        return (
            {**entry, "row": run_numbers[row]} if isinstance(entry, Mapping) else run_numbers[row]
        )

    keywords = options.keys() & {"trust", "leave_out"}
    return options | {key: [renumber(key, entry) for entry in options[key]] for key in keywords}


def build_validated_snapshot(
    directory: CampaignDirectory, snapshot: Snapshot, options: dict[str, Any], *, accept: bool
) -> Snapshot:
    """Return `snapshot` with these options, and with a column for each input and result.

    Args:
        accept: Store the drafted answer to each open question.

    Raises:
        InputError: If the next round, or a later model-based one, would refuse the options.
    """

    def build_state(snapshot: Snapshot, options: Mapping[str, Any]) -> State:
        setup = format_setup(snapshot.setup, options, directory.path)
        return State(directory.path, replace(snapshot, setup=setup))

    for keyword, value in options.items():
        if keyword in FILE_KEYS:
            get_option({keyword: value}, keyword)
    state = build_state(snapshot, options := copy_tables(directory, options))
    declares_outcomes = has_goal(options) or options.get("results")
    if not options or (snapshot.runs and not state.modelled_outcomes and not declares_outcomes):
        return state.snapshot
    if snapshot.runs and state.modelled_outcomes:
        with suppress(TooLittleData):
            if not (setup := (inferred := state.infer()).setup).questions and has_goal(options):
                create_optimizer(inferred, allow_sparse=True)
            if accept:
                state = build_state(snapshot, merge_options(options, setup.answers()))
            return state.snapshot
    smallest = {
        "kind": DesignKind.SPACE_FILLING,
        "count": 1,
        "repeats": 0,
        "center": 0,
        "batches": 1,
    }
    request = parse_design_request(state, smallest)
    columns = [str(name) for name in request.plan()]
    if reserved := [name for name in columns if name in RESERVED_COLUMNS]:
        message = f"a campaign has a column {reserved[0]!r} of its own; choose another name"
        raise InputError(message, column=reserved[0])
    options = options | {"inputs": options.get("inputs") or list_inputs(request.problem)}
    state = build_state(snapshot.with_columns([*columns, *options.get("derived", ())]), options)
    check_outcome_count(len(state.modelled_outcomes))
    if is_design_due(state):
        plan_round(state, {})  # The count or the batches may be too few for the kind.
    return state.snapshot


def check_same_options(
    directory: CampaignDirectory, state: State, given: Mapping[str, Any]
) -> None:
    """Raise `InputError` if any of the `given` options has another value in `state`."""
    text = format_setup("", copy_tables(directory, given, is_dry_run=True), directory.path)
    columns = state.snapshot.user_columns
    stored = merge_options({}, state.options, columns)
    for keyword, value in merge_options({}, parse_setup(text, directory.path), columns).items():
        expected = stored.get(keyword, OPTIONS[keyword].default)
        if keyword in _ANSWER_KEYWORDS and expected is not None:
            value = merge_options({keyword: expected}, {keyword: value}, columns)[keyword]
            is_same = value == expected or (isinstance(value, list) and {*value} == {*expected})
        else:
            is_same = value == expected or not (value or expected)
        if not is_same:
            raise InputError(
                f"{directory.path} has {keyword}={expected!r}, not {given[keyword]!r}; "
                "open it with Campaign(directory) and call change, or choose another directory",
                option=keyword,
                value=given[keyword],
            )
