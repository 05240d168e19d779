"""What a model costs, and how much it can manage, are found out without a setting."""

import pytest

from bot.errors import SetupError
from bot.llm.fallback import Models
from bot.llm.transcription import transcribe
from bot.settings import Settings
from tests.bot.harness import patch
from tests.postgres import on_sqlite

LISTED = "openai/gpt-6-luna"


def llama_cpp(parameters):
    return {"data": [{"id": "model.gguf", "owned_by": "llamacpp", "meta": {"n_params": parameters}}]}


def ollama(size):
    return {"models": [{"name": "chat:latest", "details": {"parameter_size": size}}]}


async def loaded(provider, **settings):
    models = Models(Settings(**{"llm_model": LISTED, "llm_api_base": provider.url, "monthly_budget": 5} | settings))
    await models.load()
    return models


@pytest.mark.parametrize(
    "setting",
    ["llm_model", "memory_model", "fallback_models", "model_choices", "transcription_model", "embedding_model"],
)
async def test_with_a_budget_every_model_needs_a_price(provider, setting):
    settings = {setting: "litellm:openai/new" if setting == "embedding_model" else "openai/new"}
    with pytest.raises(SetupError, match="MODEL_PRICES=openai/new="):
        (await loaded(provider, **settings)).check_prices()
    assert not (await loaded(provider, **settings, model_prices="openai/new=1")).unpriced()


@on_sqlite
async def test_the_bot_does_not_start_with_a_budget_that_it_cannot_keep(stopped_bot):
    with pytest.raises(SetupError, match="MONTHLY_BUDGET cannot count"):
        await stopped_bot.start(monthly_budget=5)


@on_sqlite
async def test_a_given_price_counts_against_the_budget(stopped_bot, ana):
    await stopped_bot.start(monthly_budget=5, model_prices="openai/chat=100000/0 openai/memory=0")
    await stopped_bot.tell(ana, "Hello")
    assert "budget" in (await ana.ask("Hello")).text


@pytest.mark.parametrize(("name", "prices"), [("openai/new", "openai/new=0.006"), ("openai/gpt-transcribe", "")])
async def test_a_recording_of_unknown_length_is_not_free(provider, name, prices):
    provider.transcript, charged = "Buy milk and eggs", []

    async def charge(usage):
        charged.append(usage.cost)

    await transcribe((await loaded(provider, model_prices=prices)).endpoint(name), "a.ogg", b"OggS", 5, charge)
    assert charged[0] > 0


@pytest.mark.parametrize(
    ("name", "listing"), [("ollama_chat/chat", {}), ("lm_studio/chat", {}), ("openai/chat", llama_cpp(3e9))]
)
async def test_a_local_model_is_free(provider, name, listing):
    provider.listing = listing
    assert not (await loaded(provider, llm_model=name)).unpriced()


@pytest.mark.parametrize(
    ("name", "listing", "small"),
    [
        ("ollama_chat/llama3.2:3b", {}, True),
        ("ollama_chat/qwen3:30b-a3b", {}, False),
        ("ollama_chat/chat", ollama("3.1B"), True),
        ("ollama_chat/chat", ollama("32.8B"), False),
        ("lm_studio/chat", {}, True),
        ("openai/SmolLM3-3B-Q4_K_M.gguf", {}, True),
        ("openai/chat", llama_cpp(3_075_098_624), True),
        ("openai/chat", llama_cpp(27_000_000_000), False),
        ("openai/chat", {"data": [{"id": "chat", "owned_by": "openai"}]}, False),
        ("openai/sonnet[1m]", {}, False),
    ],
)
async def test_a_small_model_is_told_by_its_name_or_by_its_server(provider, name, listing, small):
    provider.listing = listing
    assert (await loaded(provider, llm_model=name)).memory.is_small == small


async def test_the_owner_can_ask_a_small_model_for_events(provider):
    assert not (await loaded(provider, llm_model="ollama_chat/llama3.2:3b", memory_events=True)).memory.is_small


@on_sqlite
async def test_the_bot_asks_a_small_local_model_for_facts_alone(stopped_bot, ana):
    await stopped_bot.start(memory_model="ollama_chat/smollm3:3b")
    stopped_bot.provider.responders["smollm3:3b"] = lambda request: patch()
    await stopped_bot.tell(ana, "I paid 12 euros for a taxi")
    await stopped_bot.later(hours=1)
    [request] = stopped_bot.provider.requests_to("smollm3:3b")
    assert '"events"' not in request.system
