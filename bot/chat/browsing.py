"""What one answer has read on the web. A page may give the model orders, so this limits what it can do afterwards."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from bot.chat.formatting import shorten
from bot.media import limits
from bot.media.addresses import web_address
from bot.media.errors import MediaError
from bot.media.links import find_links
from memory import Document, Kind, Memory, Role, Turn

TITLE_CHARS = 100
_NO_MARKUP = str.maketrans("[]<>\\`*_~$", "()‹›      ")


@dataclass
class Browsing:
    """What one answer has had from the web. Addresses are as `web_address` spells them."""

    said: Sequence[Turn]  # where the user's own links stand
    came_with_a_page: bool  # the message had a link, whose text is in the prompt
    searches: int = 0
    results: dict[str, str] = field(default_factory=dict)  # titles, by address
    pages: dict[str, Document | None] = field(default_factory=dict)  # None if it could not be read

    @classmethod
    async def start(cls, memory: Memory, said: Sequence[Turn], asked: Sequence[Turn]) -> "Browsing":
        files = {file for turn in asked for file in turn.files}
        sent = [each for each in await memory.documents.all() if each.reference in files] if files else []
        return cls(said, any(plain_address(each.source or "") for each in sent))

    @property
    def has_read(self) -> bool:
        """Whether a tool has brought anything from the web."""
        return bool(self.results or self.pages)

    @property
    def has_seen_a_page(self) -> bool:
        return self.came_with_a_page or any(self.pages.values())

    def is_the_users(self, address: str) -> bool:
        own = (turn for turn in self.said if turn.role is Role.USER and turn.kind in (Kind.OWN, Kind.EDIT))
        return any(plain_address(link) == address for turn in own for link in find_links(turn.split_photo()[0]))

    def sources(self, answer: str) -> dict[str, str]:
        """Titles by address, for an answer that names none itself: the pages that it read, or else the results."""
        if any(address.rstrip("/") in answer for address in (*self.pages, *self.results)):
            return {}
        read = {address: page.title for address, page in self.pages.items() if page}
        titles = (read or self.results).items()
        return {address: shorten(title.translate(_NO_MARKUP), TITLE_CHARS) for address, title in titles}


def plain_address(link: str) -> str | None:
    with suppress(MediaError):
        return str(web_address(link)) if len(link) <= limits.LINK_CHARACTERS else None
    return None
