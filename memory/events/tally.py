"""Counts, sums and means of events. Models are bad at all three, so code does them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple

from babel import Locale

from memory.records import Event
from memory.text.locales import WORLD_ENGLISH, week_start
from memory.text.matching import singular
from memory.text.numbers import Amount
from memory.text.units import MEASURES, convert, is_currency

Grouping = Literal["day", "week", "month", "year", "tag", "person"]

THE_USER = "the user"
_PAIR = re.compile(r"(?<![\d/.,])(\d{1,3}) ?/ ?(\d{1,3})(?![\d/])")  # a blood pressure


class Figure(NamedTuple):
    value: Decimal  # in its series' unit
    event: Event


@dataclass(frozen=True)
class Series:
    """Figures that can be compared, in the order in which they happened. There is at least one."""

    unit: str  # empty if they have none
    figures: Sequence[Figure]
    name: str = ""  # what tells it from other readings in that unit: whose they are, or which of a pair
    person: str = ""  # whose readings they are; empty for the user's

    @cached_property
    def total(self) -> Decimal:
        return sum((figure.value for figure in self.figures), Decimal(0))

    @property
    def mean(self) -> Decimal:
        exact = self.total / len(self.figures)
        return round(exact, 2 if abs(exact) >= 1 else 4)

    @property
    def lowest(self) -> Figure:
        return min(self.figures, key=lambda figure: figure.value)

    @property
    def highest(self) -> Figure:
        return max(self.figures, key=lambda figure: figure.value)

    @property
    def latest(self) -> Figure:
        return self.figures[-1]


@dataclass(frozen=True)
class Tally:
    events: tuple[Event, ...]  # in the order in which they happened
    groups: Mapping[str, "Tally"] = field(default_factory=dict)  # sorted by name, which puts periods in order
    muted: int = 0  # matching events that are left out

    @classmethod
    def of(
        cls, events: Sequence[Event], by: Grouping | None = None, locale: Locale = WORLD_ENGLISH, muted: int = 0
    ) -> "Tally":
        groups = defaultdict[str, list[Event]](list)
        if by:
            for event in events:
                for name in _group_names(event, by, locale):
                    groups[name].append(event)
        return cls(tuple(events), {name: cls(tuple(groups[name])) for name in sorted(groups)}, muted)

    @property
    def count(self) -> int:
        return len(self.events)

    @cached_property
    def amounts(self) -> list[Series]:
        """What adds up: a series for each currency, and for each kind of measure."""
        return _by_unit(event for event in self.events if not event.reading)

    @cached_property
    def readings(self) -> list[Series]:
        """What is never summed: a series for each kind of measure and each person. A blood pressure has two."""
        by_person = defaultdict[str, list[Event]](list)
        for event in self.events:
            if event.reading:
                by_person[_person_of(event) or ""].append(event)
        found = []
        for person, events in by_person.items():
            for series in _by_unit(events):
                lower = [Figure(value, each.event) for each in series.figures if (value := _second_of(each.event))]
                if lower:
                    found.append(Series(series.unit, series.figures, f"{person} upper".strip(), person))
                    found.append(Series(series.unit, lower, f"{person} lower".strip(), person))
                else:
                    found.append(Series(series.unit, series.figures, person, person))
        return found

    @property
    def sums(self) -> dict[str, Decimal]:
        """By unit, without the readings. Amounts with no unit are under ""."""
        return {series.unit: series.total for series in self.amounts}

    def __str__(self) -> str:
        """Write the count, the totals and the readings on one line, for a model."""
        parts = ["1 event" if self.count == 1 else f"{self.count} events"]
        if sums := self.sums:
            no_unit = "with no unit" if len(sums) > 1 else None
            parts.append("total " + " and ".join(quantity(amount, unit or no_unit) for unit, amount in sums.items()))
        text = "; ".join([", ".join(parts), *map(_described, self.readings)])
        if (sums or self.readings) and (without := sum(event.amount is None for event in self.events)):
            text += f" ({without} with no amount)"
        return text


def quantity(amount: float | Decimal, unit: str | None = None) -> str:
    """Write an amount in plain digits, with its unit."""
    return str(Amount(Decimal(str(amount)), unit))


def pair_in(text: str) -> tuple[Decimal, Decimal] | None:
    """Return the two figures of a reading such as 128/84."""
    found = _PAIR.search(text)
    return (Decimal(found[1]), Decimal(found[2])) if found else None


def _person_of(event: Event) -> str | None:
    """Return whose figure it is. A reading belongs to whoever was measured, and spending to the member who told it."""
    if event.reading:
        return event.subject or event.about
    return event.about or event.subject


def _second_of(reading: Event) -> Decimal | None:
    if not (pair := pair_in(reading.text)):
        return None
    first, second = pair
    return second if first == reading.amount and second < first else None  # 7/10 is a score


def _described(readings: Series) -> str:
    unit, name = readings.unit, f"{readings.name} " if readings.name else ""
    if len(readings.figures) == 1:
        return f"{name}reading {quantity(readings.latest.value, unit)}"
    figures = {
        "mean": readings.mean,
        "lowest": readings.lowest.value,
        "highest": readings.highest.value,
        "latest": readings.latest.value,
    }
    return f"{name}readings: " + ", ".join(f"{label} {quantity(value, unit)}" for label, value in figures.items())


def _group_names(event: Event, by: Grouping, locale: Locale) -> Sequence[str]:
    match by:
        case "day":
            return [str(event.on)]
        case "week":
            return [f"week of {week_start(event.on, locale)}"]
        case "month":
            return [event.on.isoformat()[: len("YYYY-MM")]]
        case "year":
            return [str(event.on.year)]
        case "tag":
            return event.tags or ["no tag"]
        case "person":
            return [_person_of(event) or THE_USER]


def _by_unit(events: Iterable[Event]) -> list[Series]:
    """Measures of one dimension, such as metres and kilometres, are converted to the one that is used most."""
    kinds = defaultdict[str, list[Figure]](list)
    for event in events:
        if event.amount is not None:
            kinds[_kind(event.unit or "")].append(Figure(event.amount, event))
    found = []
    for figures in kinds.values():
        [(unit, count)] = Counter(figure.event.unit or "" for figure in figures).most_common(1)
        found.append(Series(unit, figures if count == len(figures) else [_converted(each, unit) for each in figures]))
    return found


def _kind(unit: str) -> str:
    if is_currency(unit.upper()):
        return unit.upper()
    return MEASURES[unit].dimension if unit in MEASURES else singular(unit)


def _converted(figure: Figure, unit: str) -> Figure:
    value = convert(figure.value, figure.event.unit, unit)
    return figure if value is None or figure.event.unit == unit else Figure(round(value, 3), figure.event)


def period_start(name: str) -> date:
    """Return the first day of a group of a tally by day, week, month or year."""
    return date.fromisoformat(f"{name.removeprefix('week of ')}-01-01"[: len("YYYY-MM-DD")])
