from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.shell import User, say, with_app

if TYPE_CHECKING:
    from bot.app import App


def mcp(user: User) -> None:
    """Serve one user's memory to another assistant, by MCP over stdio."""

    async def serve(app: App) -> None:
        from bot.channels.mcp import make_server

        server = await make_server(app, user, beside_the_bot=True)
        await server.run_stdio_async()

    with_app(serve)


def token(user: User, revoke: Annotated[bool, typer.Option("--revoke", help="Only end the old one.")] = False) -> None:
    """Print a new token for one user's memory, for MCP over HTTP. Their old one stops working."""

    async def issue(app: App) -> None:
        if await app.tokens.revoke("mcp", user) or revoke:
            say("This user's old token, if there was one, opens nothing now.")
        if not revoke:
            print(await app.tokens.issue("mcp", user))
            if not await app.access.allows(user):
                say("This user has no access to the bot now, and the token works only while they have.")

    with_app(issue)
