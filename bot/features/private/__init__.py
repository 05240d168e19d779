"""`/private` and `/new`, and what a restart does to private conversations."""

import logging

from bot.chat.context import Chat
from bot.chat.feature import Command, Feature, Who
from bot.chat.services import HAS_PRIVATE, Services
from bot.common.erasure.caveats import unfinished
from bot.common.erasure.eraser import Erased, Eraser, PrivateTalk
from bot.locales import N_, _
from memory import Memory, StorageError

log = logging.getLogger(__name__)


async def new(chat: Chat, _arguments: str) -> None:
    is_private, erased = await _start(chat, private=(await chat.conversation()).private, afresh=True)
    if is_private:
        return await chat.say(
            " ".join([_("A fresh private conversation. The last one is erased."), *unfinished(erased)])
        )
    await chat.say(_("A fresh conversation. I still have my long-term memory."))


async def private(chat: Chat, arguments: str) -> None:
    await chat.services.jobs.schedule(chat.memory.id, HAS_PRIVATE, chat.now)
    wanted = {"on": True, "off": False}.get(arguments.lower(), not (await chat.conversation()).private)
    is_private, erased = await _start(chat, private=wanted, afresh=False)
    if not is_private:
        off = _("Private mode is off, and what was said in it is erased from my memory.")
        stays = _("The messages stay in this Telegram chat until you delete them.")
        return await chat.say(" ".join([off, stays, *unfinished(erased)]))
    text = _(
        "Private mode is on. I use none of my memories, and will not remember what you say now. "
        "Send /private again to end it: I then erase this private conversation. "
        "Until then the bot's owner can read it, and the AI provider still sees it."
    )
    await chat.say(f"{text} {_('It holds in this topic only.')}" if chat.incoming.address.topic else text)


async def clear_private(memory: Memory, services: Services) -> None:
    """Erase the private turns at a restart. The mode stays on, so that nobody speaks on unawares."""
    if not (threads := [each.thread for each in await memory.conversations.all() if each.private]):
        await services.jobs.cancel(memory.id, HAS_PRIVATE)
    for thread in threads:
        await Eraser(services).erase(memory, PrivateTalk(thread, stay_private=True))


async def _start(chat: Chat, *, private: bool, afresh: bool) -> tuple[bool, Erased]:
    """Start a conversation, and return whether it is private. A replay changes nothing."""
    eraser = Eraser(chat.services)
    memory, origin, was_private = chat.memory, chat.incoming.origin, (await chat.conversation()).private
    if await memory.has_done(origin):
        return was_private, await eraser.scrub(memory)
    if afresh or private != was_private:
        if was_private:
            return private, await eraser.erase(memory, PrivateTalk(chat.thread, stay_private=private), origin)
        async with memory.transaction(origin=origin):
            await memory.conversations.start(chat.thread, private=private)
    return private, Erased()


async def _clear_all(services: Services, alone: bool) -> None:
    if not alone:  # while another replica runs, the bot as a whole has not restarted, and private conversations go on
        return
    for memory_id in await services.jobs.holders(HAS_PRIVATE):
        try:
            async with services.memories.open(memory_id) as memory:
                await clear_private(memory, services)
        except StorageError as error:
            log.error("A private conversation could not be erased", exc_info=error)


FEATURE = Feature(
    commands=[
        Command("new", new, N_("Start afresh; the memory stays"), in_menu=True),
        Command("private", private, N_("Talk without being remembered"), Who.PRIVATE_CHAT, in_menu=True),
    ],
    on_start=_clear_all,
)
