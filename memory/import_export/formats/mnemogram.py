"""Mnemogram's own JSON export. Records keep the file's ids; anyone may have edited it, so nothing else is trusted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Annotated, TypeVar
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field, NaiveDatetime, ValidationError

from memory.consolidation.patch import month_and_day
from memory.db.tables.state import Preferences
from memory.errors import InputError
from memory.events.amounts import LARGEST_AMOUNT
from memory.import_export.formats.calendars import CalendarFields
from memory.import_export.history import (
    IMPORTED,
    IMPORTED_THREAD,
    LONGEST_TEXT,
    FileModel,
    ImportedTurn,
    Item,
    Skipped,
    SkipReason,
    Text,
    Timestamp,
    explain,
    origin_of,
)
from memory.import_export.json_export import VERSION
from memory.import_export.json_stream import OPENED, values
from memory.import_export.source import Source
from memory.records import (
    DOCUMENTS_THREAD,
    NOTES_THREAD,
    ORDINARY,
    Author,
    Conversation,
    Entry,
    Event,
    Kind,
    MessageLink,
    Reminder,
    Role,
    Shown,
    State,
    Summary,
    Turn,
)
from memory.recurrence import is_schedulable
from memory.sheet import Sheet, checked
from memory.text.secrets import has_secret

_OPENED = ("{}", "{}.turns", "{}.message_links")

# Until version 3, a turn's origin spelled which message it came of, or which one it answered.
_LINKS_SINCE = 3
_OLD_MESSAGE = re.compile(r"(?P<version>(?P<message>telegram:[^@#]+)(?P<edit>@\d+)?)(#\d+)?")
_OLD_ANSWER = "reply:"

Number = Annotated[int, Field(gt=0, lt=2**62)]
_Model = TypeVar("_Model", bound=FileModel)


class ConversationFields(FileModel):
    id: Number
    thread: Text = IMPORTED_THREAD
    title: Text | None = None
    origin: Text | None = None
    source: Text | None = None
    private: bool = False
    window_start: int = 0


class TurnFields(FileModel):
    id: Number
    conversation: Number
    role: Role
    text: Text
    at: Timestamp
    kind: Kind = Kind.OWN
    state: State = State.IMPORTED
    speaker: Text | None = None
    sender: Text | None = None
    files: tuple[Text, ...] = ()
    quote: Text | None = None
    written_at: Timestamp | None = None
    origin: Text | None = None
    replies_to: Text | None = None
    answers: Text | None = None
    shown: Shown = Shown()
    foreign_sources: tuple[Text, ...] = ()
    sheet: Annotated[Sheet, AfterValidator(checked)] | None = None
    shared: tuple[Text, ...] = ()
    cut: bool = False
    before_events: bool = False
    exchange: int = 0


class LinkFields(FileModel):
    message: Text
    edit: Text | None = None
    edited_at: Timestamp | None = None
    turn: int | None = None
    entry: int | None = None
    reminder: int | None = None
    start: int | None = Field(None, ge=0, le=LONGEST_TEXT)
    stop: int | None = Field(None, ge=0, le=LONGEST_TEXT)
    files: tuple[Text, ...] = ()


class EntryFields(FileModel):
    id: Number
    topic: Text
    key: Text
    value: Text | None
    at: Timestamp
    said_at: Timestamp
    author: Author = Author.IMPORT
    sources: tuple[int, ...] = ()
    about: Text | None = None
    due: Timestamp | None = None
    importance: float = Field(ORDINARY, ge=0, le=1)
    reason: Text | None = None
    triggers: tuple[Text, ...] = ()
    refutes: bool = False
    reworded: bool = False
    subject: Text | None = Field(None, min_length=1)
    yearly: Annotated[str, AfterValidator(month_and_day)] | None = None
    sensitive: bool = False
    safety: bool = False
    unlabelled: bool = True  # an earlier version's export has no labels
    when_relevant: bool = False
    pinned: bool = False
    muted: bool = False
    secret: bool = False
    label: Text | None = None
    topic_label: Text | None = None


class EventFields(FileModel):
    id: Number
    text: Text = Field(min_length=1)
    on: date = Field(ge=date(1000, 1, 1), lt=date(9000, 1, 1))
    said_at: Timestamp
    sources: tuple[int, ...] = ()
    subject: Text | None = Field(None, min_length=1)
    sensitive: bool = False
    unlabelled: bool = True
    tags: tuple[Text, ...] = ()
    amount: Decimal | None = Field(None, gt=-LARGEST_AMOUNT, lt=LARGEST_AMOUNT)
    unit: Text | None = None
    reading: bool = False
    retold: int = Field(0, ge=0, lt=2**31)
    origin: Text | None = None
    author: Author = Author.IMPORT
    about: Text | None = None
    muted: bool = False
    secret: bool = False


class SummaryFields(FileModel):
    id: Number
    conversation: Number
    first_turn: int
    last_turn: int
    at: Timestamp
    text: Text
    sitting: int | None = None


class ReminderFields(FileModel):
    """Without the thread: a file must not choose which chat the bot writes to."""

    text: Text
    first: NaiveDatetime
    due: Timestamp | None
    rule: str | None = None
    zone: str | None = None
    snoozed: Timestamp | None = None
    compose: bool = False
    entry: int | None = None
    exchange: int | None = None
    id: int = 0


class PreferenceFields(FileModel):
    """Without the model: which ones may be chosen is up to this bot's owner."""

    timezone: str | None = None
    instructions: Text | None = None
    language: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]{2,16}$")
    region: str | None = Field(None, pattern=r"^[A-Z]{2}$")
    voice: str = Field("in-kind", pattern="^(in-kind|always|never)$")
    notices: bool = False
    follow_ups: bool = False
    birthdays: bool = True


class Header(FileModel):
    """All but the turns and their links, which may be too many to hold."""

    mnemogram: int
    user: Text | None = None
    preferences: PreferenceFields = PreferenceFields()
    conversations: list[ConversationFields] = Field(default_factory=list)
    logbook: list[EntryFields] = Field(default_factory=list)
    events: list[EventFields] = Field(default_factory=list)
    summaries: list[SummaryFields] = Field(default_factory=list)
    reminders: list[ReminderFields] = Field(default_factory=list)
    calendars: list[CalendarFields] = Field(default_factory=list)


def header(sources: Sequence[Source]) -> Header:
    if len(sources) > 1:
        raise InputError(f"There are {len(sources)} Mnemogram exports here. Import one at a time.")
    fields = {path.removeprefix("{}."): value for path, value in values(sources[0], _OPENED)}
    if isinstance(version := fields.get("mnemogram"), int) and version > VERSION:
        raise InputError(f"{sources[0].name} was written by a newer Mnemogram. Upgrade, then import it.")
    if fields.get("turns") is not OPENED:
        raise InputError(f'{sources[0].name}: "turns" should be a list. Export it again; nothing was stored.')
    return _validated(Header, fields, sources[0].name)


def read(source: Source, held: Header) -> Iterator[Item]:
    yield from _turns(source, held)
    for entry in sorted(held.logbook, key=lambda entry: entry.id):
        yield replace(Entry(**dict(entry)), secret=entry.secret or has_secret(entry.value or ""))
    for event in sorted(held.events, key=lambda event: event.id):
        yield replace(Event(**dict(event)), secret=event.secret or has_secret(event.text))
    private = {conversation.id for conversation in held.conversations if conversation.private}
    yield from (Summary(**dict(summary)) for summary in held.summaries if summary.conversation not in private)
    zone, zones = held.preferences.timezone, {None, *available_timezones()}
    for reminder in held.reminders:
        possible = reminder.zone in zones and is_schedulable(reminder.rule, reminder.first)
        yield Reminder(**dict(reminder)) if possible else Skipped(SkipReason.REMINDER)
    yield from (calendar.whole() for calendar in held.calendars)
    if held.mnemogram >= _LINKS_SINCE:
        links = (value for path, value in values(source, _OPENED) if path == "{}.message_links[]")
        for number, value in enumerate(links, 1):
            yield MessageLink(**dict(_validated(LinkFields, value, f"{source.name}, message link {number}")))
    yield Preferences(**dict(held.preferences) | {"timezone": zone if zone in zones else None})


def restored_origin(turn: Turn) -> str:
    """The turn's origin once imported. A channel's own could collide with a new message, which would be dropped."""
    if turn.origin and (turn.origin.startswith(IMPORTED) or turn.kind is Kind.DOCUMENT):
        return turn.origin
    return origin_of("restored", turn.origin or turn.id, turn.at.timestamp())


def _turns(source: Source, held: Header) -> Iterator[Item]:
    listed = {conversation.id: conversation for conversation in held.conversations}
    opened: dict[int, Conversation] = {}
    found = (value for path, value in values(source, _OPENED) if path == "{}.turns[]")
    for number, value in enumerate(found, 1):
        turn = Turn(**dict(_validated(TurnFields, value, f"{source.name}, turn {number}")))
        fields = listed.get(turn.conversation) or ConversationFields(id=turn.conversation)
        if fields.private or turn.state is State.PRIVATE:
            yield Skipped(SkipReason.PRIVATE)
            continue
        link = None
        if held.mnemogram < _LINKS_SINCE:
            turn, link = _upgraded(turn)
        consolidated = turn.state is State.DONE and fields.thread not in (DOCUMENTS_THREAD, NOTES_THREAD)
        turn = replace(
            turn,
            before_events=consolidated and (turn.before_events or held.mnemogram == 1),
            origin=restored_origin(turn),
            answers=turn.answers and restored_origin(replace(turn, origin=turn.answers)),
            state=State.IMPORTED if turn.state is State.PENDING else turn.state,  # learning costs: it waits to be asked
            files=tuple(IMPORTED + file.removeprefix(IMPORTED) for file in turn.files),  # known of, never fetched
        )
        if fields.id not in opened:
            opened[fields.id] = _conversation(fields, first=turn)
        yield ImportedTurn(opened[fields.id], turn)
        if link:
            yield link


def _upgraded(turn: Turn) -> tuple[Turn, MessageLink | None]:
    """A turn of an earlier version, with what its origin said as a field or a link."""
    origin = turn.origin or ""
    if origin.startswith(_OLD_ANSWER):
        return replace(turn, answers=origin.removeprefix(_OLD_ANSWER)), None
    if turn.role is Role.USER and (found := _OLD_MESSAGE.fullmatch(origin)):
        edit = found["version"] if found["edit"] else None
        return turn, MessageLink(message=found["message"], edit=edit, turn=turn.id)
    return turn, None


def _conversation(fields: ConversationFields, first: Turn) -> Conversation:
    is_address = (fields.source or "").startswith(("http://", "https://"))  # a path could name any file on this server
    return Conversation(
        id=fields.id,
        thread=fields.thread,
        title=fields.title,
        origin=fields.origin or origin_of("conversation", first.origin),
        source=fields.source if is_address else None,
        window_start=fields.window_start,
    )


def _validated(shape: type[_Model], value: object, place: str) -> _Model:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        raise InputError(f"{place}: {explain(error)}. Export it again; nothing was stored.") from None
