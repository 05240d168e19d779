"""Passages: what the index holds about a turn, an entry, an event or an episode."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, time
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import regex

from memory.db.database import IN_LIST, as_list
from memory.db.store import Store
from memory.index.vectors import decode
from memory.protocols import Matrix
from memory.records import Entry, Event, Kind, Record, Role, State, Summary, Turn
from memory.text.splitting import LONGEST, opening, split, split_paragraphs
from memory.text.tokens import count_tokens

# The characters that are embedded of each passage of a reply, and twice as many if it has only one. The rest is found
# by its words. That takes a third of the time, and costs about 0.01 of the evidence in an imported history.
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


class RecordKey(NamedTuple):
    """A record's id, in the field for its kind."""

    turn: int | None = None
    entry: int | None = None
    episode: int | None = None
    event: int | None = None


@dataclass(slots=True)
class Passage:
    """A row of `passages`. The index fills in `id` and `news` when it stores one."""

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
    def record(self) -> RecordKey:
        """Equal for the passages of one record."""
        return RecordKey(self.turn, self.entry, self.episode, self.event)

    @property
    def is_statement(self) -> bool:
        return self.kind in (PassageKind.ENTRY, PassageKind.EVENT)

    def text(self, record: Record) -> str:
        return text_of(record)[self.start : self.stop]

    def embedded_text(self, record: Record) -> str:
        text = self.text(record)
        if self.kind != PassageKind.ASSISTANT:
            return text
        return opening(text, 2 * OPENING if self.parts == 1 else OPENING)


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
    subject = ", ".join(filter(None, (entry.about, entry.subject, entry.topic, entry.key))).replace("_", " ")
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


@dataclass(frozen=True, slots=True)
class Embedded:
    """Passages, and a row of `vectors` for each: zeros for one that has no vector yet."""

    passages: Sequence[Passage]
    vectors: Matrix


class PassageTable:
    """Reads passages, their vectors and the records that they were cut from."""

    def __init__(self, store: Store, model: str) -> None:
        self._store = store
        self._model = model

    async def get(self, ids: Iterable[int], but_turns: Iterable[int] = ()) -> Embedded:
        """Those that still exist, in order."""
        return await self._select(
            f"p.id {IN_LIST} AND coalesce(p.turn, 0) NOT IN (SELECT value FROM json_each(:turns)) ORDER BY p.id",
            ids=as_list(ids),
            turns=as_list(but_turns),
        )

    async def of_turns(self, turns: Iterable[int]) -> Embedded:
        return await self._select(f"p.turn {IN_LIST} ORDER BY p.turn, p.start", ids=as_list(turns))

    async def of_current_entries(self, kind: PassageKind) -> Embedded:
        return await self._select(
            "p.entry IN (SELECT id FROM entries WHERE memory_id = :memory AND current = TRUE) AND p.kind = :kind",
            kind=kind,
        )

    async def of_current_or_sensitive(self) -> Embedded:
        """Those of the current entries, and of the sensitive entries and events."""
        entries = "SELECT id FROM entries WHERE memory_id = :memory AND (current OR sensitive OR when_relevant)"
        events = "SELECT id FROM events WHERE memory_id = :memory AND sensitive"
        return await self._select(
            f"""p.id IN (SELECT id FROM passages WHERE memory_id = :memory AND entry IN ({entries})
                         UNION SELECT id FROM passages WHERE memory_id = :memory AND event IN ({events}))"""
        )

    async def turns_of(self, ids: Iterable[int]) -> dict[int, list[int]]:
        """The turns that each passage leads to: its own, its statement's sources, or its episode's first."""
        turns: dict[int, list[int]] = {}
        for passage, turn in await self._store.db.rows(
            f"""SELECT p.id, coalesce(p.turn, c.turn, e.turn, p.sitting) FROM passages p
                LEFT JOIN citations c ON c.memory_id = :memory AND c.entry = p.entry
                LEFT JOIN event_citations e ON e.memory_id = :memory AND e.event = p.event
                WHERE p.memory_id = :memory AND p.id {IN_LIST}""",
            ids=as_list(ids),
        ):
            turns.setdefault(passage, []).extend([turn] if turn else [])
        return turns

    async def statements(self, turns: Iterable[int], passages: Iterable[int]) -> dict[int, bool]:
        """The statements that were drawn from these turns or own these passages, and whether each still holds."""
        rows = await self._store.db.rows(
            f"""SELECT p.id, e.current FROM (
                    SELECT entry FROM citations WHERE memory_id = :memory AND turn {IN_LIST}
                    UNION SELECT entry FROM passages
                    WHERE memory_id = :memory AND id IN (SELECT value FROM json_each(:passages))
                ) AS wanted CROSS JOIN entries e CROSS JOIN passages p
                WHERE e.memory_id = :memory AND e.id = wanted.entry
                  AND p.memory_id = :memory AND p.entry = e.id AND p.kind = :kind
                UNION SELECT p.id, TRUE FROM event_citations c CROSS JOIN passages p
                WHERE c.memory_id = :memory AND c.turn {IN_LIST} AND p.memory_id = :memory AND p.event = c.event""",
            ids=as_list(turns),
            passages=as_list(passages),
            kind=PassageKind.ENTRY,
        )
        return {passage: bool(holds) for passage, holds in rows}

    async def consolidated(self, turns: Iterable[int]) -> frozenset[int]:
        """Those of the turns that have been read for both entries and events."""
        sql = f"SELECT id FROM turns WHERE memory_id = :memory AND id {IN_LIST} AND state = :done AND NOT before_events"
        return frozenset(row[0] for row in await self._store.db.rows(sql, ids=as_list(turns), done=State.DONE))

    async def openings(self, turns: Iterable[int]) -> list[int]:
        """The first passage of each turn."""
        sql = f"SELECT min(id) FROM passages WHERE memory_id = :memory AND turn {IN_LIST} GROUP BY turn"
        return [row[0] for row in await self._store.db.rows(sql, ids=as_list(turns))]

    async def between(self, since: float, until: float, limit: int) -> list[int]:
        """The passages of a span of time; if there are too many, those that brought the most news."""
        rows = await self._store.db.rows(
            """SELECT id FROM passages WHERE memory_id = :memory AND at >= :since AND at < :until
               ORDER BY kind = :assistant, news DESC LIMIT :limit""",
            since=since,
            until=until,
            assistant=PassageKind.ASSISTANT,
            limit=limit,
        )
        return [row[0] for row in rows]

    async def records(self, passages: Sequence[Passage]) -> dict[int, Record]:
        """By passage id. A passage whose record has just been erased is left out."""
        store = self._store
        found: dict[RecordKey, Record] = {}
        for turn in await store.turns.get({p.turn for p in passages if p.turn}):
            found[RecordKey(turn=turn.id)] = turn
        for entry in await store.logbook.get({p.entry for p in passages if p.entry}):
            found[RecordKey(entry=entry.id)] = entry
        for episode in await store.summaries.get({p.episode for p in passages if p.episode}):
            found[RecordKey(episode=episode.id)] = episode
        for event in await store.events.get({p.event for p in passages if p.event}):
            found[RecordKey(event=event.id)] = event
        return {p.id: record for p in passages if (record := found.get(p.record))}

    async def texts(self, ids: Iterable[int]) -> dict[int, str]:
        """As they are embedded."""
        passages = (await self.get(ids)).passages
        records = await self.records(passages)
        return {p.id: p.embedded_text(records[p.id]) for p in passages if p.id in records}

    async def _select(self, condition: str, **parameters: object) -> Embedded:
        columns = ", ".join(f"p.{field.name}" for field in fields(Passage))
        rows = await self._store.db.rows(
            f"""SELECT v.vector, {columns} FROM passages p
                LEFT JOIN vectors v ON v.memory_id = :memory AND v.passage = p.id AND v.model = :model
                WHERE p.memory_id = :memory AND {condition}""",
            model=self._model,
            **parameters,
        )
        blank = bytes(max((len(row["vector"] or b"") for row in rows), default=0))
        vectors = decode([row["vector"] or blank for row in rows]) if blank else np.zeros((len(rows), 0), np.float32)
        return Embedded([Passage(*row[1:]) for row in rows], vectors)
