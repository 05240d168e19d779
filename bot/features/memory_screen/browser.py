"""`/memory`: pages of values, a topic's entries, and an entry's history."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from bot.chat import pending_input
from bot.chat.buttons import StaleError, numbers, paged, rows
from bot.chat.context import Chat
from bot.chat.formatting import dated, is_note, key_label, shorten, title, topic_icon, topic_label, with_plain_dates
from bot.features.learning import catch_up
from bot.locales import _, day
from bot.screen import Button, Notice
from memory import Entry, Event, Role, State, fit_profile, has_passed, is_list

PAGE = 20
TOPIC_PAGE = 8
VALUE_CHARS = 140  # a full page then fits one message
HISTORY = 8
SOURCES = 4
FOUND = 10


async def memory(chat: Chat, arguments: str) -> None:
    if await chat.memory.conversations.count(State.PENDING, Role.USER):
        async with chat.screen.working():
            await chat.unless_stopped(catch_up(chat.memory, chat.services))
    await (_search(chat, arguments) if arguments else page(chat, "0"))


async def page(chat: Chat, arguments: str) -> None:
    entries = await _current(chat)
    events = (Button(_("📅 Spending and events"), "months 0"),) if await chat.memory.events.months() else ()
    if not entries:
        text = _("I have no facts about you yet. Tell me about yourself, and they will appear here.")
        if await chat.memory.conversations.count(State.PENDING, Role.USER):
            text = _("I could not read your latest messages just now. They are kept: look again in a while.")
        return await chat.say(text, events, in_place=True)
    shown, turning = paged(entries, numbers(arguments)[0], PAGE, "page")
    headings = [_("Here is what I know about this group") if chat.in_group else _("Here is what I know about you")]
    lines, topics = [headings[0], ""], []
    for section, run in groupby(shown, key=lambda entry: _section(chat, entry)):
        group = list(run)
        name = _heading(chat, [entry for entry in entries if _section(chat, entry) == section])
        topics.append(Button(name, f"topic {group[0].id} 0"))
        headings.append(f"{topic_icon(section) if section else '🕰'} {name}")
        lines += [headings[-1], *(_line(chat, entry) for entry in group), ""]
    lines += [*_legend(shown), _("Tap a topic to correct or erase something.")]
    last = (Button(_("🔍 Search"), "search"), Button(_("Download…"), "downloads"))
    await show(chat, lines, (*rows(topics, 2), turning, events, last), headings=headings)


async def ask_search(chat: Chat, _arguments: str) -> None:
    question = _("What shall I look for? Send a word or two, such as a name.")
    await pending_input.ask_for_arguments(chat, question, "memory", any_text=True)


async def downloads(chat: Chat, _arguments: str) -> None:
    await chat.say(
        _("You can download a copy of everything that I hold. Programmers can also see the facts alone, as raw JSON."),
        [Button(_("Download everything"), "export")],
        [Button(_("Raw JSON"), "json")],
        [Button(_("‹ Back"), "page 0")],
        in_place=True,
    )


async def topic(chat: Chat, arguments: str) -> None:
    await show_topic(chat, *numbers(arguments, 2))


async def show_topic(chat: Chat, number: int, wanted: int, *, done: str = "", undo: Button | None = None) -> None:
    latest = (await history_of(chat, number))[-1]
    entries = [entry for entry in await _current(chat) if _section(chat, entry) == _section(chat, latest)]
    shown, turning = paged(entries, wanted, TOPIC_PAGE, f"topic {number}")
    heading, hint = _heading(chat, entries or [latest]), _("Tap one to see where I learned it, or to change it.")
    names = [shorten(_name(chat, entry) or entry.value or "", 40) for entry in shown]
    keys = rows([Button(name, f"entry {entry.id}") for name, entry in zip(names, shown, strict=True)], 2)
    if is_list(latest.topic):
        hint = _("Tap an item to tick it off.")
        keys = [
            (Button(f"☐ {name}", f"tick {item.id} {wanted}"), Button(_("Details"), f"entry {item.id}"))
            for name, item in zip(names, shown, strict=True)
        ]
    lines = [heading, *(_line(chat, entry, 400) for entry in shown), "", hint if shown else _("Nothing is left here.")]
    buttons = (*keys, turning, (Button(_("‹ Back"), "page 0"),))
    await show(chat, lines, buttons, headings=[heading], done=done, undo=undo)


async def entry(chat: Chat, arguments: str) -> None:
    await show_entry(chat, *numbers(arguments))


async def show_entry(chat: Chat, number: int, *, done: str = "", undo: Button | None = None) -> None:
    history = await history_of(chat, number)
    latest, heading = history[-1], title(chat.memory, history[-1])
    changes = [next(run) for _value, run in groupby(history, key=lambda version: version.value)]
    headings = [f"{heading}{_marks(latest)}", _("History"), _("Where I learned it")]
    lines = [headings[0], shorten(latest.value or _("no longer true"), 1000), "", _("History")]
    for version in changes[-HISTORY:]:
        reason = f" ({shorten(version.reason, 100)})" if version.reason else ""
        value = shorten(version.value or _("no longer true"), VALUE_CHARS)
        lines.append(f"• {day(version.said_at, chat.zone)}: {value}{reason}")
    if sources := await chat.memory.conversations.turns({source for version in history for source in version.sources}):
        lines += ["", _("Where I learned it"), *(dated(chat.memory, turn, chat.zone) for turn in sources[-SOURCES:])]
    pinned, muted = int(latest.pinned), int(latest.muted)
    flags = (
        Button(_("Unpin") if pinned else _("Pin"), f"flag {latest.id} {1 - pinned} {muted}"),
        Button(_("Unmute") if muted else _("Mute"), f"flag {latest.id} {pinned} {1 - muted}"),
    )
    if latest.current:
        pin = _("Unpin: I treat it like any other fact.") if pinned else _("Pin: I keep it in mind before other facts.")
        mute = (
            _("Unmute: I use it in my answers again.") if muted else _("Mute: I keep it, but stop using it in answers.")
        )
        lines += ["", pin, mute]
    buttons = (
        (Button(_("Correct"), f"correct {latest.id}"), Button(_("Erase"), f"drop {latest.id}")),
        flags if latest.current else (),
        (Button(_("‹ Back"), f"topic {latest.id} 0"),),
    )
    await show(chat, lines, buttons, headings=headings, done=done, undo=undo)


async def raw(chat: Chat, _arguments: str) -> None:
    entries = [replace(entry, muted=False) for entry in await _current(chat)]
    text = json.dumps(json.loads(fit_profile(entries, sys.maxsize).json), ensure_ascii=False, indent=1)
    await (chat.say(text) if len(text) < 4000 else chat.screen.send_file("profile.json", text.encode()))


async def history_of(chat: Chat, entry: int) -> list[Entry]:
    if not (history := await chat.memory.facts.history(entry)):
        raise StaleError
    return history


async def _search(chat: Chat, words: str) -> None:
    hits = await chat.memory.search(words, limit=FOUND, events=True)
    if not hits:
        return await chat.say(_("I remember nothing about that."))
    hits = sorted(hits, key=lambda hit: not isinstance(hit.source, Entry))
    entries = [hit.source for hit in hits if isinstance(hit.source, Entry)]
    keys = {
        (each.topic, each.key): Button(shorten(title(chat.memory, each), 40), f"entry {each.id}") for each in entries
    }
    lines = [dated(chat.memory, hit.source, chat.zone, hit.text) for hit in hits]
    events = (hit.source for hit in hits if isinstance(hit.source, Event))
    buttons = [*keys.values(), *(Button(shorten(each.text, 40), f"event {each.id}") for each in events)]
    await chat.say("\n".join([_("Here is what I found:"), *lines]), *rows(buttons, 2))


async def _current(chat: Chat) -> list[Entry]:
    """The template's topics first, in its order, and past plans last."""
    order = {name: place for place, name in enumerate(chat.memory.options.template.topics)}
    entries = await chat.memory.facts.current()
    entries.sort(key=lambda entry: (order.get(entry.topic, len(order)), entry.topic, entry.key))
    return sorted(entries, key=lambda entry: _section(chat, entry) is None)


def _section(chat: Chat, entry: Entry) -> str | None:
    """Its topic, or None for a plan whose day has passed."""
    return None if has_passed(entry, chat.now.astimezone(chat.zone)) else entry.topic


def _heading(chat: Chat, section: Sequence[Entry]) -> str:
    if _section(chat, section[0]) is None:
        return _("In the past")
    latest = max(section, key=lambda entry: (bool(entry.topic_label), entry.id))
    return topic_label(chat.memory, latest.topic, latest.topic_label)


def _name(chat: Chat, entry: Entry) -> str | None:
    """None where the value says it all."""
    name = shorten(key_label(chat.memory, entry), 40)
    is_item = is_list(entry.topic) and name.removesuffix("…").casefold() in (entry.value or "").casefold()
    return None if (is_item or is_note(entry)) and not entry.secret else name


def _line(chat: Chat, entry: Entry, chars: int = VALUE_CHARS) -> str:
    value = "••••" if entry.secret else shorten(with_plain_dates(entry.value or ""), chars)
    whose = f" ({entry.about})" if entry.about else ""
    if name := _name(chat, entry):
        return f"• {name}{whose}: {value}{_marks(entry)}"
    return f"• {value}{whose}{_marks(entry)}"


def _marks(entry: Entry) -> str:
    if entry.muted:
        return " 🔇"
    return " 📌" if entry.pinned else ""


def _legend(entries: Sequence[Entry]) -> list[str]:
    marks = {
        _("📌 means that I keep it in mind before other facts."): any(e.pinned and not e.muted for e in entries),
        _("🔇 means that I don't use it in answers."): any(entry.muted for entry in entries),
    }
    return [meaning for meaning, used in marks.items() if used]


async def show(
    chat: Chat,
    lines: list[str],
    buttons: Sequence[tuple[Button, ...]],
    headings: list[str],
    *,
    done: str = "",
    undo: Button | None = None,
) -> None:
    """After an edit, `done` says what happened, above the screen as it is now."""
    text = "\n".join([f"✅ {done}\n" if done else "", *lines]).strip()
    keys = tuple(filter(None, [(undo,) if undo else (), *buttons]))
    await chat.screen.show(Notice(text, keys, frozenset(headings), in_place=True))
