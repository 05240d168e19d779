"""A briefing is a reminder whose text is a request, which the model answers when it is due."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from bot.chat.context import Chat
from bot.chat.services import Services
from bot.chat.tool_loop import ToolLoop
from bot.errors import LimitError
from bot.features.reminders.delivery import BRIEFING, each_due, remind, rerun_if_late
from bot.llm.failures import ModelError
from bot.locales import _
from bot.notifier import unprompted_turn
from bot.queue.incoming import Address, Incoming, Person, is_chat
from bot.queue.jobs import Job
from bot.queue.lanes import Ticket
from bot.screen import Button, Notice, Screen
from memory import Conversation, ErasedError, Kind, Memory, Reminder, Role, Turn, count_tokens

PAUSE_AFTER = timedelta(days=7)
_SEEN = "kept.seen"
_PAUSED = "kept.paused"  # holds the value of _SEEN for which the pause was announced


async def note_presence(memory: Memory) -> None:
    """Record that the person is still here, which also ends a pause."""
    if any(each.compose for each in await memory.reminders.all()):
        await memory.state.set(_SEEN, memory.clock().isoformat())


async def resume(chat: Chat, _arguments: str) -> None:
    """Only confirm it: the press itself is the sign of life."""
    await chat.say(_("Your briefings go on. /reminders lists them."), in_place=True)


async def deliver_briefings(job: Job, services: Services) -> datetime | None:
    async with services.memories.open(job.memory_id) as memory:
        return await each_due(memory, services.notifier, BRIEFING, partial(_deliver, services)) or rerun_if_late(job)


async def _deliver(services: Services, screen: Screen, memory: Memory, reminder: Reminder) -> None:
    if reminder.rule and await _is_paused(memory, screen):
        await memory.reminders.advance(reminder, memory.clock())
        return None
    origin = f"briefing:{reminder.id}:{reminder.next_time}"
    answer, remark = await memory.conversations.answer_to(origin), _("I could not write this for you just now.")
    if not answer and await _claim(memory, origin):
        try:
            await services.alerts.spend_one(memory.id)
            answer = await _write(await _chat(services, screen, memory, reminder, origin), reminder)
        except LimitError as error:
            remark = str(error)
        except (ModelError, ErasedError):
            await services.alerts.watch_account()
    if not await _is_unchanged(memory, reminder):
        return None
    if not answer:
        return await remind(screen, memory, reminder, remark)
    await screen.answer(answer.text)
    await memory.messages.link_all(screen.take_sent(), turn=answer.id)
    await memory.reminders.advance(reminder, memory.clock())


async def _is_paused(memory: Memory, screen: Screen) -> bool:
    if not (seen := await memory.state.get(_SEEN)):  # it was imported
        await note_presence(memory)
    if not seen or memory.clock() - datetime.fromisoformat(seen) <= PAUSE_AFTER:
        return False
    if await memory.state.get(_PAUSED) != seen:
        await memory.state.set(_PAUSED, seen)
        text = _("I have not heard from you for a week, so your briefings are paused. Any message brings them back.")
        await screen.show(Notice(text, ((Button(_("Resume"), "unpause"),),)))
    return True


async def _claim(memory: Memory, origin: str) -> bool:
    """True only once, whichever process asks and whatever crashes, so that an occurrence is paid for once."""
    async with memory.transaction():
        done = await memory.has_done(origin)
        async with memory.transaction(origin=origin):
            return not done


async def _is_unchanged(memory: Memory, reminder: Reminder) -> bool:
    """While the model wrote, it may have been cancelled, moved, or delivered by another replica."""
    current = await memory.reminders.get(reminder.id)
    return bool(current and current.next_time == reminder.next_time)


async def _chat(services: Services, screen: Screen, memory: Memory, reminder: Reminder, origin: str) -> Chat:
    incoming = Incoming(
        origin=origin,
        memory=memory.id,
        address=Address.of_thread(int(memory.id) if is_chat(memory.id) else 0, reminder.thread),
        person=Person(id=int(reminder.sender or 0)),
        at=memory.clock(),
    )
    preferences = await memory.state.preferences()
    return Chat(
        services=services, memory=memory, screen=screen, incoming=incoming, ticket=Ticket(), preferences=preferences
    )


async def _write(chat: Chat, reminder: Reminder) -> Turn:
    memory, epoch, conversation = chat.memory, await chat.memory.epoch(), await chat.conversation()
    if conversation.private:  # the briefing needs the memory, and must not see that talk
        conversation = Conversation(thread=chat.thread)
    latest = await memory.conversations.latest_turn()
    first_asked = await memory.conversations.turns([reminder.exchange or 0])
    number = latest.id + 1 if latest else 1
    # The request is never stored: the user did not say it today.
    request = Turn(
        role=Role.USER,
        kind=Kind.REMINDER,
        text=reminder.text,
        at=chat.now,
        speaker=next((turn.speaker for turn in first_asked if turn.is_own_words), None),
        sender=reminder.sender,
        id=number,
        sitting=number,
        tokens=count_tokens(reminder.text),
    )
    loop = ToolLoop(chat, conversation, [request], scheduled_by=first_asked)
    await loop.run()
    answer = replace(
        unprompted_turn(loop.text, chat.now, reminder.sender),
        answers=chat.incoming.origin,
        shown=loop.shown,
        foreign_sources=chat.foreign.sources_of(loop.text),
        cut=not loop.complete,
    )
    async with memory.transaction(epoch=epoch):
        if await _is_unchanged(memory, reminder):
            [answer] = await memory.add([answer], chat.thread)
    return answer
