"""What was concluded from the turns: entries, events and reminders."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace
from datetime import date, datetime

from memory.db.database import IN_LIST, Database, as_list
from memory.db.tables.table import Codec, Table
from memory.records import Author, Entry, Event, Mention, Place, Reminder

TAGGED = 1000  # the latest events, whose tags count as in use
_IN_PLACE = "topic = :topic AND key = :key AND coalesce(subject, '') = :subject"


class EntryTable(Table[Entry]):
    """Entries are only appended. Which of them is current is a view."""

    name, record = "entries", Entry

    async def append(self, entry: Entry) -> Entry:
        """Files the entry in its key's history by when it was said, so an older fact never replaces a newer one.

        Only the user changes when a fact is mentioned: another author's entry inherits that, and its sensitivity.
        """
        async with self._db.transaction():
            history = await self.history(*entry.place)
            before = next((old for old in reversed(history) if old.said_at <= entry.said_at), None)
            if before and entry.author is not Author.USER:
                entry = replace(entry, pinned=before.pinned, muted=before.muted, when_relevant=before.when_relevant)
                entry = replace(entry, sensitive=entry.sensitive or before.sensitive)
            if before:
                entry = replace(
                    entry, label=entry.label or before.label, topic_label=entry.topic_label or before.topic_label
                )
            entry = replace(entry, sender=await _last_sender(self._db, entry.sources) or entry.sender)
            entry = replace(entry, id=await self._counters.take("entry"), supersedes=before.id if before else None)
            await self._insert(entry)
            return replace(entry, current=await self.elect(*entry.place) == entry.id)

    async def elect(self, topic: str, key: str, subject: str | None = None) -> int | None:
        """Marks the key's current entry, and returns its id. A retracted key has none."""
        history = await self.history(topic, key, subject)
        current = history[-1].id if history and history[-1].value is not None else None
        await self._db.rows(
            f"UPDATE entries SET current = (id = :current) WHERE memory_id = :memory AND {_IN_PLACE}",
            current=current or 0,
            topic=topic,
            key=key,
            subject=subject or "",
        )
        return current

    async def current(self) -> list[Entry]:
        """Muted and secret ones too."""
        return await self._select("current = TRUE ORDER BY id")

    async def history(self, topic: str, key: str, subject: str | None = None) -> list[Entry]:
        """In the order said."""
        return await self._select(f"{_IN_PLACE} ORDER BY said_at, id", topic=topic, key=key, subject=subject or "")

    async def muted(self) -> list[Entry]:
        """Every version of the keys that are muted now, in the order said."""
        return await self._mentioned(Mention.MUTED, flagged="muted")

    async def discreet(self) -> list[Entry]:
        """Every version of the keys that enter a request only when it bears on them, in the order said."""
        return await self._mentioned(Mention.RELEVANT, flagged="(sensitive OR when_relevant)")

    async def _mentioned(self, mention: Mention, flagged: str) -> list[Entry]:
        ever = f"(topic, key) IN (SELECT topic, key FROM entries WHERE memory_id = :memory AND {flagged})"
        versions = await self._select(f"{ever} ORDER BY said_at, id")
        latest = {entry.place: entry for entry in versions}
        return [entry for entry in versions if latest[entry.place].mention is mention]

    async def unlabelled(self) -> list[Entry]:
        return await self._select("unlabelled ORDER BY said_at, id")

    async def refile(self, place: Place, subject: str | None) -> list[int]:
        """Move a fact with all its versions to another subject, and return their ids."""
        ids = [entry.id for entry in await self.history(*place)]
        await self.update(ids, subject=subject)
        await self.elect(place.topic, place.key, subject)
        return ids

    async def citing(self, turn: int) -> list[Entry]:
        maybe = await self._select("sources LIKE :pattern ORDER BY id", pattern=f"%{turn}%")
        return [entry for entry in maybe if turn in entry.sources]

    async def after(self, entry: int = 0) -> list[Entry]:
        return await self._select("id > :entry ORDER BY id", entry=entry)


class EventTable(Table[Event]):
    name, record = "events", Event

    async def append(self, event: Event) -> Event:
        async with self._db.transaction():
            sender = await _last_sender(self._db, event.sources) or event.sender
            event = replace(event, id=await self._counters.take("event"), sender=sender, tags=plain_tags(event.tags))
            await self._insert(event)
        return event

    async def replace(self, old: Event, new: Event) -> Event:
        """The new one gets a new id, and the sources of both. Only the user changes a mute."""
        muted = new.muted if new.author is Author.USER else old.muted
        async with self._db.transaction():
            new = await self.append(replace(new, sources=tuple(sorted({*old.sources, *new.sources})), muted=muted))
            for sql in (
                "UPDATE event_corrections SET event = :new WHERE memory_id = :memory AND event = :old",
                "INSERT INTO event_corrections VALUES (:memory, :old, :new)",
            ):
                await self._db.rows(sql, old=old.id, new=new.id)
            await self.drop([old.id])
        return new

    async def drop(self, ids: Iterable[int]) -> None:
        numbers = list(ids)
        async with self._db.transaction():
            await self._db.rows(
                f"DELETE FROM passages WHERE memory_id = :memory AND event {IN_LIST}", ids=as_list(numbers)
            )
            await super().drop(numbers)

    async def months(self) -> dict[date, int]:
        """How many there are in each month, by its first day. The latest comes first."""
        sql = 'SELECT substr("on", 1, 7), count(*) FROM events WHERE memory_id = :memory GROUP BY 1 ORDER BY 1 DESC'
        return {date.fromisoformat(f"{month}-01"): count for month, count in await self._db.rows(sql)}

    async def between(self, first: date | None = None, last: date | None = None) -> list[Event]:
        """In the order in which they happened. Both days are included."""
        days = {"first": str(first or date.min), "last": str(last or date.max)}
        return await self._select('"on" BETWEEN :first AND :last ORDER BY "on", id', **days)

    async def recent(self, limit: int) -> list[Event]:
        """The last that were stored, oldest first. Muted and secret ones too."""
        return (await self._select("TRUE ORDER BY id DESC LIMIT :limit", limit=limit))[::-1]

    async def after(self, event: int) -> list[Event]:
        return await self._select("id > :event ORDER BY id", event=event)

    async def told_before(self, moment: datetime) -> list[Event]:
        return await self._select("said_at < :at ORDER BY id", at=moment.timestamp())

    async def muted(self) -> list[Event]:
        return await self._select("muted ORDER BY id")

    async def with_subject(self) -> list[Event]:
        """In the order in which they happened."""
        return await self._select('subject IS NOT NULL ORDER BY "on", id')

    async def unlabelled(self) -> list[Event]:
        """The latest first."""
        return await self._select("unlabelled ORDER BY id DESC")

    async def sensitive(self) -> list[Event]:
        return await self._select("sensitive ORDER BY id")

    async def tags(self, limit: int) -> list[str]:
        """Those in use, the commonest first."""
        events = [event for event in await self.recent(TAGGED) if not (event.muted or event.secret)]
        return [tag for tag, _ in Counter(tag for event in events for tag in event.tags).most_common(limit)]


class ReminderTable(Table[Reminder]):
    name, record = "reminders", Reminder
    codecs = {"first": Codec(datetime.isoformat, datetime.fromisoformat)}  # noqa: RUF012

    async def put(self, reminder: Reminder) -> Reminder:
        """Stores a new reminder, or replaces the one with its id."""
        async with self._db.transaction():
            if await self.get([reminder.id]):  # changed in place, so that its links to messages stay
                await self.update([reminder.id], **asdict(reminder))
                return reminder
            reminder = replace(reminder, id=reminder.id or await self._counters.take("reminder"))
            await self._insert(reminder)
        return reminder


def plain_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """In lower case, each once."""
    cleaned = [" ".join(tag.casefold().split()) for tag in tags]
    return tuple(dict.fromkeys(tag for tag in cleaned if tag))


async def _last_sender(db: Database, turns: Iterable[int]) -> str | None:
    """The member who wrote the last of these turns."""
    sql = f"SELECT sender FROM turns WHERE memory_id = :memory AND id {IN_LIST} AND role = 'user' ORDER BY id DESC"
    sender: str | None = await db.value(sql, ids=as_list(turns))
    return sender
