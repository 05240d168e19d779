"""What was concluded from the turns: entries and reminders."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from datetime import datetime

from memory.db.database import IN_LIST, Database, as_list
from memory.db.tables.table import Codec, Table
from memory.records import Author, Entry, Mention, Place, Reminder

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
            if entry.author is Author.USER:  # their entries start as copies of the ones that they change
                entry = replace(entry, reworded=False)
            if before:
                entry = replace(
                    entry, label=entry.label or before.label, topic_label=entry.topic_label or before.topic_label
                )
            entry = replace(entry, sender=await last_sender(self._db, entry.sources) or entry.sender)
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

    async def dated(self, plans_topic: str) -> list[Entry]:
        """The current ones that may have a day: appointments, yearly dates, and those of this topic."""
        condition = "current = TRUE AND (due IS NOT NULL OR yearly IS NOT NULL OR topic = :topic) ORDER BY id"
        return await self._select(condition, topic=plans_topic)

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

    async def ordinary_texts(self) -> list[str]:
        """The subject and value of each current entry that needs no discretion."""
        rows = await self._db.rows(
            """SELECT coalesce(subject, '') || ' ' || value FROM entries
               WHERE memory_id = :memory AND current = TRUE AND NOT sensitive AND NOT when_relevant"""
        )
        return [row[0] for row in rows]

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


async def last_sender(db: Database, turns: Iterable[int]) -> str | None:
    """The member who wrote the last of these turns."""
    sql = f"SELECT sender FROM turns WHERE memory_id = :memory AND id {IN_LIST} AND role = 'user' ORDER BY id DESC"
    sender: str | None = await db.value(sql, ids=as_list(turns))
    return sender
