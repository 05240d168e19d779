"""Which extras `make run` adds, and what is said when one is missing."""

import os
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bot.cli import first_run
from bot.errors import SetupError
from bot.llm import client
from bot.llm.fallback import Models
from bot.llm.providers import EMBEDDED_MODEL
from bot.settings import Settings
from scripts import run
from tests.process import without_settings

HOSTED = {"llm_model": "openai/chat"}


@pytest.fixture(autouse=True)
def nothing_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", without_settings(os.environ))


@pytest.fixture
def without_torch(monkeypatch):
    monkeypatch.setattr(client, "find_spec", lambda name: None)


@pytest.mark.parametrize(
    ("settings", "extras"),
    [
        (HOSTED, set()),
        ({"llm_model": "ollama_chat/qwen3:8b"}, set()),
        (HOSTED | {"embedding_model": "litellm:openai/small", "transcription_model": "openai/ears"}, set()),
        ({"telegram_bot_token": "123456:" + "a" * 35}, set()),  # the bot refuses to start without a model
        ({}, {"local"}),
        ({"llm_model": EMBEDDED_MODEL}, {"local"}),
        (HOSTED | {"memory_model": EMBEDDED_MODEL}, {"local"}),
        (HOSTED | {"fallback_models": EMBEDDED_MODEL}, {"local"}),
        (HOSTED | {"model_choices": f"openai/other,{EMBEDDED_MODEL}"}, {"local"}),
        (HOSTED | {"embedding_model": "intfloat/e5-small-v2"}, {"local"}),
        (HOSTED | {"transcription_model": "local/openai/whisper-small"}, {"whisper"}),
        (HOSTED | {"database_url": "postgresql://db/mnemogram"}, {"postgres"}),
    ],
)
def test_the_settings_decide_the_extras(settings, extras):
    assert run.needed_extras(Settings(**settings)) == extras


def test_a_providers_key_alone_needs_no_extra():
    os.environ["OPENAI_API_KEY"] = "sk-proj-1"
    assert run.needed_extras(Settings()) == set()


@pytest.mark.parametrize("budget", ["0", "5"])
def test_the_model_chosen_in_set_up_is_installed_before_the_start(monkeypatch, without_torch, budget):
    steps = []
    os.environ["MONTHLY_BUDGET"] = budget
    monkeypatch.setattr("bot.logs.start_logging", lambda *_: None)
    monkeypatch.setattr(first_run.signal, "signal", lambda *_: None)
    monkeypatch.setattr(run, "build", lambda environment, extras: steps.append(extras))
    monkeypatch.setattr(os, "execv", lambda command, arguments: steps.append(command.name))
    with CliRunner().isolation(input="\n\n1\nUTC\nn\n"):
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        run.main()
    assert f"LLM_MODEL={EMBEDDED_MODEL}" in Path(".env").read_text()
    assert steps == [{"local"}, "mnemogram"]


async def test_without_the_extra_the_embedded_model_names_the_cure(without_torch):
    with pytest.raises(SetupError, match=r"`make run` adds it.*'\.\[local\]'.*IMAGE_TARGET=full"):
        await Models(Settings(llm_model=EMBEDDED_MODEL)).load()
