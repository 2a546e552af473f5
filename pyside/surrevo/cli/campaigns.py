"""Opening a campaign for a command, and printing its warnings once."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from surrevo.campaign.campaign import Campaign


@contextmanager
def silence_log() -> Iterator[None]:
    """Suppress the library's log output, for commands that print the warnings themselves."""
    logger, handler = logging.getLogger("surrevo"), logging.NullHandler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def open_campaign(directory: Path) -> Iterator[Campaign]:
    """Yield the campaign. On exit, print its warnings and its notices of merged external edits."""
    with silence_log():
        notices = (campaign := Campaign(directory)).notices
        try:
            yield campaign
        finally:
            for warning in dict.fromkeys([*notices, *campaign.warnings]):
                print("surrevo: warning:", warning, file=sys.stderr)
