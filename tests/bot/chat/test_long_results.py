"""Nothing that a model asks for is cut without its being told, and doubt becomes a question."""

import re

import pytest

from bot.chat.tools import Outcome
from bot.features.memory_tools import SearchMemory
from memory import count_tokens, paginate
from tests.fakes.answers import Reply, ToolCall


def additions(*items):
    return Reply(*(ToolCall("set_entry", {"topic": "shopping_list", "key": item, "value": item}) for item in items))


def results(request):
    return [message["content"] for message in request.messages if message["role"] == "tool"]


@pytest.mark.parametrize("text", ["", "word " * 500, "строка\n" * 300, "猫😀" * 400, "x" * 5000, " " * 3000])
def test_pages_fit_and_lose_nothing(text):
    pages = paginate(text, 100)
    assert "".join(pages) == text
    assert max(map(count_tokens, pages)) <= 100


async def test_twelve_calls_at_once_all_run(bot, ana):
    items = ["milk", "eggs", "flour", "salt", "rice", "beans", "tea", "soap", "lemons", "butter", "oats", "honey"]
    bot.provider.script(additions(*items), model="chat")
    await bot.tell(ana, f"Add to the shopping list: {', '.join(items)}")
    assert set((await bot.profile(ana))["shopping_list"]) == set(items)


async def test_the_model_is_told_of_calls_past_the_limit(bot, ana):
    bot.provider.script(Reply(*(ToolCall("read_topic", {"topic": f"t{n}"}) for n in range(55))), model="chat")
    await bot.tell(ana, "Look")
    assert re.search(r"Not run, and nor were the 4 calls after it.*t50", bot.chats[-1].text)


async def test_a_long_result_is_read_in_pages_without_running_the_tool_again(bot, ana, monkeypatch):
    runs = []

    async def run(self, context):
        runs.append(self)
        return Outcome("\n".join(f"Row {n} of the result" for n in range(400)), source="web")

    monkeypatch.setattr(SearchMemory, "run", run)
    bot.call("search_memory", query="rows")
    for page in (2, 3):
        bot.call("read_more", result=1, page=page)
    await bot.tell(ana, "Look")
    pages = results(bot.chats[-1])
    assert "[Page 1 of 3. There is more on page 2: call read_more with result 1.]" in pages[0]
    assert re.findall(r"Row (\d+) of the result", "".join(pages)) == [str(n) for n in range(400)]
    assert all(page.startswith("<quote>") for page in pages)
    assert len(runs) == 1


async def test_a_long_topic_has_pages(bot, ana):
    async with bot.app.memories.open("42") as memory:
        for n in range(100):
            await memory.remember(f"Fact {n} " + "is long " * 10)
    bot.provider.script(Reply(*(ToolCall("read_topic", {"topic": "notes", "page": n}) for n in (1, 2))), model="chat")
    await bot.tell(ana, "Look")
    first, second = results(bot.chats[-1])
    assert "There is more on page 2" in first
    assert len(set(re.findall(r"Fact \d+", first + second))) == 100


@pytest.mark.parametrize("request_", ["Put those on the shopping list", "Добавь всё это в список покупок"])
async def test_what_the_bot_has_just_named_goes_on_a_list(bot, ana, request_):
    bot.provider.script("You need mascarpone, ladyfingers and espresso.", model="chat")
    await bot.tell(ana, "What do I need for a tiramisu?")
    bot.provider.script(additions("mascarpone", "ladyfingers", "espresso"), model="chat")
    await bot.tell(ana, request_)
    assert set((await bot.profile(ana))["shopping_list"]) == {"mascarpone", "ladyfingers", "espresso"}


async def test_items_from_a_forward_wait_for_a_tap(bot, ana):
    bot.provider.script(additions("mascarpone", "espresso"), model="chat")
    ana.say("Put those on the shopping list")
    ana.forward("Tiramisu: mascarpone and espresso", "Clara")
    await bot.idle()
    question = ana.received[-1]
    assert "Add to “Shopping list”: mascarpone" in question.text
    assert await bot.profile(ana) == {}
    await bot.press(ana, question)
    assert set((await bot.profile(ana))["shopping_list"]) == {"mascarpone", "espresso"}


async def test_a_fact_that_only_the_bot_stated_waits_for_a_tap(bot, ana):
    bot.provider.script("You may be lactose intolerant.", model="chat")
    await bot.tell(ana, "Why does my stomach hurt?")
    bot.call("set_entry", topic="health", key="condition", value="lactose intolerant")
    await bot.tell(ana, "What is the capital of Peru?")
    assert await bot.profile(ana) == {}
    await bot.press(ana, ana.received[-1])
    assert await bot.profile(ana) == {"health": {"condition": "lactose intolerant"}}
