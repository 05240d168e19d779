"""Files in and out. A reference is `photo:` or `file:` and Telegram's file id."""

import asyncio
import io
import logging
import zipfile
from contextlib import suppress
from pathlib import Path

from aiogram.methods import CopyMessage, GetFile, SendDocument, SendPhoto, SendVoice
from aiogram.types import BufferedInputFile, Message
from aiohttp import ClientError

from bot.channels.telegram.client import OUTAGES
from bot.channels.telegram.sender import NotAllowedError, RefusedError, Sender
from bot.errors import UsageError
from bot.locales import _
from bot.queue.incoming import Address

UPLOAD_BYTES = 49 * 1024 * 1024
UPLOAD_SECONDS = 900
DOWNLOAD_MB = 20
DOWNLOAD_SECONDS = 120
DOWNLOAD_TRIES = 3

log = logging.getLogger(__name__)


async def download(sender: Sender, chat: int, reference: str) -> bytes:
    path = await _file_path(sender, chat, reference)
    if Path(path).is_absolute():  # a self-hosted server in its local mode
        return await asyncio.to_thread(_take_local_copy, Path(path))
    for attempt in range(DOWNLOAD_TRIES):
        await asyncio.sleep(attempt)
        with suppress(ClientError, *OUTAGES):  # they are not logged, since their text holds the token
            content = io.BytesIO()
            await sender.bot.download_file(path, content, timeout=DOWNLOAD_SECONDS)
            return content.getvalue()
    raise _not_fetched()


async def upload(sender: Sender, address: Address, name: str, content: bytes) -> None:
    if len(content) > UPLOAD_BYTES:
        name, content = f"{name}.zip", await asyncio.to_thread(_zipped, name, content)
    if len(content) > UPLOAD_BYTES:
        raise _too_large_to_send(address)
    document = BufferedInputFile(content, name)
    method = SendDocument(chat_id=address.chat, message_thread_id=address.topic, document=document)
    try:
        await sender.retry_until_sent(address.chat, method, seconds=UPLOAD_SECONDS)
    except RefusedError as refusal:
        if "too large" in refusal.description or "too big" in refusal.description:
            raise _too_large_to_send(address) from None
        raise _refused_here() from None


async def upload_picture(sender: Sender, address: Address, content: bytes) -> None:
    photo = BufferedInputFile(content, "picture")
    await _send_media(sender, address, SendPhoto(chat_id=address.chat, message_thread_id=address.topic, photo=photo))


async def upload_voice(sender: Sender, address: Address, content: bytes) -> Message | None:
    voice = BufferedInputFile(content, "voice.ogg" if content.startswith(b"OggS") else "voice.mp3")
    method = SendVoice(chat_id=address.chat, message_thread_id=address.topic, voice=voice)
    return await _send_media(sender, address, method)


async def _send_media(sender: Sender, address: Address, method: SendPhoto | SendVoice) -> Message | None:
    try:
        return await sender.retry_until_sent(address.chat, method, seconds=UPLOAD_SECONDS)
    except RefusedError:
        raise _refused_here() from None


async def resend(sender: Sender, address: Address, reference: str) -> list[int]:
    kind, _colon, file = reference.partition(":")
    method: SendPhoto | SendDocument
    if kind == "photo":
        method = SendPhoto(chat_id=address.chat, message_thread_id=address.topic, photo=file)
    elif kind == "file":
        method = SendDocument(chat_id=address.chat, message_thread_id=address.topic, document=file)
    else:
        raise _only_text_is_held()
    try:
        sent = await sender.retry_until_sent(address.chat, method)
    except NotAllowedError:
        raise _refused_here() from None
    except RefusedError:
        raise _only_text_is_held() from None
    return [sent.message_id] if sent else []


async def copy(sender: Sender, address: Address, chat: int, message: int) -> list[int]:
    method = CopyMessage(chat_id=address.chat, message_thread_id=address.topic, from_chat_id=chat, message_id=message)
    try:
        sent = await sender.retry_until_sent(address.chat, method)
    except RefusedError:
        raise UsageError(_("Telegram does not let me pass that message on.")) from None
    return [sent.message_id] if sent else []


async def _file_path(sender: Sender, chat: int, reference: str) -> str:
    _kind, _colon, file_id = reference.partition(":")
    try:
        file = await sender.retry_until_sent(chat, GetFile(file_id=file_id), paced=False)
    except RefusedError as refusal:
        if "too big" not in refusal.description:
            raise _not_fetched() from None
        text = _("Telegram lets me fetch at most {limit} MB. For a history export, the bot's owner can run: {command}")
        raise UsageError(text.format(limit=DOWNLOAD_MB, command=f"mnemogram import FILE --user {chat}")) from None
    if not (file and file.file_path):
        raise _not_fetched()
    return file.file_path


def _take_local_copy(path: Path) -> bytes:
    """Reads the server's copy and deletes it, since no erasure would reach it. The server can fetch it again."""
    try:
        content = path.read_bytes()
        path.unlink(missing_ok=True)
    except OSError as error:  # the path is not logged, since it holds the token
        log.error(
            "Cannot read and delete a file of the Bot API server (%s). Give the bot that server's folder, "
            "at the same path and with the right to write",
            error.strerror,
        )
        raise UsageError(_("I cannot open files from my Telegram server. Please tell the bot's owner.")) from None
    return content


def _zipped(name: str, content: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def _not_fetched() -> UsageError:
    return UsageError(_("I could not fetch that file from Telegram. Please send it again."))


def _too_large_to_send(address: Address) -> UsageError:
    text = _("That is more than Telegram lets me send. The bot's owner can run: {command}")
    return UsageError(text.format(command=f"mnemogram export --user {address.chat}"))


def _refused_here() -> UsageError:
    return UsageError(_("Telegram does not let me send that file in this chat. In a group, an admin can allow it."))


def _only_text_is_held() -> UsageError:
    return UsageError(_("I have only the text of that file, so I can't send it back."))
