"""`/calendar`: what is coming, and the calendars that it comes from."""

from datetime import timedelta
from itertools import groupby

from bot.chat.buttons import StaleError, numbers, paged
from bot.chat.context import Chat
from bot.chat.formatting import shorten
from bot.common.erasure.eraser import Eraser
from bot.features.calendar.agenda import YEAR, items_between
from bot.features.calendar.feeds import subscribe
from bot.features.calendar.wording import dated_line, day_name, line
from bot.locales import _, calendar_day, day_and_time
from bot.screen import Button, Notice
from memory import Calendar, Subject

DAYS_A_PAGE = 14
ITEMS_A_PAGE = 25
CALENDARS_A_PAGE = 8
LATER_SHOWN = 3  # when a page is empty
MOST_FORTNIGHTS = 260  # ten years


async def calendar(chat: Chat, arguments: str) -> None:
    if arguments:
        await subscribe(chat, arguments.strip("<>"), chat.incoming.origin)
    else:
        await _show(chat, 0, 0)


async def turn_page(chat: Chat, arguments: str) -> None:
    fortnight, page = numbers(arguments, 2)
    await _show(chat, min(fortnight, MOST_FORTNIGHTS), page)


async def _show(chat: Chat, fortnight: int, page: int) -> None:
    """Show two weeks, in pages if they hold much."""
    first = chat.today + timedelta(days=DAYS_A_PAGE * fortnight)
    last = first + timedelta(days=DAYS_A_PAGE - 1)
    items = await items_between(chat, first, last)
    shown, turning = paged(items, page, ITEMS_A_PAGE, f"agenda {fortnight}")
    parts, headings = [f"📅 {calendar_day(first)} – {calendar_day(last)}"], set()
    for day, its_items in groupby(shown, key=lambda item: max(first, item.starts.date())):
        headings.add(day_name(day))
        lines = (line(item) if item.starts.date() == day else dated_line(item) for item in its_items)
        parts.append("\n".join([day_name(day), *lines]))
    if not items:
        parts.append(_("Nothing is planned for these days."))
        if later := await items_between(chat, last + timedelta(days=1), last + YEAR):
            parts.append("\n".join([_("Later"), *map(dated_line, later[:LATER_SHOWN])]))
    calendars = await chat.memory.calendars.all()
    parts += [f"⚠️ {_status(chat, each)}" for each in calendars if each.failing]
    if not calendars:
        parts.append(_("To add a calendar, send me an .ics file, or /calendar and its iCal address."))

    weeks = [Button(f"‹ {_('Earlier')}", f"agenda {fortnight - 1} 0")] if fortnight else []
    weeks.append(Button(f"{_('Later')} ›", f"agenda {fortnight + 1} 0"))
    more = [Button(_("Calendars"), "calendars 0")] if calendars else []
    more.append(Button(_("Get an .ics file"), "sendable 0"))
    buttons = tuple(tuple(row) for row in (turning, weeks, more) if row)
    await chat.screen.show(Notice("\n\n".join(parts), buttons, headings=frozenset(headings), in_place=True))


async def list_calendars(chat: Chat, arguments: str) -> None:
    calendars = sorted(await chat.memory.calendars.all(), key=lambda each: (not each.address, -each.id))
    shown, turning = paged(calendars, numbers(arguments)[0], CALENDARS_A_PAGE, "calendars")
    lines = [f"• {_status(chat, each)}" for each in shown]
    lines.append(_("To add a calendar, send me an .ics file, or /calendar and its iCal address."))
    buttons = []
    for each in shown:
        label = _("Unsubscribe: {name}") if each.address else _("Remove: {name}")
        buttons.append([Button(label.format(name=shorten(each.name, 30)), f"uncalendar {each.id}")])
    await chat.say("\n".join(lines), *buttons, turning, [Button(_("What is coming"), "agenda 0 0")], in_place=True)


async def remove(chat: Chat, arguments: str) -> None:
    calendar = await chat.memory.calendars.get(*numbers(arguments))
    if not (calendar and (calendar.sender == chat.sender or await chat.is_admin())):
        raise StaleError
    await Eraser(chat.services).erase(chat.memory, Subject(calendar=calendar.id))
    await chat.say(_("The calendar “{name}” is removed, with its events.").format(name=calendar.name), in_place=True)


def _status(chat: Chat, calendar: Calendar) -> str:
    text = _("{name}: could not be refreshed since {time}") if calendar.failing else _("{name}: read on {time}")
    return text.format(name=calendar.name, time=day_and_time(calendar.read_at, chat.zone))
