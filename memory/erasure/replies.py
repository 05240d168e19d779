"""The replies that give away what is being erased."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from memory.erasure.reader import Reader, filter_in_thread
from memory.erasure.subject import Sources, SubjectMatcher, searchable_text
from memory.records import Entry, Event, Role, Turn
from memory.text.matching import Stems, Words, names_in, names_in_value, numbers_in

TURNS_IN_VIEW = 60  # a reply is taken to have had so many turns before it, whenever they were said
SHARED_WORDS = 3  # with a text that a reply had before it; fewer are common by chance


class Echoes:
    """Tells whether a text repeats what is being erased. Only words that are `known` from nowhere else give it away."""

    def __init__(self, facts: Iterable[str], said: Iterable[str], known: frozenset[str], stems: Stems) -> None:
        facts = set(facts)
        self._stems = stems
        self._names = cache(names_in)
        self._known = known
        self._named = frozenset[str]().union(*map(names_in_value, facts))
        self._facts = [stems(fact) for fact in facts]
        self.fact_words = self._named.union(*self._facts) - known
        self.names = frozenset[str]().union(*map(self._names, said)) - known  # those in the erased turns

    def news(self, text: str) -> frozenset[str]:
        return self._stems(text) - self._known

    def of_facts(self, text: str) -> bool:
        """The text has a name from one of the facts, or most of its words."""
        if not (self.fact_words and (new := self._stems(text) & self.fact_words)):
            return False
        has = self._stems(text)
        return bool(new & self._named) or any(new & fact and 2 * len(has & fact) > len(fact) for fact in self._facts)

    def of_text(self, reply: str, seen: str) -> bool:
        """The reply has a name, or several words, from a text that it had before it."""
        new = self.news(reply)
        return bool(new & self._names(seen)) or len(new & self._stems(seen)) >= SHARED_WORDS


async def find_echoes(matcher: SubjectMatcher, sources: Sources, logbook: Sequence[Entry], reader: Reader) -> Echoes:
    """Works out which words are known only from the sources. Only those can give them away."""
    stems, erased_entries = matcher.stems, {entry.id for entry in sources.entries}
    facts = [entry.value for entry in sources.entries if entry.value] + [event.text for event in sources.events]
    said = [turn.text for turn in sources.turns]

    def source_words() -> frozenset[str]:
        return frozenset[str]().union(*map(stems, facts + said), *map(names_in_value, facts), *map(names_in, said))

    def in_other_entries(words: frozenset[str]) -> frozenset[str]:
        others = [entry for entry in logbook if entry.id not in erased_entries] if words else []
        return frozenset[str]().union(*(stems(searchable_text(entry)) & words for entry in others))

    words = await asyncio.to_thread(source_words)
    in_entries = await asyncio.to_thread(in_other_entries, words)
    turns, events = {turn.id for turn in sources.turns}, {event.id for event in sources.events}
    in_group = bool(matcher.subject.sender)
    elsewhere = await reader.known_elsewhere(words - in_entries, turns, events, stems, foreign=in_group)
    return await asyncio.to_thread(Echoes, facts, said, in_entries | elsewhere, stems)


async def revealing_replies(matcher: SubjectMatcher, sources: Sources, echoes: Echoes, reader: Reader) -> list[Turn]:
    """The answers to the sources, which can give them away without sharing a word, and later ones that repeat them."""
    answers = await reader.replies_in({turn.exchange for turn in sources.turns if turn.role is Role.USER})
    answers += await _replies_with_amounts(sources.events, reader)
    times = [turn.at for turn in sources.turns] + [entry.said_at for entry in sources.entries]
    if not times:
        return answers
    check, first_told = await asyncio.to_thread(_RepeatCheck, matcher, sources.turns, echoes), min(times)
    found = await reader.with_phrases([[check.words]] if check.words else [])
    later = [turn for turn in found.turns if turn.role is Role.ASSISTANT and turn.at >= first_told]
    return answers + await filter_in_thread(later, check.repeats)


async def _replies_with_amounts(events: Sequence[Event], reader: Reader) -> list[Turn]:
    """The replies that were shown one of the events and give its amount, though they may share no word with it."""
    amounts = {event.id: abs(event.amount) for event in events if event.amount is not None}

    def gives_amount(reply: Turn) -> bool:
        shown = {amounts[event] for event in reply.shown.events if event in amounts}
        return bool(shown) and not shown.isdisjoint(map(abs, numbers_in(reply.text)))

    return await filter_in_thread(await reader.replies_shown_events(), gives_amount) if amounts else []


class _RepeatCheck:
    """Tells whether a reply repeats something from the erased turns."""

    def __init__(self, matcher: SubjectMatcher, erased: Sequence[Turn], echoes: Echoes) -> None:
        self._matcher = matcher
        self._echoes = echoes
        self._erased = {turn.id: turn for turn in erased}
        self._sittings = defaultdict[int, list[Turn]](list)
        for turn in erased:
            self._sittings[turn.sitting].append(turn)
        speakers = {turn.speaker for turn in erased if turn.sender and turn.is_own_words and turn.speaker}
        self._members = {name: frozenset[str]().union(*Words(name).forms) for name in speakers}
        new_words = [echoes.news(turn.text) for turn in erased]
        # A reply that has none of these repeats nothing.
        self.words = echoes.names.union(echoes.fact_words, *new_words, *self._members.values())

    def repeats(self, reply: Turn) -> bool:
        seen = [self._erased[number] for number in reply.shown.turns if number in self._erased]
        seen += [turn for turn in self._sittings.get(reply.sitting, ()) if turn.id < reply.id]
        if self._echoes.of_facts(reply.text) or any(self._echoes.of_text(reply.text, turn.text) for turn in seen):
            return True
        return bool(self._members) and self._tells_of_a_member(reply, seen)

    def _tells_of_a_member(self, reply: Turn, seen: Sequence[Turn]) -> bool:
        """In a group the bot answers one person about another, and a single word can tell it all: "Ana has lupus"."""
        matcher, new_words = self._matcher, self._echoes.news(reply.text)
        named = {name for name, forms in self._members.items() if forms & matcher.stems(reply.text)}
        on_the_subject = matcher.is_whole_member or matcher.mentions(reply.text)
        if (named and on_the_subject) or (matcher.is_whole_member and new_words & self._echoes.names):
            return True
        before = (self._erased.get(number) for number in range(reply.id - TURNS_IN_VIEW, reply.id))
        in_view = [*seen, *(turn for turn in before if turn and turn.conversation == reply.conversation)]
        return any(new_words & matcher.stems(turn.text) for turn in in_view if on_the_subject or turn.speaker in named)
