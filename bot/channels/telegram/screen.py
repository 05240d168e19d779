"""One Telegram chat, as the conversation sees it."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from aiogram.methods import (
    EditMessageReplyMarkup,
    SendMessage,
    SetMessageReaction,
    TelegramMethod,
)
from aiogram.types import (
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    Message,
    MessageEntity,
    ReactionTypeEmoji,
    ReplyParameters,
)

from bot.channels.telegram import files
from bot.channels.telegram.activity import Activity, edit_method, send_method
from bot.channels.telegram.client import GetRawAdministrators
from bot.channels.telegram.rendering import Part, plain, render
from bot.channels.telegram.sender import NotAllowedError, RefusedError, Sender
from bot.channels.telegram.updates import origin_of
from bot.locales import _
from bot.queue.incoming import Address, Incoming
from bot.screen import Notice

T = TypeVar("T")


class TelegramScreen:
    def __init__(self, sender: Sender, address: Address, owner: str, incoming: Incoming | None = None) -> None:
        """`owner` is the memory that the buttons are for. `incoming` is what is being answered, if anything."""
        self._sender = sender
        self._address = address
        self._chat = address.chat
        self._owner = owner
        self._asker = incoming.person.id if incoming else None
        self._asker_was_told = False
        self._message = incoming.message if incoming else None
        self._pressed = self._message if incoming and incoming.pressed else None
        self._reply_to = None
        if address.is_group and self._message and not self._pressed:  # there it must be clear who is answered
            self._reply_to = ReplyParameters(message_id=self._message)
        self._activity: Activity | None = None
        self._sent: list[str] = []

    async def show(self, notice: Notice) -> list[int]:
        parts = [_with_bold_headings(part, notice.headings) for part in plain(notice.text)]
        keys = [
            [InlineKeyboardButton(text=each.label, callback_data=f"{self._owner}|{each.action}") for each in row]
            for row in notice.buttons
        ]
        keyboard = InlineKeyboardMarkup(inline_keyboard=keys) if keys else None
        return await self._deliver(parts, self._pressed if notice.in_place else None, keyboard, quiet=notice.quiet)

    async def answer(self, markdown: str) -> None:
        parts = await asyncio.to_thread(render, markdown)
        activity, self._activity = self._activity, None
        await self._deliver(parts, await activity.hand_over() if activity else None)

    def take_sent(self) -> list[str]:
        sent, self._sent = self._sent, []
        return sent

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        if self._activity:
            yield
            return
        activity = self._activity = Activity(self._sender, self._address, self._reply_to)
        try:
            yield
        finally:
            self._activity = None
            await activity.close()

    def preview(self, markdown: str) -> None:
        if self._activity:
            self._activity.write(markdown)

    def status(self, text: str) -> None:
        if self._activity:
            self._activity.status, self._activity.progress = text, ""

    def progress(self, text: str) -> None:
        if self._activity:
            self._activity.progress = text

    async def acknowledge(self) -> None:
        if self._message:
            mark = [ReactionTypeEmoji(emoji="👌")]
            await self._try_once(SetMessageReaction(chat_id=self._chat, message_id=self._message, reaction=[*mark]))

    async def retire_buttons(self) -> None:
        if self._pressed:
            await self._try_once(EditMessageReplyMarkup(chat_id=self._chat, message_id=self._pressed))

    async def send_file(self, name: str, content: bytes) -> None:
        await files.upload(self._sender, self._address, name, content)

    async def send_picture(self, content: bytes) -> None:
        await files.upload_picture(self._sender, self._address, content)

    async def send_voice(self, content: bytes) -> None:
        if sent := await files.upload_voice(self._sender, self._address, content):
            self._sent.append(origin_of(sent, self._sender.bot.id))

    async def resend(self, file: str) -> list[int]:
        return await files.resend(self._sender, self._address, file)

    async def copy(self, chat: int, message: int) -> list[int]:
        return await files.copy(self._sender, self._address, chat, message)

    async def download(self, file: str) -> bytes:
        return await files.download(self._sender, self._chat, file)

    async def is_admin(self, person: int) -> bool:
        if person == self._chat:  # their own chat, or an admin who writes as the group
            return True
        try:  # getChatMember is only sure to work when the bot is an admin itself
            method = GetRawAdministrators(chat_id=self._chat)
            admins = await self._sender.retry_until_sent(self._chat, method, paced=False)
        except RefusedError:
            return False
        return any(admin["user"]["id"] == person for admin in admins or ())

    async def _deliver(
        self,
        parts: Sequence[Part],
        replacing: int | None,
        keyboard: InlineKeyboardMarkup | None = None,
        *,
        quiet: bool = False,
    ) -> list[int]:
        """Sends the parts, the first in place of the message `replacing`, and returns their ids."""
        delivered = []
        for position, part in enumerate(parts):
            is_first, is_last = position == 0, position == len(parts) - 1
            buttons = keyboard if is_last else None
            if is_first and replacing and await self._replace(replacing, part, buttons):
                delivered.append(replacing)
                continue
            method = send_method(self._address, part, self._reply_to if is_first else None, buttons, quiet=quiet)
            try:
                sent = await self._send(method)
            except NotAllowedError:
                await self._tell_asker_in_private()
                break
            if sent:
                delivered.append(sent.message_id)
                self._sent.append(origin_of(sent, self._sender.bot.id))
        return delivered

    async def _send(self, method: SendMessage) -> Message | None:
        """A reminder for a closed topic goes to the General one, or it would be lost. An answer does not."""
        try:
            return await self._sender.retry_until_sent(self._chat, method)
        except NotAllowedError as refusal:
            if self._asker or "topic_closed" not in refusal.description:
                raise
        return await self._sender.retry_until_sent(self._chat, method.model_copy(update={"message_thread_id": None}))

    async def _tell_asker_in_private(self) -> None:
        """Says why a group got no answer. It arrives only if they have ever written to the bot in private."""
        if self._address.is_group and self._asker and self._asker > 0 and not self._asker_was_told:
            self._asker_was_told = True
            text = _("I could not answer you in the group: the topic is closed, or I may not write there.")
            with suppress(RefusedError):
                await self._sender.retry_until_sent(self._asker, SendMessage(chat_id=self._asker, text=text))

    async def _replace(self, message: int, part: Part, buttons: InlineKeyboardMarkup | None) -> bool:
        """Returns False if the message is too old to edit, or was deleted."""
        try:
            edited = await self._sender.retry_until_sent(self._chat, edit_method(self._chat, message, part, buttons))
        except RefusedError:
            return False
        if isinstance(edited, Message):
            self._sent.append(origin_of(edited, self._sender.bot.id))
        return True

    async def _try_once(self, method: TelegramMethod[T]) -> None:
        with suppress(RefusedError):
            await self._sender.try_once(self._chat, method)


def _with_bold_headings(part: Part, headings: frozenset[str]) -> Part:
    entities, offset = [], 0
    for line in part.text.split("\n"):
        length = len(line.encode("utf-16-le")) // 2
        if line and line in headings:
            entities.append(MessageEntity(type="bold", offset=offset, length=length))
        offset += length + 1
    return Part(part.text, tuple(entities))
