"""The turns in which a subject was told, and the entries and events that hold it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memory.erasure.delete import turn_numbers
from memory.erasure.reader import Found, Reader, sift
from memory.erasure.subject import Meant
from memory.errors import EmbedderError
from memory.index.passages import statement
from memory.protocols import Embedder
from memory.records import Entry, Event, Turn
from memory.text.matching import telling_stems

# Of one message's facts, those are taken for the subject whose cosine to its words is this close to the best.
AS_NEAR = 0.06


@dataclass(frozen=True, slots=True)
class Told:
    turns: list[Turn]
    entries: list[Entry]
    events: list[Event]


async def told(meant: Meant, found: Found, logbook: Sequence[Entry], reader: Reader, embedder: Embedder) -> Told:
    """`found` is what may hold the subject's words."""
    subject, stems = meant.subject, meant.stems
    turns = {turn.id: turn for turn in await sift([*found.turns, *await _pointed_at(meant, reader)], meant.covers)}
    happenings = {*await sift(found.events, meant.covers), *filter(meant.points_at, reader.events)}
    named = _with_history(meant, await sift(logbook, meant.covers), logbook)
    explained = {source for entry in named for source in entry.sources}
    reports = {source for event in happenings for source in event.sources}

    # A fact that is said again makes no new entry, but would make one if it were left.
    facts = {words for entry in named if entry.value and (words := telling_stems(entry.value, stems))}
    alike = await reader.with_phrases([[word] for word in fact] for fact in facts)

    def restates(record: Turn | Event) -> bool:
        has = stems(record.wording if isinstance(record, Event) else record.text)
        return meant.may_take(record.sender) and not meant.is_unrelated(record) and any(f <= has for f in facts)

    again = await sift(alike.turns, lambda turn: turn.is_own_words and restates(turn))
    sources = await reader.store.turns.get((explained | reports) - turns.keys())
    turns |= {turn.id: turn for turn in (*again, *sources) if meant.may_take(turn.sender)}

    unexplained = turns.keys() - explained - (reports if subject.event else set())
    paraphrased = await _paraphrased(meant, unexplained, logbook, reader, embedder)
    entries = {entry.id: entry for entry in (*named, *paraphrased)}

    # An event goes with its turn, unless that turn is known to tell of two.
    happenings |= {*await sift(alike.events, restates)}
    alone = turns.keys() - reports
    events = [e for e in reader.events if e in happenings or not (alone.isdisjoint(e.sources) or meant.is_unrelated(e))]
    return Told([turns[number] for number in sorted(turns)], [entries[number] for number in sorted(entries)], events)


async def _pointed_at(meant: Meant, reader: Reader) -> list[Turn]:
    subject = meant.subject
    turns = await reader.store.turns.get(turn_numbers(subject.about))
    turns += await reader.of_document(subject.document) if subject.document else []
    return turns + (await reader.of_sender(subject.sender) if subject.sender and meant.is_whole_member else [])


def _with_history(meant: Meant, entries: Sequence[Entry], logbook: Sequence[Entry]) -> list[Entry]:
    """Their keys' other versions too, unless one is known to be about something else, as a new partner is.

    A retraction is about what it took back.
    """
    keys, ids = {(entry.topic, entry.key) for entry in entries}, {entry.id for entry in entries}
    versions = [entry for entry in logbook if (entry.topic, entry.key) in keys and meant.may_take(entry.sender)]
    ids.update(entry.id for entry in versions if not meant.is_unrelated(entry))
    return [entry for entry in versions if entry.id in ids or (entry.value is None and entry.supersedes in ids)]


async def _paraphrased(
    meant: Meant, turns: Collection[int], logbook: Sequence[Entry], reader: Reader, embedder: Embedder
) -> list[Entry]:
    """What rests on erased turns alone is the same fact in other words, unless such a turn gave several facts."""
    drawn = defaultdict[int, list[Entry]](list)
    for entry in logbook:
        for source in entry.sources:
            drawn[source] += [entry] if source in turns else []
    citing = {entry for entries in drawn.values() for entry in entries}
    sources = await reader.store.turns.get({source for entry in citing for source in entry.sources})
    own_words = {turn.id for turn in sources if turn.is_own_words}
    chosen = set[Entry]()
    for turn in own_words.intersection(turns):
        chosen.update(await _meant_among(meant, drawn[turn], embedder))
    return [
        entry
        for entry in chosen
        if all(source in turns for source in own_words.intersection(entry.sources)) and not meant.is_unrelated(entry)
    ]


async def _meant_among(meant: Meant, entries: list[Entry], embedder: Embedder) -> list[Entry]:
    """Of the facts from one message, none of which has the subject's words: "little girl" means the daughter."""
    if len({(entry.topic, entry.key) for entry in entries}) < 2 or meant.is_whole_member or meant.subject.document:
        return entries
    if not meant.subject.words:
        return []
    try:
        sought = await embedder.embed_query(meant.subject.words)
        nearness = await embedder.embed_passages([statement(entry) for entry in entries]) @ sought
    except EmbedderError:  # better too much than too little
        return entries
    return [entry for entry, near in zip(entries, nearness, strict=True) if near >= nearness.max() - AS_NEAR]
