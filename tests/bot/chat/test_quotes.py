"""A retried answer sees the message that its question replied to, and a replayed edit is treated as it was."""

import pytest

from bot.chat.services import Services
from bot.chat.tool_loop import ToolLoop
from memory import Subject
from tests import samples
from tests.fakes.answers import Reply
from tests.postgres import on_sqlite

pytestmark = on_sqlite

FAMILY = {"id": -7, "type": "group", "title": "Family"}


@pytest.fixture
def ask_about_boris(bot, ana, boris):
    async def ask(text="Bring a quokka"):
        post = boris.say(text, chat=FAMILY)
        await bot.idle()
        ana.say("@mnemo_bot what is this?", chat=FAMILY, reply_to=post)
        await bot.idle()

    return ask


async def test_retry_keeps_another_members_words(bot, ana, ask_about_boris):
    await ask_about_boris()
    ana.say("/retry", chat=FAMILY)
    await bot.idle()
    assert ["Bring a quokka" in request.last for request in bot.chats] == [True, True]


async def test_the_retry_button_keeps_another_members_words(bot, ana, telegram, ask_about_boris):
    bot.provider.script(Reply("It is", finish="length"), model="chat")
    await ask_about_boris()
    await bot.press(ana, list(telegram.chats[-7].values())[-1])
    assert ["Bring a quokka" in request.last for request in bot.chats] == [True, True]


async def test_after_a_restart_the_model_is_told_that_words_which_were_never_stored_are_gone(bot, ana, ask_about_boris):
    await ask_about_boris()
    await bot.start()
    ana.say("/retry", chat=FAMILY)
    await bot.idle()
    assert "no longer available" in bot.chats[-1].last


async def test_after_a_restart_retry_keeps_ones_own_photo(bot, ana, telegram):
    await bot.start(llm_vision=True)
    bot.provider.script("A quokka.", model="chat")
    photo = ana.say(photo=[telegram.upload(samples.jpeg("green"), width=640, height=480)])
    await bot.idle()
    ana.say("What is this?", reply_to=photo)
    await bot.idle()
    await bot.start()
    ana.say("/retry")
    await bot.idle()
    assert "[photo: A quokka.]" in bot.chats[-1].last


@pytest.fixture
def erase_during_answer(bot, monkeypatch):
    """Has an erasure come between the next request about a quote and the storing of its answer."""

    def erase(words):
        run = ToolLoop.run

        async def run_and_erase(loop):
            await run(loop)
            if "what is this?" in bot.chats[-1].last:
                async with bot.app.memories.open("-7") as memory:
                    await memory.forget(Subject(words=words))

        monkeypatch.setattr(ToolLoop, "run", run_and_erase)

    return erase


async def test_an_answer_that_an_erasure_interrupted_keeps_its_quote(bot, ana, ask_about_boris, erase_during_answer):
    ana.say("@mnemo_bot I have lupus", chat=FAMILY)
    erase_during_answer("lupus")
    await ask_about_boris()
    assert ["Bring a quokka" in request.last for request in bot.chats[1:]] == [True, True]


async def test_an_answer_does_not_keep_a_quote_that_was_erased(bot, ask_about_boris, erase_during_answer):
    erase_during_answer("quokka")
    await ask_about_boris("@mnemo_bot Bring a quokka")
    assert ["quokka" in request.text for request in bot.chats[1:]] == [True, False]


@pytest.fixture
def crash_once(monkeypatch):
    """The next batch is served, but fails before it leaves the inbox, and so is served again."""

    def crash():
        schedule = Services.schedule_consolidation

        async def fail(*_arguments):
            monkeypatch.setattr(Services, "schedule_consolidation", schedule)
            raise OSError

        monkeypatch.setattr("bot.queue.lanes.RETRY_SECONDS", 0)
        monkeypatch.setattr(Services, "schedule_consolidation", fail)

    return crash


@pytest.fixture
async def older_message(bot, ana):
    message = ana.say("The dentist was 14")
    await bot.idle()
    ana.say("Hello")
    await bot.idle()
    return message


async def test_a_replayed_edit_of_an_older_message_gets_no_answer(bot, ana, older_message, crash_once):
    crash_once()
    ana.edit(older_message, "The dentist was 40")
    await bot.idle()
    assert (await bot.texts(ana))[4:] == ["The dentist was 40"]


async def test_a_second_edit_of_an_older_message_gets_no_answer(bot, ana, older_message):
    for text in ("The dentist was 40", "The dentist was 41"):
        ana.edit(older_message, text)
        await bot.idle()
    assert len(bot.chats) == 2


async def test_a_replayed_edit_of_the_last_message_is_answered_once(bot, ana, crash_once):
    message = ana.say("The dentist was 14")
    await bot.idle()
    crash_once()
    ana.edit(message, "The dentist was 40")
    await bot.idle()
    assert (len(bot.chats), len(ana.received)) == (2, 2)
