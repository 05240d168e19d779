import io
import json
import zipfile

import pytest

from tests.bot.harness import patch


@pytest.fixture
async def budget(bot, ana):
    """The page of an entry that has changed once."""
    await bot.learn(ana, "My budget is up to 80k", "housing", "budget", "up to 80k")
    await bot.later(days=5)
    await bot.learn(ana, "Make it 90k", "housing", "budget", "up to 90k")
    page = await ana.ask("/memory")
    assert "Housing\n• budget: up to 90k" in page.text
    await bot.press(ana, page, "Housing")
    return await bot.press(ana, page, "budget")


async def test_an_entry_shows_its_history_and_the_words_that_it_came_from(budget):
    assert "8 May 2024: up to 80k\n• 13 May 2024: up to 90k" in budget.text
    assert "You: Make it 90k" in budget.text


async def test_a_correction_stands_against_older_turns(bot, ana, budget):
    await bot.tell(ana, "Or perhaps my budget is 70k")
    stale = await bot.change(ana, "housing", "budget", "70k")
    bot.clock.advance(minutes=1)
    await bot.press(ana, budget, "Correct")
    await bot.tell(ana, "up to 100k")
    bot.provider.script(patch(stale), model="memory")
    await bot.later(hours=1)
    assert await bot.profile(ana) == {"housing": {"budget": "up to 100k"}}


async def test_a_muted_entry_is_kept_but_not_brought_up(bot, ana, budget):
    await bot.press(ana, budget, "Mute")
    bot.call("search_memory", query="budget")
    await bot.tell(ana, "/new", "What is my budget?")
    assert "90k" not in bot.chats[-1].text
    assert "up to 90k 🔇" in (await ana.ask("/memory")).text
    await bot.press(ana, budget, "Unmute")
    await bot.press(ana, budget, "Always")
    assert "📌" in budget.text
    assert await bot.profile(ana) == {"housing": {"budget": "up to 90k"}}


async def test_erasing_an_entry_takes_its_whole_history(bot, ana, budget):
    await bot.press(ana, budget, "Erase")
    await bot.press(ana, await ana.reply())
    assert (await bot.profile(ana), await bot.texts(ana)) == ({}, [])
    await bot.press(ana, budget, "Always")
    assert "out of date" in (await ana.reply()).text


async def test_another_persons_button_or_a_forged_one_does_nothing(bot, ana, boris, budget):
    await bot.tell(boris, "Hello")
    question = await ana.ask("/forget")
    boris.press(boris.received[0], data=question.buttons["Yes, erase"])
    for data in (
        "43|erase 000000",
        "43|entry 1",
        "43|entry ²",
        "43|flag 99999999999999999999 1 1",
        "43|",
        "43|nope",
        "x",
    ):
        boris.press(boris.received[0], data=data)
    await bot.idle()
    assert {message.text for message in boris.received} == {"OK.", "That button is out of date."}
    assert await bot.profile(ana)
    assert await bot.texts(boris)


async def test_a_large_profile_is_paged(bot, ana):
    async with bot.app.memories.open("42") as memory:
        for n in range(45):
            await memory.remember(f"Fact number {n} " + "is long " * 30)
    page, seen = await ana.ask("/memory"), ""
    await bot.press(ana, page, "👤 About me (45)")
    await bot.press(ana, page, "📝 Notes (45)")
    for label in (f"{number}/6 ›" for number in range(2, 7)):
        seen += page.text
        await bot.press(ana, page, label)
    assert all(f"Fact number {n} " in seen + page.text for n in range(45))
    await bot.press(ana, page, "‹ Back")
    await bot.press(ana, page, "‹ Back")
    await bot.press(ana, page, "Download…")
    await bot.press(ana, page, "Raw JSON")
    assert len(json.loads((await ana.reply()).content)["notes"]) == 45


async def test_memory_with_words_searches(bot, ana, budget):
    found = await ana.ask("/memory budget")
    assert "Housing · budget: up to 90k" in found.text
    assert "My budget is up to 80k" in found.text


async def test_why_lists_what_the_last_answer_was_shown_with_dates(bot, ana):
    assert "not answered anything" in (await ana.ask("/why")).text
    await bot.learn(ana, "I am a nurse", "work", "job", "nurse")
    await bot.tell(ana, "The spare key is under the blue flowerpot", "/new", "Where is the spare key?")
    why = (await ana.ask("/why")).text
    assert "8 May 2024, Work · job: nurse" in why
    assert "8 May 2024, You: The spare key is under the blue flowerpot" in why


async def test_a_notice_of_what_was_learned_is_off_by_default_and_can_undo(bot, ana, telegram):
    await bot.learn(ana, "I live in Riga", "home", "city", "Riga")
    assert not ana.unread
    await bot.tell(ana, "/settings notices on")
    await bot.learn(ana, "I live in Porto now", "home", "city", "Porto")
    notice = await ana.reply()
    assert "Home · city: Porto" in notice.text
    assert telegram.calls_to("sendMessage")[-1].params["disable_notification"]
    await bot.press(ana, notice, "Undo")
    assert await bot.profile(ana) == {"home": {"city": "Riga"}}


async def test_an_export_sent_to_the_bot_brings_everything_back(bot, ana, boris, telegram, budget):
    file = await ana.ask("/export")
    await bot.press(ana, await ana.reply(), "Notes for the Obsidian app")
    assert any(
        "housing" in name.lower() for name in zipfile.ZipFile(io.BytesIO((await ana.reply()).content)).namelist()
    )
    boris.say(document=telegram.upload(file.content, file_name="mine.json"))
    await bot.idle()
    assert (await bot.texts(boris), await bot.profile(boris)) == (await bot.texts(ana), await bot.profile(ana))
