"""`Memory.events`: what happened, to record, browse, count and correct."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import get_args

from babel import Locale

from memory.db.store import Store
from memory.errors import EmbedderError, InputError
from memory.events.amounts import corrected, upgraded, with_canonical_unit
from memory.events.questions import asks_for_total
from memory.events.recording import recorded_before, sources_for
from memory.events.search import count_events
from memory.events.tally import Grouping, Tally
from memory.options import Options
from memory.protocols import Clock, Embedder
from memory.records import Author, Event, State, Turn
from memory.text.matching import mentions_any
from memory.text.secrets import REDACTED, has_secret, redact, secrets_in
from memory.visibility import blank_summaries, visibility

UPGRADED_AT_ONCE = 500
# A day outside these is a slip in the year.
EARLIEST_DAY = date(1900, 1, 1)
FURTHEST_AHEAD = timedelta(days=366)


class Events:
    def __init__(self, store: Store, embedder: Embedder, options: Options, clock: Clock) -> None:
        self._store = store
        self._embedder = embedder
        self._options = options
        self._clock = clock
        self.between = store.events.between
        self.months = store.events.months

    async def get(self, number: int) -> Event | None:
        return next(iter(await self._store.events.get([number])), None)

    async def exist(self) -> bool:
        return bool(await self._store.events.recent(1))

    async def today(self) -> date:
        return self._clock().astimezone(await self._store.state.zone(self._options.zone)).date()

    def check_day(self, day: date) -> None:
        """Raise `InputError` unless an event can be on that day."""
        if not EARLIEST_DAY <= day <= self._clock().date() + FURTHEST_AHEAD:
            raise InputError(f"{day} cannot be the day when it happened. Give that day as YYYY-MM-DD.")

    async def tally(
        self,
        *,
        tags: Sequence[str] = (),
        words: str = "",
        first: date | None = None,
        last: date | None = None,
        by: Grouping | None = None,
    ) -> Tally:
        """Of the events with all these tags and words, on these days. Muted ones are left out."""
        if by and by not in get_args(Grouping):
            raise InputError(f"by must be one of {', '.join(get_args(Grouping))}.")
        if first and last and first > last:
            raise InputError("The first day is after the last.")
        tags = [tags] if isinstance(tags, str) else tags
        found = await count_events(self._store, await visibility(self._store), tags, words, first, last)
        return Tally.of(found.events, by, await self._locale(), found.muted)

    async def record(self, event: Event, asked: Sequence[Turn], window: Sequence[Turn]) -> tuple[Event, bool]:
        """Store an event for the messages being answered, and return it with whether it is new.

        The caller has the person's word for it. Consolidation will not draw it from those messages again.
        """
        self.check_day(event.on)
        if has_secret(event.wording) or REDACTED in redact(event.wording, secrets_in(window)):
            raise InputError("Keys and passwords are never kept.")
        if mentions_any(event.wording, self._options.template.never):
            raise InputError("The owner of this memory does not allow that to be recorded.")
        event = with_canonical_unit(event, await self._locale(), reading=event.reading or None)
        async with self._store.transaction():
            sources = await self._store.turns.get(turn.id for turn in sources_for(event.amount, asked, window))
            if not sources:
                raise InputError("That message has been erased meanwhile.")
            if known := await recorded_before(self._store, event, sources):
                return known, False
            event = replace(
                event,
                sources=tuple(turn.id for turn in sources),
                about=asked[-1].speaker if asked[-1].is_own_words else None,
            )
            return await self._store.events.append(event), True

    async def is_total_outdated(self, question: Turn) -> bool:
        """Whether messages that wait for consolidation could change the total that this turn may ask for."""
        pending = [turn for turn in await self._store.turns.in_state([State.PENDING]) if turn.is_own_words]
        return any(turn.id != question.id or any(map(str.isdigit, turn.text)) for turn in pending)

    async def asks_for_total(self, text: str) -> bool:
        """Guess from a message's meaning. False if the embedder is down."""
        try:
            return await asks_for_total(text, self._embedder)
        except EmbedderError:
            return False

    async def correct(self, event: Event, correction: str) -> Event:
        """The user's word: a day as 2024-05-08, an amount with or without its unit, or else the new text.

        It raises `InputError` if the correction could be read in two ways.
        """
        new = corrected(event, correction.strip(), await self._locale())
        if new.on != event.on:
            self.check_day(new.on)
        new = replace(new, author=Author.USER, said_at=self._clock(), secret=has_secret(new.text))
        async with self._store.transaction():
            if not await self.get(event.id):
                raise InputError("That event has been replaced or erased meanwhile.")
            return await self._store.events.replace(event, new)

    async def mute(self, event: Event, *, muted: bool = True) -> None:
        """A muted event is kept, but neither brought up nor counted."""
        async with self._store.transaction():
            await blank_summaries(self._store, event.sources)
            await self._store.events.update([event.id], muted=muted)

    async def upgrade(self) -> None:
        """Give the events of an earlier release their canonical units, and mark the readings among them."""
        table = self._store.events
        while await table.from_earlier_release(1):
            async with self._store.transaction():
                locale = await self._locale()
                await table.upgrade(
                    [upgraded(each, locale) for each in await table.from_earlier_release(UPGRADED_AT_ONCE)]
                )

    async def _locale(self) -> Locale:
        return await self._store.state.locale(self._options.zone)
