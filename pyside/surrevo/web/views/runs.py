"""The Runs screen. Each request that changes the campaign answers with the new grid."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from flask import abort, redirect, render_template, request, url_for

from surrevo.advisor.presentation.design_summary import describe_design
from surrevo.campaign.campaign import Campaign
from surrevo.campaign.cells import STATUS, CellIndex
from surrevo.campaign.edits import CellErrors
from surrevo.campaign.entry import STATUSES
from surrevo.campaign.progress import get_progress
from surrevo.campaign.wording import reword_for_page
from surrevo.errors import InputError, OpenQuestions
from surrevo.web.blueprint import open_campaign, pages
from surrevo.web.library import prefetch_suggestions
from surrevo.web.run_grid import build_grid

_STATUS_CAUSES = {"planned": "it has no result", "done": "it has a result"}


@pages.get("/c/<name>/", endpoint="runs")
def show_runs() -> Any:
    listing = open_campaign().listing
    if not listing.state.modelled_outcomes:
        return redirect(url_for(".setup"))
    return render_template("runs.html", grid=build_grid(listing), options=listing.state.options)


@pages.get("/c/<name>/runs/grid", endpoint="grid")
def get_grid() -> Any:
    campaign = open_campaign()
    if campaign.state.version == request.args.get("version"):
        return {}
    return {"grid": build_grid(campaign.listing)}


@pages.get("/c/<name>/runs/best", endpoint="best_runs")
def get_best_runs() -> Any:
    progress, runs = get_progress(open_campaign()), []
    with suppress(InputError):
        if progress.overview:
            observed = progress.overview.batch.observed
            runs = observed.get_trial_numbers(observed.find_front()[0])
    return {"version": progress.state.version, "runs": runs}


@pages.post("/c/<name>/runs/cells", endpoint="cells")
def save_cells() -> Any:
    """Store the valid ones of `cells`. `expected` has the texts on which they were based."""
    campaign, errors = open_campaign(), dict[CellIndex, str]()
    cells, expected = _parse_cells("cells"), _parse_cells("expected")
    while cells:
        try:
            campaign.edit(cells, expected)
            break
        except CellErrors as error:
            errors |= error.cell_messages
            cells = {index: text for index, text in cells.items() if index not in errors}
    statuses = campaign.state.statuses
    notices = [
        f"Run {run} is {statuses[run]}, since {_STATUS_CAUSES[statuses[run]]}."
        for (run, column), text in cells.items()
        if column == STATUS
        and text in STATUSES
        and statuses.get(run) in _STATUS_CAUSES.keys() - {text}
    ]
    refused = [[run, column, message] for (run, column), message in errors.items()]
    return build_answer(campaign, notices=notices, refused=refused)


@pages.post("/c/<name>/runs/plan", endpoint="plan")
def plan_round() -> Any:
    """`aim` is "explore", "exploit" or a kind of design."""
    campaign, body = open_campaign(), _get_body()
    aim = body.get("aim") or None
    is_design = aim not in (None, "explore", "exploit")
    try:
        planned = campaign.next(
            body.get("count"),
            explore=None if is_design or aim is None else aim == "explore",
            kind=aim if is_design else None,
            expected_version=_get_version(),
        )
    except OpenQuestions:
        return {"redirect": url_for(".setup")}
    if planned.suggestions:
        notices, warnings = planned.suggestions.summary.decisions, planned.suggestions.warnings
    else:
        attributes, warnings = planned.table.attrs, []
        notices = [*attributes.get("notes", ()), *describe_design(attributes["diagnostics"])]
    listing = campaign.listing
    remarks, warnings = (
        reword_for_page(each, listing.state, planned) for each in (notices, warnings)
    )
    return {"grid": build_grid(listing), "remarks": remarks, "warnings": warnings}


@pages.post("/c/<name>/runs/<any(undo, redo, add, dismiss):action>", endpoint="run_action")
def apply_action(action: str) -> Any:
    campaign, version = open_campaign(), _get_version()
    if action == "undo":
        notice = f"Undid {campaign.undo(expected_version=version)}."
    elif action == "redo":
        notice = f"Redid {campaign.redo(expected_version=version)}."
    elif action == "add":
        notice = f"Added run {campaign.add()}."
    else:
        campaign.dismiss(expected_version=version)
        notice = "The stored values are kept."
    return build_answer(campaign, notices=[notice])


def build_answer(campaign: Campaign, **fields: Any) -> dict[str, Any]:
    """Return `fields` with the grid, and start to work out the next round."""
    answer = {"grid": build_grid(campaign.listing), **fields}
    prefetch_suggestions(campaign)
    return answer


def _get_body() -> Mapping[str, Any]:
    body = request.get_json()
    return body if isinstance(body, dict) else abort(400)


def _get_version() -> str:
    """An empty version would skip the check."""
    return str(_get_body().get("version") or "?")


def _parse_cells(key: str) -> dict[CellIndex, str]:
    try:
        return {(int(run), str(name)): str(text) for run, name, text in _get_body().get(key, ())}
    except TypeError, ValueError:
        abort(400)
