"""Something that a person did, in no channel's terms. This is what the inbox stores."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

from memory import MAIN_THREAD


def is_chat(memory_id: str) -> bool:
    """Whether the memory is named after a Telegram chat, a person's or a group's, rather than from the command line."""
    return bool(re.fullmatch(r"-?[0-9]{1,18}", memory_id))


def is_person(memory_id: str) -> bool:
    return is_chat(memory_id) and int(memory_id) > 0


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Address(_Record):
    """Where to answer."""

    chat: int
    topic: int | None = None

    @classmethod
    def of_thread(cls, chat: int, thread: str) -> "Address":
        topic = thread.removeprefix("topic:")
        return cls(chat=chat, topic=int(topic) if topic.isdecimal() else None)

    @property
    def is_group(self) -> bool:
        return self.chat < 0

    @property
    def thread(self) -> str:
        return f"topic:{self.topic}" if self.topic else MAIN_THREAD


class Person(_Record):
    id: int
    name: str = ""
    username: str | None = None
    language: str | None = None


class Attachment(_Record):
    kind: Literal["photo", "voice", "document"]
    file: str  # the channel's reference
    identity: str = ""  # the same for the same file, which a reference need not be
    name: str = ""
    size: int = 0
    seconds: int = 0


class Interrupt(StrEnum):
    """What becomes of an answer that is under way."""

    KEEP = "keep"  # it ends, and what came is kept
    DROP = "drop"  # it ends as if it had never begun


class Incoming(_Record):
    origin: str  # unique, and the same when the channel repeats itself
    memory: str
    address: Address
    person: Person
    at: datetime
    message: int | None = None  # its id in the chat; for a button, that of the message which bears it
    text: str = ""
    command: str | None = None  # a slash command's name or a button's action; `text` then holds the arguments
    pressed: bool = False
    interrupts: Interrupt | None = None
    quote: str | None = None
    replies_to: str | None = None  # the origin of the quoted message
    quoted_at: datetime | None = None  # when that was sent
    quoted_attachments: tuple[Attachment, ...] = ()
    quotes_another: bool = False  # a group's other member, who did not address the bot
    forwarded_from: str | None = None
    forwarded_at: datetime | None = None  # when its author wrote it
    contact_card: str | None = None  # a shared contact, as vCards of one person
    edits: str | None = None  # the origin of the message that this corrects
    edits_command: bool = False  # which is not run again, and of which nothing else is kept
    is_move: bool = False  # an edit by which a live location reports a new place
    fingerprint: str | None = None  # of its content; an edit with the same one has changed nothing
    album: str | None = None
    attachments: tuple[Attachment, ...] = ()
    has_media: bool = False  # anything but text, whether the bot can read it or not
    to_person: bool = False  # a client's reply to an admin's words
    relayed: bool = False  # an admin's words for the person whose memory this is
