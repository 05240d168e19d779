"""What `make run` starts, inside the environment: set-up, then the extras that the settings need, then `mnemogram`."""

import os
import sys
from pathlib import Path

import typer

from bot.cli.run import set_up_if_new
from bot.cli.shell import with_settings
from bot.llm.providers import EMBEDDED_PREFIX, EMBEDDER_PREFIX, model_for_key
from bot.settings import Settings
from memory import DEFAULT_EMBEDDER
from scripts.environment import Environment, build, exit_plainly


def needed_extras(settings: Settings) -> set[str]:
    extras = set()
    if _chats_locally(settings) or _embeds_with_torch(settings):
        extras.add("local")
    if (settings.transcription_model or "").startswith(EMBEDDED_PREFIX):
        extras.add("whisper")
    if settings.database_url:
        extras.add("postgres")
    return extras


def _chats_locally(settings: Settings) -> bool:
    names = [settings.llm_model, settings.memory_model, *settings.fallback_models, *settings.model_choices]
    if any(name and name.startswith(EMBEDDED_PREFIX) for name in names):
        return True
    # With nothing set, the terminal's chat is a demo on the embedded model.
    has_provider = settings.llm_model or settings.llm_api_base or settings.llm_api_key or model_for_key()
    return not (has_provider or settings.telegram_bot_token)


def _embeds_with_torch(settings: Settings) -> bool:
    name = settings.embedding_model
    return name != DEFAULT_EMBEDDER and not name.startswith(EMBEDDER_PREFIX)


async def _extras_after_set_up(settings: Settings) -> set[str]:
    await set_up_if_new(settings)
    return needed_extras(Settings())


def main() -> None:
    extras = with_settings(_extras_after_set_up)
    folder = Path(sys.prefix).resolve()
    exit_plainly(lambda: build(Environment(folder), extras))
    command = folder / "bin" / "mnemogram"
    os.execv(command, [str(command)])


if __name__ == "__main__":
    typer.run(main)
