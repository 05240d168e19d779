"""When a reminder comes, as a person reads it, and as the model does."""

from collections.abc import Mapping, Sequence
from datetime import date, tzinfo

from babel.dates import format_date, get_day_names
from babel.lists import format_list

from bot.chat.formatting import shorten
from bot.locales import N_, _, day, day_and_time, language, ngettext
from memory import Memory, Reminder, count_tokens

LISTED_CHARS = 120
MOST_TIMES = 2000  # an end that is further off is not looked for
_DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
_EVERY = {
    "HOURLY": N_("every hour"),
    "DAILY": N_("every day"),
    "WEEKLY": N_("every week"),
    "MONTHLY": N_("every month"),
    "YEARLY": N_("every year"),
}
_PLACES = {
    "1": N_("on the first {weekday}"),
    "2": N_("on the second {weekday}"),
    "3": N_("on the third {weekday}"),
    "4": N_("on the fourth {weekday}"),
    "-1": N_("on the last {weekday}"),
}


async def when(memory: Memory, reminder: Reminder, zone: tzinfo) -> str:
    following = day_and_time(reminder.next_time or memory.clock(), zone)
    if not (reminder.rule and reminder.due):
        return following
    parts = dict(part.partition("=")[::2] for part in reminder.rule.split(";"))
    rule = _days(parts, reminder.first)
    if parts["FREQ"] != "HOURLY":
        rule = _("{days} at {time}").format(days=rule, time=f"{reminder.first.hour}:{reminder.first:%M}")
    if "COUNT" in parts or "UNTIL" in parts:
        later = await memory.reminders.times(reminder, reminder.due, MOST_TIMES)
        if len(later) < MOST_TIMES:
            rule = _("{rule}, until {day}").format(rule=rule, day=day([reminder.due, *later][-1], zone))
    return _("{rule}; next on {time}").format(rule=rule, time=following)


def for_the_model(reminders: Sequence[Reminder], zone: tzinfo, tokens: int) -> str:
    """The first ones that fit, a line each. They stand by id, so that the text seldom changes and caches hit."""
    lines = {}
    for each in reminders:
        facts = [f"{each.next_time.astimezone(zone):%a %Y-%m-%d %H:%M}"] if each.next_time else []
        if each.rule:
            facts.append(each.rule)
        if each.compose:
            facts.append("compose")
        line = f"#{each.id} {shorten(each.text, LISTED_CHARS)} ({', '.join(facts)})"
        if (tokens := tokens - count_tokens(line) - 1) < 0:
            break
        lines[each.id] = line
    listed = [lines[number] for number in sorted(lines)]
    if left := len(reminders) - len(lines):
        listed.append(f"…and {left} more in /reminders")
    return "\n".join(listed)


def _days(parts: Mapping[str, str], first: date) -> str:
    often, count, names = parts["FREQ"], int(parts.get("INTERVAL", 1)), get_day_names("wide", locale=language())
    every = _(_EVERY[often]) if count == 1 else _every(often, count)
    # Several days stand for "the 31st, or the last day of a shorter month".
    number = int(parts.get("BYMONTHDAY", str(first.day)).rpartition(",")[2])
    if often == "WEEKLY":
        days = sorted({_DAYS.index(each) for each in parts.get("BYDAY", _DAYS[first.weekday()]).split(",")})
        if count == 1 and days == list(range(5)):
            return _("every weekday")
        listed = format_list([names[each] for each in days], locale=language())
        return (_("every {weekdays}") if count == 1 else _("{every} on {days}")).format(
            weekdays=listed, every=every, days=listed
        )
    if often == "MONTHLY" and (weekday := parts.get("BYDAY")):
        return f"{every} {_(_PLACES[weekday[:-2]]).format(weekday=names[_DAYS.index(weekday[-2:])])}"
    if often == "MONTHLY":
        return f"{every} {_('on the last day') if number in (-1, 31) else _('on day {number}').format(number=number)}"
    if often == "YEARLY":
        return _("{every} on {days}").format(every=every, days=format_date(first, "d MMMM", locale=language()))
    return every


def _every(often: str, count: int) -> str:
    return {
        "HOURLY": ngettext("every {count} hour", "every {count} hours", count),
        "DAILY": ngettext("every {count} day", "every {count} days", count),
        "WEEKLY": ngettext("every {count} week", "every {count} weeks", count),
        "MONTHLY": ngettext("every {count} month", "every {count} months", count),
        "YEARLY": ngettext("every {count} year", "every {count} years", count),
    }[often].format(count=count)
