"""Finds a wrong setting at the start, rather than in someone's conversation."""

import asyncio
import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import suppress

from bot.accounts.usage import HOUSE, Purpose
from bot.app import App
from bot.errors import MissingExtraError, SetupError
from bot.llm.abilities import SAMPLE_TOKENS
from bot.llm.client import Charge, Model
from bot.llm.failures import ABOUT_THE_SETUP, Failure, ModelError
from bot.llm.fallback import plainly
from bot.llm.lazy_litellm import listing
from bot.llm.messages import Message, Reply
from bot.llm.providers import EMBEDDED_PREFIX, EMBEDDER_PREFIX
from bot.llm.search import providers
from bot.media.speech import has_whisper
from bot.settings import Settings
from memory import EmbedderError, count_tokens

PROBE_SECONDS = 20
ROOM_BESIDE_PERSONA = 400

log = logging.getLogger(__name__)


async def get_ready(app: App) -> None:
    """Loads what a first answer would otherwise wait for."""
    await asyncio.gather(app.models.load(), app.embedder.load())
    with suppress(EmbedderError):  # a hosted one may be down, and chat then goes by words
        await app.memories.warm_up()
    settings = app.settings
    if (persona := count_tokens(settings.system_prompt)) > settings.context_tokens - ROOM_BESIDE_PERSONA:
        raise SetupError(
            f"SYSTEM_PROMPT takes {persona} tokens, and leaves no room. Shorten it or raise CONTEXT_TOKENS."
        )
    check_search_provider(settings)
    app.models.check_prices()
    if app.models.memory.is_small and settings.memory_events is None:
        log.info("%s is small, so it is asked for facts and not for events", app.models.memory.name)
    for warning in setting_warnings(app):
        log.warning("%s", warning)


def check_search_provider(settings: Settings) -> None:
    name = settings.search_provider
    if name and name not in providers():
        raise SetupError(f"SEARCH_PROVIDER: there is no {name}. Give one of: {', '.join(providers())}.")
    if name == "searxng" and not (settings.search_api_base or os.environ.get("SEARXNG_API_BASE")):
        raise SetupError("SEARCH_PROVIDER: searxng needs SEARCH_API_BASE, the address of your instance.")


def setting_warnings(app: App) -> Iterator[str]:
    """Settings that have no effect, or soon will have none. The models must be loaded."""
    settings, models = app.settings, app.models
    for name, (needed, value) in _needs(settings).items():
        if getattr(settings, name.lower()) and not value:
            yield f"{name} has no effect without {needed}"
    if settings.backup_dir and settings.backup_dir.resolve().is_relative_to(settings.data_dir.resolve()):
        yield "BACKUP_DIR is inside DATA_DIR, so the backups would be lost with the data. Choose another disk"
    if (settings.transcription_model or "").startswith(EMBEDDED_PREFIX) and not has_whisper():
        yield str(MissingExtraError("A local TRANSCRIPTION_MODEL", "whisper"))
    if settings.llm_price and all(model.hosting.is_local for model in models.all()):
        yield "LLM_PRICE has no effect: a local model costs nothing"
    if settings.search_provider and settings.web_search:
        yield "WEB_SEARCH has no effect beside SEARCH_PROVIDER"
    for model in dict.fromkeys([*models.choices, *models.fallbacks]):
        able = model.abilities
        if settings.search_provider and not able.tools:
            yield f"SEARCH_PROVIDER has no effect on {model.name}, which takes no tools"
        if settings.web_search and not (able.search or settings.search_provider):
            yield f"WEB_SEARCH has no effect on {model.name}, which has no search of its own"
        if settings.llm_tools and not able.tools:
            yield f"LLM_TOOLS has no effect on {model.name}"
        if settings.llm_vision and not able.vision:
            yield f"LLM_VISION has no effect on {model.name}"
    hosted = [settings.transcription_model or "", settings.embedding_model.removeprefix(EMBEDDER_PREFIX)]
    for name in (*(model.name for model in models.all()), *hosted):
        if day := listing(name).get("deprecation_date"):
            yield f"{name} is retired by its provider from {day}. Choose another model"


def _needs(settings: Settings) -> dict[str, tuple[str, object]]:
    """For a setting, the other that it depends on, and that one's value."""
    return {
        "WEBHOOK_SECRET": ("WEBHOOK_URL", settings.webhook_url),
        "LINK_HOSTS": ("READ_LINKS", settings.read_links),
        "SEARCH_API_BASE": ("SEARCH_PROVIDER", settings.search_provider),
        "SEARCH_API_KEY": ("SEARCH_PROVIDER", settings.search_provider),
        "WORKING_SET_FIFO": ("WORKING_SET", settings.working_set),
    }


async def probe(model: Model, charge: Charge) -> None:
    """Asks for a few tokens. Raises `ModelError`."""
    embedded = model.name.startswith(EMBEDDED_PREFIX)
    room = 16 if embedded else SAMPLE_TOKENS  # the one is slow, and the others may think first
    try:
        async with asyncio.timeout(None if embedded else PROBE_SECONDS):
            await model.ask(plainly([Message("user", "Say OK.")], room), Reply(), charge)
    except TimeoutError:
        raise ModelError(model.name, Failure.TIMED_OUT) from None
    except ModelError as error:
        if error.failure is not Failure.EMPTY:  # a reasoning model may spend all the room on its thoughts
            raise


async def probe_once(app: App) -> None:
    """A model is tried when its name, address or key is new. So a restart costs nothing, and an outage stops none."""
    keys = sorted(value for name, value in os.environ.items() if name.endswith("_API_KEY"))
    for model in dict.fromkeys([app.models.chat, app.models.memory]):
        endpoint = model.endpoint
        mark = "checked." + hashlib.sha256(repr((endpoint, endpoint.key, keys)).encode()).hexdigest()[:16]
        if await app.flags.has(mark):
            continue
        try:
            await probe(model, app.ledger.account(HOUSE, Purpose.CHAT))
        except ModelError as error:
            if error.failure in ABOUT_THE_SETUP:
                raise SetupError(str(error)) from None
            log.warning("A model does not answer yet", exc_info=error)
        else:
            await app.flags.put(mark)
