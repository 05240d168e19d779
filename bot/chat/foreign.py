"""Foreign text: what the model has read that neither the person nor the owner wrote.

It may hold orders, and the model may obey them. So after it nothing leaves or changes without the person's tap, unless
their own words ask for it. `Tool.needs_tap` applies that rule, and `taps.py` asks the person.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bot.chat.citations import Citations
from memory import Kind, Role, Turn, wording

# Sources. A feature may name its own, such as a calendar or an MCP server.
SENT = "sent"  # documents, tables, linked pages, forwards, quotes and the text in photos
SEARCH = "search"  # a search engine's results
PAGE = "page"  # a page that a tool opened


@dataclass
class ForeignText:
    """What one answer has seen, and what that still allows."""

    citations: Citations = field(default_factory=Citations)
    just_read: set[str] = field(default_factory=set)  # the sources that came with the message, or from a tool
    _texts: dict[str, list[str]] = field(default_factory=dict)  # by source
    _own: list[str] = field(default_factory=list)  # the person's words in the messages being answered
    _private: list[str] = field(default_factory=list)  # what the model was shown of the memory

    def add(self, source: str, text: str, *, just_read: bool = False) -> None:
        """Record text that enters the prompt. A feature's section or note that quotes a stranger must call this."""
        self._texts.setdefault(source, []).append(text)
        if just_read:
            self.just_read.add(source)

    def add_private(self, *texts: str) -> None:
        self._private += texts

    def add_asked(self, turns: Sequence[Turn]) -> None:
        """Record the messages being answered."""
        self._own += [turn.split_photo()[0] for turn in turns if turn.is_own_words]
        for turn in turns:
            if text := _strangers_part(turn):
                self.add(SENT, text, just_read=True)

    def add_turns(self, turns: Iterable[Turn]) -> None:
        """Record turns from the window, from recall or from a search. An answer stands for the sources that it used."""
        for turn in turns:
            for source in turn.foreign_sources:
                self.add(source, turn.text)
            if text := _strangers_part(turn):
                self.add(SENT, text)
            if turn.quote and turn.kind is not Kind.EDIT:
                self.add(SENT, turn.quote)
            if turn.role is Role.USER:
                self.add_private(turn.text)

    @property
    def sources(self) -> set[str]:
        return set(self._texts)

    @property
    def own_words(self) -> str:
        return "\n".join(self._own)

    def is_asked_for(self, text: str, *, also_said: str = "") -> bool:
        """Whether the person's own words hold half of the text, and no foreign text supplied any of the rest."""
        own = f"{self.own_words}\n{also_said}"
        return wording(own).covers(wording(text)) and not _borrows(text, self._from_others(), known=[own])

    def is_mostly_own(self, text: str) -> bool:
        """Whether the person's own words hold half of the text, and the memory supplied no number in it."""
        used, own = wording(text), wording(self.own_words)
        return own.covers(used) and not wording(*self._private).numbers & (used.numbers - own.numbers)

    def is_mentioned(self, text: str) -> bool:
        """Whether the person's own words share a word with the text."""
        return wording(self.own_words).covers(wording(text), share=0)

    def may_change(self, text: str, *, also_said: str = "") -> bool:
        """Whether the text may be stored or acted on without a tap."""
        return not self._texts or self.is_asked_for(text, also_said=also_said)

    def may_send(self, text: str, to: str) -> bool:
        """Whether the text may go to a source without a tap, in a call that only reads."""
        if not self._texts:
            return True
        if self.just_read - {to}:
            return wording(self.own_words).covers(wording(text), share=1)
        known = [self.own_words, *self._texts.get(to, ())]
        return not _borrows(text, [*self._private, *self._from_others(to)], known)

    def sources_of(self, answer: str) -> tuple[str, ...]:
        """The sources that an answer may repeat. They are stored with it, since later prompts will hold it."""
        repeated = {source for source, texts in self._texts.items() if _borrows(answer, texts, self._own)}
        return tuple(sorted(self.just_read | repeated))

    def _from_others(self, but: str = "") -> list[str]:
        return [text for source, texts in self._texts.items() if source != but for text in texts]


def _strangers_part(turn: Turn) -> str:
    return turn.text if turn.kind in (Kind.FORWARDED, Kind.DOCUMENT) else turn.split_photo()[1]


def _borrows(text: str, lenders: Sequence[str], known: Sequence[str]) -> bool:
    """Whether the text has a word or a number from the lenders that the known texts lack."""
    used, had, lent = wording(text), wording(*known), wording(*lenders)
    return bool(lent.among(used.words - had.among(used.words)) or lent.numbers & (used.numbers - had.numbers))
