"""`Memory.lookup`: records as a model reads them when it looks for itself, dated, numbered, and marked if outdated."""

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import date, tzinfo
from itertools import groupby

from memory.db.store import Store
from memory.discretion import Relevance
from memory.events.events import Events
from memory.events.report import Scope, report
from memory.events.tally import Grouping
from memory.index.passages import fingerprint, time_of
from memory.index.postings import NEWEST
from memory.notes.notes import read_notes
from memory.notes.relevance import written_out
from memory.pages.names import pages_named
from memory.profile import is_list
from memory.recall.block import changes_since, described, label
from memory.recall.coverage import PARTIAL, repeated
from memory.records import (
    DOCUMENTS_THREAD,
    Author,
    Entry,
    Event,
    Hit,
    Kind,
    Mention,
    Record,
    Shown,
    Summary,
    Turn,
)
from memory.text.fencing import defuse, fence
from memory.text.matching import matcher
from memory.text.tokens import clip
from memory.visibility import visibility

NO_SUCH_TOPIC = "There is no such topic."
NEIGHBOURS = 2
LIST_TOKENS = 80
NAMES_TOKENS = 120
PAGE_EVENTS = 10
WITHHELD = (
    "Some private facts are withheld. Before personal advice, search for the kind of fact that could change it, "
    "such as medication, debt or residence status."
)
HITS_A_PAGE = 8
BRIEF_PLACES = 25
UNREAD_LISTED = 5


class Lookup:
    def __init__(
        self,
        store: Store,
        events: Events,
        zone: Callable[[], Awaitable[tzinfo]],
        needs: Callable[[str], Awaitable[Relevance]],
    ) -> None:
        self._needs = needs
        self._store = store
        self._events = events
        self._zone = zone

    async def visible(self, hits: Sequence[Hit], query: str | None = None) -> list[Hit]:
        """What a person has muted is theirs to look up, and not a model's. A sensitive hit must bear on the query."""
        visible = await visibility(self._store, needs=None if query is None else await self._needs(query))
        return [hit for hit in hits if visible.allows(hit.source)]

    async def line(self, record: Record, excerpt: str | None = None) -> str:
        zone = await self._zone()
        match record:
            case Turn():
                who = record.speaker or record.role
                if record.is_foreign:
                    who += f", {record.kind}"
                text = f"[turn {record.id}] {record.at.astimezone(zone):%Y-%m-%d} {who}: {excerpt or record.text}"
                notes = [await self._fate(entry, zone) for entry in await self._store.logbook.citing(record.id)]
                text += "".join(dict.fromkeys(notes))
                if record.kind is Kind.NOTE and any(
                    record.id in n.versions[:-1] for n in await read_notes(self._store)
                ):
                    text += " [SUPERSEDED by a later version of this note]"
            case Entry():
                said = f"[entry {record.id}] {record.said_at.astimezone(zone):%Y-%m-%d}"
                no_value = "(merged into other entries)" if record.reworded else "(retracted)"
                text = f"{said} {record.topic}.{record.full_key}: {record.value or no_value}"
                if record.reason:
                    text += f" (because: {record.reason})"
                text += await self._fate(record, zone)
            case Event():
                text = f"[event] {record.on}: {described(record)}"
            case Summary():
                text = f"[episode] {record.at.astimezone(zone):%Y-%m-%d}: {excerpt or record.text}"
        return text.replace("\n", "\n  ")  # so that no one's words can pass for another line

    async def page(self, hits: Sequence[Hit], query: str, number: int) -> tuple[str, Shown]:
        """One page of a search's hits, after their count. Words that were said several times take one line."""
        if not (places := _folded(await self.visible(hits, query))):
            return "Nothing found.", Shown()
        every = [hit for copies in places for hit in copies]
        head = f"At least {len(every)} matches." if len(every) >= NEWEST else f"{len(every)} matches."
        zone = await self._zone()
        mentions = matcher(query)
        own = (hit.source for hit in every if isinstance(hit.source, Turn) and hit.source.is_own_words)
        if days := [turn.at.astimezone(zone).date() for turn in own if mentions(turn.text)]:
            head += f" The user wrote these words in {len(days)} of them, on {len(set(days))} days."
        found = places[(number - 1) * HITS_A_PAGE : number * HITS_A_PAGE]
        lines = [head] + [await self._line_for(copies) for copies in found]
        if len(places) > number * HITS_A_PAGE:
            lines.append(f"There is more on page {number + 1}.")
        return "\n".join(lines), Shown.of([copies[0].source for copies in found])

    async def tally(
        self, tags: Sequence[str], words: str, first: date | None, last: date | None, by: Grouping | None
    ) -> tuple[str, Shown]:
        """The totals, what they cover, and what they may have missed."""
        visible = await visibility(self._store)
        found = await report(self._store, self._events, visible, Scope(tags, words, first, last), by)
        head, *lines = found.lines
        if found.unread:
            unread = [await self.line(turn, clip(turn.text, LIST_TOKENS)) for turn in found.unread[-UNREAD_LISTED:]]
            warning = f"Not counted yet: the last {len(found.unread)} messages. Add what applies, such as from these:"
            lines = [warning, *unread, *lines]
        if found.listed:
            lines += ["Among them:", *[await self.line(event) for event in found.listed]]
        return "\n".join([head, *lines]), Shown.of(found.listed)

    async def brief(self, hits: Sequence[Hit], query: str | None = None) -> str:
        """The current entries first, then every other place, oldest first."""
        logbook, every = self._store.logbook, _folded(await self.visible(hits, query))
        hits = [copies[0] for copies in every[:BRIEF_PLACES]]
        found = [hit.source for hit in hits if isinstance(hit.source, Entry)]
        found += [
            entry for hit in hits if isinstance(hit.source, Turn) for entry in await logbook.citing(hit.source.id)
        ]
        keys = {entry.place for entry in found}
        current = [entry for entry in await logbook.current() if entry.place in keys]
        places = [copies for copies in every[:BRIEF_PLACES] if copies[0].source not in current]
        places.sort(key=lambda copies: time_of(copies[0].source))
        sections = {
            "Current:": [await self.line(entry) for entry in current],
            "Where it came up:": [await self._line_for(copies) for copies in places],
        }
        lines = [row for head, rows in sections.items() if rows for row in (head, *rows)]
        if len(every) > BRIEF_PLACES:
            lines.insert(0, PARTIAL)
        return "\n".join(lines) or "Nothing found."

    async def read(self, name: str) -> tuple[str, Shown]:
        """What goes by this name: a topic, a list or a page, or a note as it stands."""
        text, entries = await self.topic(name)
        visible, has_words = await visibility(self._store), matcher(name)
        notes = [note for note in await read_notes(self._store) if visible.allows(note.latest)]
        alike = [note for note in notes if has_words(note.title)]
        is_topic = not text.startswith(NO_SUCH_TOPIC)
        meant = [note for note in notes if note.is_titled(name)]
        if not (meant or is_topic) and len(alike) == 1:
            meant = alike
        parts = [text] if is_topic or not meant else []
        parts += [written_out(note, await self._zone()) for note in meant]
        if titles := [note.title for note in (alike if alike or is_topic else notes) if note not in meant]:
            parts.append(f"Notes, which are read by their title: {json.dumps(titles, ensure_ascii=False)}")
        return "\n".join(parts), Shown.of([*entries, *(note.latest for note in meant)])

    async def topic(self, topic: str) -> tuple[str, list[Entry]]:
        """A topic's or a subject's current entries, then what they replaced, and the subject's latest events."""
        visible = await visibility(self._store)
        entries = visible.filter(await self._store.logbook.all())
        secret = {entry.place for entry in entries if entry.current and entry.secret}
        every = [entry for entry in entries if entry.place not in secret and not entry.secret]
        events = [event for event in visible.filter(await self._store.events.with_subject()) if not event.secret]
        name = topic.strip().casefold()
        ours = [entry for entry in every if entry.topic.casefold() == name]
        statements: list[Entry | Event] = [*every, *events]
        subjects = {each.subject for each in statements if each.subject}
        names = [subject for subject in subjects if subject.casefold() == name]
        if not (names or ours):
            names = pages_named(topic, (entry for entry in every if entry.current), subjects)
        if names:
            ours = [entry for entry in every if entry.subject in names]
        elif not ours:
            known = {e.subject or e.topic for e in every if e.mention is not Mention.RELEVANT}
            return f"{NO_SUCH_TOPIC} These exist: {', '.join(sorted(known)) or 'none'}.", []
        if not names and is_list(ours[0].topic):  # its history would crowd out the items
            items = [entry for entry in ours if entry.current]
            lines = [" ".join(f"- {entry.key}: {entry.value}".split()) for entry in items]
            return "\n".join([f"The whole list has {len(items)} items.", *lines]), items
        ours.sort(key=lambda entry: (entry.full_key, entry.topic, entry.said_at, entry.id))
        versions = [list(run)[-1] for _, run in groupby(ours, key=lambda entry: (entry.place, entry.value))]
        versions.sort(key=lambda entry: not entry.current)
        latest = [event for event in events if event.subject in names][-PAGE_EVENTS:]
        records: list[Record] = [*versions, *latest]
        return "\n".join([await self.line(record) for record in records]), versions

    async def around(self, number: int) -> list[Turn]:
        """The turn and its neighbours, if it may be shown."""
        turns, visible = self._store.turns, await visibility(self._store)
        for turn in visible.filter(await turns.get([number])):
            before = await turns.tail(turn.conversation, NEIGHBOURS, before=turn.id)
            return visible.filter([*before, *await turns.between(turn.conversation, turn.id, limit=NEIGHBOURS + 1)])
        return []

    async def overview(self, entries: Sequence[Entry]) -> str:
        """What the memory holds. It names no count, so that it seldom changes and providers' caches hit."""
        first = await self._store.turns.first_at()
        parts = [f"conversations since {first.astimezone(await self._zone()):%Y-%m-%d}"] if first else []
        open_entries = [entry for entry in entries if entry.mention is not Mention.RELEVANT]
        if topics := {entry.topic for entry in open_entries if not entry.subject}:
            parts.append(f"topics: {_listed(topics)}")
        if subjects := {entry.subject for entry in open_entries if entry.subject}:
            parts.append(f"pages on: {_listed(subjects)}")
        if documents := await self._store.conversations.in_thread(DOCUMENTS_THREAD):
            titles = json.dumps([each.title for each in reversed(documents)], ensure_ascii=False)
            parts.append("documents with these titles:\n" + fence(clip(titles, LIST_TOKENS), "quote"))  # others' words
        overview = f"The memory holds {'; '.join(parts) or 'nothing yet'}."
        return f"{overview} {WITHHELD}" if len(open_entries) < len(entries) else overview

    async def _line_for(self, copies: Sequence[Hit]) -> str:
        zone = await self._zone()
        days = [hit.source.at.astimezone(zone).date() for hit in copies if isinstance(hit.source, Turn)]
        return await self.line(copies[0].source, copies[0].text) + (repeated(days) if days else "")

    async def _fate(self, entry: Entry, zone: tzinfo) -> str:
        history = await self._store.logbook.history(*entry.place)
        changes = changes_since(entry, history)
        if not changes or changes[-1].value == entry.value or entry.value is None:
            return ""
        change, latest = changes[0], changes[-1]
        verb = "REFUTED" if change.refutes else "SUPERSEDED"
        outcome = f"now: {latest.value}" if latest.value and not latest.secret else "no longer so"
        return f" [{verb} on {change.said_at.astimezone(zone):%Y-%m-%d}; {entry.topic}.{entry.full_key} is {outcome}]"


def _listed(names: Iterable[str]) -> str:
    return defuse(clip(" ".join(", ".join(sorted(names)).split()), NAMES_TOKENS))


def _folded(hits: Sequence[Hit]) -> list[list[Hit]]:
    """A turn with its repeats, the latest first. An event whose only turn was found too is the same match."""
    turns = {(hit.source.id,) for hit in hits if isinstance(hit.source, Turn)}
    places: dict[object, list[Hit]] = {}
    for hit in hits:
        record = hit.source
        if not (isinstance(record, Event) and record.sources in turns and record.author is not Author.USER):
            same = (label(record), fingerprint(hit.text)) if isinstance(record, Turn) else record
            places.setdefault(same, []).append(hit)
    return [sorted(copies, key=lambda hit: time_of(hit.source), reverse=True) for copies in places.values()]
