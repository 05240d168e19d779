"""Telegram as the conversation's channel: serving batches, speaking first, and the command menu."""

from collections.abc import Sequence
from contextlib import suppress

from aiogram.methods import SetMyCommands
from aiogram.types import BotCommand, User

from bot.app import App
from bot.channels.telegram.membership import ask_membership
from bot.channels.telegram.screen import TelegramScreen
from bot.channels.telegram.sender import RefusedError, Sender
from bot.chat.context import Batch
from bot.chat.dispatch import serve
from bot.common.erasure.confirmation import CONFIRM, open_proposal
from bot.locales import LANGUAGES, _, use_language
from bot.queue.incoming import Address, Incoming, is_chat, is_person
from bot.queue.lanes import Ticket
from bot.screen import Membership, Notice
from memory import MAIN_THREAD, StorageError


class TelegramChannel:
    def __init__(self, app: App, sender: Sender, me: User) -> None:
        self._app = app
        self._sender = sender
        self._me = me

    async def serve(self, messages: Sequence[Incoming], ticket: Ticket) -> None:
        await serve(Batch(self._app, self._screen(messages[-1]), messages, ticket))

    async def give_up(self, incoming: Incoming) -> None:
        with use_language(incoming.person.language), suppress(RefusedError):
            text = _("Something went wrong on my side, and I could not handle that. Please tell the bot's owner.")
            await self._screen(incoming).show(Notice(text))

    async def is_stale(self, incoming: Incoming) -> bool:
        """A confirmed erasure ends the answer that is under way; a button that is out of date must not."""
        if incoming.command != CONFIRM:
            return False
        with suppress(StorageError):
            async with self._app.memories.open(incoming.memory) as memory:
                return not await open_proposal(memory, incoming.person.id, incoming.text)
        return True

    async def reach(self, memory_id: str, thread: str = MAIN_THREAD) -> TelegramScreen | None:
        if not (is_chat(memory_id) and await self._app.access.allows(memory_id)):
            return None
        group = None if is_person(memory_id) else await self._app.groups.of_memory(memory_id)
        chat = group.chat if group else int(memory_id)
        return TelegramScreen(self._sender, Address.of_thread(chat, thread), memory_id)

    async def membership(self, chat: int, person: int) -> Membership:
        return await ask_membership(self._sender, chat, person)

    def invitation_link(self, secret: str) -> str:
        return f"https://t.me/{self._me.username}?start={secret}"

    async def publish_menu(self) -> None:
        for code in LANGUAGES:
            with use_language(code), suppress(RefusedError):
                menu = [
                    BotCommand(command=name, description=_(it.summary))
                    for name, it in self._app.features.commands.items()
                    if it.in_menu
                ]
                method = SetMyCommands(commands=menu, language_code=None if code == "en" else code)
                await self._sender.retry_until_sent(0, method, paced=False)

    def _screen(self, incoming: Incoming) -> TelegramScreen:
        return TelegramScreen(self._sender, incoming.address, incoming.memory, incoming)
