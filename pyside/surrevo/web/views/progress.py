"""The Progress screen. It opens with what is stored, and then loads the parts that need a model."""

from importlib.resources import files
from typing import Any

from flask import Response, render_template, request, send_file

from surrevo.campaign.progress import get_progress
from surrevo.errors import OpenQuestions
from surrevo.web.blueprint import open_campaign, pages


@pages.get("/c/<name>/progress", endpoint="progress")
def show_progress() -> str:
    return render_template("progress.html", progress=get_progress(open_campaign()))


@pages.get(
    "/c/<name>/progress/<any(standing, effects, response, grounds):part>", endpoint="progress_part"
)
def get_progress_part(part: str) -> dict[str, Any]:
    progress = get_progress(open_campaign())
    try:
        overview, has_questions = progress.overview, False
    except OpenQuestions:
        overview, has_questions = None, True
    html = render_template(
        "progress_part.html",
        part=part,
        index=request.args.get("index", 0, type=int),
        progress=progress,
        overview=overview,
        has_questions=has_questions,
    )
    return {"html": html, "hasModel": overview is not None}


@pages.get("/<any('figures.js', 'overview.css'):filename>", endpoint="report_asset")
def get_report_asset(filename: str) -> Response:
    return send_file(str(files("surrevo.report") / "templates/overview" / filename))
