"""The model's tools for figures: `tally` and `log_event`."""

import calendar
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field, WithJsonSchema

from bot.chat.context import Chat
from bot.chat.formatting import event_text
from bot.chat.services import Services
from bot.chat.tools import Day, Flag, Outcome, Tool, ToolContext
from bot.common.learning import catch_up
from bot.features.events.chart import send_chart
from bot.locales import _, calendar_day
from bot.queue.jobs import Job
from bot.screen import Button
from memory import Author, Event, Grouping, Kind, Shown, State, Turn, has_question_mark, numbers_in

CATCH_UP = "catch-up"
CAPTION_CHARS = 50  # a longer caption may ask for more than that the receipt be recorded
RECEIPT_NOTE = "If the user has just sent a receipt or a payment notice of their own, call log_event."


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
            # Usually this only waits for what `_prepare_total` started.
            await catch_up(chat.memory, chat.services, upkeep=False)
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
        return chat.memory.options.events

    async def needs_tap(self, context: ToolContext) -> bool:
        """Ask unless the person's own words give the amount, or the text of an event that has none."""
        chat = context.chat
        if self.on:
            chat.memory.events.check_day(self.on)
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
        return Outcome("Recorded.", Shown(events=(event.id,)), is_final=_is_only_a_receipt(context.asked))

    def _event(self, chat: Chat) -> Event:
        return Event(
            text=" ".join(self.text.split()),
            on=self.on or chat.today,
            said_at=chat.now,
            tags=tuple(self.tags),
            amount=self.amount,
            unit=self.unit,
            author=Author.MODEL,
            unlabelled=True,
        )


def _is_only_a_receipt(asked: Sequence[Turn]) -> bool:
    """Whether the message is one photo with a short caption. Describing it has taken a model call already."""
    caption, description = asked[-1].split_photo()
    is_one_photo = len(asked) == 1 and len(asked[-1].files) == 1 and bool(description)
    return is_one_photo and len(caption) <= CAPTION_CHARS and not has_question_mark(caption)


def _line(event: Event) -> str:
    tags = f" ({', '.join(event.tags)})" if event.tags else ""
    return f"{calendar_day(event.on)}, {event_text(event, len(event.text))}{tags}"


async def note_on_figures(chat: Chat, turns: Sequence[Turn]) -> str:
    """Say when the person's week starts, and point to `log_event`, without which a receipt is never counted."""
    if not chat.ticket.in_crowd:  # there, work that may be in vain would lengthen everyone's wait
        await _prepare_total(chat, turns)
    notes = []
    if first_day := chat.locale.first_week_day:
        notes.append(f"Weeks start on {calendar.day_name[first_day]}.")
    can_record = chat.memory.options.events and chat.services.models.chosen(chat.preferences.model).abilities.tools
    if can_record and turns and _may_be_a_receipt(turns[-1]):
        notes.append(RECEIPT_NOTE)
    return " ".join(notes)


def _may_be_a_receipt(turn: Turn) -> bool:
    """Whether it is a photo or a forward with a number in it, outside private mode."""
    text = turn.text if turn.kind is Kind.FORWARDED else turn.split_photo()[1]
    return turn.state is not State.PRIVATE and any(map(str.isdigit, text))


async def _prepare_total(chat: Chat, turns: Sequence[Turn]) -> None:
    """Start to learn from the waiting messages if a total is asked for.

    That call then runs beside the chat model's first one, so the answer takes two calls in a row and not three.
    """
    events, question = chat.memory.events, turns[-1] if turns else None
    is_asked = question and question.is_own_words and question.state is State.PENDING
    if question and is_asked and await events.is_total_outdated(question):
        could_count = any(map(str.isdigit, "".join(turn.text for turn in turns if turn.is_own_words)))
        if (could_count or await events.exist()) and await events.asks_for_total(question.text):
            await chat.services.jobs.schedule(chat.memory.id, CATCH_UP, chat.now)


async def catch_up_now(job: Job, services: Services) -> None:
    async with services.memories.open(job.memory_id) as memory:
        await catch_up(memory, services, upkeep=False)
