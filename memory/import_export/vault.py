"""A memory as an Obsidian vault: its pages, escaping people's text for them, and writing them out."""

import asyncio
import hashlib
import io
import json
import re
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import yaml

from memory.events.tally import quantity
from memory.import_export.json_export import Snapshot, take_snapshot
from memory.import_export.source import files_under
from memory.memory import Memory
from memory.notes.notes import Note, notes_in
from memory.records import DOCUMENTS_THREAD, Author, Entry, Event, Kind, Mention, State, Turn

_AUTHORS = {
    Author.USER: "by you",
    Author.MODEL: "by a model",
    Author.IMPORT: "imported",
    Author.CARD: "from a contact card",
}

_Record = TypeVar("_Record")
_Key = TypeVar("_Key", bound=Hashable)

_ACTIVE = re.compile(
    r"[\\`*\[\]<#$|~^{]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<==)=|(?<=[%<])%|(?<=:):"  # anywhere
    r"|^[-+>=:]|(?<=\d)[.)](?=\s|$)"  # what could start a block
)
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # no file on Windows can be named so
_LONGEST_NAME = 48  # characters of up to four bytes, within the usual 255

_WRITTEN = ".mnemogram-pages"  # a digest of each page that was written here, and no text


async def export_vault(memory: Memory) -> dict[str, str]:
    return await asyncio.to_thread(vault_pages, await take_snapshot(memory))


def vault_pages(held: Snapshot) -> dict[str, str]:
    """Each page's text by its relative path."""
    return {f"{name}.md": "\n\n".join(filter(None, blocks)) + "\n" for name, blocks in _Vault(held).pages()}


class _Vault:
    def __init__(self, held: Snapshot) -> None:
        self._held = held
        self._turns = {turn.id: turn for turn in held.turns}
        self._entries = {entry.id: entry for entry in held.entries}
        self._conversations = {conversation.id: conversation for conversation in held.conversations}
        self._gists = {summary.sitting: summary.text for summary in held.summaries if summary.sitting}
        in_order = sorted(held.entries, key=lambda e: (e.topic, e.key, e.said_at, e.id))
        self._topics = _grouped((entry for entry in in_order if not entry.subject), lambda entry: entry.topic)
        self._subjects = _grouped((entry for entry in in_order if entry.subject), lambda entry: entry.subject or "")
        self._events_of = _grouped((e for e in held.events if e.subject), lambda event: event.subject or "")
        said = (turn for turn in held.turns if turn.kind is not Kind.NOTE)
        self._sittings = _grouped(sorted(said, key=lambda turn: turn.id), lambda turn: turn.sitting)
        self._months = _grouped(held.events, lambda event: f"Events/{event.on:%Y-%m}")
        self._refuters = {entry.supersedes: entry for entry in held.entries if entry.refutes}
        names = PageNames()
        self._topic_pages = {topic: names.take("Topics", topic) for topic in self._topics}
        subjects = sorted({*self._subjects, *self._events_of})
        self._subject_pages = {subject: names.take("Pages", subject) for subject in subjects}
        self._notes = {names.take("Notes", note.title): note for note in notes_in(held.turns)}
        self._sitting_pages = {number: names.take(*self._place(turns[0])) for number, turns in self._sittings.items()}

    def pages(self) -> Iterator[tuple[str, Iterable[str]]]:
        yield "Index", self._index()
        yield "Logbook", self._logbook()
        yield from ((self._topic_pages[topic], self._topic(topic, entries)) for topic, entries in self._topics.items())
        yield from ((page, self._subject(subject)) for subject, page in self._subject_pages.items())
        yield from ((page, self._note(note)) for page, note in self._notes.items())
        yield from ((page, self._month(page, events)) for page, events in self._months.items())
        yield from ((self._sitting_pages[number], self._sitting(turns)) for number, turns in self._sittings.items())

    def _index(self) -> Iterator[str]:
        held = self._held
        yield front_matter({"user": held.user, "exported": self._day(held.at), "timezone": str(held.zone)})
        yield "# Memory"
        yield f"{len(held.turns):,} turns, and {len(held.entries):,} entries in the [[Logbook]]."
        yield from _section("Pages", map(_link, self._subject_pages.values()))
        yield from _section("Notes", map(_link, self._notes))
        yield from _section("Topics", (_link(self._topic_pages[topic]) for topic in self._topics))
        yield from _section("Events", map(_link, self._months))
        settings = held.preferences.model_dump(exclude_defaults=True)
        yield from _section("Preferences", (f"{name}: {inline(str(value))}" for name, value in settings.items()))
        due = ((each.text, each.snoozed or each.due) for each in held.reminders)
        yield from _section("Reminders", (f"{self._time(at) if at else 'past'}: {inline(text)}" for text, at in due))
        running = (summary for summary in held.summaries if summary.text and not summary.sitting)
        yield from _section("Conversations so far", (f"{self._day(s.at)}: {inline(s.text)}" for s in running))
        for folder in ("Documents", "Episodes"):
            pages = sorted(page for page in self._sitting_pages.values() if page.startswith(folder))
            yield from _section(folder, map(_link, pages))

    def _topic(self, topic: str, entries: Sequence[Entry]) -> Iterator[str]:
        yield front_matter({"topic": topic, "updated": self._day(max(entry.at for entry in entries))})
        yield f"# {inline(topic)}"
        yield from self._facts(entries)

    def _subject(self, subject: str) -> Iterator[str]:
        yield front_matter({"subject": subject})
        yield f"# {inline(subject)}"
        yield from self._facts(self._subjects.get(subject, ()))
        yield from _section("Events", (f"{e.on}: {self._event(e)}" for e in self._events_of.get(subject, ())))

    def _note(self, note: Note) -> Iterator[str]:
        yield front_matter({"note": note.title, "updated": self._day(note.latest.at)})
        yield f"# {inline(note.title)}"
        yield quoted(note.text)
        for number, version in reversed(list(enumerate(note.versions[:-1], 1))):
            yield f"## Version {number}, {self._time(self._turns[version].at)}"
            yield quoted(self._turns[version].text)

    def _facts(self, entries: Sequence[Entry]) -> Iterator[str]:
        yield from _section("Now", (f"{inline(e.key)}: {self._claim(e)}" for e in entries if e.current))
        past = (f"{self._day(e.said_at)}, {inline(e.key)}: {self._claim(e)}" for e in entries if not e.current)
        yield from _section("Before", past)
        sittings = sorted({turn.sitting for entry in entries for turn in self._sources(entry)})
        gists = (_link(self._sitting_pages[n]) + f" {inline(self._gists.get(n, ''))}".rstrip() for n in sittings)
        yield from _section("Episodes", gists)

    def _month(self, page: str, events: Sequence[Event]) -> Iterator[str]:
        yield f"# {page.replace('/', ', ')}"
        for day, of_day in _grouped(events, lambda event: str(event.on)).items():
            yield from _section(day, map(self._event, of_day))

    def _event(self, event: Event) -> str:
        parts = [inline(event.wording)]
        if event.amount is not None:
            parts.append(inline(quantity(event.amount, event.unit)))
        if event.muted:
            parts.append("muted")
        return "; ".join([*parts, *self._citations(event)])

    def _logbook(self) -> Iterator[str]:
        yield "# Logbook"
        in_order = sorted(self._held.entries, key=lambda entry: (entry.at, entry.id))
        for day, entries in _grouped(in_order, lambda entry: self._day(entry.at)).items():
            yield from _section(day, map(self._line, entries))

    def _line(self, entry: Entry) -> str:
        page = self._subject_pages[entry.subject] if entry.subject else self._topic_pages[entry.topic]
        line = f"{_link(page)}, {inline(entry.key)}: {self._claim(entry)}"
        if (old := self._entries.get(entry.supersedes or 0)) and old.value not in (None, entry.value):
            verb = "Refutes" if entry.refutes else "Supersedes"
            if entry.reworded:
                verb = "Rewords"
            line += f" {verb} [[Logbook#^e{old.id}|{self._day(old.at)}]]: {inline(old.value or '')}"
        return f"{line} ^e{entry.id}"

    def _claim(self, entry: Entry) -> str:
        remarks = "; ".join(self._remarks(entry))
        no_value = "*merged*" if entry.reworded else "*retracted*"
        value = no_value if entry.value is None else inline(entry.value)
        return f"{value} ({remarks})" if remarks else value

    def _remarks(self, entry: Entry) -> Iterator[str]:
        if entry.about:
            yield f"about {inline(entry.about)}"
        if entry.due:
            yield f"due {self._time(entry.due)}"
        if entry.reason:
            yield f"reason: {inline(entry.reason)}"
        if entry.author in _AUTHORS:
            yield _AUTHORS[entry.author]
        if entry.yearly:
            yield f"every year on {entry.yearly}"
        if entry.mention is Mention.RELEVANT:
            yield "only when relevant"
        if entry.pinned:
            yield "pinned"
        if entry.muted:
            yield "muted"
        if (refuter := self._refuters.get(entry.id)) and refuter.value != entry.value:
            yield f"**refuted** [[Logbook#^e{refuter.id}|{self._day(refuter.at)}]]"
        yield from self._citations(entry)

    def _sitting(self, turns: Sequence[Turn]) -> Iterator[str]:
        first = turns[0]
        conversation = self._conversations[first.conversation]
        yield front_matter({"date": self._day(first.at), "thread": conversation.thread})
        yield f"# {inline(conversation.title or self._time(first.at))}"
        yield quoted(self._gists.get(first.sitting, ""))
        for turn in turns:
            marks = [self._time(turn.at)]
            if turn.kind is not Kind.OWN:
                marks.append(turn.kind)
            if turn.state is State.PRIVATE:
                marks.append(turn.state)
            yield f"**{inline(turn.speaker or '') or turn.role}**, {', '.join(marks)}"
            if turn.quote:
                yield f"In reply to: {inline(turn.quote)}"
            yield f"{quoted(turn.text) or '>'}\n\n^t{turn.id}"

    def _place(self, first: Turn) -> tuple[str, str]:
        conversation = self._conversations[first.conversation]
        if conversation.thread == DOCUMENTS_THREAD:
            return "Documents", conversation.title or ""
        return "Episodes", f"{self._time(first.at).replace(':', '')} {conversation.title or ''}"

    def _citations(self, entry: Entry | Event) -> list[str]:
        return [f"[[{self._sitting_pages[t.sitting]}#^t{t.id}|said {self._day(t.at)}]]" for t in self._sources(entry)]

    def _sources(self, entry: Entry | Event) -> list[Turn]:
        found = (self._turns[source] for source in entry.sources if source in self._turns)
        return [turn for turn in found if turn.kind is not Kind.NOTE]

    def _day(self, moment: datetime) -> str:
        return moment.astimezone(self._held.zone).date().isoformat()

    def _time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self._held.zone):%Y-%m-%d %H:%M}"


def _section(heading: str, items: Iterable[str]) -> Iterator[str]:
    if listed := "\n".join(f"- {item}" for item in items):
        yield f"## {heading}\n\n{listed}"


def _link(page: str) -> str:
    return f"[[{page}|{page.partition('/')[2]}]]"


def _grouped(records: Iterable[_Record], key: Callable[[_Record], _Key]) -> dict[_Key, list[_Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return dict(groups)


def inline(text: str) -> str:
    """Escapes people's text so that it stays text: no link, tag, embed, query or HTML."""
    return _ACTIVE.sub(r"\\\g<0>", " ".join(text.split()))


def quoted(text: str) -> str:
    """A block quote with the text's own lines. Plain spaces before one would make it code."""
    lines = (("\u00a0" * (len(line) - len(line.lstrip())) + inline(line)) for line in text.expandtabs(4).splitlines())
    return "\n".join(f"> {line}".rstrip() for line in lines)


def front_matter(fields: Mapping[str, str]) -> str:
    values = {
        key: yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**30) for key, value in fields.items()
    }
    return "---\n" + "".join(f"{key}: {value}" for key, value in values.items()) + "---"


class PageNames:
    """Names that are safe as paths and in links, and distinct even on a disk that ignores case."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, folder: str, title: str) -> str:
        kept = (
            c if unicodedata.category(c)[0] in "LMN" or c == "-" else " " for c in unicodedata.normalize("NFC", title)
        )
        stem = " ".join("".join(kept).split())[:_LONGEST_NAME].strip() or "Untitled"
        name, number = f"{folder}/{stem}", 1
        while name.casefold() in self._taken or _DEVICE.fullmatch(name.removeprefix(f"{folder}/")):
            number += 1
            name = f"{folder}/{stem} {number}"
        self._taken.add(name.casefold())
        return name


def zip_vault(pages: Mapping[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in pages.items():
            archive.writestr(name, text)
    return packed.getvalue()


def write_vault(pages: Mapping[str, str], folder: Path) -> list[str]:
    """Replaces the pages of an earlier export. Returns those that it left out, as someone else's file is in the way.

    A page that is no longer part of the vault is deleted, so what was forgotten leaves the folder too.
    """
    folder.mkdir(parents=True, exist_ok=True)
    record, written = folder / _WRITTEN, set()
    with suppress(FileNotFoundError):
        written = set(record.read_text(encoding="ascii", errors="ignore").split())
    wanted = {_mark(name, text.encode()) for name, text in pages.items()}
    record.write_text("\n".join(written | wanted), encoding="ascii")  # first, in case this is interrupted
    kept = set()
    for file in files_under(folder):
        name = file.relative_to(folder).as_posix()
        mark = _mark(name, file.read_bytes()) if file.suffix == ".md" else None
        if mark in wanted:
            kept.add(name)
        elif mark in written:
            file.unlink()
    in_the_way = []
    for name, text in pages.items():
        if name not in kept:
            try:
                (folder / name).parent.mkdir(exist_ok=True)
                with (folder / name).open("xb") as page:
                    page.write(text.encode())
            except FileExistsError:
                in_the_way.append(name)
    record.write_text("\n".join(sorted(wanted)), encoding="ascii")
    return in_the_way


def _mark(name: str, content: bytes) -> str:
    return hashlib.sha256(json.dumps(name).encode() + content).hexdigest()
