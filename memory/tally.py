"""Counts and sums of events. Models are bad at both, so code does them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from functools import cache
from typing import Literal

from memory.records import Event
from memory.text.matching import matcher, stems_of

Grouping = Literal["day", "week", "month", "tag", "person"]

GROUPS: Mapping[Grouping, Callable[[Event], Iterable[str]]] = {
    "day": lambda event: [str(event.on)],
    "week": lambda event: [f"week of {event.on - timedelta(event.on.weekday())}"],
    "month": lambda event: [f"{event.on:%Y-%m}"],
    "tag": lambda event: event.tags or ["no tag"],
    "person": lambda event: [event.about or "the user"],
}


@dataclass(frozen=True, slots=True)
class Tally:
    events: tuple[Event, ...]  # in the order in which they happened
    groups: Mapping[str, "Tally"] = field(default_factory=dict)

    @classmethod
    def of(cls, events: Sequence[Event], by: Grouping | None = None) -> "Tally":
        groups = defaultdict[str, list[Event]](list)
        for event in events:
            for name in GROUPS[by](event) if by else ():
                groups[name].append(event)
        return cls(tuple(events), {name: cls.of(group) for name, group in sorted(groups.items())})

    @property
    def count(self) -> int:
        return len(self.events)

    @property
    def sums(self) -> dict[str, Decimal]:
        """By unit. Amounts with no unit are under ""."""
        spellings: dict[str, str] = {}
        sums = defaultdict[str, Decimal](Decimal)
        for event in self.events:
            if event.amount is not None:
                unit = (event.unit or "").strip()
                sums[spellings.setdefault(unit.casefold(), unit)] += Decimal(str(event.amount))
        return dict(sums)

    def __str__(self) -> str:
        """For a model."""
        text = "1 event" if self.count == 1 else f"{self.count} events"
        if sums := self.sums:
            text += ", total " + " and ".join(quantity(amount, unit) for unit, amount in sums.items())
            if without := sum(event.amount is None for event in self.events):
                text += f" ({without} with no amount)"
        return text


def quantity(amount: float | Decimal, unit: str | None = None) -> str:
    """In plain digits."""
    return f"{Decimal(str(amount)).normalize():f} {unit or ''}".strip()


def matching(events: Iterable[Event], tags: Sequence[str] = (), words: str = "") -> list[Event]:
    """Those with all the tags and all the words, each in any grammatical form."""

    @cache
    def form(tag: str) -> frozenset[str] | str:
        return stems_of(tag) or tag.casefold()  # a tag of stop words has no stems

    wanted = {form(tag.strip()) for tag in tags if tag.strip()}
    mentions = matcher(words)
    tagged = (event for event in events if wanted <= set(map(form, event.tags)))
    return [event for event in tagged if not words.strip() or mentions(event.wording)]
