"""A progress bar on a terminal, for work that takes more than a few seconds."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

lazy from tqdm import tqdm

DELAY_SECONDS = 2.0


@contextmanager
def show_progress(label: str, step_count: int) -> Iterator[Callable[[], Any]]:
    """Yield the function to call after each step. Nothing is shown unless stderr is a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda: None
        return
    layout = "{desc}: step {n} of {total}, {elapsed}"
    with tqdm(
        desc=label, total=step_count, delay=DELAY_SECONDS, leave=False, bar_format=layout
    ) as bar:
        yield bar.update
