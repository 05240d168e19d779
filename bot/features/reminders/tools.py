"""The tools with which the chat model sets reminders and the time zone."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator, Field

from bot.chat.browsing import Browsing
from bot.chat.context import Chat
from bot.chat.prompt.instructions import clock
from bot.chat.tools import AFTER_THE_WEB, Flag, Outcome, Tool, ToolContext
from bot.errors import UsageError
from bot.features.reminders import commands
from bot.locales import _, day_and_time
from bot.locales.time_zones import LONGEST_NAME, find_zone, zone_name
from bot.screen import Button
from memory import Reminder, Turn

TEXT_CHARS = 500


def _with_time(value: object) -> object:
    if not isinstance(value, str) or ":" not in value:
        raise ValueError("needs a date and a time of day, such as 2030-05-08T18:00")
    return value


class Remind(Tool):
    """Set a reminder. The app confirms it to the user and delivers it."""

    safe_after_web = True

    text: str = Field(min_length=1, max_length=TEXT_CHARS)
    at: Annotated[datetime, BeforeValidator(_with_time)] = Field(
        description="first time, ISO 8601; no offset for a time of day, with it for 'in 20 minutes'"
    )
    repeat: str | None = Field(None, description="daily, weekdays, weekly, monthly, yearly, or an RRULE")
    compose: Flag = Field(False, description="text is a request that you will answer then, such as a briefing")

    async def run(self, context: ToolContext) -> Outcome:
        chat, asked, browsing = context.chat, context.asked, context.browsing
        if self.compose:
            _require_own_request(asked, browsing)
        draft = await chat.memory.reminders.draft(self.text, self.at, self.repeat)
        stored = await commands.add(chat, replace(draft, exchange=asked[0].exchange, compose=self.compose))
        twins = [each for each in await chat.memory.reminders.coming() if each.text == self.text and each != stored]
        hint = f" #{twins[0].id} has the same text: cancel it if this was meant to replace it." if twins else ""
        return Outcome(_confirmed(chat, stored) + hint)


class ChangeReminder(Tool):
    """Move, reword or cancel one of the listed reminders."""

    id: Annotated[int, BeforeValidator(lambda value: str(value).removeprefix("#"))]
    at: Annotated[datetime | None, BeforeValidator(lambda value: _with_time(value) if value else None)] = None
    text: str | None = Field(None, max_length=TEXT_CHARS)
    repeat: str | None = Field(None, description="or none")
    cancel: Flag = False

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        return bool(await chat.memory.reminders.coming())

    async def run(self, context: ToolContext) -> Outcome:
        chat, asked, browsing = context.chat, context.asked, context.browsing
        reminders = chat.memory.reminders
        if not (reminder := next((each for each in await reminders.coming() if each.id == self.id), None)):
            raise UsageError("No coming reminder has that id.")
        if not await commands.may_change(chat, reminder):
            raise UsageError("Only the member who set it, or an admin of the group, can change it.")
        _require_own_request(asked, browsing if self.text and reminder.compose else None)
        if self.cancel:
            await commands.drop(chat, reminder)
            return Outcome("Cancelled. The user has seen a confirmation.")
        if not (self.at or self.text or self.repeat):
            raise UsageError("Give at, text, repeat or cancel.")
        changed = await reminders.redraft(reminder, text=self.text, at=self.at, repeat=self.repeat)
        return Outcome(_confirmed(chat, await commands.save(chat, changed, _("Changed: {text}"))))


class SetTimeZone(Tool):
    """Set the user's time zone, when they say where they live or have moved."""

    drop_order = 3

    zone: str = Field(max_length=LONGEST_NAME, description="such as Europe/Lisbon")

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        return not chat.in_group

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        _require_own_request(context.asked)
        if not (zone := await asyncio.to_thread(find_zone, self.zone)):
            raise UsageError("Give a name from the tz database.")
        moved = zone != str(chat.zone)
        await chat.prefer(timezone=zone)
        if not moved:
            return Outcome("That is their time zone already.")
        text = _("Your time zone is now {zone}, where it is {time}.")
        await chat.say(
            text.format(zone=zone_name(zone), time=day_and_time(chat.now, chat.zone)),
            [Button(_("Change"), "settings timezone")],
        )
        await commands.follow_zone(chat)
        return Outcome(f"{clock(chat.now, chat.zone)} Existing reminders have followed, and the user has been told.")


def _require_own_request(asked: Sequence[Turn], browsing: Browsing | None = None) -> None:
    """A briefing runs later with the memory and a search, so a page must have no say in its text."""
    if not any(turn.is_own_words for turn in asked):
        raise UsageError("Only the user can ask for that, and not a forward or a document.")
    if browsing and (browsing.has_read or browsing.has_seen_a_page):
        raise UsageError(AFTER_THE_WEB)


def _confirmed(chat: Chat, reminder: Reminder) -> str:
    time = (reminder.next_time or chat.now).astimezone(chat.zone)
    return f"Set for {time:%A %Y-%m-%d %H:%M}. The user has seen a confirmation."
