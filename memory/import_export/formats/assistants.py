"""What other assistants' exports share: conversations that branch, and saved memories."""

from collections.abc import Mapping
from datetime import datetime

from memory.records import Author, Entry
from memory.text.secrets import has_secret

IMPORTED_TOPIC = "imported"
_IMPORTANCE = 0.4  # below an ordinary entry's, so that a full profile prefers what was learned first-hand


def kept_branch(parents: Mapping[str, str | None], leaf: str | None) -> list[str]:
    """The ids from the root down to the leaf."""
    branch: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))


def saved_memory(key: str, text: str, said_at: datetime, now: datetime, *, topic: str = IMPORTED_TOPIC) -> Entry:
    return Entry(
        topic=topic,
        key=key,
        value=" ".join(text.split()),
        at=now,
        said_at=said_at,
        author=Author.IMPORT,
        importance=_IMPORTANCE,
        secret=has_secret(text),
        unlabelled=True,
    )
