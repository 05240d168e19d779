"""A tally as a model reads it: the figures, what they cover, and what they may lack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from memory.db.store import Store
from memory.db.tables.events import TAGGED
from memory.events.events import Events
from memory.events.search import count_events, narrowest_tag
from memory.events.tally import Figure, Grouping, Series, Tally, period_start, quantity
from memory.records import Event, Role, State, Turn
from memory.text.locales import PERIODS
from memory.text.questions import is_question
from memory.visibility import Visibility

EVENTS_LISTED = 8
TAGS_LISTED = 40
RETURNED = {"refund", "repayment"}  # tags of money that came back


@dataclass(frozen=True, slots=True)
class Scope:
    """Which events are asked about."""

    tags: Sequence[str]
    words: str
    first: date | None
    last: date | None

    def __str__(self) -> str:
        parts = []
        if self.tags:
            parts.append(f"tagged {' and '.join(self.tags)}")
        if self.words:
            parts.append(f'with the words "{self.words}"')
        if self.first:
            parts.append(f"from {self.first}")
        if self.last:
            parts.append(f"to {self.last}")
        if not (self.first or self.last):
            parts.append("at any time")
        return ", ".join(parts)


@dataclass(frozen=True, slots=True)
class TallyReport:
    lines: Sequence[str]
    listed: Sequence[Event]  # for the caller to show after the lines
    unread: Sequence[Turn]  # the user's messages that wait for consolidation


async def report(store: Store, events: Events, visible: Visibility, scope: Scope, by: Grouping | None) -> TallyReport:
    """Tally the events and write the result. Caveats come before the groups, since a long one is cut from its end."""
    tally = await events.tally(
        tags=scope.tags, words=scope.words, first=scope.first, last=scope.last, by=by or "person"
    )
    lines = [f"{tally}. Covers events {scope}.", *_caveats(tally)]
    if scope.tags:
        word = await narrowest_tag(store, scope.tags, scope.first, scope.last)
        counted = (event.id for event in tally.events)
        alike = await count_events(store, visible, (), f"{word} {scope.words}", scope.first, scope.last, but=counted)
        if alike.events:
            lines.append(f'Not counted, as they have the word "{word}" but not the tags: {alike}.')
    if await _has_unread_history(store):
        lines.append("Some older messages have not been read for events. A search covers them.")
    if tally.events:
        lines.append(f"The first was on {tally.events[0].on}, the last on {tally.events[-1].on}.")
    elif in_use := await _tags_in_use(store, visible):
        lines.append(f"Tags in use: {in_use}.")
    lines += [_describe_amounts(series) for series in tally.amounts if len(series.figures) > 1]
    lines += [_describe_readings(series) for series in tally.readings if len(series.figures) > 1]
    if by in PERIODS and by != "day":
        lines += _comparisons(tally, by, await events.today())
    if by or len(tally.groups) > 1:
        lines += [f"{name}: {group}" for name, group in tally.groups.items()]
    pending = [turn for turn in await store.turns.in_state([State.PENDING]) if turn.is_own_words]
    if pending and _is_bare_question(pending[-1].text):
        pending.pop()
    return TallyReport(lines, [] if by else _examples(tally, visible), visible.filter(pending))


def _is_bare_question(text: str) -> bool:
    return is_question(text) and not any(map(str.isdigit, text))


def _caveats(tally: Tally) -> Iterator[str]:
    if tally.muted:
        yield f"Left out, as the user muted them: {tally.muted} events."
    if retold := sum(event.retold for event in tally.events):
        yield f"Not counted: {retold} that came again in the same words on the same day. Ask if they were separate."
    returned = [e for e in tally.events if e.amount and e.amount > 0 and RETURNED.intersection(e.tags)]
    if returned and len(returned) < tally.count:
        yield f"Added, though they may be money that came back and should be taken off: {Tally.of(returned)}."


def _describe_amounts(series: Series) -> str:
    """Give the mean and the range. Refunds and repayments are summed apart, so that they do not lower the mean."""
    unit = series.unit
    plus = Series(unit, [figure for figure in series.figures if figure.value >= 0])
    if not 0 < len(plus.figures) < len(series.figures):
        return f"Each: mean {quantity(series.mean, unit)}, {_range(series)}."
    taken_off = f"{len(series.figures) - len(plus.figures)} took off {quantity(plus.total - series.total, unit)}"
    added = f"{len(plus.figures)} added {quantity(plus.total, unit)}"
    return f"{added} (mean {quantity(plus.mean, unit)}, {_range(plus)}), and {taken_off}."


def _describe_readings(series: Series) -> str:
    """Give the first and the latest reading, the change between them, and the range."""
    first, latest = series.figures[0], series.latest
    ends = f"first {_dated(first, series)}, latest {_dated(latest, series)}"
    change = _signed(latest.value - first.value, series.unit)
    name = f"Readings ({series.name})" if series.name else "Readings"
    return f"{name}: {ends}, change {change}; {_range(series)}."


def _range(series: Series) -> str:
    return f"lowest {_dated(series.lowest, series)}, highest {_dated(series.highest, series)}"


def _dated(figure: Figure, series: Series) -> str:
    return f"{quantity(figure.value, series.unit)} on {figure.event.on}"


def _signed(value: Decimal, unit: str) -> str:
    return f"+{quantity(value, unit)}" if value > 0 else quantity(value, unit)


def _comparisons(tally: Tally, period: str, today: date) -> Iterator[str]:
    """Give the mean of the periods, and set the last beside the one before it."""
    if len(tally.groups) < 2 or not tally.sums:
        return
    means = (quantity(round(total / len(tally.groups), 2), unit) for unit, total in tally.sums.items())
    yield f"Mean of the {len(tally.groups)} {period}s that have events: {' and '.join(means)}."
    before, last = list(tally.groups)[-2:]
    earlier, later = tally.groups[before].sums, tally.groups[last].sums
    if changes := [_signed(later[unit] - earlier[unit], unit) for unit in later if unit in earlier]:
        yield f"Change from {before} to {last}: {' and '.join(changes)}."
    start, step = period_start(last), PERIODS[period]
    if start <= today < start + step and period_start(before) == start - step:
        so_far = Tally.of([event for event in tally.groups[before].events if event.on <= today - step])
        yield f"This {period} is not over. The last, up to {today - step}: {so_far}."


def _examples(tally: Tally, visible: Visibility) -> list[Event]:
    """Return the latest events, and the largest, as far as they may be shown."""
    largest = [series.highest.event for series in tally.amounts[:1]]
    shown = {event.id: event for event in (*largest, *tally.events[-EVENTS_LISTED:]) if not event.secret}
    is_asked_about = all(event.sensitive for event in tally.events)
    discreet = [event for event in shown.values() if is_asked_about or not event.sensitive]
    return sorted(visible.filter(discreet), key=lambda event: (event.on, event.id))


async def _tags_in_use(store: Store, visible: Visibility) -> str:
    latest = visible.filter(await store.events.recent(TAGGED))
    shown = {tag for event in latest if not event.sensitive for tag in event.tags}
    return ", ".join(tag for tag in await store.events.tags(TAGS_LISTED) if tag in shown)


async def _has_unread_history(store: Store) -> bool:
    waiting = [await store.turns.count(state, Role.USER) for state in (State.IMPORTED, State.SKIPPED)]
    return any(waiting) or bool(await store.turns.before_events(limit=1))
