"""Learning in the background: when consolidation runs, what it may cost, and what the person hears of it."""

import asyncio
import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta

from bot.accounts.usage import Limit, Purpose
from bot.alerts import Alerts
from bot.chat import undo
from bot.chat.buttons import StaleError
from bot.chat.context import Chat
from bot.chat.feature import Feature, JobHandler
from bot.chat.formatting import shorten, title
from bot.chat.services import CONSOLIDATE, INDEX, Services
from bot.chat.undo import Undo
from bot.errors import LimitError
from bot.llm.client import Model
from bot.llm.fallback import BackgroundModel
from bot.locales import _
from bot.queue.jobs import Job
from bot.screen import Notice, Screen
from memory import (
    SITTING_GAP,
    ErasedError,
    Estimate,
    Memory,
    MnemogramError,
    ModelRequest,
    Report,
    Role,
    State,
)

log = logging.getLogger(__name__)

RECENT_MONTHS = 6
BACKLOGS = {"backlog": None, "recent-backlog": RECENT_MONTHS}  # jobs that a person starts, and how far back they go
STALLED_FAILURES = 3  # failures in a row
OVER_LIMIT_WAIT = timedelta(minutes=30)
CATCH_UP_SECONDS = 25  # someone is waiting
ANSWER_SHARE = 0.15  # of a consolidation call's tokens, for its price


@dataclass(frozen=True)
class BudgetedModel:
    """The background model, charged to one memory. The limits are checked before every call: a backlog makes many."""

    services: Services
    memory_id: str
    own_limit: bool = True  # whether the person's daily limit holds, beside the bot's budget

    @property
    def is_small(self) -> bool:
        return self.services.models.memory.is_small

    async def complete(self, request: ModelRequest) -> str:
        ledger = self.services.ledger
        limit = await ledger.exhausted(self.memory_id)
        await self.services.alerts.watch_budget(limit)
        if limit is Limit.MONTH or (limit and self.own_limit):
            raise LimitError("MONTHLY_BUDGET or DAILY_TOKENS is used up. What is left waits; raise it to go on now.")
        charge = ledger.account(self.memory_id, Purpose.MEMORY)
        return await BackgroundModel(self.services.models.memory, charge).complete(request)


def months_ago(now: datetime, months: int | None) -> datetime | None:
    return now - relativedelta(months=months) if months else None


def price(model: Model, estimate: Estimate) -> str:
    if not model.prices.known:
        return _("price unknown")
    written = int(estimate.tokens * ANSWER_SHARE)
    return f"${model.prices.of(estimate.tokens - written, written):,.2f}"


async def catch_up(memory: Memory, services: Services, *, upkeep: bool = True) -> None:
    """Learn from pending turns now, for someone who is about to read the memory. What fails is left to the job."""
    if not await memory.conversations.count(State.PENDING, Role.USER):
        return
    try:
        async with asyncio.timeout(CATCH_UP_SECONDS):
            report = await memory.consolidate(BudgetedModel(services, memory.id), upkeep=upkeep)
    except (TimeoutError, MnemogramError) as error:
        log.warning("Could not catch up with pending turns: %s", type(error).__name__)
        return
    async with services.notifier.reach(memory) as screen:
        if screen:
            await _show_learned(screen, memory, report)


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
            await _show_learned(screen, memory, report)
        for feature in services.features.all:
            if feature.after_learning:
                await feature.after_learning(memory, None if backlog else screen, services)


async def _show_learned(screen: Screen, memory: Memory, report: Report) -> None:
    if not (report.learned and (await memory.state.preferences()).notices):
        return
    lines = [f"• {title(memory, entry)}: {shorten(entry.value or _('no longer true'))}" for entry in report.learned]
    step = Unlearn(first=report.learned[0].id, last=report.learned[-1].id)
    button = await undo.offer_in_slot(memory, step, f"learned{step.first}")
    await screen.show(Notice("\n".join([_("I have just learned:"), *lines]), ((button,),), quiet=True))


class Unlearn(Undo):
    """Takes back the entries that one consolidation made, unless they have changed again since."""

    first: int
    last: int

    async def run(self, chat: Chat) -> None:
        async with chat.memory.transaction():
            earlier = await chat.memory.facts.before(self.first, self.last)
            for entry in earlier:
                await chat.memory.correct(entry, entry.value)
        if not earlier:
            raise StaleError
        await chat.say(_("Undone."), in_place=True)


FEATURE = Feature(
    jobs=[*(JobHandler(name, consolidate) for name in (CONSOLIDATE, *BACKLOGS)), JobHandler(INDEX, index)],
    undo=[Unlearn],
)
