"""/memory after a year: 25 people, two of them called Anna, and 500 facts."""

from datetime import timedelta
from decimal import Decimal

import pytest

from memory import Entry, Event, Mention

NAMES = ["Anna Weber", "Anna Kurz", *(f"Friend {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVW")]


async def fill(bot, names, facts_each, own=0):
    now = bot.clock()
    async with bot.app.memories.open("42") as memory, memory.transaction():

        async def add(topic, key, value, subject=None):
            await memory.store.logbook.append(
                Entry(topic=topic, key=key, value=value, subject=subject, at=now, said_at=now)
            )

        for name, relation in zip(names, ["sister", "colleague", *["friend"] * 23], strict=False):
            await add("identity", "relation", relation, name)
            for n in range(facts_each - 1):
                await add("likes", f"{relation}_detail_{n}", f"something that {name} likes", name)
        for n in range(own):
            await add(("work", "food", "home", "travel")[n % 4], f"fact_{n}", f"a fact of my own, number {n}")
        await add("project_kitchen", "budget", "9,000 EUR", "Kitchen")
        await add("shopping_list", "milk", "milk")
        for days, text, amount in ((1, "Took a taxi", 18), (2, "Went to the opera", None), (40, "Moved house", None)):
            on, unit = (now - timedelta(days)).date(), "EUR" if amount else None
            event = Event(text=text, on=on, said_at=now, amount=amount, unit=unit, tags=("taxi",) if amount else ())
            await memory.store.events.append(event)


@pytest.fixture
async def annas(bot):
    await fill(bot, NAMES[:2], 3)


async def follow(bot, person, command, *labels):
    screen = await person.ask(command)
    for label in labels:
        await bot.press(person, screen, label)
    return screen


async def pages(bot):
    async with bot.app.memories.open("42") as memory:
        return {page.name: page for page in await memory.pages.all()}


async def test_a_year_of_facts_opens_on_one_screen_and_so_does_a_page(bot, ana):
    await fill(bot, NAMES, 16, own=100)
    screen = await ana.ask("/memory")
    assert list(screen.buttons)[:4] == [
        "👤 About me (100)",
        "👥 People and pets (25)",
        "📁 Projects (1)",
        "Shopping list",
    ]
    assert len(screen.text) < 700
    await bot.press(ana, screen, "👥 People and pets (25)")
    assert set(NAMES) <= set(screen.buttons)
    await bot.press(ana, screen, "Anna Weber")
    assert screen.text.startswith("Anna Weber\n1. relation: sister\n")
    assert [label for label in screen.buttons if label.isdigit()] == [str(n) for n in range(1, 17)]


async def test_a_name_that_two_share_offers_a_choice(bot, ana, annas):
    screen = await ana.ask("/memory Anna")
    assert list(screen.buttons) == ["Anna Kurz", "Anna Weber"]
    assert "Anna Weber: sister" in screen.text


async def test_a_relation_opens_its_page(ana, annas):
    assert (await ana.ask("/memory my sister")).text.startswith("Anna Weber\n")


async def test_a_page_is_renamed(bot, ana, annas):
    await follow(bot, ana, "/memory Weber", "Rename")
    await ana.reply()
    await ana.ask("Anna Berg")
    assert list(await pages(bot)) == ["Anna Berg", "Anna Kurz", "Kitchen"]


async def test_two_pages_are_merged_only_after_a_confirmation(bot, ana, annas):
    question = await follow(bot, ana, "/memory Weber", "Merge…", "Anna Kurz")
    assert "Anna Weber" in await pages(bot)
    await bot.press(ana, question)
    assert list(await pages(bot)) == ["Anna Kurz", "Kitchen"]


async def test_picked_facts_are_split_off(bot, ana, annas):
    await follow(bot, ana, "/memory Weber", "Split…", "1", "2", "3", "✓ 1", "To another page…")
    await ana.reply()
    await ana.ask("Anna from work")
    assert [entry.key for entry in (await pages(bot))["Anna Weber"].entries] == ["relation"]
    assert len((await pages(bot))["Anna from work"].entries) == 2


async def test_a_fact_is_moved_to_the_person_themselves(bot, ana, annas):
    screen = await follow(bot, ana, "/memory Weber", "2", "Move…", "It is about me")
    assert "Likes\n• sister detail 0" in screen.text


@pytest.mark.parametrize(
    ("labels", "mention"),
    [
        (["Always"], Mention.ALWAYS),
        (["When relevant"], Mention.RELEVANT),
        (["Mute"], Mention.MUTED),
        (["When relevant", "✓ When relevant"], Mention.AUTO),
        (["When relevant", "Mute", "Unmute"], Mention.RELEVANT),
        (["When relevant", "Always", "Undo"], Mention.RELEVANT),
    ],
)
async def test_when_a_fact_is_mentioned_is_the_persons_choice(bot, ana, annas, labels, mention):
    await follow(bot, ana, "/memory Kitchen", "1", *labels)
    assert (await pages(bot))["Kitchen"].entries[0].mention is mention


async def test_a_month_is_looked_back_on(bot, ana, annas):
    screen = await follow(bot, ana, "/memory", "🕰 Look back")
    assert "6 May 2024: Went to the opera" in screen.text
    assert "taxi (1): 18 EUR" in screen.text
    assert "Moved house" not in screen.text
    await bot.press(ana, screen, "Year")
    assert "Moved house" in screen.text


async def test_forged_buttons_change_nothing(bot, ana, annas):
    screen, before = await ana.ask("/memory"), await pages(bot)
    for action in ("about 1 0", "merged 1 2", "movetome", "lookback year 99999", "mention 1 x", "note 1 0", "pick 1"):
        ana.press(screen, data=f"42|{action}")
    await bot.idle()
    assert {message.text for message in ana.unread} == {"That button is out of date."}
    assert await pages(bot) == before


async def test_a_loan_is_one_locked_total_in_the_look_back(bot, ana, annas):
    now = bot.clock()
    loan = {"amount": Decimal("414.6"), "unit": "PLN", "tags": ("lent", "loan"), "sensitive": True}
    async with bot.app.memories.open("42") as memory:
        await memory.store.events.append(Event(text="Lent to Ola", on=now.date(), said_at=now, **loan))
    screen = await follow(bot, ana, "/memory", "🕰 Look back")
    assert "• lent, loan (1): 414.60 PLN 🔒" in screen.text


async def test_an_inflected_name_finds_its_page(bot):
    await fill(bot, ["Kasia", "Marek"], 1)
    async with bot.app.memories.open("42") as memory:
        assert [page.name for page in await memory.pages.find("Kasi")] == ["Kasia"]
