"""Calendars, their events and those events' times."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta

from memory.calendar_records import Calendar, CalendarEvent, Occurrence, WholeCalendar
from memory.db.database import IN_LIST, Database, Row, as_list
from memory.db.tables.state import Counters
from memory.db.tables.table import Table

LONG = timedelta(days=7)  # a shorter event that touches a day is found by its start alone
_EVENT_COLUMNS = "id, calendar, title, location, details"
_TIME_COLUMNS = "event, starts, ends, has_zone, all_day, series, instance"


class CalendarTable(Table[Calendar]):
    name, record = "calendars", Calendar

    async def put(self, calendar: Calendar) -> Calendar:
        """Store a new calendar, or change the one with its id."""
        if calendar.id:
            await self.update([calendar.id], **asdict(calendar))
            return calendar
        calendar = replace(calendar, id=await self._counters.take("calendar"))
        await self._insert(calendar)
        return calendar


@dataclass(frozen=True, slots=True)
class _Digested:
    event: CalendarEvent
    text: str
    times: str


class CalendarEventTable:
    def __init__(self, db: Database, counters: Counters) -> None:
        self._db = db
        self._counters = counters

    async def all(self) -> list[CalendarEvent]:
        """Without their times."""
        sql = f"SELECT {_EVENT_COLUMNS} FROM calendar_events WHERE memory_id = :memory AND NOT erased ORDER BY id"
        return [_event(row) for row in await self._db.rows(sql)]

    async def get(self, ids: Iterable[int]) -> list[CalendarEvent]:
        """Without their times."""
        sql = f"SELECT {_EVENT_COLUMNS} FROM calendar_events WHERE memory_id = :memory AND id {IN_LIST} ORDER BY id"
        wanted = as_list(ids)
        return [_event(row) for row in await self._db.rows(sql, ids=wanted)] if wanted else []

    async def whole(self, calendars: Sequence[Calendar]) -> list[WholeCalendar]:
        sql = f"SELECT {_TIME_COLUMNS} FROM calendar_times WHERE memory_id = :memory ORDER BY starts"
        events = _with_times(await self.all(), await self._db.rows(sql))
        return [
            WholeCalendar(calendar, tuple(event for event in events if event.calendar == calendar.id))
            for calendar in calendars
        ]

    async def near(self, start: datetime, end: datetime) -> list[CalendarEvent]:
        """The events with those of their times that may touch the span, whatever zone their clock is in."""
        start, end = start - timedelta(days=1), end + timedelta(days=1)
        touching = f"""SELECT {_TIME_COLUMNS} FROM calendar_times
                       WHERE memory_id = :memory AND starts < :end AND ends >= :start"""
        times = await self._db.rows(
            f"{touching} AND is_long = FALSE AND starts >= :earliest UNION ALL {touching} AND is_long = TRUE",
            start=start.timestamp(),
            end=end.timestamp(),
            earliest=(start - LONG).timestamp(),
        )
        return _with_times(await self.get({row["event"] for row in times}), times)

    async def sync(self, calendar: int, events: Sequence[CalendarEvent]) -> None:
        """Make these the calendar's events. Only what differs is written, and what was erased stays out."""
        wanted = await asyncio.to_thread(_digested, events)
        async with self._db.transaction():
            rows = await self._db.rows(
                """SELECT id, text_digest, times_digest, erased FROM calendar_events
                   WHERE memory_id = :memory AND calendar = :calendar""",
                calendar=calendar,
            )
            held = {row["text_digest"]: row for row in rows}
            await self._drop(row["id"] for text, row in held.items() if text not in wanted and not row["erased"])
            moved = {
                row["id"]: wanted[text]
                for text, row in held.items()
                if text in wanted and not row["erased"] and row["times_digest"] != wanted[text].times
            }
            new = await self._insert(calendar, [each for text, each in wanted.items() if text not in held])
            await self._set_times(moved | new)

    async def drop_times(self, calendars: Collection[int], replaced: Collection[tuple[str, str]]) -> None:
        """Drop these calendars' times by series and instance, where an empty instance is the whole series."""
        rows = await self._db.rows(
            f"""SELECT event, series, instance FROM calendar_times WHERE memory_id = :memory AND event IN
                (SELECT id FROM calendar_events WHERE memory_id = :memory AND calendar {IN_LIST})""",
            ids=as_list(calendars),
        )
        going = [row for row in rows if (row["series"], "") in replaced or (row["series"], row["instance"]) in replaced]
        await self._db.many(
            """DELETE FROM calendar_times
               WHERE memory_id = :memory AND event = :event AND series = :series AND instance = :instance""",
            [{"event": row["event"], "series": row["series"], "instance": row["instance"]} for row in going],
        )
        await self._db.rows(
            f"""DELETE FROM calendar_events WHERE memory_id = :memory AND id {IN_LIST} AND NOT EXISTS
                (SELECT 1 FROM calendar_times t WHERE t.memory_id = :memory AND t.event = calendar_events.id)""",
            ids=as_list({row["event"] for row in going}),
        )

    async def counts(self) -> dict[int, int]:
        """How many events each calendar has."""
        sql = """SELECT calendar, count(*) AS events FROM calendar_events
                 WHERE memory_id = :memory AND NOT erased GROUP BY calendar"""
        return {row["calendar"]: row["events"] for row in await self._db.rows(sql)}

    async def erase(self, ids: Collection[int]) -> None:
        await self._db.rows(
            f"""UPDATE calendar_events SET title = '', location = '', details = '', times_digest = '', erased = TRUE
                WHERE memory_id = :memory AND id {IN_LIST}""",
            ids=as_list(ids),
        )
        await self._drop_times_of(ids)

    async def _insert(self, calendar: int, new: Sequence[_Digested]) -> dict[int, _Digested]:
        by_id = dict(enumerate(new, await self._counters.take("calendar_event", len(new))))
        await self._db.many(
            """INSERT INTO calendar_events
               VALUES (:memory, :id, :calendar, :title, :location, :details, :digest, '', FALSE)""",
            [
                {
                    "id": number,
                    "calendar": calendar,
                    "title": each.event.title,
                    "location": each.event.location,
                    "details": each.event.details,
                    "digest": each.text,
                }
                for number, each in by_id.items()
            ],
        )
        return by_id

    async def _set_times(self, by_id: dict[int, _Digested]) -> None:
        await self._drop_times_of(by_id)
        await self._db.many(
            "UPDATE calendar_events SET times_digest = :digest WHERE memory_id = :memory AND id = :id",
            [{"id": number, "digest": each.times} for number, each in by_id.items()],
        )
        await self._db.many(
            """INSERT INTO calendar_times
               VALUES (:memory, :event, :starts, :ends, :has_zone, :all_day, :is_long, :series, :instance)""",
            [_time_row(number, time) for number, each in by_id.items() for time in each.event.times],
        )

    async def _drop(self, ids: Iterable[int]) -> None:
        await self._db.rows(f"DELETE FROM calendar_events WHERE memory_id = :memory AND id {IN_LIST}", ids=as_list(ids))

    async def _drop_times_of(self, events: Iterable[int]) -> None:
        sql = f"DELETE FROM calendar_times WHERE memory_id = :memory AND event {IN_LIST}"
        await self._db.rows(sql, ids=as_list(events))


def _digested(events: Sequence[CalendarEvent]) -> dict[str, _Digested]:
    """By the digest of their text. Events with the same text become one."""
    times = defaultdict[CalendarEvent, list[Occurrence]](list)
    for event in events:
        times[CalendarEvent(title=event.title, location=event.location, details=event.details)] += event.times
    digested = [
        _Digested(replace(event, times=tuple(its_times)), _digest(event), _digest(sorted(map(repr, its_times))))
        for event, its_times in times.items()
    ]
    return {each.text: each for each in digested}


def _digest(value: CalendarEvent | list[str]) -> str:
    parts = [value.title, value.location, value.details] if isinstance(value, CalendarEvent) else value
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=12).hexdigest()


def _event(row: Row) -> CalendarEvent:
    number, calendar, title, location, details = row
    return CalendarEvent(id=number, calendar=calendar, title=title, location=location, details=details)


def _with_times(events: Iterable[CalendarEvent], rows: Iterable[Row]) -> list[CalendarEvent]:
    times = defaultdict[int, list[Occurrence]](list)
    for event, starts, ends, has_zone, all_day, series, instance in rows:
        zone = UTC if has_zone else None
        times[event].append(
            Occurrence(
                starts=datetime.fromtimestamp(starts, UTC).replace(tzinfo=zone),
                ends=datetime.fromtimestamp(ends, UTC).replace(tzinfo=zone),
                all_day=bool(all_day),
                series=series,
                instance=instance,
            )
        )
    return [replace(event, times=tuple(times[event.id])) for event in events]


def _time_row(event: int, time: Occurrence) -> dict[str, object]:
    starts, ends = (moment.replace(tzinfo=moment.tzinfo or UTC) for moment in (time.starts, time.ends))
    return {
        "event": event,
        "starts": starts.timestamp(),
        "ends": ends.timestamp(),
        "has_zone": time.starts.tzinfo is not None,
        "all_day": time.all_day,
        "is_long": ends - starts > LONG,
        "series": time.series,
        "instance": time.instance,
    }
