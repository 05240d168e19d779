"""Carries an erasure out. Passages, vectors and index terms follow by foreign key."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from memory.calendar_records import Calendar, CalendarEvent
from memory.db.store import Store
from memory.db.tables.state import KEPT
from memory.erasure.ancestry import ANCESTRY_TABLES
from memory.records import Conversation, Entry, Event, Reminder, Summary, Turn

Item = Calendar | CalendarEvent | Turn | Entry | Event | Reminder | Conversation

# The fields of an erasure that a person can choose among, and how their items are named.
_KINDS = {
    "entries": "entry",
    "events": "event",
    "turns": "turn",
    "quotes": "quote",
    "reminders": "reminder",
    "calendars": "calendar",
    "calendar_events": "appointment",
    "titles": "title",
}
_INSTRUCTIONS = "instructions"


def item_id(record: Turn | Entry | Event | Reminder) -> str:
    return f"{type(record).__name__.lower()}:{record.id}"


def turn_numbers(items: Iterable[str]) -> list[int]:
    return [int(item.removeprefix("turn:")) for item in items if item.startswith("turn:")]


@dataclass(frozen=True, slots=True, kw_only=True)
class Erasure:
    """What would go. Summaries that cover an erased turn are blanked without being listed."""

    turns: tuple[Turn, ...] = ()
    entries: tuple[Entry, ...] = ()
    events: tuple[Event, ...] = ()
    reminders: tuple[Reminder, ...] = ()
    calendars: tuple[Calendar, ...] = ()  # with their addresses and all their events
    calendar_events: tuple[CalendarEvent, ...] = ()
    conversations: tuple[Conversation, ...] = ()  # with all their turns
    summaries: tuple[Summary, ...] = ()  # blanked, and rebuilt later
    quotes: tuple[Turn, ...] = ()  # these stay, without what they quote
    titles: tuple[Conversation, ...] = ()  # these stay, without their titles
    instructions: bool = False  # the person's own, in their preferences

    def __bool__(self) -> bool:
        return self != Erasure()

    @property
    def items(self) -> dict[str, Item | None]:
        """What can be kept, by names such as "turn:17", "quote:18" and "title:2". "instructions" has no record."""
        listed = {f"{kind}:{each.id}": each for field, kind in _KINDS.items() for each in getattr(self, field)}
        if self.instructions:
            listed[_INSTRUCTIONS] = None
        return listed

    def without(self, items: Collection[str]) -> "Erasure":
        left: dict[str, Any] = {
            field: tuple(each for each in getattr(self, field) if f"{kind}:{each.id}" not in items)
            for field, kind in _KINDS.items()
        }
        return replace(self, **left, instructions=self.instructions and _INSTRUCTIONS not in items)


async def erase(store: Store, erasure: Erasure, *, undoing: bool = False) -> None:
    """Deletes it, and raises the epoch. What an erased entry had replaced is current again only when `undoing`."""
    async with store.transaction():
        await store.turns.drop(_ids(erasure.turns))
        await store.events.drop(_ids(erasure.events))
        await store.reminders.drop(_ids(erasure.reminders))
        await store.calendars.drop(_ids(erasure.calendars))
        await store.calendar_events.erase(_ids(erasure.calendar_events))
        await _erase_entries(store, erasure.entries, undoing)
        await store.conversations.drop(_ids(erasure.conversations))
        await store.turns.update(_ids(erasure.quotes), quote=None, replies_to=None)
        await store.conversations.update(_ids(erasure.titles), title=None, source=None)
        # The original file still has the erased page.
        await store.conversations.update({turn.conversation for turn in erasure.turns}, source=None)
        await _blank_summaries(store, erasure)
        await store.db.rows(
            """DELETE FROM conversations WHERE memory_id = :memory AND origin IS NOT NULL AND NOT EXISTS
               (SELECT 1 FROM turns WHERE turns.memory_id = :memory AND turns.conversation = conversations.id)"""
        )
        await store.db.rows(
            "DELETE FROM state WHERE memory_id = :memory AND name != 'preferences' AND name NOT LIKE :kept",
            kept=f"{KEPT}%",
        )
        if erasure.instructions:
            await store.state.prefer(instructions=None)
        await store.counters.take("epoch")


async def wipe(store: Store) -> None:
    """Empties the tables in place: an unlinked file would stay readable to whoever has it open."""
    async with store.transaction():
        for table in await store.db.tables():
            if table not in ("counters", "applied", *ANCESTRY_TABLES):
                await store.db.rows(f"DELETE FROM {table} WHERE memory_id = :memory")
        await store.counters.take("epoch")


def _ids(records: Iterable[Item]) -> list[int]:
    return [record.id for record in records]


async def _erase_entries(store: Store, entries: Sequence[Entry], undoing: bool) -> None:
    histories = [await store.logbook.history(*key) for key in {entry.place for entry in entries}]
    await store.logbook.drop(erased := set(_ids(entries)))
    for history in filter(None, histories):
        last, left = history[-1], [entry for entry in history if entry.id not in erased]
        if not any(entry.value or entry.sources for entry in left):  # nothing but the key's name would remain
            await store.logbook.drop(_ids(left))
        elif left[-1].value not in (None, last.value) and not undoing:
            ended = replace(last, value=None, sources=(), due=None, reason=None, triggers=(), reworded=False)
            await store.logbook.append(ended)
        await store.logbook.elect(*last.place)


async def _blank_summaries(store: Store, erasure: Erasure) -> None:
    erased = defaultdict(list)
    for turn in sorted((*erasure.turns, *erasure.quotes), key=lambda turn: turn.id):
        erased[turn.conversation].append(turn.id)
    named = {summary.id for summary in erasure.summaries}
    for summary in await store.summaries.all():
        ids = erased[summary.conversation]
        covers_erased = bisect_left(ids, summary.first_turn) < bisect_left(ids, summary.last_turn + 1)
        if summary.id in named or covers_erased:
            if await store.turns.between(summary.conversation, summary.first_turn, summary.last_turn, limit=1):
                await store.summaries.put(replace(summary, text=""))
            else:
                await store.summaries.drop([summary.id])
