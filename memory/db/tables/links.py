"""The links from a chat's messages to the records that came of them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from memory.db.database import IN_LIST, as_list
from memory.db.tables.table import Table
from memory.records import Entry, MessageLink

_IN_ORDER = "ORDER BY coalesce(turn, 0), coalesce(start, 0), message, coalesce(entry, 0), coalesce(reminder, 0)"


class LinkTable(Table[MessageLink]):
    name, record = "message_links", MessageLink

    async def add(self, *links: MessageLink) -> None:
        """Stores those that are new, and whose record has not been erased meanwhile."""
        if not links:
            return
        async with self._db.transaction():
            known = set(map(_ends, await self.of_messages(link.message for link in links)))
            for link in links:
                if _ends(link) not in known and await self._has_its_record(link):
                    known.add(_ends(link))
                    await self._insert(link)

    async def all(self) -> list[MessageLink]:
        return await self._select(f"TRUE {_IN_ORDER}")

    async def of_messages(self, messages: Iterable[str]) -> list[MessageLink]:
        return await self._select(f"message {IN_LIST} {_IN_ORDER}", ids=as_list(messages))

    async def to_turns(self, turns: Iterable[int]) -> list[MessageLink]:
        return await self._select(f"turn {IN_LIST} {_IN_ORDER}", ids=as_list(turns))

    async def to_reminders(self, reminders: Iterable[int]) -> list[MessageLink]:
        return await self._select(f"reminder {IN_LIST} {_IN_ORDER}", ids=as_list(reminders))

    async def drop_import(self, import_id: int) -> None:
        await self._db.rows("DELETE FROM message_links WHERE memory_id = :memory AND import_id = :id", id=import_id)

    async def has(self, entry: Entry) -> bool:
        return bool(await self._first("entry = :entry", entry=entry.id))

    async def unlinked_turns(self, first: datetime, last: datetime) -> list[int]:
        """The ids of the turns of that time that came of no known message, without documents' pages and notes."""
        rows = await self._db.rows(
            """SELECT id FROM turns WHERE memory_id = :memory AND at BETWEEN :first AND :last
               AND kind NOT IN ('document', 'note')
               AND NOT EXISTS (SELECT 1 FROM message_links WHERE memory_id = :memory AND turn = turns.id)""",
            first=first.timestamp(),
            last=last.timestamp(),
        )
        return [row["id"] for row in rows]

    async def _has_its_record(self, link: MessageLink) -> bool:
        records = {"turns": link.turn, "entries": link.entry, "reminders": link.reminder}
        for table, number in records.items():
            if number:
                sql = f"SELECT 1 FROM {table} WHERE memory_id = :memory AND id = :id"
                return bool(await self._db.value(sql, id=number))
        return bool(link.import_id)


def _ends(link: MessageLink) -> MessageLink:
    """Without its details, which an earlier release's export lacks."""
    return replace(link, start=None, stop=None, files=())
