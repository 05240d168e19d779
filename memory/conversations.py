"""`Memory.conversations`: the turns, and the conversations that they belong to."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from memory.db.store import Store
from memory.discretion import unasked
from memory.erasure.delete import Erasure, erase
from memory.erasure.record import ErasureRecord
from memory.records import MAIN_THREAD, Conversation, Record, Role, Shown, State, Turn
from memory.visibility import visibility

LOOK_BACK = 50  # turns searched for the last exchange
WINDOW_TURNS = 400
LONG_PASTE_TOKENS = 400
PASTE_STAYS_TURNS = 60  # after that many, a paste is left to recall, as it is after its sitting


class Conversations:
    def __init__(self, store: Store, record: ErasureRecord | None = None) -> None:
        self._store = store
        self._record = record
        self.current = store.conversations.current
        self.all = store.conversations.all
        self.turns = store.turns.get
        self.by_origin = store.turns.by_origin
        self.versions = store.turns.versions
        self.answer_to = store.turns.answer_to
        self.latest_turn = store.turns.latest
        self.first_at = store.turns.first_at
        self.count = store.turns.count

    async def start(self, thread: str = MAIN_THREAD, *, private: bool = False) -> Conversation:
        """A private conversation that was going on in the thread ends, and is erased."""
        async with self._store.transaction():
            await self._erase_private(thread)
            conversation = await self._store.conversations.start(thread, private=private)
            await self._record_private_mode()
        return conversation

    async def end_private(self, thread: str = MAIN_THREAD) -> None:
        """Erases it. The conversation that it interrupted goes on."""
        async with self._store.transaction():
            await self._erase_private(thread)
            await self._record_private_mode()

    async def last_exchange(self, thread: str = MAIN_THREAD) -> tuple[list[Turn], list[Turn]]:
        """The last messages, and the replies to them."""
        turns = await self._store.turns.tail((await self.current(thread)).id, LOOK_BACK)
        last = next((turn.exchange for turn in reversed(turns) if turn.role is Role.USER), None)
        ours = [turn for turn in turns if turn.exchange == last]
        return [t for t in ours if t.role is Role.USER], [t for t in ours if t.role is Role.ASSISTANT]

    async def reply(self, turn: Turn, asked: Sequence[Turn], *, replacing: Sequence[Turn] = ()) -> Turn:
        """Stores the answer to these messages. Nobody asked to forget what it replaces, so the summaries stand."""
        turns, exchange = self._store.turns, asked[0].exchange
        state = State.PRIVATE if asked[-1].state is State.PRIVATE else turn.state
        origin = turn.origin or uuid4().hex
        async with self._store.transaction():
            if replacing:  # first, since the new one may have the same origin
                await turns.drop(each.id for each in replacing)
            [stored] = await turns.append(asked[-1].conversation, [replace(turn, state=state, origin=origin)])
            if apart := [each.id for each in (*asked, stored) if each.exchange != exchange]:
                await turns.update(apart, exchange=exchange)
        return replace(stored, exchange=exchange)

    async def window(self, conversation: Conversation, asked: Sequence[Turn]) -> tuple[list[Turn], frozenset[int]]:
        """The turns for a prompt that answers these, oldest first, and the ids of those that should stay whole."""
        turns, last, visible = self._store.turns, asked[-1], await visibility(self._store, asked[-1], needs=unasked)
        recent = await turns.tail(conversation.id, WINDOW_TURNS, since=conversation.window_start, before=last.id + 1)
        earlier = visible.filter(turn for turn in recent if turn.id < asked[0].id)
        paste = await turns.latest_long(last, LONG_PASTE_TOKENS, PASTE_STAYS_TURNS)
        before = earlier[-2:] if earlier and earlier[-1].role is Role.ASSISTANT else earlier[-1:]
        whole = [*before, *visible.filter([paste] if paste and paste.id <= last.id else []), *asked]
        by_id = {turn.id: turn for turn in (*earlier, *(t for t in recent if t.id >= asked[0].id), *whole)}
        shown = [visible.refused.without_quote(by_id[number]) for number in sorted(by_id)]
        return shown, frozenset(turn.id for turn in whole)

    async def move_window(self, conversation: Conversation, start: int, *, warned: bool) -> None:
        start = max(start, conversation.window_start)
        await self._store.conversations.update([conversation.id], window_start=start, warned=warned)

    async def shown(self, shown: Shown) -> list[Record]:
        """The records behind a reply, as far as they still exist."""
        store = self._store
        entries, episodes = await store.logbook.get(shown.entries), await store.summaries.get(shown.episodes)
        return [*entries, *episodes, *await store.events.get(shown.events), *await store.turns.get(shown.turns)]

    async def speaker(self, name: str, sender: str) -> str:
        """A name for a member of a shared memory that no other member has."""
        return f"{name} ({sender[-4:]})" if await self._store.turns.by_namesake(name, sender) else name

    async def _erase_private(self, thread: str) -> None:
        if (latest := await self._store.conversations.latest(thread)) and latest.private:
            await erase(self._store, Erasure(conversations=(latest,)))

    async def _record_private_mode(self) -> None:
        """Notes it outside the memory, so that a restore keeps it even if the memory is damaged by then."""
        if self._record:
            await self._record.save_private_threads(self._store)
