"""The tools with which the chat model sets reminders and the time zone."""

import asyncio
from dataclasses import replace
from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator, Field

from bot.chat.context import Chat
from bot.chat.prompt.instructions import clock
from bot.chat.tools import Flag, Outcome, Tool, ToolContext
from bot.errors import UsageError
from bot.features.reminders import commands
from bot.features.reminders.wording import when
from bot.locales import _, day_and_time
from bot.locales.time_zones import LONGEST_NAME, find_zone, zone_name
from bot.screen import Button
from memory import Reminder, wording

TEXT_CHARS = 500


def _with_time(value: object) -> object:
    if not isinstance(value, str) or ":" not in value:
        raise ValueError("needs a date and a time of day, such as 2030-05-08T18:00")
    return value


def _names_the_hour(words: str, at: datetime) -> bool:
    """Whether the words have the hour, on either clock."""
    return bool(wording(words).numbers & {at.hour, at.hour % 12 or 12})


class Remind(Tool):
    """Set a reminder. The app confirms it."""

    text: str = Field(min_length=1, max_length=TEXT_CHARS)
    at: Annotated[datetime, BeforeValidator(_with_time)] = Field(
        description="first time, ISO 8601; no offset for a time of day, with it for 'in 20 minutes'"
    )
    repeat: str | None = Field(None, description="daily, weekdays, weekly, monthly, yearly, or an RRULE")
    compose: Flag = Field(False, description="text is a request to answer then, like a briefing")

    async def needs_tap(self, context: ToolContext) -> bool:
        await context.chat.memory.reminders.draft(self.text, self.at, self.repeat)  # refuses a bad time first
        foreign = context.chat.foreign
        if self.compose and foreign.just_read:  # a briefing's text will count as the user's own request
            return True
        # "Remind me of that at five" takes its words from the message before.
        earlier = [turn for turn in context.window if turn.is_own_words and turn.id < context.asked[0].id]
        before = earlier[-1].split_photo()[0] if earlier and not self.compose else ""
        if not self.compose and _names_the_hour(foreign.own_words, self.at):
            return not foreign.may_compose(self.text, also_said=before)
        return not foreign.may_change(self.text, also_said=before)

    async def describe(self, chat: Chat) -> str:
        draft = replace(await chat.memory.reminders.draft(self.text, self.at, self.repeat), compose=self.compose)
        headline = _("Briefing: {text}") if self.compose else _("I will remind you: {text}")
        return f"{headline.format(text=self.text)}\n{await when(chat.memory, draft, chat.zone)}"

    async def run(self, context: ToolContext) -> Outcome:
        chat, asked = context.chat, context.asked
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

    async def needs_tap(self, context: ToolContext) -> bool:
        foreign, reminder = context.chat.foreign, await self._reminder(context.chat)
        if not self.cancel:
            await self._changed(context.chat, reminder)  # refuses a bad change first
        if not foreign.sources or foreign.just_read:
            return bool(foreign.just_read)
        if self.text and self.text != reminder.text:
            return not foreign.is_asked_for(self.text, also_said=reminder.text)
        if self.at and not self.cancel and _names_the_hour(foreign.own_words, self.at):  # "move it to 5"
            return False
        return not foreign.is_mentioned(reminder.text)

    async def describe(self, chat: Chat) -> str:
        reminder = await self._reminder(chat)
        if self.cancel:
            return _("Cancel the reminder “{text}”").format(text=reminder.text)
        changed = await self._changed(chat, reminder)
        headline = _("Change the reminder “{old}” to: {new}").format(old=reminder.text, new=changed.text)
        return f"{headline}\n{await when(chat.memory, changed, chat.zone)}"

    async def _changed(self, chat: Chat, reminder: Reminder) -> Reminder:
        if not (self.at or self.text or self.repeat):
            raise UsageError("Give at, text, repeat or cancel.")
        return await chat.memory.reminders.redraft(reminder, text=self.text, at=self.at, repeat=self.repeat)

    async def _reminder(self, chat: Chat) -> Reminder:
        if not (reminder := next((each for each in await chat.memory.reminders.coming() if each.id == self.id), None)):
            raise UsageError("No coming reminder has that id.")
        if not await commands.may_change(chat, reminder):
            raise UsageError("Only the member who set it, or an admin of the group, can change it.")
        return reminder

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        reminder = await self._reminder(chat)
        if self.cancel:
            await commands.drop(chat, reminder)
            return Outcome("Cancelled. The user has seen a confirmation.")
        changed = await self._changed(chat, reminder)
        return Outcome(_confirmed(chat, await commands.save(chat, changed, _("Changed: {text}"))))


class SetTimeZone(Tool):
    """Set the user's IANA time zone, when they say where they live."""

    drop_order = 3

    zone: str = Field(max_length=LONGEST_NAME)

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        return not chat.in_group

    async def describe(self, chat: Chat) -> str:
        return _("Set your time zone to {zone}").format(zone=self.zone)

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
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


def _confirmed(chat: Chat, reminder: Reminder) -> str:
    time = (reminder.next_time or chat.now).astimezone(chat.zone)
    return f"Set for {time:%A %Y-%m-%d %H:%M}. The user has seen a confirmation."
