"""Sends figures as a chart and as text, in the person's language and locale. Each unit has a panel of its own."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from statistics import mean

from babel import Locale
from babel.dates import format_date, format_skeleton
from babel.numbers import format_decimal, get_currency_precision
from dateutil.relativedelta import relativedelta

from bot.chat.context import Chat
from bot.chat.formatting import shorten
from bot.errors import UsageError
from bot.locales import _
from bot.media.charts import Bar, Chart, Label, Line, Panel, Tick, draw_chart
from bot.media.errors import MediaError
from bot.screen import Notice
from memory import PERIODS, find_locale, is_currency

MOST_BARS = 31  # more periods make a line
MOST_NAMES = 12  # the smaller groups share a last bar
MOST_PANELS = 6
ROWS_A_PICTURE = 26  # a taller picture would be shrunk until it cannot be read
ROWS_A_PLOT = 12
TICKS = 5

_SKELETONS = {"day": "MMMd", "week": "MMMd", "month": "yMMM", "year": "y"}

Points = Sequence[tuple[date, Decimal]]


@dataclass(frozen=True, slots=True)
class Reading:
    day: date
    values: Sequence[Decimal]  # one, or the two of a blood pressure


@dataclass(frozen=True, slots=True)
class Drawing:
    """A panel, and the same figures as lines of text."""

    panel: Panel
    lines: Sequence[str]


class Charts:
    """Collects panels, and sends them."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._numbers = chat.locale
        spoken = find_locale(chat.preferences.language or chat.preferences.language_tag)
        # Abroad, a person's numbers follow the country, but their months keep the names that they know.
        self._dates: Locale = chat.locale if chat.locale.language == spoken.language else spoken
        self._drawings: list[Drawing] = []

    def add_named_sums(self, unit: str, sums: Iterable[tuple[str, Decimal]], *, may_overlap: bool = False) -> None:
        """Add a bar for each name, the largest first. Groups that overlap, as tags do, are never added together."""
        ranked = sorted(sums, key=lambda item: -abs(item[1]))
        rest = [value for _name, value in ranked[MOST_NAMES:]]
        others, foot = _("Others ({count})").format(count=len(rest)), []
        if len(rest) > 1 and may_overlap:
            ranked, foot = ranked[:MOST_NAMES], [f"{others}: …"]
        elif len(rest) > 1:
            ranked[MOST_NAMES:] = [(others, sum(rest, Decimal()))]
        bars = [
            self._bar(Label(text=shorten(name, 60), fallback=f"{place}."), value, unit)
            for place, (name, value) in enumerate(ranked, 1)
        ]
        lines = [f"{bar.label.fallback} {bar.label.text}: {bar.figure} {unit}" for bar in bars]
        self._drawings.append(Drawing(Panel(heading=Label(text=unit), bars=bars), lines + foot))

    def add_period_sums(self, unit: str, sums: Mapping[date, Decimal], period: str) -> None:
        """Add a bar for each day, week, month or year, which is given by its first day. A gap shows as zero."""
        days = _periods_to_draw(sums, PERIODS[period])
        points = [(day, sums.get(day, Decimal())) for day in days]
        span = self._span(days[0], days[-1], "yMMMd" if period in ("day", "week") else _SKELETONS[period])
        total = f"{_('Total')}: {self._figure(sum(sums.values(), Decimal()), unit)} {unit}"
        if len(points) > MOST_BARS:
            peak = max(sums, key=lambda day: abs(sums[day]))
            lines = [span.text, total, f"{_('Highest')}: {self._dated(Reading(peak, [sums[peak]]), unit)}"]
            self._drawings.append(Drawing(self._plot(_with_unit(unit, span), [points]), lines))
            return
        bars = [self._bar(self._date(day, _SKELETONS[period]), value, unit) for day, value in points]
        lines = [f"{bar.label.text}: {bar.figure} {unit}" for bar in bars if bar.value]
        self._drawings.append(Drawing(Panel(heading=_with_unit(unit, span), bars=bars), [*lines, total]))

    def add_readings(self, unit: str, readings: Sequence[Reading], name: str = "") -> None:
        """Add a line of readings in the order of time, or the upper and the lower line of a blood pressure."""
        span = self._span(readings[0].day, readings[-1].day, "yMMMd")
        series = [
            [(each.day, each.values[place]) for each in readings if place < len(each.values)]
            for place in range(max(len(each.values) for each in readings))
        ]
        means = [round(mean(value for _day, value in points), 1) for points in series]
        lines = [
            f"{name} {span.text}".strip(),
            f"{_('Latest')}: {self._dated(readings[-1], unit)}",
            f"{_('Mean')}: {self._figures(means, unit)}",
            f"{_('Lowest')}: {self._figures(min(list(each.values) for each in readings), unit)}",
            f"{_('Highest')}: {self._figures(max(list(each.values) for each in readings), unit)}",
        ]
        self._drawings.append(Drawing(self._plot(_with_unit(f"{name} {unit}".strip(), span), series), lines))

    async def send(self, title: str) -> str:
        """Send the pictures and the figures. Return what the model should know of that."""
        if not self._drawings:
            return "No chart was sent: there are no figures to draw."
        drawings = self._drawings[:MOST_PANELS]
        try:
            for panels in _pictures([each.panel for each in drawings]):
                await self._chat.screen.send_picture(await draw_chart(Chart(title=Label(text=title), panels=panels)))
        except (MediaError, UsageError):
            return "The chart could not be sent. Say so, and give the figures."
        figures = "\n\n".join("\n".join(line.strip() for line in each.lines) for each in drawings)
        await self._chat.screen.show(Notice(f"{title}\n{figures}".strip(), headings=frozenset([title]), quiet=True))
        if left_out := len(self._drawings) - len(drawings):
            return f"A chart was sent with its figures, but without {left_out} further units. Say so."
        return "A chart was sent with its figures. Add only what they show."

    def _plot(self, heading: Label, series: Sequence[Points]) -> Panel:
        days = [day for points in series for day, _value in points]
        first, length = min(days), (max(days) - min(days)).days
        levels = _round_levels([value for points in series for _day, value in points])

        def across(day: date) -> float:
            return (day - first).days / length if length else 0.5

        def up(value: Decimal) -> float:
            return float((value - levels[0]) / (levels[-1] - levels[0]))

        skeleton = "yMMM" if length > 366 else "MMMd"
        marked = sorted({first + timedelta(round(length * part / 2)) for part in range(3)})
        return Panel(
            heading=heading,
            lines=[Line(points=[(across(day), up(value)) for day, value in points]) for points in series],
            across=[Tick(at=across(day), label=self._date(day, skeleton)) for day in marked],
            up=[Tick(at=up(level), label=Label(text=self._figure(level))) for level in levels],
        )

    def _bar(self, label: Label, value: Decimal, unit: str) -> Bar:
        return Bar(label=label, value=float(value), figure=self._figure(value, unit))

    def _figure(self, value: Decimal, unit: str = "") -> str:
        places = get_currency_precision(unit) if is_currency(unit) else 0
        pattern = f"#,##0.{'0' * places}" if places else None
        return format_decimal(value, pattern, self._numbers, decimal_quantization=False)

    def _figures(self, values: Sequence[Decimal], unit: str) -> str:
        figures = "/".join(self._figure(value, unit) for value in values)
        return f"{figures} {unit}".strip()

    def _dated(self, reading: Reading, unit: str) -> str:
        return f"{self._figures(reading.values, unit)} ({format_date(reading.day, locale=self._dates)})"

    def _date(self, day: date, skeleton: str) -> Label:
        iso = day.isoformat()[: {"y": len("YYYY"), "yMMM": len("YYYY-MM")}.get(skeleton)]
        return Label(text=format_skeleton(skeleton, day, locale=self._dates), fallback=iso)

    def _span(self, first: date, last: date, skeleton: str) -> Label:
        ends = [self._date(day, skeleton) for day in sorted({first, last})]
        return Label(text=" – ".join(end.text for end in ends), fallback=" – ".join(end.fallback for end in ends))


def _periods_to_draw(filled: Collection[date], step: relativedelta) -> list[date]:
    """Return the periods that have a sum, and enough empty ones to show the gaps.

    Bars need every period. A line needs only the ends of a gap, which one mistyped year makes centuries long.
    """
    first, last = min(filled), max(filled)
    days = [first]
    while days[-1] < last and len(days) <= MOST_BARS:
        days.append(days[-1] + step)
    after = [day + step for day in filled if day < last]
    before = [day - step for day in filled if day > first]
    return sorted({*days, *filled, *after, *before})


def _with_unit(unit: str, span: Label) -> Label:
    if not unit:
        return span
    return Label(
        text=f"{unit} · {span.text}", fallback=f"{unit} · {span.fallback}" if unit.isascii() else span.fallback
    )


def _round_levels(values: Sequence[Decimal]) -> list[Decimal]:
    """Return evenly spaced round numbers that enclose the values."""
    lowest, highest = min(values), max(values)
    if lowest == highest:
        lowest, highest = lowest - 1, highest + 1
    least = (highest - lowest) / TICKS
    steps = (Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10))
    step = next(step for step in steps if step >= least)
    return [step * count for count in range(math.floor(lowest / step), math.ceil(highest / step) + 1)]


def _pictures(panels: Sequence[Panel]) -> list[list[Panel]]:
    pictures: list[list[Panel]] = []
    used = 0
    for panel in panels:
        rows = len(panel.bars) + 2 if panel.bars else ROWS_A_PLOT
        if not pictures or used + rows > ROWS_A_PICTURE:
            pictures.append([])
            used = 0
        pictures[-1].append(panel)
        used += rows
    return pictures
