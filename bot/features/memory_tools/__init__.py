"""The tools with which the chat model reads the memory, and keeps lists in it."""

from datetime import date, datetime, time, timedelta, tzinfo

from pydantic import Field

from bot.chat.feature import ButtonHandler, Feature
from bot.chat.tools import Day, Outcome, Page, Tool, ToolContext, in_pages, long_result_tokens, one_page
from bot.common.knowledge import search_documents
from bot.common.linked_group import GROUP
from bot.common.list_changes import TAKE_BACK, confirm_changes, take_back
from bot.common.shared_items import read_shared
from bot.features.memory_tools.entries import RetractEntry, SetEntry
from bot.locales import N_
from memory import Shown, Turn

MOST_HITS = 1000
NEIGHBOUR_CHARS = 300
LOOKING = N_("Looking in my memory…")


class SearchMemory(Tool):
    """Search all past conversations, documents and profile entries."""

    reads_only = True
    status = LOOKING

    query: str
    since: Day = Field(None, alias="from", description="YYYY-MM-DD")
    until: Day = Field(None, alias="to")
    page: Page = 1

    async def run(self, context: ToolContext) -> Outcome:
        chat, window = context.chat, context.window
        since = _start_of(self.since, chat.zone)
        until = _start_of(self.until, chat.zone, days_later=1)
        hits = await chat.memory.search(
            self.query, since=since, until=until, limit=MOST_HITS, events=True, repeats=True
        )
        others = [hit for hit in hits if hit.source != window[-1]]
        text, shown = await chat.memory.lookup.page(others, self.query, self.page)
        owners = await search_documents(chat.services, self.query, self.page)
        return Outcome(f"{owners}\nIn the user's memory: {text}" if owners else text, shown, long=bool(owners))


def _start_of(day: date | None, zone: tzinfo, days_later: int = 0) -> datetime | None:
    """Return None for no limit, which a model may also write as a day in a far-off year."""
    if not day or not date(1971, 1, 1) < day < date(9000, 1, 1):
        return None
    return datetime.combine(day + timedelta(days_later), time(), zone)


class ReadTopic(Tool):
    """Read a whole list, note, page, or topic with its history."""

    reads_only = True
    status = LOOKING

    topic: str
    page: Page = 1

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        text, shown = await chat.memory.lookup.read(self.topic)
        if shared := await read_shared(chat, self.topic):
            text = f"{shared}\n\nThe user's own:\n{text}"
        pages = await in_pages(text, long_result_tokens(chat.services.settings))
        return Outcome(one_page(pages, self.page, "read_topic again"), shown, long=True, source=GROUP if shared else "")


class ReadTurn(Tool):
    """Read a turn in full, by its [number]."""

    reads_only = True
    status = LOOKING

    turn: int = Field(gt=0, lt=2**62)
    page: Page = 1

    async def run(self, context: ToolContext) -> Outcome:
        lookup = context.chat.memory.lookup
        turns = await lookup.around(self.turn)
        if not turns:
            return Outcome("There is no such turn.")
        lines = [await lookup.line(turn, self._excerpt(turn)) for turn in turns]
        pages = await in_pages("\n".join(lines), long_result_tokens(context.chat.services.settings))
        return Outcome(one_page(pages, self.page, "read_turn again"), Shown.of(turns), long=True)

    def _excerpt(self, turn: Turn) -> str:
        if turn.id != self.turn and len(turn.text) > NEIGHBOUR_CHARS:
            return f"{turn.text[:NEIGHBOUR_CHARS]}…"
        return turn.text


FEATURE = Feature(
    buttons=[ButtonHandler(TAKE_BACK, take_back)],
    after_message=confirm_changes,
    tools=[SearchMemory, ReadTopic, ReadTurn, SetEntry, RetractEntry],
)
