"""The list of campaigns; starting, renaming and removing one; and stopping the server."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from flask import Response, g, redirect, render_template, request, url_for

from surrevo.advisor.loading.sources import read_trial_table
from surrevo.campaign.campaign import Campaign
from surrevo.campaign.example import EXAMPLE_TITLE, start_example
from surrevo.campaign.table_check import check_has_trial_columns
from surrevo.errors import InputError
from surrevo.formatting import format_count
from surrevo.web import setup_form
from surrevo.web.blueprint import open_campaign, pages, redirect_form, save_upload
from surrevo.web.error_display import format_error
from surrevo.web.form_error import FormError
from surrevo.web.from_fields import parse_global_fields
from surrevo.web.library import TitleError


@pages.get("/", endpoint="home")
def show_home() -> Any:
    if g.library.is_single_campaign:
        return redirect(url_for(".runs", name=g.library.directory.name))
    return render_template(
        "home.html",
        summaries=g.library.list_summaries(),
        removed=g.library.list_removed_titles(),
        read_fields=setup_form.list_read_fields(),
        format_age=format_age,
    )


@pages.post("/", endpoint="start")
def start_campaign() -> Any:
    read_fields = setup_form.list_read_fields()
    try:
        name = _start_campaign(parse_global_fields(read_fields, request.form))
    except TitleError as error:
        raise FormError(error.message, "name") from error
    except InputError as error:
        fields = [field.spec.name for field in read_fields if field.keyword == error.option]
        raise FormError(format_error(error), fields[0] if fields else "table") from error
    return redirect_form(url_for(".setup", name=name))


@pages.post("/example", endpoint="example")
def open_example() -> Any:
    path = g.library.find_campaign(EXAMPLE_TITLE)
    name = path.name if path else g.library.create_campaign(EXAMPLE_TITLE, start_example)
    return redirect_form(url_for(".progress", name=name))


@pages.post("/c/<name>/rename", endpoint="rename_campaign")
def rename_campaign() -> Any:
    try:
        g.library.rename_campaign(open_campaign(), request.form.get("title", ""))
    except InputError as error:
        raise FormError(error.message, "title") from error
    return redirect_form(url_for(".setup" if g.library.is_single_campaign else ".home"))


@pages.post("/c/<name>/remove", endpoint="remove_campaign")
def remove_campaign() -> Any:
    return redirect_form(url_for(".home", removed=g.library.remove_campaign(g.name)))


@pages.post("/restore", endpoint="restore_campaign")
def restore_campaign() -> Any:
    g.library.restore_campaign(request.form.get("removed", ""))
    return redirect_form(url_for(".home"))


@pages.post("/close", endpoint="close")
def stop_server() -> Any:
    response = Response(render_template("closed.html"))
    response.call_on_close(g.stop_server)
    return response


def format_age(time: datetime) -> str:
    """Return how long ago `time` was, or its local date after a week."""
    minutes = int((datetime.now(UTC) - time).total_seconds() // 60)
    if minutes >= 7 * 24 * 60:
        return f"{time.astimezone():%d %b %Y}".lstrip("0")
    for unit, length in (("day", 24 * 60), ("hour", 60), ("minute", 1)):
        if minutes >= length:
            return f"{format_count(minutes // length, unit)} ago"
    return "just now"


def _start_campaign(read_options: dict[str, Any]) -> str:
    upload, title = request.files.get("table"), request.form.get("name", "").strip()
    if not upload or not upload.filename:
        return g.library.create_campaign(title, Campaign.start)
    client_path = Path(upload.filename.replace("\\", "/"))
    with save_upload(upload, client_path.name) as source:
        table = read_trial_table(source, (), read_options)
        check_has_trial_columns(table, client_path.name)
        return g.library.create_campaign(
            title or client_path.stem, lambda directory: Campaign.start(directory, table)
        )
