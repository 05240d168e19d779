"""How long a client stays with a person, and the ways back to the bot."""

from datetime import datetime, timedelta

from bot.chat.buttons import StaleError, numbers
from bot.chat.context import Chat
from bot.chat.services import Services
from bot.locales import _
from bot.queue.jobs import Job, Jobs
from bot.screen import Notice
from memory import Memory

HAND_OFF = "hand-off"
LASTS = timedelta(hours=2)  # after an admin's last word
_UNTIL = "kept.hand-off"


async def resume(chat: Chat, arguments: str) -> None:
    services = chat.services
    client = str(numbers(arguments)[0])
    if not await services.memories.exists(client):
        raise StaleError
    async with services.memories.open(client) as memory:
        await _end(services, memory)
    await chat.screen.retire_buttons()
    await chat.say(_("The bot is answering this client again."))


async def expire(job: Job, services: Services) -> datetime | None:
    async with services.memories.open(job.memory_id) as memory:
        until = await memory.state.get(_UNTIL)
        if until and datetime.fromisoformat(until) > memory.clock():
            return datetime.fromisoformat(until)
        await _end(services, memory)
    return None


async def is_under_way(memory: Memory) -> bool:
    until = await memory.state.get(_UNTIL)
    return bool(until and datetime.fromisoformat(until) > memory.clock())


async def prolong(memory: Memory, jobs: Jobs) -> None:
    until = memory.clock() + LASTS
    await memory.state.set(_UNTIL, until.isoformat())
    await jobs.schedule(memory.id, HAND_OFF, until)


async def _end(services: Services, memory: Memory) -> None:
    if await memory.state.get(_UNTIL):
        await memory.state.delete(_UNTIL)
        async with services.notifier.reach(memory) as client:
            if client:
                await client.show(Notice(_("You are talking to the bot again."), quiet=True))
