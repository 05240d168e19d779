import asyncio
import os
import pty
import stat

import pytest
from typer.testing import CliRunner

from bot import environment
from bot.cli import first_run
from tests.process import COMMAND, START_SECONDS, environment_for


async def test_on_a_terminal_it_asks_checks_writes_a_private_file_and_starts(tmp_path, telegram, provider, ana):
    provider.key = "sk-proj-right"
    ours, theirs = pty.openpty()
    variables = environment_for({"telegram_api_url": telegram.url, "llm_api_base": provider.url})
    process = await asyncio.create_subprocess_exec(
        *COMMAND, cwd=tmp_path, env=variables, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    os.close(theirs)
    screen, transcript = asyncio.StreamReader(), b""
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(screen), os.fdopen(ours, "rb", 0)
    )

    async def at(prompt, typed=None):
        nonlocal transcript
        transcript += await asyncio.wait_for(screen.readuntil(prompt.encode()), START_SECONDS)
        if typed:
            os.write(ours, f"{typed}\n".encode())

    try:
        await at("instead): ", "123456:wrong")
        await at("instead): ", f"'{telegram.token}'")
        await at("have none): ", "sk-proj-wrong")
        await at("have none): ", "sk-proj-right")
        await at("[UTC]: ", "Qwzxland")
        await at("[UTC]: ", "Лиссабон")
        await at("[Y/n]: ", "y")
        await at("without it:\r\n\r\n")
        passphrase = (await screen.readline()).decode().strip()
        await at("?start=")
        secret = (await screen.readline()).decode().strip()
        assert "remembers" in (await ana.ask(f"/start {secret}")).text
        assert (await ana.ask("Hello")).text == "OK."
    finally:
        process.kill()
        await process.wait()
    assert transcript.count(b"That did not work") == 2
    assert b"sk-proj-right" not in transcript
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    assert f"TELEGRAM_BOT_TOKEN={telegram.token}\n" in (tmp_path / ".env").read_text()
    assert (tmp_path / ".env").read_text().splitlines()[1:] == [
        "LLM_MODEL=openai/gpt-6-luna",
        "OPENAI_API_KEY=sk-proj-right",
        "TRANSCRIPTION_MODEL=openai/gpt-transcribe",
        "TIMEZONE=Europe/Lisbon",
        "BACKUP_DIR=backups",
        f"BACKUP_PASSPHRASE={passphrase}",
    ]


@pytest.fixture
def run_again(tmp_path, monkeypatch):
    """Returns the settings that were saved, and where the key was tried."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(first_run.signal, "signal", lambda *_: None)
    tried = []

    async def probe(model, charge):
        tried.append((model.name, model.endpoint.base, model.endpoint.key))

    monkeypatch.setattr(first_run, "probe", probe)

    async def run(before, *typed):
        (tmp_path / ".env").write_text(before)
        with CliRunner().isolation(input="".join(f"{line}\n" for line in typed)):
            await first_run.set_up(environment.load_settings(), again=True)
        return environment.read(), tried

    return run


async def test_run_again_it_keeps_what_is_skipped_and_the_model_of_an_owner_with_only_a_key(run_again, tmp_path):
    saved, tried = await run_again(
        "# Mine\nANTHROPIC_API_KEY=sk-ant-1\nTIMEZONE=Europe/Kyiv\nHAND_OFF=true", "", "", "", "n"
    )
    assert (saved, tried) == ({"ANTHROPIC_API_KEY": "sk-ant-1", "HAND_OFF": "true", "TIMEZONE": "Europe/Kyiv"}, [])
    assert (tmp_path / ".env").read_text().startswith("# Mine\n")


async def test_a_new_providers_key_leaves_the_old_address_and_key_behind(run_again):
    before = "LLM_MODEL=openai/mine\nLLM_API_BASE=http://127.0.0.1:1\nLLM_API_KEY=old\n"
    saved, tried = await run_again(before, "", "n", "AQ.new", "+2", "n")
    model = "gemini/gemini-flash-lite-latest"
    assert saved == {"LLM_MODEL": model, "GEMINI_API_KEY": "AQ.new", "TIMEZONE": "Etc/GMT-2"}
    assert tried == [(model, None, "AQ.new")]


async def test_with_a_budget_it_asks_for_an_unknown_price(run_again):
    saved, _ = await run_again("LLM_MODEL=mistral/new\nMONTHLY_BUDGET=5\n", "", "", "cheap", "$0.5, $2", "", "n")
    assert saved["MODEL_PRICES"] == "mistral/new=0.5/2"


async def test_any_server_with_openais_api_can_be_chosen(run_again):
    saved, tried = await run_again("", "", "", "3", "http://127.0.0.1:1/v1", "mine", "secret", "", "n")
    assert tried == [("openai/mine", "http://127.0.0.1:1/v1", "secret")]
    assert (saved["LLM_MODEL"], saved["LLM_API_BASE"], saved["LLM_API_KEY"]) == tried[0]
