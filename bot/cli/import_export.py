"""`import` and `export`."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.shell import User, existing, fail, printable, progress_bar, say, with_app

if TYPE_CHECKING:
    from bot.app import App
    from memory import ImportReport

MOST_CHOICES = 20


def import_(
    file: Annotated[
        Path | None,
        typer.Argument(help="A ChatGPT, Claude, Telegram or Mnemogram export, JSON Lines, or a folder of notes."),
    ] = None,
    user: Annotated[str | None, typer.Option(help="Whose memory. Overrides the file's own.")] = None,
    me: Annotated[str | None, typer.Option(help="The user's name or id in a Telegram export.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Erase what the user's last import stored.")] = False,
    number: Annotated[int | None, typer.Option("--id", help="With --undo: an earlier import's number.")] = None,
) -> None:
    """Store and index a history, with no call to a language model. Run it again to resume."""
    if undo and user and not file:
        with_app(lambda app: _undo(app, user, number))
    elif file and not undo and number is None:
        with_app(lambda app: _import(app, file, user, me))
    else:
        raise fail("Give either a file to import, or --undo with --user USER.")


async def _import(app: App, path: Path, user: str | None, me: str | None) -> None:
    from bot.storage.scratch import scratch_folder
    from memory import import_file

    ask_who = _ask_who if _on_terminal() else None
    with progress_bar("Storing") as progress, scratch_folder(app.settings.data_dir) as scratch:
        report = await import_file(
            path, app.memories, user=user, me=me, ask_who=ask_who, progress=progress, index=False, scratch=scratch
        )
    _print_counts(report)
    for memory_id in report.memories:
        async with app.memories.open(memory_id) as memory:
            await app.features.schedule_jobs(app.jobs, memory)
            with progress_bar("Indexing") as progress:
                await memory.update_index(progress)
    _suggest_next_steps(report)


async def _undo(app: App, user: str, number: int | None) -> None:
    from bot.common.erasure.caveats import unfinished
    from bot.common.erasure.eraser import Eraser, Import

    async with existing(app, user) as memory:
        erased = await Eraser(app).erase(memory, Import(number))
    print(" ".join(unfinished(erased)) or f"Undone. Turns and entries erased: {erased.undone:,}.")


def _on_terminal() -> bool:
    return sys.stdin.isatty()


async def _ask_who(names: Sequence[str]) -> str | None:
    choices = {str(number): name for number, name in enumerate(names[:MOST_CHOICES], 1)}
    say("Which of these people is the user? Only their words can become facts.")
    say("\n".join(f"{number:>3}  {printable(name)}" for number, name in choices.items()))
    answer = typer.prompt("A number or a name, or Enter for nobody", "", show_default=False, err=True).strip()
    return choices.get(answer, answer) or None


def _print_counts(report: ImportReport) -> None:
    from memory import Format

    counts = {"turns": report.turns, "conversations": report.conversations, "entries": report.entries}
    if report.format is Format.NOTES:
        counts = {"notes": report.conversations, "sections": report.turns}
    print(report.format)
    for name, count in counts.items():
        print(f"  stored  {count:>9,}  {name}")
    for cause, count in report.skipped.items() or [("", 0)]:
        print(f"  skipped {count:>9,}  {cause}".rstrip())
    if report.removed:
        print(f"  removed {report.removed:>9,}  notes that have left the folder")


def _suggest_next_steps(report: ImportReport) -> None:
    from bot.media.documents import first_words
    from memory import Format

    if report.first_text:
        say(f"It begins: {printable(first_words(report.first_text))}")
    for fault in report.faults:
        say(fault)
    if report.format is Format.TELEGRAM:
        nobody = "Nobody was marked as the user, so no facts will be drawn. To change that, undo it and add --me NAME."
        say(f"The user is {printable(report.me)}." if report.me else nobody)
    user = shlex.quote(report.memories[0]) if len(report.memories) == 1 else "USER"
    if report.turns and report.format not in (Format.NOTES, Format.MNEMOGRAM):
        say(f"It is searchable now. To build the profile from it: mnemogram consolidate --user {user}")
    if report.import_id:
        say(f"To take it back: mnemogram import --undo --user {user} --id {report.import_id}")


class ExportFormat(StrEnum):
    JSON = "json"
    OBSIDIAN = "obsidian"
    CSV = "csv"


def export(
    user: User,
    form: Annotated[
        ExportFormat, typer.Option("--format", case_sensitive=False, help="JSON imports back. CSV has the events only.")
    ] = ExportFormat.JSON,
    output: Annotated[
        Path | None, typer.Option(help="A file; for a vault, a folder or a .zip. Standard output by default.")
    ] = None,
) -> None:
    """Write out everything that is held about a user."""
    if form is ExportFormat.OBSIDIAN and not output and sys.stdout.isatty():
        raise fail("A vault is many files. Add --output FOLDER, or redirect the zip to a file.")
    if form is ExportFormat.JSON:
        content: bytes | dict[str, str] = with_app(lambda app: _export_json(app, user))
    elif form is ExportFormat.CSV:
        content = with_app(lambda app: _export_csv(app, user))
    else:
        content = with_app(lambda app: _export_vault(app, user))
    try:
        _write_export(content, output)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise fail(f"Cannot write {error.filename or output}: {error.strerror}. Choose another --output.") from None


async def _export_json(app: App, user: str) -> bytes:
    from bot.features.export import export_everything

    async with existing(app, user) as memory:
        return (await export_everything(memory, app)).encode()


async def _export_csv(app: App, user: str) -> bytes:
    from bot.features.export import export_events

    async with existing(app, user) as memory:
        return await export_events(memory)


async def _export_vault(app: App, user: str) -> dict[str, str]:
    from memory import export_vault

    async with existing(app, user) as memory:
        return await export_vault(memory)


def _write_export(content: bytes | dict[str, str], output: Path | None) -> None:
    from memory import write_vault, zip_vault

    if isinstance(content, dict) and output and output.suffix.lower() != ".zip":
        left_out = write_vault(content, output)
        for name in left_out:
            say(f"Left {output / name} as it is: it was written or edited by someone else.")
        say(f"Wrote {len(content) - len(left_out):,} pages to {output}.")
        return
    data = zip_vault(content) if isinstance(content, dict) else content
    if output:
        output.write_bytes(data)
        say(f"Wrote {output}.")
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
