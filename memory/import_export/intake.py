"""Stores what a reader yields in one memory, a batch to a transaction, and nothing twice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from memory.db.tables.state import Preferences
from memory.erasure.tombstones import Stored, Tombstones
from memory.import_export.history import Cause, Record, Said, origin_of
from memory.import_export.receipts import Receipt
from memory.memory import Memory
from memory.records import Conversation, Entry, Kind, MessageLink, Turn


class Intake:
    def __init__(self, fingerprint: str) -> None:
        self.receipt = Receipt(unfinished=fingerprint)
        self.turns = 0
        self.entries = 0
        self.skipped = Counter[Cause]()
        self.conversations: set[int] = set()
        self.erased_turns: set[int] = set()  # by their ids in the file, where it has any

    async def begin(self, memory: Memory) -> None:
        self.receipt = await self.receipt.resumed(memory.store)

    async def take(self, memory: Memory, records: Sequence[Record]) -> None:
        async with memory.store.transaction():
            records = await self._without_erased(memory, records)
            turns = (record for record in records if isinstance(record, Said))
            for conversation, said in groupby(turns, key=lambda said: said.conversation):
                await self._take_turns(memory, conversation, [each.turn for each in said])
            for record in records:
                if not isinstance(record, Said):
                    await self._take_other(memory, record)
                elif record.edited_at:
                    await self._take_edit(memory, record, record.edited_at)
            await self.receipt.save(memory.store)

    async def finish(self, memory: Memory) -> None:
        await self.receipt.finish(memory.store)

    async def _without_erased(self, memory: Memory, records: Sequence[Record]) -> Sequence[Record]:
        tombstones = Tombstones(memory.store)
        if not await tombstones.exist():
            return records
        stored = [each.turn if isinstance(each, Said) else each for each in records]
        erased = await tombstones.erased([each for each in stored if isinstance(each, Stored)])
        self.skipped[Cause.ERASED] += len(erased)
        self.erased_turns.update(each.id for each in erased if isinstance(each, Turn))
        left: list[Record] = []
        for record, inner in zip(records, stored, strict=True):
            if isinstance(record, Preferences):
                left.append(await tombstones.cleared_preferences(record))
            elif inner not in erased:
                left.append(record)
        said = [each for each in left if isinstance(each, Said)]
        unquoted = await tombstones.lost_their_quotes([each.turn for each in said])
        untitled = await tombstones.lost_their_titles({each.conversation for each in said})

        def cleared(each: Said) -> Said:
            turn = replace(each.turn, quote=None) if each.turn in unquoted else each.turn
            place = replace(each.conversation, title=None, source=None)
            return replace(each, turn=turn, conversation=place if each.conversation in untitled else each.conversation)

        return [cleared(each) if isinstance(each, Said) else each for each in left]

    async def _take_edit(self, memory: Memory, said: Said, edited_at: datetime) -> None:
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
        self.skipped[Cause.KNOWN] -= 1  # it was counted by its origin
        for stored in await self._take_turns(memory, said.conversation, [edit]):
            await memory.messages.link(
                MessageLink(message=message, edit=stored.origin, edited_at=edited_at, turn=stored.id)
            )

    async def _take_other(self, memory: Memory, record: Record) -> None:
        """A saved memory that is in its key's history stays as it is: the user may have corrected it since."""
        if isinstance(record, Entry):
            if any(old.value == record.value for old in await memory.store.logbook.history(record.topic, record.key)):
                self.skipped[Cause.KNOWN] += 1
            else:
                await self._append_entry(memory, record)

    async def _take_turns(self, memory: Memory, conversation: Conversation, turns: Sequence[Turn]) -> list[Turn]:
        zone = await memory.zone()
        conversation = await memory.store.conversations.add(conversation)
        zoned = [turn if turn.at.tzinfo else replace(turn, at=turn.at.replace(tzinfo=zone)) for turn in turns]
        stored = await memory.store.turns.append(conversation.id, zoned)
        self.receipt.turns.extend(turn.id for turn in stored)
        self.conversations.update(turn.conversation for turn in stored)
        self.turns += len(stored)
        self.skipped[Cause.KNOWN] += len(turns) - len(stored)
        return stored

    async def _append_entry(self, memory: Memory, entry: Entry) -> Entry:
        # What was said last is current, so no correction could replace an entry from the future.
        stored = await memory.store.logbook.append(replace(entry, said_at=min(entry.said_at, memory.clock())))
        self.receipt.entries.extend([stored.id])
        self.entries += 1
        return stored
