"""Looking back on a week, a month or a year. It is drawn from what is stored, with no model call."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from babel.numbers import format_decimal, get_currency_precision, is_currency
from dateutil.relativedelta import relativedelta

from bot.chat.buttons import StaleError, first_word, numbers
from bot.chat.context import Chat
from bot.chat.formatting import event_text, shorten, with_plain_dates
from bot.common.screens import show
from bot.common.tags import tag_label
from bot.features.memory_screen.browser import and_more, full_title
from bot.features.memory_screen.pages import VALUE_CHARS
from bot.locales import N_, _, calendar_day, month_name
from bot.screen import Button
from memory import Entry, Event, Mention, Tally, is_list, week_start

SPANS = {"week": N_("Week"), "month": N_("Month"), "year": N_("Year")}
MOST_STEPS = 1000
LINES = 7  # of each section


@dataclass(frozen=True, slots=True)
class _Period:
    name: str
    first: date
    last: date


async def look_back(chat: Chat, arguments: str) -> None:
    """The arguments are the span, and how many of them to go back."""
    span, steps_back = first_word(arguments)
    [steps] = numbers(steps_back)
    if span not in SPANS or steps > MOST_STEPS:
        raise StaleError
    period = _period(chat, span, steps)
    tally = await chat.memory.events.tally(first=period.first, last=period.last, by="tag")
    sections = {
        _("What happened"): _events([event for event in tally.events if not event.secret]),
        _("Totals"): _totals(chat, tally),
        _("What I learned"): await _facts(chat, period),
        _("🗒 Notes and drafts"): await _notes(chat, period),
    }
    lines = [line for heading, section in sections.items() if section for line in ("", heading, *section)]
    turning = [Button(f"‹ {_period(chat, span, steps + 1).name}", f"lookback {span} {steps + 1}")]
    if steps:
        turning.append(Button(f"{_period(chat, span, steps - 1).name} ›", f"lookback {span} {steps - 1}"))
    spans = tuple(Button(_(label), f"lookback {other} 0") for other, label in SPANS.items() if other != span)
    buttons = (tuple(turning), spans, (Button(_("‹ Back"), "page 0"),))
    lines = [period.name, *(lines or [_("I have noted nothing for this time.")])]
    await show(chat, lines, buttons, headings=[period.name, *sections])


def _period(chat: Chat, span: str, steps_back: int) -> _Period:
    today = chat.today
    if span == "week":
        first = week_start(today, chat.locale) - timedelta(weeks=steps_back)
        last = first + timedelta(days=6)
        return _Period(f"{calendar_day(first)} – {calendar_day(last)}", first, last)
    if span == "month":
        first = today.replace(day=1) - relativedelta(months=steps_back)
        return _Period(month_name(first), first, first + relativedelta(day=31))
    year = today.year - steps_back
    return _Period(str(year), date(year, 1, 1), date(year, 12, 31))


def _events(events: Sequence[Event]) -> list[str]:
    """Spread over the whole time. Those with an amount are in the totals, so the others come first."""
    plain = [event for event in events if event.amount is None]
    chosen = events if len(events) <= LINES or not plain else plain
    count = min(LINES, len(chosen))
    chosen = [chosen[place * len(chosen) // count] for place in range(count)]
    lines = [_marked(f"• {calendar_day(each.on)}: {event_text(each, VALUE_CHARS)}", each.sensitive) for each in chosen]
    return _with_rest(lines, len(events))


def _totals(chat: Chat, tally: Tally) -> list[str]:
    """Of the commonest tags. Tags of the very same events share a line, so that nothing seems to count twice."""
    by_events = defaultdict[frozenset[int], list[str]](list)
    for tag, group in tally.groups.items():
        if group.sums:
            by_events[frozenset(event.id for event in group.events)].append(tag)
    lines = []
    for tags in sorted(by_events.values(), key=lambda tags: -len(tally.groups[tags[0]].events))[:LINES]:
        group = tally.groups[tags[0]]
        name = shorten(", ".join(tag_label(tag).lower() for tag in tags), 40)
        sums = shorten(", ".join(_quantity(chat, total, unit) for unit, total in group.sums.items()), VALUE_CHARS)
        lines.append(_marked(f"• {name} ({group.count}): {sums}", all(event.sensitive for event in group.events)))
    return _with_rest(lines, len(by_events))


def _quantity(chat: Chat, total: Decimal, unit: str) -> str:
    """Money that is not whole has all its decimal places."""
    places = get_currency_precision(unit) if is_currency(unit) and total != int(total) else 0
    pattern = f"#,##0.{'0' * places}######" if places else None
    return f"{format_decimal(total, pattern, locale=chat.locale)} {unit}".strip()


def _marked(line: str, is_sensitive: bool) -> str:
    return f"{line} 🔒" if is_sensitive else line


async def _facts(chat: Chat, period: _Period) -> list[str]:
    """The most important, as they stood at the period's end."""
    hidden = {entry.place for entry in await chat.memory.facts.current() if entry.muted or entry.secret}
    latest: dict[object, Entry] = {}
    for entry in sorted(await chat.memory.facts.all(), key=lambda entry: (entry.said_at, entry.id)):
        if _is_within(chat, entry.said_at, period) and not (is_list(entry.topic) or entry.place in hidden):
            latest[entry.place] = entry
    learned = [entry for entry in latest.values() if entry.value and not entry.secret]
    main = sorted(learned, key=lambda entry: (-entry.importance, bool(entry.subject)))[:LINES]
    lines = [
        _marked(
            f"• {full_title(chat, entry)}: {shorten(with_plain_dates(entry.value or ''), VALUE_CHARS)}",
            entry.mention is Mention.RELEVANT,
        )
        for entry in sorted(main, key=lambda entry: entry.said_at)
    ]
    return _with_rest(lines, len(learned))


async def _notes(chat: Chat, period: _Period) -> list[str]:
    titles = []
    for note in await chat.memory.notes.all():
        if any(_is_within(chat, turn.at, period) for turn in await chat.memory.conversations.turns(note.versions)):
            titles.append(f"• {note.title}")
    return _with_rest(titles[:LINES], len(titles))


def _is_within(chat: Chat, moment: datetime, period: _Period) -> bool:
    return period.first <= moment.astimezone(chat.zone).date() <= period.last


def _with_rest(lines: list[str], total: int) -> list[str]:
    return [*lines, and_more(total - len(lines))] if total > len(lines) else lines
