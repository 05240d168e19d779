"""The owner's commands: checking the installation, users and their tokens, and moving to another database."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.shell import User, fail, printable, progress_bar, say, with_app, with_settings

if TYPE_CHECKING:
    from bot.app import App
    from bot.settings import Settings


def doctor() -> None:
    """Try the token, the models and each feature; check the disk and the data. Exits 2 if anything needs mending."""
    if not with_app(_examine):
        raise typer.Exit(2)


async def _examine(app: App) -> bool:
    from bot.doctor import checks
    from memory import MnemogramError

    well = True
    async for subject, check in checks(app):
        try:
            finding = await check
            label, text = ("ok", finding) if isinstance(finding, str) else (finding.label, finding.text)
            print(f"{label:6}{subject}: {text}", flush=True)
        except MnemogramError as error:
            print(f"FAIL  {subject}: {error}", flush=True)
            well = False
    return well


def users() -> None:
    """List who has access or a memory, and what they have spent this month."""
    with_app(_users)


async def _users(app: App) -> None:
    from bot.accounts.access import Rank
    from bot.common.knowledge import memories_of_people

    known = dict.fromkeys(await memories_of_people(app.memories), ("none", ""))
    for member in await app.access.members():
        known[str(member.id)] = ("none" if member.rank is Rank.STRANGER else member.rank, member.name)
    for group in await app.groups.all():
        known[group.memory_id] = ("none" if group.revoked else "group", group.title)
    print(f"{'USER':<16} {'ACCESS':<7} {'TOKENS':>12} {'COST':>10}  NAME")
    for user, (access, name) in known.items():
        spent = (await app.ledger.this_month(user)).total
        print(f"{user:<16} {access:<7} {spent.tokens:>12,} {f'${spent.cost:,.4f}':>10}  {printable(name)}".rstrip())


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


class Target(StrEnum):
    POSTGRESQL = "postgresql"
    SQLITE = "sqlite"


def migrate(
    to: Annotated[Target, typer.Option(case_sensitive=False, help="Where the data goes.")] = Target.POSTGRESQL,
) -> None:
    """Copy DATA_DIR into DATABASE_URL, or back, and verify the copy. Stop the bot first. Run it again to resume."""
    with_settings(lambda settings: _migrate(settings, to))


async def _migrate(settings: Settings, to: Target) -> None:
    if not settings.database_url:
        raise fail("Set DATABASE_URL to the PostgreSQL database, as postgresql://user:password@host/database.")
    from bot.storage.backups import holds_data
    from bot.storage.databases import in_folder, on_server
    from bot.storage.migrate import copy

    if to is Target.POSTGRESQL and not holds_data(settings.data_dir):
        raise fail(f"There is no data in {settings.data_dir}. Check DATA_DIR.")
    async with (
        on_server(settings.database_url.get_secret_value()) as server,
        in_folder(settings.data_dir) as folder,
        server.peers.alone() as server_is_quiet,
        folder.peers.alone() as folder_is_quiet,
    ):
        if not (server_is_quiet and folder_is_quiet):
            raise fail("The bot is running. Stop it first: Telegram keeps new messages for a day.")
        source, target = (folder, server) if to is Target.POSTGRESQL else (server, folder)
        with progress_bar("Memories") as progress:
            copied = await copy(source, target, progress)
    print(f"Verified {copied.memories:,} memories: {copied.rows:,} rows copied, {copied.found:,} there already.")
    step = "Start the bot with DATABASE_URL set" if to is Target.POSTGRESQL else "Remove DATABASE_URL and start the bot"
    say(f"{step}. The source is unchanged, and /forget will not reach it: delete it when you are content.")
