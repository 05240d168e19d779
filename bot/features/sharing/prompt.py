"""What the chat model is shown of the linked group."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from bot.chat.context import Chat
from bot.chat.feature import Section
from bot.common.linked_group import GROUP, linked_group
from memory import AgendaItem, Turn, fence, fit_profile

SECTION_SHARE = 1 / 16  # of CONTEXT_TOKENS

_SECTION = (
    "The lists and plans that the user shares with their household's group. To change one, pass shared: true, with "
    "only the item and its details, in the user's exact words, as the value."
)


async def section(chat: Chat, _asked: Sequence[Turn]) -> Section | None:
    async with linked_group(chat) as group:
        if not group:
            return None
        entries = await group.memory.sharing.entries()
    tokens = int(chat.services.settings.context_tokens * SECTION_SHARE)
    profile = fit_profile(entries, tokens, chat.now.astimezone(chat.zone), dated=True)
    for entry in profile.entries:
        if entry.sender != chat.memory.id:
            chat.foreign.add(GROUP, f"{entry.key} {entry.value}")
    return Section(f"{_SECTION}\n{fence(profile.json, 'quote')}")


async def agenda(chat: Chat, first: date, last: date) -> list[AgendaItem]:
    """The group's plans, and its items that are due."""
    async with linked_group(chat) as group:
        if not group:
            return []
        entries = await group.memory.sharing.entries()
        items = await group.memory.agenda.between(first, last, chat.zone)
        return [replace(item, shared_by=group.title) for item in items if item.source in entries]
