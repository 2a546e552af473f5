"""A campaign's title: an optional property of its record, apart from its directory's name."""

import unicodedata
from contextlib import suppress

from surrevo.campaign.directory import CampaignDirectory
from surrevo.campaign.store import Store
from surrevo.errors import InputError

MAX_TITLE_LENGTH = 120


def normalize_title(title: str) -> str:
    """Return `title` on one line. Raise `InputError` if that is empty or too long."""
    text = "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in title)
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if not text:
        raise InputError("give the campaign a name", value=title)
    if len(text) > MAX_TITLE_LENGTH:
        message = f"a name can have {MAX_TITLE_LENGTH} characters; got {len(text):,}"
        raise InputError(message, value=title)
    return text


def read_title(directory: CampaignDirectory) -> str:
    """Return the stored title, or the directory's name if there is none or it is unreadable."""
    with suppress(InputError), Store.open(directory.record) as store:
        if isinstance(title := store.get_property("title"), str):
            return title
    return directory.path.name


def write_title(directory: CampaignDirectory, store: Store, title: str) -> None:
    """Store `title`. If it is the directory's name, it follows later changes of that name."""
    title = normalize_title(title)
    store.set_properties(title=None if title == directory.path.name else title)
