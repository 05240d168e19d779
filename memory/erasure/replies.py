"""The replies that give away what is being erased."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from memory.erasure.reader import Reader, sift
from memory.erasure.sources import Told
from memory.erasure.subject import Meant, wording
from memory.records import Entry, Role, Turn
from memory.text.matching import Echoes, Words, names_in, names_in_value

IN_VIEW = 60  # a reply is taken to have had so many turns before it, whenever they were said


async def echoes_of(meant: Meant, told: Told, logbook: Sequence[Entry], reader: Reader) -> Echoes:
    stems, gone = meant.stems, {entry.id for entry in told.entries}
    facts = [entry.value for entry in told.entries if entry.value] + [event.text for event in told.events]

    said = [turn.text for turn in told.turns]

    def vocabulary() -> tuple[frozenset[str], frozenset[str]]:
        words = frozenset[str]().union(*map(stems, facts + said), *map(names_in_value, facts), *map(names_in, said))
        kept = (stems(wording(entry)) & words for entry in logbook if words and entry.id not in gone)
        return words, frozenset[str]().union(*kept)

    words, in_profile = await asyncio.to_thread(vocabulary)
    turns, events = {turn.id for turn in told.turns}, {event.id for event in told.events}
    elsewhere = await reader.known(words - in_profile, turns, events, stems, foreign=bool(meant.subject.sender))
    return await asyncio.to_thread(Echoes, facts, said, in_profile | elsewhere, stems)


async def replies_to(meant: Meant, told: Told, echoes: Echoes, reader: Reader) -> list[Turn]:
    """A reply can give its question away without sharing a word with it. Others go if they repeat something."""
    answers = await reader.replies_in({turn.exchange for turn in told.turns if turn.role is Role.USER})
    if not (times := [turn.at for turn in told.turns] + [entry.said_at for entry in told.entries]):
        return answers
    repeats, first = await asyncio.to_thread(_Repeats, meant, told.turns, echoes), min(times)
    found = await reader.with_phrases([[repeats.words]] if repeats.words else [])
    return answers + await sift(found.turns, lambda t: t.role is Role.ASSISTANT and t.at >= first and repeats(t))


class _Repeats:
    def __init__(self, meant: Meant, said: Sequence[Turn], echoes: Echoes) -> None:
        self._meant = meant
        self._echoes = echoes
        self._said = {turn.id: turn for turn in said}
        self._sittings = defaultdict[int, list[Turn]](list)
        for turn in said:
            self._sittings[turn.sitting].append(turn)
        speakers = {turn.speaker for turn in said if turn.sender and turn.is_own_words and turn.speaker}
        self._members = {name: frozenset[str]().union(*Words(name).forms) for name in speakers}
        # A reply that has none of these repeats nothing.
        self.words = echoes.names.union(
            echoes.fact_words, *(echoes.news(t.text) for t in said), *self._members.values()
        )

    def __call__(self, reply: Turn) -> bool:
        seen = [self._said[number] for number in reply.shown.turns if number in self._said]
        seen += [turn for turn in self._sittings.get(reply.sitting, ()) if turn.id < reply.id]
        if self._echoes.of_facts(reply.text) or any(self._echoes.of_text(reply.text, turn.text) for turn in seen):
            return True
        return bool(self._members) and self._tells_of_a_member(reply, seen)

    def _tells_of_a_member(self, reply: Turn, seen: list[Turn]) -> bool:
        """In a group the bot answers one person about another, and a single word can tell it all: "Ana has lupus"."""
        meant, new = self._meant, self._echoes.news(reply.text)
        named = {name for name, forms in self._members.items() if forms & meant.stems(reply.text)}
        on_the_subject = meant.is_whole_member or meant.mentions(reply.text)
        if (named and on_the_subject) or (meant.is_whole_member and new & self._echoes.names):
            return True
        before = (self._said.get(number) for number in range(reply.id - IN_VIEW, reply.id))
        seen += [turn for turn in before if turn and turn.conversation == reply.conversation]
        return any(new & meant.stems(turn.text) and (on_the_subject or turn.speaker in named) for turn in seen)
