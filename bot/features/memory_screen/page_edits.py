"""Renaming a page, merging two, and moving facts from one to another."""

import json

from bot.chat import pending_input
from bot.chat.buttons import StaleError, numbers, paged, rows
from bot.chat.context import Chat
from bot.chat.formatting import shorten
from bot.common.screens import check_text, show, too_long
from bot.errors import UsageError
from bot.features.memory_screen import pages
from bot.features.memory_screen.browser import history_of, page_id, show_topic
from bot.locales import _
from bot.screen import Button, Notice
from memory import Entry, Event, SubjectPage

RENAME = "rename"
MOVE = "move"
NAME_CHARS = 80


async def ask_name(chat: Chat, arguments: str) -> None:
    [number] = numbers(arguments)
    question = _("What shall I call “{name}”? Send me the new name.")
    await pending_input.ask(chat, question.format(name=(await pages.pressed(chat, number)).name), RENAME, number)


async def rename(chat: Chat, name: str, number: int) -> None:
    _check_name(chat, name)
    found, other = await pages.pressed(chat, number), await chat.memory.pages.get(name)
    if other and other.name != found.name:
        return await _propose_merge(chat, found, other)
    renamed = await chat.memory.pages.rename(found.name, name)
    done = _("Changed from “{old}” to “{new}”.").format(old=found.name, new=renamed.name)
    await pages.show_page(chat, renamed.name, done=done)


async def choose_other(chat: Chat, arguments: str) -> None:
    """List the pages that this one could be merged with. Those with a word of the same name come first."""
    number, wanted = numbers(arguments, 2)
    found = await pages.pressed(chat, number)
    words = set(found.name.casefold().split())
    others = [each for each in await chat.memory.pages.all() if each.name != found.name]
    others.sort(key=lambda each: words.isdisjoint(each.name.casefold().split()))
    shown, turning = paged(others, wanted, pages.NAMES_A_PAGE, f"merge {number}")
    text = _("Which page is the same as “{name}”?").format(name=found.name) if shown else _("There is no other page.")
    buttons = [Button(shorten(each.name, 40), f"mergewith {number} {page_id(each.name)}") for each in shown]
    await show(chat, [text], (*rows(buttons, 3), turning, (Button(_("‹ Back"), f"about {number} 0"),)), headings=[])


async def ask_to_merge(chat: Chat, arguments: str) -> None:
    found, other = [await pages.pressed(chat, number) for number in numbers(arguments, 2)]
    await _propose_merge(chat, found, other)


async def _propose_merge(chat: Chat, found: SubjectPage, other: SubjectPage) -> None:
    question = _("Make these two one page, called “{name}”? Where they disagree, the later fact holds.")
    lines = [question.format(name=other.name), f"• {pages.described(found)}", f"• {pages.described(other)}"]
    choice = (
        Button(_("Yes, do it"), f"merged {page_id(found.name)} {page_id(other.name)}"),
        Button(_("No"), f"about {page_id(found.name)} 0"),
    )
    await chat.screen.show(Notice("\n".join(lines), (choice,), confirmation=True, in_place=True))


async def merge(chat: Chat, arguments: str) -> None:
    found, other = [await pages.pressed(chat, number) for number in numbers(arguments, 2)]
    merged = await chat.memory.pages.merge(found.name, other.name)
    await pages.show_page(chat, merged.name, done=_("Merged."))


async def start_split(chat: Chat, arguments: str) -> None:
    found = await pages.pressed(chat, *numbers(arguments))
    await _keep_picked(chat, set())
    await _show_picking(chat, found, 0)


async def pick(chat: Chat, arguments: str) -> None:
    """The arguments are the page, an entry or an event to pick or drop (0 for none), and the screen's number."""
    number, entry, event, wanted = numbers(arguments, 4)
    found = await pages.pressed(chat, number)
    tapped = {f"entry {entry}", f"event {event}"}
    on_page = {pages.action_for(each) for each in _statements(found)}
    await _keep_picked(chat, (await _picked(chat) ^ tapped) & on_page)
    await _show_picking(chat, found, wanted)


async def _show_picking(chat: Chat, found: SubjectPage, wanted: int) -> None:
    number, picked = page_id(found.name), await _picked(chat)
    shown, turning = paged(list(enumerate(_statements(found), 1)), wanted, pages.LINES_A_PAGE, f"pick {number} 0 0")
    lines, keys = [found.name], []
    for place, each in shown:
        mark = "✓ " if pages.action_for(each) in picked else ""
        ids = f"{each.id} 0" if isinstance(each, Entry) else f"0 {each.id}"
        lines.append(mark + pages.numbered_line(chat, place, each))
        keys.append(Button(f"{mark}{place}", f"pick {number} {ids} {wanted}"))
    lines += ["", _("Tap the numbers of the lines that are about someone or something else.")]
    buttons = (
        *rows(keys, pages.NUMBERS_A_ROW),
        turning,
        _destinations(chat) if picked else (),
        (Button(_("‹ Back"), f"about {number} 0"),),
    )
    await show(chat, lines, buttons, headings=[found.name])


async def move_one(chat: Chat, arguments: str) -> None:
    entry = (await history_of(chat, *numbers(arguments)))[-1]
    await _keep_picked(chat, {pages.action_for(entry)})
    if not entry.subject:
        return await ask_destination(chat, "")
    back = Button(_("‹ Back"), f"entry {entry.id}")
    await chat.say(_("Where does it belong?"), _destinations(chat), [back], in_place=True)


def _destinations(chat: Chat) -> tuple[Button, ...]:
    own = _("It is about this group") if chat.in_group else _("It is about me")
    return Button(_("To another page…"), "moveto"), Button(own, "movetome")


async def ask_destination(chat: Chat, _arguments: str) -> None:
    await _picked_statements(chat)
    question = _("Whom or what is it about? Send a page's name, or a new one such as “Anna from work”.")
    await pending_input.ask(chat, question, MOVE)


async def move(chat: Chat, name: str, _record: int) -> None:
    _check_name(chat, name)
    name = " ".join(name.split())
    await chat.memory.pages.split(await _picked_statements(chat), name)
    await pages.show_page(chat, name, done=_("Moved."))


async def move_to_own(chat: Chat, _arguments: str) -> None:
    statements = await _picked_statements(chat)
    await chat.memory.pages.split(statements, None)
    if isinstance(statements[0], Entry):
        await show_topic(chat, statements[0].id, 0, done=_("Moved."))
    else:
        await chat.say(f"✅ {_('Moved.')}", [Button(_("‹ Back"), "page 0")], in_place=True)


def _statements(found: SubjectPage) -> list[Entry | Event]:
    return [*pages.in_order(found), *reversed(found.events)]


def _check_name(chat: Chat, name: str) -> None:
    if len(name) > NAME_CHARS:
        raise UsageError(too_long(NAME_CHARS))
    check_text(chat, name)


async def _picked_statements(chat: Chat) -> list[Entry | Event]:
    picked = await _picked(chat)
    events = [event for each in await chat.memory.pages.all() for event in each.events]
    every: list[Entry | Event] = [*await chat.memory.facts.current(), *events]
    if not (statements := [each for each in every if pages.action_for(each) in picked]):
        raise StaleError
    return statements


async def _picked(chat: Chat) -> set[str]:
    return set(json.loads(await chat.memory.state.get(_state_name(chat)) or "[]"))


async def _keep_picked(chat: Chat, picked: set[str]) -> None:
    await chat.memory.state.set(_state_name(chat), json.dumps(sorted(picked)))


def _state_name(chat: Chat) -> str:
    return f"pending.picked.{chat.incoming.person.id}"
