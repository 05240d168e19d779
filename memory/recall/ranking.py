"""Scores each passage of the pool as a weighted sum of signals, each a reason to think that it answers the question.

A score is the logarithm of the odds that a passage is the one wanted, up to a constant.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memory.index.passages import Passage, PassageKind
from memory.index.postings import Matches
from memory.index.vectors import directions
from memory.protocols import Vector
from memory.recall.candidates import DAY, DAYS_TO_TELL, REACH, Pool
from memory.records import Hit, Record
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

# Fitted as `python -m benchmarks.recall_tuning` does, and a few then adjusted from runs of the real code.
# These gained 0.005 or less, and are left out: a vector for each sentence, key or list of tags; a second vector of the
# question; a larger pool; priors for length, digits or the first person.
FITTED = {
    "meaning": 8.5,  # cosine to the question; a turn has the best of its own, its statements' and their triggers'
    "meaning abroad": 7.5,  # the same again, for a question in a language that the memory does not hold
    "words": 1.9,  # BM25
    "answers a match": 2.6,  # the turn before it asks something, and matches
    "words nearby": 3.1,  # the question's words within two turns
    "sitting": 3.2,  # the best match in the same sitting
    "speaker": 2.7,  # said by someone whom the question names
    "first speaker": 3.3,
    "date": 5.6,  # said on or near a day that the question names
    "like the best": 3.2,  # cosine to the best few matches, which finds the rest of a list
    "statement": -2.7,  # an entry or an event starts lower, and its meaning counts for more
    "statement's meaning": 6.8,
    "turn's own meaning": 3.0,
    "trigger": 3.3,  # cosine of the best situation in which the fact matters
    "no statement": -3.3,  # consolidation drew nothing from the turn
    "outdated": -1.6,  # or nothing that still holds
    "news": 0.4,  # words that the passages before it did not use
    "asking": -1.9,  # the share of it that is questions
    "opens a sitting": 3.6,
    "assistant": -5.5,
    "long turn": -2.8,
    "long reply": -4.0,
}
# No public set exercises these. The first two may decide a ranking; the working set's only tilt it.
WEIGHTS = FITTED | {"context": 8.0, "little but a date": 6.0, "anchors": 4.5, "state": 0.5, "tier": 1.0}
# A passage bears on the question by itself from this likeness, and surely answers it from the second.
# Of the sets' questions over 90% have a passage above the second; of irrelevant questions about 5%.
RELATED = 0.3
CONVINCING = 0.45
# Across languages likeness is lower, and words cannot help.
CONVINCING_ABROAD = 0.36
# A request for a cake recipe stands at 0.56 to "baking" and 0.39 to "food"; requests on other subjects below 0.2.
CONVINCING_TRIGGER = 0.35
# The same for words: the rarity that a passage shares with the question.
CONVINCING_RARITY = 8.0
# A question in the log that is this like the one being asked is the same question.
ECHO = 0.9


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
    def own_match(self) -> Values:
        """By meaning and words together, without the help of statements and triggers."""
        match: Values = self._own_meaning + WORDS_IN_COSINES * self._own_words.sum(axis=1)
        return match

    def all(self, snapshot: Snapshot) -> dict[str, Values]:
        """By name, as in `WEIGHTS`."""
        question = self._question
        meaning = self.with_statements(self._own_meaning)
        each_word = self.with_statements(self._own_words)
        words = each_word.sum(axis=1)
        match = meaning + WORDS_IN_COSINES * words
        words_nearby = np.max(list(self._of_turns(each_word, range(-REACH, REACH + 1))), axis=0).sum(axis=1)

        in_period = self.near_date == 1
        telling = np.clip(2 * (1 - in_period.mean()), LEAST_TELLING, 1)
        asks_little_else = len(question.words) <= DATE_AND_A_VERB

        is_said = np.isin(self._kinds, (PassageKind.USER, PassageKind.ASSISTANT))
        is_reply = self._kinds == PassageKind.ASSISTANT
        asking = np.array([passage.asking for passage in self._passages])
        has_statements = self._is_among(self._pool.statements)
        is_stated = np.maximum(has_statements, self._turns + self._sittings == 0)  # or is a statement itself
        passed_over = np.isin(self._turns, list(self._pool.consolidated)) * is_said * (1 - is_stated)
        # Beside statements, a document or a turn that consolidation has yet to read competes on their terms.
        as_stated = self._pool.consolidated_share * (1 - passed_over) * ~is_reply
        return {
            "meaning": meaning,
            "words": words,
            "date": telling * self.near_date,
            "context": self._context(),
            "answers a match": next(self._of_turns(match * (asking > 0), [-1])),
            "meaning abroad": meaning if question.is_foreign else np.zeros_like(meaning),
            "trigger": as_stated * self._by_trigger(),
            "words nearby": words_nearby,
            "sitting": self._of_sitting(match),
            "speaker": self._spoken_by(question.speakers),
            "first speaker": self._spoken_by(question.speakers[:1]),
            "little but a date": np.where(in_period & asks_little_else, telling, 0),
            "like the best": self.with_statements(self._like_the_best(is_reply)),
            "statement": as_stated,
            "statement's meaning": as_stated * meaning,
            "turn's own meaning": has_statements * self._own_meaning,
            "no statement": passed_over,
            "outdated": self._is_outdated(),
            "news": np.log1p([passage.news for passage in self._passages]),
            "asking": asking * (1 - is_stated),
            "opens a sitting": np.where(is_said, 1 / (1 + np.maximum(self._turns - self._sittings, 0)), 0),
            "assistant": is_reply.astype(np.float64),
            "long turn": np.where(is_reply, 0, np.log(self._parts)),
            "long reply": np.where(is_reply, np.log(self._parts), 0),
            "anchors": self._anchors(),
            "state": self._along(snapshot.state),
            "tier": self._tier(snapshot.tiers.boosts()),
        }

    @cached_property
    def _own_meaning(self) -> Values:
        meaning = self._question.meaning
        return self._cosines(meaning.vector if meaning else None)

    @cached_property
    def _own_words(self) -> Values:
        return self._bm25(self._question.words)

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

    @cached_property
    def near_date(self) -> Values:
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


@dataclass(frozen=True, slots=True, kw_only=True)
class Ranking:
    """Of a pool's passages, in the pool's order."""

    pool: Pool
    shares: Mapping[str, Values]  # by signal; they add up to the score
    scores: Values
    own_match: Values  # by meaning and words
    match: Values  # the same, or that of its statements and triggers
    surroundings: Values  # the best match in its sitting, or its nearness to the day, speaker or talk in question
    evidence: Values  # how surely each passage bears on the question by itself: 0 not at all, 1 beyond doubt
    echoes: frozenset[int]  # they only ask the question again

    def hit(self, row: int, record: Record) -> Hit:
        signals = tuple((name, shares.item(row)) for name, shares in self.shares.items() if shares[row])
        text = self.pool.passages[row].text(record)
        return Hit(source=record, text=text, score=self.scores.item(row), signals=signals)


def rank(pool: Pool, snapshot: Snapshot) -> Ranking:
    signals = Signals(pool)
    values = signals.all(snapshot)
    shares = {name: weight * values[name] for name, weight in WEIGHTS.items()}
    likeness = pool.question.likeness(pool.vectors)
    convincing = CONVINCING_ABROAD if pool.question.is_foreign else CONVINCING
    is_trigger = np.array([passage.kind == PassageKind.TRIGGER for passage in pool.passages])
    by_meaning = (likeness - RELATED) / (np.where(is_trigger, CONVINCING_TRIGGER, convincing) - RELATED)
    evidence = np.max([by_meaning, _by_words(pool), signals.near_date == 1], axis=0).clip(0, 1)
    return Ranking(
        pool=pool,
        shares=shares,
        scores=np.sum(list(shares.values()), axis=0),
        own_match=signals.own_match,
        match=signals.with_statements(signals.own_match),
        surroundings=np.max([values["sitting"], signals.near_date, values["context"], values["speaker"]], axis=0),
        evidence=raised(evidence, pool.triggers),
        echoes=frozenset(
            passage.id
            for passage, like in zip(pool.passages, likeness.tolist(), strict=True)
            if _only_asks(passage) and (like >= ECHO or passage.wording == pool.question.wording)
        ),
    )


def _only_asks(passage: Passage) -> bool:
    return passage.asking > 0.9


def _by_words(pool: Pool) -> Values:
    """All of a question's words, or enough rare ones. A digit or a letter alone proves nothing.

    A long history has almost any word somewhere, so one word, however rare, counts only as its share of the question.
    """
    words = pool.question.words
    ids = np.array([passage.id for passage in pool.passages])
    shared, counts = np.zeros(len(ids)), np.zeros(len(ids))
    for word in words:
        if any(len(form) > 1 or not form.isascii() for form in word.forms):
            has_word = word.among(ids) > 0
            shared += word.rarity * has_word
            counts += has_word
    whole = sum(word.rarity for word in words)
    return shared / (np.where(counts > 1, min(CONVINCING_RARITY, whole), whole) - 1e-9)
