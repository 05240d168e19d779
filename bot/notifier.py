"""Writing first, to a memory's person or to the admins."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime

from bot.accounts.access import Access, Member
from bot.locales import use_language
from bot.queue.incoming import is_chat, is_person
from bot.screen import Channel, Screen
from memory import MAIN_THREAD, Kind, Memories, Memory, Role, State, StorageError, Turn

IN_TERMINAL = "-in-terminal"


@dataclass
class Notifier:
    access: Access
    memories: Memories
    channel: Channel | None = None  # set by whichever runs

    @staticmethod
    def job_name(name: str, memory_id: str) -> str:
        """Return the name under which to schedule a job that writes to this person, so that their channel runs it."""
        return name if is_chat(memory_id) else name + IN_TERMINAL

    @asynccontextmanager
    async def reach(self, memory: Memory, thread: str = MAIN_THREAD) -> AsyncIterator[Screen | None]:
        """Yield the person's screen, or None if they cannot be reached. Inside, texts are in their language."""
        screen = await self.channel.reach(memory.id, thread) if self.channel else None
        with use_language(await self._language(memory)):
            yield screen

    async def admins(self) -> AsyncIterator[tuple[Member, Screen]]:
        for admin in await self.access.admins():
            if self.channel and (screen := await self.channel.reach(str(admin.id))):
                with suppress(StorageError):  # an admin whose own memory is damaged must still be told
                    async with self.memories.open(str(admin.id)) as memory:
                        admin = replace(admin, language=await self._language(memory))
                yield admin, screen

    async def _language(self, memory: Memory) -> str | None:
        """The one chosen in the settings, or else that of the person's Telegram."""
        chosen = (await memory.state.preferences()).language
        return chosen or ((await self.access.member(int(memory.id))).language if is_person(memory.id) else None)


def unprompted_turn(text: str, at: datetime, sender: str | None = None) -> Turn:
    """Make the turn for what the bot wrote first. It answers no message, and nothing is learned from it."""
    return Turn(role=Role.ASSISTANT, kind=Kind.REMINDER, state=State.DONE, sender=sender, text=text, at=at)
