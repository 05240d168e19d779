"""An item of the agenda, as a person reads it."""

from datetime import date

from babel.dates import format_date

from bot.chat.formatting import shorten
from bot.locales import _, calendar_day, language
from memory import AgendaItem, Entry, Reminder, without_time

LINE_CHARS = 120


def day_name(day: date) -> str:
    return format_date(day, "EEE d MMM y", locale=language())


def dated_line(item: AgendaItem) -> str:
    return f"{day_name(item.starts.date())} · {line(item)}"


def line(item: AgendaItem) -> str:
    """Write an item on one line, without the day on which it starts."""
    is_one_day, words = item.last_day == item.starts.date(), []
    if not item.all_day:
        has_end = is_one_day and item.ends > item.starts
        words.append(f"{item.starts:%H:%M}–{item.ends:%H:%M}" if has_end else f"{item.starts:%H:%M}")
    if isinstance(item.source, Reminder):
        words.append("⏰")
    elif item.is_yearly:
        words.append("🗓")
    is_plan = isinstance(item.source, Entry) and is_one_day
    words.append(shorten(without_time(item.text, item.starts) if is_plan else item.text, LINE_CHARS))
    if item.shared_by:
        words.append(f"👥 {item.shared_by}")
    if is_one_day:
        return " ".join(words)
    end = calendar_day(item.last_day) if item.all_day else f"{calendar_day(item.ends.date())} {item.ends:%H:%M}"
    return _("{rule}, until {day}").format(rule=" ".join(words), day=end)
