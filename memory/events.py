"""`Memory.events`: what happened, to browse, count and correct."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

from memory.db.store import Store
from memory.errors import InputError
from memory.protocols import Clock
from memory.records import Author, Event
from memory.tally import GROUPS, Grouping, Tally, matching, quantity
from memory.text.secrets import has_secret
from memory.visibility import blank_summaries, visibility

_NUMBER = re.compile(r"\d{1,15}(?:[, ]\d{3}\b){0,4}(?:[.,]\d+)?")
_AMOUNT = re.compile(rf"(?P<sign>[^\w\s.,+-]?)(?P<number>-?{_NUMBER.pattern}) ?(?P<unit>[^\d\s]{{0,20}})")


class Events:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self.between = store.events.between
        self.months = store.events.months

    async def get(self, number: int) -> Event | None:
        return next(iter(await self._store.events.get([number])), None)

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
        if by and by not in GROUPS:
            raise InputError(f"by must be one of {', '.join(GROUPS)}.")
        if first and last and first > last:
            raise InputError("The first day is after the last.")
        events, visible = await self.between(first, last), await visibility(self._store)
        tags = [tags] if isinstance(tags, str) else tags
        return await asyncio.to_thread(lambda: Tally.of(visible.filter(matching(events, tags, words)), by))

    async def correct(self, event: Event, correction: str) -> Event:
        """The user's word: a day as 2024-05-08, an amount with or without its unit, or else the new text."""
        new = replace(_corrected(event, correction.strip()), author=Author.USER, said_at=self._clock())
        async with self._store.transaction():
            if not await self.get(event.id):
                raise InputError("That event has been replaced or erased meanwhile.")
            return await self._store.events.replace(event, replace(new, secret=has_secret(new.text)))

    async def mute(self, event: Event, *, muted: bool = True) -> None:
        """A muted event is kept, but neither brought up nor counted."""
        async with self._store.transaction():
            await blank_summaries(self._store, event.sources)
            await self._store.events.update([event.id], muted=muted)


def _corrected(event: Event, correction: str) -> Event:
    """The text usually names the amount, so each follows the other."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", correction):
        with suppress(ValueError):
            return replace(event, on=date.fromisoformat(correction))
        raise InputError(f"There is no such day as {correction}.")
    if given := _AMOUNT.fullmatch(correction):
        amount = _value(given["number"])
        text = _NUMBER.sub(lambda old: quantity(amount) if _value(old[0]) == event.amount else old[0], event.text)
        return replace(event, text=text, amount=amount, unit=given["unit"] or given["sign"] or event.unit)
    before, after = ({_value(number) for number in _NUMBER.findall(text)} for text in (event.text, correction))
    if event.amount in before - after and len(after - before) == 1:
        return replace(event, text=correction, amount=(after - before).pop())
    return replace(event, text=correction)


def _value(number: str) -> float:
    return float(re.sub(r"(?<!\b0)[, ](?=\d{3}\b)| ", "", number).replace(",", ".", 1).replace(",", ""))
