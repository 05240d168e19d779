"""Long polling that confirms an update only once it is in the inbox."""

import asyncio
import logging
import time
from contextlib import suppress

from aiogram import Bot
from aiogram.exceptions import TelegramAPIError, TelegramConflictError, TelegramRetryAfter, TelegramUnauthorizedError

from bot.channels.telegram.client import BAD_TOKEN, OUTAGES, GetRawUpdates, retry_delays
from bot.channels.telegram.intake import Intake
from bot.errors import SetupError
from memory import StorageError

POLL_SECONDS = 25
STALLED_SECONDS = 2 * POLL_SECONDS + 10
CONFLICTS = 4  # within STALLED_SECONDS; fewer may be an old process on its way out

log = logging.getLogger(__name__)


class Poller:
    def __init__(self, bot: Bot, intake: Intake) -> None:
        self._bot = bot
        self._intake = intake
        self._polled_at = time.monotonic()
        self._conflicts: list[float] = []

    async def is_healthy(self) -> bool:
        return time.monotonic() - self._polled_at < STALLED_SECONDS

    async def run(self) -> None:
        """Until cancelled, or until the owner must step in."""
        offset, delays = None, retry_delays()
        while True:
            try:
                poll = GetRawUpdates(offset=offset, timeout=POLL_SECONDS)
                updates = await self._bot(poll, request_timeout=POLL_SECONDS + 10)
                await self._intake.take(updates)
            except TelegramUnauthorizedError:
                raise SetupError(BAD_TOKEN) from None
            except TelegramConflictError as error:
                await self._on_conflict(error.message)
            except TelegramRetryAfter as error:
                await asyncio.sleep(error.retry_after)
            except StorageError as error:
                log.error("Cannot store updates, so Telegram keeps them", exc_info=error)
            except (*OUTAGES, TelegramAPIError) as error:
                log.warning("Cannot reach Telegram (%s); trying again", type(error).__name__)
            else:
                # An old offset is not kept: after a quiet week Telegram starts its ids anew, perhaps lower.
                offset = max((update["update_id"] + 1 for update in updates), default=None)
                self._polled_at, delays = time.monotonic(), retry_delays()
                continue
            await asyncio.sleep(next(delays))

    async def _on_conflict(self, description: str) -> None:
        now = time.monotonic()
        self._conflicts = [*(at for at in self._conflicts if now - at < STALLED_SECONDS), now]
        if len(self._conflicts) >= CONFLICTS:
            raise SetupError("Another program is receiving this bot's updates. Stop it, or give each its own token.")
        if "webhook" in description.lower():
            log.info("Removing the bot's webhook, in order to poll. Waiting updates are kept")
            with suppress(*OUTAGES, TelegramAPIError):
                await self._bot.delete_webhook(drop_pending_updates=False)
