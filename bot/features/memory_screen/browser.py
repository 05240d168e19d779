"""The screens of a topic, a list and an entry, and what all of `/memory`'s screens share."""

import hashlib
from collections.abc import Sequence
from itertools import groupby

from bot.chat.buttons import StaleError, numbers, paged, rows
from bot.chat.context import Chat
from bot.chat.formatting import MASKED_SECRET, dated, is_note, key_label, shorten, title, topic_label, with_plain_dates
from bot.common.list_screen import ListView, show_lists
from bot.common.screens import SOURCES, show
from bot.locales import _, day
from bot.screen import Button
from memory import Entry, Mention, has_passed, is_list

HOME_FACTS = 12  # up to so many facts are all on the home screen, and more have a screen of topics
TOPIC_PAGE = 8
VALUE_CHARS = 140  # a full page then fits one message
HISTORY = 8


async def topic(chat: Chat, arguments: str) -> None:
    await show_topic(chat, *numbers(arguments, 2))


async def show_topic(chat: Chat, number: int, wanted: int, *, done: str = "", undo: Button | None = None) -> None:
    latest = (await history_of(chat, number))[-1]
    if is_list(latest.topic):
        return await show_lists(chat, ListView(only=number))
    entries = [entry for entry in await own_facts(chat) if section_of(chat, entry) == section_of(chat, latest)]
    shown, turning = paged(entries, wanted, TOPIC_PAGE, f"topic {number}")
    heading, hint = heading_of(chat, entries or [latest]), _("Tap one to see where I learned it, or to change it.")
    names = [shorten(_name(chat, entry) or entry.value or "", 40) for entry in shown]
    keys = rows([Button(name, f"entry {entry.id}") for name, entry in zip(names, shown, strict=True)], 2)
    lines = [heading, *(fact_line(chat, entry, 400) for entry in shown), "", *legend(shown)]
    lines.append(hint if shown else _("Nothing is left here."))
    facts = [entry for entry in await own_facts(chat) if not is_list(entry.topic)]
    back = "me 0" if len(facts) > HOME_FACTS and not is_list(latest.topic) else "page 0"
    buttons = (*keys, turning, (Button(_("‹ Back"), back),))
    await show(chat, lines, buttons, headings=[heading], done=done, undo=undo)


async def entry(chat: Chat, arguments: str) -> None:
    await show_entry(chat, *numbers(arguments))


async def show_entry(chat: Chat, number: int, *, done: str = "", undo: Button | None = None) -> None:
    history = await history_of(chat, number)
    latest, heading = history[-1], full_title(chat, history[-1])
    changes = [next(run) for _value, run in groupby(history, key=lambda version: version.value)]
    headings = [f"{heading}{_marks(latest)}", _("History"), _("Where I learned it")]
    lines = [headings[0], shorten(latest.value or _("no longer true"), 1000), "", _("History")]
    for version in changes[-HISTORY:]:
        reason = f" ({shorten(version.reason, 100)})" if version.reason else ""
        value = shorten(version.value or _("no longer true"), VALUE_CHARS)
        lines.append(f"• {day(version.said_at, chat.zone)}: {value}{reason}")
    if sources := await chat.memory.conversations.turns({source for version in history for source in version.sources}):
        lines += ["", _("Where I learned it"), *(dated(chat.memory, turn, chat.zone) for turn in sources[-SOURCES:])]
    changing = [Button(_("Correct"), f"correct {latest.id}"), Button(_("Erase"), f"drop {latest.id}")]
    if latest.current:
        muting = _("Mute: I keep it, but stop using it in answers.")
        lines += [
            "",
            _("Always: I keep it in mind in every answer."),
            _("When relevant: I use it only if your message bears on it."),
            _("Unmute: I use it in my answers again.") if latest.muted else muting,
        ]
        if not is_list(latest.topic):
            changing.append(Button(_("Move…"), f"move {latest.id}"))
    back = f"about {page_id(latest.subject)} 0" if latest.subject else f"topic {latest.id} 0"
    buttons = (tuple(changing), _mention_buttons(latest) if latest.current else (), (Button(_("‹ Back"), back),))
    await show(chat, lines, buttons, headings=headings, done=done, undo=undo)


def _mention_buttons(entry: Entry) -> tuple[Button, ...]:
    """The one in force is ticked, and a tap on it leaves the choice to the bot again."""
    buttons = []
    for label, mention in ((_("Always"), Mention.ALWAYS), (_("When relevant"), Mention.RELEVANT)):
        if entry.mention is mention:
            buttons.append(Button(f"✓ {label}", f"mention {entry.id} {Mention.AUTO}"))
        else:
            buttons.append(Button(label, f"mention {entry.id} {mention}"))
    muting = f"flag {entry.id} {int(entry.pinned)} {int(not entry.muted)}"
    return *buttons, Button(_("Unmute") if entry.muted else _("Mute"), muting)


def page_id(name: str) -> int:
    """Stands for a page in a button, which must hold no words."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=6).digest())


async def history_of(chat: Chat, entry: int) -> list[Entry]:
    if not (history := await chat.memory.facts.history(entry)):
        raise StaleError
    return history


async def own_facts(chat: Chat) -> list[Entry]:
    """The facts that are on no page: the template's topics first, in its order, and past plans last."""
    order = {name: place for place, name in enumerate(chat.memory.options.template.topics)}
    entries = [entry for entry in await chat.memory.facts.current() if not entry.subject]
    entries.sort(key=lambda entry: (order.get(entry.topic, len(order)), entry.topic, entry.key))
    return sorted(entries, key=lambda entry: section_of(chat, entry) is None)


def section_of(chat: Chat, entry: Entry) -> str | None:
    """Its topic, or None for a plan whose day has passed."""
    return None if has_passed(entry, chat.now.astimezone(chat.zone)) else entry.topic


def heading_of(chat: Chat, section: Sequence[Entry]) -> str:
    if section_of(chat, section[0]) is None:
        return _("In the past")
    latest = max(section, key=lambda entry: (bool(entry.topic_label), entry.id))
    return topic_label(chat.memory, latest.topic, latest.topic_label)


def full_title(chat: Chat, entry: Entry) -> str:
    return f"{entry.subject} · {key_label(chat.memory, entry)}" if entry.subject else title(chat.memory, entry)


def _name(chat: Chat, entry: Entry) -> str | None:
    """None where the value says it all."""
    name = shorten(key_label(chat.memory, entry), 40)
    is_item = is_list(entry.topic) and name.removesuffix("…").casefold() in (entry.value or "").casefold()
    return None if (is_item or is_note(entry)) and not entry.secret else name


def fact_line(chat: Chat, entry: Entry, chars: int = VALUE_CHARS, bullet: str = "•") -> str:
    value = MASKED_SECRET if entry.secret else shorten(with_plain_dates(entry.value or ""), chars)
    whose = f" ({entry.about})" if entry.about else ""
    if name := _name(chat, entry):
        field, _colon, item = name.rpartition(": ")
        if field and item.removesuffix("…").casefold() in (entry.value or "").casefold() and not entry.secret:
            name = field  # of a template, whose item the value names
        return f"{bullet} {name}{whose}: {value}{_marks(entry)}"
    return f"{bullet} {value}{whose}{_marks(entry)}"


def _marks(entry: Entry) -> str:
    if entry.muted:
        return " 🔇"
    if entry.pinned:
        return " 📌"
    return " 🔒" if entry.mention is Mention.RELEVANT else ""


def and_more(count: int) -> str:
    return _("…and {count} more").format(count=count)


def legend(entries: Sequence[Entry]) -> list[str]:
    marks = {
        _("📌 means that I keep it in mind before other facts."): any(e.pinned and not e.muted for e in entries),
        _("🔒 means that I use it only when it is relevant."): any(e.mention is Mention.RELEVANT for e in entries),
        _("🔇 means that I don't use it in answers."): any(entry.muted for entry in entries),
    }
    return [meaning for meaning, used in marks.items() if used]
