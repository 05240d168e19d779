import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bot.cli import chat, run
from bot.cli.shell import with_settings

if TYPE_CHECKING:
    from bot.settings import Settings


def start(context: typer.Context) -> None:
    """A self-hosted Telegram assistant that remembers.

    With no command: set up on first use, then run the bot if there is a token, or else chat here.
    """
    if context.invoked_subcommand:
        return

    async def has_token(settings: "Settings") -> bool:
        if sys.stdin.isatty() and not (Path(".env").exists() or settings.telegram_bot_token):  # noqa: ASYNC240
            from bot.cli.first_run import set_up

            os.environ.update(await set_up(settings))
        elif sys.stdin.isatty() and settings.monthly_budget:
            from bot.cli.first_run import complete_prices

            os.environ.update(await complete_prices(settings))
        return bool(os.environ.get("TELEGRAM_BOT_TOKEN"))

    if with_settings(has_token):
        run.run()
    else:
        chat.chat()
