"""When a reminder comes. Rules are iCalendar's, and dateutil does the arithmetic on the wall clock."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import dropwhile, islice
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
_DAY = "(MO|TU|WE|TH|FR|SA|SU)"
_MONTH_DAY = r"BYMONTHDAY=(-1|[1-9]|1\d|2[0-8]|28,29(,30(,31)?)?;BYSETPOS=-1)"
_LIMIT = re.compile(r"INTERVAL=[1-9]\d?|COUNT=\d{1,4}|UNTIL=\w+")
# A rule's parts in alphabetical order, without the limits.
_PATTERN = re.compile(
    rf"FREQ=(HOURLY|DAILY)|(BYDAY={_DAY}(,{_DAY})*;)?FREQ=WEEKLY|(BYDAY=(-1|[1-4]){_DAY};|{_MONTH_DAY};)?FREQ=MONTHLY"
    rf"|(BYMONTH=([1-9]|1[0-2]);{_MONTH_DAY};)?FREQ=YEARLY"
)
MOST_REMINDERS = 50
SHORTEST_MONTH = 28
# The offsets from UTC at which people live, from Hawaii's to Tonga's, are all within twelve hours of this one.
_MIDDLE_OFFSET = timedelta(hours=1, minutes=30)


def parse_rule(repeat: str | None, first: datetime) -> str | None:
    text = (repeat or "").strip().lower().removeprefix("every ").removeprefix("rrule:")
    if text in ("", "none", "never", "once"):
        return None
    parts = dict(part.partition("=")[::2] for part in _NAMED.get(text, text.upper()).split(";"))
    if "UNTIL" in parts:
        parts["UNTIL"] = parts["UNTIL"].removesuffix("Z")
    if parts.get("FREQ") == "DAILY" and "BYDAY" in parts:
        parts["FREQ"] = "WEEKLY"
    day = parts.get("BYMONTHDAY", str(first.day))
    if parts.get("FREQ") in ("MONTHLY", "YEARLY") and "BYDAY" not in parts and day in ("29", "30", "31"):
        # iCalendar skips a month that lacks the day; people mean its last day.
        parts |= {"BYMONTHDAY": ",".join(map(str, range(SHORTEST_MONTH, int(day) + 1))), "BYSETPOS": "-1"}
        if parts["FREQ"] == "YEARLY":
            parts.setdefault("BYMONTH", str(first.month))
    rule = ";".join(f"{name}={value}" for name, value in parts.items())
    if not is_schedulable(rule, first):
        raise InputError(
            "repeat must be hourly, daily, weekdays, weekly, monthly, yearly, or an RRULE of FREQ (at most hourly), "
            "INTERVAL, BYDAY, BYMONTHDAY, COUNT and UNTIL. The time of day comes from at."
        )
    return rule


def moved_rule(reminder: Reminder, first: datetime, now: datetime, zone: tzinfo) -> str | None:
    """Its rule, for a new first time. One that names a single day follows to the new day; COUNT is what is left."""
    if not (reminder.rule and reminder.due):
        return None
    parts = dict(part.partition("=")[::2] for part in reminder.rule.split(";"))
    if "COUNT" in parts:
        parts["COUNT"] = str(len(upcoming(reminder, now, zone, int(parts["COUNT"]))) or 1)
    elsewhere = first.year in _YEARS and next(iter(rrulestr(reminder.rule, dtstart=first)), first) != first
    if elsewhere and "," not in parts.get("BYDAY", ""):
        parts = {name: value for name, value in parts.items() if not name.startswith("BY")}
    return ";".join(f"{name}={value}" for name, value in parts.items())


def due_after_move(reminder: Reminder, now: datetime, zone: tzinfo) -> datetime | None:
    """When its coming occurrence is due for someone who has moved to this zone: at once, if it has passed there."""
    due = reminder.due
    if not due or due <= now or upcoming(reminder, due - timedelta(seconds=1), zone) == [due]:
        return due
    if "FREQ=HOURLY" in (reminder.rule or ""):
        return next(iter(upcoming(reminder, now, zone)), now)
    # The zone that they left is not known, but only one occurrence a day can have been due at that moment.
    wall_time = (due.astimezone(UTC) + _MIDDLE_OFFSET).replace(tzinfo=zone)
    nearby = upcoming(reminder, wall_time - timedelta(days=1), zone, count=3)
    return max(now, min(nearby, key=lambda moment: abs(moment - wall_time), default=now))


def is_schedulable(rule: str | None, first: datetime) -> bool:
    """Some rules fire every second, and for 30 February dateutil would search for ever."""
    if first.year not in _YEARS or rule is None:
        return first.year in _YEARS
    parts = sorted((part for part in rule.split(";") if not _LIMIT.fullmatch(part)), key=lambda part: part.split("="))
    try:
        return bool(_PATTERN.fullmatch(";".join(parts)) and rrulestr(rule, dtstart=first))
    except (ValueError, OverflowError):
        return False


def upcoming(reminder: Reminder, after: datetime, zone: tzinfo, count: int = 1) -> list[datetime]:
    """`zone` is the person's own, which the reminder follows unless it has one itself."""
    zone = ZoneInfo(reminder.zone) if reminder.zone else zone
    local = rrulestr(reminder.rule, dtstart=reminder.first) if reminder.rule else [reminder.first]
    moments = (time.replace(tzinfo=zone).astimezone(UTC) for time in local)
    return list(islice(dropwhile(lambda moment: moment <= after, moments), count))
