"""What a chat shows while the bot works: typing, the progress of long work, then the answer as it grows."""

import asyncio
import secrets
import time
from contextlib import suppress

from aiogram.methods import DeleteMessage, EditMessageText, SendChatAction, SendMessage, SendMessageDraft
from aiogram.types import InlineKeyboardMarkup, LinkPreviewOptions, ReplyParameters

from bot.channels.telegram.rendering import Part, plain, render
from bot.channels.telegram.sender import ATTEMPT_SECONDS, RefusedError, Sender
from bot.queue.incoming import Address

TICK = 0.2
DRAFT_GAP = 1.0  # drafts and typing share 40 calls in 30 s
EDIT_GAP = 3.5  # fast edits earn a long flood ban
PROGRESS_AFTER = 2.0  # quicker work is not worth a message
TYPING_LASTS = 4.5
DRAFT_LASTS = 20  # Telegram drops a draft after 30 s
SHUTDOWN_SECONDS = 1
NEVER = float("-inf")

NO_PREVIEW = LinkPreviewOptions(is_disabled=True)  # a preview would make Telegram fetch an address that a model wrote


class Activity:
    def __init__(self, sender: Sender, address: Address, reply_to: ReplyParameters | None) -> None:
        self._sender = sender
        self._address = address
        self._preview = _EditedMessage(sender, address, reply_to)  # where drafts do not work
        self._progress = _EditedMessage(sender, address, reply_to, quiet=True)
        self._progress_due = time.monotonic() + PROGRESS_AFTER
        self._drafting = not address.is_group
        self._draft_id = 1 + secrets.randbelow(2**30)
        self._shown = ""
        self._shown_at = NEVER
        self._typed_at = NEVER
        self._ended = asyncio.Event()
        self._woken = asyncio.Event()  # by what must not wait for the next tick
        self._task = asyncio.create_task(self._run())
        self._markdown = ""
        self.status = ""
        self.progress = ""

    def write(self, markdown: str) -> None:
        """Take the answer so far. Its first words are shown at once."""
        if markdown == self._markdown:
            return
        if not self._markdown:
            self._woken.set()
        self._markdown, self.status, self.progress = markdown, "", ""

    async def hand_over(self) -> int | None:
        """Ends the activity. Returns the message that stood in for a draft, if any, for the answer to replace."""
        await self._end()
        message, self._preview.id = self._preview.id, None
        return message

    async def close(self) -> None:
        """Ends the activity, and deletes what it left in the chat. A bot that is stopping has little time for that."""
        stopping = (task := asyncio.current_task()) and task.cancelling()
        with suppress(TimeoutError):
            async with asyncio.timeout(SHUTDOWN_SECONDS if stopping else None):
                await self._end()
                await self._progress.delete()
                await self._preview.delete()

    async def _end(self) -> None:
        """Waits for a call that is under way: a late draft would linger under the answer."""
        self._ended.set()
        self._woken.set()
        try:
            await asyncio.wait([self._task], timeout=ATTEMPT_SECONDS + 1)
        finally:
            self._task.cancel()

    async def _run(self) -> None:
        await _wait_a_tick(unless=self._ended)  # an answer that comes at once needs no sign of work
        while not self._ended.is_set():
            self._woken.clear()
            await self._show_progress()
            text = "\n\n".join(filter(None, [self._markdown, self.status]))
            if text and self._preview_is_due(text) and self._sender.pacer.take_spare_slot():
                await self._show(text)
            elif self._typing_is_due():
                await self._type()
            await _wait_a_tick(unless=self._woken)

    def _preview_is_due(self, text: str) -> bool:
        waited = time.monotonic() - self._shown_at
        if text != self._shown:
            return waited >= (DRAFT_GAP if self._drafting else EDIT_GAP)
        return self._drafting and waited >= DRAFT_LASTS

    def _typing_is_due(self) -> bool:
        draft_is_showing = self._drafting and self._shown
        return not draft_is_showing and time.monotonic() - self._typed_at >= TYPING_LASTS

    async def _show_progress(self) -> None:
        """In a message, because a draft keeps people on Android from typing."""
        if not self.progress:
            await self._progress.delete()
        elif time.monotonic() >= self._progress_due:
            self._progress_due = time.monotonic() + EDIT_GAP
            with suppress(RefusedError):
                await self._progress.show(plain(self.progress)[0])

    async def _type(self) -> None:
        self._typed_at = time.monotonic()
        chat, topic = self._address.chat, self._address.topic
        with suppress(RefusedError):
            await self._sender.try_once(chat, SendChatAction(chat_id=chat, action="typing", message_thread_id=topic))

    async def _show(self, markdown: str) -> None:
        self._shown, self._shown_at = markdown, time.monotonic()
        parts = await asyncio.to_thread(render, markdown)
        if not parts:
            return
        if self._drafting:
            try:
                await self._draft(parts[-1])
            except RefusedError:  # an edited message takes over at the next tick
                self._drafting = False
                self._shown, self._shown_at = "", NEVER
        else:
            with suppress(RefusedError):
                await self._preview.show(parts[0])

    async def _draft(self, part: Part) -> None:
        draft = SendMessageDraft(
            chat_id=self._address.chat,
            message_thread_id=self._address.topic,
            draft_id=self._draft_id,
            text=part.text,
            entities=list(part.entities),
            can_stop=True,
        )
        await self._sender.try_once(self._address.chat, draft)


async def _wait_a_tick(unless: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(TICK):
            await unless.wait()


class _EditedMessage:
    """One message that is sent, changed and deleted. A change that does not get through is dropped."""

    def __init__(
        self, sender: Sender, address: Address, reply_to: ReplyParameters | None, *, quiet: bool = False
    ) -> None:
        self._sender = sender
        self._address = address
        self._reply_to = reply_to
        self._quiet = quiet
        self._shown: Part | None = None
        self.id: int | None = None

    async def show(self, part: Part) -> None:
        chat = self._address.chat
        if not self.id:
            method = send_method(self._address, part, self._reply_to, quiet=self._quiet)
            if sent := await self._sender.try_once(chat, method):
                self.id, self._shown = sent.message_id, part
        elif part != self._shown:
            edited = await self._sender.try_once(chat, edit_method(chat, self.id, part))
            if edited:
                self._shown = part

    async def delete(self) -> None:
        if self.id:
            chat = self._address.chat
            with suppress(RefusedError):  # someone has deleted it already
                await self._sender.retry_until_sent(chat, DeleteMessage(chat_id=chat, message_id=self.id), paced=False)
            self.id = None


def send_method(
    address: Address,
    part: Part,
    reply_to: ReplyParameters | None,
    buttons: InlineKeyboardMarkup | None = None,
    *,
    quiet: bool,
) -> SendMessage:
    return SendMessage(
        chat_id=address.chat,
        message_thread_id=address.topic,
        text=part.text,
        entities=list(part.entities),
        reply_parameters=reply_to,
        reply_markup=buttons,
        disable_notification=quiet,
        link_preview_options=NO_PREVIEW,
    )


def edit_method(chat: int, message: int, part: Part, buttons: InlineKeyboardMarkup | None = None) -> EditMessageText:
    return EditMessageText(
        chat_id=chat,
        message_id=message,
        text=part.text,
        entities=list(part.entities),
        reply_markup=buttons,
        link_preview_options=NO_PREVIEW,
    )
