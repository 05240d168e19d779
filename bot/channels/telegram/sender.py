"""Calls to Telegram, paced to its limits: those that must get through, and those that are only nice to have."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import TypeVar

from aiogram import Bot
from aiogram.exceptions import (
    TelegramAPIError,
    TelegramBadRequest,
    TelegramEntityTooLarge,
    TelegramForbiddenError,
    TelegramMigrateToChat,
    TelegramNotFound,
    TelegramRetryAfter,
)
from aiogram.methods import TelegramMethod
from cachetools import LRUCache

from bot.channels.telegram.client import OUTAGES, retry_delays

T = TypeVar("T")

PRIVATE_GAP = 1.0  # seconds between messages in one chat
GROUP_GAP = 3.0
OVERALL_GAP = 1 / 28
BURST = 3  # messages that may go at once after a lull
MAX_PACED_CHATS = 4096
ATTEMPT_SECONDS = 5

# Words of a refusal that mean that the bot may not send this to this chat, however it asks.
_NOT_ALLOWED = ("chat not found", "not enough rights", "user is deactivated", "_forbidden", "topic_closed")
# Words of a refusal, and the parameter without which the call may succeed.
_OPTIONAL_PARAMETERS = {
    "replied": "reply_parameters",
    "thread": "message_thread_id",
    "topic": "message_thread_id",
    "entit": "entities",
    "url": "entities",
}

log = logging.getLogger(__name__)


class RefusedError(Exception):
    """Telegram will never take this call. Its own exception is not passed on, since it holds the message."""

    def __init__(self, description: str) -> None:
        super().__init__()
        self.description = description.lower()


class NotAllowedError(RefusedError):
    """The person blocked the bot, the chat is gone, the topic is closed, or this kind of message is banned there."""


class Pacer:
    """Keeps under Telegram's limits on sending, and obeys its order to wait."""

    def __init__(self, *, enabled: bool, replicas: Callable[[], int] = lambda: 1) -> None:
        self._replicas = replicas  # they share the overall limit evenly
        self._enabled = enabled
        self._free_at: LRUCache[int | None, float] = LRUCache(MAX_PACED_CHATS)  # None is the whole bot
        self._banned_until: LRUCache[int, float] = LRUCache(MAX_PACED_CHATS)

    def ban(self, chat: int, seconds: float) -> None:
        self._banned_until[chat] = time.monotonic() + seconds

    def banned_for(self, chat: int) -> float:
        return max(0, self._banned_until.get(chat, 0) - time.monotonic())

    async def wait(self, chat: int) -> None:
        if seconds := self.banned_for(chat):
            await asyncio.sleep(seconds)
        if self._enabled:
            await asyncio.sleep(self.reserve(chat, GROUP_GAP if chat < 0 else PRIVATE_GAP))
            await asyncio.sleep(self.reserve(None, OVERALL_GAP * self._replicas()))

    def take_spare_slot(self) -> bool:
        """Takes a slot of the overall limit if one is free now, so that in a crowd previews give way to messages."""
        if not self._enabled:
            return True
        if self._free_at.get(None, 0) > time.monotonic():
            return False
        self.reserve(None, OVERALL_GAP * self._replicas())
        return True

    def reserve(self, chat: int | None, gap: float) -> float:
        """Takes the next slot, and returns how long it is until then."""
        now = time.monotonic()
        slot = max(self._free_at.get(chat, 0), now - (BURST - 1) * gap)
        self._free_at[chat] = slot + gap
        return max(0, slot - now)


class Sender:
    def __init__(self, bot: Bot, pacer: Pacer) -> None:
        self.bot = bot
        self.pacer = pacer

    async def retry_until_sent(
        self, chat: int, method: TelegramMethod[T], *, paced: bool = True, seconds: int = 60
    ) -> T | None:
        """Makes the call, waiting out any outage or flood ban. Raises `RefusedError` if Telegram will never take it.

        Returns None if the call succeeded with no result: an edit changed nothing, or the receipt cannot be read.
        """
        delays = retry_delays()
        while True:
            if paced:
                await self.pacer.wait(chat)
            try:
                return await self.bot(method, request_timeout=seconds)
            except TelegramRetryAfter as error:
                self.pacer.ban(chat, error.retry_after)
                await asyncio.sleep(error.retry_after)
            except TelegramMigrateToChat as error:
                method = method.model_copy(update={"chat_id": error.migrate_to_chat_id})
            except TelegramForbiddenError as error:
                raise NotAllowedError(error.message) from None
            except (TelegramBadRequest, TelegramNotFound, TelegramEntityTooLarge) as error:
                refusal = error.message.lower()
                if "not modified" in refusal:
                    return None
                method = _without_refused_parameter(method, refusal)
            except (*OUTAGES, TelegramAPIError) as error:
                log.warning("Telegram did not take %s (%s); trying again", method.__api_method__, type(error).__name__)
                await asyncio.sleep(next(delays))

    async def try_once(self, chat: int, method: TelegramMethod[T]) -> T | None:
        """Returns None if the call did not go through this time. Raises `RefusedError` if it never will."""
        if self.pacer.banned_for(chat):
            return None
        try:
            return await self.bot(method, request_timeout=ATTEMPT_SECONDS)
        except TelegramRetryAfter as error:
            self.pacer.ban(chat, error.retry_after)
        except (TelegramBadRequest, TelegramNotFound, TelegramForbiddenError) as error:
            raise RefusedError(error.message) from None
        except (*OUTAGES, TelegramAPIError):
            pass
        return None


def _without_refused_parameter(method: TelegramMethod[T], refusal: str) -> TelegramMethod[T]:
    """The same call without the formatting, quote or topic that Telegram objects to. Raises if it has none of those."""
    if any(words in refusal for words in _NOT_ALLOWED):
        raise NotAllowedError(refusal) from None
    for word, parameter in _OPTIONAL_PARAMETERS.items():
        if word in refusal and getattr(method, parameter, None):
            return method.model_copy(update={parameter: None})
    raise RefusedError(refusal) from None
