"""Stores what a model drew from a batch of turns, so that nothing is left out and nothing is counted twice."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from decimal import Decimal

from memory.db.store import Store
from memory.erasure.delete import Erasure
from memory.erasure.tombstones import Tombstones
from memory.events.amounts import with_amount
from memory.events.search import events_spoken_of
from memory.records import Author, Event, Kind, Role, Turn
from memory.text.locales import WORLD_ENGLISH
from memory.text.matching import wording
from memory.text.numbers import numbers_in

RECENT_EVENTS = 12
OLDER_EVENTS = 10  # that the batch may speak of
RECEIPT_WITHIN = 3  # turns before the words about it


async def events_to_show(store: Store, batch: Sequence[Turn]) -> list[Event]:
    """Return the events that the model must know of, to tell a correction or a retelling from a new one."""
    own = [turn for turn in batch if turn.is_own_words]
    turns = [turn.id for turn in batch]
    for turn in own:
        turns += await earlier_versions(store, turn)
        if turn.replies_to:
            turns += [quoted.id for quoted in await store.turns.versions(turn.replies_to)]
    found = await store.events.recent(RECENT_EVENTS)
    found += await store.events.citing(turns)
    found += await events_spoken_of(store, [f"{turn.text} {turn.quote or ''}" for turn in own], OLDER_EVENTS)
    return sorted(set(found), key=lambda event: event.id)


async def store_events(store: Store, drawn: Sequence[Event], batch: Sequence[Turn], zone: tzinfo) -> list[Event]:
    """Store the events turn by turn, and return those that are new or corrected. Call it in a transaction.

    One with an id corrects the event that has it. If it has no text, that event never happened.
    """
    ledger = _Ledger(store, zone, await store.events.recent(RECENT_EVENTS))
    places = {turn.id: place for place, turn in enumerate(batch)}
    told = defaultdict[int, list[Event]](list)
    for event in drawn:
        if cited := places.keys() & event.sources:
            told[max(cited, key=places.__getitem__)].append(event)
    for turn in batch:
        if turn.id in told or turn.kind is Kind.EDIT:
            await ledger.add(turn, told[turn.id])
    return list(ledger.stored.values())


def is_evidence(turn: Turn) -> bool:
    """Whether the turn may be a receipt or a bank's message."""
    return turn.is_foreign or bool(turn.files)


def times_named(amount: Decimal | None, text: str) -> int:
    """Return how often the amount stands in the text, whichever decimal mark that uses."""
    if amount is None:
        return 0
    readings = (numbers_in(text, WORLD_ENGLISH, mark) for mark in ".,")
    return max(sum(number.value == abs(amount) for number in numbers) for numbers in readings)


@dataclass
class _Ledger:
    store: Store
    zone: tzinfo
    recent: Sequence[Event]  # before this batch
    stored: dict[int, Event] = field(default_factory=dict)
    # A correction gets a new id, and may be corrected in its turn.
    successors: dict[int, int] = field(default_factory=dict)

    async def add(self, turn: Turn, told: Sequence[Event]) -> None:
        table = self.store.events
        logged = await self._logged(turn)
        for event in told:
            if event.id:
                await self._correct(event.id, event)
                # The chat model may have recorded the right amount as one more event.
                twin = next((each for each in logged if _repeats_amount(each, event)), None)
                if twin and twin.id != event.id:
                    await table.drop([twin.id])
        earlier = await table.citing(await earlier_versions(self.store, turn))
        edited = [event for event in earlier if turn.id not in event.sources]
        for event in _without_repeats([event for event in told if not event.id], turn):
            if same := next((each for each in logged if _is_logged_as(event, each)), None):
                logged.remove(same)
            elif old := _edited_event(event, edited, turn):
                edited.remove(old)
                is_undated = event.on == turn.at.astimezone(self.zone).date()  # the edit's day is not the event's
                await self._correct(old.id, replace(event, on=old.on) if is_undated else event)
            elif known := await self._retelling_of(event):
                await table.update([known.id], retold=known.retold + 1)
            else:
                event = await table.append(event)
                self.stored[event.id] = event
        for old in edited:
            if _is_edited_out(old, turn):
                await self._follow_edit(old, turn)

    async def _logged(self, turn: Turn) -> list[Event]:
        """Return what `log_event` or an import has stored for this turn, or for the receipt just before it."""
        before = await self.store.turns.tail(turn.conversation, RECEIPT_WITHIN, before=turn.id)
        previous = [each for each in before if each.role is Role.USER and each.sitting == turn.sitting][-1:]
        receipts = [each.id for each in previous if is_evidence(each) and not is_evidence(turn)]
        found = await self.store.events.citing([turn.id, *receipts])
        older = [event for event in found if event.id not in self.stored]
        return [event for event in older if turn.id in event.sources or times_named(event.amount, turn.text)]

    async def _correct(self, number: int, new: Event) -> None:
        while number in self.successors:
            number = self.successors[number]
        for old in await self.store.events.get([number]):
            self.stored.pop(old.id, None)
            if not new.text:
                await Tombstones(self.store).add(Erasure(events=(old,)))  # or an older export would bring it back
                await self.store.events.drop([old.id])
                return
            new = await self.store.events.replace(old, new)
            self.stored[new.id] = new
            self.successors[old.id] = new.id

    async def _retelling_of(self, event: Event) -> Event | None:
        """Return the recent event that this one repeats. The model is asked to word a real second one differently."""
        same = [known.id for known in self.recent if _identity(known) == _identity(event)]
        return next(iter(await self.store.events.get(same)), None)

    async def _follow_edit(self, old: Event, edit: Turn) -> None:
        """Mend an event that the model passed over, though the edit took its amount out of the message."""
        before, after = (wording(text).numbers for text in (edit.quote or "", edit.text))
        new = replace(old, text="")
        added, removed = after - before, before - after
        if len(added) == 1 and len(removed) == 1 and old.amount is not None:
            [value] = added
            others = await self.store.events.citing([edit.id])
            if all(abs(other.amount or 0) != value for other in others):
                new = with_amount(old, value.copy_sign(old.amount), WORLD_ENGLISH)
        await self._correct(old.id, replace(new, sources=(edit.id,), said_at=edit.at, author=Author.CONSOLIDATION))


async def earlier_versions(store: Store, turn: Turn) -> list[int]:
    """Return the turns that hold what an edited message said before."""
    if turn.kind is not Kind.EDIT:
        return []
    messages = {link.message for link in await store.links.to_turns([turn.id]) if link.edit}
    return [each.id for message in messages for each in await store.turns.versions(message) if each.id < turn.id]


def _without_repeats(events: Sequence[Event], turn: Turn) -> list[Event]:
    """Keep equal events only as often as the turn names their amount. A small model may repeat itself."""
    kept: list[Event] = []
    for event in events:
        copies = sum(_identity(each) == _identity(event) for each in kept)
        if not copies or copies < times_named(event.amount, turn.text):
            kept.append(event)
    return kept


def _repeats_amount(logged: Event, event: Event) -> bool:
    """Whether `log_event` stored that one, with this one's amount."""
    return logged.author is Author.MODEL and bool(logged.amount) and logged.amount == event.amount


def _identity(event: Event) -> object:
    return event.on, event.amount, event.sender or event.about, event.text.casefold().rstrip(".")


def _is_logged_as(event: Event, logged: Event) -> bool:
    """Whether an event that is stored for the same turn already, by `log_event` or an import, is this one."""
    if event.amount is not None and logged.amount is not None and abs(event.amount) == abs(logged.amount):
        return True
    is_open = event.amount is None or logged.author is Author.USER  # the person may have corrected the amount since
    return is_open and _is_alike(event, logged)


def _edited_event(event: Event, edited: Sequence[Event], edit: Turn) -> Event | None:
    """Return the event of the message's earlier wording that this one takes the place of."""
    same_amount = [old for old in edited if old.amount == event.amount]
    unchanged = same_amount if event.amount else [old for old in same_amount if _is_alike(old, event)]
    changed = [old for old in edited if not _has_amount(edit.text, old.amount) and _is_alike(old, event)]
    return max(unchanged or changed, key=lambda old: len(_shared_words(old, event)), default=None)


def _is_edited_out(event: Event, edit: Turn) -> bool:
    return _has_amount(edit.quote or "", event.amount) and not _has_amount(edit.text, event.amount)


def _has_amount(text: str, amount: Decimal | None) -> bool:
    return amount is not None and bool(times_named(amount, text) or wording(text).numbers_among([abs(amount)]))


def _is_alike(one: Event, other: Event) -> bool:
    return bool(_shared_words(one, other)) or {*one.tags} == {tag.casefold() for tag in other.tags}


def _shared_words(one: Event, other: Event) -> set[str]:
    return wording(one.text).among(wording(other.text).words - wording(other.unit or "").words)
