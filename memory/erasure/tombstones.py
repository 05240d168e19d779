"""Lets an import know what was erased, so that the same file does not bring it back. No text is kept."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from memory.db.database import IN_LIST, as_list
from memory.db.store import Store
from memory.db.tables.events import origin_of
from memory.db.tables.state import Preferences
from memory.erasure.delete import Erasure
from memory.records import Author, Conversation, Entry, Event, Kind, Reminder, State, Summary, Turn

CHECK_DIGITS = 3  # of a text's hash: enough to tell records of one moment apart, too few to confirm a guess

Stored = Turn | Entry | Event | Reminder | Summary
R = TypeVar("R", bound=Stored)


class Tombstones:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def add(self, erasure: Erasure) -> None:
        """Notes a hash of each item. Call it before the erasure is carried out."""
        turns = [turn for turn in erasure.turns if turn.state is not State.PRIVATE]
        records: list[Stored] = [*turns, *erasure.entries, *erasure.events, *erasure.reminders, *erasure.summaries]
        marks = {mark for record in records for mark in _marks(record)}
        marks |= {_quote_mark(turn) for turn in erasure.quotes} | set(map(_title_mark, erasure.titles))
        marks |= {_page_mark(turn.text) for turn in turns if turn.kind is Kind.DOCUMENT}
        if erasure.instructions:
            marks.add(_instructions_mark((await self._store.state.preferences()).instructions))
        sql = "INSERT INTO tombstones VALUES (:memory, :mark) ON CONFLICT DO NOTHING"
        await self._store.db.many(sql, [{"mark": mark} for mark in marks])

    async def exist(self) -> bool:
        return bool(await self._store.db.value("SELECT 1 FROM tombstones WHERE memory_id = :memory LIMIT 1"))

    async def erased(self, records: Iterable[R]) -> set[R]:
        marks = {record: _marks(record) for record in records}
        held = await self._held(mark for its_marks in marks.values() for mark in its_marks)
        return {record for record, its_marks in marks.items() if held.intersection(its_marks)}

    async def erased_pages(self, pages: Mapping[str, str]) -> set[str]:
        """Of these texts by their origins, the origins of those that were erased, here or in an earlier version."""
        marks = {origin: {_mark(origin), _page_mark(text)} for origin, text in pages.items()}
        held = await self._held(mark for its_marks in marks.values() for mark in its_marks)
        return {origin for origin, its_marks in marks.items() if its_marks & held}

    async def lost_their_quotes(self, turns: Sequence[Turn]) -> set[Turn]:
        held = await self._held(_quote_mark(turn) for turn in turns if turn.quote)
        return {turn for turn in turns if turn.quote and _quote_mark(turn) in held}

    async def lost_their_titles(self, conversations: Collection[Conversation]) -> set[Conversation]:
        held = await self._held(map(_title_mark, conversations))
        return {each for each in conversations if _title_mark(each) in held}

    async def cleared_preferences(self, preferences: Preferences) -> Preferences:
        erased = await self._held([_instructions_mark(preferences.instructions)])
        return preferences.model_copy(update={"instructions": None}) if erased else preferences

    async def _held(self, marks: Iterable[str]) -> set[str]:
        sql = f"SELECT mark FROM tombstones WHERE memory_id = :memory AND mark {IN_LIST}"
        return {row[0] for row in await self._store.db.rows(sql, ids=ids)} if (ids := as_list(marks)) else set()


def _marks(record: Stored) -> list[str]:
    match record:
        case Turn():
            marks = [_mark(record.origin)] if record.origin else []
            if record.kind is not Kind.DOCUMENT:  # an export gives a chat's turns new origins, but keeps their times
                marks.append(
                    _mark("turn", int(record.at.timestamp()), record.role, _hash(record.text)[: 2 * CHECK_DIGITS])
                )
            return marks
        case Entry(author=Author.IMPORT):  # another assistant's saved memory may have no time of its own
            return [_mark("saved", record.value)]
        case Entry():
            return [_mark("entry", int(record.at.timestamp()), _check(record.value or record.key))]
        case Event():
            wording = _mark("event", int(record.said_at.timestamp()), _check(record.text))
            return [wording, _mark("event", origin_of(record))]  # an export may be older than a correction
        case Reminder():
            return [_mark("reminder", record.first, _check(record.text))]
        case Summary():
            return [_mark("summary", int(record.at.timestamp()), _check(record.text))]


def _page_mark(text: str) -> str:
    return _mark("page", text)


def _quote_mark(turn: Turn) -> str:
    return _mark("quote", int(turn.at.timestamp()), _check(turn.quote))


def _title_mark(conversation: Conversation) -> str:
    return _mark("title", _check(conversation.title), conversation.origin)


def _instructions_mark(text: str | None) -> str:
    return _mark("instructions", _check(text))


def _check(text: str | None) -> str:
    return _hash(text or "")[:CHECK_DIGITS]


def _mark(*parts: object) -> str:
    return _hash("\n".join(map(str, parts)))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
