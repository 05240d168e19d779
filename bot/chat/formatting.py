"""Records as a person reads them."""

import re
from datetime import date, tzinfo

from babel import Locale
from babel.numbers import format_decimal

from bot.locales import N_, _, calendar_day, day, language, number
from memory import Entry, Event, Kind, Memory, Record, Role, Summary, Turn, is_list, numbers_in

LINE_CHARS = 200
MASKED_SECRET = "••••"
# Models name topics in English. These are the usual ones, in the person's language, with their icons.
_ICONS = {
    N_("Personal"): "👤",
    N_("Family"): "👪",
    N_("Pets"): "🐾",
    N_("Home"): "🏠",
    N_("Housing"): "🏠",
    N_("Work"): "💼",
    N_("Health"): "🩺",
    N_("Food"): "🍽",
    N_("Hobbies"): "🎨",
    N_("Travel"): "🧳",
    N_("Preferences"): "👍",
    N_("Plans"): "🗓",
    N_("Instructions"): "💬",
    N_("Notes"): "📝",
    N_("Shopping list"): "🛒",
    N_("Todo list"): "📋",
}
_TOPICS = {name.lower(): name for name in _ICONS}


def shorten(text: str, chars: int = LINE_CHARS) -> str:
    line = " ".join(text[: chars * 4].split())
    return line if len(line) <= chars else line[: chars - 1] + "…"


def topic_label(memory: Memory, topic: str, given: str | None = None) -> str:
    """The owner's label, or else the one `given` by a model in the person's language, or else the topic's name."""
    label = memory.options.template.label(topic)
    owner_named_it = label != topic
    label = shorten(given, 60) if given and not owner_named_it else label.replace("_", " ")
    if label in _TOPICS:
        return _(_TOPICS[label])
    return label[:1].upper() + label[1:]


def topic_icon(topic: str) -> str:
    return _ICONS.get(topic.replace("_", " ").capitalize(), "🔹")


def is_note(entry: Entry) -> bool:
    """Whether `/remember` made it, so that its key is only a serial number."""
    return entry.topic == "notes" and bool(re.fullmatch(r"note_\d+", entry.key))


def key_label(memory: Memory, entry: Entry) -> str:
    if is_note(entry):
        return _("note {number}").format(number=entry.key.removeprefix("note_"))
    label = memory.options.template.label(entry.topic, entry.key)
    field, _colon, item = label.rpartition(": ")
    if field and memory.options.template.is_list(entry.topic, entry.key) and entry.key.endswith(item.replace(" ", "_")):
        if entry.label:
            return f"{field}: {shorten(entry.label, 60)}"
        if language() != "en" and item.isascii() and entry.value and not entry.secret:  # keys are in English
            return f"{field}: {shorten(entry.value, 40)}"
    owner_named_it = label != entry.key
    is_untranslated = language() != "en" and label.isascii() and not (owner_named_it or entry.label)
    if is_list(entry.topic) and is_untranslated:
        return shorten(entry.value, 40) if entry.value and not entry.secret else label  # the item names itself
    return shorten(entry.label, 60) if entry.label and not owner_named_it else label.replace("_", " ")


def title(memory: Memory, entry: Entry) -> str:
    return f"{topic_label(memory, entry.topic, entry.topic_label)} · {key_label(memory, entry)}"


def with_plain_dates(text: str) -> str:
    """Write a fact's dates, which are stored as 2024-05-24, in the person's language."""

    def plain(found: re.Match[str]) -> str:
        try:
            return calendar_day(date.fromisoformat(found[0]))
        except ValueError:
            return found[0]

    return re.sub(r"(?<![^\s(])[12]\d{3}-\d\d-\d\d(?![\w-])", plain, text)


def event_text(event: Event, chars: int = LINE_CHARS) -> str:
    """Write an event on one line, with its amount unless the words have that number."""
    text = shorten(event.text, chars)
    if event.about:
        text = f"{event.about}: {text}"
    if event.amount is None:
        return text
    locale = Locale(language())
    written = (found.value for mark in ".," for found in numbers_in(text, locale, decimal_mark=mark))
    if event.amount in written:
        return text
    amount = format_decimal(event.amount, locale=locale, decimal_quantization=False, group_separator=False)
    return f"{text} ({amount} {event.unit})" if event.unit else f"{text} ({amount})"


def listed(*amounts: tuple[int, str]) -> str:
    """Each count in its wording, but for those that are zero."""
    return ", ".join(text.format(count=number(count)) for count, text in amounts if count)


def dated(memory: Memory, record: Record, zone: tzinfo, excerpt: str | None = None) -> str:
    """One line: when, whose or what it is, and its words."""
    match record:
        case Turn():
            at, label, text = record.at, speaker(record), excerpt or record.text
        case Entry():
            at, label, text = (
                record.said_at,
                title(memory, record),
                with_plain_dates(record.value or _("no longer true")),
            )
            if record.subject:
                label = f"{record.subject} · {key_label(memory, record)}"
            if record.value and not record.current:
                label = _("{entry} (out of date)").format(entry=label)
        case Event():
            return f"• {calendar_day(record.on)}: {event_text(record)}"
        case Summary():
            at, label, text = record.at, _("Summary of a conversation"), excerpt or record.text
    return f"• {day(at, zone)}, {label}: {shorten(text)}"


def speaker(turn: Turn) -> str:
    if turn.kind is Kind.FORWARDED:
        return _("Forwarded from {name}").format(name=turn.speaker or "?")
    if turn.speaker:
        return turn.speaker
    if turn.kind is Kind.DOCUMENT:
        return _("Document")
    if turn.kind is Kind.NOTE:
        return _("Note")
    return _("You") if turn.role is Role.USER else _("My reply")
