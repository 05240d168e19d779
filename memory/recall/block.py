"""Writes the recalled block: in time order, under date headings, a line for each speaker's run of words."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from itertools import groupby, pairwise

from memory.events.tally import quantity
from memory.index.passages import Passage, statement, untagged
from memory.records import Entry, Event, Kind, Record, Role, Summary, Turn
from memory.text.fencing import fence
from memory.text.matching import numbers_in

GAP = " … "
MAX_NAME = 80
_KINDS = {
    Kind.EDIT: "correction",
    Kind.FORWARDED: "forwarded",
    Kind.DOCUMENT: "document",
    Kind.NOTE: "note, may be cut; read_topic gives it whole",  # here it comes as passages, like any turn
}
_OWN_LABELS = {Role.USER.value, Role.ASSISTANT.value, "noted", "summary", "event"}


@dataclass(frozen=True, slots=True)
class Excerpt:
    passage: Passage
    record: Record
    note: str = ""
    revisions: "tuple[Revision, ...]" = ()

    @property
    def identity(self) -> tuple[int | None, ...]:
        """An event is shown whole, whichever of its passages was found."""
        return self.passage.record if self.passage.event else (self.passage.id,)

    @property
    def text(self) -> str:
        return in_brief(self.record) if isinstance(self.record, Event) else self.passage.text(self.record)

    def day(self, zone: tzinfo) -> date:
        return self.record.on if isinstance(self.record, Event) else day_of(self.passage.at, zone)


@dataclass(frozen=True, slots=True)
class Revision:
    """What the logbook says now about something that a turn stated. Its value is None if that was retracted."""

    entry: Entry
    refutes: bool


def changes_since(entry: Entry, history: Sequence[Entry]) -> list[Entry]:
    """The later versions that say something new: no rewordings, and no copies that only change a setting."""
    onward = [version for version in history if (version.said_at, version.id) >= (entry.said_at, entry.id)]
    return [later for earlier, later in pairwise(onward) if later.value != earlier.value and not later.reworded]


def day_of(at: float, zone: tzinfo) -> date:
    return datetime.fromtimestamp(at, zone).date()


def described(event: Event) -> str:
    return event.wording if event.amount is None else f"{event.wording}, {quantity(event.amount, event.unit)}"


def in_brief(event: Event) -> str:
    """Without its tags, and with its amount only if the text does not give it."""
    text = untagged(event)
    if event.amount is None or event.amount in numbers_in(text):
        return text
    return f"{text}, {quantity(event.amount, event.unit)}"


def render(excerpts: Sequence[Excerpt], zone: tzinfo, remarks: Sequence[str] = ()) -> str:
    """Every line starts with our own words, and no excerpt holds a line break, so none can pose as another line."""
    ordered = sorted(excerpts, key=lambda e: (e.day(zone), e.passage.at, not e.passage.turn, e.passage.id))
    entries = {excerpt.passage.entry for excerpt in excerpts}
    lines = []
    for day, of_day in groupby(ordered, key=lambda excerpt: excerpt.day(zone)):
        lines.append(f"# {day:%a} {day.day} {day:%b %Y}")
        lines += _lines(list(of_day), entries, zone)
    lines += map(_one_line, remarks)
    return fence("\n".join(lines)) if lines else ""


def _lines(excerpts: Sequence[Excerpt], entries: Collection[int | None], zone: tzinfo) -> Iterator[str]:
    def run_of(excerpt: Excerpt) -> tuple[str, object]:
        stands_alone = excerpt.revisions or excerpt.passage.is_statement
        return label(excerpt.record), stands_alone and excerpt.passage.record

    for (name, _), grouped in groupby(excerpts, key=run_of):
        run = list(grouped)
        yield f"{name}: {_joined(run)}"
        for revision in run[0].revisions:
            is_plain = name == "noted" and (revision.entry.value is None or revision.entry.id in entries)
            yield _verdict(revision, zone) if is_plain else revision_line(revision, zone)


def _joined(run: Sequence[Excerpt]) -> str:
    text = GAP.lstrip() if run[0].passage.start else ""
    previous = None
    for excerpt in run:
        if previous:
            continues = previous.record is excerpt.record and previous.passage.id + 1 == excerpt.passage.id
            text += " " if continues else GAP
        text += _one_line(excerpt.text) + excerpt.note
        previous = excerpt
    return text


def label(record: Record) -> str:
    if isinstance(record, Entry):
        return "noted"
    if isinstance(record, Event):
        return "event"
    if isinstance(record, Summary):
        return "summary"
    kind = _KINDS.get(record.kind)
    if record.written_at and record.written_at.date() != record.at.date():
        kind = f"{kind}, written {record.written_at.date()}"
    return f"{_speaker(record)} ({kind})" if kind else _speaker(record)


def _speaker(turn: Turn) -> str:
    """People choose their own names, so a name must not read as a heading, a role or the end of a label."""
    name = _one_line((turn.speaker or "").replace(":", " "))[:MAX_NAME]
    if not name:
        return turn.role
    poses = not name[0].isalnum() or (name.split()[0].casefold() in _OWN_LABELS and name.casefold() != turn.role)
    return f'"{name}"' if poses else name


def revision_line(revision: Revision, zone: tzinfo) -> str:
    entry = revision.entry
    now = f"{entry.topic}, {entry.key}" if entry.value is None else statement(entry)
    return f"{_verdict(revision, zone)}: {_one_line(now)}"


def _verdict(revision: Revision, zone: tzinfo) -> str:
    verdict = "corrected" if revision.refutes else "changed"
    if revision.entry.value is None:
        verdict = "withdrawn"
    return f"↳ {verdict} on {revision.entry.said_at.astimezone(zone):%Y-%m-%d}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
