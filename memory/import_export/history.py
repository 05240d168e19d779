"""What every format's reader yields: a flat stream, so that no file is ever held whole."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from memory.db.tables.state import Preferences
from memory.records import Conversation, Entry, Event, MessageLink, Reminder, Summary, Turn

IMPORTED_THREAD = "imported"  # no channel speaks in it, so the past never takes over a live conversation
IMPORTED = "import:"  # starts every origin made here, so none can collide with a channel's


class Cause(StrEnum):
    """Why something was not stored."""

    KNOWN = "already stored"
    ERASED = "erased earlier"
    EMPTY = "without text"
    HIDDEN = "hidden, reasoning or tool messages"
    ABANDONED = "on abandoned branches"
    SERVICE = "service messages"
    PRIVATE = "private, or marked not to be remembered"
    BROKEN_MESSAGE = "broken messages"
    BROKEN_CONVERSATION = "broken conversations"
    REMINDER = "reminders that cannot be scheduled"
    BROKEN_FILE = "unreadable files"


@dataclass(frozen=True, slots=True)
class Said:
    """A turn. If its time has no zone, it is in the memory's."""

    conversation: Conversation
    turn: Turn
    user: str | None = None  # whose memory, where one file holds several
    edited_at: datetime | None = None  # when its wording was last changed, if the file says


@dataclass(frozen=True, slots=True)
class Skipped:
    cause: Cause
    count: int = 1


Record = Said | Entry | Event | Summary | Reminder | MessageLink | Preferences
Item = Record | Skipped


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """What a reader is told besides the files."""

    now: datetime  # the time of whatever has none
    user: str | None = None  # overrides the file's own


def digest(*parts: object) -> str:
    """The same for the same parts, and holds none of their text."""
    return hashlib.blake2b(json.dumps(parts, default=str).encode(), digest_size=16).hexdigest()


def origin_of(*parts: object) -> str:
    return IMPORTED + digest(*parts)


def imported_conversation(*identity: object, title: str | None = None) -> Conversation:
    return Conversation(thread=IMPORTED_THREAD, origin=origin_of(*identity), title=(title or "").strip() or None)
