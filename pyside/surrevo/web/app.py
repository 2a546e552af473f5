"""The Flask application: access control, security headers and error pages."""

import importlib
import mimetypes
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, g, render_template, request
from jinja2 import ChoiceLoader, PackageLoader
from werkzeug.exceptions import HTTPException

from surrevo.errors import InputError, JvmError
from surrevo.web.blueprint import expects_json, pages
from surrevo.web.error_display import format_error
from surrevo.web.form_error import FormError
from surrevo.web.library import CampaignLibrary

VIEWS = ("assets", "home", "setup", "runs", "bench_sheet", "progress", "what_if", "downloads")
MAX_UPLOAD = 50_000_000
MAX_FIELD_COUNT = 50_000
TRUSTED_HOSTS = ["127.0.0.1", "localhost"]
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
STATUS_MESSAGES = {
    400: "This request was not understood.",
    403: "Open the whole address that surrevo printed when it started.",
    404: "There is no such page or campaign.",
    413: f"That is too large. The limit for an upload is {MAX_UPLOAD // 10**6} MB.",
}


def create_app(directory: Path, key: str, stop_server: Callable[[], None] = lambda: None) -> Flask:
    """Return the application for the campaigns in `directory`.

    Every URL path starts with the secret `key`, because a cookie would be sent to other ports too.
    `stop_server` is called after the response to Quit.
    """
    app = Flask(__name__, static_folder=None)
    app.config.update(
        TRUSTED_HOSTS=TRUSTED_HOSTS,
        MAX_CONTENT_LENGTH=MAX_UPLOAD,
        MAX_FORM_PARTS=MAX_FIELD_COUNT,
        MAX_FORM_MEMORY_SIZE=MAX_UPLOAD,
    )
    app.jinja_loader = ChoiceLoader([PackageLoader("surrevo.web"), PackageLoader("surrevo.report")])
    # Windows' registry may map these to text/plain, which "nosniff" would block.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    mimetypes.add_type("image/svg+xml", ".svg")
    for view in VIEWS:
        importlib.import_module(f"surrevo.web.views.{view}")
    app.register_blueprint(pages, url_prefix=f"/{key}")
    library = CampaignLibrary(directory)

    @app.before_request
    def authorize_request() -> None:
        g.library, g.stop_server = library, stop_server
        g.is_authorized = secrets.compare_digest(request.path.split("/")[1].encode(), key.encode())
        is_cross_origin = request.origin not in (None, request.host_url.removesuffix("/"))
        if not g.is_authorized or is_cross_origin:
            g.is_authorized = False
            abort(403)

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(SECURITY_HEADERS)
        if request.endpoint == "pages.plotly" and response.status_code == 200:
            # It has 5 MB and no data, and its URL changes with the key.
            response.headers["Cache-Control"] = "private, max-age=86400"
        return response

    @app.errorhandler(HTTPException)
    def handle_http_error(error: HTTPException) -> Any:
        text = STATUS_MESSAGES.get(code := error.code or 500, error.description or "")
        # The URLs in the HTML error page would disclose `key`.
        if not g.get("is_authorized") or code == 400:
            return Response(text, code, mimetype="text/plain")
        return _render_error(text, code)

    @app.errorhandler(InputError)
    @app.errorhandler(JvmError)
    def handle_application_error(error: Exception) -> Any:
        text = format_error(error) if isinstance(error, InputError) else str(error)
        return _render_error(text, 422, error.details if isinstance(error, FormError) else {})

    return app


def _render_error(text: str, status: int, details: Mapping[str, Any] = frozendict()) -> Any:
    if expects_json():
        return {"error": text, **details}, status
    return render_template("error.html", text=text), status
