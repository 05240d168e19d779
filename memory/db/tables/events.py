"""The events, and an index of their tags and words, so that a total reads only the events that it may count."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime

from memory.db.database import IN_LIST, as_list
from memory.db.tables.logbook import last_sender
from memory.db.tables.table import Table
from memory.records import Author, Event
from memory.text.matching import singular
from memory.text.words import terms

TAGGED = 1000  # the latest events, whose tags count as in use
COMMON = 1000  # events; a term that more have is not counted to the end when the rarest is chosen
_WORDED_FIELDS = {"text", "tags", "subject", "about", "on"}
_WITH_TERMS = f"""SELECT event FROM event_terms
                  WHERE memory_id = :memory AND term {IN_LIST} AND day BETWEEN :first AND :last"""


class EventTable(Table[Event]):
    name, record = "events", Event

    async def append(self, event: Event) -> Event:
        async with self._db.transaction():
            event = replace(
                event,
                id=await self._counters.take("event"),
                sender=await last_sender(self._db, event.sources) or event.sender,
                tags=plain_tags(event.tags),
                origin=origin_of(event),
            )
            await self._insert(event)
            await self._index([event])
        return event

    async def replace(self, old: Event, new: Event) -> Event:
        """The new one gets a new id, and the sources of both. Only the user changes a mute."""
        muted = new.muted if new.author is Author.USER else old.muted
        sources = tuple(sorted({*old.sources, *new.sources}))
        async with self._db.transaction():
            new = await self.append(replace(new, sources=sources, muted=muted, origin=old.origin))
            for sql in (
                "UPDATE event_corrections SET event = :new WHERE memory_id = :memory AND event = :old",
                "INSERT INTO event_corrections VALUES (:memory, :old, :new)",
            ):
                await self._db.rows(sql, old=old.id, new=new.id)
            await self.drop([old.id])
        return new

    async def update(self, ids: Iterable[int], **values: object) -> None:
        numbers = list(ids)
        async with self._db.transaction():
            await super().update(numbers, **values)
            if _WORDED_FIELDS.intersection(values):
                await self._index(await self.get(numbers))

    async def drop(self, ids: Iterable[int]) -> None:
        numbers = list(ids)
        async with self._db.transaction():
            await self._db.rows(
                f"DELETE FROM passages WHERE memory_id = :memory AND event {IN_LIST}", ids=as_list(numbers)
            )
            await super().drop(numbers)

    async def from_earlier_release(self, limit: int) -> list[Event]:
        """Those that `upgrade` has not been given yet."""
        return await self._select("origin IS NULL ORDER BY id LIMIT :limit", limit=limit)

    async def upgrade(self, events: Sequence[Event]) -> None:
        """Store what an earlier release did not know of these events."""
        await self._db.many(
            """UPDATE events SET unit = :unit, reading = :reading, origin = :origin
               WHERE memory_id = :memory AND id = :id""",
            [{"id": each.id, "unit": each.unit, "reading": each.reading, "origin": origin_of(each)} for each in events],
        )
        await self._index(events)

    async def months(self) -> dict[date, int]:
        """How many there are in each month, by its first day. The latest comes first."""
        sql = 'SELECT substr("on", 1, 7), count(*) FROM events WHERE memory_id = :memory GROUP BY 1 ORDER BY 1 DESC'
        return {date.fromisoformat(f"{month}-01"): count for month, count in await self._db.rows(sql)}

    async def between(self, first: date | None = None, last: date | None = None) -> list[Event]:
        """In the order in which they happened. Both days are included."""
        return await self._select('"on" BETWEEN :first AND :last ORDER BY "on", id', **_days(first, last))

    async def candidates(
        self, wanted: Sequence[frozenset[str]], first: date | None, last: date | None, but: Iterable[int] = ()
    ) -> list[Event]:
        """Return the events of those days that may have a term from each of the `wanted` sets, in order.

        Only the rarest set is looked up, so the caller checks the others.
        """
        condition, forms = '"on" BETWEEN :first AND :last', frozenset[str]()
        if wanted:
            condition, forms = f"id IN ({_WITH_TERMS})", await self.rarest(wanted, first, last)
        condition += " AND id NOT IN (SELECT value FROM json_each(:but))"
        found = await self._select(condition, ids=as_list(forms), but=as_list(but), **_days(first, last))
        return sorted(found, key=lambda event: (event.on, event.id))

    async def rarest(self, wanted: Sequence[frozenset[str]], first: date | None, last: date | None) -> frozenset[str]:
        """Return the set of terms that the fewest events of those days have."""
        sql, counts = f"SELECT count(*) FROM ({_WITH_TERMS} LIMIT :limit) AS found", {}
        for forms in reversed(wanted):  # of common tags, the last is usually the narrowest
            counts[forms] = await self._db.value(sql, ids=as_list(forms), limit=COMMON, **_days(first, last))
        return min(counts, key=counts.__getitem__)

    async def latest_with(self, term: str, limit: int) -> list[int]:
        """Return the ids of the latest events that have this term."""
        sql = "SELECT event FROM event_terms WHERE memory_id = :memory AND term = :term ORDER BY day DESC LIMIT :limit"
        return [row["event"] for row in await self._db.rows(sql, term=term, limit=limit)]

    async def citing(self, turns: Iterable[int]) -> list[Event]:
        """Return the events that were drawn from any of these turns."""
        cited = as_list(map(_source_term, turns))
        return await self._select(f"id IN ({_WITH_TERMS}) ORDER BY id", ids=cited, **_days(None, None)) if cited else []

    async def recent(self, limit: int) -> list[Event]:
        """The last that were stored, oldest first. Muted and secret ones too."""
        return (await self._select("TRUE ORDER BY id DESC LIMIT :limit", limit=limit))[::-1]

    async def after(self, event: int) -> list[Event]:
        return await self._select("id > :event ORDER BY id", event=event)

    async def told_before(self, moment: datetime) -> list[Event]:
        return await self._select("said_at < :at ORDER BY id", at=moment.timestamp())

    async def muted(self) -> list[Event]:
        return await self._select("muted ORDER BY id")

    async def tags(self, limit: int) -> list[str]:
        """Those in use, the commonest first."""
        events = [event for event in await self.recent(TAGGED) if not (event.muted or event.secret)]
        return [tag for tag, _ in Counter(tag for event in events for tag in event.tags).most_common(limit)]

    async def with_subject(self) -> list[Event]:
        """In the order in which they happened."""
        return await self._select('subject IS NOT NULL ORDER BY "on", id')

    async def unlabelled(self) -> list[Event]:
        """The latest first."""
        return await self._select("unlabelled ORDER BY id DESC")

    async def sensitive(self) -> list[Event]:
        return await self._select("sensitive ORDER BY id")

    async def _index(self, events: Sequence[Event]) -> None:
        sql = f"DELETE FROM event_terms WHERE memory_id = :memory AND event {IN_LIST}"
        await self._db.rows(sql, ids=as_list(event.id for event in events))
        rows = [
            {"term": term, "day": str(event.on), "event": event.id}
            for event in events
            for term in {*terms(event.wording), *map(tag_term, event.tags), *map(_source_term, event.sources)}
        ]
        await self._db.many("INSERT INTO event_terms VALUES (:memory, :term, :day, :event)", rows)


def origin_of(event: Event) -> str:
    """Return the event's origin. A new event's is a hash, so an old export and the memory that wrote it agree."""
    told = f"{event.said_at.timestamp()} {event.on} {event.text}"
    return event.origin or hashlib.blake2b(told.encode(errors="replace"), digest_size=8).hexdigest()


def plain_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """In lower case, each once."""
    cleaned = [" ".join(tag.casefold().split()) for tag in tags]
    return tuple(dict.fromkeys(tag for tag in cleaned if tag))


def tag_term(tag: str) -> str:
    """Return a tag as the index has it. No word's term starts with `#`."""
    return f"#{singular(tag)}"


def _source_term(turn: int) -> str:
    return f"@{turn}"


def _days(first: date | None, last: date | None) -> dict[str, str]:
    return {"first": str(first or date.min), "last": str(last or date.max)}
