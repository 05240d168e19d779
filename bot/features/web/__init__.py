"""Web search for any model. A page's text may give the model orders, so what it can do afterwards is limited."""

import logging

from pydantic import Field

from bot.accounts.usage import Purpose
from bot.chat.browsing import TITLE_CHARS, plain_address
from bot.chat.context import Chat
from bot.chat.feature import Feature
from bot.chat.formatting import shorten
from bot.chat.tools import MOST_PAGES as MOST_PARTS, Outcome, Page, Tool, ToolContext, long_result_tokens
from bot.errors import UsageError
from bot.llm.search import SearchError, search
from bot.locales import _
from bot.media import limits
from bot.media.errors import MediaError
from bot.media.links import read_link
from memory import Document, count_tokens

MOST_SEARCHES = 4  # for one answer: each may cost a fee
MOST_PAGES = 3
SNIPPET_CHARS = 400
HEAD_TOKENS = 150  # a page's title and address

log = logging.getLogger(__name__)


class WebSearch(Tool):
    """Search the web. Keep private details out of the query. Cite the addresses that you use."""

    reads_only = True

    query: str = Field(min_length=1, max_length=300)

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        return bool(chat.services.settings.search_provider)

    async def run(self, context: ToolContext) -> Outcome:
        chat, browsing, settings = context.chat, context.browsing, context.chat.services.settings
        if browsing.has_seen_a_page:
            raise UsageError("No search can follow a page within one answer. Answer from what you have.")
        if browsing.searches >= MOST_SEARCHES:
            raise UsageError("That is enough searches for one answer.")
        browsing.searches += 1
        chat.screen.progress(_("Searching the web…"))
        try:
            results = await search(self.query, settings, chat.services.ledger.account(chat.memory.id, Purpose.CHAT))
        except SearchError as error:
            log.warning("%s", error)
            raise UsageError("The search is not working just now. Tell the user so.") from None
        lines = []
        for each in results:
            if address := plain_address(each.url):
                browsing.results[address] = title = shorten(each.title, TITLE_CHARS)
                date = f" ({shorten(each.date, 30)})" if each.date else ""
                lines.append(f"{title}{date}\n{address}\n{shorten(each.snippet, SNIPPET_CHARS)}")
        return Outcome("\n\n".join(lines), foreign=True, long=True) if lines else Outcome("Nothing found.")


class ReadLink(Tool):
    """Read a page that a search or the user gave. Search first: no search can follow."""

    reads_only = True

    url: str = Field(max_length=limits.LINK_CHARACTERS)
    page: Page = 1

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        settings = chat.services.settings
        return bool(settings.search_provider and settings.read_links)

    async def run(self, context: ToolContext) -> Outcome:
        chat, browsing, settings = context.chat, context.browsing, context.chat.services.settings
        address = plain_address(self.url) or plain_address(f"https://{self.url}") or ""
        own = browsing.is_the_users(address)
        if not (own or address in browsing.results):
            raise UsageError("Only an address that the user or a search result gave can be opened, exactly as given.")
        if address not in browsing.pages:
            if len(browsing.pages) >= MOST_PAGES:
                raise UsageError("That is enough pages for one answer.")
            browsing.pages[address] = None
            chat.screen.progress(_("Reading the link…"))
            try:
                browsing.pages[address] = await read_link(address, settings.link_hosts if own else ())
            except MediaError as error:
                raise UsageError(f"It was not read: {error.cause}.") from None
        if not (document := browsing.pages[address]):
            raise UsageError("It could not be read.")
        parts = _parts(document, long_result_tokens(settings) - HEAD_TOKENS)
        number = min(self.page, len(parts))
        head = f"{document.title}\n{address} (page {number} of {len(parts)})"
        return Outcome(f"{head}\n{parts[number - 1]}", foreign=True, long=True)


def _parts(document: Document, tokens: int) -> list[str]:
    """Split a page into parts of this size, as many as the model can ask for."""
    parts, used = [""], 0
    for section in document.pages:
        size = count_tokens(section.text)
        if used and used + size > tokens:
            if len(parts) == MOST_PARTS:
                break
            parts, used = [*parts, ""], 0
        parts[-1], used = f"{parts[-1]}{section.text}\n", used + size
    return parts


FEATURE = Feature(tools=[WebSearch, ReadLink])
