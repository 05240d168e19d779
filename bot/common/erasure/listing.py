"""What would be erased, and what was, in a person's words."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from itertools import groupby

from bot.chat.formatting import event_text, listed, shorten, speaker, title
from bot.common.erasure.group_items import GroupItem
from bot.locales import _, calendar_day, ngettext, number
from memory import (
    Calendar,
    CalendarEvent,
    Conversation,
    Entry,
    Erasure,
    Event,
    Finding,
    Kind,
    Memory,
    Reminder,
    Subject,
    Turn,
)

LINE_CHARS = 140  # twelve lines then fit one Telegram message, whatever their script
LEAD_CHARS = 30  # of a long text, shown before the words that were looked for


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    item: str
    heading: str
    text: str
    kept: bool


def lines(
    memory: Memory, erasure: Erasure, subject: Subject, zone: tzinfo, group_items: Sequence[GroupItem] = ()
) -> list[Line]:
    """List what would be erased: first what was learned, then the groups' items, and then what was said, day by day."""
    sought, found = [subject.words, *subject.names], []
    for item, record in erasure.items.items():
        day, heading = date.max, _("Also")
        match record:
            case Entry():
                day, heading, text = date.min, _("What I know"), _fact(memory, record)
            case Event():
                day, text = record.on, f"📅 {event_text(record, LINE_CHARS)}"
            case Turn() if item.startswith("quote"):
                day, text = (
                    record.at.astimezone(zone).date(),
                    _("A quote: {text}").format(text=_excerpt(record.quote or "", sought)),
                )
            case Turn():
                day, text = (
                    record.at.astimezone(zone).date(),
                    f"{shorten(speaker(record), 40)}: {_excerpt(record.text, sought)}",
                )
            case Reminder():
                text = f"⏰ {_excerpt(record.text, sought)}"
            case Calendar():
                text = _("The calendar “{name}”, with its events").format(name=record.name)
            case CalendarEvent():
                text = f"📅 {_excerpt(record.text, sought)}"
            case Conversation():
                text = _("The title “{title}”").format(title=_excerpt(record.title or record.source or "", sought))
            case None:
                text = _("Your instructions")
        found.append(
            (day, isinstance(record, Event), item, heading if day in (date.min, date.max) else calendar_day(day), text)
        )
    found += [(date.min, False, each.name, _in_group(each), shorten(each.text, LINE_CHARS)) for each in group_items]
    found.sort(key=lambda row: row[:2])
    return [
        Line(n, item, heading, text, item in subject.keep) for n, (*_order, item, heading, text) in enumerate(found, 1)
    ]


def by_day(shown: Sequence[Line]) -> str:
    def written(line: Line) -> str:
        return f"{line.number}. " + f"✅ {_('Stays')} · " * line.kept + line.text

    days = groupby(shown, key=lambda line: line.heading)
    return "\n\n".join("\n".join([heading, *map(written, its_lines)]) for heading, its_lines in days)


def overview(erasure: Erasure, kept: Collection[str], group_items: Sequence[GroupItem] = ()) -> str:
    going = erasure.without(kept)
    items_going = sum(item.name not in kept for item in group_items)
    staying = len(erasure.items) - len(going.items) + len(group_items) - items_going
    if staying and not (going.items or items_going):
        return _("You have chosen to keep all of it.")
    text = _("I would erase: {amounts}.").format(amounts=_amounts(going, items_going))
    if staying:
        text += " " + ngettext("{count} item stays.", "{count} items stay.", staying).format(count=number(staying))
    return text


def done(erasure: Erasure | None, group_items: Sequence[GroupItem] = ()) -> str:
    if not (erasure or group_items):
        return _("Erased.")
    return _("Erased: {amounts}.").format(amounts=_amounts(erasure or Erasure(), len(group_items)))


def by_group(group_items: Sequence[GroupItem]) -> str:
    lines = []
    for heading, items in groupby(group_items, key=_in_group):
        lines += [heading, *(f"• {shorten(item.text, LINE_CHARS)}" for item in items)]
    return "\n".join(lines)


def _in_group(item: GroupItem) -> str:
    return _("From the lists and plans of “{group}”").format(group=item.group.title)


def shortfall(finding: Finding) -> str:
    if not finding.by_meaning:
        return _("I could search only for these very words, so I may have missed messages that put it differently.")
    return (
        ""
        if finding.complete
        else _("There may be more than I could go through at once. Ask me to forget it again afterwards.")
    )


async def whole_amount(memory: Memory) -> str:
    turns, events = await memory.conversations.count(), sum((await memory.events.months()).values())
    facts = len({(entry.topic, entry.key) for entry in await memory.facts.all()})
    messages = ngettext("{count} message", "{count} messages", turns)
    if await memory.documents.all():
        messages = ngettext("{count} message or document page", "{count} messages and document pages", turns)
    calendars = len(await memory.calendars.all())
    amounts = listed(
        (turns, messages),
        (calendars, ngettext("{count} calendar", "{count} calendars", calendars)),
        (facts, ngettext("{count} fact", "{count} facts", facts)),
        (events, ngettext("{count} expense or past event", "{count} expenses and past events", events)),
    )
    if not amounts:
        return _("I hold no messages or facts at the moment.")
    return _("This erases everything I remember: {amounts}.").format(amounts=amounts)


def _amounts(erasure: Erasure, group_items: int) -> str:
    pages = Counter(turn.kind for turn in erasure.turns)[Kind.DOCUMENT]
    messages, facts, events = len(erasure.turns) - pages, len(erasure.entries), len(erasure.events)
    reminders, others = len(erasure.reminders), len(erasure.quotes) + len(erasure.titles) + erasure.instructions
    calendars, appointments = len(erasure.calendars), len(erasure.calendar_events)
    amounts = [
        (messages, ngettext("{count} message", "{count} messages", messages)),
        (pages, ngettext("{count} page of a document", "{count} pages of documents", pages)),
        (facts, ngettext("{count} fact", "{count} facts", facts)),
        (events, ngettext("{count} expense or past event", "{count} expenses and past events", events)),
        (reminders, ngettext("{count} reminder", "{count} reminders", reminders)),
        (calendars, ngettext("{count} calendar", "{count} calendars", calendars)),
        (appointments, ngettext("{count} calendar event", "{count} calendar events", appointments)),
        (group_items, ngettext("{count} shared item", "{count} shared items", group_items)),
        (others, ngettext("{count} other mention", "{count} other mentions", others)),
    ]
    return listed(*amounts) or _("a mention in my notes on our conversations")


def _fact(memory: Memory, entry: Entry) -> str:
    label = title(memory, entry)
    if entry.value and not entry.current:
        label = _("{entry} (out of date)").format(entry=label)
    return shorten(f"{label}: {entry.value or _('no longer true')}", LINE_CHARS)


def _excerpt(text: str, sought: Sequence[str]) -> str:
    """Shorten a long text to the part that shows why it is listed."""
    places = [at for words in sought if words and (at := text.lower().find(words.lower())) >= 0]
    start = min(places, default=0) - LEAD_CHARS
    return shorten(f"…{text[start:]}" if len(text) > LINE_CHARS and start > 2 * LEAD_CHARS else text, LINE_CHARS)
