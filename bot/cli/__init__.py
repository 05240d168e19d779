"""The `mnemogram` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

import os
import sys

import typer

from bot.cli import admin, backup, consolidate, forget, import_export, recall, run
from bot.tuning import tune


def build_cli() -> typer.Typer:
    cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    cli.callback(invoke_without_command=True)(run.start)
    for command in (
        run.setup,
        run.run,
        run.chat,
        import_export.import_,
        consolidate.consolidate,
        recall.recall,
        import_export.export,
        forget.forget,
        run.mcp,
        admin.token,
        admin.doctor,
        admin.users,
        backup.backup,
        backup.restore,
        admin.migrate,
    ):
        cli.command(command.__name__.rstrip("_"))(command)
    return cli


def main() -> None:
    os.umask(0o077)  # whatever is written holds people's private words
    tune()
    cli = build_cli()
    sys.exit(cli(prog_name="mnemogram"))
