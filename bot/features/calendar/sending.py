"""Sends a plan or a reminder back as an `.ics` file, for the person's own calendar."""

import asyncio
import uuid
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import Field

from bot.chat.buttons import StaleError, numbers, paged
from bot.chat.context import Chat
from bot.chat.formatting import shorten
from bot.chat.tools import Outcome, Tool, ToolContext
from bot.errors import UsageError
from bot.features.calendar.agenda import line_for
from bot.features.calendar.wording import dated_line
from bot.locales import _
from bot.screen import Button
from memory import AgendaItem, Entry, Reminder, matcher, rule_parts

A_PAGE = 8
LASTS = timedelta(hours=1)  # where no end is known, as calendars assume
_BEFORE_ANY_REMINDER = datetime(2020, 1, 1, tzinfo=UTC)
_SEQUENCE_START = datetime(2020, 1, 1, tzinfo=UTC)  # SEQUENCE counts minutes from here, so a later file wins


class SendIcs(Tool):
    """Send a plan or a reminder as a calendar file."""

    drop_order = 1

    words: str = Field(description="from its text, or a reminder's #id")

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        return bool(await _sendable(chat))

    async def needs_tap(self, context: ToolContext) -> bool:
        return False  # it changes nothing, and goes only to the person

    async def run(self, context: ToolContext) -> Outcome:
        items, has_words = await _sendable(context.chat), matcher(self.words)
        numbered = [item for item in items if _reference(item) == f"reminder {self.words.removeprefix('#')}"]
        if not (chosen := numbered or [item for item in items if has_words(item.text)]):
            listed = "; ".join(shorten(item.text) for item in items[:A_PAGE] if not item.is_sensitive)
            raise UsageError(f"No coming plan or reminder has those words. The next are: {listed}")
        await _send(context.chat, chosen)
        return Outcome(f"Sent: {'; '.join(line_for(item, 60) for item in chosen)}")


async def list_sendable(chat: Chat, arguments: str) -> None:
    if not (items := await _sendable(chat)):
        raise UsageError(_("You have no coming plans or reminders to put in a calendar file."))
    shown, turning = paged(items, numbers(arguments)[0], A_PAGE, "sendable")
    buttons = [[Button(shorten(dated_line(item), 60), f"ics {_reference(item)}")] for item in shown]
    await chat.say(_("Tap one, and open the file to add it to your own calendar."), *buttons, turning, in_place=True)


async def pressed(chat: Chat, arguments: str) -> None:
    if not (chosen := [item for item in await _sendable(chat) if _reference(item) == arguments]):
        raise StaleError
    await _send(chat, chosen)


async def _sendable(chat: Chat) -> list[AgendaItem]:
    return await chat.memory.agenda.next_of_each(chat.today)


def _reference(item: AgendaItem) -> str:
    return f"{'reminder' if isinstance(item.source, Reminder) else 'entry'} {item.source.id}"


async def _send(chat: Chat, items: list[AgendaItem]) -> None:
    starts = [await _first_time(chat, item) for item in items]
    content = await asyncio.to_thread(_as_ics, chat, dict(zip(items, starts, strict=True)))
    await chat.screen.send_file(f"{items[0].starts.date()}.ics", content)


async def _first_time(chat: Chat, item: AgendaItem) -> datetime:
    """Return when the item first happened, since a rule's COUNT and INTERVAL count from there."""
    if not (isinstance(item.source, Reminder) and item.source.rule):
        return item.starts
    times = await chat.memory.reminders.times(item.source, _BEFORE_ANY_REMINDER)
    if not times:
        return item.starts
    return times[0].astimezone(ZoneInfo(item.source.zone) if item.source.zone else chat.zone)


def _as_ics(chat: Chat, starts: dict[AgendaItem, datetime]) -> bytes:
    import icalendar  # slow to load, and seldom needed

    calendar = icalendar.Calendar({"VERSION": "2.0", "PRODID": "-//Mnemogram//EN"})
    for item, start in starts.items():
        event = icalendar.Event()
        # The same plan has the same UID, so a calendar moves it rather than adding it twice.
        identity = item.source.place if isinstance(item.source, Entry) else item.source.id
        event.add("UID", uuid.uuid5(uuid.NAMESPACE_OID, f"{chat.memory.id} {identity}").hex)
        event.add("DTSTAMP", chat.now)
        event.add("SEQUENCE", int((chat.now - _SEQUENCE_START).total_seconds()) // 60)
        event.add("SUMMARY", item.text)
        rule = _rule(item, start)
        if item.all_day:
            event.add("DTSTART", start.date())
            event.add("DTEND", item.ends.date())
        else:
            event.add("DTSTART", start if rule else start.astimezone(UTC))  # a rule keeps to the wall clock
            event.add("DURATION", LASTS)
        if rule:
            event.add("RRULE", icalendar.vRecur.from_ical(rule))
        if isinstance(item.source, Reminder):
            alarm = icalendar.Alarm({"ACTION": "DISPLAY"})
            alarm.add("DESCRIPTION", item.text)
            alarm.add("TRIGGER", timedelta())
            event.add_component(alarm)
        calendar.add_component(event)
    calendar.add_missing_timezones(first_date=min(starts.values()).date() - timedelta(days=366))
    return bytes(calendar.to_ical())


def _rule(item: AgendaItem, start: datetime) -> str:
    if item.is_yearly:
        return "FREQ=YEARLY"
    if not (isinstance(item.source, Reminder) and item.source.rule):
        return ""
    parts = rule_parts(item.source.rule)
    if "UNTIL" in parts:  # stored on the wall clock, but RFC 5545 wants UTC
        until = datetime.fromisoformat(parts["UNTIL"]).replace(tzinfo=start.tzinfo)
        parts["UNTIL"] = f"{until.astimezone(UTC):%Y%m%dT%H%M%SZ}"
    return ";".join(f"{name}={value}" for name, value in parts.items())
