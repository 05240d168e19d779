"""The whole bot against each provider's habits, through the real litellm."""

import json

import pytest

from tests.bot.harness import numbered_turns, patch
from tests.fakes.answers import Reply, Source, ToolCall
from tests.fakes.personalities import PERSONALITIES, THOUGHT, groq_failed_generation
from tests.fakes.wires import OpenRouter
from tests.postgres import on_sqlite

pytestmark = on_sqlite

TOLD = {  # to the user, and to the admins
    "bad key": ("refused the bot's key", "refuses the key"),
    "no credit": ("out of credit", "out of credit"),
    "quota": ("daily quota", "daily quota"),
    "region": ("country", "country"),
    "unknown model": ("does not know this model", None),
}


def model(request):
    """One model for chat and memory, which knows only what a request shows it."""
    if turns := numbered_turns(request):
        sources = [number for number, role, text in turns if role == "user" and "called Bublik" in text]
        cat = {"op": "set", "topic": "pets", "key": "cat", "value": "Bublik", "sources": sources}
        return patch(*[cat] * bool(sources))
    if request.messages[-1]["role"] == "tool":
        return "I found Bublik." if "Bublik" in request.last else "I found nothing."
    if request.last.endswith("Look up my cat") and request.tools:
        return Reply(ToolCall("search_memory", {"query": "cat", "page": None}))
    return "Bublik." if "Bublik" in request.system else "OK."


@pytest.fixture
def start(stopped_bot):
    async def start(name, **settings):
        provider = stopped_bot.provider
        provider.personality = PERSONALITIES[name]
        provider.responders.default_factory = lambda: model
        await stopped_bot.start(**{"llm_model": provider.personality.model, "memory_model": None} | settings)
        return stopped_bot

    return start


@pytest.mark.parametrize("name", PERSONALITIES)
async def test_chat_tools_learning_and_refusals(start, name, ana, boris, telegram, caplog):
    bot = await start(name, admin_users="43", llm_price="0, 0")
    requests = bot.provider.requests
    await bot.tell(ana, "My cat is called Bublik", "/new")

    requests.clear()
    assert (await ana.ask("Look up my cat")).text == "I found Bublik."
    assert not [request for request in requests if request.refused]

    await bot.later(hours=1)
    assert "Bublik" in json.dumps(await bot.profile(ana))
    consolidation = [request for request in requests if numbered_turns(request)][-1]
    assert name in ("gemini", "groq") or not bot.provider.personality.thinks(consolidation.body)

    requests.clear()
    await bot.tell(ana, "/new")
    assert (await ana.ask("What is my cat called?")).text == "Bublik."
    await bot.later(hours=1)
    assert len(requests) > 1
    assert not [request for request in requests if request.refused]  # each refusal was remembered

    # LLM_PRICE yields to a provider's own figure, and not to litellm's estimate.
    assert bool((await bot.app.ledger.today()).total.cost) == (name == "openrouter")

    for cause, refusal in bot.provider.personality.refusals.items():
        for_user, for_admins = TOLD[cause]
        alerts = len(boris.received)
        bot.provider.script(refusal)
        assert for_user in (await ana.ask("Hello")).text
        await bot.tell(ana, "Hello")
        assert [for_admins in alert.text for alert in boris.received[alerts:]] == [True, False] * bool(for_admins)
        said = refusal.body.get("error", refusal.body.get("detail"))
        assert (said if isinstance(said, str) else said["message"])[:15] in caplog.text
    assert THOUGHT * 2 not in repr(telegram.calls) + repr(await bot.turns(ana)) + caplog.text
    assert "sk-test" not in caplog.text


@pytest.mark.parametrize("name", ["gemini", "deepseek", "openai", "anthropic"])
async def test_a_tool_loop_in_a_crowd_is_not_streamed(start, name, ana, monkeypatch):
    monkeypatch.setattr("bot.queue.lanes.CROWD", 0)
    bot = await start(name)
    await bot.tell(ana, "My cat is called Bublik", "/new")
    bot.provider.requests.clear()
    assert (await ana.ask("Look up my cat")).text == "I found Bublik."
    assert not [request for request in bot.provider.requests if request.refused or request.streamed]


@pytest.mark.parametrize("name", ["gemini", "deepseek", "openai", "anthropic"])
async def test_thoughts_that_fill_the_room_get_more_of_it(start, name, ana):
    bot = await start(name)
    bot.provider.thought_tokens = 5000
    assert (await ana.ask("My cat is called Bublik")).text == "OK."
    assert [request.max_tokens for request in bot.provider.requests] == [4000, 16000]
    await bot.later(hours=1)
    assert "Bublik" in json.dumps(await bot.profile(ana))
    await bot.tell(ana, "Hello")
    bot.provider.requests.clear()
    await bot.later(hours=1)
    asked = [request.last for request in bot.provider.requests]
    assert len(asked) == len(set(asked)) > 0


async def test_a_stated_limit_shrinks_this_request_and_the_later_ones(start, ana):
    bot = await start("groq", consolidate_every=100)
    for n in range(8):
        assert (await ana.ask(f"Story {n}. " + "We walked along the river and talked. " * 90)).text == "OK."
    assert sum(request.refused for request in bot.provider.requests) == 1
    assert bot.provider.requests[-1].tools


async def test_one_conversations_failure_leaves_the_tools_to_others(start, ana, boris, caplog):
    bot = await start("groq")
    failure = groq_failed_generation("tool_use_failed", "Failed to call a function.", "Too long a secret, daily.")
    bot.provider.script(failure)
    assert (await ana.ask("Hello")).text == "OK."
    await bot.tell(boris, "Hello")
    assert bot.provider.requests[-1].tools
    assert "Failed to call a function" in caplog.text
    assert "secret" not in caplog.text


async def test_one_batchs_failure_leaves_the_schema_to_the_next(start, ana):
    bot = await start("groq")
    await bot.tell(ana, "My cat is called Bublik")
    bot.provider.script(groq_failed_generation("json_validate_failed", "Failed to generate JSON.", "{"))
    await bot.later(hours=1)
    assert "Bublik" in json.dumps(await bot.profile(ana))
    assert bot.app.models.memory.abilities.schema


async def test_the_providers_own_figure_is_counted_even_for_an_unlisted_model(start, ana, caplog):
    bot = await start("openrouter", llm_model="openrouter/acme/new", monthly_budget=OpenRouter.COST * 1.5)
    await bot.tell(ana, "Hello")
    assert (await bot.app.ledger.today("42")).chat.cost == pytest.approx(OpenRouter.COST)
    assert "budget" in (await ana.ask("Hello")).text  # with the check at the start, that makes two
    assert "price" not in caplog.text


@pytest.mark.parametrize(
    ("name", "model", "tool", "fee"),
    [
        ("openai", "openai/gpt-6-luna", '"web_search"', 0.01),
        ("anthropic", "anthropic/claude-haiku-4-5", '"web_search"', 0.01),
        ("gemini", "gemini/gemini-flash-latest", '"googleSearch"', 0.014),
        ("openrouter", "openrouter/deepseek/deepseek-v4-flash", '"openrouter:web_search"', OpenRouter.COST),
    ],
)
async def test_search_reaches_the_provider_and_its_fee_is_counted(start, ana, name, model, tool, fee):
    bot = await start(name, llm_model=model, web_search=True, llm_price="0, 0")
    bot.provider.script(Reply("Rents are falling.", Source("https://news.example/a", "Rents fall")))
    assert "Rents fall https://news.example/a" in (await ana.ask("Any news?")).text
    assert tool in json.dumps(bot.provider.requests[0].tools)
    assert (await bot.app.ledger.today("42")).chat.cost == pytest.approx(fee)


async def test_openai_stores_nothing_and_finds_the_last_requests_breakpoint_marked_again(start, ana):
    bot = await start("openai")
    await bot.tell(ana, "One", "Two", "Three", "Four")
    marked = [
        [message["content"][0]["text"][:5] for message in request.messages if "prompt_cache_breakpoint" in str(message)]
        for request in bot.provider.requests[2:]
    ]
    assert marked == [["You a", "One", "Two"], ["You a", "Two", "Three"]]
    body = bot.provider.requests[-1].body
    assert (body["store"], body["prompt_cache_options"]) == (False, {"mode": "explicit"})


async def test_a_setting_without_effect_is_a_warning_at_the_start(start, caplog):
    await start(
        "mistral",
        llm_model="mistral/unlisted",
        web_search=True,
        transcription_model="openai/whisper-1",
        webhook_secret="abc",
    )
    for warning in ("WEB_SEARCH has no", "whisper-1 is retired", "WEBHOOK_SECRET has no"):
        assert warning in caplog.text


async def test_web_search_on_deepseek_gets_a_warning(start, caplog):
    await start("deepseek", web_search=True)
    assert "WEB_SEARCH has no effect on deepseek/" in caplog.text


async def test_claude_goes_on_with_its_tools_when_earlier_messages_are_shortened_to_fit(start, ana):
    bot = await start("anthropic", consolidate_every=100, context_tokens=5000)
    await bot.tell(ana, *(f"Story {n}. " + "The cat walked along the river and purred. " * 30 for n in range(9)))
    bot.provider.script(*(Reply(ToolCall("search_memory", {"query": f"cat story {n}"})) for n in range(4)), "Found.")
    assert (await ana.ask("Look it all up")).text == "Found."
    assert not [request for request in bot.provider.requests if request.refused]
    assert "already made these tool calls" in bot.provider.requests[-1].text
