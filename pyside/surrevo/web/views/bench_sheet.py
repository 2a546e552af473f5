"""A round as a sheet for the bench, and the upload of a filled-in one."""

from datetime import date
from itertools import batched
from math import ceil
from typing import Any

from flask import abort, render_template, request

from surrevo.campaign.cells import NOTE, STATUS
from surrevo.campaign.edits import CellErrors
from surrevo.errors import InputError
from surrevo.formatting import format_count
from surrevo.web.blueprint import open_campaign, pages, save_upload
from surrevo.web.run_grid import format_column_title, list_grid_columns
from surrevo.web.views.runs import build_answer

MAX_PRINTED_COLUMNS = 7
"""More would not be legible across an upright A4 or Letter page."""
MAX_PREVIEWED_CELLS = 500


@pages.get("/c/<name>/round/<int:number>", endpoint="bench_sheet")
def show_bench_sheet(number: int) -> Any:
    listing = open_campaign().listing
    state, runs = listing.state, listing.list_round(number) or abort(404)
    columns = list_grid_columns(state)
    columns = [*columns[: columns.index(STATUS)], NOTE]
    table_count = ceil(len(columns) / MAX_PRINTED_COLUMNS)
    return render_template(
        "bench_sheet.html",
        number=number,
        date=date.today().isoformat(),
        rows=state.runs.cells.loc[[run for run in runs if state.statuses[run] != "dropped"]],
        tables=batched(columns, ceil(len(columns) / table_count), strict=False),
        titles={name: format_column_title(state, name) for name in columns},
        blank_columns=[*state.measured_columns, NOTE],
        last_round=state.runs.last_round,
    )


@pages.post("/c/<name>/runs/import", endpoint="import_sheet")
def import_sheet() -> Any:
    """Preview the upload, or record it if the form has the `version` of its preview."""
    campaign, force = open_campaign(), "force" in request.form
    if not (upload := request.files.get("sheet")) or not upload.filename:
        raise InputError("choose a file")
    with save_upload(upload, upload.filename) as source:
        if not (version := request.form.get("version")):
            preview = campaign.preview_import(source, force=force)
            changes = preview.changes[:MAX_PREVIEWED_CELLS]
            return preview._asdict() | {"changes": changes, "changeCount": len(preview.changes)}
        try:
            runs = campaign.import_results(source, force=force, expected_version=version)
            notice = f"Recorded {format_count(len(runs), 'run')} from {upload.filename}."
        except CellErrors as error:
            skipped = format_count(len(error.cell_messages), "cell")
            notice = f"Recorded {upload.filename}, except for {skipped}."
    return build_answer(campaign, notices=[notice])
