"""A shared item's life: its details, its Undo, its reminder and its erasure."""

import json

import pytest

from tests.bot.features.household import HOME, add, exported, items, send
from tests.fakes.answers import Reply, ToolCall
from tests.postgres import on_sqlite

pytestmark = on_sqlite


@pytest.fixture
async def home(bot, telegram, ana, boris):
    """Boris has put eggs on the group's list, and Ana has linked the group."""
    telegram.group_admins.add(boris.id)
    await add(bot, boris, "eggs", HOME)
    await send(bot, ana, "/share", HOME)
    return bot


async def add_all(bot, person, said, *values):
    arguments = [{"topic": "shopping_list", "key": value, "value": value, "shared": True} for value in values]
    bot.provider.script(Reply(*(ToolCall("set_entry", each) for each in arguments)), model="chat")
    return await send(bot, person, said)


async def share_dinner(bot, person):
    said = "Put dinner with my parents on Friday at 7 in our plans"
    value = "dinner with my parents on 2024-05-10 at 19:00"
    await add(bot, person, "dinner", said=said, topic="plans", value=value, shared=True)


async def forget(bot, person, words):
    [question] = await send(bot, person, f"/forget {words}")
    await bot.press(person, question)


def last_in_group(bot):
    return list(bot.telegram.chats[HOME["id"]].values())[-1]


@pytest.mark.parametrize(
    ("said", "key", "value"),
    [
        ("add six lemons to our list", "lemons", "6 lemons"),
        ("setz zwei Liter laktosefreie Milch auf unsere Liste", "milk", "2 Liter laktosefreie Milch"),
        ("add flour to our list, two kilos, gluten-free", "flour", "flour, two kilos, gluten-free"),
        ("Add candles to our list, they are for the surprise party", "candles", "candles for the surprise party"),
    ],
)
async def test_a_value_that_she_did_not_name_waits_and_then_crosses_whole(home, ana, said, key, value):
    [question] = await add(home, ana, key, said=said, value=value, shared=True)
    assert await items(home) == ["eggs"]
    await home.press(ana, question)
    assert set(await items(home)) == {"eggs", value}


async def test_details_do_not_cross_without_their_item(home, ana):
    [question] = await add(home, ana, "bread", said="Add bread to our list, the dark one", value="rye", shared=True)
    await home.press(ana, question)
    assert await items(home) == ["bread: rye", "eggs"]


async def test_erasing_one_item_shows_it_and_leaves_the_others_of_its_message(home, ana):
    await add_all(home, ana, "We need soap and tomatoes", "soap", "tomatoes")
    [question] = await send(home, ana, "/forget tomatoes")
    assert "“Home”\n1. tomatoes\n\n" in question.text
    await home.press(ana, question)
    assert "“Home”\n• tomatoes\n\n" in question.text
    assert await items(home) == ["eggs", "soap"]


async def test_an_item_can_be_erased_after_its_message_was(home, ana):
    await add_all(home, ana, "We need soap and tomatoes", "soap", "tomatoes")
    await forget(home, ana, "tomatoes")
    await forget(home, ana, "soap")
    assert await items(home) == ["eggs"]


async def test_keep_saves_an_item_of_an_erased_message(home, ana):
    await add_all(home, ana, "We need soap and tomatoes", "soap", "tomatoes")
    ana.say("/forget", reply_to=next(iter(home.telegram.chats[ana.id].values())))
    await home.idle()
    question = await home.press(ana, ana.received[-1], "Keep 1")
    await home.press(ana, question)
    assert await items(home) == ["eggs", "soap"]


async def test_undo_erases_one_addition_from_the_group(home, ana, boris):
    messages = await add_all(home, ana, "We need soap and marzipan", "soap", "marzipan")
    await home.press(ana, messages[-1], "Undo: marzipan")
    assert await items(home) == ["eggs", "soap"]
    assert "marzipan" not in json.dumps(await exported(home, boris, HOME))


async def test_undo_brings_back_the_item_that_hers_replaced(home, ana):
    messages = await add(home, ana, "eggs", said="We need 12 eggs", value="12 eggs", shared=True)
    assert await items(home) == ["12 eggs"]
    await home.press(ana, messages[-1], "Undo")
    assert await items(home) == ["eggs"]


async def test_a_tick_by_talk_is_confirmed_and_can_be_undone(home, ana):
    home.call("retract_entry", topic="shopping_list", key="eggs", shared=True)
    confirmation = (await send(home, ana, "Got the eggs"))[-1]
    assert "Ticked off: eggs" in confirmation.text
    await home.press(ana, confirmation, "Undo")
    assert await items(home) == ["eggs"]


async def test_milk_added_in_two_languages_from_private_chats_is_one_item(home, ana, boris):
    await send(home, boris, "/share", HOME)
    await add(home, boris, "milk", said="Setz Milch auf unsere Liste", value="Milch", shared=True)
    await add(home, ana, "milk", shared=True)
    [screen] = await send(home, ana, "/list")
    assert list(screen.buttons) == ["☐ eggs", "☐ Milch"]


async def test_the_group_is_soon_offered_a_reminder_that_names_the_plans_author(home, ana):
    await home.later(hours=1)
    await share_dinner(home, ana)
    await home.later(minutes=3)
    assert last_in_group(home).text.startswith("Shall I remind you? Ana: dinner with my parents\nFri 10 May")


async def test_the_agenda_gives_a_plans_time_once(home, ana):
    await share_dinner(home, ana)
    assert "19:00 Ana: dinner with my parents 👥 Home" in (await send(home, ana, "/calendar"))[-1].text


async def test_erasing_a_shared_plan_erases_its_reminder_in_the_group(home, ana, boris):
    await share_dinner(home, ana)
    await home.later(hours=1)
    await home.press(boris, last_in_group(home), "Remind me")
    async with home.app.memories.open(str(HOME["id"])) as group:
        assert len(await group.reminders.all()) == 1
        await forget(home, ana, "parents")
        assert not await group.reminders.all()


async def test_a_briefing_has_the_linked_groups_list(home, ana):
    home.call("remind", text="Tell me our list", at="2024-05-09T08:00", repeat="daily", compose=True)
    await send(home, ana, "Tell me our list every morning at 8")
    await home.later(hours=21)
    assert home.chats[-1].last.endswith("Tell me our list")
    assert "Boris: eggs" in home.chats[-1].system


async def test_only_a_member_who_had_a_link_is_told_that_leaving_ended_it(home, ana, boris):
    ana.leave(HOME)
    boris.leave(HOME)
    await home.idle()
    assert "no longer linked" in list(home.telegram.chats[ana.id].values())[-1].text
    assert not home.telegram.chats.get(boris.id)
