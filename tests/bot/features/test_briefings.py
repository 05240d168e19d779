import json

import pytest

from memory import export_json, import_file
from tests.fakes import answers
from tests.fakes.answers import Hold, Reply, ToolCall
from tests.process import traces_of

REQUEST = "Tell me my plans and my shopping list"


@pytest.fixture
async def bot(stopped_bot, ana):
    """With a briefing every day at 8:00, which is 20 hours away."""
    await stopped_bot.start(timezone="UTC")
    stopped_bot.call("remind", text=REQUEST, at="2024-05-09T08:00", repeat="daily", compose=True)
    assert "afresh" in (await ana.ask("Send me a briefing every morning")).text
    await ana.reply()
    await stopped_bot.idle()
    return stopped_bot


async def test_it_is_written_from_what_is_known_then_paid_for_stored_and_erased(bot, ana):
    await bot.learn(ana, "Put saffron on the list", "shopping_list", "saffron", "saffron")
    bot.provider.script("Good morning! Buy saffron.", model="chat")
    await bot.later(hours=19)
    assert (await ana.reply()).text == "Good morning! Buy saffron."
    request = bot.chats[-1]
    assert '"saffron"' in request.system
    assert "Thursday 2024-05-09 08:00" in request.last
    assert request.last.endswith(REQUEST)
    assert (await bot.app.ledger.today("42")).chat.tokens
    assert REQUEST not in await bot.texts(ana)
    assert "saffron" in (await ana.ask("/why")).text
    assert b"Good morning! Buy saffron." in (await ana.ask("/export")).content
    await ana.reply()
    await bot.press(ana, await ana.ask("/forget saffron"))
    assert bot.database_url or not traces_of("saffron", bot.data)


async def test_it_can_read_but_not_schedule_write_or_erase(bot, ana):
    calls = [
        ToolCall("remind", {"text": "again", "at": "2024-05-09T09:00"}),
        ToolCall("change_reminder", {"id": 1, "cancel": True}),
        ToolCall("forget", {"words": "briefing"}),
        ToolCall("save_note", {"title": "A note", "text": "a note"}),
        ToolCall("search_memory", {"query": "briefing"}),
    ]
    bot.provider.script(Reply(*calls), "Here you are.", model="chat")
    await bot.later(hours=20)
    results = [message["content"] for message in bot.chats[-1].messages if message["role"] == "tool"]
    assert ["no such tool" in each for each in results] == [True, True, True, True, False]
    assert [message.text for message in ana.unread] == ["Here you are."]
    await ana.reply()
    assert list((await ana.ask("/reminders")).buttons) == ["Cancel 1"]


async def test_a_plain_notice_comes_when_the_model_is_down_or_the_limit_is_spent(bot, ana):
    bot.provider.responders["chat"] = lambda request: answers.SERVER_ERROR
    await bot.later(hours=20)
    assert (await ana.reply()).text == f"⏰ Reminder: {REQUEST}\nI could not write this for you just now."
    bot.provider.responders["chat"] = lambda request: "OK."
    await bot.start(daily_tokens=1)
    await bot.later(hours=23)
    await bot.tell(ana, "Hello")
    asked = len(bot.chats)
    await bot.later(hours=1)
    assert "daily limit" in (await ana.reply()).text
    assert len(bot.chats) == asked


async def test_a_restart_in_the_middle_does_not_run_it_again(bot, ana):
    bot.provider.script(Reply(hold := Hold(), "Too late."), model="chat")
    bot.clock.advance(hours=20)
    bot.app.jobs.news.set()
    await bot.until(hold.reached.is_set)
    asked = len(bot.chats)
    await bot.start()
    await bot.idle()
    assert ["could not write" in message.text for message in ana.unread] == [True]
    assert len(bot.chats) == asked


async def test_one_that_is_cancelled_while_it_is_written_does_not_come(bot, ana):
    bot.provider.script(Reply(hold := Hold(), "Too late."), model="chat")
    bot.clock.advance(hours=20)
    bot.app.jobs.news.set()
    await bot.until(hold.reached.is_set)
    ana.press(ana.received[0], "Cancel")
    await ana.reply()
    hold.release()
    await bot.idle()
    assert not ana.unread
    assert "Too late." not in await bot.texts(ana)


async def test_after_a_week_of_silence_it_pauses_says_so_once_and_any_sign_resumes_it(bot, ana):
    await bot.later(hours=20)
    for _day in range(10):
        await bot.later(days=1)
    assert ["paused" in message.text for message in ana.unread] == [False] * 7 + [True]
    await bot.press(ana, ana.unread[-1], "Resume")
    await bot.later(days=1)
    assert ana.received[-1].text == "OK."


async def test_it_does_not_see_a_private_talk(bot, ana):
    await bot.learn(ana, "My cat is called Bublik", "pets", "cat", "Bublik")
    await bot.tell(ana, "/private", "I am planning a surprise")
    await bot.later(hours=19)
    assert ("Bublik" in bot.chats[-1].text, "surprise" in bot.chats[-1].text) == (True, False)


async def test_it_survives_export_and_import(bot, ana, tmp_path):
    await bot.tell(ana, "/settings follow-ups on")
    async with bot.app.memories.open("42") as memory:
        (path := tmp_path / "export.json").write_text(await export_json(memory))
    await import_file(path, bot.app.memories, user="43")
    async with bot.app.memories.open("43") as memory:
        again = json.loads(await export_json(memory))
    assert ([each["compose"] for each in again["reminders"]], again["preferences"]["follow_ups"]) == ([True], True)
