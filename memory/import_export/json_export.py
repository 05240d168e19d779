"""Everything that a memory holds, as JSON."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, tzinfo

from memory.calendar_records import WholeCalendar
from memory.db.tables.state import PENDING, Preferences
from memory.memory import Memory
from memory.records import Conversation, Entry, Event, MessageLink, Reminder, Summary, Turn

VERSION = 3  # the first had no events, and the second no links to messages


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """A memory at one moment."""

    user: str
    at: datetime
    zone: tzinfo
    preferences: Preferences
    conversations: list[Conversation]
    turns: list[Turn]
    entries: list[Entry]
    events: list[Event]
    summaries: list[Summary]
    reminders: list[Reminder]
    calendars: list[WholeCalendar]
    links: list[MessageLink]
    pending: dict[str, str]


async def take_snapshot(memory: Memory) -> Snapshot:
    store = memory.store
    async with store.transaction():
        return Snapshot(
            user=memory.id,
            at=memory.clock(),
            zone=await memory.zone(),
            preferences=await store.state.preferences(),
            conversations=await store.conversations.all(),
            turns=await store.turns.after(),
            entries=await store.logbook.after(),
            events=await store.events.between(),
            summaries=await store.summaries.all(),
            reminders=await store.reminders.all(),
            calendars=await store.calendar_events.whole(await store.calendars.all()),
            links=await store.links.all(),
            pending=await store.state.starting(PENDING),
        )


async def export_json(memory: Memory, *, extra: Mapping[str, object] = {}) -> str:
    """`extra` adds keys, for what the application holds about the person elsewhere."""
    return await asyncio.to_thread(_as_json, await take_snapshot(memory), extra)


async def export_member(shared: Memory, sender: str) -> dict[str, object]:
    """One person's part of a memory that several share."""
    held = await take_snapshot(shared)
    entries = [entry for entry in held.entries if entry.sender == sender]
    return {
        "turns": [turn_fields(turn, sender) for turn in held.turns if turn.sender == sender],
        "logbook": [
            {"topic": e.topic, "key": e.full_key, "value": e.value, "at": e.said_at.isoformat()} for e in entries
        ],
        "events": [_event_fields(e) for e in held.events if e.sender == sender],
        "reminders": [each.text for each in held.reminders if each.sender == sender],
        "calendars": [_calendar_fields(each) for each in held.calendars if each.calendar.sender == sender],
    }


def turn_fields(turn: Turn, user: str) -> dict[str, object]:
    """A turn as it is exported: the fields of a JSON Lines import, then the rest."""
    line = {"user": user, "role": turn.role, "text": turn.text, "at": turn.at.isoformat(), "speaker": turn.speaker}
    return line | {name: value for name, value in asdict(turn).items() if name not in line and name != "tokens"}


def _event_fields(event: Event) -> dict[str, object]:
    amount = None if event.amount is None else float(event.amount)
    return asdict(event) | {"on": str(event.on), "said_at": event.said_at.isoformat(), "amount": amount}


def _calendar_fields(whole: WholeCalendar) -> dict[str, object]:
    return asdict(whole.calendar) | {"events": [asdict(event) for event in whole.events]}


def _as_json(held: Snapshot, extra: Mapping[str, object]) -> str:
    profile: dict[str, dict[str, str | None]] = {}
    for entry in held.entries:
        if entry.current:
            profile.setdefault(entry.topic, {})[entry.full_key] = entry.value
    export = {
        "mnemogram": VERSION,
        "user": held.user,
        "exported_at": held.at,
        "preferences": held.preferences.model_dump(),
        "profile": profile,
        "conversations": [asdict(conversation) for conversation in held.conversations],
        "turns": [turn_fields(turn, held.user) for turn in held.turns],
        "logbook": [asdict(entry) for entry in held.entries],
        "events": [_event_fields(event) for event in held.events],
        "summaries": [asdict(summary) for summary in held.summaries],
        "reminders": [asdict(reminder) for reminder in held.reminders],
        "calendars": [_calendar_fields(each) for each in held.calendars],
        "message_links": [asdict(link) for link in held.links],
        "pending": held.pending,
    }
    added = {name: value for name, value in extra.items() if name not in export}
    return json.dumps(export | added, ensure_ascii=False, indent=2, default=lambda at: at.isoformat()) + "\n"
