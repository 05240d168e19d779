"""What one answer has had from the web, so that it can name its sources."""

from dataclasses import dataclass, field

from bot.chat.formatting import shorten
from memory import Document

TITLE_CHARS = 100
_NO_MARKUP = str.maketrans("[]<>\\`*_~$", "()‹›      ")


@dataclass
class Citations:
    """The searches made and the pages opened for one answer. Addresses are as `web_address` spells them."""

    searches: int = 0
    results: dict[str, str] = field(default_factory=dict)  # titles, by address
    pages: dict[str, Document | None] = field(default_factory=dict)  # None if it could not be read

    def missing_from(self, answer: str) -> dict[str, str]:
        """Titles by address, for an answer that names none itself: the pages that it read, or else the results."""
        if any(address.rstrip("/") in answer for address in (*self.pages, *self.results)):
            return {}
        read = {address: page.title for address, page in self.pages.items() if page}
        titles = (read or self.results).items()
        return {address: shorten(title.translate(_NO_MARKUP), TITLE_CHARS) for address, title in titles}
