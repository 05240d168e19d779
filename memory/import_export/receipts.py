"""What each import stored, as ranges of ids, so that it can be resumed and undone. Ids are never reused."""

from bisect import bisect_right
from collections.abc import Iterable

from pydantic import BaseModel, Field

from memory.db.store import Store
from memory.db.tables.state import KEPT, Preferences
from memory.erasure.delete import Erasure, erase
from memory.errors import ErasedError, InputError
from memory.memory import Memory

_PREFIX = f"{KEPT}import."
_ERASED_AT_ONCE = 2000


class Ranges(BaseModel):
    spans: list[tuple[int, int]] = Field(default_factory=list)  # first and last, ascending

    def extend(self, ids: Iterable[int]) -> None:
        for number in ids:
            first = self.spans.pop()[0] if self.spans and self.spans[-1][1] == number - 1 else number
            self.spans.append((first, number))

    def __contains__(self, number: int) -> bool:
        after = bisect_right(self.spans, number, key=lambda span: span[0])
        return after > 0 and number <= self.spans[after - 1][1]


class Receipt(BaseModel):
    id: int = 0  # none until something is stored
    unfinished: str | None = None  # the file's fingerprint, until all of it is stored
    turns: Ranges = Field(default_factory=Ranges)
    entries: Ranges = Field(default_factory=Ranges)
    events: Ranges = Field(default_factory=Ranges)
    reminders: Ranges = Field(default_factory=Ranges)
    preferences: list[str] = Field(default_factory=list)  # the names of those that it set

    async def resumed(self, store: Store) -> "Receipt":
        """An import that was interrupted goes on under its own receipt, so that one undo takes all of it."""
        return next((old for old in await _receipts(store) if old.unfinished == self.unfinished), self)

    async def save(self, store: Store) -> None:
        """Call it in the transaction that stores the records. It fails if they were wiped or undone meanwhile."""
        if self.id and await store.state.get(f"{_PREFIX}{self.id}") is None:
            raise ErasedError("The import was stopped, because what it had stored was erased meanwhile.")
        if self.turns.spans or self.entries.spans or self.events.spans or self.reminders.spans or self.preferences:
            self.id = self.id or await store.counters.take("import")
            await store.state.set(f"{_PREFIX}{self.id}", self.model_dump_json())

    async def finish(self, store: Store) -> None:
        self.unfinished = None
        async with store.transaction():
            await self.save(store)


async def _receipts(store: Store) -> list[Receipt]:
    saved = await store.state.starting(_PREFIX)
    return sorted(map(Receipt.model_validate_json, saved.values()), key=lambda receipt: receipt.id)


async def undo_import(memory: Memory, import_id: int | None = None) -> int:
    """Erases what an import stored, and what was learned from that alone. Returns how many records went."""
    store = memory.store
    receipts = [receipt for receipt in await _receipts(store) if import_id in (None, receipt.id)]
    if not receipts:
        raise InputError("There is no such import to undo: it was undone already, or stored nothing new.")
    receipt, erased = receipts[-1], 0
    for first, last in receipt.turns.spans:
        for start in range(first, last + 1, _ERASED_AT_ONCE):
            if turns := await store.turns.get(range(start, min(start + _ERASED_AT_ONCE, last + 1))):
                await erase(store, Erasure(turns=tuple(turns)))
                erased += len(turns)
    async with store.transaction():
        entries = tuple(
            entry
            for entry in await store.logbook.after()
            if entry.id in receipt.entries or (entry.sources and all(turn in receipt.turns for turn in entry.sources))
        )
        events = tuple(
            event
            for event in await store.events.all()
            if event.id in receipt.events or (event.sources and all(turn in receipt.turns for turn in event.sources))
        )
        reminders = tuple(reminder for reminder in await store.reminders.all() if reminder.id in receipt.reminders)
        await erase(store, Erasure(entries=entries, events=events, reminders=reminders), undoing=True)
        await store.state.prefer(**Preferences().model_dump(include=set(receipt.preferences)))
        await store.links.drop_import(receipt.id)
        await store.state.delete(f"{_PREFIX}{receipt.id}")
    await memory.scrub()
    return erased + len(entries) + len(events)
