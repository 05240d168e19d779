"""Reads a query: its meaning, its words, whom it names and which days."""

import asyncio
from dataclasses import dataclass

import numpy as np

from memory.index.embedder import LocalEmbedder
from memory.index.index import Index
from memory.index.passages import fingerprint
from memory.index.postings import Matches
from memory.index.state import IndexState
from memory.protocols import Embedder, Matrix, Vector
from memory.recall.calibration import Calibration, calibrate
from memory.recall.optional import optional
from memory.records import Query
from memory.text.dates import Period, periods
from memory.text.words import languages, other_stems, romanised, word_forms

# Of a long paste, the ends say what is wanted.
END_CHARACTERS = 300
MAX_WORDS = 48
# A message with no more words than this, stop words aside, may lean on the turns before it.
TERSE_WORDS = 3
CONTEXT_TURNS = 2
CONTEXT_CHARACTERS = 160  # of each
# A block of this size needs the widest search. A smaller one needs its share of that, down to the least.
WIDEST_TOKENS, LEAST_BREADTH = 2000, 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class Meaning:
    vector: Vector
    context: Vector | None
    calibration: Calibration


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    query: Query
    meaning: Meaning | None  # None while the embedder is down
    terms: frozenset[str]  # every form of every word
    words: tuple[Matches, ...]  # without the speakers' names
    context_words: tuple[Matches, ...]
    speakers: tuple[frozenset[str], ...]  # each name's forms, in the order named
    periods: tuple[Period, ...]
    wording: int
    leans_on_context: bool
    is_small_talk: bool
    is_foreign: bool  # in a language that the memory does not hold
    has_statements: bool  # the memory that it is asked of
    wants_quote: bool

    def likeness(self, vectors: Matrix) -> Vector:
        if self.meaning is None:
            return np.zeros(len(vectors), np.float32)
        return self.meaning.calibration.likeness(vectors, self.meaning.vector)


def expect(embedder: Embedder, text: str) -> None:
    """Lets a local model start on a query, so that it works while the caller does. A hosted one would be paid twice."""
    if isinstance(embedder, LocalEmbedder) and text:
        embedder.expect(_shortened(text))


def breadth(query: Query) -> float:
    return min(max(query.tokens / WIDEST_TOKENS, LEAST_BREADTH), 1)


def _shortened(text: str) -> str:
    text = text.strip().encode(errors="replace").decode()  # half an emoji cannot be embedded
    return f"{text[:END_CHARACTERS]} {text[-END_CHARACTERS:]}" if len(text) > 2 * END_CHARACTERS else text


async def read(query: Query, index: Index, state: IndexState, anchors: tuple[str, ...]) -> Question:
    text = _shortened(query.text)
    spoken: set[str] = set()
    with optional("the question's language"):
        spoken = languages(text)
    forms, is_foreign = _forms(text, state)[:MAX_WORDS], not spoken <= state.languages
    leaned_on = query.context[-CONTEXT_TURNS:] if len(forms) <= TERSE_WORDS else ()
    context = " ".join(turn[:CONTEXT_CHARACTERS] for turn in leaned_on)

    async def look_up() -> tuple[list[frozenset[str]], list[Matches], list[Matches]]:
        with optional("words"):
            names = await index.postings.speakers(frozenset().union(*forms))
            speakers = [form for form in forms if form & names]
            words = [form for form in forms if form not in speakers] or forms
            context_words = [form for form in _forms(context, state) if form not in forms]
            spellings = (
                form | (romanised(form) if is_foreign else other_stems(form, state.languages)) for form in words
            )
            return (
                speakers,
                [await index.postings.find(form, state.passages, breadth(query)) for form in spellings],
                [await index.postings.find(form, state.passages, breadth(query)) for form in context_words],
            )
        return [], [], []

    expect(index.embedder, text)
    meaning, (speakers, words, context_words), days = await asyncio.gather(
        _meaning(text, context, index, anchors), look_up(), asyncio.to_thread(_periods, text, spoken, query)
    )
    return Question(
        query=query,
        meaning=meaning,
        terms=frozenset().union(*forms),
        words=tuple(words),
        context_words=tuple(context_words),
        speakers=tuple(speakers),
        periods=tuple(days),
        wording=fingerprint(text),
        leans_on_context=bool(context),
        is_foreign=is_foreign,
        has_statements=bool(state.entry or state.event),
        wants_quote=bool(meaning and meaning.calibration.asks_for_quote(meaning.vector)),
        is_small_talk=bool(meaning and len(forms) <= TERSE_WORDS and meaning.calibration.is_small_talk(meaning.vector)),
    )


def _forms(text: str, state: IndexState) -> list[frozenset[str]]:
    with optional("words"):
        return list(dict.fromkeys(word_forms(text, state.languages)))
    return []


def _periods(text: str, spoken: set[str], query: Query) -> list[Period]:
    with optional("dates"):
        return periods(text, spoken, query.at, query.zone)
    return []


async def _meaning(text: str, context: str, index: Index, anchors: tuple[str, ...]) -> Meaning | None:
    embedder = index.embedder
    with optional("meaning"):
        vectors = await asyncio.gather(*map(embedder.embed_query, [text, context] if context else [text]))
        scale = await calibrate(embedder, anchors)
        return Meaning(vector=vectors[0], context=vectors[1] if context else None, calibration=scale)
    return None
