"""Setting, listing, snoozing and cancelling."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from bot.chat import undo
from bot.chat.buttons import StaleError, numbers, rows
from bot.chat.context import Chat
from bot.chat.formatting import shorten
from bot.chat.undo import Undo
from bot.common.time_zone import ask_zone_once
from bot.errors import UsageError
from bot.features.reminders.delivery import SNOOZES, job_for, schedule, schedule_reminders, soonest_first
from bot.features.reminders.offers import AHEAD
from bot.features.reminders.wording import when
from bot.locales import _, day_and_time
from bot.locales.time_zones import zone_name
from bot.screen import Button
from memory import Reminder, with_name


async def add(chat: Chat, reminder: Reminder) -> Reminder:
    ours = replace(reminder, thread=chat.thread, sender=chat.sender, origin=chat.incoming.origin)
    headline = _("Briefing: {text}") if reminder.compose else _("I will remind you: {text}")
    stored = await save(chat, ours, headline)
    await ask_zone_once(chat)
    return stored


async def save(chat: Chat, reminder: Reminder, headline: str) -> Reminder:
    """Stores it and says so, in the bot's own words: a model's promise alone sets nothing."""
    reminders = chat.memory.reminders
    # Scheduled before as well as after, so that a crash in between cannot leave a reminder without a job.
    await schedule(chat.services.jobs, chat.memory, job_for(reminder), timedelta(minutes=1))
    before = await reminders.get(reminder.id) if reminder.id else None
    stored = await reminders.add(reminder)
    await schedule_reminders(chat.services.jobs, chat.memory)
    if not stored:
        full = _("You have {limit} reminders, which is the limit. Cancel some in /reminders.")
        raise UsageError(full.format(limit=reminders.LIMIT))
    lines = [
        f"⏰ {headline.format(text=stored.text)}",
        f"{await when(chat.memory, stored, chat.zone)} ({zone_name(chat.zone)})",
    ]
    if stored.compose:
        lines.append(_("I will write it afresh when it is due, from what I know then."))
    back = [await undo.offer(chat, RestoreReminder(reminder=before))] if before else []
    await chat.say("\n".join(lines), [Button(_("Cancel"), f"unremind {stored.id}"), *back], in_place=True)
    return stored


async def follow_zone(chat: Chat) -> None:
    """Move the reminders to the person's new time zone, and show the new times."""
    await chat.memory.reminders.follow_zone()
    with suppress(UsageError):
        await list_all(chat)
    await chat.services.features.schedule_jobs(chat.services.jobs, chat.memory)


async def list_all(chat: Chat, _arguments: str = "") -> None:
    waiting = soonest_first(await chat.memory.reminders.all())
    if not waiting:
        raise UsageError(
            _("You have no reminders. To set one, write something like “Remind me tomorrow at nine to call Mum”.")
        )
    lines = []
    for n, each in enumerate(waiting, 1):
        text = _("Briefing: {text}").format(text=each.text) if each.compose else each.text
        lines.append(f"{n}. {shorten(text)}\n{await when(chat.memory, each, chat.zone)}")
    cancels = [
        Button(_("Cancel {number}").format(number=n), f"unremind {each.id}") for n, each in enumerate(waiting, 1)
    ]
    zone = f"{_('Time zone')}: {zone_name(chat.zone)}"
    await chat.say("\n\n".join([*lines, zone]), *rows(cancels, 3))


async def cancel(chat: Chat, arguments: str) -> None:
    await drop(chat, await _reminder_of_button(chat, *numbers(arguments)))


async def drop(chat: Chat, reminder: Reminder) -> None:
    await chat.memory.reminders.cancel(reminder)
    await chat.say(
        _("Cancelled: {text}").format(text=reminder.text), [await undo.offer(chat, RestoreReminder(reminder=reminder))]
    )


class RestoreReminder(Undo):
    reminder: Reminder

    async def is_allowed(self, chat: Chat) -> bool:
        return await may_change(chat, self.reminder)

    async def run(self, chat: Chat) -> None:
        before = self.reminder
        await chat.memory.reminders.add(before)
        await chat.memory.reminders.follow_zone()  # which may have changed meanwhile
        await schedule_reminders(chat.services.jobs, chat.memory)
        time = f"\n{await when(chat.memory, before, chat.zone)}" if before.next_time else ""
        await chat.say(f"✅ {_('Undone.')}\n\n⏰ {before.text}{time}", in_place=True)


async def snooze(chat: Chat, arguments: str) -> None:
    number, minutes = numbers(arguments, 2)
    until = chat.now + timedelta(minutes=min(minutes, max(SNOOZES)))
    await chat.memory.reminders.snooze(reminder := await _reminder_of_button(chat, number), until)
    await schedule_reminders(chat.services.jobs, chat.memory)
    text = f"⏰ {_('I will remind you: {text}').format(text=reminder.text)}\n{day_and_time(until, chat.zone)}"
    await chat.say(text, [await undo.offer(chat, RestoreReminder(reminder=reminder))], in_place=True)


async def done(chat: Chat, arguments: str) -> None:
    reminder = await _reminder_of_button(chat, *numbers(arguments))
    if not reminder.next_time:
        await chat.memory.reminders.cancel(reminder)
    await chat.say(f"✓ {reminder.text}", in_place=True)


async def accept_offer(chat: Chat, arguments: str) -> None:
    [number] = numbers(arguments)
    entry = next((each for each in await chat.memory.facts.history(number) if each.id == number), None)
    if not (entry and entry.current and entry.value and entry.due and entry.due > chat.now):
        raise StaleError
    draft = await chat.memory.reminders.draft(
        with_name(entry.value, entry.about), entry.due - AHEAD if entry.due - AHEAD > chat.now else entry.due
    )
    earlier = await chat.memory.reminders.for_plan(entry)
    await add(chat, replace(draft, entry=entry.id, id=earlier.id if earlier else 0))


async def may_change(chat: Chat, reminder: Reminder) -> bool:
    return reminder.sender in (None, chat.sender) or await chat.is_admin()


async def _reminder_of_button(chat: Chat, number: int) -> Reminder:
    reminder = await chat.memory.reminders.get(number)
    if not (reminder and await may_change(chat, reminder)):
        raise StaleError
    return reminder
