from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from memory.db.database import Database
from memory.db.tables.calendars import CalendarEventTable, CalendarTable
from memory.db.tables.conversations import ConversationTable, SummaryTable
from memory.db.tables.events import EventTable
from memory.db.tables.links import LinkTable
from memory.db.tables.logbook import EntryTable, ReminderTable
from memory.db.tables.state import Counters, NamedValues
from memory.db.tables.turns import TurnTable
from memory.errors import ErasedError


class Store:
    """One memory's tables. Every query on `db` is given the memory's id as `:memory`."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.counters = Counters(db)
        self.state = NamedValues(db)
        self.conversations = ConversationTable(db, self.counters)
        self.turns = TurnTable(db, self.counters)
        self.logbook = EntryTable(db, self.counters)
        self.events = EventTable(db, self.counters)
        self.reminders = ReminderTable(db, self.counters)
        self.calendars = CalendarTable(db, self.counters)
        self.calendar_events = CalendarEventTable(db, self.counters)
        self.links = LinkTable(db, self.counters)
        self.summaries = SummaryTable(db, self.counters)

    async def close(self) -> None:
        await self.db.close()

    async def epoch(self) -> int:
        """Rises with every erasure."""
        return await self.counters.read("epoch")

    @asynccontextmanager
    async def transaction(self, epoch: int | None = None) -> AsyncIterator[None]:
        """All or nothing. Given the epoch of an earlier read, it refuses to start if something was erased since."""
        async with self.db.transaction():
            if epoch is not None and epoch != await self.epoch():
                raise ErasedError("Something was erased meanwhile, so this work was dropped. Try again.")
            yield
