from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memory.records import Entry, Event, Turn
from memory.refusals import texts_of


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """A batch, and all that the model is shown with it."""

    batch: Sequence[Turn]
    citable: Sequence[Turn]  # the batch and a few turns before it
    turns: Sequence[Turn]  # those that are shown
    pages: Sequence[Sequence[Turn]]  # the same, for each request
    entries: Sequence[Entry]
    subjects: Mapping[str, Sequence[str]]  # the pages, with their other names
    events: Sequence[Event]
    tags: Sequence[str]
    summary: str
    ends_sitting: bool

    @property
    def texts(self) -> list[str]:
        return [*texts_of([*self.turns, *self.entries, *self.events], self.summary), *self.tags]
