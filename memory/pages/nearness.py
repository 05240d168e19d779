"""How near a message is to each statement, by the vectors that the index already holds."""

from collections import defaultdict
from dataclasses import dataclass, field

from memory.discretion import Statement, is_named
from memory.index.passages import PassageKind, PassageTable
from memory.recall.question import Question
from memory.records import Entry

# A sensitive statement is needed from this particular likeness, to itself or to a trigger. On benchmarks/discretion's
# development pairs, that lets it into 4% of all the unrelated requests.
NEEDED_FROM = 0.32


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
    entries: defaultdict[int, Likeness] = field(default_factory=lambda: defaultdict(Likeness))
    events: defaultdict[int, Likeness] = field(default_factory=lambda: defaultdict(Likeness))  # sensitive ones only

    def needs(self, statement: Statement) -> bool:
        """Whether the message bears on a sensitive statement."""
        likeness = (self.entries if isinstance(statement, Entry) else self.events)[statement.id]
        return likeness.particular >= NEEDED_FROM or is_named(statement, self.text)


async def measure(question: Question, table: PassageTable) -> Nearness:
    nearness = Nearness(question.query.text)
    if question.meaning is None or question.is_small_talk or not question.has_statements:
        return nearness
    found = await table.of_current_or_sensitive()
    plain = question.likeness(found.vectors).tolist()
    particular = question.meaning.calibration.particular_likeness(found.vectors, question.meaning.vector).tolist()
    for passage, like, particularly in zip(found.passages, plain, particular, strict=True):
        likeness = nearness.entries[passage.entry] if passage.entry else nearness.events[passage.event or 0]
        likeness.particular = max(likeness.particular, particularly)
        if passage.kind == PassageKind.TRIGGER:
            likeness.trigger = max(likeness.trigger or 0, like)
        else:
            likeness.statement = max(likeness.statement, like)
    return nearness
