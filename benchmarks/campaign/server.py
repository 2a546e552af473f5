"""Running `surrevo serve` in a subprocess."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def serve_campaign(campaign_directory: Path) -> Iterator[tuple[str, int]]:
    """Yield the campaign's URL and the server's process id, and then terminate the server."""
    command = sys.executable, "-m", "surrevo", "serve", campaign_directory.parent, "--no-browser"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            base_url = server.stdout.readline().split()[-1]
            yield f"{base_url}c/{campaign_directory.name}/", server.pid
        finally:
            server.terminate()
