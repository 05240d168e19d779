"""Keeps a sensitive statement, and whatever would give it away, out of a request that does not bear on it."""

from collections.abc import Callable, Sequence

import regex

from memory.db.store import Store
from memory.records import Entry, Event, Kind, Place, Record, Reminder, Role, Summary, Turn
from memory.text.matching import stems_of

Statement = Entry | Event
Relevance = Callable[[Statement], bool]

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")


class Withheld:
    """The sensitive statements that a request has no need of."""

    def __init__(
        self, statements: Sequence[Statement] = (), sources: Sequence[Turn] = (), answering: Turn | None = None
    ) -> None:
        self._entries = {each.id for each in statements if isinstance(each, Entry)}
        self._events = {each.id for each in statements if isinstance(each, Event)}
        self._sources = sources
        self._exchanges = {turn.exchange for turn in sources}
        self._source_ids = {turn.id for turn in sources}
        self._telling = {stems for stems in map(telling_word, statements) if stems}
        self._answering = answering

    def has(self, record: Record | Reminder) -> bool:
        match record:
            case Entry():
                return record.id in self._entries
            case Event():
                return record.id in self._events or self.is_told_by(record.text)
            case Reminder():
                is_linked = record.entry in self._entries or record.exchange in self._exchanges
                return is_linked or self.is_told_by(record.text)
            case Summary():
                told = (turn for turn in self._sources if turn.conversation == record.conversation)
                covers = any(record.first_turn <= turn.id <= record.last_turn for turn in told)
                return covers or self.is_told_by(record.text)
            case Turn():
                return self._has_turn(record)

    def is_told_by(self, text: str) -> bool:
        stems = stems_of(text) if self._telling else frozenset()
        return any(word <= stems for word in self._telling)

    def _has_turn(self, turn: Turn) -> bool:
        """The talk that is going on stays whole."""
        if turn.kind is Kind.DOCUMENT or (self._answering and turn.sitting == self._answering.sitting):
            return False
        if turn.id in self._source_ids:
            return True
        if turn.role is Role.ASSISTANT:
            drew_on_it = self._entries.intersection(turn.shown.entries) or self._events.intersection(turn.shown.events)
            if drew_on_it or turn.exchange in self._exchanges:
                return True
        return self.is_told_by(f"{turn.text}\n{turn.quote or ''}")


async def withheld(store: Store, is_relevant: Relevance, answering: Turn | None = None) -> Withheld:
    """A fact's versions go together: if one of them is relevant, none is withheld."""
    entries, events = await store.logbook.discreet(), await store.events.sensitive()
    relevant: set[Place] = {entry.place for entry in entries if is_relevant(entry)}
    statements: list[Statement] = [entry for entry in entries if entry.place not in relevant]
    # An event on the same matter must not keep a needed fact's turns hidden.
    needed_words = {telling_word(entry) for entry in entries if entry.place in relevant and entry.value}
    statements += [event for event in events if not (is_relevant(event) or telling_word(event) in needed_words)]
    if not statements:
        return Withheld()
    sources = await store.turns.get({source for each in statements for source in each.sources})
    return Withheld(statements, sources, answering)


def unasked(_statement: Statement) -> bool:
    """Relevance where nobody has asked, or where the text must not change from one request to the next."""
    return False


def named_in(text: str) -> Relevance:
    """Relevance by words alone: the text has the statement's telling word."""
    stems = stems_of(text)
    return lambda statement: bool(word := telling_word(statement)) and word <= stems


def telling_word(statement: Statement) -> frozenset[str]:
    """The stems of the word that gives a statement away."""
    return _longest_word(statement.text if isinstance(statement, Event) else statement.value or "", statement.subject)


def _longest_word(text: str, subject: str | None) -> frozenset[str]:
    """In any language, long words are rare ones. The subject's name tells nothing."""
    stems, names = stems_of(text), stems_of(subject or "")
    for word in sorted(_WORD.findall(text), key=len, reverse=True):
        if telling := (stems_of(word) & stems) - names:
            return telling
    return frozenset()
