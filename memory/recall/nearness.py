"""How near a message is to each statement, by the vectors that the index already holds."""

import heapq
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from memory.db.store import Store
from memory.discretion import Statement, common_words, is_named
from memory.index.passages import PassageKind, PassageTable
from memory.recall.question import Question
from memory.records import Entry

# A sensitive statement is near from this particular likeness, to itself or to a trigger. On benchmarks/discretion's
# development pairs, that lets it into 3 of the 45 unrelated requests, and 44 that need it.
NEAR_FROM = 0.32
# Among hundreds of facts, some trigger is that near to most messages. So a needed statement must also stand out by a
# margin from a share of the message's likeness to its nearest ordinary ones. Chosen on those pairs, among the facts
# of benchmarks/year's life.
RIVALS = 5
RIVALS_SHARE = 0.5
MARGIN = 0.2
SAFETY_MARGIN = 0.16  # to overlook a medication costs more than to show it in vain


@dataclass(slots=True)
class Likeness:
    statement: float = 0
    trigger: float | None = None  # the best one's, if it has any
    particular: float = 0  # the best of both, without what all requests share

    @property
    def best(self) -> float:
        return max(self.statement, self.trigger or 0)


@dataclass(slots=True)
class Nearness:
    text: str
    common: Collection[str] = ()  # words that name no sensitive statement
    entries: defaultdict[int, Likeness] = field(default_factory=lambda: defaultdict(Likeness))
    events: defaultdict[int, Likeness] = field(default_factory=lambda: defaultdict(Likeness))  # sensitive ones only
    rivals: float = 0  # the mean particular likeness of the nearest ordinary statements and triggers

    def needs(self, statement: Statement) -> bool:
        """Whether the message bears on a sensitive statement."""
        margin = SAFETY_MARGIN if isinstance(statement, Entry) and statement.safety else MARGIN
        return self._reaches(statement, max(NEAR_FROM, RIVALS_SHARE * self.rivals + margin))

    def is_near(self, statement: Statement) -> bool:
        """Enough for a model's own search, which is how it gets what a request lacked."""
        return self._reaches(statement, NEAR_FROM)

    def _reaches(self, statement: Statement, least: float) -> bool:
        likeness = (self.entries if isinstance(statement, Entry) else self.events)[statement.id]
        return likeness.particular >= least or is_named(statement, self.text, self.common)


async def measure(question: Question, store: Store, table: PassageTable) -> Nearness:
    discreet = {entry.id: entry for entry in await store.logbook.discreet()}
    is_any_sensitive = bool(discreet or await store.events.sensitive())
    nearness = Nearness(question.query.text, await common_words(store) if is_any_sensitive else ())
    if question.meaning is None or question.is_small_talk or not question.has_statements:
        return nearness
    found = await table.of_current_or_sensitive()
    plain = question.likeness(found.vectors).tolist()
    particular = question.meaning.calibration.particular_likeness(found.vectors, question.meaning.vector).tolist()
    ordinary = []
    for passage, like, particularly in zip(found.passages, plain, particular, strict=True):
        is_trigger = passage.kind == PassageKind.TRIGGER
        if passage.entry and passage.entry not in discreet:
            ordinary.append(particularly)
        elif passage.entry and is_trigger and not discreet[passage.entry].current:
            continue  # what is over changes no advice
        likeness = nearness.entries[passage.entry] if passage.entry else nearness.events[passage.event or 0]
        likeness.particular = max(likeness.particular, particularly)
        if is_trigger:
            likeness.trigger = max(likeness.trigger or 0, like)
        else:
            likeness.statement = max(likeness.statement, like)
    nearness.rivals = sum(heapq.nlargest(RIVALS, ordinary)) / RIVALS
    return nearness
