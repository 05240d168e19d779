"""Asks for the person's time zone when it first matters."""

from datetime import UTC

from bot.chat import pending_input
from bot.chat.context import Chat
from bot.locales import _

_ZONE_ASKED = "kept.zone-asked"
ZONE_IN_PASSING = "zone-if-any"  # the settings take the answer


async def ask_zone_once(chat: Chat) -> None:
    known = chat.preferences.timezone or chat.memory.options.zone is not UTC  # TIMEZONE=UTC gives a ZoneInfo
    if not (known or await chat.memory.state.get(_ZONE_ASKED)):
        await chat.memory.state.set(_ZONE_ASKED, "yes")
        question = _("Which time zone are you in? Name a large city in it, and your reminders will follow.")
        await pending_input.ask(chat, question, ZONE_IN_PASSING, any_text=True)
