"""The one rule for what a model may be shown.

Muted matter is not brought up, private matter never leaves its conversation, and what the provider refuses is not sent
again. What is sensitive is withheld from a request that does not bear on it. A fact that was changed or retracted may
be shown, but only as history: `recall/compose.py` has the notes that go with it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from memory.db.store import Store
from memory.discretion import Relevance, Withheld, withheld
from memory.records import Entry, Event, Kind, Record, Reminder, Role, State, Summary, Turn
from memory.refusals import Refusals, Refused
from memory.text.matching import sentences, stems_of

R = TypeVar("R", bound=Record | Reminder)

TELLING_CHARS = 4  # a shorter value, such as "2" or "yes", stands in many texts that are about something else


class Visibility:
    def __init__(
        self,
        muted: Sequence[Entry],
        events: Sequence[Event],
        sources: Sequence[Turn],
        answering: Turn | None,
        refused: Refused,
        withheld: Withheld,
    ) -> None:
        self._withheld = withheld
        self.refused = refused
        self._keys = {entry.place for entry in muted}
        telling = [entry.value for entry in muted if entry.value and len(entry.value) >= TELLING_CHARS]
        self._values = {stems for stems in map(stems_of, telling) if stems}
        self._entries = {entry.id for entry in muted}
        self._muted_at = max((entry.at for entry in muted), default=None)
        self._sources = sources
        self._cited = {source for entry in muted for source in entry.sources}
        self.muted_turns = self._cited | {source for event in events for source in event.sources}
        self._answering = answering

    def allows(self, record: Record | Reminder) -> bool:
        """A muted fact hides its history, the words that it came from, the replies to them, and what repeats it."""
        if isinstance(record, Turn | Entry) and self.refused.has(record):  # a refused event still counts in totals
            return False
        if self._withheld.has(record):
            return False
        match record:
            case Entry():
                return record.place not in self._keys
            case Event():
                return not (record.muted or self._cited.intersection(record.sources) or self._repeats(record.text))
            case Reminder():
                asked_with = any(record.exchange == turn.exchange for turn in self._sources)
                return not (record.entry in self._entries or asked_with or self._repeats(record.text))
            case Summary():
                told = (turn for turn in self._sources if turn.conversation == record.conversation)
                covers = any(record.first_turn <= turn.id <= record.last_turn for turn in told)
                return not (covers or self._repeats(record.text))
            case Turn(state=State.PRIVATE):
                return bool(self._answering and self._answering.conversation == record.conversation)
            case Turn():
                is_reply = record.role is Role.ASSISTANT
                if any(record.id == t.id or (is_reply and record.exchange == t.exchange) for t in self._sources):
                    return False
                return (
                    record.kind is Kind.DOCUMENT
                    or self._is_live(record)
                    or not self._repeats(record.text, record.quote)
                )

    def filter(self, records: Iterable[R]) -> list[R]:
        return [record for record in records if self.allows(record)]

    def allows_text(self, text: str) -> bool:
        """For a text that is no record, such as the title of a calendar's event."""
        return not (self._repeats(text) or self._withheld.is_told_by(text))

    def summary(self, running: Summary | None) -> str:
        """A running summary covers a whole conversation, so it loses a sentence rather than all."""
        text = self.refused.without_sentences(running.text if running else "")
        lines = sentences(text)
        kept = [line for line in lines if not (self._repeats(line) or self._withheld.is_touched_by(line))]
        return text if kept == lines else " ".join(kept)

    def _repeats(self, *texts: str | None) -> bool:
        stems = stems_of("\n".join(filter(None, texts))) if self._values else frozenset()
        return any(value <= stems for value in self._values)

    def _is_live(self, turn: Turn) -> bool:
        """The user has brought the matter up again, in the talk that is going on."""
        now, since = self._answering, self._muted_at
        return bool(now and since and turn.sitting == now.sitting and turn.at > since)


async def visibility(store: Store, answering: Turn | None = None, *, needs: Relevance | None = None) -> Visibility:
    """`needs` tells which sensitive statements the request bears on. Without it, none is withheld."""
    muted, events = await store.logbook.muted(), await store.events.muted()
    cited = {source for each in (muted, events) for statement in each for source in statement.sources}
    sources = await store.turns.get(cited) if cited else []
    sensitive = await withheld(store, needs, answering) if needs else Withheld()
    return Visibility(muted, events, sources, answering, await Refusals(store).known(), sensitive)


async def blank_summaries(store: Store, sources: Iterable[int]) -> None:
    """After muting or unmuting, the running summaries of these turns are written again from what may be shown."""
    for conversation in {turn.conversation for turn in await store.turns.get(sources)}:
        if summary := await store.summaries.running(conversation):
            await store.summaries.put(replace(summary, text=""))
