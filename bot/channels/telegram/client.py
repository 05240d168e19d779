"""aiogram's client, set up for this bot, and the errors that mean "try again later"."""

import asyncio
import json
import logging
import urllib.request
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import PRODUCTION, TelegramAPIServer
from aiogram.exceptions import (
    ClientDecodeError,
    TelegramBadRequest,
    TelegramNetworkError,
    TelegramNotFound,
    TelegramRetryAfter,
    TelegramServerError,
    TelegramUnauthorizedError,
)
from aiogram.methods import Response, TelegramMethod
from aiogram.types import User
from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError

from bot.channels.telegram.decoding import fit_to_model
from bot.errors import SetupError
from bot.settings import Settings, reveal

T = TypeVar("T")

OUTAGES = (
    TelegramNetworkError,
    TelegramServerError,
    ClientDecodeError,  # a gateway's HTML page
    OSError,
    asyncio.IncompleteReadError,
    ProxyError,
    ProxyConnectionError,
    ProxyTimeoutError,
)
UPDATE_KINDS = ["message", "edited_message", "callback_query", "stopped_message_generation"]
UPDATE_KINDS += ["chat_member", "my_chat_member"]
BAD_TOKEN = "Telegram refuses TELEGRAM_BOT_TOKEN. Copy it again from @BotFather (/mybots, then API Token)."
LONGEST_DELAY = 15

log = logging.getLogger(__name__)


class GetRawUpdates(TelegramMethod[list[dict[str, Any]]]):
    """One update that aiogram cannot decode would fail its whole batch for ever, so each is decoded apart."""

    __returning__ = list[dict[str, Any]]
    __api_method__ = "getUpdates"

    offset: int | None = None
    timeout: int
    allowed_updates: list[str] = UPDATE_KINDS


class GetRawAdministrators(TelegramMethod[list[dict[str, Any]]]):
    """Only their ids are needed, so a change in Telegram's list of rights must not hide an admin."""

    __returning__ = list[dict[str, Any]]
    __api_method__ = "getChatAdministrators"

    chat_id: int


class TolerantSession(AiohttpSession):
    """Reads as much of a reply as fits aiogram's models. A receipt can quote a kind of content that they lack."""

    def check_response(self, bot: Bot, method: TelegramMethod[T], status_code: int, content: str) -> Response[T]:
        response_type = _response_type(method.__returning__)
        try:
            return super().check_response(bot, method, status_code, content)
        except ClientDecodeError as error:
            if not (isinstance(error.data, dict) and isinstance(error.data.get("ok"), bool)):
                raise
            fitted = fit_to_model(response_type, error.data)
        return super().check_response(bot, method, status_code, json.dumps(fitted))


@cache
def _response_type(result: type) -> type[Response[Any]]:
    """Keep each of these classes. pydantic holds them weakly, and would build them again after a garbage collection."""
    return Response[result]  # type: ignore[valid-type]


def make_bot(settings: Settings) -> Bot:
    if not (token := reveal(settings.telegram_bot_token)):
        raise SetupError("TELEGRAM_BOT_TOKEN is not set. Get a token from @BotFather, and put it in .env.")
    api = TelegramAPIServer.from_base(settings.telegram_api_url) if settings.telegram_api_url else PRODUCTION
    proxy = reveal(settings.telegram_proxy)
    if not proxy and not urllib.request.proxy_bypass(urlsplit(api.base).hostname or ""):
        proxy = urllib.request.getproxies().get("https")  # aiogram ignores HTTPS_PROXY
    try:
        return Bot(token, session=TolerantSession(api=api, proxy=proxy and proxy.replace("socks5h:", "socks5:")))
    except ValueError:
        raise SetupError("TELEGRAM_PROXY or HTTPS_PROXY: write it as socks5://host:port or http://host:port.") from None


def retry_delays() -> Iterator[float]:
    delay = 0.25
    while True:
        yield delay
        delay = min(2 * delay, LONGEST_DELAY)


async def identify(bot: Bot, *, wait: bool) -> User:
    """Checks the token. With `wait`, an outage is waited out."""
    delays = retry_delays()
    while True:
        try:
            return await bot.get_me()
        except (TelegramUnauthorizedError, TelegramNotFound):
            raise SetupError(BAD_TOKEN) from None
        except TelegramBadRequest as error:  # "Logged out", after a move to a self-hosted server
            raise SetupError(f"Telegram refuses this bot ({error.message}). Check TELEGRAM_API_URL.") from None
        except (*OUTAGES, TelegramRetryAfter) as error:
            trouble = f"Cannot reach Telegram ({type(error).__name__}). Check the network, or set TELEGRAM_PROXY."
            if not wait:
                raise SetupError(trouble) from None
            log.warning("%s Still trying.", trouble)
            await asyncio.sleep(getattr(error, "retry_after", next(delays)))
