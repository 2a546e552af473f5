"""The process of `surrevo serve`."""

import mimetypes
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from surrevo import InputError
from surrevo.web.app import create_app
from surrevo.web.prefetch import DEBOUNCE_SECONDS
from surrevo.web.server import PageServer
from surrevo.web.to_fields import build_form_values


@pytest.mark.skipif(sys.platform == "win32", reason="a child inherits no ignored signal")
def test_quit_during_a_prefetch_exits_cleanly_with_sigint_ignored(campaign):
    command = sys.executable, "-m", "surrevo", "serve", campaign.directory.path, "--no-browser"
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # As a shell does for "&".
    try:
        server = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
    finally:
        signal.signal(signal.SIGINT, handler)
    with server:
        try:
            address, opener = server.stdout.readline().split()[-1], build_opener(ProxyHandler({}))
            form = build_form_values(campaign.state) | {"count": "40", "setup_version": ""}
            opener.open(f"{address}c/coat/setup", urlencode(form).encode()).close()
            time.sleep(DEBOUNCE_SECONDS)
            with opener.open(f"{address}close", b"") as response:
                assert b"has stopped" in response.read()
            assert server.wait(60) == 0
            assert server.stdout.read().splitlines()[1:] == []
        finally:
            server.kill()
    assert campaign.state.options["count"] == 40


def test_busy_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(InputError, match=f"cannot listen on port {port}"):
            PageServer(tmp_path, "key", port)


def test_media_types_ignore_the_system_mapping(tmp_path):
    for suffix in (".js", ".css", ".svg"):
        mimetypes.add_type("text/plain", suffix)
    client = create_app(tmp_path, "key").test_client()
    expected = {"js/forms.js": "text/javascript", "css/page.css": "text/css"}
    for path, media_type in (expected | {"icon.svg": "image/svg+xml"}).items():
        with client.get(f"/key/static/{path}") as response:
            assert response.mimetype == media_type
