"""Every edit is confirmed and can be taken back, and a command asks for what it needs."""

from dataclasses import replace

import pytest

from memory import Event


async def answer(bot, person, text):
    await bot.tell(person, text)
    return person.received[-1]


async def facts(bot):
    async with bot.app.memories.open("42") as memory:
        return [(e.value, e.sources, e.pinned, e.muted) for e in await memory.facts.current()]


@pytest.fixture
async def manager(bot, ana):
    await bot.learn(ana, "My manager is Dana", "work", "manager", "Dana")
    return await bot.press(ana, await bot.press(ana, await ana.ask("/memory"), "Work"), "manager")


async def test_a_question_is_not_taken_for_a_correction(bot, ana, manager):
    await bot.press(ana, manager, "Correct")
    await bot.tell(ana, "What's the weather in Porto?")
    assert await bot.profile(ana) == {"work": {"manager": "Dana"}}
    assert bot.chats[-1].last.endswith("What's the weather in Porto?")


async def test_a_correction_is_shown_and_undo_restores_the_fact_with_its_sources(bot, ana, manager):
    before = await facts(bot)
    await bot.press(ana, manager, "Correct")
    shown = await answer(bot, ana, "weather in Porto")
    assert "Changed from “Dana” to “weather in Porto”." in shown.text
    undo = shown.buttons["Undo"]
    await bot.press(ana, shown, "Undo")
    assert await facts(bot) == before
    ana.press(shown, data=undo)
    await bot.idle()
    assert "out of date" in ana.received[-1].text


@pytest.mark.parametrize("button", ["Always", "Mute"])
async def test_pin_and_mute_are_explained_and_can_be_undone(bot, ana, manager, button):
    before = await facts(bot)
    assert f"{button}: I keep it" in manager.text
    await bot.press(ana, manager, button)
    assert await facts(bot) != before
    await bot.press(ana, manager, "Undo")
    assert await facts(bot) == before


async def test_remember_asks_for_the_note(bot, ana):
    await bot.tell(ana, "/remember")
    shown = await answer(bot, ana, "I am allergic to nuts")
    assert await bot.profile(ana) == {"notes": {"note_1": "I am allergic to nuts"}}
    assert not bot.chats
    await bot.press(ana, shown, "Undo")
    assert await bot.profile(ana) == {}


async def test_a_setting_can_be_undone_but_only_the_latest(bot, ana):
    first = await answer(bot, ana, "/settings instructions Be brief")
    second = await answer(bot, ana, "/settings instructions Be wordy")
    await bot.press(ana, first, "Undo")
    assert "out of date" in ana.received[-1].text
    await bot.press(ana, second, "Undo")
    assert "Your instructions: Be brief" in second.text


async def test_a_corrected_event_can_be_undone(bot, ana):
    page, now = await answer(bot, ana, "Hello"), bot.clock()
    async with bot.app.memories.open("42") as memory:
        taxi = await memory.store.events.append(Event(text="Taxi, 12", on=now.date(), said_at=now, amount=12))
    ana.press(page, data=f"42|correctevent {taxi.id}")
    await ana.reply()
    shown = await answer(bot, ana, "15 USD")
    assert "Changed from “Taxi, 12” to “Taxi, 15”." in shown.text
    await bot.press(ana, shown, "Undo")
    async with bot.app.memories.open("42") as memory:
        [back] = await memory.events.between()
    assert replace(back, id=taxi.id, author=taxi.author) == taxi


async def test_a_cancelled_reminder_can_be_brought_back(stopped_bot, ana):
    bot = stopped_bot
    await bot.start(timezone="UTC")
    bot.call("remind", text="call Mum", at="2024-05-08T18:00")
    await bot.tell(ana, "Remind me at six to call Mum")
    await bot.press(ana, ana.received[0], "Cancel")
    await bot.press(ana, ana.received[-1], "Undo")
    await bot.later(hours=6)
    assert "Reminder: call Mum" in ana.received[-1].text


async def test_why_shows_the_best_few_and_keeps_the_rest_behind_a_button(bot, ana):
    notes = [f"I own {n} stamps from Peru" for n in range(12)]
    async with bot.app.memories.open("42") as memory:
        for note in [*notes, "My sister loves tulips"]:
            await memory.remember(note)
    await bot.tell(ana, "Which flowers does my sister like?")
    why = await answer(bot, ana, "/why")
    first = [line for line in why.text.splitlines() if line.startswith("•")]
    assert len(first) == 5
    assert "tulips" in first[0]
    await bot.press(ana, why, "Show 8 more memories")
    assert all(note in "".join(first) + why.text for note in notes)


async def test_the_welcome_shows_only_what_works_here(stopped_bot, ana):
    await stopped_bot.start(llm_tools=False, llm_vision=False, read_links=False, admin_users="42")
    plain = (await ana.ask("/start")).text + (await ana.ask("/help")).text
    await stopped_bot.start(
        llm_tools=True, llm_vision=True, read_links=True, transcription_model="openai/whisper-1", hand_off=True
    )
    commands = await ana.ask("/help")
    await stopped_bot.press(ana, commands, "Things to try")
    full = commands.text + ana.received[-1].text
    for words in ("Remind me", "taxis", "photo", "voice", "Send a link", "/write"):
        assert (words in plain, words in full) == (False, True), words
