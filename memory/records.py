"""What a memory records, and what is asked of it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from memory.sheet import Sheet

ORDINARY = 0.5  # an entry's importance, unless someone gives one
PHOTO_MARK = "[photo: "  # opens the last line of a turn, where a model describes its photos

SITTING_GAP = timedelta(minutes=30)  # a longer silence ends a sitting

MAIN_THREAD = "main"
DOCUMENTS_THREAD = "documents"
NOTES_THREAD = "notes"
NAME_CHARS = 80
VALUE_CHARS = 600


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"


class Kind(StrEnum):
    """Whose words a turn holds."""

    OWN = "own"
    EDIT = "edit"  # own words that correct an earlier message, which is the turn's quote
    FORWARDED = "forwarded"
    DOCUMENT = "document"
    NOTE = "note"  # archived by a model for later search
    REMINDER = "reminder"  # what the assistant wrote first: a reminder, a briefing or a follow-up


class State(StrEnum):
    """Where a turn stands with consolidation."""

    PENDING = "pending"
    DONE = "done"
    SKIPPED = "skipped"
    IMPORTED = "imported"
    PRIVATE = "private"  # never indexed, never learned from


class Author(StrEnum):
    CONSOLIDATION = "consolidation"
    MODEL = "model"  # the chat model through a tool, or another assistant over MCP
    USER = "user"
    IMPORT = "import"  # another assistant's saved memory
    CARD = "card"  # a contact card, which anyone may have written


class Mention(StrEnum):
    """When a fact enters a request."""

    AUTO = "auto"  # in the profile if it belongs there, and otherwise when relevant
    ALWAYS = "always"
    RELEVANT = "relevant"  # only when the message bears on it
    MUTED = "muted"


class Place(NamedTuple):
    """Where a fact is filed. All its versions share this."""

    topic: str
    key: str
    subject: str | None = None


@dataclass(frozen=True, slots=True)
class Shown:
    """The ids of the memories that were put before the model."""

    turns: tuple[int, ...] = ()
    entries: tuple[int, ...] = ()
    episodes: tuple[int, ...] = ()
    events: tuple[int, ...] = ()

    @classmethod
    def of(cls, records: "Collection[Record]") -> "Shown":
        kinds = (Turn, Entry, Summary, Event)
        return cls(*(tuple(dict.fromkeys(each.id for each in records if isinstance(each, kind))) for kind in kinds))

    def __or__(self, other: "Shown") -> "Shown":
        return Shown(
            tuple(dict.fromkeys(self.turns + other.turns)),
            tuple(dict.fromkeys(self.entries + other.entries)),
            tuple(dict.fromkeys(self.episodes + other.episodes)),
            tuple(dict.fromkeys(self.events + other.events)),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """Something that was said, verbatim. The store fills in `id` and the fields after it."""

    role: Role
    text: str
    at: datetime
    kind: Kind = Kind.OWN
    speaker: str | None = None
    sender: str | None = None  # the speaker's id, in a memory that several people share
    files: tuple[str, ...] = ()  # the channel's references to attached pictures and documents
    quote: str | None = None  # what it replies to or corrects: context, not the speaker's words
    written_at: datetime | None = None  # of a forward: when its author wrote it
    origin: str | None = None  # an opaque key, unique in a memory, so storing a turn twice does nothing
    replies_to: str | None = None  # the origin of the message that it quotes
    answers: str | None = None  # of a model's answer: the origin of the message or command that called for it
    state: State = State.PENDING
    shown: Shown = Shown()
    foreign_sources: tuple[str, ...] = ()  # of a reply: whose text it may repeat, such as the web's
    sheet: Sheet | None = None  # of a document's page: the typed rows of the table that it shows
    shared: tuple[str, ...] = ()  # the items that it added to a group's lists or plans
    cut: bool = False  # a reply that was stopped or broke off
    before_events: bool = False  # it was consolidated without drawing events
    id: int = 0
    conversation: int = 0
    sitting: int = 0  # the id of the turn that opened this unbroken stretch of talk
    exchange: int = 0  # shared by a reply and the messages that it answers: the id of the first of them
    tokens: int = 0

    @property
    def is_own_words(self) -> bool:
        """Only these can be the source of a fact about the user."""
        return self.role is Role.USER and not self.is_foreign

    @property
    def is_foreign(self) -> bool:
        """Written by neither side of the conversation."""
        return self.kind in (Kind.FORWARDED, Kind.DOCUMENT, Kind.NOTE)

    def split_photo(self) -> tuple[str, str]:
        """The words, and the description of their photos, if they came with any."""
        words, mark, description = f"\n{self.text}".partition(f"\n{PHOTO_MARK}")
        return (words[1:], PHOTO_MARK + description) if self.files and mark else (self.text, "")


@dataclass(frozen=True, slots=True, kw_only=True)
class MessageLink:
    """Says that a turn, an entry, a reminder or an import came of a message in the chat.

    A message with a document makes two turns, and the parts of an album or a long paste share one.
    """

    message: str  # its origin
    edit: str | None = None  # the edit's origin, if the record came of a later version
    edited_at: datetime | None = None  # in an imported history, which tells when its wording was last changed
    turn: int | None = None
    entry: int | None = None
    reminder: int | None = None
    import_id: int | None = None
    start: int | None = None  # where the message's words are in the turn's text, if that is known
    stop: int | None = None
    files: tuple[str, ...] = ()  # the channel's identities of the files that this version had


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversation:
    """A run of turns with its own window and running summary. A document is one too: its turns are its pages."""

    thread: str
    id: int = 0
    title: str | None = None
    origin: str | None = None  # unique in a memory: which document or imported conversation this is
    source: str | None = None  # where a document can be had again: a channel's file reference, an address or a path
    private: bool = False
    window_start: int = 0  # turns with a lower id have left the window
    warned: bool = False  # the model was told that the window is filling

    @property
    def reference(self) -> str:
        """What stands in the `files` of the turn with which a document was sent."""
        return document_reference(self.id)


def document_reference(document: int) -> str:
    return f"document:{document}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """A line of the logbook. Of those with one subject, topic and key, the one said last is current.

    The store fills in `id`, `supersedes` and `current`.
    """

    topic: str
    key: str
    value: str | None  # None retracts the key
    at: datetime  # when it was concluded
    said_at: datetime  # when its latest source was said
    author: Author = Author.CONSOLIDATION
    sources: tuple[int, ...] = ()
    subject: str | None = None  # the person, pet or project that it is about; None for the user
    about: str | None = None  # who told it, where several people speak
    sender: str | None = None  # in a shared memory, whose words it rests on; the store fills it in
    due: datetime | None = None  # an appointment's time
    importance: float = ORDINARY  # from 0 to 1
    reason: str | None = None
    triggers: tuple[str, ...] = ()
    refutes: bool = False  # what it supersedes was wrong, rather than true until now
    reworded: bool = False  # the merge pass shortened what it supersedes, or put it away: nobody said otherwise
    yearly: str | None = None  # MM-DD, of a birthday or an anniversary
    sensitive: bool = False  # a person would not want it brought up unasked
    safety: bool = False  # a danger that advice must respect: it stays in the profile, unless it is sensitive
    unlabelled: bool = False  # no model has been asked for its subject and sensitivity yet
    when_relevant: bool = False  # the user's setting, as the next two are
    pinned: bool = False
    muted: bool = False
    secret: bool = False  # kept for recall only
    label: str | None = None  # the key, in the user's language
    topic_label: str | None = None
    id: int = 0
    supersedes: int | None = None
    current: bool = False

    @property
    def place(self) -> Place:
        return Place(self.topic, self.key, self.subject)

    @property
    def full_key(self) -> str:
        """The key as the profile shows it, with the subject's name."""
        return f"{self.key} ({self.subject})" if self.subject else self.key

    @property
    def is_allergy(self) -> bool:
        """It stays in the profile however a model marks it. Models write topics and keys in English."""
        return any(stem in f"{self.topic} {self.key}" for stem in ("allerg", "anaphyla", "intoleran"))

    @property
    def mention(self) -> Mention:
        if self.muted:
            return Mention.MUTED
        if self.pinned:
            return Mention.ALWAYS
        if self.when_relevant or (self.sensitive and not self.is_allergy):
            return Mention.RELEVANT
        return Mention.AUTO


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """Something that happened. It can be found and counted, and never enters the profile.

    The store fills in `id`, `origin` and `sender`.
    """

    text: str
    on: date  # the day when it happened, in the user's time zone
    said_at: datetime  # when its latest source was said
    sources: tuple[int, ...] = ()
    tags: tuple[str, ...] = ()
    amount: Decimal | None = None  # negative for a refund or a repayment
    unit: str | None = None  # of the amount: "EUR", "km"
    reading: bool = False  # a measurement, such as a weight, which is never summed
    retold: int = 0  # how often the same words came again on its day, and were taken for this event
    origin: str | None = None  # tells which event it is, through corrections, exports and imports
    author: Author = Author.CONSOLIDATION
    subject: str | None = None  # the person, pet or project that it is about; None for the user
    sensitive: bool = False  # a person would not want it brought up unasked
    unlabelled: bool = False  # no model has been asked for its subject and sensitivity yet
    about: str | None = None  # who told it, where several people speak
    sender: str | None = None  # in a shared memory, whose words it rests on
    muted: bool = False
    secret: bool = False  # kept for recall only
    id: int = 0

    @property
    def wording(self) -> str:
        """All the words by which it can be found."""
        text = self.text
        if self.subject and self.subject not in text:
            text = f"{self.subject}: {text}"
        if self.about:
            text = f"{self.about}: {text}"
        return f"{text} ({', '.join(self.tags)})" if self.tags else text


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """The gist of a range of one conversation's turns: its running summary, or one sitting's episode."""

    conversation: int
    first_turn: int
    last_turn: int
    at: datetime  # of the last turn
    text: str  # empty when an erasure blanked it, until it is rebuilt
    sitting: int | None = None  # set for an episode
    id: int = 0


Record = Turn | Entry | Summary | Event  # what can be found


@dataclass(frozen=True, slots=True, kw_only=True)
class Reminder:
    text: str
    first: datetime  # on the wall clock, with no zone, so that 8:00 stays 8:00 in summer
    due: datetime | None  # the next occurrence; None when there are no more
    rule: str | None = None  # how it repeats, as an iCalendar RRULE
    zone: str | None = None  # of `first`, when it does not follow the person's own
    snoozed: datetime | None = None  # when one occurrence comes again
    thread: str = MAIN_THREAD
    sender: str | None = None
    entry: int | None = None  # the appointment that it is for
    exchange: int | None = None  # in which it was asked for
    origin: str | None = None  # tells one attempt at answering that from another
    compose: bool = False  # the text is a request, for a model to answer when it is due
    delivered_at: datetime | None = None  # when it last came
    id: int = 0

    @property
    def next_time(self) -> datetime | None:
        return min(filter(None, (self.due, self.snoozed)), default=None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    text: str
    at: datetime
    tokens: int
    zone: tzinfo = UTC
    context: tuple[str, ...] = ()  # the turns just before, oldest first, for follow-up questions
    known: Shown = Shown()  # already in the prompt, so not worth recalling


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """A passage that a search found, and the record that it is part of."""

    source: Record
    text: str
    score: float
    signals: tuple[tuple[str, float], ...] = ()  # each signal's share of the score


@dataclass(frozen=True, slots=True, kw_only=True)
class Recalled:
    """The recalled block, exactly as it enters a prompt. Empty when nothing is relevant."""

    text: str = ""
    tokens: int = 0
    shown: Shown = Shown()
    hits: tuple[Hit, ...] = ()  # best first
