import os
import re
from pathlib import Path

import pytest

from bot.environment import load_settings
from bot.errors import SetupError
from bot.llm.fallback import Models
from bot.llm.lazy_litellm import litellm
from bot.llm.providers import PROVIDERS
from bot.settings import Settings
from bot.storage import folder

ROOT = Path(__file__).parents[2]
TOKEN = "123456789:AAFake-Token_0123456789abcdefghijklm"
CLEAN = f"""TELEGRAM_BOT_TOKEN={TOKEN}
ALLOWED_USERS=42,@Ana
SYSTEM_PROMPT=Ты риелтор, цены в ${{RUB}}
OPENAI_API_KEY=sk-1
"""


@pytest.fixture(autouse=True)
def env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / ".env"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1251"),
        re.sub(r"(?m)^(\w+)=(.*)$", r"export \1 = '\2'  # a comment", CLEAN).encode(),
        f"# A comment\n\nCONTEXT_TOKENS=\nEDITOR=vim\n{CLEAN}".encode(),
    ],
)
def test_an_env_file_is_read_however_it_was_saved(env_file, content, caplog):
    env_file.write_bytes(content)
    settings = load_settings()
    assert settings.telegram_bot_token.get_secret_value() == TOKEN
    assert (settings.allowed_users, settings.context_tokens) == (("42", "ana"), 8000)
    assert settings.system_prompt == "Ты риелтор, цены в ${RUB}"
    assert os.environ["OPENAI_API_KEY"] == "sk-1"
    assert not caplog.text


@pytest.mark.parametrize(
    "given", [f'"{TOKEN}" ', f"Done at 12:30! Use this token to access the HTTP API:\n{TOKEN}\nKeep it safe."]
)
def test_the_token_is_found_in_quotes_or_in_botfathers_message(given):
    os.environ |= {"TELEGRAM_BOT_TOKEN": given, "OPENAI_API_KEY": "'sk-1'"}
    assert load_settings().telegram_bot_token.get_secret_value() == TOKEN
    assert os.environ["OPENAI_API_KEY"] == "sk-1"


def test_the_environment_wins_and_a_near_miss_or_a_stray_line_gets_a_warning(env_file, caplog):
    env_file.write_text("CONTEXT_TOKENS=2000\nALOWED_USER=42\n\nsk-pasted by mistake\n")
    os.environ["CONTEXT_TOKENS"] = "3000"
    assert load_settings().context_tokens == 3000
    assert "Did you mean ALLOWED_USERS?" in caplog.text
    assert "Line 4" in caplog.text
    assert "sk-pasted" not in caplog.text
    del os.environ["ALOWED_USER"]


@pytest.mark.parametrize(
    "line",
    [
        "TELEGRAM_BOT_TOKEN=hunter2",
        "CONTEXT_TOKENS=hunter2",
        "TIMEZONE=Mars/hunter2",
        "ALLOWED_USERS=t.me/hunter2",
        "LLM_API_BASE=hunter2",
        "SYSTEM_PROMPT=./missing.txt",
        "KNOWLEDGE_DIR=missing",
        "DATABASE_URL=mysql://me:hunter2@db/x",
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(env_file, line):
    env_file.write_text(line)
    with pytest.raises(SetupError, match=line.partition("=")[0]) as caught:
        load_settings()
    assert "hunter2" not in str(caught.value)


def test_a_folder_named_env_is_explained(env_file):
    env_file.mkdir()
    with pytest.raises(SetupError, match="is a folder"):
        load_settings()


def test_a_data_folder_that_belongs_to_root_names_the_chown_to_run(tmp_path, monkeypatch):
    def denied(dir):  # noqa: A002
        raise PermissionError(13, "Permission denied")  # tests may run as root, whom nothing is denied

    monkeypatch.setattr(folder.tempfile, "TemporaryFile", denied)
    with pytest.raises(SetupError, match=rf"chown -R \d+:\d+ {tmp_path}"):
        folder.prepare_folder(tmp_path)


@pytest.mark.parametrize("provider", PROVIDERS, ids=lambda provider: provider.name)
def test_each_providers_key_picks_a_model_that_litellm_knows(provider):
    litellm()
    os.environ[provider.variable] = "key"
    model = Models(Settings()).chat
    assert (model.name, model.prices.known, model.abilities.tools) == (provider.model, True, True)


def test_another_providers_model_is_not_given_the_main_key():
    settings = Settings(llm_model="openai/a", llm_api_key="sk-1", fallback_models="openai/b anthropic/c")
    assert [model.endpoint.key for model in Models(settings).fallbacks] == ["sk-1", None]


def test_every_setting_is_in_the_example_file():
    text = (ROOT / ".env.example").read_text()
    assert [name for name in Settings.model_fields if name.upper() not in text] == []


def test_every_setting_has_a_description():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []
