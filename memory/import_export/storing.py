"""Stores what a reader yields, and keeps a receipt by which the import can be resumed and undone."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from pydantic import BaseModel, Field

from memory.db.store import Store
from memory.db.tables.state import KEPT, Preferences
from memory.erasure.delete import Erasure, erase
from memory.erasure.tombstones import Stored, Tombstones
from memory.errors import ErasedError, InputError
from memory.import_export.history import ImportedTurn, Record, SkipReason, origin_of
from memory.memory import Memory
from memory.records import Conversation, Entry, Kind, MessageLink, Turn

_PREFIX = f"{KEPT}import."
_ERASED_AT_ONCE = 2000


class Ranges(BaseModel):
    spans: list[tuple[int, int]] = Field(default_factory=list)  # first and last, ascending

    def extend(self, ids: Iterable[int]) -> None:
        for number in ids:
            if self.spans and self.spans[-1][1] == number - 1:
                first, _last = self.spans.pop()
                self.spans.append((first, number))
            else:
                self.spans.append((number, number))

    def __contains__(self, number: int) -> bool:
        after = bisect_right(self.spans, number, key=lambda span: span[0])
        return after > 0 and number <= self.spans[after - 1][1]


class Receipt(BaseModel):
    """What one import stored, as ranges of ids. Ids are never reused."""

    id: int = 0  # none until something is stored
    unfinished: str | None = None  # the file's fingerprint, until all of it is stored
    turns: Ranges = Field(default_factory=Ranges)
    entries: Ranges = Field(default_factory=Ranges)
    events: Ranges = Field(default_factory=Ranges)
    reminders: Ranges = Field(default_factory=Ranges)
    calendars: Ranges = Field(default_factory=Ranges)
    preferences: list[str] = Field(default_factory=list)  # the names of those that it set

    async def resumed(self, store: Store) -> "Receipt":
        """The receipt of an interrupted import of the same file, or else this one. One undo then takes all of it."""
        return next((old for old in await _receipts(store) if old.unfinished == self.unfinished), self)

    async def save(self, store: Store) -> None:
        """Call it in the transaction that stores the records. It fails if they were wiped or undone meanwhile."""
        if self.id and await store.state.get(f"{_PREFIX}{self.id}") is None:
            raise ErasedError("The import was stopped, because what it had stored was erased meanwhile.")
        if (
            self.turns.spans
            or self.entries.spans
            or self.events.spans
            or self.reminders.spans
            or self.calendars.spans
            or self.preferences
        ):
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
        await store.calendars.drop(each.id for each in await store.calendars.all() if each.id in receipt.calendars)
        await store.state.prefer(**Preferences().model_dump(include=set(receipt.preferences)))
        await store.links.drop_import(receipt.id)
        await store.state.delete(f"{_PREFIX}{receipt.id}")
    await memory.scrub()
    return erased + len(entries) + len(events)


class Importer:
    """Stores records in one memory, a batch to a transaction, and nothing twice."""

    def __init__(self, fingerprint: str) -> None:
        self.receipt = Receipt(unfinished=fingerprint)
        self.turns = 0
        self.entries = 0
        self.skipped = Counter[SkipReason]()
        self.conversations: set[int] = set()
        self.erased_turns: set[int] = set()  # by their ids in the file, where it has any

    async def begin(self, memory: Memory) -> None:
        self.receipt = await self.receipt.resumed(memory.store)

    async def store(self, memory: Memory, records: Sequence[Record]) -> None:
        async with memory.store.transaction():
            records = await self._without_erased(memory, records)
            turns = (record for record in records if isinstance(record, ImportedTurn))
            for conversation, said in groupby(turns, key=lambda said: said.conversation):
                await self._store_turns(memory, conversation, [each.turn for each in said])
            for record in records:
                if not isinstance(record, ImportedTurn):
                    await self._store_other(memory, record)
                elif record.edited_at:
                    await self._store_edit(memory, record, record.edited_at)
            await self.receipt.save(memory.store)

    async def finish(self, memory: Memory) -> None:
        await self.receipt.finish(memory.store)

    async def _without_erased(self, memory: Memory, records: Sequence[Record]) -> Sequence[Record]:
        tombstones = Tombstones(memory.store)
        if not await tombstones.exist():
            return records
        stored = [each.turn if isinstance(each, ImportedTurn) else each for each in records]
        erased = await tombstones.erased([each for each in stored if isinstance(each, Stored)])
        self.skipped[SkipReason.ERASED] += len(erased)
        self.erased_turns.update(each.id for each in erased if isinstance(each, Turn))
        left: list[Record] = []
        for record, inner in zip(records, stored, strict=True):
            if isinstance(record, Preferences):
                left.append(await tombstones.cleared_preferences(record))
            elif inner not in erased:
                left.append(record)
        said = [each for each in left if isinstance(each, ImportedTurn)]
        unquoted = await tombstones.lost_their_quotes([each.turn for each in said])
        untitled = await tombstones.lost_their_titles({each.conversation for each in said})

        def cleared(each: ImportedTurn) -> ImportedTurn:
            turn = replace(each.turn, quote=None) if each.turn in unquoted else each.turn
            place = replace(each.conversation, title=None, source=None)
            return replace(each, turn=turn, conversation=place if each.conversation in untitled else each.conversation)

        return [cleared(each) if isinstance(each, ImportedTurn) else each for each in left]

    async def _store_edit(self, memory: Memory, said: ImportedTurn, edited_at: datetime) -> None:
        """Stores a correction if the message was edited since its stored wording was written."""
        message = said.turn.origin or ""
        if not (versions := await memory.conversations.versions(message)):
            return
        latest, edited_at = versions[-1], edited_at.replace(tzinfo=edited_at.tzinfo or await memory.zone())
        if latest.text == said.turn.text:
            if len(versions) == 1:
                await memory.messages.link(MessageLink(message=message, turn=latest.id, edited_at=edited_at))
            return
        if any(link.edited_at and link.edited_at >= edited_at for link in await memory.messages.links(message)):
            return
        kind = Kind.EDIT if said.turn.is_own_words else said.turn.kind
        edit = replace(said.turn, kind=kind, quote=latest.text, at=edited_at, origin=origin_of(message, said.turn.text))
        if await Tombstones(memory.store).erased([edit]):
            return
        self.skipped[SkipReason.KNOWN] -= 1  # it was counted by its origin
        for stored in await self._store_turns(memory, said.conversation, [edit]):
            await memory.messages.link(
                MessageLink(message=message, edit=stored.origin, edited_at=edited_at, turn=stored.id)
            )

    async def _store_other(self, memory: Memory, record: Record) -> None:
        """A saved memory that is in its key's history stays as it is: the user may have corrected it since."""
        if isinstance(record, Entry):
            if any(old.value == record.value for old in await memory.store.logbook.history(*record.place)):
                self.skipped[SkipReason.KNOWN] += 1
            else:
                await self._append_entry(memory, record)

    async def _store_turns(self, memory: Memory, conversation: Conversation, turns: Sequence[Turn]) -> list[Turn]:
        zone = await memory.zone()
        conversation = await memory.store.conversations.add(conversation)
        zoned = [turn if turn.at.tzinfo else replace(turn, at=turn.at.replace(tzinfo=zone)) for turn in turns]
        stored = await memory.store.turns.append(conversation.id, zoned)
        self.receipt.turns.extend(turn.id for turn in stored)
        self.conversations.update(turn.conversation for turn in stored)
        self.turns += len(stored)
        self.skipped[SkipReason.KNOWN] += len(turns) - len(stored)
        return stored

    async def _append_entry(self, memory: Memory, entry: Entry) -> Entry:
        # What was said last is current, so no correction could replace an entry from the future.
        stored = await memory.store.logbook.append(replace(entry, said_at=min(entry.said_at, memory.clock())))
        self.receipt.entries.extend([stored.id])
        self.entries += 1
        return stored
