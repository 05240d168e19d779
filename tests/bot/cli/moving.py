"""The import and export commands, run in this process."""

import typer
from typer.testing import CliRunner

from bot.cli.import_export import export, import_
from tests.memory.import_export.samples import HashEmbedder


def commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr("bot.app._embedder", lambda *_: HashEmbedder())
    monkeypatch.setattr("bot.logs.start_logging", lambda *_: None)  # it would keep the runner's stream
    cli = typer.Typer()
    cli.command("import")(import_)
    cli.command("export")(export)
    return lambda *words, **options: CliRunner().invoke(cli, list(map(str, words)), **options)
