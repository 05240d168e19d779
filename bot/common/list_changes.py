"""The model may word it otherwise, so the bot itself says what it shared or ticked off, each with an Undo."""

from collections.abc import Sequence
from datetime import timedelta

from pydantic import BaseModel, TypeAdapter

from bot.chat.buttons import StaleError, first_word, numbers
from bot.chat.context import Chat
from bot.chat.formatting import MASKED_SECRET, shorten, with_plain_dates
from bot.common.erasure.eraser import Eraser
from bot.common.erasure.group_items import subject_for
from bot.common.linked_group import OWN, linked_group, memory_of
from bot.locales import _
from bot.queue.jobs import Jobs
from bot.screen import Button, Notice
from memory import Entry, Memory, Turn, is_list

TAKE_BACK = "takeback"
PLANS_CHANGED = "shared-plans"
UNDO_TIME = timedelta(minutes=2)  # a message in the group cannot be taken back, as a shared plan can
BUTTON_CHARS = 30


class _Change(BaseModel):
    owner: str  # OWN, or the linked group's id
    entry: int
    turn: int  # the message that asked for it
    is_new: bool  # or else the list had it already


_CHANGES = TypeAdapter(list[_Change])


async def note_change(chat: Chat, owner: str, entry: Entry, asked: Turn, *, is_new: bool = True) -> None:
    """It is stored, so that the person is told even after a crash."""
    changes = [*await _untold(chat), _Change(owner=owner, entry=entry.id, turn=asked.id, is_new=is_new)]
    await chat.memory.state.set(_state_name(chat), _CHANGES.dump_json(changes).decode())


async def follow_plans_soon(jobs: Jobs, group: Memory) -> None:
    """No consolidation of the group follows a change from a private chat, so a job of its own does."""
    await jobs.schedule(group.id, PLANS_CHANGED, group.clock() + UNDO_TIME)


async def confirm_changes(chat: Chat) -> None:
    if not (changes := await _untold(chat)):
        return
    await _confirm(chat, chat.memory, [change for change in changes if change.owner == OWN])
    if any(change.owner != OWN for change in changes):
        async with linked_group(chat) as group:
            if group:
                theirs = [change for change in changes if change.owner == group.memory.id]
                await _confirm(chat, group.memory, theirs, group.title)
    await chat.memory.state.delete(_state_name(chat))


async def _confirm(chat: Chat, memory: Memory, changes: Sequence[_Change], group: str | None = None) -> None:
    added, ticked, undoable = [], [], {}
    for change in changes:
        history = [version for version in await memory.facts.history(change.entry) if version.id <= change.entry]
        if not (worded := [version for version in history if version.value]):  # it was erased meanwhile
            continue
        text = MASKED_SECRET if worded[-1].secret else with_plain_dates(worded[-1].value or "")
        if history[-1].value:
            added.append(f"• {text}")
        else:
            ticked.append("✅ " + _("Ticked off: {item}").format(item=text))
        if change.is_new:
            undoable[f"{TAKE_BACK} {change.owner} {change.entry}"] = text
    lines = list(dict.fromkeys([*added, *ticked]))
    if not lines:
        return
    if group is not None:
        lines.insert(0, _("Shared with “{group}”, and nothing else:").format(group=group))
    buttons = []
    for action, text in undoable.items():
        label = _("Undo") if len(lines) == 1 + (group is not None) else f"{_('Undo')}: {shorten(text, BUTTON_CHARS)}"
        buttons.append((Button(label, action),))
    await chat.screen.show(Notice("\n".join(lines), tuple(buttons), quiet=True))
    await chat.memory.messages.link_all(chat.screen.take_sent(), turn=changes[-1].turn)


async def take_back(chat: Chat, arguments: str) -> None:
    """An addition is erased, since it may have been a secret. What it replaced, or what was ticked off, returns."""
    owner, rest = first_word(arguments)
    [number] = numbers(rest)
    async with memory_of(chat, owner) as memory:
        history = await memory.facts.history(number)
        if not history or history[-1].id != number:  # it has changed again since
            raise StaleError
        *earlier, last = history
        is_theirs = owner != OWN and last.sender == chat.memory.id
        if not (is_theirs or (is_list(last.topic) and not last.value)):
            raise StaleError
        if last.value:
            await Eraser(chat.services).erase(memory, await subject_for([last], memory))
        if earlier and earlier[-1].value:
            await memory.facts.restore(earlier[-1])
            if owner != OWN and earlier[-1].due:
                await follow_plans_soon(chat.services.jobs, memory)
    await chat.say(_("Undone."))


async def _untold(chat: Chat) -> list[_Change]:
    return _CHANGES.validate_json(await chat.memory.state.get(_state_name(chat)) or "[]")


def _state_name(chat: Chat) -> str:
    return f"pending.list-changes.{chat.incoming.person.id}"
