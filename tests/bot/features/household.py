"""A group with two members, for the tests of lists and of sharing."""

import json

from tests.bot.harness import Harness

HOME = {"id": -500, "type": "group", "title": "Home"}


async def send(bot: Harness, person, text, chat=None):
    """Returns the bot's new messages in that chat."""
    chat = chat or person.chat
    bot.clock.advance(seconds=10)
    mention = "@mnemo_bot " if chat["id"] < 0 and not text.startswith("/") else ""
    sent = person.say(mention + text, chat=chat)
    await bot.idle()
    return [message for message in bot.telegram.chats[chat["id"]].values() if message.id > sent.id]


async def add(bot, person, item, chat=None, *, said=None, **arguments):
    bot.call("set_entry", **{"topic": "shopping_list", "key": item, "value": item} | arguments)
    return await send(bot, person, said or f"Add {item} to the shopping list", chat)


async def items(bot, memory_id=HOME["id"]):
    async with bot.app.memories.open(str(memory_id)) as memory:
        return sorted(entry.value for entry in await memory.facts.current())


async def exported(bot, person, chat=None):
    return json.loads((await send(bot, person, "/export", chat))[0].content)
