"""An RFC 5545 rule, as a person reads it."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime

from babel.dates import format_date, get_day_names, get_month_names
from babel.lists import format_list

from bot.locales import N_, _, language, ngettext

_DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
_WORKING_DAYS = set(_DAYS[:5])
_LEAP_YEAR = 2024
_EVERY = {
    "HOURLY": N_("every hour"),
    "DAILY": N_("every day"),
    "WEEKLY": N_("every week"),
    "MONTHLY": N_("every month"),
    "YEARLY": N_("every year"),
}
_PLACES = {
    1: N_("on the first {weekday}"),
    2: N_("on the second {weekday}"),
    3: N_("on the third {weekday}"),
    4: N_("on the fourth {weekday}"),
    -1: N_("on the last {weekday}"),
}
_WORKING_PLACES = {1: N_("on the first working day"), -1: N_("on the last working day")}


def rule_in_words(parts: Mapping[str, str], first: datetime) -> str:
    """Say on which days and at what time it comes. `first` supplies what the rule leaves out."""
    days = _days(_completed(parts, first))
    hours = _numbers(parts, "BYHOUR")
    if parts["FREQ"] == "HOURLY" and not hours:
        return days
    minute = int(parts.get("BYMINUTE", first.minute))
    return _("{days} at {time}").format(
        days=days, time=_listed(f"{hour}:{minute:02}" for hour in hours or [first.hour])
    )


def _completed(parts: Mapping[str, str], first: date) -> dict[str, str]:
    """Spell out the days of a rule that names none, and reduce "the last of the 28th to the 30th" to the 30th."""
    whole = dict(parts)
    if not parts.keys() & {"BYDAY", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"}:
        if parts["FREQ"] == "WEEKLY":
            whole["BYDAY"] = _DAYS[first.weekday()]
        if parts["FREQ"] in ("MONTHLY", "YEARLY"):
            whole["BYMONTHDAY"] = str(first.day)
        if parts["FREQ"] == "YEARLY":
            whole.setdefault("BYMONTH", str(first.month))
    elif parts.get("BYSETPOS") == "-1" and parts.get("BYMONTHDAY", "").startswith("28,29") and "BYDAY" not in parts:
        last = max(_numbers(parts, "BYMONTHDAY"))
        whole["BYMONTHDAY"] = "-1" if last == 31 and parts["FREQ"] == "MONTHLY" else str(last)
        del whole["BYSETPOS"]
    return whole


def _days(parts: Mapping[str, str]) -> str:
    every = _every(parts["FREQ"], int(parts.get("INTERVAL", 1)))
    named = {name for name in parts if name.startswith("BY")} - {"BYHOUR", "BYMINUTE", "BYSECOND"}
    if parts["FREQ"] == "WEEKLY" and named == {"BYDAY"} and parts.get("INTERVAL", "1") == "1":
        weekdays = set(parts["BYDAY"].split(","))
        if weekdays == _WORKING_DAYS:
            return _("every weekday")
        return _("every {weekdays}").format(weekdays=_weekday_names(weekdays))
    if parts["FREQ"] == "YEARLY" and named == {"BYMONTH", "BYMONTHDAY"} and (dates := _dates(parts)):
        return _("{every} on {days}").format(every=every, days=dates)

    text = _with_weekdays(every, parts)
    if month_days := _numbers(parts, "BYMONTHDAY"):
        days = _listed(map(_day_of_month, month_days))
        text = _("{rule}, if that falls {days}").format(rule=text, days=days) if "BYDAY" in parts else f"{text} {days}"
    if year_days := _numbers(parts, "BYYEARDAY"):
        text = _("{rule}, day of the year: {numbers}").format(rule=text, numbers=_places(year_days))
    if weeks := _numbers(parts, "BYWEEKNO"):
        text = _("{rule}, week of the year: {numbers}").format(rule=text, numbers=_places(weeks))
    if months := _numbers(parts, "BYMONTH"):
        names = get_month_names("wide", "stand-alone", locale=language())
        text = _("{rule} in {months}").format(rule=text, months=_listed(names[month] for month in months))
    if "BYSETPOS" in parts and not _counts_weekdays(parts):
        text = _("{rule} (of these, only {numbers})").format(rule=text, numbers=_places(_numbers(parts, "BYSETPOS")))
    return text


def _with_weekdays(every: str, parts: Mapping[str, str]) -> str:
    if "BYDAY" not in parts:
        return every
    weekdays = parts["BYDAY"].split(",")
    if _counts_weekdays(parts):
        places = _numbers(parts, "BYSETPOS")
        if len(weekdays) == 1:
            return f"{every} {_listed(_nth_weekday(place, weekdays[0], parts) for place in places)}"
        return f"{every} {_listed(map(_nth_working_day, places))}"
    if plain := [each for each in weekdays if each in _DAYS]:
        every = _("{every} on {days}").format(every=every, days=_weekday_names(plain))
    counted = _listed(_nth_weekday(int(each[:-2]), each[-2:], parts) for each in weekdays if each not in _DAYS)
    return f"{every} {counted}".rstrip()


def _counts_weekdays(parts: Mapping[str, str]) -> bool:
    """Whether BYSETPOS picks among the working days, or among the Fridays, say. People have names for those."""
    if "BYSETPOS" not in parts or parts.keys() & {"BYMONTHDAY", "BYYEARDAY", "BYWEEKNO", "BYHOUR"}:
        return False
    if parts["FREQ"] == "YEARLY" and "," in parts.get("BYMONTH", ""):  # it counts through all those months
        return False
    weekdays = parts.get("BYDAY", "")
    return weekdays in _DAYS or set(weekdays.split(",")) == _WORKING_DAYS


def _nth_weekday(place: int, weekday: str, parts: Mapping[str, str]) -> str:
    name = _weekday_names([weekday])
    is_within_month = parts["FREQ"] == "MONTHLY" or "BYMONTH" in parts  # which the translations say
    if place in _PLACES and is_within_month:
        return _(_PLACES[place]).format(weekday=name)
    return _("on {weekday} {number}").format(weekday=name, number=_places([place]))


def _nth_working_day(place: int) -> str:
    if place in _WORKING_PLACES:
        return _(_WORKING_PLACES[place])
    return _("on working day {number}").format(number=_places([place]))


def _day_of_month(number: int) -> str:
    if number == -1:
        return _("on the last day")
    return (_("on day {number}") if number > 0 else _("on day {number} from the end")).format(number=abs(number))


def _dates(parts: Mapping[str, str]) -> str:
    """Empty if a day is counted from the end, or is one that a month lacks."""
    months, days = _numbers(parts, "BYMONTH"), _numbers(parts, "BYMONTHDAY")
    try:
        dates = [date(_LEAP_YEAR, month, day) for month in months for day in days]
    except ValueError:
        return ""
    return _listed(format_date(each, "d MMMM", locale=language()) for each in dates)


def _places(numbers: Iterable[int]) -> str:
    return _listed(
        (_("no. {number}") if number > 0 else _("no. {number} from the end")).format(number=abs(number))
        for number in numbers
    )


def _numbers(parts: Mapping[str, str], name: str) -> list[int]:
    """Return a rule part's numbers in the order in which they come, so those that count from the end are last."""
    numbers = {int(each) for each in parts.get(name, "").split(",") if each}
    return sorted(numbers, key=lambda number: (number < 0, number))


def _weekday_names(weekdays: Collection[str]) -> str:
    names = get_day_names("wide", locale=language())
    return _listed(names[number] for number, day in enumerate(_DAYS) if day in weekdays)


def _listed(words: Iterable[str]) -> str:
    return format_list(list(words), locale=language())


def _every(often: str, count: int) -> str:
    if count == 1:
        return _(_EVERY[often])
    return {
        "HOURLY": ngettext("every {count} hour", "every {count} hours", count),
        "DAILY": ngettext("every {count} day", "every {count} days", count),
        "WEEKLY": ngettext("every {count} week", "every {count} weeks", count),
        "MONTHLY": ngettext("every {count} month", "every {count} months", count),
        "YEARLY": ngettext("every {count} year", "every {count} years", count),
    }[often].format(count=count)
