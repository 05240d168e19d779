"""Brings up a birthday or an anniversary a week ahead, and on the day. It takes no model call."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

from bot.chat.context import Chat
from bot.chat.formatting import shorten
from bot.chat.services import Services
from bot.features.calendar.wording import day_name
from bot.locales import _
from bot.notifier import Notifier, unprompted_turn
from bot.queue.incoming import is_chat, is_person
from bot.queue.jobs import Job, Jobs
from bot.screen import Button, Notice, Screen
from memory import MAIN_THREAD, AgendaItem, Entry, ErasedError, Memory, Shown

BIRTHDAYS = "birthdays"
MORNING, EVENING = time(9), time(20)
BUSY_WAIT = timedelta(hours=1)


async def schedule(jobs: Jobs, memory: Memory) -> None:
    """Look on the next morning, so that what the person has just said is not told back to them."""
    is_group = is_chat(memory.id) and not is_person(memory.id)  # where the one with the birthday would read it
    if not is_group and await memory.occasions.exist():
        await jobs.schedule_by(memory.id, Notifier.job_name(BIRTHDAYS, memory.id), await _next_morning(memory))


async def turn_off(chat: Chat, _arguments: str) -> None:
    await chat.prefer(birthdays=False)
    await chat.screen.retire_buttons()
    await chat.say(_("I won't bring up birthdays and anniversaries. You can change that in /settings."))


async def announce(job: Job, services: Services) -> datetime | None:
    async with services.memories.open(job.memory_id) as memory, services.notifier.reach(memory) as screen:
        if not await memory.occasions.exist():
            return None
        now = memory.clock().astimezone(await memory.zone())
        if screen and (await memory.state.preferences()).birthdays and MORNING <= now.time() < EVENING:
            if (await memory.conversations.current(MAIN_THREAD)).private:
                return now + BUSY_WAIT
            try:
                await _tell(memory, screen, now.date())
            except ErasedError:
                return now
        return await _next_morning(memory)


async def _tell(memory: Memory, screen: Screen, today: date) -> None:
    """Announce the dates that are coming.

    It is stored before it is sent: after a crash, one too few is better than one too many.
    """
    epoch = await memory.epoch()
    coming = {item: await memory.occasions.hints(item) for item in await memory.occasions.coming(today)}
    async with memory.transaction(epoch=epoch):
        new = {item: hints for item, hints in coming.items() if await memory.occasions.mark_told(item, today)}
        if not new:
            return
        text = "\n\n".join(_paragraph(item, hints, today) for item, hints in new.items())
        shown = [each for item, hints in new.items() for each in (item.source, *hints) if isinstance(each, Entry)]
        [turn] = await memory.add([replace(unprompted_turn(text, memory.clock()), shown=Shown.of(shown))])
    await screen.show(Notice(text, ((Button(_("Stop these reminders"), "nobirthdays"),),)))
    await memory.messages.link_all(screen.take_sent(), turn=turn.id)


def _paragraph(item: AgendaItem, hints: list[Entry], today: date) -> str:
    day = item.starts.date()
    lines = [f"🗓 {_('Today') if day == today else day_name(day)} · {item.text}"]
    if hints:
        lines.append(_("In case you are looking for a present, you told me:"))
        lines += [f"• {hint.label or hint.key.replace('_', ' ')}: {shorten(hint.value or '')}" for hint in hints]
    return "\n".join(lines)


async def _next_morning(memory: Memory) -> datetime:
    now = memory.clock().astimezone(await memory.zone())
    morning = datetime.combine(now.date(), MORNING, now.tzinfo)
    return morning if morning > now else morning + timedelta(days=1)
