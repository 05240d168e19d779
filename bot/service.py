"""The running Telegram bot: starts its parts in order, and drains them on the way out."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager

from bot import background, startup, tuning
from bot.app import App
from bot.channels.telegram.channel import TelegramChannel
from bot.channels.telegram.client import identify, make_bot
from bot.channels.telegram.intake import Intake
from bot.channels.telegram.polling import Poller
from bot.channels.telegram.sender import Pacer, Sender
from bot.errors import SetupError
from bot.llm.providers import EMBEDDED_MODEL
from bot.queue.jobs import Worker
from bot.queue.lanes import FAILURE_STRIKES, MOST_STRIKES, Lanes
from bot.storage.flags import COPYING
from memory import StorageError

DRAIN_SECONDS = 6  # of the ten that Docker allows
REJOIN_SECONDS = 2

log = logging.getLogger(__name__)


async def run_bot(app: App) -> None:
    """Until cancelled. Answers that are under way then get a few seconds; the rest wait in the inbox."""
    async with AsyncExitStack() as stack:
        bot = make_bot(app.settings)
        stack.push_async_callback(bot.session.close)
        if not app.models.configured:
            raise SetupError(
                "There is no model. Set a provider's key (such as OPENAI_API_KEY) or LLM_MODEL. To try the bot "
                f"without a key, set LLM_MODEL={EMBEDDED_MODEL} (English only, 4 GB of memory, slow)."
            )
        settings, peers = app.settings, app.storage.peers
        alone = await stack.enter_async_context(peers.alone())
        if not alone and not (settings.database_url and settings.webhook_url):
            raise SetupError(
                f"Mnemogram is already running on {'this database' if settings.database_url else settings.data_dir}, "
                "and two would answer every message twice. Stop that one, or give this one its own data and token. "
                "Replicas need both DATABASE_URL and WEBHOOK_URL."
            )
        if await app.flags.has(COPYING):
            raise SetupError("This data is a copy that is not finished. Run `mnemogram migrate` again, as before.")
        await _serve(app, Sender(bot, Pacer(enabled=settings.telegram_pacing, replicas=lambda: peers.count)), alone)


async def _serve(app: App, sender: Sender, alone: bool) -> None:
    me = await identify(sender.bot, wait=True)
    await startup.get_ready(app)
    await startup.probe_once(app)
    app.notifier.channel = channel = TelegramChannel(app, sender, me)
    await app.inbox.restore_aside(MOST_STRIKES - FAILURE_STRIKES)
    for feature in app.features.all:
        if feature.on_start:
            await feature.on_start(app, alone)
    if alone and (secret := await app.access.first_invitation()):  # printed, not logged: the log holds no secret
        print(
            f"Nobody has access yet. Open this link to become the admin:\n{channel.invitation_link(secret)}",
            flush=True,
        )
    tuning.settle()
    log.info("@%s is running, on %s", me.username, app.models.chat.name)
    receivers = _receivers(app, sender, Intake(app, sender, me))
    async with (
        _running(app.inbox.keep_scrubbed()),  # it ends last, after the answers that are drained
        _running(_work(app, channel), *receivers, background.keep_up(app), channel.publish_menu()) as tasks,
    ):
        for ended in (await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION))[0]:
            ended.result()


async def _work(app: App, channel: TelegramChannel) -> None:
    """Answers and runs jobs. All work under one lease has ended before the next begins."""
    peers, worker = app.storage.peers, Worker(app.jobs, background.handlers(app, in_telegram=True))
    while True:
        lanes = Lanes(app.inbox, peers, channel.serve, channel.give_up, channel.is_stale)
        app.workers = (lanes, worker)
        try:
            async with peers.hold_lease(lanes.wake) as lost, _running(lanes.run(), worker.run()) as tasks:
                try:
                    for ended in (await asyncio.wait([lost, *tasks], return_when=asyncio.FIRST_COMPLETED))[0]:
                        ended.result()
                finally:
                    await lanes.close(0 if lost.done() else DRAIN_SECONDS)
            log.warning("This replica lost touch with the database, and gave up the work that it had")
        except StorageError as error:
            log.error("Waiting for the database", exc_info=error)
            await asyncio.sleep(REJOIN_SECONDS)


@asynccontextmanager
async def _running(*parts: Coroutine[object, object, None]) -> AsyncIterator[list[asyncio.Task[None]]]:
    tasks = [asyncio.create_task(part) for part in parts]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _receivers(app: App, sender: Sender, intake: Intake) -> list[Coroutine[object, object, None]]:
    settings = app.settings
    if not settings.port:
        return [Poller(sender.bot, intake).run()]
    # Imported late: a bot that serves no port should not pay for a web server.
    from starlette.routing import Route

    from bot.channels.http import serve_http
    from bot.channels.telegram.webhook import Webhook

    source = Webhook(app, sender, intake, settings.webhook_url) if settings.webhook_url else Poller(sender.bot, intake)
    routes = [Route(source.path, source.receive, methods=["POST"])] if isinstance(source, Webhook) else []
    if settings.mcp_http:
        from bot.channels import mcp

        routes.append(Route(mcp.PATH, mcp.McpEndpoint(app)))
    return [serve_http(app, settings.port, source.is_healthy, routes), source.run()]
