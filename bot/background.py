"""What runs beside the conversations: the features' jobs, and the upkeep of a running bot."""

import asyncio
import logging
from collections.abc import Awaitable
from datetime import datetime, timedelta
from functools import partial
from itertools import count

from bot.chat.feature import JobHandler, Periodic, RunsIn
from bot.chat.services import Services
from bot.notifier import IN_TERMINAL
from bot.queue.jobs import Handler, Job
from bot.storage.scratch import sweep

UPKEEP_SECONDS = 60
IDLE_SECONDS = 300  # after which a memory is closed, and costs no RAM

log = logging.getLogger(__name__)


def handlers(services: Services, *, in_telegram: bool) -> dict[str, Handler]:
    """Return the jobs that this process runs, by the name under which they are scheduled."""

    def run(handler: JobHandler, job: Job) -> Awaitable[datetime | None]:
        return handler.run(job, services)

    ours: dict[str, Handler] = {}
    for name, handler in services.features.jobs.items():
        if in_telegram or handler.runs_in is RunsIn.EITHER:
            ours[name] = partial(run, handler)
        elif handler.runs_in is RunsIn.PERSONS_CHANNEL:
            ours[name + IN_TERMINAL] = partial(run, handler)
    return ours


async def keep_up(services: Services) -> None:
    """Run the periodic tasks until cancelled."""
    tasks = [task for feature in services.features.all for task in feature.periodic]
    tasks.append(Periodic(_tidy_up, timedelta(minutes=1)))
    for minute in count():
        for task in tasks:
            if minute % max(1, task.every // timedelta(minutes=1)):
                continue
            try:
                await task.run(services)
            except Exception:
                log.exception("Upkeep failed")
        await asyncio.sleep(UPKEEP_SECONDS)


async def _tidy_up(services: Services) -> None:
    await services.memories.close_idle(IDLE_SECONDS)
    await services.inbox.prune()
    await asyncio.to_thread(sweep, services.settings.data_dir)
