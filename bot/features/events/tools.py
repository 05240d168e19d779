"""The model's tools for figures: `tally` and `log_event`."""

import calendar
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field, WithJsonSchema

from bot.chat.context import Chat
from bot.chat.formatting import event_text
from bot.chat.services import Services
from bot.chat.tools import Day, Flag, Outcome, Tool, ToolContext
from bot.errors import UsageError
from bot.features.events.chart import send_chart
from bot.features.learning import catch_up
from bot.locales import _, calendar_day
from bot.queue.jobs import Job
from bot.screen import Button
from memory import Author, Event, Grouping, Role, Shown, State, Turn, numbers_in

CATCH_UP = "catch-up"
LOOK_BACK = 30  # turns in which a receipt or a number makes `log_event` worth offering
EARLIEST_DAY = date(1900, 1, 1)


def _as_list(value: object) -> object:
    """Models send a list of words as one string too."""
    return [tag.strip() for tag in value.split(",") if tag.strip()] if isinstance(value, str) else value or []


Tags = Annotated[list[Annotated[str, Field(max_length=80)]], BeforeValidator(_as_list)]
Number = Annotated[Decimal, Field(gt=-(10**15), lt=10**15), WithJsonSchema({"type": "number"})]


class Tally(Tool):
    """Count, sum or average past events (spending, debts, weight...) with all the English tags and the words."""

    reads_only = True

    tags: Tags = Field([], max_length=10)
    words: str | None = Field(None, max_length=200)
    since: Day = Field(None, alias="from", description="YYYY-MM-DD")
    until: Day = Field(None, alias="to")
    by: Annotated[Grouping | None, BeforeValidator(lambda value: value or None)] = None
    chart: Flag = False

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        if await chat.memory.events.is_total_outdated(context.asked[-1]):
            await catch_up(chat.memory, chat.services)  # usually it only waits for what `prepare_total` started
        text, shown = await chat.memory.lookup.tally(self.tags, self.words or "", self.since, self.until, self.by)
        if self.chart:
            words = self.words or ""
            found = await chat.memory.events.tally(tags=self.tags, words=words, first=self.since, last=self.until)
            text = f"{await send_chart(chat, found, self.by, self.tags, words)}\n{text}"
        return Outcome(text, shown, long=True)


class LogEvent(Tool):
    """Record a receipt or bank message as an event. Tags as in: expense, food. Refunds are negative."""

    drop_order = 2

    text: str = Field(min_length=1, max_length=300)
    on: Day = None
    amount: Number | None = None
    unit: str | None = Field(None, max_length=80)
    tags: Tags = Field([], max_length=8)

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        turns = [turn for turn in await chat.memory.recent(LOOK_BACK, chat.thread) if turn.role is Role.USER]
        has_figures = any(turn.files or turn.is_foreign or any(map(str.isdigit, turn.text)) for turn in turns)
        return chat.memory.options.events and (has_figures or chat.incoming.pressed)

    async def needs_tap(self, context: ToolContext) -> bool:
        """The person's own words must give the amount, or else the text."""
        chat = context.chat
        if self.on and self.on < EARLIEST_DAY:
            raise UsageError("on must be the day when it happened, as YYYY-MM-DD.")
        if self.amount is None:
            return not chat.foreign.is_asked_for(self.text)
        said = (number.value for number in numbers_in(chat.foreign.own_words, chat.locale))
        return abs(self.amount) not in said

    async def describe(self, chat: Chat) -> str:
        return _("Record this: {event}").format(event=_line(self._event(chat)))

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        event, is_new = await chat.memory.events.record(self._event(chat), context.asked, context.window)
        if not is_new:
            return Outcome(f"Not added, as it is recorded already: {await chat.memory.lookup.line(event)}")
        if not context.approved:  # the model chose its words, perhaps from a stranger's, so the person sees them
            text = _("Recorded: {event}").format(event=_line(event))
            await chat.say(f"✅ {text}", [Button(_("Correct"), f"event {event.id}")])
        return Outcome("Recorded.", Shown(events=(event.id,)))

    def _event(self, chat: Chat) -> Event:
        return Event(
            text=" ".join(self.text.split()),
            on=self.on or chat.now.astimezone(chat.zone).date(),
            said_at=chat.now,
            tags=tuple(self.tags),
            amount=self.amount,
            unit=self.unit,
            author=Author.MODEL,
            unlabelled=True,
        )


def _line(event: Event) -> str:
    tags = f" ({', '.join(event.tags)})" if event.tags else ""
    return f"{calendar_day(event.on)}, {event_text(event, len(event.text))}{tags}"


async def prepare_total(chat: Chat, turns: Sequence[Turn]) -> str:
    """Start to learn from the waiting messages if a total is asked for, and say when the person's week starts.

    That call then runs beside the chat model's first one, so the answer takes two calls in a row and not three.
    """
    events, question = chat.memory.events, turns[-1] if turns else None
    is_asked = question and question.is_own_words and question.state is State.PENDING
    if question and is_asked and await events.is_total_outdated(question):
        could_count = any(map(str.isdigit, "".join(turn.text for turn in turns if turn.is_own_words)))
        if (could_count or await events.exist()) and await events.asks_for_total(question.text):
            await chat.services.jobs.schedule(chat.memory.id, CATCH_UP, chat.now)
    first_day = chat.locale.first_week_day
    return f"Weeks start on {calendar.day_name[first_day]}." if first_day else ""


async def catch_up_now(job: Job, services: Services) -> None:
    async with services.memories.open(job.memory_id) as memory:
        await catch_up(memory, services)
