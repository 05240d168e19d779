"""Content that the provider refuses costs that one message, and neither later messages nor learning."""

import pytest

from tests.bot.harness import numbered_turns, patch
from tests.fakes.answers import Reply, ToolCall, error
from tests.postgres import on_sqlite

pytestmark = on_sqlite

WORD = "Zorblax"
DEEPSEEK = error(400, "invalid_request_error", "Content Exists Risk")
UNKNOWN = error(400, "1301", "请换个话题")
FILTERED = Reply(finish="content_filter")
LEFT_OUT = "I answered without"


def censor(bot, refusal=DEEPSEEK, chat=lambda request: "OK."):
    """Both models refuse any request with the word in it. The memory model learns of a cat."""

    def learn(request):
        sources = [number for number, role, text in numbered_turns(request) if "called Bublik" in text]
        cat = {"op": "set", "topic": "pets", "key": "cat", "value": "Bublik", "sources": sources}
        return patch(cat) if sources else patch()

    bot.provider.responders["chat"] = lambda request: refusal if WORD in request.text else chat(request)
    bot.provider.responders["memory"] = lambda request: refusal if WORD in request.text else learn(request)


def holding_the_word(bot):
    return [request for request in bot.provider.requests if WORD in request.text]


@pytest.mark.parametrize("refusal", [DEEPSEEK, UNKNOWN, FILTERED], ids=["known", "unknown", "filtered"])
async def test_after_a_refused_message_chat_and_learning_go_on(bot, ana, refusal):
    censor(bot, refusal)
    await bot.tell(ana, "My cat is called Bublik")
    assert "refused to answer" in (await ana.ask(f"Who is {WORD}?")).text
    assert (await ana.ask("Never mind")).text == "OK."
    assert "Bublik" in bot.chats[-1].text
    await bot.later(hours=1)
    assert await bot.profile(ana) == {"pets": {"cat": "Bublik"}}


async def test_a_refused_message_is_kept_and_never_sent_again(bot, ana):
    censor(bot)
    await bot.tell(ana, f"My neighbour {WORD} plays the drums")
    await bot.start()
    bot.provider.requests.clear()
    await bot.tell(ana, "Hello", "/new", "Who plays the drums?")
    await bot.later(hours=1)
    await bot.tell(ana, "/forget the drums")
    assert not holding_the_word(bot)
    assert WORD in (await bot.texts(ana))[0]


async def test_a_reply_to_a_refused_message_is_answered_without_its_quote(bot, ana):
    censor(bot)
    refused = ana.say(f"Who is {WORD}?")
    await ana.reply()
    assert (await ana.ask("Forget it, what time is it?", reply_to=refused)).text == "OK."


async def test_a_refused_message_is_answered_once_it_is_edited(bot, ana):
    censor(bot)
    refused = ana.say(f"Who is {WORD}?")
    await ana.reply()
    ana.edit(refused, "Who is Mozart?")
    assert (await ana.reply()).text == "OK."


async def test_an_answer_that_is_refused_next_time_is_left_out_and_the_person_is_told(bot, ana):
    censor(bot, UNKNOWN)
    bot.provider.script(f"That was {WORD}.")
    await bot.tell(ana, "Who was that?")
    assert (await ana.ask("Thanks")).text == "OK."
    assert LEFT_OUT in (await ana.reply()).text
    assert "Who was that?" in bot.chats[-1].text


async def test_a_refused_entry_is_looked_for_only_once(bot, ana):
    censor(bot)
    await bot.tell(ana, f"/remember I admire {WORD}", "/remember I am allergic to nuts")
    assert (await ana.ask("Hello")).text == "OK."
    await bot.idle()
    bot.provider.requests.clear()
    await bot.tell(ana, "Hello again")
    [request] = bot.chats
    assert "allergic to nuts" in request.system


async def test_a_refused_summary_loses_one_sentence(stopped_bot, ana):
    bot = stopped_bot
    await bot.start(consolidate_every=1)
    bot.provider.script(patch(summary=f"They like tea. They admire {WORD}."), model="memory")
    await bot.tell(ana, "Hello")
    censor(bot)
    assert (await ana.ask("Hello again")).text == "OK."
    assert "They like tea." in bot.chats[-1].system


async def test_a_refused_memory_that_recall_finds_is_left_out(bot, ana):
    await bot.tell(ana, f"My neighbour {WORD} plays the drums", "My sister plays the harp", "/new")
    censor(bot)
    assert (await ana.ask("Who plays the drums, and who plays the harp?")).text == "OK."
    assert "My sister" in bot.chats[-1].text


async def test_a_refused_result_of_a_tool_is_left_out(bot, ana):
    await bot.tell(ana, f"My neighbour {WORD} plays the drums", "/new")
    censor(bot)
    bot.provider.script(Reply(ToolCall("search_memory", {"query": "drums"})))
    assert (await ana.ask("Hello")).text == "OK."
    assert bot.chats[-1].messages[-1]["role"] == "tool"


async def test_a_refusal_that_no_text_explains_costs_only_its_message(bot, ana):
    await bot.tell(ana, "Hello")
    bot.provider.responders["chat"] = lambda request: FILTERED if request.tools and WORD in request.text else "OK."
    assert "refused to answer" in (await ana.ask(f"Write about {WORD}")).text
    assert (await ana.ask("Never mind")).text == "OK."


async def test_a_message_that_passes_on_retry_stays_in_the_conversation(bot, ana):
    censor(bot)
    await bot.tell(ana, f"Who is {WORD}?")
    bot.provider.responders["chat"] = lambda request: "OK."
    await bot.tell(ana, "/retry", "Thanks")
    assert WORD in bot.chats[-1].text


async def test_another_model_is_shown_what_the_last_one_refused(bot, ana):
    censor(bot)
    await bot.tell(ana, f"Who is {WORD}?")
    await bot.start(llm_model="openai/other")
    await bot.tell(ana, "Well?")
    assert WORD in bot.provider.requests_to("other")[-1].text
