"""A group's lists belong to the group, and `/list` shows them."""

import pytest

from memory import Entry
from tests.bot.features.household import HOME, add, items, send
from tests.bot.harness import patch
from tests.fakes.answers import Hold, Reply
from tests.postgres import on_sqlite

pytestmark = on_sqlite


async def test_a_member_ticks_off_anothers_item_by_tool(bot, ana, boris):
    await add(bot, ana, "eggs", HOME)
    bot.call("retract_entry", topic="shopping_list", key="eggs")
    await send(bot, boris, "I bought the eggs", HOME)
    assert await items(bot) == []


async def test_a_member_ticks_off_anothers_item_in_plain_talk(bot, ana, boris):
    await add(bot, ana, "eggs", HOME)
    await send(bot, boris, "I bought the eggs", HOME)
    bot.provider.script(patch(await bot.change(HOME["id"], "shopping_list", "eggs", None)), model="memory")
    await bot.later(hours=1)
    assert await items(bot) == []


@pytest.mark.parametrize("again", [{}, {"key": "Milk"}, {"topic": "shopping"}, {"key": "dairy"}])
async def test_milk_added_twice_is_one_item(bot, ana, boris, again):
    await add(bot, ana, "milk", HOME)
    await add(bot, boris, "milk", HOME, **again)
    assert await items(bot) == ["milk"]


async def test_items_with_the_same_amount_stay_apart(bot, ana, boris):
    await add(bot, ana, "rice", HOME, value="2 kg", said="Add 2 kg of rice to the list")
    await add(bot, boris, "flour", HOME, value="2 kg", said="Add 2 kg of flour to the list")
    [screen] = await send(bot, ana, "/list", HOME)
    assert list(screen.buttons) == ["☐ flour: 2 kg", "☐ rice: 2 kg"]


async def test_items_that_a_release_filed_under_members_names_can_be_ticked_off_by_anyone(bot, ana):
    await send(bot, ana, "Hello", HOME)
    async with bot.app.memories.open(str(HOME["id"])) as memory:
        for key, value, name, sender in [("milk", "milk", "Ana", "42"), ("milk (Boris)", "oat milk", "Boris", "43")]:
            times = {"at": bot.clock(), "said_at": bot.clock()}
            entry = Entry(topic="shopping_list", key=key, value=value, about=name, sender=sender, **times)
            await memory.store.logbook.append(entry)
    for left in (["oat milk"], []):
        bot.call("retract_entry", topic="shopping_list", key="milk")
        await send(bot, ana, "I bought the milk", HOME)
        assert await items(bot) == left


async def test_list_has_a_button_for_each_item_of_every_list(bot, ana):
    await add(bot, ana, "milk")
    await add(bot, ana, "fix the tap", topic="todo_list", key="fix_tap")
    [screen] = await send(bot, ana, "/list")
    assert list(screen.buttons) == ["☐ milk", "☐ fix the tap"]


async def test_anyone_ticks_by_button_and_anyone_takes_it_back(bot, ana, boris):
    await add(bot, ana, "milk", HOME)
    [screen] = await send(bot, boris, "/list", HOME)
    await bot.press(boris, screen, "☐ milk")
    assert await items(bot) == []
    await bot.press(ana, screen, "Undo")
    assert await items(bot) == ["milk"]


async def test_a_long_list_has_pages(bot, ana):
    async with bot.app.memories.open("42") as memory:
        for number in range(25):
            name, now = f"item {number:02}", bot.clock()
            await memory.store.logbook.append(Entry(topic="todo_list", key=name, value=name, at=now, said_at=now))
    [screen] = await send(bot, ana, "/list")
    await bot.press(ana, screen, "2/2 ›")
    assert "☐ item 24" in screen.buttons


async def test_an_item_added_again_in_another_language_stays_the_first_members(bot, ana, boris):
    await add(bot, ana, "milk", HOME)
    await add(bot, boris, "milk", HOME, said="Setz Milch auf die Liste", value="Milch")
    assert "• milk (Ana)" in (await send(bot, ana, "/list", HOME))[-1].text


async def test_an_item_that_another_adds_details_to_has_both_names(bot, ana, boris):
    await add(bot, ana, "milk", HOME)
    await add(bot, boris, "milk", HOME, said="Add 2 litres of milk to the list", value="2 litres of milk")
    assert "• 2 litres of milk (Ana, Boris)" in (await send(bot, ana, "/list", HOME))[-1].text


async def test_an_english_key_that_nobody_said_is_not_shown(bot, ana):
    await add(bot, ana, "eggs", said="Setz Eier auf die Liste", value="Eier")
    assert list((await send(bot, ana, "/list"))[-1].buttons) == ["☐ Eier"]


async def test_the_model_is_told_the_author_whose_name_is_inside_a_word(bot, ana, boris):
    await add(bot, ana, "bananas", HOME)
    await send(bot, boris, "What do we need?", HOME)
    assert "Ana: bananas" in bot.chats[-1].system


async def test_a_tick_by_talk_has_an_undo(bot, ana):
    await add(bot, ana, "eggs")
    bot.call("retract_entry", topic="shopping_list", key="eggs")
    confirmation = (await send(bot, ana, "I bought the eggs"))[-1]
    await bot.press(ana, confirmation, "Undo")
    assert await items(bot, ana.id) == ["eggs"]


async def test_adding_an_item_is_not_shown_as_looking_in_the_memory(bot, ana, telegram):
    hold = Hold()
    bot.call("set_entry", topic="shopping_list", key="eggs", value="eggs")
    bot.provider.script(Reply(hold, "Added."), model="chat")
    ana.say("Add eggs to the shopping list")
    assert (await telegram.until(lambda: ana.drafts))[0]["text"] == "Working on it…"
    hold.release()


async def test_the_screen_follows_a_change_of_telegrams_language(bot, ana):
    await add(bot, ana, "eggs")
    ana.user["language_code"] = "pl"
    assert (await send(bot, ana, "/list"))[-1].text.startswith("Lista zakupów")
