"""Keeps the latest place of a live location, and tells the model of it. A move is not a turn, and gets no answer."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import BaseModel

from bot.chat.context import Batch, Chat
from bot.chat.feature import Feature
from bot.queue.incoming import Incoming
from memory import DamagedError, Hit, Memory, Role, Turn

# A value with this prefix is exported, stays out of backups, and goes at any erasure. One for each person and thread.
_LATEST = "pending.location."
OF_INTEREST_FOR = timedelta(days=1)  # after the last move, once the first message has left the prompt


class Move(BaseModel):
    turn: int  # that of the message which began the sharing
    place: str
    at: datetime


async def take_moves(batch: Batch, serve: Callable[[], Awaitable[None]]) -> None:
    """Record a live location's move. It goes no further, so it does not close a question that waits for an answer."""
    if not batch.last.is_move:
        return await serve()
    with suppress(DamagedError):  # a place is not worth keeping for after the repair
        async with batch.services.memories.open(batch.last.memory) as memory:
            await _record(memory, batch.last)


async def _record(memory: Memory, incoming: Incoming) -> None:
    async with memory.transaction():
        first = await memory.conversations.by_origin(incoming.edits or "")
        if first and first.role is Role.USER:  # a location that was erased stays erased
            move = Move(turn=first.id, place=incoming.text, at=incoming.at)
            await memory.state.set(f"{_LATEST}{incoming.person.id}.{incoming.address.thread}", move.model_dump_json())


async def latest_places(chat: Chat, window: Sequence[Turn]) -> str:
    notes = []
    for stored in (await chat.memory.state.starting(_LATEST)).values():
        move = Move.model_validate_json(stored)
        for first in await chat.memory.conversations.turns([move.turn]):
            if any(turn.id == first.id for turn in window) or await _is_worth_recalling(chat, move, first):
                whose = f"{first.speaker}'s" if first.speaker else "The user's"
                moved_at = move.at.astimezone(chat.zone)
                notes.append(f"{whose} live location has moved. As of {moved_at:%Y-%m-%d %H:%M} it is {move.place}.")
    return " ".join(notes)


async def _is_worth_recalling(chat: Chat, move: Move, first: Turn) -> bool:
    """Whether a location from outside the recent turns is fresh, and is neither private nor muted."""
    if chat.now - move.at > OF_INTEREST_FOR or (await chat.conversation()).private:
        return False
    return bool(await chat.memory.lookup.visible([Hit(source=first, text=first.text, score=0)]))


FEATURE = Feature(middleware=take_moves, prompt_note=latest_places)
