"""The linked group, as a private chat reaches it. Every use checks that the link still holds."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from cachetools import LRUCache

from bot.accounts.groups import Group
from bot.accounts.links import Link
from bot.chat.context import Chat
from bot.chat.services import Services
from bot.locales import _
from bot.queue.incoming import is_person
from bot.screen import Membership
from memory import DamagedError, Memory

GROUP = "group"  # as a source of foreign text


@dataclass(frozen=True, slots=True)
class LinkedGroup:
    title: str
    memory: Memory
    since: datetime


class Memberships(LRUCache[str, Membership | None]):
    """What Telegram answered, by the origin of the message being served, so that a message asks once."""


@asynccontextmanager
async def keep_memberships(_services: Services) -> AsyncIterator[Memberships]:
    yield Memberships(maxsize=256)


@asynccontextmanager
async def linked_group(chat: Chat) -> AsyncIterator[LinkedGroup | None]:
    """Yield None if this is no private chat, nothing is linked, or the group's memory cannot be used now."""
    services = chat.services
    link = await services.groups.links.of(int(chat.memory.id)) if is_person(chat.memory.id) else None
    group = await services.groups.of_memory(link.memory_id) if link and link.active else None
    async with AsyncExitStack() as stack:
        linked = None
        if link and group and await _holds(chat, link, group):
            with suppress(DamagedError):  # it must not stop the person's own chat
                memory = await stack.enter_async_context(services.memories.open(group.memory_id))
                linked = LinkedGroup(group.title, memory, link.since)
        yield linked


async def _holds(chat: Chat, link: Link, group: Group) -> bool:
    """The bot may have been down when the person left, or never have been told. So it asks."""
    services, person = chat.services, int(chat.memory.id)
    channel, asked = services.notifier.channel, services.resource(Memberships)
    if not (channel and await services.access.allows(group.memory_id, person)):
        return False
    if chat.incoming.origin not in asked:
        asked[chat.incoming.origin] = await channel.membership(group.chat, person)
    if not (membership := asked[chat.incoming.origin]):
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
