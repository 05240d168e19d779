"""The log of what was said."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import ClassVar

from pydantic import TypeAdapter

from memory.db.database import IN_LIST, as_list
from memory.db.tables.table import Codec, Table
from memory.records import SITTING_GAP, Kind, Role, State, Turn
from memory.sheet import Sheet
from memory.text.tokens import count_tokens

_SHEET = TypeAdapter(Sheet)
_NO_LIMIT = 2**62
_BLOCKING_CHARS = 10_000  # more takes milliseconds to count


class TurnTable(Table[Turn]):
    name, record = "turns", Turn
    codecs: ClassVar = {"sheet": Codec(lambda sheet: _SHEET.dump_json(sheet).decode(), _SHEET.validate_json)}

    async def append(self, conversation: int, turns: Sequence[Turn]) -> list[Turn]:
        """Stores the turns whose origin is new, and returns those, as stored."""

        def count() -> list[int]:
            return [count_tokens(turn.text) for turn in turns]

        counts = await asyncio.to_thread(count) if sum(len(turn.text) for turn in turns) > _BLOCKING_CHARS else count()
        async with self._db.transaction():
            origins = as_list(turn.origin for turn in turns if turn.origin)
            seen = {turn.origin for turn in await self._select(f"origin {IN_LIST}", ids=origins)}
            previous = next(iter(await self.tail(conversation, 1)), None)
            new = []
            for turn, tokens in zip(turns, counts, strict=True):
                if not (turn.origin and turn.origin in seen):
                    seen.add(turn.origin)
                    new.append(replace(turn, conversation=conversation, tokens=tokens))
            stored = []
            for number, turn in enumerate(new, start=await self._counters.take("turn", len(new))):
                sitting = exchange = number
                if previous and abs(turn.at - previous.at) <= SITTING_GAP:
                    sitting = previous.sitting
                    if previous.role is Role.USER and turn.kind is not Kind.REMINDER:
                        exchange = previous.exchange
                previous = replace(turn, id=number, sitting=sitting, exchange=exchange)
                stored.append(previous)
            await self._insert(*stored)
        return stored

    async def by_origin(self, origin: str) -> Turn | None:
        return await self._first("origin = :origin", origin=origin)

    async def versions(self, origin: str) -> list[Turn]:
        """The turns that came of a message and of its edits."""
        linked = "SELECT turn FROM message_links WHERE memory_id = :memory AND message = :origin"
        return await self._select(f"(origin = :origin OR id IN ({linked})) ORDER BY id", origin=origin)

    async def answer_to(self, origin: str) -> Turn | None:
        """The model's stored answer to a message or a command."""
        return await self._first("answers = :origin", origin=origin)

    async def replying_to(self, messages: Collection[str]) -> list[Turn]:
        return await self._select(f"replies_to {IN_LIST} ORDER BY id", ids=as_list(messages))

    async def in_exchanges(self, exchanges: Collection[int]) -> list[Turn]:
        return await self._select(f"exchange {IN_LIST} ORDER BY id", ids=as_list(exchanges))

    async def after(self, turn: int = 0, limit: int = _NO_LIMIT) -> list[Turn]:
        """Of every conversation, private ones too."""
        return await self._select("id > :turn ORDER BY id LIMIT :limit", turn=turn, limit=limit)

    async def between(self, conversation: int, first: int, last: int = _NO_LIMIT, limit: int = _NO_LIMIT) -> list[Turn]:
        return await self._select(
            "conversation = :conversation AND id BETWEEN :first AND :last ORDER BY id LIMIT :limit",
            conversation=conversation,
            first=first,
            last=last,
            limit=limit,
        )

    async def conversations_with_sheets(self) -> set[int]:
        sql = "SELECT DISTINCT conversation FROM turns WHERE memory_id = :memory AND sheet IS NOT NULL"
        return {row["conversation"] for row in await self._db.rows(sql)}

    async def sheets(self, conversation: int, limit: int | None = None) -> dict[int, Sheet]:
        """A document's typed rows, by the id of the page that holds them."""
        rows = await self._db.rows(
            """SELECT id, sheet FROM turns WHERE memory_id = :memory AND conversation = :conversation
               AND sheet IS NOT NULL ORDER BY id LIMIT :limit""",
            conversation=conversation,
            limit=limit or _NO_LIMIT,
        )
        return {row["id"]: _SHEET.validate_json(row["sheet"]) for row in rows}

    async def tail(self, conversation: int, limit: int, *, since: int = 0, before: int = _NO_LIMIT) -> list[Turn]:
        """A conversation's last turns, oldest first."""
        newest_first = await self._select(
            "conversation = :conversation AND id >= :since AND id < :before ORDER BY id DESC LIMIT :limit",
            conversation=conversation,
            since=since,
            before=before,
            limit=limit,
        )
        return newest_first[::-1]

    async def in_state(self, states: Collection[State], *, after: int = 0, limit: int = _NO_LIMIT) -> list[Turn]:
        """Oldest first. Each state has a query of its own: given a list of them, SQLite reads the whole history."""
        condition = "state = :state AND id > :after ORDER BY id LIMIT :limit"
        turns = []
        for state in set(states):
            turns += await self._select(condition, state=state, after=after, limit=limit)
        return sorted(turns, key=lambda turn: turn.id)[:limit]

    async def before_events(self, *, after: int = 0, limit: int = _NO_LIMIT) -> list[Turn]:
        """Those that were consolidated, but never read for events."""
        return await self._select("before_events AND id > :after ORDER BY id LIMIT :limit", after=after, limit=limit)

    async def quoting(self) -> list[Turn]:
        return await self._select("quote IS NOT NULL")

    async def sharing(self) -> list[Turn]:
        """Those that passed an item on to a group."""
        return await self._select("shared != '[]' ORDER BY id")

    async def older_than(self, moment: datetime) -> list[Turn]:
        return await self._select("at < :at ORDER BY id", at=moment.timestamp())

    async def spoken_since(self, moment: datetime, limit: int) -> list[Turn]:
        """The last turns of every conversation, oldest first, without documents' pages and notes."""
        spoken = "at >= :at AND kind NOT IN ('document', 'note') ORDER BY id DESC LIMIT :limit"
        return (await self._select(spoken, at=moment.timestamp(), limit=limit))[::-1]

    async def latest_long(self, turn: Turn, tokens: int, within: int) -> Turn | None:
        """The user's last turn of at least so many tokens, among the last turns of this one's sitting."""
        return await self._first(
            "conversation = :conversation AND id >= :first AND role = 'user' AND tokens >= :tokens ORDER BY id DESC",
            conversation=turn.conversation,
            first=max(turn.sitting, turn.id - within),
            tokens=tokens,
        )

    async def latest(self) -> Turn | None:
        return await self._first("TRUE ORDER BY id DESC")

    async def count(self, state: State | None = None, role: Role | None = None) -> int:
        filters = (" AND state = :state" if state else "") + (" AND role = :role" if role else "")
        sql = f"SELECT count(*) FROM turns WHERE memory_id = :memory{filters}"
        return int(await self._db.value(sql, state=state, role=role))

    async def any_has_files(self) -> bool:
        return await self._first("files != '[]' ORDER BY id") is not None

    async def first_at(self) -> datetime | None:
        at = await self._db.value("SELECT min(at) FROM turns WHERE memory_id = :memory")
        return None if at is None else datetime.fromtimestamp(at, UTC)

    async def by_namesake(self, speaker: str, sender: str) -> Turn | None:
        """One that another member wrote under the same name."""
        return await self._first("speaker = :speaker AND sender != :sender", speaker=speaker, sender=sender)
