"""A message's versions: what is stored of each, and what an edit changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.context import Chat
from bot.queue.incoming import Attachment, Incoming
from memory import Memory, MessageLink, Role, Turn

LOOK_BACK = 50  # turns searched for the last message


@dataclass(frozen=True, slots=True)
class Change:
    before: str  # the message's words until now
    new_files: bool


def links_for(whole: Incoming, parts: Sequence[Incoming], turns: Sequence[Turn]) -> list[MessageLink]:
    """Link each part of a message to its turns. The first turn holds the words of all the parts."""
    links, stop = [], 0
    for part in parts:
        start = whole.text.index(part.text, stop)
        stop = start + len(part.text)
        message, edit, files = part.edits or part.origin, _edit_of(part), _identities(part.attachments)
        links.append(MessageLink(message=message, edit=edit, turn=turns[0].id, start=start, stop=stop, files=files))
        links += [MessageLink(message=message, edit=edit, turn=turn.id, files=files) for turn in turns[1:]]
    return links


async def stored_turns(memory: Memory, message: Incoming) -> list[Turn]:
    """Return the turns that came of this version of a message, if it was stored before a crash."""
    if not await memory.conversations.by_origin(message.origin):
        return []
    links = await memory.messages.links(message.edits or message.origin)
    return await memory.messages.turns(link for link in links if link.edit == _edit_of(message))


async def turns_with_files(memory: Memory, message: str, attachments: Sequence[Attachment]) -> list[Turn]:
    """Return the turns of the message's version that brought these files, if one did."""
    links = [link for link in await memory.messages.links(message) if link.files == _identities(attachments)]
    if not (links and attachments):
        return []
    return await memory.messages.turns(link for link in links if link.edit == links[0].edit)


async def change_in(chat: Chat, edit: Incoming) -> Change | None:
    """Return None if nothing changed, or the message is not stored: what was erased stays erased."""
    links = [link for link in await chat.memory.messages.links(edit.edits or "") if link.turn]
    if not (turns := await chat.memory.messages.turns(links)):
        return None
    conversation = await chat.conversation()
    if conversation.private and turns[0].conversation != conversation.id:
        return None
    latest = next(link for link in links if link.edit == links[-1].edit)
    turn = next(turn for turn in turns if turn.id == latest.turn)
    if latest.stop is not None:
        before = turn.text[latest.start : latest.stop]
        new_files = _identities(edit.attachments) not in ((), latest.files)
    else:  # an earlier release did not note its words and files
        before = "" if turn.is_foreign else turn.split_photo()[0]
        new_files = any(each.kind != "voice" for each in edit.attachments) and not any(turn.files for turn in turns)
    return Change(before, new_files) if edit.text != before or new_files else None


async def is_last_message(chat: Chat, message: str) -> bool:
    """Whether it is the last one that was sent in this conversation. Edits of older ones do not count."""
    turns = [turn for turn in await chat.memory.recent(LOOK_BACK, chat.thread) if turn.role is Role.USER]
    links = await chat.memory.messages.links_to(turns)
    edits = {link.turn for link in links if link.edit}
    last = max((turn.id for turn in turns if turn.id not in edits), default=None)
    return any(link.turn == last and link.message == message for link in links)


def _edit_of(message: Incoming) -> str | None:
    return message.origin if message.edits else None


def _identities(attachments: Sequence[Attachment]) -> tuple[str, ...]:
    return tuple(each.identity or each.file for each in attachments)
