"""Limits and outages, of which the admins are told once, when they begin and when they end."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.accounts.usage import Ledger, Limit
from bot.errors import LimitError
from bot.llm.failures import Failure
from bot.llm.fallback import Models
from bot.locales import _, use_language
from bot.notifier import Notifier
from bot.screen import Notice
from bot.storage.flags import Flags


@dataclass(frozen=True)
class Alerts:
    ledger: Ledger
    models: Models
    flags: Flags
    notifier: Notifier

    async def spend_one(self, memory_id: str) -> None:
        """Count one request of the memory's person, or raise `LimitError` if they may make no more."""
        limit = await self.ledger.admit(memory_id)
        await self.watch_budget(limit)
        if limit:
            texts = {
                Limit.MINUTE: _("That is more messages than I may answer in a minute. Wait a little."),
                Limit.DAY: _("The daily limit is used up. I can answer again tomorrow."),
                Limit.MONTH: _("The bot has spent its budget for this month. Its owner can raise it."),
            }
            raise LimitError(texts[limit])

    async def watch_budget(self, limit: Limit | None) -> None:
        await self.watch(
            "budget",
            limit is Limit.MONTH,
            lambda: _(
                "MONTHLY_BUDGET is spent. The bot will not answer or learn until it is raised or the month ends."
            ),
            lambda: _("The bot is within its budget again."),
        )

    async def watch_account(self) -> bool:
        """Returns whether the provider's account is in trouble."""
        tried = [model for model in (self.models.chat, self.models.memory) if model.outcome]
        failing = next((model for model in tried if model.outcome != "answered"), None)

        def trouble() -> str:
            assert failing
            texts: dict[object, str] = {
                Failure.NO_CREDIT: _("The account for {model} is out of credit. Top it up."),
                Failure.QUOTA: _("The daily quota for {model} is used up. Wait, pay for more, or set FALLBACK_MODELS."),
                Failure.REGION: _("The provider of {model} blocks this server's country or address. Try a proxy."),
                Failure.BAD_KEY: _("The provider refuses the key for {model}. Check it."),
            }
            return texts[failing.outcome].format(model=failing.name)

        if tried:
            await self.watch("account", bool(failing), trouble, lambda: _("The model's account works again."))
        return bool(failing)

    async def watch(self, name: str, active: bool, began: Callable[[], str], ended: Callable[[], str]) -> None:
        """Tell the admins if the trouble of this name has begun or ended. The texts are made in each one's language."""
        mark = f"trouble.{name}"
        if await self.flags.has(mark) == active:
            return
        reached = [each async for each in self.notifier.admins()]
        if not (reached and await self.flags.put(mark, active)):
            return
        delivered = []
        for admin, screen in reached:
            with use_language(admin.language):
                delivered += await screen.show(Notice(began() if active else ended()))
        if active and not delivered:  # Telegram lets no bot write first, so they are told once they have written
            await self.flags.put(mark, False)
