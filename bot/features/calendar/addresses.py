"""Keeps a feed's address out of stored turns and prompts, however it was sent."""

import re
from collections.abc import Collection

from bot.chat.context import Chat
from bot.errors import UsageError
from bot.features.calendar.feeds import subscribe
from bot.media import limits
from bot.media.calendars import HIDDEN_ADDRESS
from bot.queue.incoming import Incoming
from memory import InputError

_REST = r"""[^\s<>"«»“”`]*[^\s<>"«»“”`.,;:!?)']"""
_FEED = re.compile(rf"webcals?://{_REST}|https?://[^\s?]+\.ics\b(?:[?/]{_REST})?", re.IGNORECASE)
_AFTER_COMMAND = re.compile(r"(/calendar(?:@\w+)?\s+)\S*[./]\S+", re.IGNORECASE)


async def take_out_addresses(chat: Chat, message: Incoming) -> Incoming:
    """A feed's address in the person's own message subscribes to it, as a link there is read."""
    if message.command or message.relayed or "/" not in f"{message.text}{message.quote}":
        return message
    pasted = [] if message.forwarded_from else list(dict.fromkeys(_FEED.findall(message.text)))
    for address in pasted[: limits.LINKS_PER_MESSAGE]:
        try:
            await subscribe(chat, address, message.origin)
        except (UsageError, InputError) as error:
            await chat.say(str(error))
    known = [feed.address for feed in await chat.memory.calendars.feeds() if feed.address]
    quote = message.quote and _hidden(message.quote, known)
    return message.model_copy(update={"text": _hidden(message.text, known), "quote": quote})


def _hidden(text: str, known: Collection[str]) -> str:
    text = _AFTER_COMMAND.sub(rf"\1{HIDDEN_ADDRESS}", _FEED.sub(HIDDEN_ADDRESS, text))
    for address in known:
        text = re.sub(rf"(\w+://)?{re.escape(address.split('://', 1)[-1])}", HIDDEN_ADDRESS, text)
    return text
