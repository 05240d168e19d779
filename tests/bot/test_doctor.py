import pytest

from bot.app import open_app
from bot.cli.admin import _examine
from bot.settings import Settings
from tests.bot.harness import numbered_turns, patch
from tests.fakes.answers import Reply, Source, ToolCall, error
from tests.fakes.personalities import PERSONALITIES
from tests.fakes.search import FakeSearch
from tests.process import settings_for

FEATURES = ("learning", "tools", "photos", "search", "voice")


def capable(request):
    if turns := numbered_turns(request):
        return patch({"op": "set", "topic": "home", "key": "city", "value": "Lisbon", "sources": [turns[0][0]]})
    if "Look it up" in request.last:
        return Reply(ToolCall("search_memory", {"query": "cat"}))
    return Reply("A headline.", Source("https://news.example/a", "News")) if "web" in request.last else "Red."


@pytest.fixture
def doctor(tmp_path, provider, embedder, capsys):
    """Returns whether all is well, and each subject's label and finding."""

    async def run(responder, **settings):
        provider.responders.clear()
        provider.responders.default_factory = lambda: responder
        values = Settings(**settings_for(None, provider, data_dir=tmp_path, memory_model=None, **settings))
        async with open_app(values, embedder=embedder) as app:
            well = await _examine(app)
            assert not await app.memories.ids()
        lines = capsys.readouterr().out.splitlines()
        return well, {line[6:].partition(": ")[0]: (line[:6].strip(), line.partition(": ")[2]) for line in lines}

    return run


async def test_it_tries_each_feature(doctor, provider):
    provider.personality = PERSONALITIES["openai"]
    well, found = await doctor(
        capable, llm_model=provider.personality.model, web_search=True, transcription_model="openai/gpt-transcribe"
    )
    assert (well, [found[feature][0] for feature in FEATURES]) == (True, ["ok"] * 5)


async def test_it_says_what_is_off_and_what_was_given_up(doctor, provider):
    provider.personality = PERSONALITIES["deepseek"]
    well, found = await doctor(capable, llm_model=provider.personality.model, llm_vision=False)
    assert (well, [found[feature][0] for feature in FEATURES]) == (True, ["ok", "ok", "off", "off", "off"])
    assert "refuses the schema" in found["learning"][1]


async def test_a_model_that_answers_but_cannot_learn_or_use_tools_is_found_out(doctor):
    well, found = await doctor(lambda request: error(400, None, "No tools here.") if request.tools else "OK.")
    assert (well, found["model openai/chat"][0], found["learning"][0], found["tools"][0]) == (
        False,
        "ok",
        "FAIL",
        "off",
    )


async def test_it_quotes_the_provider_and_asks_a_failing_model_nothing_more(doctor, provider):
    well, found = await doctor(lambda _: PERSONALITIES["gemini"].refusals["region"], llm_model="gemini/chat")
    assert (well, len(provider.requests)) == (False, 1)
    assert "User location is not supported for the API use." in found["model gemini/chat"][1]


async def test_it_tries_the_search_provider_and_names_the_cure(doctor):
    async with FakeSearch() as web:
        _well, working = await doctor(capable, search_provider="searxng", search_api_base=web.url, web_search=True)
        web.json_enabled = False
        _well, refusing = await doctor(capable, search_provider="searxng", search_api_base=web.url)
    assert (working["search"][0], refusing["search"][0]) == ("ok", "FAIL")
    assert "WEB_SEARCH has no effect" in working["settings"][1]
    assert "search.formats" in refusing["search"][1]


@pytest.mark.parametrize("privacy_mode", [True, False])
async def test_it_says_when_privacy_mode_hides_a_groups_mentions(doctor, telegram, privacy_mode):
    telegram.privacy_mode = privacy_mode
    _well, found = await doctor(capable, telegram_bot_token=telegram.token, telegram_api_url=telegram.url)
    _label, finding = found["Telegram"]
    assert ("add it again" in finding) is privacy_mode
