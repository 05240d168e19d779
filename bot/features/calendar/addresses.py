"""Keeps a feed's address out of stored turns and prompts, however it was sent."""

import re
from collections.abc import Sequence

from bot.chat.attachments import too_many_links
from bot.chat.context import Chat
from bot.errors import UsageError
from bot.features.calendar.feeds import subscribe
from bot.media import limits
from bot.media.calendars import HIDDEN_ADDRESS
from bot.queue.incoming import Incoming
from memory import Calendar, InputError

_REST = r"""[^\s<>"«»“”`]*[^\s<>"«»“”`.,;:!?)']"""
_FEED = re.compile(rf"webcals?://{_REST}|https?://[^\s/]+/[^\s?]*\.ics\b(?!\.\w)(?:[?/]{_REST})?", re.IGNORECASE)
_AFTER_COMMAND = re.compile(r"(/calendar(?:@\w+)?\s+)\S*/\S+", re.IGNORECASE)


async def take_out_addresses(chat: Chat, message: Incoming) -> Incoming:
    """Return the message without calendars' secret addresses, and subscribe to those that the person sent."""
    if message.command == "calendar" or message.relayed or "/" not in f"{message.text}{message.quote}":
        return message
    if not (message.command or message.forwarded_from):
        await _subscribe_to_all(chat, list(dict.fromkeys(_FEED.findall(message.text))), message.origin)
    feeds = await chat.memory.calendars.feeds()
    text = message.text
    if message.command:  # so that /forget and an address asks about that calendar
        for feed in feeds:
            text = _replaced(text, feed, feed.name)
    quote = message.quote and _hidden(message.quote, feeds)
    return message.model_copy(update={"text": _hidden(text, feeds), "quote": quote})


async def _subscribe_to_all(chat: Chat, addresses: Sequence[str], origin: str) -> None:
    for address in addresses[: limits.LINKS_PER_MESSAGE]:
        try:
            await subscribe(chat, address, origin)
        except (UsageError, InputError) as error:
            await chat.say(str(error))
    if len(addresses) > limits.LINKS_PER_MESSAGE:
        await chat.say(too_many_links())


def _hidden(text: str, feeds: Sequence[Calendar]) -> str:
    for feed in feeds:
        text = _replaced(text, feed, HIDDEN_ADDRESS)
    return _AFTER_COMMAND.sub(rf"\1{HIDDEN_ADDRESS}", _FEED.sub(HIDDEN_ADDRESS, text))


def _replaced(text: str, feed: Calendar, replacement: str) -> str:
    """Replace the feed's address in the text, under any scheme or none."""
    without_scheme = re.sub(r"^\w+://", "", feed.address or "")
    return re.sub(rf"([a-zA-Z]+://)?{re.escape(without_scheme)}", lambda _found: replacement, text)
