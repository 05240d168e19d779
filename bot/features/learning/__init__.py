"""Learning in the background: when consolidation runs, what it may cost, and what the person hears of it."""

from datetime import datetime, timedelta

from bot.alerts import Alerts
from bot.chat.feature import Feature, JobHandler
from bot.chat.services import CONSOLIDATE, INDEX, Services
from bot.common.learning import BACKLOGS, STALLED_FAILURES, BudgetedModel, Unlearn, months_ago, show_learned
from bot.errors import LimitError
from bot.locales import _
from bot.queue.jobs import Job
from bot.screen import Notice
from memory import (
    SITTING_GAP,
    ErasedError,
    Memory,
    Report,
)

OVER_LIMIT_WAIT = timedelta(minutes=30)


async def consolidate(job: Job, services: Services) -> datetime | None:
    """Learn from a memory's turns once enough of them wait, or the sitting is over."""
    async with services.memories.open(job.memory_id) as memory:
        if not (latest := await memory.conversations.latest_turn()):
            return None
        now = memory.clock()
        sitting_ends = min(latest.at, now) + SITTING_GAP
        sitting_over = sitting_ends <= now or latest.at > now + SITTING_GAP
        backlog = job.kind in BACKLOGS
        if not (sitting_over or backlog or await memory.is_due()):
            return sitting_ends
        if not (backlog or await memory.is_due()) and (later := await memory.can_wait_until()):
            return later
        try:
            report = await _learn(memory, job, services, sitting_over=sitting_over)
        except ErasedError:
            return memory.clock()
        except LimitError:
            return memory.clock() + OVER_LIMIT_WAIT
        await _announce(memory, report, services, backlog=backlog)
        await services.jobs.schedule(memory.id, INDEX, memory.clock())
    if backlog or (sitting_over and not report.owed):
        return None
    return memory.clock() + SITTING_GAP if sitting_over else sitting_ends


async def index(job: Job, services: Services) -> None:
    """Embed what can wait: replies, and an imported history. Until then they are found by their words."""
    async with services.memories.open(job.memory_id) as memory:
        await memory.update_index()


async def _learn(memory: Memory, job: Job, services: Services, *, sitting_over: bool) -> Report:
    """Run consolidation, and tell the admins when it stalls or recovers."""
    alerts, counted = services.alerts, services.metrics.consolidations
    since = months_ago(memory.clock(), BACKLOGS.get(job.kind))
    try:
        report = await memory.consolidate(
            BudgetedModel(services, memory.id), sitting_over=sitting_over, backlog=job.kind in BACKLOGS, since=since
        )
    except (ErasedError, LimitError):
        raise
    except Exception:
        counted.labels("failed").inc()
        if not await alerts.watch_account() and job.failures + 1 >= STALLED_FAILURES:
            await _alert(alerts, stalled=True)
        raise
    counted.labels("skipped" if report.skipped else "done").inc()
    await alerts.watch_account()
    others_stalled = set(await services.jobs.holders(CONSOLIDATE, STALLED_FAILURES)) - {memory.id}
    if report.skipped or (report.done and not others_stalled):
        await _alert(alerts, stalled=not report.done)
    return report


async def _alert(alerts: Alerts, *, stalled: bool) -> None:
    await alerts.watch(
        "learning",
        stalled,
        lambda: _("Consolidation has stalled, so the bot is not learning. No message is lost. Run: mnemogram doctor"),
        lambda: _("Consolidation works again."),
    )


async def _announce(memory: Memory, report: Report, services: Services, *, backlog: bool) -> None:
    async with services.notifier.reach(memory) as screen:
        if screen and backlog:
            await screen.show(Notice(_("I have read your history. See what I learned with /memory.")))
        elif screen:
            await show_learned(screen, memory, report)
        for feature in services.features.all:
            if feature.after_learning:
                await feature.after_learning(memory, None if backlog else screen, services)


FEATURE = Feature(
    jobs=[*(JobHandler(name, consolidate) for name in (CONSOLIDATE, *BACKLOGS)), JobHandler(INDEX, index)],
    undo=[Unlearn],
)
