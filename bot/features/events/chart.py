"""A chart of a tally: bars for its sums, and a line for its readings."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from bot.chat.context import Chat
from bot.common.charts import Charts, Reading
from bot.common.tags import tag_label
from bot.locales import _
from memory import THE_USER, Event, Grouping, Series, Tally, period_start

DAYS_BY_DAY = 31
DAYS_BY_MONTH = 2 * 366


async def send_chart(chat: Chat, tally: Tally, by: Grouping | None, tags: Sequence[str], words: str) -> str:
    """Send the chart, and return what the model should know of that."""
    charts = Charts(chat)
    for series in tally.amounts:
        values = {figure.event.id: figure.value for figure in series.figures}
        _add_bars(charts, chat, Tally(tuple(figure.event for figure in series.figures)), by, series.unit, values)
    by_kind = defaultdict[tuple[str, str], list[Series]](list)  # a blood pressure's two series share a panel
    for series in tally.readings:
        by_kind[series.unit, series.person].append(series)
    for (unit, person), lines in by_kind.items():
        charts.add_readings(unit, _readings(lines), person)
    if tally.events and not (tally.amounts or tally.readings):
        _add_bars(charts, chat, tally, by, "", {event.id: Decimal(1) for event in tally.events})  # how often
    return await charts.send(" · ".join(filter(None, [*map(tag_label, tags), words])))


def _readings(lines: Sequence[Series]) -> list[Reading]:
    """Put together the figures that each event has in these series."""
    values = defaultdict[Event, list[Decimal]](list)
    for series in lines:
        for figure in series.figures:
            values[figure.event].append(figure.value)
    return [Reading(event.on, figures) for event, figures in values.items()]


def _add_bars(
    charts: Charts, chat: Chat, tally: Tally, by: Grouping | None, unit: str, values: dict[int, Decimal]
) -> None:
    """Add a bar for the sum of each group. `values` are by the event's id."""
    by = by or _period_for(tally)
    groups = Tally.of(tally.events, by, chat.locale).groups
    sums = {name: sum((values[event.id] for event in group.events), Decimal()) for name, group in groups.items()}
    if by == "tag":
        # A tag that every event has would only repeat the total.
        tags = [name for name, group in groups.items() if group.count < tally.count] or list(groups)
        charts.add_named_sums(unit, [(tag_label(name), sums[name]) for name in tags], may_overlap=True)
    elif by == "person":
        charts.add_named_sums(unit, [(_("You") if name == THE_USER else name, total) for name, total in sums.items()])
    else:
        charts.add_period_sums(unit, {period_start(name): total for name, total in sums.items()}, by)


def _period_for(tally: Tally) -> Grouping:
    """Choose the period that suits the time that the events span."""
    days = (tally.events[-1].on - tally.events[0].on).days
    if days < DAYS_BY_DAY:
        return "day"
    return "month" if days < DAYS_BY_MONTH else "year"
