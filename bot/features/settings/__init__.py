"""`/settings` and `/model`."""

import asyncio
from collections.abc import Sequence

from babel import Locale
from babel.dates import format_date
from babel.numbers import format_decimal

from bot.chat import pending_input, undo
from bot.chat.buttons import first_word, rows
from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Command, Feature, InputHandler, Who
from bot.chat.pending_input import NotAnAnswerError
from bot.chat.undo import Undo
from bot.common.screens import too_long
from bot.common.time_zone import ZONE_IN_PASSING
from bot.errors import UsageError
from bot.locales import LANGUAGES, N_, _, day_and_time, language, use_language
from bot.locales.time_zones import find_zone, zone_name
from bot.screen import Button

INSTRUCTION_CHARS = 1500
_NONE = "-"
_COUNTRY_ALIASES = {"uk": "GB", "usa": "US"}


class RestoreSetting(Undo):
    name: str  # a field of `Preferences`
    value: str | bool | None

    async def run(self, chat: Chat) -> None:
        if self.name == "model":
            await chat.prefer(model=self.value)
            await _show_models(chat, _("Undone."))
        else:
            await _apply(chat, self.name, self.value, before=None)


async def settings(chat: Chat, arguments: str) -> None:
    """Show the settings, or ask for one. Each can also be given in one go: /settings timezone Lisbon."""
    name, value = first_word(arguments)
    name = name.lower().replace("-", "").replace("_", "")
    if value:
        await change(chat, name, value)
    elif name == "timezone":
        await pending_input.ask(
            chat, _("Which city are you in? Name the nearest large one, and I will use its time."), name
        )
    elif name == "instructions":
        question = _("How should I answer you? For example: “Be brief, and skip the emoji.”")
        clear = _("To remove your instructions, send a dash: -") if chat.preferences.instructions else ""
        await pending_input.ask(chat, f"{question}\n{clear}".strip(), name)
    elif name == "region":
        question = _("Which country's way of writing numbers and dates do you use? To follow your time zone, send: -")
        await pending_input.ask(chat, question, name)
    elif name == "language":
        choices = [Button(label, f"settings language {code}") for code, label in LANGUAGES.items()]
        follow = Button(_("As in Telegram"), f"settings language {_NONE}")
        await chat.say(
            _("Which language should my menus and buttons be in?"), *rows([*choices, follow], 2), in_place=True
        )
    else:
        await _show(chat)


async def change(chat: Chat, name: str, value: str) -> None:
    new: str | bool | None
    if name == "timezone":
        if not (new := await asyncio.to_thread(find_zone, value)):
            raise UsageError(_("I don't know that time zone. Try: /settings timezone Europe/Lisbon"))
    elif name == "instructions":
        if len(value) > INSTRUCTION_CHARS:
            raise UsageError(too_long(INSTRUCTION_CHARS))
        new = None if value in (_NONE, "—", "–") else value
    elif name == "region":
        new = _find_country(value, chat)
        if not new and value not in (_NONE, "—", "–"):
            raise UsageError(_("I don't know that country. Try: /settings region Germany"))
    elif name == "language" and value.lower() in (*LANGUAGES, _NONE):
        new = None if value == _NONE else value.lower()
    elif name in ("notices", "birthdays") and value.lower() in ("on", "off"):
        new = value.lower() == "on"
    elif name == "followups" and value.lower() in ("on", "off"):
        if chat.in_group:
            raise UsageError(_("That works only in a private chat with me."))
        name, new = "follow_ups", value.lower() == "on"
    else:
        raise UsageError(_("I don't know that setting. /settings shows them."))
    await _apply(chat, name, new, before=RestoreSetting(name=name, value=getattr(chat.preferences, name)))


async def take_zone(chat: Chat, text: str, _record: int) -> None:
    await change(chat, "timezone", text)


async def take_zone_in_passing(chat: Chat, text: str, _record: int) -> None:
    """The person had not asked for this question, so a reply that names no zone is an ordinary message."""
    if not (zone := await asyncio.to_thread(find_zone, text, in_passing=True)):
        raise NotAnAnswerError
    await change(chat, "timezone", zone)


async def take_region(chat: Chat, text: str, _record: int) -> None:
    await change(chat, "region", text)


def _find_country(name: str, chat: Chat) -> str | None:
    """Return the code of a country, given that or its name."""
    wanted = name.strip(" .!").casefold()
    for locale in (Locale(language()), chat.locale, Locale("en")):
        for code, known in locale.territories.items():
            if code.isalpha() and wanted in (code.casefold(), known.casefold()):
                return str(code)
    return _COUNTRY_ALIASES.get(wanted)


def _formats(chat: Chat) -> str:
    """Show by example how the person's numbers and dates are read."""
    locale = chat.locale
    today = format_date(chat.today, "short", locale)
    return f"{format_decimal(1234.5, locale=locale)}; {today}"


async def take_instructions(chat: Chat, text: str, _record: int) -> None:
    await change(chat, "instructions", text)


async def _apply(chat: Chat, name: str, value: str | bool | None, before: RestoreSetting | None) -> None:
    """Store a setting and show the result. With nothing `before` it, this is an undo."""
    await chat.prefer(**{name: value})
    with use_language(chat.preferences.language or chat.incoming.person.language):
        if before:
            await _show(chat, _("Saved."), [await undo.offer(chat, before)])
        else:
            await _show(chat, _("Undone."))
        for feature in chat.services.features.all:
            if feature.after_setting:
                await feature.after_setting(chat, name)


async def model(chat: Chat, arguments: str) -> None:
    """Show the models, or choose one: by its name, with or without the provider, or by a button's number."""
    if not arguments:
        return await _show_models(chat)
    models = chat.services.models
    for place, choice in enumerate(models.choices):
        if arguments in (choice.name, choice.name.rpartition("/")[2], f"#{place}"):
            break
    else:
        raise UsageError(_("That model is not on the owner's list. /model shows it."))
    before = RestoreSetting(name="model", value=chat.preferences.model)
    is_new = choice is not models.chosen(chat.preferences.model)
    await chat.prefer(model=choice.name)
    if is_new:
        await _show_models(chat, _("Saved."), [await undo.offer(chat, before)])
    else:
        await _show_models(chat)


async def _show_models(chat: Chat, done: str = "", undo_row: Sequence[Button] = ()) -> None:
    choices = chat.services.models.choices
    current = chat.services.models.chosen(chat.preferences.model)
    text = _("The AI model that writes my answers: {name}").format(name=current.name)
    if done:
        text = f"✅ {done}\n\n{text}"
    buttons = []
    if len(choices) > 1:
        buttons = [
            Button(f"✓ {each.name}" if each is current else each.name, f"model #{place}")
            for place, each in enumerate(choices)
        ]
    await chat.say(text, *rows(buttons, 1), undo_row, in_place=True)


async def _show(chat: Chat, done: str = "", undo_row: Sequence[Button] = ()) -> None:
    preferences = chat.preferences

    def switch(name: str, on: bool, meaning: str) -> tuple[str, str]:
        return f"{_('on') if on else _('off')}\n{meaning}", f"{name} {'off' if on else 'on'}"

    lines = {  # the value, and the button's action
        _("Time zone"): (f"{zone_name(chat.zone)} ({day_and_time(chat.now, chat.zone)})", "timezone"),
        _("Language"): (LANGUAGES[language()], "language"),
        _("Numbers and dates"): (_formats(chat), "region"),
        _("Your instructions"): (preferences.instructions or _("none yet. Tell me how to answer you."), "instructions"),
        _("Memory notices"): switch(
            "notices", preferences.notices, _("When this is on, I tell you each time I learn something about you.")
        ),
    }
    if not chat.in_group:
        lines[_("Birthdays")] = switch(
            "birthdays", preferences.birthdays, _("When this is on, I bring up birthdays and anniversaries in time.")
        )
        lines[_("Follow-up questions")] = switch(
            "followups", preferences.follow_ups, _("When this is on, I ask how an interview or a trip went.")
        )
    buttons = [Button(label, f"settings {action}") for label, (_value, action) in lines.items()]
    parts = [done and f"✅ {done}", *(f"{label}: {value}" for label, (value, _action) in lines.items())]
    text = "\n\n".join(filter(None, [*parts, _("Tap a setting to change it.")]))
    await chat.say(text, undo_row, *rows(buttons, 2), in_place=True)


FEATURE = Feature(
    commands=[
        Command("settings", settings, N_("Time zone, language, your instructions"), Who.CHAT_ADMIN, in_menu=True),
        Command(
            "model",
            model,
            N_("Choose the AI model"),
            Who.CHAT_ADMIN,
            is_listed=lambda services: len(services.models.choices) > 1,
        ),
    ],
    buttons=[ButtonHandler("settings", settings, Who.CHAT_ADMIN), ButtonHandler("model", model, Who.CHAT_ADMIN)],
    inputs=[
        InputHandler("timezone", take_zone),
        InputHandler(ZONE_IN_PASSING, take_zone_in_passing),
        InputHandler("region", take_region),
        InputHandler("instructions", take_instructions),
    ],
    undo=[RestoreSetting],
)
