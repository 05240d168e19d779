"""Reads a query: its meaning, its words, whom it names and which days."""

import asyncio
import logging
from dataclasses import dataclass

import numpy as np
from babel import Locale

from memory.errors import EmbedderError
from memory.index.calibration import Calibration, calibrate
from memory.index.embedder import LocalEmbedder
from memory.index.index import Index
from memory.index.passages import fingerprint
from memory.index.postings import Matches
from memory.index.state import IndexState
from memory.protocols import Embedder, Matrix, Vector
from memory.records import Query
from memory.text.dates import Period, periods
from memory.text.words import languages, other_accents, other_stems, romanised, word_forms

log = logging.getLogger(__name__)

# Of a long paste, the ends say what is wanted.
END_CHARACTERS = 300
MAX_WORDS = 48
# A message with no more words than this, stop words aside, may lean on the turns before it.
TERSE_WORDS = 3
CONTEXT_TURNS = 2
CONTEXT_CHARACTERS = 160  # of each
# A block of this size needs the widest search. A smaller one needs its share of that, down to the least.
WIDEST_TOKENS = 2000
LEAST_BREADTH = 0.5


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
    """The share of the widest search that the query's budget needs."""
    return min(max(query.tokens / WIDEST_TOKENS, LEAST_BREADTH), 1)


def _shortened(text: str) -> str:
    text = text.strip().encode(errors="replace").decode()  # half an emoji cannot be embedded
    return f"{text[:END_CHARACTERS]} {text[-END_CHARACTERS:]}" if len(text) > 2 * END_CHARACTERS else text


async def read_question(
    query: Query, index: Index, state: IndexState, anchors: tuple[str, ...], locale: Locale
) -> Question:
    text = _shortened(query.text)
    spoken = languages(text)
    is_foreign = not spoken <= state.languages
    words = _distinct_words(text, state)[:MAX_WORDS]
    is_terse = len(words) <= TERSE_WORDS
    leaned_on = query.context[-CONTEXT_TURNS:] if is_terse else ()
    context = " ".join(turn[:CONTEXT_CHARACTERS] for turn in leaned_on)
    meaning = await _meaning(text, context, index.embedder, anchors)

    terms = frozenset[str]().union(*words)
    names = await index.postings.speakers(terms)
    speakers = [forms for forms in words if forms & names]
    searched = [forms for forms in words if forms not in speakers] or words
    if is_foreign:
        spellings = [forms | romanised(forms) for forms in searched]
    else:
        spellings = [forms | other_stems(forms, state.languages) for forms in searched]
    spellings = [forms | other_accents(forms) for forms in spellings]
    context_words = [forms for forms in _distinct_words(context, state) if forms not in words]

    return Question(
        query=query,
        meaning=meaning,
        terms=terms,
        words=await index.postings.find_each(spellings, state.passages, breadth(query)),
        context_words=await index.postings.find_each(context_words, state.passages, breadth(query)),
        speakers=tuple(speakers),
        periods=tuple(await asyncio.to_thread(_periods, text, spoken, query, locale)),
        wording=fingerprint(text),
        leans_on_context=bool(context),
        is_foreign=is_foreign,
        has_statements=bool(state.entry or state.event),
        wants_quote=meaning is not None and meaning.calibration.asks_for_quote(meaning.vector),
        is_small_talk=is_terse and meaning is not None and meaning.calibration.is_small_talk(meaning.vector),
    )


def _distinct_words(text: str, state: IndexState) -> list[frozenset[str]]:
    """Each word once, as its forms in the memory's languages."""
    return list(dict.fromkeys(word_forms(text, state.languages)))


def _periods(text: str, spoken: set[str], query: Query, locale: Locale) -> list[Period]:
    try:
        return periods(text, spoken, query.at, query.zone, locale)
    except (ValueError, OverflowError) as error:  # dateparser's, for numbers that only look like a date
        log.warning("Recall goes on without the question's dates: %s", type(error).__name__)
        return []


async def _meaning(text: str, context: str, embedder: Embedder, anchors: tuple[str, ...]) -> Meaning | None:
    try:
        return Meaning(
            vector=await embedder.embed_query(text),
            context=await embedder.embed_query(context) if context else None,
            calibration=await calibrate(embedder, anchors),
        )
    except EmbedderError as error:
        log.warning("Recall goes by words alone: %s", error)
        return None
