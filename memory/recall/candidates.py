"""Gathers a bounded pool of passages that may bear on a question, however long the history."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from memory.index.index import Index
from memory.index.passages import Passage, PassageKind
from memory.index.postings import Matches
from memory.protocols import Matrix, Vector
from memory.recall.question import Question, breadth
from memory.text.dates import Period

BY_MEANING = 160
BY_WORDS = 100
BY_CONTEXT = 30
BY_DATE = 100
# The best few by meaning and by words bring the turns around them.
WITH_NEIGHBOURS = 30
REACH = 2
# The very best bring the passages that they were cut from too.
CONTINUED = 5
# People tell of a day in the days after it.
DAYS_TO_TELL = 7
DAY = 86400


@dataclass(frozen=True, kw_only=True)
class Pool:
    """A passage's place in `passages` is its row, here and in the ranking."""

    question: Question
    passages: Sequence[Passage]
    vectors: Matrix
    centre: Vector | None  # None when there is no meaning to compare
    sources: Mapping[int, Sequence[int]]  # by passage: the turns that its entry or event was drawn from
    outdated: frozenset[int]  # the passages of entries that were changed or retracted
    consolidated: frozenset[int]  # turns

    @cached_property
    def statements(self) -> dict[int, list[int]]:
        """By the row of a turn, the rows of its statements. Of a long turn's passages, the most like them has them."""
        statements_of_turn = defaultdict[int, list[int]](list)
        rows_of_turn = defaultdict[int, list[int]](list)
        for row, passage in enumerate(self.passages):
            if passage.is_statement:
                for turn in self.sources.get(passage.id, ()):
                    statements_of_turn[turn].append(row)
            elif passage.kind == PassageKind.USER and passage.turn:
                rows_of_turn[passage.turn].append(row)

        by_row = {}
        for turn, statements in statements_of_turn.items():
            if rows := rows_of_turn.get(turn):
                likeness = self.vectors[rows] @ self.vectors[statements].sum(axis=0)
                by_row[rows[likeness.argmax()]] = statements
        return by_row

    @cached_property
    def consolidated_share(self) -> float:
        """Of the user's turns. The more of them statements stand for, the less a guess among the rest is worth."""
        said = {passage.turn for passage in self.passages if passage.kind == PassageKind.USER}
        read = self.consolidated.union(self.passages[row].turn or 0 for row in self.statements)
        return len(said & read) / len(said) if said else float(self.question.has_statements)

    @cached_property
    def triggers(self) -> dict[int, list[int]]:
        """By the row of an entry, the rows of those of its triggers that were found."""
        found = defaultdict(list)
        for row, passage in enumerate(self.passages):
            if passage.kind == PassageKind.TRIGGER:
                found[passage.entry].append(row)
        return {row: found[p.entry] for row, p in enumerate(self.passages) if p.is_statement and p.entry in found}


async def gather(
    question: Question, index: Index, within: Period | None = None, most_by_words: int | None = None
) -> Pool:
    table = index.passages
    meaning = question.meaning
    scale = breadth(question.query)

    by_words = _best(question.words, most_by_words or round(BY_WORDS * scale))
    by_context = _best(question.context_words, BY_CONTEXT)
    by_date = await _told_in([within] if within else question.periods, index)
    by_meaning: list[int] = []
    centre = await index.vectors.centre() if meaning else None
    if meaning and centre is not None:
        by_meaning = await index.vectors.nearest(meaning.vector - centre, round(BY_MEANING * scale))
        if meaning.context is not None:
            by_context += await index.vectors.nearest(meaning.context - centre, BY_CONTEXT)
    very_best = by_meaning[:CONTINUED] + by_words[:CONTINUED]
    continuations = [passage + step for passage in very_best for step in (-1, 1)]
    wanted = {*by_meaning, *by_words, *by_context, *by_date, *continuations}

    lead_count = round(WITH_NEIGHBOURS * scale)
    leads = by_meaning[:lead_count] + by_words[:lead_count]
    sources = await table.turns_of(wanted if question.has_statements else leads)
    turns = {turn + step for lead in leads for turn in sources.get(lead, ()) for step in range(-REACH, REACH + 1)}

    statements: dict[int, bool] = {}
    consolidated = frozenset[int]()
    if question.has_statements:
        every_turn = turns.union(*sources.values())
        statements = await table.statements(every_turn, wanted)
        consolidated = await table.consolidated(every_turn)
        sources |= await table.turns_of(statements.keys() - wanted)
        turns.update(turn for statement in statements for turn in sources.get(statement, ()))

    found = await table.get({*wanted, *statements, *await table.openings(turns)}, question.query.known.turns)
    words = await index.postings.completed(question.words, (passage.id for passage in found.passages))
    return Pool(
        question=replace(question, words=tuple(words)),
        passages=found.passages,
        vectors=found.vectors,
        centre=centre if found.vectors.size else None,
        sources=sources,
        outdated=frozenset(passage for passage, holds in statements.items() if not holds),
        consolidated=consolidated,
    )


async def _told_in(periods: Iterable[Period], index: Index) -> list[int]:
    """The passages of these periods, and of the days after them."""
    passages = []
    for period in periods:
        since, until = period.since.timestamp(), period.until.timestamp()
        passages += await index.passages.between(since, until, BY_DATE)
        passages += await index.passages.between(until, until + DAYS_TO_TELL * DAY, BY_DATE // 2)
    return passages


def _best(words: Iterable[Matches], count: int) -> list[int]:
    """The passages with the highest BM25 scores."""
    scores = defaultdict[int, float](float)
    for word in words:
        for passage, weight in word.weights.items():
            scores[passage] += word.rarity * weight
    return heapq.nlargest(count, scores, key=scores.__getitem__)
