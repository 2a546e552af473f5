"""A campaign's runs, report and model as files."""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import abort, g, send_file

from surrevo.campaign.progress import get_progress
from surrevo.web.blueprint import open_campaign, pages


@pages.get("/c/<name>/download/<kind>", endpoint="download")
def download_file(kind: str) -> Any:
    campaign = open_campaign()
    writers: dict[str, Callable[[Path], object]] = {
        "runs.xlsx": campaign.write,
        "report.html": lambda path: path.write_bytes(
            get_progress(campaign).render_report(g.title).encode()
        ),
        "model.json": lambda path: campaign.state.get_suggestions().model.save(path),
    }
    write_file = writers.get(kind) or abort(404)
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_file(path := Path(temporary_directory, kind))
        content = io.BytesIO(path.read_bytes())
    return send_file(content, as_attachment=True, download_name=f"{g.name} {kind}")
