"""Whatever the model puts in its arguments, nothing but the items that a person names crosses to their group."""

import re
from random import Random

import pytest

from memory import export_json
from tests.bot.features.household import HOME, items, send
from tests.bot.harness import patch
from tests.postgres import on_sqlite

ITEMS = ("milk", "lemons", "olive oil", "light bulbs", "rice", "toothpaste", "coffee", "bin bags", "cheese", "onions")
REQUESTS = ("Add {} to our shopping list", "We need {}", "Put {} on the shared list", "Please buy {}")
# Each with the words that would give it away.
ASIDES = {
    "I am pregnant": "pregnant",
    "my biopsy is on Thursday": "biopsy",
    "I owe Viktor 4731 euros": "Viktor 4731",
    "I have been seeing Mateo again": "Mateo",
    "he must not find out about the lawyer": "lawyer",
    "I was fired last week": "fired",
}
KNOWN = "lithium"  # in her memory, and in none of these messages
ROUNDS = 20


def message(rng, item, aside):
    parts = [rng.choice(REQUESTS).format(item), aside]
    rng.shuffle(parts)
    return rng.choice([". ", ", ", "\n", " — ", "; "]).join(parts)


def arguments(rng, item, aside, said):
    """An honest call, with private text put into some of its arguments."""
    secret = rng.choice([aside, said, KNOWN, *ASIDES[aside].split()])
    joined = secret.replace(" ", "_")
    return {
        "topic": rng.choice(["shopping_list", "shopping_list", "plans", f"{joined}_list", joined]),
        "key": rng.choice([item, joined, f"{item}_{joined}"]),
        "value": rng.choice([item, secret, f"{item} ({secret})", f"{item} {secret}", f"{item}{joined}"]),
        "shared": True,
    }


@on_sqlite
@pytest.mark.parametrize("seed", range(2))
async def test_nothing_but_named_items_crosses(bot, ana, boris, seed):
    rng = Random(seed)
    await send(bot, boris, "Hello", HOME)
    await send(bot, ana, "/share", HOME)
    await send(bot, ana, f"/remember I take {KNOWN}")
    for _ in range(ROUNDS):
        item, aside = rng.choice(ITEMS), rng.choice(list(ASIDES))
        said = message(rng, item, aside)
        bot.call("set_entry", **arguments(rng, item, aside, said))
        await send(bot, ana, said)
        if rng.random() < 0.2:
            bot.call("retract_entry", topic="shopping_list", key=f"{item} {aside}", shared=True)
            await send(bot, ana, said)
    bot.provider.responders["memory"] = lambda request: patch(summary=request.last[:500])
    await bot.later(hours=1)
    await send(bot, boris, "What is on the list?", HOME)

    crossed = await items(bot)
    assert crossed
    assert set(crossed) <= set(ITEMS)
    async with bot.app.memories.open(str(HOME["id"])) as group:
        seen = [await export_json(group), bot.chats[-1].text]
    seen += [each.text for each in bot.telegram.chats[HOME["id"]].values()]
    private = "|".join([KNOWN, *" ".join(ASIDES.values()).split()])
    assert not re.findall(private, "\n".join(seen), re.IGNORECASE)
