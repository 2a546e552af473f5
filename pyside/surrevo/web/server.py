"""The HTTP server: listening on loopback, and stopping without interrupting a request."""

import logging
import socket
import sys
import time
from pathlib import Path
from threading import Event
from typing import Any

import waitress
from waitress import wasyncore

from surrevo.errors import InputError
from surrevo.web.app import MAX_UPLOAD, create_app
from surrevo.web.prefetch import prefetch_worker

HOST = "127.0.0.1"
POLL_SECONDS = 0.2
GRACE_SECONDS = 0.6
"""After Quit, for the last page and its stylesheets."""
SHUTDOWN_TIMEOUT_SECONDS = 600
"""For the requests that are in progress, which may be planning a round."""


class PageServer:
    """Serves the campaigns in `directory`.

    Raises:
        InputError: If `port` is in use. 0 selects a free one.
    """

    def __init__(self, directory: Path, key: str, port: int) -> None:
        self._stop_requested = Event()
        self._channels: dict[int, Any] = {}
        # A browser's parallel requests exceed the threads, which is no cause for a warning.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        listener = _bind_socket(port)
        self.address = f"http://{HOST}:{listener.getsockname()[1]}/{key}/"
        self._server: Any = waitress.create_server(
            create_app(directory, key, self._stop_requested.set),
            self._channels,
            sockets=[listener],
            # Above the application's limit, which has a better message.
            max_request_body_size=4 * MAX_UPLOAD,
        )

    def run(self) -> None:
        """Serve until Quit, Ctrl-C or SIGTERM. Quit uses no signal, as SIGINT may be ignored."""
        try:
            while not self._stop_requested.is_set():
                wasyncore.loop(POLL_SECONDS, map=self._channels, count=1)
            deadline = time.monotonic() + GRACE_SECONDS
            while time.monotonic() < deadline:
                wasyncore.loop(POLL_SECONDS, map=self._channels, count=1)
        except KeyboardInterrupt, SystemExit:
            pass
        finally:
            self._server.task_dispatcher.shutdown(timeout=SHUTDOWN_TIMEOUT_SECONDS)
            wasyncore.close_all(self._channels)
            prefetch_worker.drain()


def _bind_socket(port: int) -> socket.socket:
    """Waitress would set SO_REUSEADDR, with which Windows binds a port that is in use."""
    listener = socket.socket()
    try:
        if sys.platform == "win32":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        else:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((HOST, port))
    except OSError as error:
        listener.close()
        raise InputError(f"cannot listen on port {port}: {error.strerror}") from error
    return listener
