"""The What if screen, and the JSON requests of its profiler."""

from typing import Any

from flask import abort, make_response, redirect, render_template, request, url_for

from surrevo.campaign.progress import get_progress
from surrevo.campaign.what_if import Change, WhatIf
from surrevo.errors import OpenQuestions
from surrevo.web.blueprint import open_campaign, pages


@pages.get("/c/<name>/what-if", endpoint="what_if")
def show_what_if() -> Any:
    progress = get_progress(open_campaign())
    try:
        what_if = WhatIf.create(progress)
    except OpenQuestions:
        return redirect(url_for(".setup"))
    if what_if is None:
        return render_template("too_early.html", progress=progress)
    return render_template("what_if.html", what_if=what_if)


@pages.post("/c/<name>/what-if/profile", endpoint="profile")
def compute_profile() -> Any:
    what_if, settings = _parse_request()
    match request.json.get("change"):
        case None:
            return what_if.predict(settings)
        case {"index": int(index), "text": str(text)}:
            return what_if.predict(settings, Change(index, text))
        case {"index": int(index), "position": int(position) | float(position)}:
            return what_if.predict(settings, Change(index, position=position))
    abort(400)


@pages.post("/c/<name>/what-if/map", endpoint="map")
def compute_map() -> Any:
    what_if, settings = _parse_request()
    match request.json:
        case {"response": int(index), "pair": [] | [int(), int()] as pair}:
            return what_if.build_map(settings, index, pair)
    abort(400)


@pages.post("/c/<name>/what-if/run", endpoint="what_if_run")
def add_profiled_run() -> dict[str, int]:
    what_if, settings = _parse_request()
    return {"run": what_if.add_run(open_campaign(), settings)}


def _parse_request() -> tuple[WhatIf, list[str]]:
    """Return the profiler and the request's settings, unless they are for other controls."""
    what_if = WhatIf.create(get_progress(open_campaign()))
    match request.json:
        case {"signature": str(signature), "settings": list(settings)}:
            if what_if is None or signature != what_if.signature:
                error = "the campaign's inputs or results have changed since this page was opened"
                abort(make_response({"error": error, "isStale": True}, 422))
            return what_if, [*map(str, settings)]
    abort(400)
