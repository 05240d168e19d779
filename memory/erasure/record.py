"""A record of erasures and of private mode, kept outside the memory, so that restoring a backup takes neither back.

After each erasure it notes which ids are left. Whatever an older copy holds beyond those is erased again. That also
catches what had been replaced before the erasure, such as an earlier summary that says the same.
"""

import asyncio
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError, model_validator

from memory.db.backends import write_atomically
from memory.db.store import Store
from memory.erasure.ancestry import Ancestry, applied_epoch, fork, new_token, note_applied, note_wipe
from memory.erasure.delete import Erasure, erase, wipe
from memory.erasure.plan import quotes_any
from memory.errors import StorageError
from memory.records import Role

_NAMES = TypeAdapter(set[str])


@dataclass(frozen=True, slots=True)
class _Part:
    """A kind of thing that can be erased."""

    counter: str  # which numbers it
    query: str  # for the ids that a memory holds


_PARTS = {
    "turns": _Part("turn", "SELECT id FROM turns"),
    "quotes": _Part("turn", "SELECT id FROM turns WHERE quote IS NOT NULL"),
    "entries": _Part("entry", "SELECT id FROM entries"),
    "current": _Part("entry", "SELECT id FROM entries WHERE current"),
    "events": _Part("event", "SELECT id FROM events"),
    "corrected": _Part("event", "SELECT corrected AS id FROM event_corrections"),
    "reminders": _Part("reminder", "SELECT id FROM reminders"),
    "calendars": _Part("calendar", "SELECT id FROM calendars"),
    "calendar_events": _Part("calendar_event", "SELECT id FROM calendar_events WHERE NOT erased"),
    "summaries": _Part("summary", "SELECT id FROM summaries"),
    "conversations": _Part("conversation", "SELECT id FROM conversations"),
    "titles": _Part("conversation", "SELECT id FROM conversations WHERE title IS NOT NULL"),
    "instructions": _Part(
        "instructions",
        """SELECT coalesce((SELECT value FROM counters WHERE name = 'instructions'), 0) AS id
           FROM state WHERE name = 'preferences' AND json_extract(value, '$.instructions') IS NOT NULL""",
    ),
}


class _Snapshot(BaseModel):
    """One branch of a memory, after its latest erasure."""

    ancestry: Ancestry
    left: dict[str, list[tuple[int, int]]] = {}  # for each part, the first and last id of each run

    @model_validator(mode="before")
    @classmethod
    def _from_first_format(cls, fields: Any) -> Any:
        """The release at 6d00762 spelled the ancestry in the names of counters."""
        if not isinstance(fields, dict) or not isinstance(fields.get("counters"), dict):
            return fields
        counters, wipes = {}, {}
        forks: dict[str, dict[str, int]] = defaultdict(dict)
        for name, value in fields["counters"].items():
            match name.split(".", 2):
                case ["fork", token, counter]:
                    forks[token][counter] = value
                case ["everything", token, sender]:
                    wipes[token] = sender or None
                case [counter]:
                    counters[counter] = value
        return fields | {"ancestry": {"counters": counters, "forks": forks, "wipes": wipes}}

    def has(self, part: str, number: int) -> bool:
        runs = self.left.get(part, [])
        if not (started := bisect_right(runs, number, key=itemgetter(0))):
            return False
        _first, last = runs[started - 1]
        return number <= last

    async def is_new_to(self, store: Store) -> bool:
        """Whether it tells of an erasure that this copy has not been through."""
        theirs = self.ancestry
        shared = theirs.last_shared("epoch", await Ancestry.of(store))
        return theirs.epoch > shared and theirs.epoch > await applied_epoch(store, theirs.branch)


class ErasureRecord:
    """One memory's record: a folder with a file for each branch. It holds ids and hashes, and no text."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._private = folder / "private-threads"
        self._tombstones = folder / "tombstones"

    async def save(self, store: Store) -> None:
        """Notes which ids are left. Call it after an erasure."""
        async with store.transaction():  # or another process could put an earlier state over a later one
            left = {}
            for name, part in _PARTS.items():
                runs = await store.db.rows(
                    f"""SELECT min(id), max(id) FROM (SELECT id, id - row_number() OVER (ORDER BY id) AS run
                        FROM ({part.query})) GROUP BY run ORDER BY 1"""
                )
                left[name] = [(first, last) for first, last in runs]
            await self._write_snapshot(_Snapshot(ancestry=await Ancestry.of(store), left=left))
            await self._save_tombstones(store)

    async def postpone(self, sender: str | None) -> None:
        """For a memory that cannot be read: any copy loses everything, or this member's part, when it opens."""
        ancestry = Ancestry(counters={"epoch": 1}, forks={new_token(): {}}, wipes={new_token(): sender})
        await self._write_snapshot(_Snapshot(ancestry=ancestry))
        if not sender:
            await self._write(self._tombstones, _NAMES.dump_json(set()))

    async def apply(self, store: Store, forget_member: Callable[[str], Awaitable[object]]) -> None:
        """Erases what was erased in other copies of this memory. The caller then clears the disk."""
        snapshots, ours = await asyncio.to_thread(self._snapshots), await Ancestry.of(store)
        with suppress(StorageError):  # for what was erased by an earlier version, or on another server
            if ours.epoch and not snapshots:
                await self.save(store)
            elif ours.epoch and not self._tombstones.exists():
                async with store.transaction():
                    await self._save_tombstones(store)
        is_new_memory = not ours.counters and not ours.forks
        if not is_new_memory and not any([await snapshot.is_new_to(store) for snapshot in snapshots]):
            return
        async with store.transaction():
            await fork(store)
            for snapshot in snapshots:
                if await snapshot.is_new_to(store):
                    await _repeat_erasures(store, snapshot, forget_member)
            await self._restore_tombstones(store)

    def private_threads(self) -> set[str] | None:
        """The threads that were last in private mode. None if it has never been used on this server."""
        if not self._private.exists():
            return None
        with _reading(self._private):
            return _NAMES.validate_json(self._private.read_bytes())

    async def save_private_threads(self, store: Store) -> None:
        """Notes the threads that are in private mode now."""
        if await _private_threads(store) == (self.private_threads() or set()):
            return
        async with store.transaction():
            with suppress(StorageError):  # a full disk must not lock the person out; the next opening notes them
                await self._write(self._private, _NAMES.dump_json(await _private_threads(store)))

    async def _save_tombstones(self, store: Store) -> None:
        marks = {row["mark"] for row in await store.db.rows("SELECT mark FROM tombstones")}
        await self._write(self._tombstones, _NAMES.dump_json(marks))

    async def _restore_tombstones(self, store: Store) -> None:
        """Without them, importing the same file again would bring back what was erased."""
        if self._tombstones.exists():
            with _reading(self._tombstones):
                rows = [{"mark": mark} for mark in _NAMES.validate_json(self._tombstones.read_bytes())]
            await store.db.many("INSERT INTO tombstones VALUES (:memory, :mark) ON CONFLICT DO NOTHING", rows)

    def _snapshots(self) -> list[_Snapshot]:
        snapshots = []
        for path in sorted(self._folder.glob("*.json")):
            with _reading(path):
                snapshots.append(_Snapshot.model_validate_json(path.read_bytes()))
        return snapshots

    async def _write_snapshot(self, snapshot: _Snapshot) -> None:
        await self._write(self._folder / f"{snapshot.ancestry.branch}.json", snapshot.model_dump_json().encode())

    async def _write(self, path: Path, content: bytes) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            await asyncio.to_thread(write_atomically, path, content)
        except OSError as error:
            raise StorageError(f"Cannot write to {self._folder}: {error.strerror}. Check the disk.") from error


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValidationError):
        raise StorageError(
            f"{path}, a record of erasures, cannot be read. Check its owner, or delete it if it is damaged. "
            "Without it, restoring an earlier backup brings back what this user erased."
        ) from None


async def _private_threads(store: Store) -> set[str]:
    return {row["thread"] for row in await store.db.rows("SELECT thread FROM conversations WHERE private")}


async def _repeat_erasures(
    store: Store, snapshot: _Snapshot, forget_member: Callable[[str], Awaitable[object]]
) -> None:
    ours, theirs = await Ancestry.of(store), snapshot.ancestry
    await _erase_missing(store, snapshot, ours)
    for token, sender in theirs.wipes.items():
        if token not in ours.wipes:
            await (forget_member(sender) if sender else wipe(store))
            await note_wipe(store, token, sender)
    await note_applied(store, theirs.branch, theirs.epoch)


async def _erase_missing(store: Store, snapshot: _Snapshot, ours: Ancestry) -> None:
    """Erases what both copies once held and the snapshot lacks, with what was drawn from it."""
    shared = {name: snapshot.ancestry.last_shared(part.counter, ours) for name, part in _PARTS.items()}
    gone: dict[str, list[int]] = {name: [] for name in _PARTS}
    for name in snapshot.left:
        ids = (row["id"] for row in await store.db.rows(_PARTS[name].query))
        gone[name] = [number for number in ids if number <= shared[name] and not snapshot.has(name, number)]

    # A message that was erased goes in its later versions too.
    messages = {link.message for link in await store.links.to_turns(gone["turns"])}
    edits = [link.turn for link in await store.links.of_messages(messages) if link.edit and link.turn]
    gone["turns"] += [number for number in edits if number > shared["turns"]]
    turns = await store.turns.get(gone["turns"])
    erased_turns = set(gone["turns"])

    # An event that was only corrected stays in its earlier wording, unless that came from an erased turn.
    events = [
        event
        for event in await store.events.get(gone["events"])
        if not snapshot.has("corrected", event.id) or erased_turns.intersection(event.sources)
    ]

    # What came after the fork is unknown to the snapshot, and goes if it was drawn from an erased turn.
    later_turns = await store.turns.after(shared["turns"]) if turns else []
    later_entries = await store.logbook.after(shared["entries"])
    later_events = await store.events.after(shared["events"])
    erased_exchanges = {turn.exchange for turn in turns if turn.role is Role.USER}
    gone["entries"] += [entry.id for entry in later_entries if erased_turns.intersection(entry.sources)]
    events += [event for event in later_events if erased_turns.intersection(event.sources)]
    turns += [turn for turn in later_turns if turn.role is Role.ASSISTANT and turn.exchange in erased_exchanges]
    gone["quotes"] += [turn.id for turn in later_turns if quotes_any(turn, turns)]

    # Where an earlier value was current afterwards, an import was undone, and that value is current again.
    entries = await store.logbook.get(gone["entries"])
    still_current = {
        entry.place
        for entry in await store.logbook.all()
        if entry.id <= shared["entries"] and snapshot.has("current", entry.id)
    }
    undone = tuple(entry for entry in entries if entry.place in still_current)
    await erase(store, Erasure(entries=undone), undoing=True)
    erasure = Erasure(
        turns=tuple(turns),
        entries=tuple(entry for entry in entries if entry.place not in still_current),
        events=tuple(events),
        reminders=tuple(await store.reminders.get(gone["reminders"])),
        calendars=tuple(await store.calendars.get(gone["calendars"])),
        calendar_events=tuple(await store.calendar_events.get(gone["calendar_events"])),
        conversations=tuple(await store.conversations.get(gone["conversations"])),
        summaries=tuple(await store.summaries.get(gone["summaries"])),
        quotes=tuple(await store.turns.get(gone["quotes"])),
        titles=tuple(await store.conversations.get(gone["titles"])),
        instructions=bool(gone["instructions"]),
    )
    await erase(store, erasure)
