"""Pastes, backlogs, edits, replies, forwards, and whatever else people send."""

import pytest

from tests.bot.harness import patch
from tests.fakes.answers import STALL, Hold, Reply


async def test_a_paste_that_arrives_as_three_messages_is_one_turn_with_one_answer(bot, ana, telegram):
    paste = "".join(f"{n:08}," for n in range(1000))
    for start in range(0, len(paste), 4096):
        ana.say(paste[start : start + 4096])
        await telegram.until(lambda: not telegram.unconfirmed)
    await bot.idle()
    assert await bot.texts(ana) == [paste, "OK."]
    assert len(bot.chats) == 1


async def test_a_long_paste_stays_whole_for_its_follow_up_questions(bot, ana):
    lines = [f"def function_{n}(argument_{n}): return argument_{n} * {n} + 17  # line {n}" for n in range(400)]
    for start in range(0, 400, 50):
        ana.say("\n".join(lines[start : start + 50]))
    await ana.reply()
    await bot.tell(ana, "What does it do?", "Any bugs?", "How would you test it?")
    assert len(bot.chats) == 4
    assert all("\n".join(lines) in request.text for request in bot.chats)
    assert "What does it do?" in bot.chats[-1].text
    await bot.later(hours=2)
    await bot.tell(ana, "Good morning")
    assert "\n".join(lines) not in bot.chats[-1].text


async def test_a_backlog_is_stored_with_its_own_times_and_gets_one_answer(stopped_bot, ana):
    bot, times = stopped_bot, []
    for n in range(30):
        times.append(bot.clock.advance(minutes=7))
        ana.say(f"Message {n}.")
    await bot.start()
    await bot.idle()
    assert [(turn.text, turn.at) for turn in await bot.turns(ana)][:-1] == [
        (f"Message {n}.", at) for n, at in enumerate(times)
    ]
    assert len(ana.received) == 1


async def test_messages_sent_during_an_answer_get_one_further_answer(bot, ana, telegram):
    hold = Hold()
    bot.provider.script(Reply("First", hold, "."))
    ana.say("Start")
    await hold.reached.wait()
    for text in ("One", "Two", "Three"):
        ana.say(text)
    await telegram.until(lambda: not telegram.unconfirmed)
    hold.release()
    await bot.idle()
    assert await bot.texts(ana) == ["Start", "First.", "One", "Two", "Three", "OK."]
    assert bot.chats[1].last.endswith("One\n\nTwo\n\nThree")


async def test_an_edit_of_an_earlier_message_is_remembered_without_an_answer(bot, ana, telegram):
    message = ana.say("My budget is 80k")
    await ana.reply()
    await bot.tell(ana, "Something else")
    ana.edit(message, "My budget is 95k")
    await bot.idle()
    assert len(bot.chats) == 2
    assert telegram.calls_to("setMessageReaction")
    bot.provider.script(patch(await bot.change(ana, "housing", "budget", "95k")), model="memory")
    await bot.later(hours=1)
    assert await bot.profile(ana) == {"housing": {"budget": "95k"}}


async def test_an_edit_of_the_last_message_is_answered_anew(bot, ana):
    message = ana.say("Weather in Prto?")
    await ana.reply()
    ana.edit(message, "Weather in Porto?")
    await ana.reply()
    assert bot.chats[-1].last.endswith("Weather in Prto?\n</quote>\nWeather in Porto?")


async def test_a_reply_carries_what_it_refers_to_and_a_quote_only_its_part(bot, ana):
    bot.provider.script("Try Graça. Or try Belém.")
    earlier = await ana.ask("Where?")
    await bot.tell(ana, "/new")
    await ana.ask("Why?", reply_to=earlier)
    assert "<quote>\nTry Graça. Or try Belém.\n</quote>\nWhy?" in bot.chats[-1].last
    await ana.ask("And this?", reply_to=earlier, quote={"text": "Belém", "position": 18})
    assert "<quote>\nBelém\n</quote>" in bot.chats[-1].last


async def test_a_forward_that_follows_its_comment_shares_one_answer_and_is_someone_elses_words(bot, ana):
    bot.provider.script(Reply(STALL), model="chat")
    ana.say("What do you think of this?")
    await bot.provider.until(lambda: bot.chats)
    ana.forward("I am a vegan", "Clara")
    await bot.idle()
    assert len(ana.received) == 1
    assert bot.chats[-1].last.endswith(
        "What do you think of this?\n\n<forwarded>\nFrom Clara:\nI am a vegan\n</forwarded>"
    )
    bot.provider.script(patch(await bot.change(ana, "food", "diet", "vegan")), model="memory")
    await bot.later(hours=1)
    assert await bot.profile(ana) == {}


async def test_a_forwarded_command_is_only_text(bot, ana):
    ana.forward("/forget", "Clara")
    assert (await ana.reply()).text == "OK."


ROW = [{"align": "left", "valign": "top", "text": cell} for cell in ("rent", "900")]
RICH = [
    {"type": "paragraph", "text": ["See ", {"type": "url", "text": "this", "url": "https://example.invalid/x"}]},
    {"type": "table", "cells": [ROW]},
]


@pytest.mark.parametrize(
    ("fields", "seen"),
    [
        (
            {
                "text": "😀 see here",
                "entities": [{"type": "text_link", "offset": 7, "length": 4, "url": "https://a.invalid/b"}],
            },
            "😀 see here (https://a.invalid/b)",
        ),
        ({"text": "80k 90k", "entities": [{"type": "strikethrough", "offset": 0, "length": 3}]}, "~~80k~~ 90k"),
        ({"rich_message": {"blocks": RICH}}, "See this https://example.invalid/x\nrent | 900"),
        ({"location": {"latitude": 41.15, "longitude": -8.61}}, "41.15, -8.61"),
        ({"contact": {"first_name": "Clara", "phone_number": "+351000"}}, "Clara , +351000"),
        ({"dice": {"emoji": "🎲", "value": 4}}, "rolled 4"),
        (
            {
                "sticker": {
                    "file_id": "s",
                    "file_unique_id": "s",
                    "type": "regular",
                    "width": 1,
                    "height": 1,
                    "is_animated": False,
                    "is_video": False,
                    "emoji": "🥳",
                }
            },
            "[sticker 🥳]",
        ),
        (
            {
                "video": {"file_id": "v", "file_unique_id": "v", "width": 1, "height": 1, "duration": 3},
                "caption": "My flat",
            },
            "[a video, which the assistant cannot open]\nMy flat",
        ),
        (
            {
                "poll": {
                    "id": "1",
                    "question": "Where?",
                    "total_voter_count": 0,
                    "is_closed": False,
                    "is_anonymous": True,
                    "type": "regular",
                    "allows_multiple_answers": False,
                    "allows_revoting": False,
                    "members_only": False,
                    "options": [{"persistent_id": "1", "text": "Porto", "voter_count": 0}],
                }
            },
            "Where? Options: Porto",
        ),
    ],
)
async def test_the_model_sees_what_the_sender_saw(stopped_bot, ana, fields, seen):
    await stopped_bot.start(read_links=False)
    ana.say(**fields)
    await ana.reply()
    await stopped_bot.idle()  # a contact is confirmed before the model is asked
    assert seen in stopped_bot.chats[-1].last


async def test_other_updates_are_ignored_and_an_unreadable_one_holds_up_nothing(bot, ana, telegram, caplog):
    telegram.push(message={"message_id": "?", "text": "a private thought"})
    ana.say(message_auto_delete_timer_changed={"message_auto_delete_time": 60})
    assert (await ana.ask("Hello")).text == "OK."
    assert await bot.texts(ana) == ["Hello", "OK."]
    assert "could not be read" in caplog.text
    assert "private thought" not in caplog.text


@pytest.mark.parametrize("stop", [lambda person: person.say("/stop"), lambda person: person.stop_generation()])
async def test_stopping_ends_the_providers_stream_and_keeps_what_came(bot, ana, telegram, stop):
    bot.provider.script(Reply("Once upon a time", STALL))
    ana.say("Tell a story")
    await telegram.until(lambda: ana.drafts)
    stop(ana)
    assert (await ana.reply()).text == "Once upon a time"
    await bot.provider.until(lambda: bot.chats[0].hung_up)
    await bot.idle()
    assert [(turn.text, turn.cut) for turn in await bot.turns(ana)][-1] == ("Once upon a time", True)
    assert (await bot.app.ledger.today("42")).chat.tokens > 100, "it is paid for all the same"


async def test_an_edit_back_to_the_first_wording_counts_too(bot, ana):
    message = ana.say("Budget 80k")
    for text in ("Budget 90k", "Budget 90k", "Budget 80k"):
        await bot.idle()
        ana.edit(message, text)
    await bot.idle()
    assert [text for text in await bot.texts(ana) if text != "OK."] == ["Budget 80k", "Budget 90k", "Budget 80k"]


async def test_a_comment_is_answered_even_if_nothing_comes_of_its_forward(bot, ana, telegram):
    bot.provider.script(Reply(STALL), model="chat")
    ana.say("What is she saying?")
    await bot.provider.until(lambda: bot.chats)
    ana.forward(None, "Clara", voice=telegram.upload(b"OggS", duration=2))
    await bot.idle()
    assert ana.received[-1].text == "OK."


async def test_what_does_not_answer_the_bots_question_is_not_lost(stopped_bot, ana):
    for text in ("/settings timezone", "Narnia", "My cat is Bublik"):
        ana.say(text)
    await stopped_bot.start()
    await stopped_bot.idle()
    assert "don't know that time zone" in ana.received[1].text
    assert await stopped_bot.texts(ana) == ["Narnia", "My cat is Bublik", "OK."]
