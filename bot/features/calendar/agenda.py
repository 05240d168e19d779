"""The agenda as the model reads it: today and tomorrow in the prompt, and the rest by a tool."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from pydantic import Field

from bot.chat.context import Chat
from bot.chat.feature import Section
from bot.chat.formatting import shorten
from bot.chat.tools import Day, Outcome, Tool, ToolContext, long_result_tokens
from bot.errors import UsageError
from memory import (
    AgendaItem,
    CalendarEvent,
    Entry,
    Kind,
    Reminder,
    Shown,
    Turn,
    count_tokens,
    fence,
    in_order,
    matcher,
    wording,
)

SOURCE = "calendar"  # of foreign text: anyone can send an invitation
PRIVATE_MATTER = "(a private matter)"
PROMPT_SHARE = 1 / 25  # of CONTEXT_TOKENS, at most
LINE_CHARS = 100
DETAIL_CHARS = 400
DETAILED = 10  # a result with no more items than this has their descriptions
CLOSING_TOKENS = 100  # kept for what a result says about its own limits
WEEK = timedelta(days=6)
YEAR = timedelta(days=366)
_YEARS = range(1900, 2200)


async def items_between(chat: Chat, first: date, last: date) -> list[AgendaItem]:
    """The person's own agenda, with what other features add to it."""
    return in_order([*await chat.memory.agenda.between(first, last), *await _added_by_features(chat, first, last)])


async def _added_by_features(chat: Chat, first: date, last: date) -> list[AgendaItem]:
    sources = [feature.agenda for feature in chat.services.features.all if feature.agenda]
    return [item for source in sources for item in await source(chat, first, last)]


async def today_and_tomorrow(chat: Chat, asked: Sequence[Turn]) -> Section | None:
    """Write the prompt's short agenda.

    It changes only with the day or the agenda, so the provider's cache holds. Reminders have a list of their own.
    """
    first = chat.today
    items = await items_between(chat, first, first + timedelta(days=1))
    items = [item for item in items if item.shared_by or not (item.is_yearly or isinstance(item.source, Reminder))]
    if chat.preferences.birthdays:
        items = in_order([*items, *await chat.memory.occasions.coming(first)])
    if not items:
        return None
    items = [_discreet(item) for item in items]
    lines = [line_for(item, LINE_CHARS) for item in items]
    kept = _fitting(lines, int(chat.services.settings.context_tokens * PROMPT_SHARE))
    for item in items[: len(kept)]:
        if _is_foreign(item):
            chat.foreign.add(SOURCE, item.text)
    _note_named(chat, items, asked)
    if left := len(lines) - len(kept):
        kept.append(f"…and {left} more, which agenda shows")
    listed = fence("\n".join(kept), "quote")
    return Section(f"Agenda for today and tomorrow, and yearly dates this week:\n{listed}")


class Agenda(Tool):
    """Calendar events, plans, reminders and birthdays. By default the next week, or with words the next year."""

    reads_only = True
    drop_order = 4  # today and tomorrow are in the prompt without it

    first: Day = Field(None, alias="from")
    last: Day = Field(None, alias="to")
    words: str | None = None

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        if not await chat.memory.agenda.is_empty():
            return True
        return bool(await _added_by_features(chat, chat.today, chat.today + YEAR))

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        first, last = self._span(chat.today)
        items = await items_between(chat, first, last)
        if context.asked[-1].kind is Kind.REMINDER:  # a briefing, which asks about nothing in particular
            items = [_discreet(item) for item in items]
        if self.words:
            has_words = matcher(self.words)
            texts = {text for text in set(map(_all_text, items)) if has_words(text)}
            items = [item for item in items if _all_text(item) in texts]
        lines, entries = [], []
        for item in items:
            hints = await chat.memory.occasions.hints(item) if _may_have_hints(item, items) else []
            lines.append(_with_details(item, hints) if len(items) <= DETAILED else line_for(item, LINE_CHARS))
            if not item.shared_by and item.text != PRIVATE_MATTER:
                entries += [each for each in (item.source, *hints) if isinstance(each, Entry)]
        kept = _fitting(lines, long_result_tokens(chat.services.settings) - CLOSING_TOKENS)
        result = [f"{len(items)} from {first} to {last}.", *kept]
        if len(kept) < len(items):
            result.append(f"{len(items) - len(kept)} more are not shown: ask from {items[len(kept)].starts.date()}.")
        _note_named(chat, items[: len(kept)], context.asked)
        result += await _caveats(chat, last)
        source = SOURCE if any(map(_is_foreign, items[: len(kept)])) else ""
        return Outcome("\n".join(result), shown=Shown.of(entries), long=True, source=source)

    def _span(self, now: date) -> tuple[date, date]:
        if any(day and day.year not in _YEARS for day in (self.first, self.last)):
            raise UsageError(f"Give days from {_YEARS[0]} to {_YEARS[-1]}.")
        first = self.first or min(now, self.last or now)
        last = self.last or first + (YEAR if self.words else WEEK)
        if not timedelta() <= last - first <= 2 * YEAR:
            raise UsageError("to must be on or after from, and within two years of it.")
        return first, last


def _discreet(item: AgendaItem) -> AgendaItem:
    """Hide a sensitive item's words, and leave its time."""
    return replace(item, text=PRIVATE_MATTER) if item.is_sensitive else item


def _note_named(chat: Chat, items: Sequence[AgendaItem], asked: Sequence[Turn]) -> None:
    """Whoever says "remind me before the dentist" asks for that event's title and time."""
    own = wording(*(turn.split_photo()[0] for turn in asked if turn.is_own_words))
    for item in items:
        if isinstance(event := item.source, CalendarEvent) and own.covers(wording(event.title)):
            chat.foreign.add_named(f"{event.title} {item.starts:%H:%M}")


def line_for(item: AgendaItem, most_chars: int) -> str:
    line = f"{_when(item)} {shorten(item.text, most_chars)}"
    if isinstance(item.source, Reminder):
        line += " (reminder)"
    return f"{line} (in {item.shared_by})" if item.shared_by else line


def _when(item: AgendaItem) -> str:
    day, is_one_day = f"{item.starts:%a %Y-%m-%d}", item.last_day == item.starts.date()
    if item.all_day:
        return day if is_one_day else f"{day} to {item.last_day}"
    if item.ends == item.starts:
        return f"{day} {item.starts:%H:%M}"
    end = f"-{item.ends:%H:%M}" if is_one_day else f" to {item.ends:%Y-%m-%d %H:%M}"
    return f"{day} {item.starts:%H:%M}{end}"


def _with_details(item: AgendaItem, hints: Sequence[Entry]) -> str:
    if item.text == PRIVATE_MATTER:
        return line_for(item, DETAIL_CHARS)
    parts = [line_for(item, DETAIL_CHARS), *(f"{hint.key}: {hint.value}" for hint in hints)]
    if isinstance(item.source, CalendarEvent) and item.source.details:
        parts.append(shorten(item.source.details, DETAIL_CHARS))
    if item.is_sensitive:
        parts.append("sensitive")
    return "; ".join(parts)


def _may_have_hints(item: AgendaItem, items: Sequence[AgendaItem]) -> bool:
    return item.is_yearly and len(items) <= DETAILED and not (item.shared_by or item.is_sensitive)


def _all_text(item: AgendaItem) -> str:
    return item.source.text if isinstance(item.source, CalendarEvent) else item.text


def _is_foreign(item: AgendaItem) -> bool:
    return isinstance(item.source, CalendarEvent) or bool(item.shared_by)


def _fitting(lines: Sequence[str], tokens: int) -> list[str]:
    kept = []
    for line in lines:
        tokens -= count_tokens(line) + 1
        if tokens < 0:
            break
        kept.append(line)
    return kept


async def _caveats(chat: Chat, last: date) -> list[str]:
    calendars, caveats = await chat.memory.calendars.all(), []
    if horizons := [each.known_until for each in calendars if each.known_until and each.known_until <= last]:
        caveats.append(f"A calendar's repeating events are known only until {min(horizons)}.")
    if failing := [each.read_at for each in calendars if each.failing]:
        caveats.append(f"A calendar could not be refreshed since {min(failing).astimezone(chat.zone).date()}.")
    return caveats
