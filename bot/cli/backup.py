"""`mnemogram backup` and `mnemogram restore`. Imports are late, so that `--help` is quick."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.shell import Yes, confirm, fail, progress_bar, say, with_settings

if TYPE_CHECKING:
    from bot.settings import Settings
    from bot.storage.backups import Backups


def backup(
    path: Annotated[str, typer.Argument(help="A new file; or a folder, as in backups/, for a dated one.")],
) -> None:
    """Write a consistent copy of all data to one file, encrypted if BACKUP_PASSPHRASE is set. The bot may run."""
    place = Path(path)
    is_folder = path.endswith(os.sep) or place.is_dir()
    with_settings(lambda settings: _back_up(_backups(settings), place, is_folder))


def restore(
    path: Annotated[Path, typer.Argument(help="A backup, or a folder of them, for the newest that will do.")],
    user: Annotated[str | None, typer.Option("--user", help="Only this memory. The bot may be running.")] = None,
    yes: Yes = False,
) -> None:
    """Check a backup, then restore all memories from it, or one. Erasures, revocations and private mode stay."""
    if user is not None and not user.strip():
        raise fail("A user's name cannot be empty.")

    async def work(settings: Settings) -> None:
        backups, file = _choose_backup(_backups(settings), path, user)
        if user:
            await _restore_one(settings, backups, file, user, yes)
        else:
            await _restore_all(backups, file, yes)

    with_settings(work)


async def _back_up(backups: Backups, place: Path, is_folder: bool) -> None:
    from bot.chat.services import report_damage
    from bot.queue.jobs import Jobs
    from bot.storage.backups import holds_data
    from bot.storage.databases import in_folder
    from memory import StorageError, system_clock

    async def tell_the_bot(damaged: list[str]) -> None:
        with suppress(StorageError):  # the bot's own databases may be what is damaged
            async with in_folder(backups.data_dir) as storage:
                for memory_id in damaged:
                    await report_damage(Jobs(storage.control, system_clock), memory_id)

    if not holds_data(backups.data_dir):
        raise fail(f"There is no data in {backups.data_dir}. Check DATA_DIR.")
    await tell_the_bot([])  # a folder that only the library has used gets those databases now
    target = backups.new_path(place, system_clock()) if is_folder else place
    with progress_bar("Copying") as progress:
        missing = backups.write(target, progress)
    print(target)
    if backups.passphrase:
        say("It is encrypted with BACKUP_PASSPHRASE. `age --decrypt` opens it too.")
    if missing:
        await tell_the_bot([each.damaged_memory for each in missing if each.damaged_memory])
        causes = "\n".join(each.cause for each in missing)
        raise fail(f"The backup lacks these, which are damaged or unreadable. Keep your older backups.\n{causes}")


async def _restore_all(backups: Backups, file: Path, yes: bool) -> None:
    from bot.features.backups.restore import Plan, restore_everything
    from bot.storage.backups import dated_in, holds_data
    from memory import system_clock

    def agree(plan: Plan) -> None:
        for memory_id, source in sorted(plan.restored.items()):
            if source != file:
                say(f"The backup lacks the user {memory_id!r}, who is taken from {source}.")
        if holds_data(folder):
            count = len(plan.restored)
            confirm(f"The backup is sound. Restore {count} memories in {folder}, and lose what was said since?", yes)

    folder, beside = backups.data_dir, dated_in(file.parent)
    older = beside[beside.index(file) + 1 :] if file in beside else []
    plan, erased = await restore_everything(backups, file, older, agree, system_clock)
    count = len(plan.restored)
    print(f"Restored {count} {'memory' if count == 1 else 'memories'} to {folder}.")
    if erased:
        print(f"In {erased} of them, what was erased after the backup has been erased again.")
    if plan.kept:
        print(f"These are not in the backup, and stay as they are: {', '.join(sorted(plan.kept))}.")
    if plan.lost:
        raise fail(
            f"No backup here holds these users, who stay damaged: {', '.join(sorted(plan.lost))}. "
            "Restore each from another backup with --user, or erase them with `mnemogram forget --user USER --all`."
        )


async def _restore_one(settings: Settings, backups: Backups, file: Path, user: str, yes: bool) -> None:
    from bot.app import open_app
    from bot.features.backups.restore import restore_memory

    def agree() -> None:
        if exists:
            confirm(f"The copy is sound. Replace the memory of {user!r} with it, and lose what was said since?", yes)

    async with open_app(settings) as app:
        exists = await app.memories.exists(user)
        erased = await restore_memory(backups, file, user, agree, app.memories, app.jobs, app.inbox)
    print(f"Restored the memory of {user!r}.")
    if erased:
        print("What was erased after the backup has been erased again.")


def _backups(settings: Settings) -> Backups:
    from bot.settings import PG_DUMP, reveal
    from bot.storage.backups import Backups
    from bot.storage.scratch import start_clean

    if settings.database_url:
        raise fail(f"With DATABASE_URL the data is in PostgreSQL. {PG_DUMP}")
    start_clean(settings.data_dir)
    return Backups(settings.data_dir, reveal(settings.backup_passphrase))


def _choose_backup(backups: Backups, path: Path, user: str | None) -> tuple[Backups, Path]:
    """Finds the file to restore from. If that needs a passphrase and none is set, it asks for one."""
    from dataclasses import replace

    from bot.errors import SetupError
    from bot.storage.backups import dated_in, is_encrypted, memory_member
    from bot.storage.folder import CONTROL, prepare_folder

    prepare_folder(backups.data_dir)
    files = dated_in(path) if path.is_dir() else [path]
    if not backups.passphrase and sys.stdin.isatty() and any(map(is_encrypted, files)):
        backups = replace(backups, passphrase=typer.prompt("The backup's passphrase", hide_input=True, err=True))
    if not path.is_dir():
        return backups, path
    needed = memory_member(user) if user else CONTROL
    for file in files:
        try:
            if needed in backups.members(file):
                say(f"Using {file}.")
                return backups, file
        except SetupError as error:
            say(str(error))
    wanted = f"the user {user!r}" if user else "all the data"
    raise fail(f"No backup in {path} that can be opened holds {wanted}. Check BACKUP_PASSPHRASE, or name a file.")
