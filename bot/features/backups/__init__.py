"""The nightly backup."""

import asyncio
import logging
import threading
from datetime import datetime, time, timedelta
from pathlib import Path

from bot.accounts.usage import HOUSE
from bot.chat.feature import Feature, JobHandler, RunsIn
from bot.chat.services import Services, report_damage
from bot.locales import _
from bot.queue.jobs import Job
from bot.settings import Settings, reveal
from bot.storage.backups import Backups, Missing
from memory import MnemogramError

BACKUP = "backup"
NIGHT = time(4)  # in TIMEZONE; clocks change before that
RETRY_AFTER = timedelta(hours=1)

log = logging.getLogger(__name__)


async def back_up_nightly(_job: Job, services: Services) -> datetime | None:
    settings, clock, metrics = services.settings, services.clock, services.metrics
    if not settings.backup_dir:
        return None
    stopping = threading.Event()
    try:
        missing = await asyncio.to_thread(_back_up, settings, settings.backup_dir, clock(), stopping)
    except Exception as error:
        log.exception("The nightly backup failed")
        metrics.backups.labels("failed").inc()
        await _alert(services, str(error) if isinstance(error, MnemogramError) else type(error).__name__)
        return clock() + RETRY_AFTER
    finally:
        stopping.set()
    metrics.backups.labels("incomplete" if missing else "made").inc()
    for each in missing:
        log.error("The nightly backup lacks a database: %s", each.cause)
        if each.damaged_memory:
            await report_damage(services.jobs, each.damaged_memory)
    await _alert(services, next((each.cause for each in missing if not each.damaged_memory), None))
    now = clock().astimezone(settings.zone)
    day = now.date() if now.time() < NIGHT else now.date() + timedelta(days=1)
    return datetime.combine(day, NIGHT, settings.zone)


def _back_up(settings: Settings, folder: Path, now: datetime, stopping: threading.Event) -> list[Missing]:
    def progress(_done: int, _total: int) -> None:
        if stopping.is_set():  # a thread cannot be cancelled
            raise asyncio.CancelledError

    backups = Backups(settings.data_dir, reveal(settings.backup_passphrase))
    missing = backups.write(backups.new_path(folder, now, nightly=True), progress)
    backups.rotate(folder, settings.backup_keep, missing, now)
    return missing


async def _alert(services: Services, failure: str | None) -> None:
    await services.alerts.watch(
        "backup",
        failure is not None,
        lambda: f"{_('The nightly backup failed. Older backups are kept.')}\n{failure}",
        lambda: _("Backups work again."),
    )


async def _schedule_first(services: Services, _alone: bool) -> None:
    """Schedule the first backup at once, so that a wrong folder shows today."""
    if services.settings.backup_dir:
        await services.jobs.ensure([HOUSE], BACKUP)


FEATURE = Feature(jobs=[JobHandler(BACKUP, back_up_nightly, RunsIn.TELEGRAM)], on_start=_schedule_first)
