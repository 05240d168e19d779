"""A vCard file becomes contacts."""

from pydantic import BaseModel

from bot.media.causes import Cause
from bot.media.errors import MediaError
from bot.media.subprocesses import Parser, check_size, parse
from memory import Contact

_PARSER = Parser("bot.media.parsers.contacts:read")


class ContactsReading(BaseModel):
    contacts: list[Contact]
    unreadable: int  # cards that were left out


async def read_contacts(data: bytes) -> ContactsReading:
    """Raises MediaError."""
    check_size(data)
    reading = ContactsReading.model_validate_json(await parse(_PARSER, data))
    if not reading.contacts:
        raise MediaError(Cause.BROKEN)
    return reading
