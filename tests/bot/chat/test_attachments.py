import os
import shutil

import pytest

from memory import Document, Page
from tests import samples
from tests.postgres import on_sqlite
from tests.process import traces_of


def photo(telegram, colour="green"):
    return [telegram.upload(samples.jpeg(colour), width=640, height=480)]


def images(request):
    parts = [part for m in request.messages if isinstance(m["content"], list) for part in m["content"]]
    return sum(part["type"] == "image_url" for part in parts)


async def test_with_no_transcriber_it_says_so(bot, ana, telegram):
    ana.say(voice=telegram.upload(b"OggS", duration=2))
    assert "TRANSCRIPTION_MODEL" in (await ana.reply()).text
    assert not bot.provider.requests


@pytest.mark.parametrize("kind", ["voice", "audio", "video_note"])
async def test_a_transcript_is_shown_and_is_the_users_turn(stopped_bot, ana, telegram, kind):
    bot = stopped_bot
    await bot.start(transcription_model="openai/whisper-1")
    bot.provider.transcript = "My cat is called Bublik."
    ana.say(**{kind: telegram.upload(samples.silence(), duration=3, length=1)})
    await bot.idle()
    assert [message.text for message in ana.received] == ["🎤 My cat is called Bublik.", "OK."]
    assert (await bot.turns(ana))[0].is_own_words


async def test_subtitle_credits_made_of_silence_are_not_learned(stopped_bot, ana, telegram):
    bot = stopped_bot
    await bot.start(transcription_model="openai/whisper-1")
    bot.provider.transcript = "Subtitles by the Amara.org community"
    ana.say(voice=telegram.upload(samples.silence(), duration=3))
    assert "say it again" in (await ana.reply()).text
    assert await bot.texts(ana) == []


@on_sqlite
@pytest.mark.skipif(not (shutil.which("espeak-ng") or os.environ.get("CI")), reason="espeak-ng speaks the voice note")
async def test_synthesised_speech_goes_through_the_real_whisper(stopped_bot, ana, telegram):
    await stopped_bot.start(transcription_model="local/openai/whisper-tiny")
    ana.say(voice=telegram.upload(samples.speech("I would like to buy a house with a garden."), duration=3))
    assert "house" in (await ana.reply(within=300)).text
    await ana.reply()
    assert "house" in stopped_bot.chats[0].last


async def test_an_album_is_one_turn_that_stays_in_view_briefly_and_is_found_and_sent_back_later(
    stopped_bot, ana, telegram
):
    bot = stopped_bot
    await bot.start(llm_vision=True)
    bot.provider.script("A flat with a green kitchen.", "Lovely.", model="chat")
    for n in range(4):
        ana.say(photo=photo(telegram), media_group_id="7", **({"caption": "The one on Rua Nova"} if n == 0 else {}))
    await bot.idle()
    assert await bot.texts(ana) == ["The one on Rua Nova\n[photo: A flat with a green kitchen.]", "Lovely."]
    assert (await ana.reply()).text == "Lovely."
    await bot.tell(ana, *["And?"] * 4)
    assert [images(request) for request in bot.chats] == [4, 4, 4, 4, 4, 0]
    await bot.later(days=30)
    bot.call("send_file", query="green kitchen")
    await bot.tell(ana, "/new", "Show me the flat with the green kitchen")
    assert "Rua Nova" in bot.chats[-2].last
    assert [message.content for message in ana.received if message.content] == [samples.jpeg()] * 4


async def test_a_model_that_cannot_see_says_so_and_answers_the_caption(bot, ana, telegram):
    ana.say(photo=photo(telegram), caption="Is 900 a month fair?")
    await bot.idle()
    assert ["can't see" in message.text for message in ana.received] == [True, False]
    assert "Is 900 a month fair?" in bot.chats[0].last
    assert images(bot.chats[0]) == 0


async def test_page_137_of_a_200_page_pdf_is_found_and_cited_after_a_restart(bot, ana, telegram):
    pages = [
        f"Clause {n}. The insurer and the insured agree on the general terms of section {n}." for n in range(1, 201)
    ]
    pages[136] = "Damage caused by a pet iguana is covered up to 4,300 euros."
    ana.say(document=telegram.upload(samples.pdf(*pages), file_name="insurance.pdf"), caption="Summarise this")
    assert "It begins: “Clause 1. The insurer" in (await ana.reply(within=120)).text
    await ana.reply()
    assert "[insurance.pdf, p. 1] Clause 1." in bot.chats[0].last
    await bot.start()
    await bot.later(days=90)
    await bot.tell(ana, "/new", "Is it covered if my lizard breaks something?")
    recalled = bot.chats[-1].last
    assert "4,300 euros" in recalled.partition("insurance.pdf, p. 137")[2][:150]
    assert '<quote>\n["insurance.pdf"]\n</quote>' in bot.chats[-1].system


async def test_a_document_is_stored_once_is_no_ones_own_words_and_can_be_fetched_and_removed(bot, ana, telegram):
    content = "Я веган. Договор аренды квартиры на улице Занзибарской, до конца года.".encode("cp1251")
    for _ in range(2):
        ana.say(document=telegram.upload(content, file_name="lease.txt"))
        assert "Я веган." in (await ana.reply()).text
        await ana.reply()
    assert sum("Занзибар" in text for text in await bot.texts(ana)) == 1
    assert not any(turn.is_own_words for turn in await bot.turns(ana))
    assert "Занзибар".encode() in (await ana.ask("/export")).content
    await ana.reply()
    bot.call("send_file", query="lease")
    assert (await ana.ask("Send me my lease")).content == content
    await ana.reply()
    listing = await bot.press(ana, await ana.ask("/documents"), "lease.txt")
    assert (await ana.reply()).content == content
    await bot.press(ana, listing, "Remove")
    await bot.press(ana, await ana.reply())
    assert not traces_of("Занзибар", bot.data)
    assert "no documents" in (await ana.ask("/documents")).text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: samples.pdf("Secret", password="x"), "password"),
        (lambda: b"%PDF-1.4 broken", "damaged"),
        (lambda: b"x" * (20 * 2**20 + 1), "mnemogram import FILE --user 42"),
    ],
)
async def test_a_file_that_cannot_be_read_gets_its_cause_and_the_model_knows(bot, ana, telegram, content, cause):
    ana.say(document=telegram.upload(content(), file_name="a.pdf"), caption="What does it say?")
    assert cause in (await ana.reply()).text
    await ana.reply()
    assert "was not read" in bot.chats[0].last


async def test_files_count_toward_the_limits(stopped_bot, ana, telegram):
    await stopped_bot.start(daily_tokens=1000)
    ana.say(document=telegram.upload(b"Many words here. " * 500, file_name="a.txt"))
    await ana.reply()
    assert "daily limit" in (await ana.reply()).text
    ana.say(document=telegram.upload(b"More words.", file_name="b.txt"))
    assert "daily limit" in (await ana.reply()).text
    assert len(telegram.calls_to("getFile")) == 1


async def test_a_document_sent_in_private_mode_goes_with_it(bot, ana, telegram):
    await bot.tell(ana, "/private")
    ana.say(document=telegram.upload(b"The results from Zanzibar.", file_name="results.txt"))
    await ana.reply()
    await ana.reply()
    assert "Zanzibar" in bot.chats[0].last
    await bot.tell(ana, "/private")
    assert not traces_of("Zanzibar", bot.data)


async def test_removing_a_document_takes_the_later_answers_that_told_what_it_says(bot, ana, telegram):
    ana.say(document=telegram.upload(b"The patient tested positive for chlamydia.", file_name="results.txt"))
    await ana.reply()
    await ana.reply()
    bot.provider.script("You tested positive for chlamydia.", "It is sunny.", model="chat")
    await bot.tell(ana, "What does it mean?", "And the weather?")
    await bot.press(ana, await ana.ask("/documents"), "Remove")
    await bot.press(ana, await ana.reply())
    assert await bot.texts(ana) == ["What does it mean?", "And the weather?", "It is sunny."]


async def test_links_past_the_limit_are_not_opened_and_that_is_said(bot, ana, monkeypatch):
    opened = []

    async def read_link(link, _hosts):
        opened.append(link)
        return Document(title="page", origin=link, pages=(Page("A flat."),), source=link)

    monkeypatch.setattr("bot.chat.attachments.read_link", read_link)
    links = [f"https://flats.example/{number}" for number in range(5)]
    assert "Send the others separately" in (await ana.ask(" ".join(links))).text
    await bot.idle()
    assert opened == links[:3]
    assert "after the first 3 were not read" in bot.chats[-1].text
