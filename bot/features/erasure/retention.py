"""RETENTION_DAYS: old messages are erased once a day."""

from datetime import datetime, timedelta

from bot.chat.services import Services
from bot.common.erasure.eraser import Eraser, OlderThan
from bot.common.knowledge import memories_of_people
from bot.queue.jobs import Job

RETENTION = "retention"


async def schedule_for_everyone(services: Services) -> None:
    if services.settings.retention_days:
        everyone = set(await memories_of_people(services.memories))
        await services.jobs.ensure(everyone - set(await services.jobs.holders(RETENTION)), RETENTION)


async def expire_turns(job: Job, services: Services) -> datetime | None:
    if not services.settings.retention_days:
        return None
    # Ages count up to the time that the last run set for this one, so a jump of the clock erases nothing early.
    age = timedelta(days=services.settings.retention_days) + (services.clock() - job.due)
    async with services.memories.open(job.memory_id) as memory:
        first = await memory.conversations.first_at()
        if first and memory.clock() - first > age:
            await Eraser(services).erase(memory, OlderThan(age))
    return memory.clock() + timedelta(days=1)
