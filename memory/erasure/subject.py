"""What is to be forgotten, and which records that names by itself."""

from dataclasses import dataclass

from memory.erasure.delete import item_id
from memory.records import Entry, Event, Reminder, Turn, document_reference
from memory.text.matching import Stems, Words

Statement = Entry | Event | Reminder


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject:
    """What to forget: whatever holds these words, this entry's key, or this event, document or message.

    `Memory.find_subject` fills in `about`, `unrelated` and `names`. Items are named as in `Erasure.items`.
    """

    words: str = ""
    entry: int | None = None
    event: int | None = None
    document: int | None = None
    calendar: int | None = None
    message: str | None = None  # its origin
    sender: str | None = None  # in a shared memory: only this person's turns; with nothing else, all of them
    about: frozenset[str] = frozenset()  # these go, whatever their words
    unrelated: frozenset[str] = frozenset()  # these go only if they hold the words, or are the source of what does
    names: frozenset[str] = frozenset()  # what holds one of these goes too
    keep: frozenset[str] = frozenset()  # these stay in any case

    @property
    def is_whole_member(self) -> bool:
        return bool(self.sender) and self == Subject(sender=self.sender, keep=self.keep)


@dataclass(frozen=True, slots=True)
class Sources:
    """The turns in which a subject was told, and the entries and events that hold it."""

    turns: list[Turn]
    entries: list[Entry]
    events: list[Event]


class SubjectMatcher:
    """Tests records against a subject."""

    def __init__(self, subject: Subject, stems: Stems) -> None:
        self.subject = subject
        self.stems = stems
        self.phrases = [Words(words, stems) for words in (subject.words, *subject.names) if words]
        self.is_whole_member = subject.is_whole_member

    def may_erase(self, sender: str | None) -> bool:
        """Whether this sender's records are within reach. A group's member erases only their own."""
        return self.subject.sender in (None, sender)

    def mentions(self, *texts: str | None) -> bool:
        return any(words.found_in(*filter(None, texts)) for words in self.phrases)

    def is_unrelated(self, record: Turn | Statement) -> bool:
        return item_id(record) in self.subject.unrelated

    def matches_by_id(self, record: Turn | Statement) -> bool:
        subject = self.subject
        match record:
            case Turn() if subject.document:
                chosen = record.conversation == subject.document or document_reference(subject.document) in record.files
            case Entry():
                chosen = record.id == subject.entry
            case Event():
                chosen = record.id == subject.event
            case _:
                chosen = False
        return self.may_erase(record.sender) and (chosen or self.is_whole_member or item_id(record) in subject.about)

    def matches(self, record: Turn | Statement) -> bool:
        """By its id or by its words."""
        if self.matches_by_id(record):
            return True
        speaker = record.speaker if isinstance(record, Turn) else None
        return self.may_erase(record.sender) and self.mentions(speaker, searchable_text(record))


def searchable_text(record: Turn | Statement) -> str:
    match record:
        case Entry():
            key = record.key.replace("_", " ")
            parts = (record.topic, key, record.value, record.subject, record.about, record.reason, *record.triggers)
            return " ".join(part for part in (*parts, record.label, record.topic_label) if part)
        case Event():
            return record.wording
        case Turn():
            return "\n".join([record.text, *record.shared])
        case _:
            return record.text
