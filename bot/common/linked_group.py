"""The linked group, as a private chat reaches it. Every use checks that the link still holds."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from bot.accounts.groups import Group
from bot.accounts.links import Link
from bot.chat.buttons import StaleError
from bot.chat.context import Chat
from bot.locales import _
from bot.queue.incoming import is_person
from memory import DamagedError, Memory

SHARE = "share"  # the command that links and unlinks
GROUP = "group"  # as a source of foreign text
OWN = "own"  # in a button, for this chat's memory. The linked group's goes by its id


@dataclass(frozen=True, slots=True)
class LinkedGroup:
    title: str
    memory: Memory
    since: datetime


@asynccontextmanager
async def linked_group(chat: Chat) -> AsyncIterator[LinkedGroup | None]:
    """Yield None if this is no private chat, nothing is linked, or the group's memory cannot be used now."""
    services = chat.services
    if SHARE not in services.features.commands:  # the feature is taken out, so nobody could end a link
        yield None
        return
    link = await services.groups.links.of(int(chat.memory.id)) if is_person(chat.memory.id) else None
    group = await services.groups.of_memory(link.memory_id) if link and link.active else None
    async with AsyncExitStack() as stack:
        linked = None
        if link and group and await _is_still_member(chat, link, group):
            with suppress(DamagedError):  # it must not stop the person's own chat
                memory = await stack.enter_async_context(services.memories.open(group.memory_id))
                linked = LinkedGroup(group.title, memory, link.since)
        yield linked


@asynccontextmanager
async def memory_of(chat: Chat, owner: str) -> AsyncIterator[Memory]:
    """Open the memory that a button names: this chat's own, or that of a group which is still linked."""
    if owner == OWN:
        yield chat.memory
        return
    async with linked_group(chat) as group:
        if not group or group.memory.id != owner:
            raise StaleError
        yield group.memory


async def _is_still_member(chat: Chat, link: Link, group: Group) -> bool:
    """Ask Telegram, and end the link if the person has left. The bot may have been down then, or not been told."""
    services, person = chat.services, int(chat.memory.id)
    channel, asked = services.notifier.channel, chat.memberships
    if not (channel and await services.access.allows(group.memory_id, person)):
        return False
    if group.chat not in asked:
        asked[group.chat] = await channel.membership(group.chat, person)
    if not (membership := asked[group.chat]):
        return False
    has_shrunk = bool(membership.members and link.members and membership.members < link.members)
    if membership.is_member is False or has_shrunk:
        await services.groups.links.end(person=person, memory_id=group.memory_id)
        text = _("“{group}” is no longer linked to this chat. If you are still in it, send /share there again.")
        await chat.say(text.format(group=group.title))
        return False
    if membership.members and membership.members != link.members:
        await services.groups.links.note_size(person, membership.members)
    return True
