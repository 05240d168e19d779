"""A batch of messages, and the chat in which it is being served."""

import asyncio
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from typing import Any

from babel import Locale

from bot.chat.foreign import ForeignText
from bot.chat.services import Services
from bot.queue.incoming import Incoming
from bot.queue.lanes import Ticket
from bot.screen import Button, Membership, Notice, Screen
from memory import Conversation, Memory, Preferences, Turn


@dataclass(frozen=True, slots=True)
class Batch:
    """The messages of one person that are answered together, as a channel hands them over."""

    services: Services
    screen: Screen
    messages: Sequence[Incoming]
    ticket: Ticket

    @property
    def last(self) -> Incoming:
        return self.messages[-1]


@dataclass(frozen=True, slots=True)
class LongResult:
    """A tool's result that did not fit. It is kept for the rest of the answer, since the tool must not run again."""

    pages: Sequence[str]
    source: str


@dataclass(slots=True, kw_only=True)
class Chat:
    """What a command, a button or a tool works with: this person's memory and screen, and the bot's services."""

    services: Services
    memory: Memory
    screen: Screen
    incoming: Incoming  # the batch's last
    ticket: Ticket
    preferences: Preferences
    pictures: dict[str, str] = field(default_factory=dict)  # fetched for this batch, by reference
    foreign: ForeignText = field(default_factory=ForeignText)  # what the answer has read that strangers wrote
    sent_to_model: set[str] = field(default_factory=set)  # the messages of the answer's requests so far
    long_results: list[LongResult] = field(default_factory=list)
    memberships: dict[int, Membership | None] = field(default_factory=dict)  # by group, so that a batch asks once
    silent: bool = False  # a person is answering, so the bot keeps its remarks to itself

    @property
    def now(self) -> datetime:
        return self.memory.clock()

    @property
    def today(self) -> date:
        """The day in the person's time zone."""
        return self.now.astimezone(self.zone).date()

    @property
    def thread(self) -> str:
        return self.incoming.address.thread

    @property
    def in_group(self) -> bool:
        return self.incoming.address.is_group

    @property
    def sender(self) -> str | None:
        """The id of the member who wrote, in a group. None in a private chat."""
        return str(self.incoming.person.id) if self.in_group else None

    @property
    def zone(self) -> tzinfo:
        return self.preferences.zone(self.memory.options.zone)

    @property
    def locale(self) -> Locale:
        return self.preferences.locale(self.memory.options.zone)

    async def prefer(self, **changes: str | bool | None) -> None:
        self.preferences = await self.memory.state.prefer(**changes)

    async def conversation(self) -> Conversation:
        return await self.memory.conversations.current(self.thread)

    async def unanswered(self) -> list[Turn]:
        messages, replies = await self.memory.conversations.last_exchange(self.thread)
        return [] if replies else messages

    async def is_admin(self) -> bool:
        """Whether the sender is in charge of this chat: it is their own, or they are an admin of the group."""
        return not self.in_group or await self.screen.is_admin(self.incoming.person.id)

    async def say(self, text: str, *buttons: Sequence[Button], in_place: bool = False, quiet: bool = False) -> None:
        """Send the bot's own words, with rows of buttons.

        `in_place` replaces the message whose button was pressed, and a `quiet` one makes no sound.
        """
        if not self.silent:
            rows = tuple(tuple(row) for row in buttons if row)
            await self.screen.show(Notice(text, rows, in_place=in_place, quiet=quiet))

    async def unless_stopped(self, work: Coroutine[object, object, object]) -> bool:
        """Do the work until it ends or the person stops it. Return whether it came to its end."""
        if self.ticket.stop.done():
            work.close()
            return False
        task = asyncio.create_task(work)
        try:
            either: list[asyncio.Future[Any]] = [task, self.ticket.stop]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            task.cancel()
            await asyncio.wait([task])
        if task.cancelled():
            return False
        task.result()
        return True
