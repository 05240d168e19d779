"""`/memory`: the home screen, the way to the person's own topics and lists, and the search."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from bot.chat import pending_input
from bot.chat.buttons import numbers, paged, rows
from bot.chat.context import Chat
from bot.chat.formatting import dated, shorten, topic_icon
from bot.common.learning import catch_up
from bot.common.screens import show
from bot.features.memory_screen import pages
from bot.features.memory_screen.browser import (
    HOME_FACTS,
    and_more,
    fact_line,
    full_title,
    heading_of,
    legend,
    own_facts,
    section_of,
)
from bot.locales import _
from bot.screen import Button
from memory import Entry, Event, Mention, Role, State, Turn, fit_profile, is_list

MAIN_FACTS = 5  # on the home screen, where they do not all fit
TEMPLATE_FACTS = 20  # of the topics that the owner's template asks for
HOME_LISTS = 2  # more share one button
NAMES_CHARS = 90
TOPICS_A_PAGE = 20
FOUND = 10


async def memory(chat: Chat, arguments: str) -> None:
    if await chat.memory.conversations.count(State.PENDING, Role.USER):
        async with chat.screen.working():
            await chat.unless_stopped(catch_up(chat.memory, chat.services))
    await (_search(chat, arguments) if arguments else home(chat, ""))


async def home(chat: Chat, _arguments: str) -> None:
    own = await own_facts(chat)
    facts = [entry for entry in own if not is_list(entry.topic)]
    lines, buttons = _facts_in_brief(chat, facts)
    more_lines, more_buttons = await _other_sections(chat, [entry for entry in own if is_list(entry.topic)])
    events = (Button(_("📅 Spending and events"), "months 0"),) if await chat.memory.events.months() else ()
    if not (buttons or more_buttons):
        text = _("I have no facts about you yet. Tell me about yourself, and they will appear here.")
        if await chat.memory.conversations.count(State.PENDING, Role.USER):
            text = _("I could not read your latest messages just now. They are kept: look again in a while.")
        return await chat.say(text, events, in_place=True)
    heading = _("Here is what I know about this group") if chat.in_group else _("Here is what I know about you")
    headings = [heading, *(_topic_heading(chat, section) for section in _sections(chat, facts))]
    lines = [heading, "", *lines, *more_lines, _("Tap a topic to correct or erase something.")]
    looking_back = (*events, Button(_("🕰 Look back"), "lookback month 0"))
    last = (Button(_("🔍 Search"), "search"), Button(_("Download…"), "downloads"))
    await show(chat, lines, (*rows([*buttons, *more_buttons], 2), looking_back, last), headings=headings)


def _facts_in_brief(chat: Chat, facts: Sequence[Entry]) -> tuple[list[str], list[Button]]:
    """A few facts are shown whole, with a button for each topic. Of many, the template's or the main ones are."""
    if len(facts) <= HOME_FACTS:
        return _by_topic(chat, facts, HOME_FACTS)
    everything = Button(f"{_me(chat)} ({len(facts)})", "me 0")
    asked_for = [entry for entry in facts if section_of(chat, entry) in chat.memory.options.template.topics]
    if asked_for:
        share = max(TEMPLATE_FACTS // len(_sections(chat, asked_for)), 1)
        lines, buttons = _by_topic(chat, asked_for, share if len(asked_for) > TEMPLATE_FACTS else TEMPLATE_FACTS)
        if others := len(facts) - len(asked_for):
            lines += [and_more(others), ""]
        return lines, [*buttons, everything]
    usual = [each for each in facts if each.mention in (Mention.AUTO, Mention.ALWAYS) and section_of(chat, each)]
    main = sorted(usual, key=lambda entry: (not entry.pinned, -entry.importance, entry.id))[:MAIN_FACTS]
    lines = [*(fact_line(chat, entry, pages.VALUE_CHARS) for entry in main), and_more(len(facts) - len(main)), ""]
    return lines, [everything]


def _by_topic(chat: Chat, facts: Sequence[Entry], most_a_topic: int) -> tuple[list[str], list[Button]]:
    lines, buttons = [], []
    for section in _sections(chat, facts):
        lines += [_topic_heading(chat, section), *(fact_line(chat, entry) for entry in section[:most_a_topic])]
        if len(section) > most_a_topic:
            lines.append(and_more(len(section) - most_a_topic))
        lines.append("")
        buttons.append(Button(heading_of(chat, section), f"topic {section[0].id} 0"))
    if marks := legend(facts):
        lines += [*marks, ""]
    return lines, buttons


async def _other_sections(chat: Chat, items: Sequence[Entry]) -> tuple[list[str], list[Button]]:
    """A line and a button each for people, projects, lists and notes, where there are any."""
    every_page, lists = await chat.memory.pages.all(), _sections(chat, items)
    sections = {
        "people": (_("👥 People and pets"), [page.name for page in every_page if not page.is_project]),
        "projects": (_("📁 Projects"), [page.name for page in every_page if page.is_project]),
        "lists": (_("☑️ Lists"), [f"{heading_of(chat, each)} ({len(each)})" for each in lists]),
        "notes": (_("🗒 Notes and drafts"), [note.title for note in await chat.memory.notes.all()]),
    }
    lines, buttons = [], []
    for action, (label, names) in sections.items():
        if not names:
            continue
        lines += [f"{label}: {shorten(', '.join(names), NAMES_CHARS)}", ""]
        if action == "lists" and len(lists) <= HOME_LISTS:
            buttons += [Button(heading_of(chat, each), f"topic {each[0].id} 0") for each in lists]
        else:
            buttons.append(Button(f"{label} ({len(names)})", f"{action} 0"))
    return lines, buttons


async def own_topics(chat: Chat, arguments: str) -> None:
    facts = [entry for entry in await own_facts(chat) if not is_list(entry.topic)]
    await _show_topics(chat, _me(chat), facts, numbers(arguments)[0], "me")


async def lists(chat: Chat, arguments: str) -> None:
    items = [entry for entry in await own_facts(chat) if is_list(entry.topic)]
    await _show_topics(chat, _("☑️ Lists"), items, numbers(arguments)[0], "lists")


async def _show_topics(chat: Chat, heading: str, entries: Sequence[Entry], page: int, action: str) -> None:
    shown, turning = paged(_sections(chat, entries), page, TOPICS_A_PAGE, action)
    buttons = [Button(f"{_topic_heading(chat, each)} ({len(each)})", f"topic {each[0].id} 0") for each in shown]
    lines = [heading, _("Tap a topic to correct or erase something.") if shown else _("Nothing is left here.")]
    await show(chat, lines, (*rows(buttons, 2), turning, (Button(_("‹ Back"), "page 0"),)), headings=[heading])


def _sections(chat: Chat, entries: Sequence[Entry]) -> list[list[Entry]]:
    return [list(run) for _section, run in groupby(entries, key=lambda entry: section_of(chat, entry))]


def _topic_heading(chat: Chat, section: Sequence[Entry]) -> str:
    topic = section_of(chat, section[0])
    return f"{topic_icon(topic) if topic else '🕰'} {heading_of(chat, section)}"


def _me(chat: Chat) -> str:
    return _("👤 About this group") if chat.in_group else _("👤 About me")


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


async def raw(chat: Chat, _arguments: str) -> None:
    entries = [replace(entry, muted=False) for entry in await chat.memory.facts.current()]
    text = json.dumps(json.loads(fit_profile(entries, sys.maxsize).json), ensure_ascii=False, indent=1)
    await (chat.say(text) if len(text) < 4000 else chat.screen.send_file("profile.json", text.encode()))


async def _search(chat: Chat, words: str) -> None:
    if named := await chat.memory.pages.find(words):
        return await (pages.show_page(chat, named[0].name) if len(named) == 1 else pages.offer_choice(chat, named))
    hits = await chat.memory.search(words, limit=FOUND, events=True)
    if not hits:
        return await chat.say(_("I remember nothing about that."))
    hits = sorted(hits, key=lambda hit: not isinstance(hit.source, Entry))
    entries = [hit.source for hit in hits if isinstance(hit.source, Entry)]
    keys = {each.place: Button(shorten(full_title(chat, each), 40), f"entry {each.id}") for each in entries}
    lines = [dated(chat.memory, hit.source, chat.zone, hit.text) for hit in hits]
    events = (hit.source for hit in hits if isinstance(hit.source, Event))
    buttons = [*keys.values(), *(Button(shorten(each.text, 40), f"event {each.id}") for each in events)]
    found_turns = {hit.source.id for hit in hits if isinstance(hit.source, Turn)}
    buttons += [pages.note_button(note) for note in await chat.memory.notes.all() if found_turns & {*note.versions}]
    await chat.say("\n".join([_("Here is what I found:"), *lines]), *rows(buttons, 2))
