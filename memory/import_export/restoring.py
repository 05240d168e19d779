"""Takes a Mnemogram export back in: every id in the file is mapped to the record's id in this memory."""

import re
import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from memory.calendar_records import WholeCalendar
from memory.db.store import Store
from memory.db.tables.events import origin_of
from memory.db.tables.state import Preferences
from memory.events.amounts import upgraded
from memory.import_export.formats.mnemogram import restored_origin
from memory.import_export.history import IMPORTED, IMPORTED_THREAD, Record, SkipReason
from memory.import_export.storing import Importer
from memory.memory import NOTES_TOPIC, Memory
from memory.records import (
    DOCUMENTS_THREAD,
    NOTES_THREAD,
    Conversation,
    Entry,
    Event,
    MessageLink,
    Reminder,
    Shown,
    Summary,
    Turn,
    document_reference,
)
from memory.recurrence import MOST_REMINDERS

_PAGE = 1000


@dataclass(frozen=True, slots=True)
class _References:
    """What a turn refers to. They are filled in last, when all of that is stored."""

    shown: Shown
    files: tuple[str, ...]
    exchange: int


class ExportImporter(Importer):
    def __init__(self, fingerprint: str) -> None:
        super().__init__(fingerprint)
        self._held: dict[str, int] = {}  # this memory's turns, by the origin that each would be restored under
        self._known_events: dict[object, Event] = {}  # those from before the import, by each of their marks
        self._note_keys: dict[str, str] = {}
        # From the file's ids to this memory's.
        self._turns: dict[int, int] = {}
        self._entries: dict[int, int] = {}
        self._events: dict[int, int] = {}
        self._reminders: dict[int, int] = {}
        self._episodes: dict[int, int] = {}
        self._exchanges: dict[int, int] = {}
        # In the file's ids, until everything that they refer to is stored.
        self._members: defaultdict[int, list[int]] = defaultdict(list)
        self._windows: dict[int, int] = {}
        self._references: dict[int, _References] = {}

    async def begin(self, memory: Memory) -> None:
        await super().begin(memory)
        for event in await memory.store.events.all():
            self._known_events[event.origin] = event
            if event.id not in self.receipt.events:
                self._known_events |= dict.fromkeys(event.sources, event)
        turns = await memory.store.turns.after(limit=_PAGE)
        while turns:
            self._held |= {restored_origin(turn): turn.id for turn in turns}
            turns = await memory.store.turns.after(turns[-1].id, _PAGE)

    async def finish(self, memory: Memory) -> None:
        store, documents = memory.store, {}
        for conversation, start in self._windows.items():
            members, left = self._between(conversation), self._between(conversation, last=start - 1)
            for turn in await store.turns.get(members[:1]):
                documents[IMPORTED + document_reference(conversation)] = document_reference(turn.conversation)
            for turn in await store.turns.get(turn for turn in left[-1:] if turn in self.receipt.turns):
                await store.conversations.update([turn.conversation], window_start=turn.id + 1, warned=False)
        async with store.transaction():
            for number, references in self._references.items():
                shown = self._mapped(references.shown)
                files = tuple(documents.get(file, file) for file in references.files)
                await store.turns.update([number], shown=shown, files=files, exchange=references.exchange)
        await super().finish(memory)

    async def _store_turns(self, memory: Memory, conversation: Conversation, turns: Sequence[Turn]) -> list[Turn]:
        stored = []
        new = [replace(turn, shown=Shown()) for turn in turns if turn.origin not in self._held]
        self.skipped[SkipReason.KNOWN] += len(turns) - len(new)
        if new:
            thread = IMPORTED_THREAD if await _in_use(memory.store, conversation.thread) else conversation.thread
            stored = await super()._store_turns(memory, replace(conversation, thread=thread, window_start=0), new)
            self._held |= {turn.origin: turn.id for turn in stored if turn.origin}
        as_stored = {turn.id: turn.exchange for turn in stored}
        self._windows[conversation.id] = conversation.window_start
        for turn in turns:
            if number := self._held.get(turn.origin or ""):
                self._turns[turn.id] = number
                self._members[conversation.id].append(turn.id)
                exchange = self._exchanges.setdefault(turn.exchange, number) if turn.exchange else as_stored.get(number)
                has_references = turn.shown != Shown() or turn.files or exchange != as_stored.get(number)
                if exchange and number in as_stored and has_references:
                    self._references[number] = _References(turn.shown, turn.files, exchange)
        return stored

    async def _store_other(self, memory: Memory, record: Record) -> None:
        if isinstance(record, Entry):
            await self._store_entry(memory, record)
        elif isinstance(record, Event):
            await self._store_event(memory, record)
        elif isinstance(record, Summary):
            await self._store_summary(memory.store, record)
        elif isinstance(record, Reminder):
            await self._store_reminder(memory.store, record)
        elif isinstance(record, WholeCalendar):
            await self._store_calendar(memory, record)
        elif isinstance(record, MessageLink):
            await self._store_link(memory.store, record)
        elif isinstance(record, Preferences):
            await self._store_preferences(memory.store, record)

    async def _store_entry(self, memory: Memory, entry: Entry) -> None:
        key = await self._key_for(memory.store, entry)
        for old in await memory.store.logbook.history(entry.topic, key, entry.subject):
            if _is_same(old, entry) and old.id not in self._entries.values():
                self._entries[entry.id] = old.id
                self.skipped[SkipReason.KNOWN] += 1
                return
        stored = await self._append_entry(memory, replace(entry, key=key, sources=_map_ids(self._turns, entry.sources)))
        self._entries[entry.id] = stored.id

    async def _store_event(self, memory: Memory, event: Event) -> None:
        """Store it, unless it is here already, or its turns have given events here. A later correction wins."""
        ours = replace(upgraded(event, await memory.locale()), sources=_map_ids(self._turns, event.sources))
        marks = [origin_of(ours), *ours.sources]
        if known := next(filter(None, map(self._known_events.get, marks)), None):
            is_corrected = known.origin == ours.origin and ours.said_at > known.said_at
            if is_corrected and await memory.store.events.get([known.id]):
                known = await memory.store.events.replace(known, ours)
            self._events[event.id] = known.id
            self.skipped[SkipReason.KNOWN] += 1
        else:
            self._events[event.id] = (await memory.store.events.append(ours)).id
            self.receipt.events.extend([self._events[event.id]])
            self.entries += 1

    async def _key_for(self, store: Store, entry: Entry) -> str:
        """The entry's key here. Each memory numbers its own notes, and one's first must not supersede another's."""
        if entry.topic != NOTES_TOPIC or not re.fullmatch(r"note_\d+", entry.key):
            return entry.key
        if entry.key not in self._note_keys:
            sql = """SELECT key FROM entries WHERE memory_id = :memory AND topic = :topic AND at = :at
                     AND coalesce(value, '') = :value ORDER BY id"""
            known = await store.db.value(sql, topic=entry.topic, at=entry.at.timestamp(), value=entry.value or "")
            self._note_keys[entry.key] = known or f"note_{await store.counters.take('note')}"
        return self._note_keys[entry.key]

    async def _store_summary(self, store: Store, summary: Summary) -> None:
        covered = self._between(summary.conversation, summary.first_turn, summary.last_turn)
        ends = await store.turns.get(covered[:1] + covered[-1:])
        if not ends or ends[0].conversation != ends[-1].conversation:
            return
        if any(summary.first_turn <= turn <= summary.last_turn for turn in self.erased_turns):
            summary = replace(summary, text="")
        conversation, sitting = ends[0].conversation, summary.sitting and ends[0].sitting
        held = await store.summaries.episode(conversation, sitting or 0)
        if any(turn in self.receipt.turns for turn in covered) and (not held or held.last_turn < ends[-1].id):
            held = await store.summaries.put(
                replace(
                    summary,
                    conversation=conversation,
                    sitting=sitting or None,
                    first_turn=ends[0].id,
                    last_turn=ends[-1].id,
                )
            )
        if held:
            self._episodes[summary.id] = held.id

    async def _store_reminder(self, store: Store, reminder: Reminder) -> None:
        held = await store.reminders.all()
        if known := next((old for old in held if (old.text, old.first) == (reminder.text, reminder.first)), None):
            self._reminders[reminder.id] = known.id
            self.skipped[SkipReason.KNOWN] += 1
        elif len(held) >= MOST_REMINDERS:
            self.skipped[SkipReason.REMINDER] += 1
        else:
            entry, exchange = self._entries.get(reminder.entry or 0), self._exchanges.get(reminder.exchange or 0)
            stored = await store.reminders.put(replace(reminder, id=0, entry=entry, exchange=exchange))
            self._reminders[reminder.id] = stored.id
            self.receipt.reminders.extend([stored.id])

    async def _store_calendar(self, memory: Memory, whole: WholeCalendar) -> None:
        calendar, calendars = whole.calendar, memory.calendars
        if any(calendar.is_same_as(old) for old in await calendars.all()):
            self.skipped[SkipReason.KNOWN] += 1
        elif calendar.address and len(await calendars.feeds()) >= calendars.MOST_FEEDS:
            self.skipped[SkipReason.FEED] += 1
        else:
            self.receipt.calendars.extend([(await calendars.add(calendar, whole.events)).id])

    async def _store_link(self, store: Store, link: MessageLink) -> None:
        """A link to a record that was left out is left out too."""
        if link.turn in self._turns:
            await store.links.add(replace(link, turn=self._turns[link.turn], entry=None, reminder=None))
        elif link.entry in self._entries:
            await store.links.add(replace(link, turn=None, entry=self._entries[link.entry], reminder=None))
        elif link.reminder in self._reminders:
            await store.links.add(replace(link, turn=None, entry=None, reminder=self._reminders[link.reminder]))

    async def _store_preferences(self, store: Store, preferences: Preferences) -> None:
        """Stores those that the person has not set here."""
        own = await store.state.preferences()
        missing = preferences.model_dump(exclude_defaults=True, exclude=set(own.model_dump(exclude_defaults=True)))
        await store.state.prefer(**missing)
        self.receipt.preferences += missing

    def _between(self, conversation: int, first: int = 0, last: int = sys.maxsize) -> tuple[int, ...]:
        """This memory's ids for a range of the file's turns, whose ends may have been erased before the export."""
        members = self._members[conversation]
        return _map_ids(self._turns, members[bisect_left(members, first) : bisect_right(members, last)])

    def _mapped(self, shown: Shown) -> Shown:
        return Shown(
            _map_ids(self._turns, shown.turns),
            _map_ids(self._entries, shown.entries),
            _map_ids(self._episodes, shown.episodes),
            _map_ids(self._events, shown.events),
        )


def _map_ids(ids: Mapping[int, int], old: Iterable[int]) -> tuple[int, ...]:
    return tuple(ids[number] for number in old if number in ids)


def _is_same(old: Entry, entry: Entry) -> bool:
    return (old.value, old.at, old.author) == (entry.value, entry.at, entry.author)


async def _in_use(store: Store, thread: str) -> bool:
    """Whether the person has spoken in the thread, or made it private. Documents and notes have no window to take."""
    sql = """SELECT 1 FROM conversations WHERE memory_id = :memory AND thread = :thread AND (private OR EXISTS
             (SELECT 1 FROM turns WHERE turns.memory_id = :memory AND turns.conversation = conversations.id
              AND coalesce(turns.origin, '') NOT LIKE :imported)) LIMIT 1"""
    if thread in (DOCUMENTS_THREAD, NOTES_THREAD, IMPORTED_THREAD):
        return False
    return bool(await store.db.value(sql, thread=thread, imported=f"{IMPORTED}%"))
