import pytest

from bot.llm.client import Endpoint, Model
from bot.llm.failures import Failure, ModelError, redacted
from bot.llm.fallback import Models, plainly
from bot.llm.messages import Message, Reply
from bot.settings import Settings
from tests.fakes import answers
from tests.fakes.answers import Http, error
from tests.fakes.personalities import gemini_error, gemini_quota


async def free(usage):
    pass


async def ask(provider, name="openai/chat", max_tokens=100):
    model = Model(Endpoint(name, provider.url, "key"), Settings())
    await model.ask(plainly([Message("user", "Hello")], max_tokens), Reply(), free)
    return model


async def test_a_minutes_quota_is_a_rate_limit_whose_wait_is_read_from_the_body(provider):
    provider.script(gemini_quota("Minute", 37))
    with pytest.raises(ModelError) as caught:
        await ask(provider, "gemini/gemini-flash-latest")
    assert (caught.value.failure, caught.value.retry_after) == (Failure.RATE_LIMIT, 37)


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (400, "This model's maximum context length is 4000 tokens. However, you requested 9000 tokens."),
        (400, "prompt is too long: 9000 tokens > 4000 maximum"),
        (400, "The input token count (9000) exceeds the maximum number of tokens allowed (4000)."),
        (400, "Prompt contains 9000 tokens, too large for model with 4000 maximum context length"),
        (400, "request (9000 tokens) exceeds the available context size (4000 tokens)"),
        (429, "Request too large for gpt-4o on tokens per min (TPM): Limit 4000, Requested 9000."),
    ],
)
async def test_a_stated_limit_is_learned(provider, status, said):
    provider.script(error(status, None, said))
    abilities = (await ask(provider, max_tokens=8000)).abilities
    assert abilities.window + abilities.answer == 3600
    assert provider.requests[-1].max_tokens < 3600


@pytest.mark.parametrize(
    "said",
    [
        "max_tokens for `llama-3.1-8b-instant` must be less than or equal to 1024",
        "max_tokens is too large: 2000. This model supports at most 1024 completion tokens.",
        "max_tokens: 2000 > 1024, which is the maximum allowed number of output tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 1024]",
    ],
)
async def test_a_stated_limit_on_the_reply_is_obeyed(provider, said):
    provider.script(error(400, None, said))
    await ask(provider, max_tokens=2000)
    assert [request.max_tokens for request in provider.requests] == [2000, 1024]


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("Incorrect key: hunter2, or sk-ab***yz", "Incorrect key: …, or …"),
        ("Flagged input: I have HIV and my PIN is 4821", "Flagged input: …"),
        ("Cannot parse near diagno", "Cannot parse near …"),
        ("Bad token 糖尿病 here", "Bad token … here"),
        (r"Bad token \u043f\u0440\u0438 here", "Bad token … here"),
        ("No tool 'find divorce lawyer' exists", "No tool … exists"),
        ("User location is not supported", "User location is not supported"),
    ],
)
def test_the_providers_words_lose_keys_and_whatever_echoes_the_user(said, left):
    private = ["I have HIV and my PIN is 4821.", "The diagnosis is not final. 我有糖尿病。"]
    assert redacted(said, "hunter2", private) == left


@pytest.mark.parametrize(
    ("settings", "keys"),
    [
        ({"llm_model": "gpt-4o"}, [None, "sk-1", None]),
        ({"llm_model": "openai/gpt-4o"}, [None, "sk-1", None]),
        ({"llm_model": "claude-sonnet-5"}, ["sk-1", None, "sk-1"]),
        ({"llm_model": "gpt-4o", "llm_api_base": "http://127.0.0.1:1"}, ["sk-1", "sk-1", "sk-1"]),
    ],
)
def test_a_key_goes_only_to_its_own_provider(settings, keys):
    others = {"fallback_models": "claude-haiku-4-5 gpt-5.4-mini", "memory_model": "anthropic/claude-haiku-4-5"}
    models = Models(Settings(llm_api_key="sk-1", **others, **settings))
    assert [model.endpoint.key for model in (*models.fallbacks, models.memory)] == keys


CLOUDFLARE = (
    "<!DOCTYPE html><html><head><title>Attention Required! | Cloudflare</title></head>You have been blocked</html>"
)


async def failure_of(provider, name="openai/chat"):
    with pytest.raises(ModelError) as caught:
        await ask(provider, name)
    return caught.value.failure


@pytest.mark.parametrize(
    ("name", "answer", "failure"),
    [
        ("deepseek/chat", error(400, "invalid_request_error", "Content Exists Risk"), Failure.REFUSED),
        ("gemini/chat", gemini_error(400, "API key expired. Please renew the API key."), Failure.BAD_KEY),
        ("groq/chat", Http(403, CLOUDFLARE), Failure.REGION),
        ("groq/chat", error(403, None, "Access denied. Please check your network settings."), Failure.REGION),
        ("openai/chat", error(403, None, "Forbidden"), Failure.BAD_KEY),
        ("openai/chat", error(400, None, "Nyet"), Failure.REJECTED),
    ],
)
async def test_an_error_that_every_request_gets_is_sorted_by_its_words(provider, name, answer, failure):
    provider.responders["chat"] = lambda request: answer
    assert await failure_of(provider, name) is failure


@pytest.mark.parametrize("name", ["openai/chat", "deepseek/chat", "anthropic/chat"])
@pytest.mark.parametrize(
    "answer", [*(error(status, "1301", "请换个话题") for status in (400, 403, 422, 451)), Http(403, CLOUDFLARE)]
)
async def test_an_unknown_error_that_only_these_words_get_is_a_refusal_of_the_content(provider, name, answer):
    provider.responders["chat"] = lambda request: answer if "Hello" in request.text else "OK."
    assert await failure_of(provider, name) is Failure.REFUSED


def test_a_short_word_of_the_users_is_not_logged():
    assert redacted("Cannot process near hiv", None, ["i have hiv"]) == "Cannot process near …"


async def test_once_a_template_is_seen_to_open_the_thought_no_draft_shows_one(provider):
    provider.responders["chat"] = lambda request: "my plot\n</think>\nThe answer"
    model, drafts = await ask(provider), []
    await model.ask(plainly([Message("user", "Hello")], 100), Reply(), free, drafts.append)
    assert {draft for draft in drafts if draft} == {"The", "The answer"}


@pytest.mark.parametrize(
    "chunks", [("<think>", "my", " plot", "</think>", "Answer"), ("<think>my plot</think>Answer",)]
)
async def test_thoughts_that_ollama_leaves_in_its_stream_are_not_shown(provider, chunks):
    model, drafts = Model(Endpoint("ollama_chat/chat", provider.url), Settings()), []
    model.prepare()
    provider.script(answers.Reply(*chunks))
    await model.ask(plainly([Message("user", "Hello")], 100), Reply(), free, drafts.append)
    assert set(filter(None, drafts)) == {"Answer"}
