"""`/list`: the open lists, with a button to tick each item off."""

from dataclasses import replace

from bot.chat.buttons import StaleError, first_word, numbers
from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Command, Feature
from bot.common.learning import catch_up
from bot.common.linked_group import linked_group, memory_of
from bot.common.list_screen import ListView, item_history, item_text, show_lists
from bot.locales import N_, _
from bot.screen import Button
from memory import Author, Role, State


async def lists(chat: Chat, _arguments: str) -> None:
    async with linked_group(chat) as group:
        for memory in (chat.memory, group.memory) if group else (chat.memory,):
            if await memory.conversations.count(State.PENDING, Role.USER):
                async with chat.screen.working():
                    await chat.unless_stopped(catch_up(memory, chat.services))
    await show_lists(chat, ListView())


async def turn_page(chat: Chat, arguments: str) -> None:
    await show_lists(chat, ListView(*numbers(arguments, 2)))


async def tick(chat: Chat, arguments: str) -> None:
    owner, rest = first_word(arguments)
    number, *place = numbers(rest, 3)
    view = ListView(*place)
    async with memory_of(chat, owner) as memory, memory.transaction():
        item = (await item_history(memory, number, owner))[-1]
        ticked = await memory.tick_off(item) if item.current else None
    if not ticked:  # someone else was quicker
        return await show_lists(chat, view)
    undo = Button(_("Undo"), f"untick {owner} {ticked.id} {view}")
    await show_lists(chat, view, _("Ticked off: {item}").format(item=item_text(chat, item)), undo)


async def untick(chat: Chat, arguments: str) -> None:
    """Anyone may take back a tick, unless the item has changed again since."""
    owner, rest = first_word(arguments)
    number, *place = numbers(rest, 3)
    async with memory_of(chat, owner) as memory, memory.transaction():
        *earlier, last = await item_history(memory, number, owner)
        if last.id != number or last.value or last.author is not Author.USER or not (earlier and earlier[-1].value):
            raise StaleError
        item = replace(earlier[-1], said_at=last.said_at)
        await memory.flag(item, pinned=item.pinned, muted=item.muted)
    await show_lists(chat, ListView(*place), _("Undone."))


FEATURE = Feature(
    commands=[Command("list", lists, N_("See lists, and tick items off"), in_menu=True)],
    buttons=[ButtonHandler("items", turn_page), ButtonHandler("tick", tick), ButtonHandler("untick", untick)],
)
