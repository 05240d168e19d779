"""An iCalendar file's events, with their repeats worked out."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta

import recurring_ical_events
import x_wr_timezone
from icalendar import Calendar, Component

from bot.media import limits
from bot.media.causes import Cause, UnreadableError
from bot.media.parsers.content_lines import blocks, text_of

_EARLIEST, _LATEST = date(1900, 1, 1), date(2200, 1, 1)
_TIMES = ("DTSTART", "DTEND", "DUE", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")
_TEXTS = ("SUMMARY", "LOCATION", "DESCRIPTION")


@dataclass
class _Reading:
    """The fields of `bot.media.calendars.CalendarReading`."""

    name: str = ""
    events: list[dict[str, object]] = field(default_factory=list)
    replaces: list[tuple[str, str]] = field(default_factory=list)
    count: int = 0
    cancelled: int = 0
    unreadable: int = 0
    goes_on: bool = False


def read(data: bytes, since: str, until: str) -> bytes:
    """Repeats are worked out between the two days. An event that happens once is kept whenever it is."""
    texts = blocks(text_of(data), "VCALENDAR")
    if not texts:
        raise UnreadableError(Cause.NOT_A_CALENDAR)
    reading, total = _Reading(), 0
    for text in texts:
        calendar = x_wr_timezone.to_standard(Calendar.from_ical(text.encode()))
        reading.name = reading.name or _text(calendar, "X-WR-CALNAME") or _text(calendar, "NAME")
        for series in _series(calendar):
            cancels = _text(calendar, "METHOD").upper() == "CANCEL"
            total += _take(series, reading, date.fromisoformat(since), date.fromisoformat(until), cancels=cancels)
            if total > limits.CALENDAR_TIMES:
                raise UnreadableError(Cause.TOO_MANY_EVENTS)
    return json.dumps(vars(reading)).encode()


def _series(calendar: Component) -> Iterator[list[Component]]:
    """Each event, with its exceptions and its earlier versions. A task counts if it is open and has a day."""
    by_uid = defaultdict[str, list[Component]](list)
    for component in calendar.subcomponents:
        is_open = _text(component, "STATUS").upper() != "COMPLETED"
        if component.name == "VEVENT" or (component.name == "VTODO" and "DUE" in component and is_open):
            uid = _text(component, "UID") or _digest(component.to_ical().decode())
            component["UID"] = uid
            by_uid[uid].append(component)
    for components in by_uid.values():
        versions = {(_text(each, "SEQUENCE"), "RECURRENCE-ID" in each) for each in components}
        if len(versions) == 1 and "RECURRENCE-ID" not in components[0]:  # some programs give every event the same UID
            yield from ([each] for each in components)
        else:
            yield components


def _take(series: Sequence[Component], reading: _Reading, since: date, until: date, *, cancels: bool) -> int:
    """Add the series to the reading, and return how many times it has."""
    uid = _digest(_text(series[0], "UID"))
    is_cancelled = cancels or all(map(_is_cancelled, series))
    try:
        occurrences, goes_on = ([], False) if is_cancelled else _occurrences(series, since, until)
        instances = [_instance(each) if "RECURRENCE-ID" in each else "" for each in series]
        times = defaultdict[tuple[str, ...], list[dict[str, object]]](list)
        for each in occurrences:
            times[tuple(_text(each, name) for name in _TEXTS)].append(_times(each) | {"series": uid})
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
        reading.unreadable += 1
        return 0
    reading.replaces += [(uid, instance) for instance in instances]
    reading.cancelled += is_cancelled
    reading.count += bool(occurrences)
    reading.goes_on |= goes_on
    for (title, location, details), its_times in times.items():
        title, location = " ".join(title.split()) or "?", " ".join(location.split())
        reading.events.append({"title": title, "location": location, "details": details, "times": its_times})
    return len(occurrences)


def _occurrences(series: Sequence[Component], since: date, until: date) -> tuple[list[Component], bool]:
    """Those that take place, and whether more may come after `until`."""
    calendar = Calendar()
    for component in series:
        _check_times(component)
        calendar.add_component(component)
    query = recurring_ical_events.of(calendar, components=("VEVENT", "VTODO"))
    rules = [rule for each in series for rule in each.rrules]  # type: ignore[attr-defined]
    if any(rule["FREQ"][0] in ("SECONDLY", "MINUTELY") for rule in rules):
        raise ValueError("It repeats too often for an agenda.")
    span = (since, until) if rules else (_EARLIEST, _LATEST)
    occurrences = [each for each in query.between(*span) if not _is_cancelled(each)]
    return occurrences, bool(rules) and next(query.after(until), None) is not None


def _check_times(component: Component) -> None:
    """icalendar passes over a line that it cannot read, and takes a time in an unknown zone for a local one."""
    if any(name is None or name.upper() in _TIMES for name, _error in component.errors):
        raise ValueError("A time cannot be read.")
    for name in ("DTSTART", "DTEND", "DUE"):
        value = component.get(name)
        if value is not None and "TZID" in value.params and isinstance(value.dt, datetime) and not value.dt.tzinfo:
            raise ValueError("Its time zone is unknown.")


def _times(occurrence: Component) -> dict[str, object]:
    names = ("DUE", "DUE") if occurrence.name == "VTODO" else ("DTSTART", "DTEND")
    start, end = (occurrence.decoded(name) for name in names)
    # Outlook writes a whole day as midnight to midnight in a zone.
    if _text(occurrence, "X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE" and isinstance(start, datetime):
        start, end = start.date(), end.date()
    starts, ends, all_day = _moment(start), _moment(end), not isinstance(start, datetime)
    if all_day:
        ends = max(ends, starts + timedelta(days=1))
    instance = _instance(occurrence)
    return {"starts": starts.isoformat(), "ends": ends.isoformat(), "all_day": all_day, "instance": instance}


def _instance(component: Component) -> str:
    name = next((name for name in ("RECURRENCE-ID", "DTSTART") if name in component), "DUE")
    return _moment(component.decoded(name)).isoformat()


def _moment(when: date) -> datetime:
    if not isinstance(when, datetime):
        return datetime.combine(when, time())
    return when.astimezone(UTC) if when.tzinfo else when


def _is_cancelled(component: Component) -> bool:
    return _text(component, "STATUS").upper() == "CANCELLED"


def _text(component: Component, name: str) -> str:
    value = component.get(name, "")
    return " ".join(map(str, value if isinstance(value, list) else [value])).strip()


def _digest(text: str) -> str:
    """A UID may hold a name or an address."""
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
