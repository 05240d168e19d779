"""Web search for any model. A page's text may give the model orders, so what it can do afterwards is limited."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from pydantic import Field

from bot.accounts.usage import Purpose
from bot.chat.citations import TITLE_CHARS
from bot.chat.context import Chat
from bot.chat.feature import Feature
from bot.chat.foreign import PAGE, SEARCH
from bot.chat.formatting import shorten
from bot.chat.tools import Outcome, Page, Tool, ToolContext, in_pages, long_result_tokens, one_page
from bot.errors import UsageError
from bot.llm.search import SearchError, search
from bot.locales import _
from bot.media import limits
from bot.media.addresses import web_address
from bot.media.errors import MediaError
from bot.media.links import find_links, read_link
from memory import Kind, Turn

MOST_SEARCHES = 4  # for one answer: each may cost a fee
MOST_OPENED = 3  # web pages, for one answer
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

    async def needs_tap(self, context: ToolContext) -> bool:
        foreign = context.chat.foreign
        if foreign.may_send(self.query, SEARCH):
            return False
        # A search for "the weather" may add the town from the profile, unless a stranger's text has just come in.
        return bool(foreign.just_read - {SEARCH}) or not foreign.is_mostly_own(self.query)

    async def describe(self, chat: Chat) -> str:
        return _("Search the web for: {query}").format(query=self.query)

    async def run(self, context: ToolContext) -> Outcome:
        chat, web, settings = context.chat, context.chat.foreign.citations, context.chat.services.settings
        if web.searches >= MOST_SEARCHES:
            raise UsageError("That is enough searches for one answer.")
        web.searches += 1
        chat.screen.progress(_("Searching the web…"))
        try:
            results = await search(self.query, settings, chat.services.ledger.account(chat.memory.id, Purpose.CHAT))
        except SearchError as error:
            log.warning("%s", error)
            raise UsageError("The search is not working just now. Tell the user so.") from None
        lines = []
        for each in results:
            if address := plain_address(each.url):
                web.results[address] = title = shorten(each.title, TITLE_CHARS)
                date = f" ({shorten(each.date, 30)})" if each.date else ""
                lines.append(f"{title}{date}\n{address}\n{shorten(each.snippet, SNIPPET_CHARS)}")
        return Outcome("\n\n".join(lines), source=SEARCH, long=True) if lines else Outcome("Nothing found.")


class ReadLink(Tool):
    """Read a page that a search or the user gave."""

    reads_only = True

    url: str = Field(max_length=limits.LINK_CHARACTERS)
    page: Page = 1

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        settings = chat.services.settings
        return bool(settings.search_provider and settings.read_links)

    @property
    def address(self) -> str:
        if address := plain_address(self.url) or plain_address(f"https://{self.url}"):
            return address
        raise UsageError("That is no web address.")

    async def needs_tap(self, context: ToolContext) -> bool:
        """Ask before opening an address that the model wrote itself, which could carry anything out."""
        web = context.chat.foreign.citations
        return not (self.address in web.results or self.address in web.pages or _wrote(context.window, self.address))

    async def describe(self, chat: Chat) -> str:
        return _("Open this address: {address}").format(address=self.address)

    async def run(self, context: ToolContext) -> Outcome:
        chat, web, settings = context.chat, context.chat.foreign.citations, context.chat.services.settings
        address = self.address
        own = _wrote(context.window, address)
        if address not in web.pages:
            if len(web.pages) >= MOST_OPENED:
                raise UsageError("That is enough pages for one answer.")
            web.pages[address] = None
            chat.screen.progress(_("Reading the link…"))
            try:
                web.pages[address] = await read_link(address, settings.link_hosts if own else ())
            except MediaError as error:
                raise UsageError(f"It was not read: {error.cause}.") from None
        if not (document := web.pages[address]):
            raise UsageError("It could not be read.")
        text = "\n".join(section.text for section in document.pages)
        pages = await in_pages(text, long_result_tokens(settings) - HEAD_TOKENS)
        page = one_page(pages, self.page, "read_link again")
        return Outcome(f"{document.title}\n{address}\n{page}", source=PAGE, long=True)


def plain_address(link: str) -> str | None:
    with suppress(MediaError):
        return str(web_address(link)) if len(link) <= limits.LINK_CHARACTERS else None
    return None


def _wrote(turns: Sequence[Turn], address: str) -> bool:
    """Whether the user wrote this address themselves."""
    own = (turn for turn in turns if turn.is_own_words and turn.kind is not Kind.REMINDER)
    return any(plain_address(link) == address for turn in own for link in find_links(turn.split_photo()[0]))


FEATURE = Feature(tools=[WebSearch, ReadLink])
