"""`Memory.agenda`: calendars, plans, reminders and yearly dates, as one list."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

from memory.calendar_records import CalendarEvent
from memory.db.store import Store
from memory.discretion import unasked
from memory.profile import PLANS, is_list, plan_days
from memory.records import Entry, Mention, Reminder
from memory.recurrence import times_between
from memory.text.matching import with_name
from memory.visibility import visibility

_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class AgendaItem:
    """Something on a day. Its times are in the person's zone."""

    source: CalendarEvent | Entry | Reminder
    text: str
    starts: datetime
    ends: datetime  # not included; the same as `starts` where no end is known
    all_day: bool = False
    is_sensitive: bool = False  # it must not be brought up unasked
    shared_by: str | None = None  # the name of another memory that it comes from, such as a group

    @property
    def last_day(self) -> date:
        return max(self.starts, self.ends - timedelta(seconds=1)).date()

    @property
    def is_yearly(self) -> bool:
        return isinstance(self.source, Entry) and bool(self.source.yearly)


class Agenda:
    def __init__(self, store: Store, default_zone: tzinfo) -> None:
        self._store = store
        self._default_zone = default_zone

    async def between(self, first: date, last: date, zone: tzinfo | None = None) -> list[AgendaItem]:
        """All that touches these days, both included, in order. Nothing in it is muted or secret.

        The days and times are in `zone`, which is by default this memory's own.
        """
        store, own_zone = self._store, await self._store.state.zone(self._default_zone)
        zone = zone or own_zone
        start, end = _midnight(first, zone), _midnight(last + _DAY, zone)
        dated, reminders = await store.logbook.dated(PLANS), await store.reminders.all()
        events = await store.calendar_events.near(start, end)
        if not (dated or reminders or events):
            return []
        visible = await visibility(store)
        entries = visible.filter(entry for entry in dated if not entry.secret)
        items = [*_yearly(entries, range(first.year, last.year + 1), zone), *_plans(entries, own_zone, zone)]
        for reminder in visible.filter(each for each in reminders if not each.compose):
            moments = [moment.astimezone(zone) for moment in times_between(reminder, start, end, own_zone)]
            items += [AgendaItem(source=reminder, text=reminder.text, starts=each, ends=each) for each in moments]
        items += occurrences((event for event in events if visible.allows_text(event.title)), zone)
        return await self._marked(in_order(item for item in items if item.starts < end and item.last_day >= first))

    async def next_of_each(self, today: date) -> list[AgendaItem]:
        """Each coming plan, reminder and yearly date once, however far off, in order."""
        dated, reminders = await self._store.logbook.dated(PLANS), await self._store.reminders.all()
        if not (dated or reminders):
            return []
        zone, visible = await self._store.state.zone(self._default_zone), await visibility(self._store)
        entries = visible.filter(entry for entry in dated if not entry.secret)
        items = [*_yearly(entries, range(today.year, today.year + 2), zone), *_plans(entries, zone, zone)]
        for reminder in visible.filter(reminders):
            if reminder.next_time and not reminder.compose:
                due = reminder.next_time.astimezone(zone)
                items.append(AgendaItem(source=reminder, text=reminder.text, starts=due, ends=due))
        latest_first = reversed(in_order(item for item in items if item.last_day >= today))
        return await self._marked(in_order({item.source: item for item in latest_first}.values()))

    async def is_empty(self) -> bool:
        """Whether the person has no calendar, plan, reminder or yearly date at all."""
        store, zone = self._store, await self._store.state.zone(self._default_zone)
        if await store.calendars.all() or any(each.next_time for each in await store.reminders.all()):
            return False
        return not any(
            entry.yearly or entry.due or plan_days(entry, zone) for entry in await store.logbook.dated(PLANS)
        )

    async def _marked(self, items: list[AgendaItem]) -> list[AgendaItem]:
        if not items:
            return items
        discreet = await visibility(self._store, needs=unasked)

        def is_sensitive(source: CalendarEvent | Entry | Reminder) -> bool:
            if isinstance(source, CalendarEvent):
                return not discreet.allows_text(source.title)
            return not discreet.allows(source)

        return [replace(item, is_sensitive=is_sensitive(item.source)) for item in items]


def in_order(items: Iterable[AgendaItem]) -> list[AgendaItem]:
    return sorted(items, key=lambda item: (item.starts, not item.all_day, item.text))


def _midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)


def _whole_days(entry: Entry, text: str, first: date, last: date, zone: tzinfo) -> AgendaItem:
    starts, ends = _midnight(first, zone), _midnight(last + _DAY, zone)
    return AgendaItem(source=entry, text=text, starts=starts, ends=ends, all_day=True)


def _yearly(entries: Iterable[Entry], years: range, zone: tzinfo) -> Iterator[AgendaItem]:
    """A date that was both told and read from a card comes once. 29 February is the 28th in other years."""
    by_date: dict[tuple[str, str], Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.mention is Mention.RELEVANT):  # the more careful one holds
        if entry.yearly:
            by_date[entry.subject or entry.about or entry.key, entry.yearly] = entry
    for (_whose, yearly), entry in by_date.items():
        month, day_of_month = map(int, yearly.split("-"))
        occasion, whose = entry.label or entry.key.replace("_", " "), entry.subject or entry.about
        for year in years:
            day = date(year, month, 1) + relativedelta(day=day_of_month)
            yield _whole_days(entry, f"{whose}: {occasion}" if whose else occasion, day, day, zone)


def _plans(entries: Iterable[Entry], own_zone: tzinfo, zone: tzinfo) -> Iterator[AgendaItem]:
    for entry in entries:
        days = [] if entry.yearly else plan_days(entry, own_zone)
        text = with_name(entry.value or "", entry.subject or entry.about)
        if entry.due and (len(days) == 1 or is_list(entry.topic)):
            due = entry.due.astimezone(zone)
            yield AgendaItem(source=entry, text=text, starts=due, ends=due)
        elif days and days[-1] < date.max - _DAY:
            yield _whole_days(entry, text, days[0], days[-1], zone)


def occurrences(events: Iterable[CalendarEvent], zone: tzinfo) -> list[AgendaItem]:
    """An invitation that is in a file and in a feed too comes once."""
    items = {}
    for event in events:
        text = f"{event.title} ({event.location})" if event.location else event.title
        for each in event.times:
            starts, ends = (at.replace(tzinfo=at.tzinfo or zone).astimezone(zone) for at in (each.starts, each.ends))
            item = AgendaItem(source=event, text=text, starts=starts, ends=ends, all_day=each.all_day)
            items[text, starts, ends] = item
    return list(items.values())
