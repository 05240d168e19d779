"""Questions over a table: the owner's in KNOWLEDGE_DIR, or one that the person sent."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, Field

from bot.chat.context import Chat
from bot.chat.feature import Feature, Section
from bot.chat.foreign import SENT
from bot.chat.tools import Outcome, Page, Tool, ToolContext, long_result_tokens
from bot.common.knowledge import KNOWLEDGE
from bot.errors import UsageError
from bot.features.tables.chart import send_chart
from bot.features.tables.result import first_row, write_result
from memory import Conversation, InputError, Memory, Selection, Shown, Table, Turn, clip, fence, select

DESCRIBED = 3  # documents whose columns stand in every prompt, of the owner's and of the person's
DESCRIBED_PAGES = 3  # of each, which is where small sheets follow the first
DESCRIPTION_TOKENS = 150


@dataclass(frozen=True, slots=True)
class _TableSource:
    """The documents with tables that one memory holds, the latest first."""

    memory: Memory
    documents: Sequence[Conversation]


async def describe_tables(chat: Chat, _asked: Sequence[Turn]) -> Section | None:
    """List the latest tables, each with its first row, which shows the columns and how they are filled."""
    lines = []
    async for source in _table_sources(chat):
        described = await _describe(chat, source)
        if described and source.memory is chat.memory:  # the owner's tables are no stranger's
            chat.foreign.add(SENT, "\n".join(described))
        lines += described
    if not lines:
        return None
    listed = fence("\n".join(lines), "quote")
    return Section(f"Tables, with their first rows:\n{listed}", for_tool="filter_table")


async def _describe(chat: Chat, source: _TableSource) -> list[str]:
    lines = []
    for document in source.documents[:DESCRIBED]:
        tables = await source.memory.tables.read(document, chat.locale, pages=DESCRIBED_PAGES)
        lines.append("\n".join(map(first_row, tables)) or document.title or "")
    if others := source.documents[DESCRIBED:]:
        lines.append(", ".join(each.title or "" for each in others))
    return [clip(line, DESCRIPTION_TOKENS) for line in lines]


def _as_list(value: object) -> object:
    """Models send a single condition as a string too."""
    return [value] if value and isinstance(value, str) else value or []


def _as_name(value: object) -> object:
    """Models send a flag for a chart too, as `tally` takes one."""
    return str(value) if value else None


class FilterTable(Tool):
    """Get all the rows of a table that meet all the conditions, and their sums. Recall shows only a few."""

    reads_only = True

    table: str = Field("", max_length=300)
    where: Annotated[list[Annotated[str, Field(max_length=300)]], BeforeValidator(_as_list)] = Field(
        [], max_length=20, description="such as 'Price <= 900', 'City = A|B', 'Notes ~ text' (contains), !=, !~"
    )
    sort: str | None = Field(None, max_length=300, description="a column; -column for descending")
    page: Page = 1
    by: str | None = Field(None, max_length=300, description="sum by a column, or by day, week, month or year")
    chart: Annotated[str | None, BeforeValidator(_as_name)] = Field(None, description="a column whose sums to draw")

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        return any([source.documents async for source in _table_sources(chat)])

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        tables, is_own = await self._named_tables(chat)
        selections = await asyncio.to_thread(self._select, tables)
        tokens = long_result_tokens(chat.services.settings)
        text, pages = await asyncio.to_thread(write_result, selections, self.page, tokens)
        if self.chart:
            text = f"{await send_chart(chat, selections, self.chart)}\n{text}"
        return Outcome(text, Shown(turns=pages if is_own else ()), long=True, source=SENT)

    async def _named_tables(self, chat: Chat) -> tuple[list[Table], bool]:
        """Return the named document's tables, or only the named sheet, and whether they are the person's own."""
        wanted = self.table.casefold()
        documents = {source.memory.id: source.documents async for source in _table_sources(chat)}
        # The person's own come first, and the latest of one name.
        held = [(holder, each) for holder in reversed(documents) for each in documents[holder]]
        titles = [(each.title or "").casefold() for _holder, each in held]
        named = _titles_meant(wanted, titles)
        if len(named) != 1:
            raise UsageError(f"Name one of these tables: {', '.join(each.title or '' for _holder, each in held)}")
        holder, document = held[titles.index(named.pop())]
        if holder == KNOWLEDGE:
            async with chat.services.memories.open(KNOWLEDGE) as knowledge:
                tables = await knowledge.tables.read(document, chat.locale)
        else:
            tables = await chat.memory.tables.read(document, chat.locale)
        if not tables:
            raise UsageError(f"{document.title} has no rows.")
        if wanted != (document.title or "").casefold():
            sheets = [each for each in tables if each.title.casefold() == wanted]
            tables = sheets or tables
        return tables, holder != KNOWLEDGE

    def _select(self, tables: Sequence[Table]) -> list[Selection]:
        """Ask each sheet that has the columns."""
        selections, faults = [], []
        for table in tables:
            try:
                selections.append(select(table, self.where, self.sort, self.by))
            except InputError as error:
                faults.append(f"{table.title}: {error}")
        if not selections:
            raise UsageError("\n".join(faults))
        return selections


def _titles_meant(wanted: str, titles: Sequence[str]) -> set[str]:
    """Return the titles that fit a name. A sheet's name begins with the title of its document."""
    if beginnings := [title for title in titles if title and wanted.startswith(title)]:
        return {max(beginnings, key=len)}
    return {title for title in titles if wanted in title or title in wanted}


async def _table_sources(chat: Chat) -> AsyncIterator[_TableSource]:
    """Yield the owner's documents with tables, and then the person's own."""
    if chat.services.settings.knowledge_dir:
        async with chat.services.memories.open(KNOWLEDGE) as knowledge:
            yield _TableSource(knowledge, await knowledge.tables.documents())
    yield _TableSource(chat.memory, await chat.memory.tables.documents())


FEATURE = Feature(tools=[FilterTable], prompt_section=describe_tables)
