"""What a proposed entry or event is checked against, and the checks that both share."""

import asyncio
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from functools import cache

from babel import Locale

from memory.consolidation.guards.evidence import Claim, Evidence, Meaning
from memory.protocols import Embedder
from memory.records import Author, Entry, Event, Kind, Turn
from memory.template import Template
from memory.text.locales import WORLD_ENGLISH
from memory.text.matching import Wording, mentions_any, wording
from memory.text.secrets import REDACTED, redact

NEARLY_ALL = 0.75  # of a statement's words, which a turn that was not cited must have to be taken for its source

# What models write into a JSON field that they have nothing for.
_PLACEHOLDER = re.compile(
    r"[\s.…?-]*(?:|unknown|null|n/?a|tbd|string|value|unspecified|not (?:yet )?(?:specified|mentioned|provided|known))"
    r"[\s.]*|<[^>]*>",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str  # for a model to read; it holds none of the user's text
    doubt: str | None = None  # a statement that a second look may yet confirm


UNCITED = Refusal("Cite a turn in the user's own words. The assistant, forwards and documents make no facts.")


@dataclass(frozen=True, slots=True, kw_only=True)
class GuardContext:
    """What a proposal is judged against."""

    turns: Sequence[Turn]  # those that it may cite, in order
    entries: Sequence[Entry]  # the current ones
    now: datetime
    embedder: Embedder
    secrets: Collection[str]  # those that the turns hold
    events: Sequence[Event] = ()  # those that it may correct
    zone: tzinfo = UTC
    locale: Locale = WORLD_ENGLISH
    author: Author = Author.CONSOLIDATION
    template: Template = field(default_factory=Template)
    confirmed: Collection[str] = ()  # doubts that a second look has settled
    read: Callable[[str], Wording] = field(default_factory=lambda: cache(wording))  # each turn once for a reply

    def own_turns(self, sources: Collection[int]) -> list[Turn]:
        """The cited turns that are the last speaker's own words."""
        own = [turn for turn in self._parts() if turn.id in sources and turn.is_own_words]
        return [turn for turn in own if not is_anothers(turn, own[-1])]

    async def evidence(self, claim: Claim, own: Sequence[Turn]) -> Evidence:
        others = [turn for turn in self._parts() if not turn.is_own_words or is_anothers(turn, own[-1])]
        known = [turn.text for turn in self._parts() if turn not in others]
        known += [own[-1].speaker or "", *(f"{entry.key} {entry.value}" for entry in self.entries)]
        return await asyncio.to_thread(Evidence, claim, own, others, known, self.read, Meaning(self.embedder))

    def check_content(self, value: str, *beside: str | None) -> Refusal | None:
        """Refuse what may not be stored, whoever said it. `beside` is all that is stored with the value."""
        text = "\n".join(filter(None, (value, *beside)))
        if REDACTED in redact(text, self.secrets):
            return Refusal("Keys and passwords are never kept.")
        if is_placeholder(value):
            return Refusal("The value says nothing. Leave out what is not known.")
        if mentions_any(text, self.template.never):
            return Refusal("The owner of this memory does not allow that to be recorded.")
        return None

    async def sources(self, claim: Claim, cited: Sequence[int]) -> list[Turn] | Refusal:
        """The turns that bear the claim out, the speaker's last. A small model often cites the wrong one."""
        if own := self.own_turns(cited):
            evidence = await self.evidence(claim, own)
            if evidence.is_planted:
                return UNCITED
            if offer := await evidence.proposal(cited):
                return [offer, *own]
            if await evidence.tells():
                return own
        if any(turn.id in cited for turn in self.turns):
            for turn in reversed([turn for turn in self._parts() if turn.is_own_words]):
                has_it = self.read(turn.text).covers(self.read(claim.text), NEARLY_ALL)
                if has_it and await (await self.evidence(claim, [turn])).tells():
                    return [turn]
        return self.unless_confirmed(str(claim), own) if own else UNCITED

    def unless_confirmed(self, statement: str, own: list[Turn]) -> list[Turn] | Refusal:
        doubt = f"{statement} (turn {own[-1].id})"
        return own if doubt in self.confirmed else Refusal("The user's words do not bear this out.", doubt)

    def _parts(self) -> Iterator[Turn]:
        """A model's description of a photo is someone else's words."""
        for turn in self.turns:
            words, description = turn.split_photo()
            yield replace(turn, text=words) if description else turn
            if description:
                yield replace(turn, text=description, kind=Kind.DOCUMENT)


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text))


def is_anothers(record: Entry | Event | Turn, source: Turn) -> bool:
    """One speaker never changes what another told."""
    if record.sender and source.sender:
        return record.sender != source.sender
    name = record.speaker if isinstance(record, Turn) else record.about
    return bool(name and source.speaker and name != source.speaker)
