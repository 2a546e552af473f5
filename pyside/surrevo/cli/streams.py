"""A wrapper of stdout and stderr that lets a command finish after a write error."""

import os
from collections.abc import Callable
from typing import Any, TextIO


class ErrorCapturingStream:
    """Stores the first `OSError` of a stream in `error`, and discards all later output.

    Args:
        stream: `sys.stdout` or `sys.stderr`, which is None if it was closed at start-up.
        descriptor: The stream's file descriptor.
    """

    def __init__(self, stream: TextIO | None, descriptor: int) -> None:
        self.error: OSError | None = None
        self._descriptor = descriptor
        if stream is None:  # Reserve `descriptor`, or the next opened file would reuse it.
            self._redirect_to_null()
            stream = os.fdopen(descriptor, "w", errors="backslashreplace")
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._call_capturing_error(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._call_capturing_error(self._stream.flush)

    def _call_capturing_error(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.error = self.error or error
            self._redirect_to_null()

    def _redirect_to_null(self) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), self._descriptor)
        os.set_inheritable(self._descriptor, True)
