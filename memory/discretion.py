"""Keeps a sensitive statement, and whatever would give it away, out of a request that does not bear on it."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache

import regex

from memory.db.store import Store
from memory.records import Entry, Event, Kind, Place, Record, Reminder, Role, Summary, Turn
from memory.text.matching import Words, stems_of, wording

Statement = Entry | Event
Relevance = Callable[[Statement], bool]

COMMON_FROM = 2  # a word that so many of the ordinary facts have gives nothing away
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")


class Withheld:
    """The sensitive statements that a request has no need of."""

    def __init__(
        self,
        statements: Sequence[Statement] = (),
        sources: Sequence[Turn] = (),
        answering: Turn | None = None,
        common: Collection[str] = (),
    ) -> None:
        self._entries = {each.id for each in statements if isinstance(each, Entry)}
        self._events = {each.id for each in statements if isinstance(each, Event)}
        self._sources = sources
        self._exchanges = {turn.exchange for turn in sources}
        self._source_ids = {turn.id for turn in sources}
        stems = cache(stems_of)  # each text is asked for many words
        self._telling = [Words(word, stems) for word in {telling_word(each, common) for each in statements} if word]
        self._facts = [each for each in statements if isinstance(each, Entry)]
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
        return any(word.found_in(text) for word in self._telling)

    def is_touched_by(self, sentence: str) -> bool:
        """It has any word of a withheld fact. A summary rewords facts, and loses little with one sentence too many."""
        if self.is_told_by(sentence):
            return True
        return any(wording(sentence).among(wording(" ".join(_words(fact))).words) for fact in self._facts)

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
    if not (entries or events):
        return Withheld()
    common = await common_words(store)
    relevant: set[Place] = {entry.place for entry in entries if is_relevant(entry)}
    statements: list[Statement] = [entry for entry in entries if entry.place not in relevant]
    # An event on the same matter must not keep a needed fact's turns hidden.
    needed = {telling_word(entry, common) for entry in entries if entry.place in relevant and entry.value}
    statements += [event for event in events if not (is_relevant(event) or telling_word(event, common) in needed)]
    if not statements:
        return Withheld()
    sources = await store.turns.get({source for each in statements for source in each.sources})
    return Withheld(statements, sources, answering, common)


def unasked(_statement: Statement) -> bool:
    """Relevance where nobody has asked, or where the text must not change from one request to the next."""
    return False


def is_named(statement: Statement, text: str, common: Collection[str]) -> bool:
    """Relevance by words alone: the text has the statement's telling word."""
    word = telling_word(statement, common)
    return bool(word) and Words(word).found_in(text)


def telling_word(statement: Statement, common: Collection[str]) -> str:
    """The word that gives a statement away: its longest uncommon one, since in any language long words are rare."""
    return max((word for word in _words(statement) if word not in common), key=len, default="")


async def common_words(store: Store) -> set[str]:
    """The everyday words of this person's life, such as their partner's name."""
    texts = await store.logbook.ordinary_texts()
    counts = Counter(word for text in texts for word in set(_WORD.findall(text.casefold())))
    return {word for word, count in counts.items() if count >= COMMON_FROM}


def _words(statement: Statement) -> list[str]:
    """Without stop words and the subject's name, which tell nothing."""
    text = statement.text if isinstance(statement, Event) else statement.value or ""
    name = _WORD.findall((statement.subject or "").casefold())
    return [word for word in _WORD.findall(text.casefold()) if word not in name and stems_of(word)]
