"""When a reminder comes. Rules are iCalendar's, and dateutil does the arithmetic on the wall clock."""

import re
from calendar import monthrange
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import dropwhile, islice, takewhile
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr

from memory.errors import InputError
from memory.records import Reminder

FARTHEST = timedelta(days=3660)  # ahead, of a reminder or an appointment
_WEEKDAYS = "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR"
_NAMED = {"weekday": _WEEKDAYS, "weekdays": _WEEKDAYS, "weekends": "FREQ=WEEKLY;BYDAY=SA,SU"} | {
    name: f"FREQ={often.upper()}"
    for unit, often in {
        "hour": "hourly",
        "day": "daily",
        "week": "weekly",
        "month": "monthly",
        "year": "yearly",
    }.items()
    for name in (unit, often)
}
_YEARS = range(2020, 3000)  # a rule is stepped through from its first date
_LAST_YEARS = range(9950, 9990)  # they have every kind of year, and dateutil gives up at 9999
_DAY = "(MO|TU|WE|TH|FR|SA|SU)"
# The parts of RFC 5545 that name one value, and those that list several. One minute and one second keep it hourly.
_SINGLE = {
    "FREQ": "HOURLY|DAILY|WEEKLY|MONTHLY|YEARLY",
    "INTERVAL": r"[1-9]\d{0,2}",
    "COUNT": r"\d{1,4}",
    "UNTIL": r"\w+",
    "WKST": _DAY,
    "BYMINUTE": r"[0-5]?\d",
    "BYSECOND": r"[0-5]?\d",
}
_LISTED = {
    "BYHOUR": r"[01]?\d|2[0-3]",
    "BYDAY": rf"(-?[1-9]\d?)?{_DAY}",
    "BYMONTHDAY": r"-?(0?[1-9]|[12]\d|3[01])",
    "BYYEARDAY": r"-?[1-9]\d{0,2}",
    "BYWEEKNO": r"-?[1-9]\d?",
    "BYMONTH": "0?[1-9]|1[0-2]",
    "BYSETPOS": r"-?[1-9]\d{0,2}",
}
_END_OF_DAY = "T235959"
_START_OF_DAY = "T000000"
MOST_REMINDERS = 50
SHORTEST_MONTH = 28
# The offsets from UTC at which people live, from Hawaii's to Tonga's, are all within twelve hours of this one.
_MIDDLE_OFFSET = timedelta(hours=1, minutes=30)


def rule_parts(rule: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in rule.split(";") if part)
    return {name: value for name, _equals, value in pairs}


def _joined(parts: Mapping[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in parts.items())


def parse_rule(repeat: str | None, first: datetime, zone: tzinfo = UTC) -> str | None:
    """Return the rule to store for a word such as "daily", or for an RRULE. `first` is on the zone's wall clock."""
    text = (repeat or "").strip().lower().removeprefix("every ").removeprefix("rrule:")
    if text in ("", "none", "never", "once"):
        return None
    parts = rule_parts(_NAMED.get(text, re.sub(r"[\s+]", "", text.upper())))
    if "UNTIL" in parts:
        parts["UNTIL"] = _until_on_wall_clock(parts["UNTIL"], zone)
    for name, value in {"BYHOUR": first.hour, "BYMINUTE": first.minute, "BYSECOND": first.second}.items():
        if parts.get(name) in (str(value), f"{value:02}") and parts.get("FREQ") != "HOURLY":
            del parts[name]  # it says what `first` does, and would pin the time when the reminder is moved
    if parts.get("FREQ") == "DAILY" and "BYDAY" in parts and parts.get("INTERVAL", "1") == "1":
        parts["FREQ"] = "WEEKLY"
    rule = _joined(_with_day_of_month(parts, first))
    if not is_schedulable(rule, first):
        raise InputError(
            "repeat must be hourly, daily, weekdays, weekly, monthly, yearly, or an RFC 5545 RRULE that comes at most "
            "hourly, on days that exist. The time of day comes from at."
        )
    return rule


def _until_on_wall_clock(until: str, zone: tzinfo) -> str:
    """An end date is included. The edge of a day is the person's own midnight, even if a model wrote it as UTC."""
    until = until.replace("-", "").replace(":", "")
    if "T" not in until:
        return until.removesuffix("Z") + _END_OF_DAY
    if until.endswith("Z") and not until.endswith((f"{_START_OF_DAY}Z", f"{_END_OF_DAY}Z")):
        with suppress(ValueError, OverflowError):  # `is_schedulable` refuses it
            return f"{datetime.fromisoformat(until).astimezone(zone):%Y%m%dT%H%M%S}"
    return until.removesuffix("Z")


def _with_day_of_month(parts: dict[str, str], first: datetime) -> dict[str, str]:
    """iCalendar skips a month that lacks the 31st, but people mean its last day."""
    if parts.get("FREQ") not in ("MONTHLY", "YEARLY") or parts.keys() & {"BYDAY", "BYYEARDAY", "BYWEEKNO", "BYSETPOS"}:
        return parts
    day = parts.get("BYMONTHDAY", str(first.day))
    may_be_missing = day in ("29", "30", "31")
    if parts["FREQ"] == "YEARLY" and (may_be_missing or "BYMONTHDAY" in parts):
        parts = parts | {"BYMONTH": parts.get("BYMONTH", str(first.month))}
    comes_once = "BYHOUR" not in parts and (parts["FREQ"] == "MONTHLY" or "," not in parts.get("BYMONTH", ""))
    if may_be_missing and comes_once:
        return parts | {"BYMONTHDAY": ",".join(map(str, range(SHORTEST_MONTH, int(day) + 1))), "BYSETPOS": "-1"}
    return parts


def moved_rule(reminder: Reminder, first: datetime, now: datetime, zone: tzinfo) -> str | None:
    """Its rule, for a new first time. One that names a single day follows to the new day; COUNT is what is left."""
    if not (reminder.rule and reminder.due):
        return None
    parts = rule_parts(reminder.rule)
    if "COUNT" in parts:
        parts["COUNT"] = str(len(upcoming(reminder, now, zone, int(parts["COUNT"]))) or 1)
    if "UNTIL" in parts and "T" not in parts["UNTIL"]:  # a release stored it, and told the person of the day before
        parts["UNTIL"] += _START_OF_DAY
    if "," not in parts.get("BYHOUR", ""):
        parts = {name: value for name, value in parts.items() if name not in ("BYHOUR", "BYMINUTE", "BYSECOND")}
    elsewhere = first.year in _YEARS and next(iter(rrulestr(_joined(parts), dtstart=first)), first) != first
    lists = {name for name, value in parts.items() if "," in value}
    is_end_of_month = lists == {"BYMONTHDAY"} and "BYSETPOS" in parts
    if elsewhere and (is_end_of_month or not lists):
        parts = {name: value for name, value in parts.items() if not name.startswith("BY")}
    return _joined(parts)


def due_after_move(reminder: Reminder, now: datetime, zone: tzinfo) -> datetime | None:
    """When its coming occurrence is due for someone who has moved to this zone: at once, if it has passed there."""
    due = reminder.due
    if not due or due <= now or upcoming(reminder, due - timedelta(seconds=1), zone) == [due]:
        return due
    parts = rule_parts(reminder.rule or "")
    if parts.get("FREQ") == "HOURLY" or "," in parts.get("BYHOUR", ""):
        return next(iter(upcoming(reminder, now, zone)), now)
    # The zone that they left is not known, but only one occurrence a day can have been due at that moment.
    wall_time = (due.astimezone(UTC) + _MIDDLE_OFFSET).replace(tzinfo=zone)
    nearby = upcoming(reminder, wall_time - timedelta(days=1), zone, count=3)
    return max(now, min(nearby, key=lambda moment: abs(moment - wall_time), default=now))


def is_schedulable(rule: str | None, first: datetime) -> bool:
    """Some rules fire every second, and for 30 February dateutil would search for ever."""
    if first.year not in _YEARS or rule is None:
        return first.year in _YEARS
    parts = rule_parts(rule)
    if _joined(parts) != rule or not _is_well_formed(parts):
        return False
    endless = {name: value for name, value in parts.items() if name not in ("COUNT", "UNTIL")}
    # The same calendar near the end of time, where a search for a day that never comes is short.
    twin = next(year for year in _LAST_YEARS if monthrange(year, 2) == monthrange(first.year, 2))
    try:
        rrulestr(rule, dtstart=first)
        return any(rrulestr(_joined(endless), dtstart=first.replace(year=twin)))
    except (ValueError, OverflowError, IndexError):
        return False


def _is_well_formed(parts: Mapping[str, str]) -> bool:
    for name, value in parts.items():
        pattern = _SINGLE.get(name) or _LISTED.get(name)
        values = value.split(",") if name in _LISTED else [value]
        if not (pattern and all(re.fullmatch(pattern, each) for each in values)):
            return False
    if parts.get("FREQ") in ("MONTHLY", "YEARLY"):
        return True
    counts_weekdays = any(letter.isdigit() for letter in parts.get("BYDAY", ""))
    picks_within_a_day = "BYSETPOS" in parts and parts.get("FREQ") != "WEEKLY"
    return "FREQ" in parts and not (counts_weekdays or picks_within_a_day)


def upcoming(reminder: Reminder, after: datetime, zone: tzinfo, count: int = 1) -> list[datetime]:
    """`zone` is the person's own, which the reminder follows unless it has one itself."""
    return list(islice(dropwhile(lambda moment: moment <= after, _all_times(reminder, zone)), count))


def times_between(reminder: Reminder, start: datetime, end: datetime, zone: tzinfo) -> list[datetime]:
    """The times at which it is still to come, from `start` until before `end`."""
    moments = {reminder.due, reminder.snoozed}
    if reminder.rule and reminder.due and reminder.due < end:
        before_end = takewhile(lambda moment: moment < end, _all_times(reminder, zone))
        moments.update(moment for moment in before_end if moment > reminder.due)
    return sorted(moment for moment in moments if moment and start <= moment < end)


def _all_times(reminder: Reminder, zone: tzinfo) -> Iterator[datetime]:
    zone = ZoneInfo(reminder.zone) if reminder.zone else zone
    local = rrulestr(reminder.rule, dtstart=reminder.first) if reminder.rule else [reminder.first]
    return (time.replace(tzinfo=zone).astimezone(UTC) for time in local)
