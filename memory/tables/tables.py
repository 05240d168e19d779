"""The tables among a memory's documents."""

import asyncio
from collections import defaultdict

from babel import Locale

from memory.db.store import Store
from memory.records import DOCUMENTS_THREAD, Conversation
from memory.sheet import Sheet
from memory.tables.table import Table
from memory.tables.upgrade import SUFFIXES, recover_sheets


class Tables:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def documents(self) -> list[Conversation]:
        """Return the documents that hold a table, the latest first."""
        documents = await self._store.conversations.in_thread(DOCUMENTS_THREAD)
        typed = await self._store.turns.conversations_with_sheets() if documents else set()
        return [each for each in reversed(documents) if each.id in typed or _is_named_as_table(each)]

    async def untyped(self) -> list[Conversation]:
        """Return the tables that an earlier version stored as text alone. `read` types them."""
        typed = await self._store.turns.conversations_with_sheets()
        return [each for each in await self.documents() if each.id not in typed]

    async def read(self, document: Conversation, locale: Locale, *, pages: int | None = None) -> list[Table]:
        """Return the document's tables, or as much of them as its first `pages` hold."""
        parts = await self._store.turns.sheets(document.id, pages)
        if not parts:
            await self._upgrade(document)
            parts = await self._store.turns.sheets(document.id, pages)
        by_table = defaultdict[int, dict[int, Sheet]](dict)
        for page, sheet in parts.items():
            by_table[sheet.number][page] = sheet
        tables = [await asyncio.to_thread(Table.join, document.title or "", each, locale) for each in by_table.values()]
        return [table for table in tables if table.columns]

    async def _upgrade(self, document: Conversation) -> None:
        pages = await self._store.turns.between(document.id, 0)
        recovered = await asyncio.to_thread(list, recover_sheets(document.title or "", pages))
        async with self._store.transaction():
            for page, sheet in recovered:
                await self._store.turns.update([page.id], sheet=sheet)


def _is_named_as_table(document: Conversation) -> bool:
    return (document.title or "").lower().endswith(SUFFIXES)
