"""The links in a message, and the documents that they lead to."""

import asyncio
import re
from collections.abc import Collection
from functools import cache

from linkify_it import LinkifyIt

from bot.media import limits
from bot.media.addresses import web_address
from bot.media.documents import Reading, as_title, origin_of
from bot.media.downloads import download
from bot.media.subprocesses import Parser, parse
from memory import Document

_PARSER = Parser("bot.media.parsers.web:read", seconds=limits.LINK_PARSE_SECONDS)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
# Quotation marks and CJK punctuation end a link, as a space does.
_WORD = re.compile(r"[^\s«»“”„<>。，、！？：；（）「」]+")
_START = re.compile(r"https?://", re.IGNORECASE)
_SCRIPTS = (".py", ".sh")  # also countries, but "main.py/test.py" is likelier to be two files


def find_links(text: str) -> list[str]:
    """The distinct web links outside `code`. A bare name, such as booking.com or main.py, is only a mention."""
    links: dict[str, None] = {}
    for word in _WORD.findall(_CODE.sub(" ", text)):
        if len(word) <= limits.LINK_CHARACTERS and (link := _link_in(word)):
            links[link] = None
    return list(links)


async def read_link(url: str, allowed_hosts: Collection[str]) -> Document:
    """Raises MediaError. The same address with the same text has the same origin, whatever its markup does."""
    address = web_address(url)
    page = await download(address, allowed_hosts)
    output = await parse(_PARSER, page.data, name=page.name, content_type=page.content_type)
    reading = await asyncio.to_thread(Reading.model_validate_json, output)
    return Document(
        title=as_title(reading.title) or as_title(page.name) or page.url.host or "page",
        origin=await asyncio.to_thread(origin_of, str(address).encode() + output),
        pages=reading.pages,
        source=str(address),
    )


def _link_in(word: str) -> str | None:
    if start := _START.search(word):
        word = word[start.start() :]  # Chinese puts no space before it
    elif "/" not in word and "www." not in word.lower():
        return None
    for match in _linkify().match(word) or ():
        if match.schema in ("http:", "https:"):
            return str(match.raw)
        host, slash, _ = match.raw.lower().partition("/")
        if not match.schema and (host.startswith("www.") or (slash and not host.endswith(_SCRIPTS))):
            return f"https://{match.raw}"
    return None


@cache
def _linkify() -> LinkifyIt:
    return LinkifyIt(options={"fuzzy_link": True, "fuzzy_email": False})
