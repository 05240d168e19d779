"""A memory that cannot be read. Whichever process finds one leaves a job, which watches it until it is sound."""

import logging
from datetime import datetime, timedelta

from bot.chat.feature import Feature, JobHandler, RunsIn
from bot.chat.services import DAMAGE, Services
from bot.features.damage.talk import serve_or_explain
from bot.locales import _
from bot.queue.jobs import Job

CHECK_EVERY = timedelta(hours=1)

log = logging.getLogger(__name__)


async def watch_damage(job: Job, services: Services) -> datetime | None:
    memories = services.memories
    damaged = await memories.exists(job.memory_id) and await memories.is_damaged(job.memory_id)
    if damaged:
        log.error("A memory is damaged. Restore it from a backup: mnemogram restore --user=%s PATH", job.memory_id)
    else:
        await services.inbox.release(job.memory_id)
    await services.alerts.watch(
        f"damage.{job.memory_id}",
        damaged,
        lambda: _(
            "The memory of {user} is damaged. Nobody else is affected. To bring it back from a backup, run: "
            "mnemogram restore --user={user} PATH"
        ).format(user=job.memory_id),
        lambda: _("The memory of {user} works again.").format(user=job.memory_id),
    )
    return memories.clock() + CHECK_EVERY if damaged else None


FEATURE = Feature(jobs=[JobHandler(DAMAGE, watch_damage, RunsIn.TELEGRAM)], middleware=serve_or_explain)
