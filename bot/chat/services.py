"""What a handler may use, beside the chat that it serves. `bot/app.py` builds it."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

from bot.accounts.access import Access
from bot.accounts.groups import Groups
from bot.accounts.tokens import Tokens
from bot.accounts.usage import Ledger
from bot.alerts import Alerts
from bot.chat.quotes import Quotes
from bot.llm.fallback import Models
from bot.metrics import Metrics
from bot.notifier import Notifier
from bot.queue.inbox import Inbox
from bot.queue.jobs import Jobs
from bot.settings import Settings
from bot.storage.databases import Storage
from bot.storage.flags import Flags
from bot.storage.relays import Relays
from memory import SITTING_GAP, Clock, Memories, Memory

if TYPE_CHECKING:
    from bot.chat.feature import Features

T = TypeVar("T")

# Jobs that any part of the bot may schedule. The features `learning` and `damage` run them.
CONSOLIDATE = "consolidate"
INDEX = "index"
DAMAGE = "damage"
HAS_PRIVATE = "private"  # a job that nothing runs: it lets a restart find private turns without opening every memory


@dataclass(kw_only=True)
class Services:
    settings: Settings
    clock: Clock
    features: "Features"
    memories: Memories  # opens anyone's memory
    models: Models  # the chat models, and the model for background work
    jobs: Jobs  # schedules work for later
    notifier: Notifier  # writes first, to a person or to the admins
    alerts: Alerts  # checks a person's limits, and tells the admins of trouble
    ledger: Ledger  # what each memory has spent
    access: Access
    groups: Groups
    tokens: Tokens  # invitations and MCP tokens
    relays: Relays  # which message in an admin's chat belongs to which client
    flags: Flags
    inbox: Inbox
    metrics: Metrics
    storage: Storage
    quotes: Quotes = field(default_factory=Quotes)  # what recent messages replied to
    resources: list[object] = field(default_factory=list)  # what the features' `resource` hooks opened

    def resource(self, kind: type[T]) -> T:
        return next(each for each in self.resources if isinstance(each, kind))

    async def schedule_consolidation(self, memory: Memory) -> None:
        """Have the memory learn now if enough messages wait, and otherwise when the sitting ends."""
        delay = timedelta() if await memory.is_due() else SITTING_GAP
        await self.jobs.schedule_by(memory.id, CONSOLIDATE, memory.clock() + delay)


async def report_damage(jobs: Jobs, memory_id: str) -> None:
    await jobs.ensure([memory_id], DAMAGE)
