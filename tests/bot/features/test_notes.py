"""Drafts with versions: saved by the model, recalled whole, and read, restored and erased in /memory."""

import pytest

from memory import export_vault
from tests.bot.harness import size

FIRST = "Dear Mum,\n\nyou taught me to swim in the quarry."
SECOND = "Dear Mum,\n\nyou taught me to ride a bicycle.\nHappy seventieth birthday!"


async def save(bot, person, text, title="Speech for Mum"):
    bot.call("save_note", title=title, text=text)
    await bot.tell(person, "Keep that, please")


@pytest.fixture
async def speech(bot, ana):
    await save(bot, ana, FIRST)
    await bot.later(days=1)
    bot.call("read_topic", topic="Speech for Mum")
    await save(bot, ana, SECOND, "speech for mum")
    await bot.later(days=21)
    await bot.tell(ana, "/new")


async def opened(bot, ana, *labels):
    screen = await ana.ask("/memory")
    for label in ("🗒 Notes and drafts (1)", "Speech for Mum", *labels):
        await bot.press(ana, screen, label)
    return screen


async def test_the_current_draft_comes_as_it_stands_in_any_language(bot, ana, speech):
    await save(bot, ana, "1 kg of quinces and 700 g of sugar", "Quince jam")
    await bot.later(days=1)
    for request in ("Show me the current draft", "Покажи речь для мамы", "Cho tôi xem bản nháp hiện tại"):
        await bot.tell(ana, "/new", request)
        assert SECOND in bot.chats[-1].last
        assert "quarry" not in bot.chats[-1].text


async def test_an_unrelated_request_gets_no_note(bot, ana, speech):
    await bot.tell(ana, "What is the capital of Peru?")
    assert "bicycle" not in bot.chats[-1].text


async def test_private_mode_gets_no_note(bot, ana, speech):
    await bot.tell(ana, "/private", "Show me the current draft")
    assert "bicycle" not in bot.chats[-1].text


async def test_a_note_that_was_just_saved_is_there_to_be_revised(bot, ana):
    await save(bot, ana, FIRST)
    await bot.tell(ana, "A bit shorter, and warmer")
    assert FIRST in bot.chats[-1].last


async def test_a_note_longer_than_the_recall_budget_comes_whole(bot, ana):
    text = "\n".join(f"Строка {n}: мама научила меня плавать и не сдаваться." for n in range(140))
    await save(bot, ana, text, "Речь")
    await bot.later(days=20)
    await bot.tell(ana, "Покажи текущий черновик")
    assert text in bot.chats[-1].last
    assert size(bot.chats[-1]) <= 8000


async def test_a_note_longer_than_the_request_says_how_to_read_the_rest(bot, ana):
    await save(bot, ana, "\n".join(f"Line {n} of a very long speech." for n in range(1400)))
    await bot.tell(ana, "Show me the current draft")
    assert "only its start. read_topic" in bot.chats[-1].last
    assert size(bot.chats[-1]) <= 8000


async def test_a_search_marks_an_earlier_version(bot, ana, speech):
    bot.call("search_memory", query="swim in the quarry")
    await bot.tell(ana, "Look")
    assert "quarry. [SUPERSEDED by a later version" in bot.chats[-1].last


async def test_a_note_is_read_by_its_title(bot, ana, speech):
    bot.call("read_topic", topic="speech")
    await bot.tell(ana, "Look")
    assert bot.chats[-1].last.endswith(f"(version 2, saved 2024-05-09):\n{SECOND}")


async def test_an_earlier_version_is_seen_and_brought_back(bot, ana, speech):
    screen = await opened(bot, ana, "Earlier versions", 0)
    assert screen.text == f"Speech for Mum\nVersion 1 of 2, 8 May 2024\n\n{FIRST}"
    await bot.press(ana, screen, "Bring this version back")
    assert "Version 3 of 3" in screen.text
    await bot.tell(ana, "Show me the current draft")
    assert FIRST in bot.chats[-1].last


async def test_erasing_a_note_takes_every_version_off_the_disk(bot, ana, speech):
    await opened(bot, ana, "Erase")
    await bot.press(ana, await ana.reply())
    stored = b"".join(file.read_bytes() for file in bot.data.rglob("*") if file.is_file())
    assert not [word for word in (b"quarry", b"bicycle", b"Speech for Mum") if word in stored]


async def test_forgetting_a_word_of_the_title_takes_every_version(bot, ana, speech):
    await bot.press(ana, await ana.ask("/forget speech"))
    assert not {FIRST, SECOND} & set(await bot.texts(ana))


async def test_an_export_brings_the_versions_to_another_memory(bot, ana, boris, telegram, speech):
    file = await ana.ask("/export")
    boris.say(document=telegram.upload(file.content, file_name="mine.json"))
    await bot.idle()
    async with bot.app.memories.open("43") as memory:
        [note] = await memory.notes.all()
    assert (note.text, len(note.versions)) == (SECOND, 2)


async def test_the_vault_has_a_page_for_a_note(bot, speech):
    async with bot.app.memories.open("42") as memory:
        page = (await export_vault(memory))["Notes/Speech for Mum.md"]
    assert page.index("bicycle") < page.index("## Version 1") < page.index("quarry")


async def test_an_archived_text_is_a_note_that_can_be_revised(bot):
    async with bot.app.memories.open("42") as memory:
        await memory.archive("Speech for Mum: you taught me to swim, and to keep going.")
        [note] = await memory.notes.all()
        await memory.notes.save(note.title, SECOND)
        assert [(each.text, len(each.versions)) for each in await memory.notes.all()] == [(SECOND, 2)]


@pytest.mark.parametrize(("title", "text"), [("", "A text"), ("T" * 81, "A text"), ("Title", " ")])
async def test_the_model_is_told_why_a_note_was_refused(bot, ana, title, text):
    await save(bot, ana, text, title)
    assert bot.chats[-1].last.startswith("Error: A note's")


async def test_a_note_that_was_not_shown_is_given_to_the_model_and_not_overwritten(bot, ana, speech):
    await save(bot, ana, "Dear Mum, thank you.")
    assert bot.chats[-1].last.startswith("Not saved")
    assert SECOND in bot.chats[-1].last
    assert "Dear Mum, thank you." not in await bot.texts(ana)


async def test_the_inflected_start_of_a_title_names_the_note(bot, ana):
    text = "Szanowni Państwo,\nbęben nie wiruje.\nZ poważaniem\nAna"
    await save(bot, ana, text, "Reklamacja pralki")
    await bot.later(days=20)
    await bot.tell(ana, "Dopisz do reklamacji, że mam paragon.")
    assert text in bot.chats[-1].last


async def test_a_note_that_is_recalled_by_a_passage_says_that_it_may_be_cut(bot, ana):
    filler = "\n".join(f"Item {n} of the agenda was put off until the next meeting." for n in range(30))
    await save(bot, ana, f"{filler}\nThe locksmith Zbigniew charges 340 euros.", "Minutes")
    await bot.later(days=20)
    await bot.tell(ana, "What does the locksmith Zbigniew charge?")
    assert "Minutes (note, may be cut" in bot.chats[-1].last
