from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.shell import User, existing, fail, say, with_app

if TYPE_CHECKING:
    from bot.app import App


class Form(StrEnum):
    JSON = "json"
    OBSIDIAN = "obsidian"
    CSV = "csv"


def export(
    user: User,
    form: Annotated[
        Form, typer.Option("--format", case_sensitive=False, help="JSON imports back. CSV has the events only.")
    ] = Form.JSON,
    output: Annotated[
        Path | None, typer.Option(help="A file; for a vault, a folder or a .zip. Standard output by default.")
    ] = None,
) -> None:
    """Write out everything that is held about a user."""
    if form is Form.OBSIDIAN and not output and sys.stdout.isatty():
        raise fail("A vault is many files. Add --output FOLDER, or redirect the zip to a file.")
    if form is Form.JSON:
        content: bytes | dict[str, str] = with_app(lambda app: _json(app, user))
    elif form is Form.CSV:
        content = with_app(lambda app: _csv(app, user))
    else:
        content = with_app(lambda app: _vault(app, user))
    try:
        _write(content, output)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise fail(f"Cannot write {error.filename or output}: {error.strerror}. Choose another --output.") from None


async def _json(app: App, user: str) -> bytes:
    from bot.features.export import export_everything

    async with existing(app, user) as memory:
        return (await export_everything(memory, app)).encode()


async def _csv(app: App, user: str) -> bytes:
    from bot.features.export import export_events

    async with existing(app, user) as memory:
        return await export_events(memory)


async def _vault(app: App, user: str) -> dict[str, str]:
    from memory import export_vault

    async with existing(app, user) as memory:
        return await export_vault(memory)


def _write(content: bytes | dict[str, str], output: Path | None) -> None:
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
