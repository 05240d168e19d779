"""Telegram is newer than aiogram: what can be read of a message is answered, or its sender is told."""

import aiohttp
import pytest

from tests import samples
from tests.fakes.answers import Reply
from tests.fakes.server import free_port
from tests.postgres import on_sqlite

pytestmark = on_sqlite

FAMILY = {"id": -7, "type": "group", "title": "Family"}
WORDS = "The rent is 900"


def rich(*blocks):
    return {"rich_message": {"blocks": list(blocks)}}


def quotation(text=WORDS):
    """Bot API 10.5 gave it `blocks` in place of `text`."""
    return rich({"type": "expandable_blockquote", "blocks": [{"type": "paragraph", "text": text}]})


READABLE = {
    "a changed block": quotation(),
    "a new block": rich({"type": "details", "summary": "", "blocks": [{"type": "callout", "body": {"title": WORDS}}]}),
    "a new style": rich({"type": "paragraph", "text": ["The rent ", {"type": "glow", "text": "is 900"}]}),
    "a changed entity": {"text": WORDS, "entities": [{"type": "glow", "ranges": [[0, 3]]}]},
    "a changed sender": {"text": WORDS, "from": {"id": 42, "is_bot": False, "names": ["Ana"]}},
    "a new kind": {"whiteboard": {"file_id": "w", "notes": [{"text": WORDS}]}},
    "a changed kind": {"poll": {"id": "1", "question": {"text": WORDS}}},
    "a changed file": {"video": {"file_id": "v"}, "caption": WORDS},
}


@pytest.mark.parametrize("content", READABLE)
async def test_the_words_of_a_message_that_aiogram_rejects_are_answered(bot, ana, content):
    ana.say(**READABLE[content])
    assert (await ana.reply()).text == "OK."
    assert WORDS in bot.chats[-1].last


async def test_the_model_is_told_of_unknown_content_that_has_no_words(bot, ana):
    ana.say(hologram={"file_id": "h", "width": 3})
    await ana.reply()
    assert "[hologram, which the assistant cannot open]" in bot.chats[-1].last


async def test_a_file_is_read_though_a_detail_of_it_has_changed(stopped_bot, ana, telegram):
    await stopped_bot.start(llm_vision=True)
    ana.say(photo=[telegram.upload(samples.jpeg("green"), width=640, height=480) | {"file_size": {"bytes": 9}}])
    await stopped_bot.idle()
    assert (await stopped_bot.turns(ana))[0].files


async def test_a_forward_of_an_unknown_kind_stays_someone_elses_words(bot, ana):
    await ana.ask("I am allergic to nuts", forward_origin={"type": "community", "date": 1})
    assert (await bot.turns(ana))[0].kind == "forwarded"


async def test_a_reply_to_unknown_content_is_answered_with_its_quote(bot, ana, boris):
    ana.say("@mnemo_bot is that much?", chat=FAMILY, reply_to=boris.say(chat=FAMILY, **quotation()))
    await bot.idle()
    assert WORDS in bot.chats[-1].last


async def test_a_long_answer_arrives_whole_though_its_receipt_quotes_unknown_content(bot, ana, telegram):
    bot.provider.script(Reply("A long answer. " * 400 + "The end."))
    ana.say(chat=FAMILY, **quotation("@mnemo_bot hello"))
    await bot.idle()
    _question, _first, second = telegram.chats[-7].values()
    assert second.text.endswith("The end.")


async def test_a_button_works_though_its_message_has_changed_form(bot, ana):
    await bot.tell(ana, "Hello")
    question = await ana.ask("/forget all")
    question.fields["link_preview_options"] = {"url": {"address": "new"}}
    await bot.press(ana, question)
    assert await bot.texts(ana) == []


async def test_the_sender_of_a_message_that_cannot_be_read_at_all_is_told(bot, ana):
    assert "could not read that message" in (await ana.ask("Hello", date={"seconds": 1})).text


async def test_an_unreadable_message_in_a_group_gets_a_notice_only_if_it_names_the_bot(bot, ana, telegram):
    ana.say("@mnemo_bot hello", chat=FAMILY)
    await bot.idle()
    ana.say("Between us", chat=FAMILY, date={"seconds": 1})
    ana.say("@mnemo_bot look", chat=FAMILY, date={"seconds": 1})
    await telegram.until(lambda: "could not read" in telegram.calls_to("sendMessage")[-1].params["text"])
    await bot.tell(ana, "Hello")
    assert sum("could not read" in message.text for message in telegram.chats[-7].values()) == 1


async def test_a_webhook_answers_unknown_content_too(stopped_bot, ana, telegram):
    port = free_port()
    await stopped_bot.start(
        webhook_url="https://bot.example/hook", webhook_secret="s3cret", http_port=port, http_host="127.0.0.1"
    )
    await telegram.until(lambda: telegram.webhook_url)
    ana.say(**quotation())
    async with aiohttp.ClientSession(headers={"X-Telegram-Bot-Api-Secret-Token": "s3cret"}) as http:
        await http.post(f"http://127.0.0.1:{port}/hook", json=telegram.unconfirmed.pop())
    await ana.reply()
    assert WORDS in stopped_bot.chats[-1].last
