"""Learning on demand: the background model within its budget, its price, and the notice of what was learned."""

import asyncio
import logging
from dataclasses import dataclass
from datetime import datetime

from dateutil.relativedelta import relativedelta

from bot.accounts.usage import Limit, Purpose
from bot.chat import undo
from bot.chat.buttons import StaleError
from bot.chat.context import Chat
from bot.chat.formatting import shorten, title
from bot.chat.services import Services
from bot.chat.undo import Undo
from bot.errors import LimitError
from bot.llm.client import Model
from bot.llm.fallback import BackgroundModel
from bot.locales import _
from bot.screen import Notice, Screen
from memory import (
    Estimate,
    Memory,
    MnemogramError,
    ModelRequest,
    Report,
    Role,
    State,
)

RECENT_MONTHS = 6
BACKLOGS = {"backlog": None, "recent-backlog": RECENT_MONTHS}  # jobs that a person starts, and how far back they go
STALLED_FAILURES = 3  # failures in a row
CATCH_UP_SECONDS = 25  # someone is waiting
ANSWER_SHARE = 0.15  # of a consolidation call's tokens, for its price

log = logging.getLogger(__name__)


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
            await show_learned(screen, memory, report)


async def show_learned(screen: Screen, memory: Memory, report: Report) -> None:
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
