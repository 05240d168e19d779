"""Questions over a table. Its rows are read from the stored pages, so they are erased and exported with those."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from itertools import groupby
from typing import Annotated

from pydantic import BeforeValidator, Field

from bot.chat.context import Chat
from bot.chat.feature import Feature, Section
from bot.chat.foreign import SENT
from bot.chat.formatting import shorten
from bot.chat.tools import Outcome, Page, Tool, ToolContext, long_result_tokens
from bot.errors import UsageError
from bot.features.knowledge import KNOWLEDGE
from bot.features.tables.row_filter import Condition, Row, column_named, condition, reader
from bot.media import limits
from bot.media.parsers.tables import read_rows
from memory import Conversation, Memory, Shown, Turn, clip, count_tokens, fence

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
DESCRIBED = 3  # tables whose columns stand in every prompt, of the owner's and of the user's
DESCRIPTION_TOKENS = 150
FEW_VALUES = 12
FOOT_TOKENS = 30
_ROWS = re.compile(r", rows? [\d-]+$")  # ends a page's citation


async def describe_tables(chat: Chat, _asked: Sequence[Turn]) -> Section | None:
    """List the latest tables, each with its first row, which shows the columns and how they are filled."""
    lines = []
    async for holder, tables in _tables(chat):
        for table in tables[:DESCRIBED]:
            opening = await holder.documents.pages(table, 1)
            columns, rows = read_rows([line for page in opening for line in page.text.split("\n")])
            cells = (f"{name}: {shorten(rows[0][1].get(name, ''), 20)}" for name in columns if rows)
            lines.append(clip(f"{table.title} ({'; '.join(cells)})", DESCRIPTION_TOKENS))
        if others := tables[DESCRIBED:]:
            lines.append(clip(", ".join(each.title or "" for each in others), DESCRIPTION_TOKENS))
    tables_text = fence("\n".join(lines), "quote")
    return Section(f"Tables, with their first rows:\n{tables_text}", for_tool="filter_table") if lines else None


class FilterTable(Tool):
    """Get all the rows of a table that meet all the conditions. Recall shows only a few."""

    reads_only = True

    table: str = Field("", max_length=300)
    where: Annotated[
        list[Annotated[str, Field(max_length=300)]],
        BeforeValidator(lambda value: [value] if value and isinstance(value, str) else value or []),
    ] = Field([], max_length=20, description="such as 'Price <= 900', 'City = A|B', 'Notes ~ text' (contains), !=, !~")
    sort: str | None = Field(None, max_length=300, description="a column; -column for descending")
    page: Page = 1

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        return any([tables async for _holder, tables in _tables(chat)])

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        wanted, titles = self.table.casefold(), list[str]()
        found: list[tuple[bool, bool, list[Turn]]] = []
        async for holder, tables in _tables(chat):
            titles += [each.title or "" for each in tables]
            named = [each for each in tables if wanted in (title := (each.title or "").casefold()) or title in wanted]
            for each in [each for each in named if (each.title or "").casefold() == wanted][:1] or named[:2]:
                exact, pages = (
                    (each.title or "").casefold() == wanted,
                    await holder.documents.pages(each, limits.SECTIONS),
                )
                found.append((exact, holder is chat.memory, pages))
        if not (found := [each for each in found if each[0]][-1:] or found) or len(found) > 1:
            raise UsageError(f"Name one of these tables: {', '.join(titles)}")
        _exact, own, pages = found[0]
        text, cited = await asyncio.to_thread(self._answer, pages, long_result_tokens(chat.services.settings))
        return Outcome(text, Shown(turns=cited if own else ()), long=True, source=SENT)

    def _answer(self, pages: Sequence[Turn], tokens: int) -> tuple[str, tuple[int, ...]]:
        """The sheets that have the columns, and the stored pages whose rows are shown."""
        heads: list[str] = []
        matches: list[tuple[str, str, int]] = []  # a sheet's heading, a row, and the page that holds it
        faults = []
        for sheet, run in groupby(pages, key=lambda page: _ROWS.sub("", page.speaker or "")):
            lines = [(page.id, line) for page in run for line in page.text.split("\n")]
            columns, numbered = read_rows([line for _id, line in lines])
            rows = [row for _place, row in numbered]
            try:
                conditions = [condition(text, columns, rows) for text in self.where]
                order = self._order(columns, rows)
            except UsageError as error:
                faults.append(f"{sheet}: {error}")
                continue
            verdicts = [{each.holds(row.get(each.column, "")) for each in conditions} - {True} for row in rows]
            heads += _summary(sheet, rows, conditions, verdicts)
            heading = f"{sheet}\n{' | '.join(columns)}"
            cells = ((" | ".join(rows[n].get(name, "") for name in columns), n) for n in order if not verdicts[n])
            matches += [(heading, row, lines[numbered[n][0]][0]) for row, n in cells]
        if not heads:
            raise UsageError("\n".join(faults))
        head = clip("\n".join(heads), tokens // 4)
        shown, more = _page(matches, self.page, tokens - count_tokens(head) - FOOT_TOKENS)
        body = [line for name, run in groupby(shown, key=lambda m: m[0]) for line in (name, *(m[1] for m in run))]
        foot = [f"{more} more rows: ask for page {self.page + 1}, or narrow the conditions."] * bool(more)
        return "\n".join([head, *body, *foot]), tuple(dict.fromkeys(page for *_row, page in shown))

    def _order(self, columns: Sequence[str], rows: Sequence[Row]) -> Sequence[int]:
        """Rows with no figure in the column come last."""
        if not self.sort:
            return range(len(rows))
        column, sign = column_named(self.sort.removeprefix("-"), columns), -1 if self.sort.startswith("-") else 1
        cells = [row.get(column, "") for row in rows]
        figures = list(map(reader(cells), cells))
        by_text = sorted(range(len(rows)), key=lambda n: cells[n].casefold(), reverse=sign < 0)
        return sorted(by_text, key=lambda n: (figures[n] is None, sign * (figures[n] or 0)))


async def _tables(chat: Chat) -> AsyncIterator[tuple[Memory, list[Conversation]]]:
    """The owner's, then the person's own, the latest first."""

    async def of(holder: Memory) -> list[Conversation]:
        return [each for each in (await holder.documents.all())[::-1] if (each.title or "").lower().endswith(SUFFIXES)]

    if chat.services.settings.knowledge_dir:
        async with chat.services.memories.open(KNOWLEDGE) as knowledge:
            yield knowledge, await of(knowledge)
    yield chat.memory, await of(chat.memory)


def _summary(
    sheet: str, rows: Sequence[Row], conditions: Sequence[Condition], verdicts: Sequence[set[bool | None]]
) -> list[str]:
    """With what the model needs to notice that a condition missed rows."""
    lines = [f"{sheet}: {sum(not failed for failed in verdicts)} of {len(rows)} rows match."]
    if unsure := verdicts.count({None}):
        lines.append(f"{unsure} more might: a cell that you asked about is blank there, or has no figure.")
    for column in dict.fromkeys(each.column for each in conditions):
        if len(values := {shorten(row.get(column, "(blank)"), 40) for row in rows}) <= FEW_VALUES:
            lines.append(f"{column} has these values: {' | '.join(sorted(values))}")
    return lines


def _page(
    matches: Sequence[tuple[str, str, int]], wanted: int, tokens: int
) -> tuple[Sequence[tuple[str, str, int]], int]:
    """The rows of that page, and how many follow it."""
    number, start, used = 1, 0, 0
    for place, (heading, row, _id) in enumerate(matches):
        size, opening = count_tokens(row) + 1, count_tokens(heading) + 1
        used += size + opening * (place == 0 or heading != matches[place - 1][0])
        if used > tokens and place > start:
            if number == wanted:
                return matches[start:place], len(matches) - place
            number, start, used = number + 1, place, size + opening
    return (matches[start:] if number == wanted else ()), 0


FEATURE = Feature(tools=[FilterTable], prompt_section=describe_tables)
