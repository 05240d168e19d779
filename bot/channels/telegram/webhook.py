"""Updates pushed by Telegram. The answer is 200 only once an update is in the inbox."""

import asyncio
import hashlib
import hmac
import json
import logging
from urllib.parse import unquote, urlsplit

from aiogram.methods import SetWebhook
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from bot.app import App
from bot.channels.telegram.client import UPDATE_KINDS
from bot.channels.telegram.intake import Intake
from bot.channels.telegram.sender import RefusedError, Sender
from bot.errors import SetupError
from bot.settings import reveal
from memory import StorageError

BODY_BYTES = 1024 * 1024
STORE_SECONDS = 20

log = logging.getLogger(__name__)


class Webhook:
    def __init__(self, app: App, sender: Sender, intake: Intake, url: str) -> None:
        self._app = app
        self._sender = sender
        self._intake = intake
        self._url = url
        self.path = unquote(urlsplit(url).path) or "/"
        # Without a setting it is derived from the token, so that replicas agree on it.
        derived = hashlib.sha256(f"webhook {sender.bot.token}".encode()).hexdigest()
        self._secret = reveal(app.settings.webhook_secret) or derived

    async def is_healthy(self) -> bool:
        try:
            await self._app.inbox.count(set_aside=True)
        except StorageError:
            return False
        return True

    async def run(self) -> None:
        """The webhook stays registered when the bot stops, so that Telegram keeps what comes meanwhile."""
        try:
            method = SetWebhook(url=self._url, secret_token=self._secret, allowed_updates=UPDATE_KINDS)
            await self._sender.retry_until_sent(0, method, paced=False)
        except RefusedError as refusal:
            raise SetupError(
                f"Telegram refuses WEBHOOK_URL ({refusal.description}). It must be public HTTPS."
            ) from None
        await asyncio.Event().wait()

    async def receive(self, request: Request) -> Response:
        given = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        if not hmac.compare_digest(given.encode(), self._secret.encode()):
            return Response(status_code=403)
        body = b""
        try:
            async for chunk in request.stream():
                if len(body := body + chunk) > BODY_BYTES:
                    return Response(status_code=413)
            update = json.loads(body)
        except (ValueError, RecursionError, ClientDisconnect):
            return Response(status_code=400)
        try:
            async with asyncio.timeout(STORE_SECONDS):
                await self._intake.take([update])
        except (StorageError, TimeoutError) as error:
            log.error("Cannot store an update, so Telegram will send it again", exc_info=error)
            return Response(status_code=503)
        return Response()
