"""An `.ics` file that a person sends."""

from bot.chat.attachments import marker
from bot.chat.context import Chat
from bot.chat.formatting import shorten
from bot.common.time_zone import ask_zone_once
from bot.features.calendar.agenda import DETAIL_CHARS, line_for
from bot.features.calendar.wording import dated_line
from bot.locales import _, calendar_day, number
from bot.media.calendars import CalendarReading, read_calendar
from bot.media.documents import as_title
from bot.media.formats import begins_with
from bot.queue.incoming import Attachment, Incoming
from bot.screen import Button
from memory import AgendaItem, Calendar, CalendarEvent, Turn, in_order, occurrences

SHOWN = 3  # of the next events, so that the person can tell when they were misread
SHOWN_IN_PRIVATE = 50  # where nothing is stored, this is all that the model gets


async def take_file(chat: Chat, message: Incoming, attachment: Attachment, data: bytes) -> list[Turn] | None:
    if not begins_with(data, "BEGIN:VCALENDAR"):
        return None
    reading = await read_calendar(data, chat.today)
    name = as_title(reading.name or attachment.name) or "calendar"
    if (await chat.conversation()).private:
        listed = _for_the_model(_next_items(chat, reading, SHOWN_IN_PRIVATE))
        return [marker(chat, f"[The user sent the calendar {name}, with {reading.count} events. The next:]\n{listed}")]
    if reading.count == 1 and not reading.name:
        name = as_title(reading.events[0].title)
    calendar = Calendar(
        name=name, read_at=chat.now, known_until=reading.known_until, sender=chat.sender, origin=message.origin
    )
    await confirm(chat, await chat.memory.calendars.add(calendar, reading.events, reading.replaces), reading)
    said = f"[The user sent the calendar {name}. Its {reading.count} events are now in the agenda"
    said += f", and it cancels {reading.cancelled}.]" if reading.cancelled else ".]"
    # An invitation is shown as it is. Of a whole calendar nothing is copied, so that removing it leaves nothing.
    invitation = _for_the_model(_next_items(chat, reading, 1)) if reading.count == 1 else ""
    return [marker(chat, f"{said}\n{invitation}".rstrip())]


async def confirm(chat: Chat, calendar: Calendar, reading: CalendarReading) -> None:
    lines = [f"📅 {calendar.name}", _("Events added: {count}.").format(count=number(reading.count))]
    if reading.cancelled and not calendar.address:
        lines.append(_("Cancelled events: {count}.").format(count=number(reading.cancelled)))
    if reading.unreadable:
        text = _("Left out, because I could not read their dates, time zones or repeats: {count}.")
        lines.append(text.format(count=number(reading.unreadable)))
    lines += [dated_line(item) for item in _next_items(chat, reading, SHOWN)]
    if calendar.address:
        lines.append(_("I check it every hour, and keep its address secret."))
    elif calendar.known_until:
        lines.append(_("I know its repeating events until {day}.").format(day=calendar_day(calendar.known_until)))
    buttons = (Button(_("What is coming"), "agenda 0 0"), Button(_("Calendars"), "calendars 0"))
    await chat.say("\n".join(lines), buttons, quiet=True)
    if not chat.silent:
        await ask_zone_once(chat)


def _next_items(chat: Chat, reading: CalendarReading, count: int) -> list[AgendaItem]:
    """The next ones, or the last if all are over."""
    items = in_order(occurrences(reading.events, chat.zone))
    return [item for item in items if item.ends >= chat.now][:count] or items[-count:]


def _for_the_model(items: list[AgendaItem]) -> str:
    lines = []
    for item in items:
        lines.append(line_for(item, DETAIL_CHARS))
        if isinstance(item.source, CalendarEvent) and item.source.details:
            lines.append(shorten(item.source.details, DETAIL_CHARS))
    return "\n".join(lines)
