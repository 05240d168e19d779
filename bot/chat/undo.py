"""The Undo button. An edit stores how things stood before it, and the button puts that back, once."""

import secrets
from abc import abstractmethod
from typing import Any

from pydantic import BaseModel

from bot.chat.buttons import StaleError
from bot.chat.context import Chat
from bot.errors import UsageError
from bot.locales import _
from bot.screen import Button
from memory import Memory

UNDO = "undo"
_STATE = "pending.undo."  # any erasure deletes these rows


class Undo(BaseModel):
    """Subclass it with fields for how things stood, and list the class in the feature's `undo`."""

    @abstractmethod
    async def run(self, chat: Chat) -> None:
        """Put things back, and say so."""

    async def is_allowed(self, chat: Chat) -> bool:
        return await chat.is_admin()


class _Stored(BaseModel):
    token: str
    kind: str  # the subclass's name
    fields: dict[str, Any]


async def offer(chat: Chat, step: Undo) -> Button:
    """Return the button for the sender's latest edit. It replaces their earlier one, so old words do not pile up."""
    return await offer_in_slot(chat.memory, step, str(chat.incoming.person.id))


async def offer_in_slot(memory: Memory, step: Undo, slot: str) -> Button:
    """Return a button that works until the slot is used again. For a step that holds only ids."""
    stored = _Stored(token=secrets.token_hex(4), kind=type(step).__name__, fields=step.model_dump(mode="json"))
    await memory.state.set(_STATE + slot, stored.model_dump_json())
    return Button(_("Undo"), f"{UNDO} {slot} {stored.token}")


async def discard(chat: Chat) -> None:
    """Drop what `offer` keeps for the sender."""
    await chat.memory.state.delete(f"{_STATE}{chat.incoming.person.id}")


async def pressed(chat: Chat, arguments: str) -> None:
    slot, _space, token = arguments.partition(" ")
    row = await chat.memory.state.get(_STATE + slot)
    try:
        stored = _Stored.model_validate_json(row or "")
        step = chat.services.features.undo[stored.kind].model_validate(stored.fields)
    except (ValueError, KeyError):  # it was used or erased, or another version of the bot wrote it
        raise StaleError from None
    if stored.token != token:
        raise StaleError
    if not await step.is_allowed(chat):
        raise UsageError(_("Only this group's admins can do that."))
    await chat.memory.state.delete(_STATE + slot)
    await step.run(chat)
