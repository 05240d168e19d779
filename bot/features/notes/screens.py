"""The notes in `/memory`: their list, a version's text, and bringing an earlier version back."""

from bot.chat.buttons import StaleError, numbers, paged
from bot.chat.context import Chat
from bot.chat.formatting import shorten
from bot.common.erasure.confirmation import proposal_for
from bot.common.screens import show
from bot.locales import _, day, day_and_time
from bot.screen import Button
from memory import Erasure, Note, Subject, paginate

A_PAGE = 8
TEXT_TOKENS = 450  # a page of a note then fits one message, in any script


async def notes(chat: Chat, arguments: str) -> None:
    shown, turning = paged(await chat.memory.notes.all(), numbers(arguments)[0], A_PAGE, "notes")
    lines = [_("🗒 Notes and drafts"), *(f"• {each.title} ({day(each.latest.at, chat.zone)})" for each in shown)]
    lines += ["", _("Ask me to save a draft, a recipe or a plan, and I keep every version of it here.")]
    buttons = [(Button(shorten(each.title, 40), f"note {each.latest.id} 0"),) for each in shown]
    await show(chat, lines, (*buttons, turning, (Button(_("‹ Back"), "page 0"),)), headings=lines[:1])


async def note(chat: Chat, arguments: str) -> None:
    await _show_version(chat, *numbers(arguments, 2))


async def _show_version(chat: Chat, version: int, page: int, *, done: str = "") -> None:
    found = await _pressed(chat, version)
    [turn] = await chat.memory.conversations.turns([version])
    [text], turning = paged(paginate(turn.text, TEXT_TOKENS), page, 1, f"note {version}")
    place = _("Version {number} of {count}, {day}").format(
        number=found.versions.index(version) + 1, count=len(found.versions), day=day(turn.at, chat.zone)
    )
    if version == found.latest.id:
        history = [Button(_("Earlier versions"), f"versions {version} 0")] if len(found.versions) > 1 else []
        actions, back = (*history, Button(_("Erase"), f"dropnote {version}")), "notes 0"
    else:
        actions, back = (Button(_("Bring this version back"), f"restorenote {version}"),), f"versions {version} 0"
    buttons = (turning, actions, (Button(_("‹ Back"), back),))
    await show(chat, [found.title, place, "", text], buttons, headings=[found.title], done=done)


async def versions(chat: Chat, arguments: str) -> None:
    version, page = numbers(arguments, 2)
    found = await _pressed(chat, version)
    earlier = sorted(await chat.memory.conversations.turns(found.versions[:-1]), key=lambda turn: (turn.at, turn.id))
    shown, turning = paged(list(enumerate(earlier, 1))[::-1], page, A_PAGE, f"versions {version}")
    buttons = [(Button(f"{n}. {day_and_time(turn.at, chat.zone)}", f"note {turn.id} 0"),) for n, turn in shown]
    back = Button(_("‹ Back"), f"note {found.latest.id} 0")
    await show(chat, [found.title, _("Earlier versions")], (*buttons, turning, (back,)), headings=[found.title])


async def restore(chat: Chat, arguments: str) -> None:
    [version] = numbers(arguments)
    await _pressed(chat, version)
    restored = await chat.memory.notes.restore(version)
    await _show_version(chat, restored.latest.id, 0, done=_("Brought back. The other versions are kept."))


async def propose_erasure(chat: Chat, arguments: str) -> None:
    found = await _pressed(chat, *numbers(arguments))
    every_version = Erasure(turns=tuple(await chat.memory.conversations.turns(found.versions)))
    if not (proposal := await proposal_for(chat, Subject(about=frozenset(every_version.items)))):
        raise StaleError
    await chat.screen.show(proposal)


async def _pressed(chat: Chat, version: int) -> Note:
    if not (found := await chat.memory.notes.with_version(version)):
        raise StaleError
    return found
