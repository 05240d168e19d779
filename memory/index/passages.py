"""What the index holds about a turn, an entry, an event or an episode."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from enum import StrEnum

import regex

from memory.records import Entry, Event, Kind, Record, Role, Summary, Turn
from memory.text.splitting import LONGEST, opening, split, split_paragraphs
from memory.text.tokens import count_tokens

# The characters that are embedded of each passage of a reply, and twice as many if it has only one. The rest is found
# by its words. That takes a third of the time, and docs/recall.md has what it costs.
OPENING = 100

_SENTENCE = regex.compile(r"[^.!?。！？؟\n]+[.!?。！？؟]*")


class PassageKind(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    DOCUMENT = "document"
    ENTRY = "entry"
    TRIGGER = "trigger"  # one of an entry's triggers
    EPISODE = "episode"
    EVENT = "event"


@dataclass(slots=True)
class Passage:
    """A row of `passages`. Not frozen, only because a search builds hundreds and that takes five times as long."""

    id: int
    turn: int | None
    entry: int | None
    episode: int | None
    start: int
    stop: int
    parts: int  # how many passages its record has
    sitting: int  # 0 for an entry or an event
    at: float
    kind: str  # a PassageKind
    speaker: str | None
    tokens: int  # as the block shows it
    news: int  # how many of its terms the passages before it had not used lately
    asking: float  # the share of it that is questions
    wording: int  # equal for passages that have the same words in the same order
    event: int | None = None

    @property
    def record(self) -> tuple[int | None, ...]:
        """Equal for the passages of one record."""
        return self.turn, self.entry, self.episode, self.event

    @property
    def is_statement(self) -> bool:
        return self.kind in (PassageKind.ENTRY, PassageKind.EVENT)

    def text(self, record: Record) -> str:
        return text_of(record)[self.start : self.stop]

    def embedded_text(self, record: Record) -> str:
        text = self.text(record)
        return opening(text, OPENING * (2 if self.parts == 1 else 1)) if self.kind == PassageKind.ASSISTANT else text


def text_of(record: Record) -> str:
    """What passages are cut from. An entry's triggers follow its statement, a line each."""
    if isinstance(record, Event):
        return record.wording
    return "\n".join([statement(record), *record.triggers]) if isinstance(record, Entry) else record.text


def time_of(record: Record) -> datetime:
    """An event has only a day, which noon in UTC stands for."""
    if isinstance(record, Event):
        return datetime.combine(record.on, time(12), UTC)
    return record.said_at if isinstance(record, Entry) else record.at


def statement(entry: Entry) -> str:
    subject = ", ".join(filter(None, (entry.about, entry.topic, entry.key))).replace("_", " ")
    return f"{subject}: {entry.value}" + (f" ({entry.reason})" if entry.reason else "")


def untagged(event: Event) -> str:
    return replace(event, tags=()).wording


def fingerprint(text: str) -> int:
    words = " ".join(regex.findall(r"[\w\p{So}]+", text.casefold()))
    return int.from_bytes(hashlib.blake2b(words.encode(), digest_size=7).digest())


def passages_of(record: Record) -> Iterator[Passage]:
    """Without `id` and `news`, which depend on what is stored."""
    whole, spans = text_of(record), list(spans_of(record))
    for start, stop, kind in spans:
        text = whole[start:stop]
        questions = (sentence for sentence in _SENTENCE.findall(text) if sentence[-1] in "?？؟")
        yield Passage(
            id=0,
            turn=record.id if isinstance(record, Turn) else None,
            entry=record.id if isinstance(record, Entry) else None,
            episode=record.id if isinstance(record, Summary) else None,
            event=record.id if isinstance(record, Event) else None,
            start=start,
            stop=stop,
            parts=len(spans),
            sitting=0 if isinstance(record, Entry | Event) else record.sitting or 0,
            at=time_of(record).timestamp(),
            kind=kind,
            speaker=record.speaker if isinstance(record, Turn) else None,
            tokens=count_tokens(" ".join((untagged(record) if isinstance(record, Event) else text).split())),
            news=0,
            asking=sum(map(len, questions)) / len(text),
            wording=fingerprint(text),
        )


def spans_of(record: Record) -> Iterator[tuple[int, int, PassageKind]]:
    if isinstance(record, Entry):
        if record.value is None:
            return
        yield from ((start, stop, PassageKind.ENTRY) for start, stop in split(statement(record)))
        stop = len(statement(record))
        for trigger in record.triggers:
            start, stop = stop + 1, stop + 1 + len(trigger)
            if trigger.strip():
                yield start, stop, PassageKind.TRIGGER
    else:
        text, kind = text_of(record), _kind(record)
        # A reply or a short message keeps to one subject. A document or a paste may change it with each paragraph.
        is_mixed = kind is PassageKind.DOCUMENT or (kind is PassageKind.USER and len(text) > LONGEST)
        yield from ((start, stop, kind) for start, stop in (split_paragraphs if is_mixed else split)(text))


def _kind(record: Turn | Summary | Event) -> PassageKind:
    if isinstance(record, Event):
        return PassageKind.EVENT
    if isinstance(record, Summary):
        return PassageKind.EPISODE
    if record.kind in (Kind.DOCUMENT, Kind.NOTE):
        return PassageKind.DOCUMENT
    return PassageKind.USER if record.role is Role.USER else PassageKind.ASSISTANT
