"""What every format's reader takes and yields. It yields a flat stream, so that no file is ever held whole."""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from memory.calendar_records import WholeCalendar
from memory.db.tables.state import Preferences
from memory.records import Conversation, Entry, Event, MessageLink, Reminder, Summary, Turn

IMPORTED_THREAD = "imported"  # no channel speaks in it, so the past never takes over a live conversation
IMPORTED = "import:"  # starts every origin made here, so none can collide with a channel's

LONGEST_TEXT = 2_000_000  # characters
_YEARS = range(1000, 9000)  # safely inside what every time zone can convert
_SURROGATE = re.compile("[\ud800-\udfff]")  # half of an emoji that something cut in two


class SkipReason(StrEnum):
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
    FEED = "calendar subscriptions past the limit"
    BROKEN_FILE = "unreadable files"


@dataclass(frozen=True, slots=True)
class ImportedTurn:
    """A turn. If its time has no zone, it is in the memory's."""

    conversation: Conversation
    turn: Turn
    user: str | None = None  # whose memory, where one file holds several
    edited_at: datetime | None = None  # when its wording was last changed, if the file says


@dataclass(frozen=True, slots=True)
class Skipped:
    cause: SkipReason
    count: int = 1


Record = ImportedTurn | Entry | Event | Summary | Reminder | WholeCalendar | MessageLink | Preferences
Item = Record | Skipped


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadOptions:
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


class FileModel(BaseModel):
    """A part of a file. Keys that it does not name are ignored."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def storable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text).replace("\0", "")


def _iso(value: object) -> datetime:
    # pydantic's own parser would read "20240508" as seconds since 1970.
    try:
        return datetime.fromisoformat(str(value).strip().upper())
    except ValueError:
        raise ValueError("should be an ISO 8601 time such as 2024-05-08T13:56:00+00:00") from None


def _plausible(moment: datetime) -> datetime:
    if moment.year not in _YEARS:
        raise ValueError(f"should have a year from {_YEARS[0]} to {_YEARS[-1]}")
    return moment


Text = Annotated[
    str, Field(max_length=LONGEST_TEXT), BeforeValidator(lambda value: storable(value) if type(value) is str else value)
]
# ISO 8601, with or without a zone.
IsoTime = Annotated[datetime, BeforeValidator(_iso), AfterValidator(_plausible)]
# ISO 8601 or seconds since 1970, as a program wrote it: UTC unless it says otherwise.
Timestamp = Annotated[datetime, AfterValidator(lambda at: _plausible(at.replace(tzinfo=at.tzinfo or UTC)))]


def explain(error: ValidationError) -> str:
    """Names the first faulty field, but not its value: the message may be logged."""
    fault = error.errors(include_input=False)[0]
    field = ".".join(map(str, fault["loc"]))
    if not field:
        return "it should be a JSON object"
    if fault["type"] == "missing":
        return f'"{field}" is missing'
    wanted = re.sub(r"^(Value error,|Input|String) ", "", fault["msg"])
    return f'"{field}" {wanted}'
