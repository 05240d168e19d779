"""Foreign text: what the model has read that neither the person nor the owner wrote.

It may hold orders, and the model may obey them. So after it nothing leaves or changes without the person's tap, unless
their own words ask for it. `Tool.needs_tap` applies that rule, and `taps.py` asks the person.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import regex

from bot.chat.citations import Citations
from memory import Author, Entry, Kind, Record, Role, Turn, wording

# Sources. A feature may name its own, such as a calendar or an MCP server.
SENT = "sent"  # documents, tables, linked pages, forwards, quotes and the text in photos
SEARCH = "search"  # a search engine's results
PAGE = "page"  # a page that a tool opened
REPEATED = "repeated"  # an answer that read nothing itself, but repeats what an earlier one had read

LONG_NUMBER = 100  # from here on a number may be a sum, an account or a telephone's, and is not shared by chance
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}\s|\n")


@dataclass
class ForeignText:
    """What one answer has seen, and what that still allows."""

    citations: Citations = field(default_factory=Citations)
    just_read: set[str] = field(default_factory=set)  # the sources that came with the message, or from a tool
    _texts: dict[str, list[str]] = field(default_factory=dict)  # first-hand, by source
    _earlier: dict[str, list[str]] = field(default_factory=dict)  # in stored turns, by source
    _asked_earlier: dict[str, list[str]] = field(default_factory=dict)  # messages, by the source that was read for them
    _own: list[str] = field(default_factory=list)  # the person's words in the messages being answered
    _referred_to: list[str] = field(default_factory=list)  # what those words stand for, such as an event and its time
    _private: list[str] = field(default_factory=list)  # what the model was shown of the memory

    def add(self, source: str, text: str, *, just_read: bool = False) -> None:
        """Record text that enters the prompt. A feature's section or note that quotes a stranger must call this."""
        self._texts.setdefault(source, []).append(text)
        if just_read:
            self.just_read.add(source)

    def add_named(self, text: str) -> None:
        """Record a short text that the person's own words name, so that a change may use it."""
        self._referred_to.append(text)

    def add_private(self, *texts: str) -> None:
        self._private += texts

    def add_asked(self, turns: Sequence[Turn]) -> None:
        """Record the messages being answered."""
        self._own += [turn.split_photo()[0] for turn in turns if turn.is_own_words]
        for turn in turns:
            if text := _strangers_part(turn):
                self.add(SENT, text, just_read=True)

    def add_turns(self, turns: Sequence[Turn]) -> None:
        """Record turns from the window, from recall or from a search. An answer stands for the sources that it used."""
        for turn in turns:
            for source in turn.foreign_sources:
                self._earlier.setdefault(source, []).append(turn.text)
                asked = [each.text for each in turns if each.exchange == turn.exchange and each.is_own_words]
                self._asked_earlier.setdefault(source, []).extend(asked)
            if text := _strangers_part(turn):
                self._earlier.setdefault(SENT, []).append(text)
            if turn.quote and turn.kind is not Kind.EDIT:
                self._earlier.setdefault(SENT, []).append(turn.quote)
            if turn.role is Role.USER:
                self.add_private(turn.text)

    def add_records(self, records: Iterable[Record]) -> None:
        """Record what the model was shown of the memory. What came on a contact card is a stranger's text too."""
        for record in records:
            if isinstance(record, Turn):
                self.add_turns([record])
            elif isinstance(record, Entry):
                if record.author is Author.CARD:
                    self.add(SENT, record.value or "")
                self.add_private(record.value or "")
            else:
                self.add_private(record.text)

    @property
    def sources(self) -> set[str]:
        return {*self._texts, *self._earlier}

    @property
    def own_words(self) -> str:
        return "\n".join(self._own)

    def is_asked_for(self, text: str, *, also_said: str = "") -> bool:
        """Whether the person's own words hold half of the text, and no foreign text supplied any of the rest."""
        own = "\n".join([self.own_words, also_said, *self._referred_to])
        return wording(own).covers(wording(text)) and not _takes_words_from(text, self._from_others(), known=[own])

    def is_mostly_own(self, text: str) -> bool:
        """Whether the person's own words hold half of the text, and the memory supplied no number in it."""
        used, own = wording(text), wording(self.own_words)
        return own.covers(used) and not wording(*self._private).numbers & (used.numbers - own.numbers)

    def has_supplied(self, text: str) -> bool:
        """Whether the text has a word from foreign text that the person has not said."""
        return _takes_words_from(text, self._from_others(), known=self._own)

    def is_mentioned(self, text: str) -> bool:
        """Whether the person's own words share a word with the text."""
        return wording(self.own_words).covers(wording(text), share=0)

    def may_change(self, text: str, *, also_said: str = "") -> bool:
        """Whether the text may be stored or acted on without a tap."""
        return not self.sources or self.is_asked_for(text, also_said=also_said)

    def may_compose(self, text: str, *, also_said: str = "") -> bool:
        """Whether a note or a reminder that the person asked for may be stored in the model's own words.

        Foreign text from earlier messages stays in view for months, and shares a word with many texts by chance.
        """
        if self.may_change(text, also_said=also_said):
            return True
        known = [self.own_words, also_said, *self._referred_to]
        return not (self.just_read or _repeats(text, self._from_others(), known))

    def may_send(self, text: str, to: str) -> bool:
        """Whether the text may go to a source without a tap, in a call that only reads."""
        if not self.sources:
            return True
        if self.just_read - {to}:
            return wording(self.own_words).covers(wording(text), share=1)
        known = [self.own_words, *self._texts.get(to, ()), *self._asked_earlier.get(to, ())]
        if _takes_words_from(text, self._private, known):
            return False
        return not _takes_words_from(text, self._from_others(to), [*known, *self._earlier.get(to, ())])

    def sources_of(self, answer: str) -> tuple[str, ...]:
        """The sources that an answer may repeat. They are stored with it, since later prompts will hold it."""
        earlier = [text for texts in self._earlier.values() for text in texts]
        if earlier and not self.just_read and _takes_words_from(answer, earlier, self._own):
            return (REPEATED,)
        return tuple(sorted(self.just_read))

    def _from_others(self, but: str = "") -> list[str]:
        by_source = [*self._texts.items(), *self._earlier.items()]
        return [text for source, texts in by_source if source != but for text in texts]


def _strangers_part(turn: Turn) -> str:
    return turn.text if turn.kind in (Kind.FORWARDED, Kind.DOCUMENT) else turn.split_photo()[1]


def _repeats(text: str, others: Sequence[str], known: Sequence[str]) -> bool:
    """Whether, beyond the known texts, it has a name, a long number, or two words of one sentence from the others."""
    used, had = wording(text), wording(*known)
    new_words = used.words - had.among(used.words)
    new_numbers = used.numbers - had.numbers
    for theirs in (wording(sentence) for other in others for sentence in _SENTENCE_END.split(other)):
        words, numbers = theirs.among(new_words), theirs.numbers & new_numbers
        if len(words) + len(numbers) > 1 or words & used.names or any(abs(each) >= LONG_NUMBER for each in numbers):
            return True
    return False


def _takes_words_from(text: str, others: Sequence[str], known: Sequence[str]) -> bool:
    """Whether the text has a word or a number from the others that the known texts lack."""
    used, had, theirs = wording(text), wording(*known), wording(*others)
    new_words = used.words - had.among(used.words)
    new_numbers = used.numbers - had.numbers
    return bool(theirs.among(new_words) or theirs.numbers & new_numbers)
