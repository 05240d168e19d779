"""The commands that start the assistant: in Telegram, in the terminal, or over MCP, and their set-up."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bot.cli.shell import User, say, with_app, with_settings

if TYPE_CHECKING:
    from bot.app import App
    from bot.settings import Settings

EXIT_SECONDS = 9  # Docker kills after ten


def start(context: typer.Context) -> None:
    """A self-hosted Telegram assistant that remembers.

    With no command: set up on first use, then run the bot if there is a token, or else chat here.
    """
    if context.invoked_subcommand:
        return

    async def has_token(settings: Settings) -> bool:
        was_new = await set_up_if_new(settings)
        if not was_new and sys.stdin.isatty() and settings.monthly_budget:
            from bot.cli.first_run import complete_prices

            os.environ.update(await complete_prices(settings))
        return bool(os.environ.get("TELEGRAM_BOT_TOKEN"))

    if with_settings(has_token):
        run()
    else:
        chat()


async def set_up_if_new(settings: Settings) -> bool:
    """Ask the first run's questions, if there is a terminal and nothing is set up. Return whether they were asked."""
    if not sys.stdin.isatty() or Path(".env").exists() or settings.telegram_bot_token:  # noqa: ASYNC240
        return False
    from bot.cli.first_run import set_up

    os.environ.update(await set_up(settings))
    return True


def setup() -> None:
    """Ask the first run's questions again: the bot's token, the model and its key, the time zone, backups."""
    from bot.cli.first_run import set_up

    with_settings(lambda settings: set_up(settings, again=True))
    say("A running bot takes the new settings when it is restarted.")


def run() -> None:
    """Run the Telegram bot."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # nothing is under way yet
    with_app(_run)


async def _run(app: App) -> None:
    import asyncio
    import contextlib
    import threading

    from bot.service import run_bot

    running = asyncio.create_task(run_bot(app))

    def stop() -> None:
        if not running.cancelling():
            running.cancel()
            # A thread that is loading a model cannot be cancelled. All that matters is on disk already.
            deadline = threading.Timer(EXIT_SECONDS, os._exit, [0])
            deadline.daemon = True
            deadline.start()

    for each in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(each, stop)
    with contextlib.suppress(asyncio.CancelledError):
        await running


def chat(user: User = "me") -> None:
    """Talk in the terminal, with the same memory and commands. Reads piped lines too."""
    with_app(lambda app: _chat(app, user))


async def _chat(app: App, user: str) -> None:
    from bot import startup
    from bot.channels.terminal import Terminal

    await startup.get_ready(app)
    if not app.models.configured:
        say(f"No provider key was found, so this is a demo on {app.models.chat.name}: English only, and slow.")
    await Terminal(app, user).run()


def mcp(user: User) -> None:
    """Serve one user's memory to another assistant, by MCP over stdio."""

    async def serve(app: App) -> None:
        from bot.channels.mcp import make_server

        server = await make_server(app, user, beside_the_bot=True)
        await server.run_stdio_async()

    with_app(serve)
