"""Each reason to think that a passage answers the question, as a number for every passage in the pool."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memory.index.passages import PassageKind
from memory.index.postings import Matches
from memory.index.vectors import directions
from memory.protocols import Vector
from memory.recall.candidates import DAY, DAYS_TO_TELL, REACH, Pool
from memory.recall.optional import optional
from memory.text.words import terms
from memory.working_set.working_set import Snapshot

Values = NDArray[np.float64]

# What a full match of words is worth in cosines, where the two are added up to be passed on to other passages.
WORDS_IN_COSINES = 0.5
DAYS_TO_FORETELL = 2
DATE_AND_A_VERB = 4  # words, as in "what did we discuss on 3 May 2023?"
# A long turn matches almost anything somewhere, so it passes on less: by this power of its number of passages.
DILUTION = 0.5
# A period that holds most of the pool tells little apart, and counts for less, down to this share.
LEAST_TELLING = 0.25
TRIGGER_SHARE = 0.9  # a situation in which a fact matters is a weaker lead than the fact itself
BEST_FEW = 5
ASSISTANT_HANDICAP = 0.2  # in cosines, when those are chosen


class Signals:
    """Every signal has a fixed scale, so that neither the size of the memory nor the pool's make-up shifts it."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._question = pool.question
        self._passages = passages = pool.passages
        self._ids = np.array([passage.id for passage in passages])
        self._turns = np.array([passage.turn or 0 for passage in passages])
        self._sittings = np.array([passage.sitting for passage in passages])
        self._kinds = np.array([passage.kind for passage in passages])
        self._parts = np.array([passage.parts for passage in passages])
        self._directions = None if pool.centre is None else directions(pool.vectors, pool.centre)

    @cached_property
    def near_date(self) -> Values:
        return self._or_zeros("date", self._near_date)

    @cached_property
    def own_match(self) -> Values:
        """By meaning and words together, without the help of statements and triggers."""
        match: Values = self._own_meaning + WORDS_IN_COSINES * self._own_words.sum(axis=1)
        return match

    def all(self, snapshot: Snapshot) -> dict[str, Values]:
        passages, question = self._passages, self._question
        meaning, each_word = self.with_statements(self._own_meaning), self.with_statements(self._own_words)
        words, in_period = each_word.sum(axis=1), self.near_date == 1
        telling = np.clip(2 * (1 - in_period.mean()), LEAST_TELLING, 1)
        date = telling * self.near_date
        own = meaning + WORDS_IN_COSINES * words
        stated = np.maximum(self._is_among(self._pool.statements), self._turns + self._sittings == 0)
        said = np.isin(self._kinds, (PassageKind.USER, PassageKind.ASSISTANT))
        assistant, asking = self._kinds == PassageKind.ASSISTANT, np.array([passage.asking for passage in passages])
        passed_over = np.isin(self._turns, list(self._pool.consolidated)) * said * (1 - stated)
        # Beside statements, a document or a turn that consolidation has yet to read competes on their terms.
        as_stated = self._pool.consolidated_share * (1 - passed_over) * ~assistant
        others: dict[str, Callable[[], Values]] = {
            "context": self._context,
            "answers a match": lambda: next(self._of_turns(own * (asking > 0), [-1])),
            "meaning abroad": lambda: meaning * question.is_foreign,
            "trigger": lambda: as_stated * self._by_trigger(),
            "words nearby": lambda: np.max(list(self._of_turns(each_word, range(-REACH, REACH + 1))), 0).sum(1),
            "sitting": lambda: self._of_sitting(own),
            "speaker": lambda: self._spoken_by(question.speakers),
            "first speaker": lambda: self._spoken_by(question.speakers[:1]),
            "little but a date": lambda: telling * in_period * (len(question.words) <= DATE_AND_A_VERB),
            "like the best": lambda: self.with_statements(self._like_the_best(assistant)),
            "statement": lambda: as_stated,
            "statement's meaning": lambda: as_stated * meaning,
            "turn's own meaning": lambda: self._is_among(self._pool.statements) * self._own_meaning,
            "no statement": lambda: passed_over,
            "outdated": self._is_outdated,
            "news": lambda: np.log1p([passage.news for passage in passages]),
            "asking": lambda: asking * (1 - stated),
            "opens a sitting": lambda: np.where(said, 1 / (1 + np.maximum(self._turns - self._sittings, 0)), 0),
            "assistant": lambda: 1.0 * assistant,
            "long turn": lambda: ~assistant * np.log(self._parts),
            "long reply": lambda: assistant * np.log(self._parts),
            "anchors": self._anchors,
            "state": lambda: self._along(snapshot.state),
            "tier": lambda: self._tier(snapshot.tiers.boosts()),
        }
        computed = {name: self._or_zeros(name, signal) for name, signal in others.items()}
        return {"meaning": meaning, "words": words, "date": date, **computed}

    def _or_zeros(self, name: str, signal: Callable[[], Values]) -> Values:
        with optional(f"the signal {name!r}"):
            return signal()
        return np.zeros(len(self._passages))

    @cached_property
    def _own_meaning(self) -> Values:
        meaning = self._question.meaning
        return self._or_zeros("meaning", lambda: self._cosines(meaning.vector if meaning else None))

    @cached_property
    def _own_words(self) -> Values:
        with optional("the signal 'words'"):
            return self._bm25(self._question.words)
        return np.zeros((len(self._passages), 0))

    def _like_the_best(self, assistant: NDArray[np.bool_]) -> Values:
        """The rest of a list resembles its first few items more than it does the question."""
        if self._directions is None:
            return np.zeros(len(self._passages))
        best = np.argsort(ASSISTANT_HANDICAP * assistant - self.own_match)[:BEST_FEW]
        direction = self._directions[best].sum(axis=0)
        return self._along(direction / (np.linalg.norm(direction) or 1))

    def _by_trigger(self) -> Values:
        of_triggers = self._own_meaning * (self._kinds == PassageKind.TRIGGER)
        return raised(raised(of_triggers, self._pool.triggers), self._pool.statements)

    def _is_among(self, rows: Iterable[int]) -> Values:
        flags = np.zeros(len(self._passages))
        flags[list(rows)] = 1
        return flags

    def _is_outdated(self) -> Values:
        """The turn's statements were all changed or retracted."""
        outdated, passages = self._pool.outdated, self._passages
        statements = self._pool.statements.items() if outdated else ()
        return self._is_among(row for row, drawn in statements if all(passages[each].id in outdated for each in drawn))

    def _tier(self, boosts: Mapping[int, float]) -> Values:
        return np.log([boosts.get(turn, 1.0) for turn in self._turns.tolist()])

    def _cosines(self, vector: Vector | None) -> Values:
        centre = self._pool.centre
        return self._along(None if vector is None or centre is None else directions(vector, centre))

    def _along(self, direction: Vector | None) -> Values:
        if direction is None or self._directions is None:
            return np.zeros(len(self._passages))
        return (self._directions @ direction).astype(np.float64)

    def _bm25(self, words: Iterable[Matches]) -> Values:
        """A column for each word that the memory knows. One word matched once counts about 1 in all."""
        known = [word for word in words if word.weights]
        weights = np.array([word.among(self._ids) for word in known]).reshape(len(known), len(self._ids))
        rarities = np.array([word.rarity for word in known])
        scaled: Values = weights.T * rarities / (np.linalg.norm(rarities) or 1)
        return scaled

    def with_statements(self, values: Values) -> Values:
        """An entry matches nearly as well as its triggers, and a turn as well as its entries and events."""
        return raised(raised(values, self._pool.triggers, TRIGGER_SHARE), self._pool.statements)

    def _context(self) -> Values:
        meaning = self._question.meaning
        words: Values = self._bm25(self._question.context_words).sum(axis=1)
        return self._cosines(meaning.context if meaning else None) + WORDS_IN_COSINES * words

    def _of_turns(self, values: Values, steps: Iterable[int]) -> Iterator[Values]:
        """The best value in the turn so many steps on in the same sitting. An entry or an episode stands alone."""
        order, turns, starts = self._by_turn
        best = np.maximum.reduceat(values[order], starts).clip(min=0).T
        passed_on = best / self._parts[order[starts]] ** DILUTION
        for step in steps:
            other = np.searchsorted(turns, self._turns + step).clip(max=len(turns) - 1)
            found = (turns[other] == self._turns + step) & (self._sittings[order[starts[other]]] == self._sittings)
            yield np.where(self._turns > 0, (passed_on if step else best)[..., other] * found, values.T).T

    @cached_property
    def _by_turn(self) -> tuple[NDArray[np.intp], NDArray[np.int64], NDArray[np.intp]]:
        """The rows in the order of their turns, the turns, and where in that order each starts."""
        order = np.argsort(self._turns)
        return order, *np.unique(self._turns[order], return_index=True)

    def _of_sitting(self, values: Values) -> Values:
        """The best value in the sitting. Its episode belongs to it, and so is a key to its turns."""
        sittings, sitting_of = np.unique(self._sittings, return_inverse=True)
        best = np.zeros(len(sittings))
        np.maximum.at(best, sitting_of, values)
        return np.where(self._sittings > 0, best[sitting_of], values)

    def _spoken_by(self, names: Sequence[frozenset[str]]) -> Values:
        if not (wanted := frozenset[str]().union(*names)):
            return np.zeros(len(self._passages))
        speakers = {passage.speaker for passage in self._passages}
        named = {speaker for speaker in speakers if speaker and wanted.intersection(terms(speaker))}
        return np.array([float(p.speaker in named or p.turn is None) for p in self._passages])

    def _near_date(self) -> Values:
        """1 within a period that the question names; it fades quickly before it and slowly after."""
        at = np.array([passage.at for passage in self._passages])
        nearness = np.zeros(len(at))
        for period in self._question.periods:
            early, late = period.since.timestamp() - at, at - period.until.timestamp()
            inside = (early <= 0) & (late < 0)
            fading = np.exp(-np.maximum(early / DAYS_TO_FORETELL, late / DAYS_TO_TELL).clip(min=0) / DAY)
            nearness = np.maximum(nearness, np.where(inside, 1, 0.8 * fading))
        return nearness

    def _anchors(self) -> Values:
        anchors = self._question.meaning.calibration.anchors if self._question.meaning else ()
        nearest: Values = np.max([np.zeros(len(self._ids)), *map(self._cosines, anchors)], axis=0)
        return nearest


def raised(values: Values, others: Mapping[int, Sequence[int]], share: float = 1) -> Values:
    """Each row's value, or this share of the best of its others'."""
    best = values.copy()
    if pairs := [(row, other) for row, some in others.items() for other in some]:
        rows, sources = np.array(pairs).T
        np.maximum.at(best, rows, share * values[sources])
    return best
