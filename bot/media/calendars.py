"""An iCalendar file or feed becomes events."""

import asyncio
from collections.abc import Collection
from datetime import date

from pydantic import BaseModel
from yarl import URL

from bot.media import limits
from bot.media.addresses import is_listed, web_address
from bot.media.causes import Cause
from bot.media.downloads import download
from bot.media.errors import MediaError
from bot.media.subprocesses import Parser, check_size, parse
from memory import CalendarEvent

_PARSER = Parser("bot.media.parsers.calendars:read")
HIDDEN_ADDRESS = "[a calendar's address]"


class CalendarReading(BaseModel):
    name: str
    events: list[CalendarEvent]
    replaces: list[tuple[str, str]]  # see `Calendars.add`
    count: int  # of events, where one that repeats is one
    cancelled: int
    unreadable: int  # events that were left out
    goes_on: bool  # some repeat beyond `until`
    until: date = date.max

    @property
    def known_until(self) -> date | None:
        return self.until if self.goes_on else None


async def read_calendar(data: bytes, today: date, years: int = limits.CALENDAR_FILE_YEARS) -> CalendarReading:
    """Raises MediaError. The span moves once a month, so a feed that has not changed gives the same events."""
    check_size(data)
    since, until = date(today.year - 1, today.month, 1), date(today.year + years, today.month, 1)
    output = await parse(_PARSER, data, since=since.isoformat(), until=until.isoformat())
    reading = await asyncio.to_thread(CalendarReading.model_validate_json, output)
    return reading.model_copy(update={"until": until})


async def read_feed(address: str, allowed_hosts: Collection[str], today: date) -> CalendarReading:
    """Raises MediaError, which never holds the address."""
    data = await _fetch(address, allowed_hosts)
    if not data:
        raise MediaError(Cause.NOT_A_CALENDAR)
    data = data.replace(address.encode(), HIDDEN_ADDRESS.encode())  # some feeds are named after it
    return await read_calendar(data, today, limits.CALENDAR_FEED_YEARS)


async def _fetch(address: str, allowed_hosts: Collection[str]) -> bytes:
    url = feed_url(address)
    try:
        return (await download(url, allowed_hosts)).data
    except MediaError as error:
        # webcal does not say whether there is TLS. The secret goes unencrypted only to the owner's own hosts.
        may_be_plain = address.lower().startswith("webcal:") and is_listed(url.host or "", allowed_hosts)
        if not (may_be_plain and error.cause in (Cause.BAD_CERTIFICATE, Cause.UNREACHABLE)):
            raise
    return (await download(url.with_scheme("http"), allowed_hosts)).data


def feed_url(address: str) -> URL:
    scheme, separator, rest = address.partition("://")
    if not separator:
        return web_address(f"https://{address}")
    return web_address(f"https://{rest}" if scheme.lower() in ("webcal", "webcals") else address)
