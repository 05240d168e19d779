"""The screen of open lists. `/list` shows them all on it, and `/memory` a single one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from bot.chat.buttons import StaleError, paged
from bot.chat.context import Chat
from bot.chat.formatting import MASKED_SECRET, key_label, shorten, topic_label, with_plain_dates
from bot.common.linked_group import OWN, linked_group
from bot.locales import _
from bot.screen import Button, Notice
from memory import Entry, Memory, is_list, wording

PAGE = 20
LINE_CHARS = 140  # a full page then fits one message
BUTTON_CHARS = 40
ALL = 0


@dataclass(frozen=True, slots=True)
class _Item:
    entry: Entry
    owner: str  # OWN, or the linked group's id
    heading: str
    wanted_by: str


@dataclass(frozen=True, slots=True)
class ListView:
    """What is on the screen. Every button carries it."""

    only: int = ALL  # an entry of the one list that is shown
    page: int = 0

    def __str__(self) -> str:
        return f"{self.only} {self.page}"


async def item_history(memory: Memory, number: int, owner: str) -> list[Entry]:
    history = await memory.facts.history(number)
    if not history or not is_list(history[-1].topic) or (owner != OWN and history[-1].muted):
        raise StaleError
    return history


async def show_lists(chat: Chat, view: ListView, done: str = "", undo: Button | None = None) -> None:
    items = await _items(chat, view)
    shown, turning = paged(items, view.page, PAGE, f"items {view.only}")
    lines = [f"✅ {done}", ""] if done else []
    for heading, run in groupby(shown, key=lambda item: item.heading):
        lines += [heading, *(_line(chat, item) for item in run), ""]
    if shown:
        lines.append(_("Tap an item to tick it off."))
    elif done or view.only:
        lines.append(_("Nothing is left here."))
    else:
        lines.append(
            _("There are no open lists. To start one, tell me something like “add milk to the shopping list”.")
        )
    buttons = [(undo,) if undo else (), *(_buttons(chat, item, view) for item in shown), turning]
    if view.only:
        buttons.append((Button(_("‹ Back"), "page 0"),))
    headings = frozenset(item.heading for item in shown)
    await chat.screen.show(Notice("\n".join(lines), tuple(filter(None, buttons)), headings, in_place=True))


async def _items(chat: Chat, view: ListView) -> list[_Item]:
    own = await chat.memory.facts.current()
    if view.only:
        topic = (await item_history(chat.memory, view.only, OWN))[-1].topic
        return await _by_list(chat, chat.memory, [entry for entry in own if entry.topic == topic])
    async with linked_group(chat) as group:
        shared = await _by_list(chat, group.memory, await group.memory.sharing.entries(), group.title) if group else []
    return [*shared, *await _by_list(chat, chat.memory, own)]


async def _by_list(chat: Chat, memory: Memory, entries: Sequence[Entry], group: str = "") -> list[_Item]:
    listed = sorted((entry for entry in entries if is_list(entry.topic)), key=lambda entry: (entry.topic, entry.key))
    labels = {entry.topic: entry.topic_label for entry in listed if entry.topic_label}
    owner, items = OWN if memory is chat.memory else memory.id, []
    for entry in listed:
        heading = topic_label(chat.memory, entry.topic, labels.get(entry.topic))
        if group:
            heading += f" · {shorten(group, BUTTON_CHARS)}"
        items.append(_Item(entry, owner, heading, await _wanted_by(memory, entry)))
    return items


async def _wanted_by(memory: Memory, item: Entry) -> str:
    """All who have added it since it was last ticked off."""
    if not (item.about and item.supersedes):
        return item.about or ""
    versions = takewhile(lambda version: version.value, reversed(await memory.facts.history(item.id)))
    names = [version.about for version in versions if version.about]
    return ", ".join(dict.fromkeys(reversed(names)))


def _buttons(chat: Chat, item: _Item, view: ListView) -> tuple[Button, ...]:
    label = f"☐ {shorten(item_text(chat, item.entry), BUTTON_CHARS)}"
    button = Button(label, f"tick {item.owner} {item.entry.id} {view}")
    return (button, Button(_("Details"), f"entry {item.entry.id}")) if view.only else (button,)


def _line(chat: Chat, item: _Item) -> str:
    text = item_text(chat, item.entry)
    return f"• {text} ({item.wanted_by})" if item.wanted_by else f"• {text}"


def item_text(chat: Chat, item: Entry) -> str:
    """The value, after the item's name unless the value has that."""
    value = MASKED_SECRET if item.secret else with_plain_dates(item.value or "")
    name = key_label(chat.memory, item).removesuffix(f" ({item.about})").removesuffix(f" ({item.sender})")
    has_name = name.removesuffix("…").casefold() in value.casefold() or wording(value).covers(wording(name))
    has_name = has_name or wording(value).covers(wording(item.key), share=1)  # its label may be in another language
    return shorten(value if has_name else f"{name}: {value}", LINE_CHARS)
