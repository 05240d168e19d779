"""`Memory.calendars`: the events of files and feeds. Fetching and parsing them is the application's work."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from memory.calendar_records import Calendar, CalendarEvent
from memory.db.store import Store

MOST_FEEDS = 10


class Calendars:
    MOST_FEEDS = MOST_FEEDS

    def __init__(self, store: Store) -> None:
        self._store = store
        self.all = store.calendars.all

    async def get(self, number: int) -> Calendar | None:
        return next(iter(await self._store.calendars.get([number])), None)

    async def feeds(self) -> list[Calendar]:
        return [calendar for calendar in await self.all() if calendar.address]

    async def add(
        self, calendar: Calendar, events: Sequence[CalendarEvent], replaces: Collection[tuple[str, str]] = ()
    ) -> Calendar:
        """Store a calendar. A feed replaces the one with its address.

        A file takes from earlier files the times that it `replaces`, by series and instance: so an invitation is moved
        or cancelled. An empty instance is the whole series. Files that are left with no event go.
        """
        store = self._store
        async with store.transaction():
            known = await self.all()
            if calendar.address:
                same = next((each for each in known if each.address == calendar.address), None)
                calendar = replace(calendar, id=same.id, sender=same.sender) if same else calendar
            files = [each.id for each in known if not each.address and each.sender == calendar.sender]
            if replaces and files:
                await store.calendar_events.drop_times(files, set(replaces))
            calendar = await store.calendars.put(calendar)
            await store.calendar_events.sync(calendar.id, events)
            counts = await store.calendar_events.counts()
            await store.calendars.drop(each.id for each in await self.all() if not (each.address or each.id in counts))
        return calendar

    async def refresh(self, feed: Calendar, events: Sequence[CalendarEvent]) -> None:
        """Store what a feed holds now, unless it was removed meanwhile."""
        async with self._store.transaction():
            if await self.get(feed.id):
                await self._store.calendars.update(
                    [feed.id], read_at=feed.read_at, known_until=feed.known_until, failing=False
                )
                await self._store.calendar_events.sync(feed.id, events)

    async def note_failure(self, feed: Calendar) -> bool:
        """Record that a feed could not be read. True only the first time since it last could."""
        async with self._store.transaction():
            current = await self.get(feed.id)
            await self._store.calendars.update([feed.id], failing=True)
        return bool(current and not current.failing)
