"""The blueprint of every screen, and what their handlers share."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from flask import (
    Blueprint,
    abort,
    current_app,
    g,
    redirect,
    request,
)
from werkzeug.datastructures import FileStorage

from surrevo.campaign.campaign import Campaign

pages = Blueprint("pages", __name__, static_folder="static")


@dataclass(frozen=True)
class UploadPath(PathLike[str]):
    """The temporary `path` of an upload. Error messages show `filename`, which is never opened."""

    path: Path
    filename: str

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.filename


@contextmanager
def save_upload(upload: FileStorage, filename: str) -> Iterator[UploadPath]:
    """Yield `upload` as a temporary file, which error messages call `filename`."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        upload.save(path := Path(temporary_directory, "upload"))
        yield UploadPath(path, filename)


@pages.url_value_preprocessor
def pop_campaign_name(_: str | None, values: dict[str, Any] | None) -> None:
    g.name = (values or {}).pop("name", None)
    g.title = None


@pages.before_request
def load_campaign_title() -> None:
    """`g.name` is the directory's name, and `g.title` the user's. It is None for no campaign."""
    g.title = g.library.get_title(g.name) if g.name else None


@pages.url_defaults
def add_campaign_name(endpoint: str, values: dict[str, Any]) -> None:
    if g.get("name") and current_app.url_map.is_endpoint_expecting(endpoint, "name"):
        values.setdefault("name", g.name)


def open_campaign() -> Campaign:
    return g.library.open_campaign(g.name) or abort(404)


def expects_json() -> bool:
    return request.accept_mimetypes.best == "application/json"


def redirect_form(url: str) -> Any:
    """Return the response to an accepted form. forms.js navigates to its `location`."""
    return {"location": url} if expects_json() else redirect(url, 303)
