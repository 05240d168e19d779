"""The screens of people, pets and projects."""

from collections.abc import Sequence

from bot.chat.buttons import StaleError, numbers, paged, rows
from bot.chat.context import Chat
from bot.chat.formatting import MASKED_SECRET, event_text, shorten
from bot.common.screens import show
from bot.features.memory_screen.browser import fact_line, legend, page_id
from bot.locales import _, calendar_day
from bot.screen import Button
from memory import Entry, Event, Note, SubjectPage

NAMES_A_PAGE = 30
LINES_A_PAGE = 25
VALUE_CHARS = 80  # a full page then fits one message
LATEST_EVENTS = 3
LATEST_NOTES = 4
NUMBERS_A_ROW = 7
NAMESAKES = 20


async def people(chat: Chat, arguments: str) -> None:
    found = [each for each in await chat.memory.pages.all() if not each.is_project]
    await _show_names(chat, _("👥 People and pets"), found, numbers(arguments)[0], "people")


async def projects(chat: Chat, arguments: str) -> None:
    found = [each for each in await chat.memory.pages.all() if each.is_project]
    await _show_names(chat, _("📁 Projects"), found, numbers(arguments)[0], "projects")


async def _show_names(chat: Chat, heading: str, found: Sequence[SubjectPage], wanted: int, action: str) -> None:
    shown, turning = paged(found, wanted, NAMES_A_PAGE, action)
    lines = [
        heading,
        _("Tap a name, or send it with the command: /memory Anna") if shown else _("Nothing is left here."),
    ]
    buttons = (*rows([_button(each) for each in shown], 3), turning, (Button(_("‹ Back"), "page 0"),))
    await show(chat, lines, buttons, headings=[heading])


async def offer_choice(chat: Chat, namesakes: Sequence[SubjectPage]) -> None:
    """Each comes with a fact or two, which tell them apart."""
    if len(namesakes) > NAMESAKES:
        return await people(chat, "0")
    lines = [_("Which one do you mean?"), *(f"• {described(each)}" for each in namesakes)]
    await show(chat, lines, rows([_button(each) for each in namesakes], 2), headings=lines[:1])


def described(found: SubjectPage) -> str:
    values = (entry.value for entry in found.entries if entry.value and not (entry.secret or entry.sensitive))
    details = [each for each in dict.fromkeys([*found.other_names, *values]) if each not in found.name]
    return f"{found.name}: {shorten(', '.join(details[:2]), VALUE_CHARS)}" if details else found.name


async def page(chat: Chat, arguments: str) -> None:
    number, wanted = numbers(arguments, 2)
    await show_page(chat, (await pressed(chat, number)).name, wanted)


async def show_page(chat: Chat, name: str, wanted: int = 0, *, done: str = "") -> None:
    if not (found := await chat.memory.pages.get(name)):
        raise StaleError
    number = page_id(found.name)
    statements: list[Entry | Event] = [*in_order(found), *found.events[-LATEST_EVENTS:]]
    shown, turning = paged(list(enumerate(statements, 1)), wanted, LINES_A_PAGE, f"about {number}")
    lines = [found.name, *(numbered_line(chat, place, each) for place, each in shown), ""]
    if len(found.events) > LATEST_EVENTS:
        lines.append(_("These are the latest of {count} events.").format(count=len(found.events)))
    lines += legend([each for _place, each in shown if isinstance(each, Entry)])
    lines.append(_("Tap a number to correct or erase that line."))
    keys = [Button(str(place), action_for(each)) for place, each in shown]
    notes = [note_button(note) for note in (await chat.memory.notes.find(found.name))[:LATEST_NOTES]]
    edits = (
        Button(_("Rename"), f"rename {number}"),
        Button(_("Merge…"), f"merge {number} 0"),
        Button(_("Split…"), f"split {number}"),
    )
    back = Button(_("‹ Back"), "projects 0" if found.is_project else "people 0")
    buttons = (*rows(keys, NUMBERS_A_ROW), turning, *rows(notes, 2), edits, (back,))
    await show(chat, lines, buttons, headings=[found.name], done=done)


def in_order(found: SubjectPage) -> list[Entry]:
    """What it is called comes first, and then the facts of one topic together."""
    return sorted(found.entries, key=lambda entry: (entry.value not in found.other_names, entry.topic, entry.key))


def numbered_line(chat: Chat, place: int, statement: Entry | Event) -> str:
    if isinstance(statement, Entry):
        return fact_line(chat, statement, VALUE_CHARS, f"{place}.")
    text = MASKED_SECRET if statement.secret else event_text(statement, VALUE_CHARS)
    return f"{place}. {calendar_day(statement.on)}: {text}{' 🔇' if statement.muted else ''}"


def action_for(statement: Entry | Event) -> str:
    return f"entry {statement.id}" if isinstance(statement, Entry) else f"event {statement.id}"


def note_button(note: Note) -> Button:
    return Button(f"🗒 {shorten(note.title, 40)}", f"note {note.latest.id} 0")


async def pressed(chat: Chat, number: int) -> SubjectPage:
    for each in await chat.memory.pages.all():
        if page_id(each.name) == number:
            return each
    raise StaleError


def _button(found: SubjectPage) -> Button:
    return Button(shorten(found.name, 40), f"about {page_id(found.name)} 0")
