"""`Memory.reminders`: what is due and when. Delivering them is the application's work."""

from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo

from memory.db.store import Store
from memory.discretion import unasked
from memory.errors import InputError
from memory.protocols import Clock
from memory.records import Entry, Reminder
from memory.recurrence import FARTHEST, MOST_REMINDERS, due_after_move, moved_rule, parse_rule, upcoming
from memory.text.matching import names_in, stems_of
from memory.visibility import visibility

SERVES_WITHIN = timedelta(days=2)  # before a plan
CLOCK_TOLERANCE = timedelta(minutes=5)  # a clock that is set back by less has not jumped
SPENT_KEPT = 20  # delivered ones, which can still be snoozed


class Reminders:
    LIMIT = MOST_REMINDERS

    def __init__(self, store: Store, default_zone: tzinfo, clock: Clock) -> None:
        self._store = store
        self._default_zone = default_zone
        self._clock = clock
        self.all = store.reminders.all

    async def get(self, number: int) -> Reminder | None:
        return next(iter(await self._store.reminders.get([number])), None)

    async def coming(self, about: str = "") -> list[Reminder]:
        """Those that a model may be shown, the soonest first, but before them any that share a word with `about`.

        A sensitive one is among them only if it does.
        """
        waiting = sorted((each.next_time, each.id, each) for each in await self.all() if each.next_time)
        if not waiting:
            return []
        words = stems_of(about)
        visible, discreet = await visibility(self._store), await visibility(self._store, needs=unasked)
        named = [each for *_, each in waiting if not words.isdisjoint(stems_of(each.text))]
        return [*visible.filter(named), *discreet.filter(each for *_, each in waiting if each not in named)]

    async def draft(self, text: str, at: datetime, repeat: str | None = None) -> Reminder:
        """One for `add`. A time with no zone is on the person's clock, and follows them to another zone."""
        now, zone = self._clock(), await self._zone()
        moment, fixed = at.replace(tzinfo=at.tzinfo or zone), bool(at.tzinfo and not repeat)
        if abs(moment - now) > FARTHEST:
            raise InputError("at must be within ten years from now.")
        first = moment.astimezone(UTC if fixed else zone).replace(tzinfo=None)
        draft = Reminder(
            text=text, first=first, due=None, rule=parse_rule(repeat, first, zone), zone="UTC" if fixed else None
        )
        if not (times := upcoming(draft, now, zone)):
            raise InputError(f"That time is in the past. It is now {now.astimezone(zone):%Y-%m-%dT%H:%M}.")
        return replace(draft, due=times[0])

    async def redraft(
        self, reminder: Reminder, *, text: str | None = None, at: datetime | None = None, repeat: str | None = None
    ) -> Reminder:
        """The same one for `add`, with what is given changed. A `repeat` of "none" ends the repeating."""
        reminder = replace(reminder, text=text or reminder.text)
        if not (at or repeat):
            return reminder
        zone, now = await self._zone(), self._clock()
        start = at or (reminder.due or reminder.snoozed or now).astimezone(zone).replace(tzinfo=None)
        local = start.astimezone(zone).replace(tzinfo=None) if start.tzinfo else start
        new = await self.draft(reminder.text, start, repeat or moved_rule(reminder, local, now, zone))
        return replace(
            reminder, first=new.first, due=new.due, rule=new.rule, zone=new.zone, snoozed=None, delivered_at=None
        )

    async def add(self, reminder: Reminder) -> Reminder | None:
        """None past the limit. It replaces the one with its id, its twin, or what an earlier answer made of it."""

        def likeness(old: Reminder) -> int:
            alike = (old.text == reminder.text) + ((old.due, old.rule) == (reminder.due, reminder.rule))
            retried = old.exchange and old.exchange == reminder.exchange and old.origin != reminder.origin
            return alike if old.sender == reminder.sender and (retried or alike == 2) else 0

        async with self._store.transaction():
            known = await self.all()
            same = max(filter(likeness, known), key=likeness, default=None)
            if same and not reminder.id:
                reminder = replace(reminder, id=same.id, entry=reminder.entry or same.entry)
            if not reminder.id and sum(1 for each in known if each.next_time) >= self.LIMIT:
                return None
            await self._store.reminders.drop([each.id for each in known if not each.next_time][:-SPENT_KEPT])
            return await self._store.reminders.put(reminder)

    async def cancel(self, reminder: Reminder) -> None:
        await self._store.reminders.drop([reminder.id])

    async def snooze(self, reminder: Reminder, until: datetime) -> None:
        """Only this occurrence moves."""
        await self._store.reminders.update([reminder.id], snoozed=until)

    async def advance(self, reminder: Reminder, now: datetime) -> bool:
        """Moves a delivered one on to its next time. False if it was cancelled or erased meanwhile."""
        async with self._store.transaction():
            if current := await self.get(reminder.id):
                if current.due and current.due <= now:
                    current = replace(current, due=next(iter(await self.times(current, now)), None))
                snoozed = current.snoozed if current.snoozed and current.snoozed > now else None
                await self._store.reminders.put(replace(current, snoozed=snoozed, delivered_at=now))
        return bool(current)

    async def times(self, reminder: Reminder, after: datetime, count: int = 1) -> list[datetime]:
        return upcoming(reminder, after, await self._zone(), count)

    async def follow_zone(self) -> None:
        """Call it when the person's time zone has changed. One whose time has passed there is due at once."""
        now, zone = self._clock(), await self._zone()
        async with self._store.transaction():
            for reminder in await self.all():
                await self._store.reminders.update([reminder.id], due=due_after_move(reminder, now, zone))

    async def follow_clock(self) -> None:
        """Undoes what a jump of the clock did to the reminders' times. Call it before looking for what is due."""
        now = self._clock()
        for reminder in await self.all():
            if not reminder.delivered_at:
                continue
            due = reminder.due
            if reminder.delivered_at > now + CLOCK_TOLERANCE:  # the clock was ahead then, or is behind now
                times = await self.times(reminder, now)
                due = min([*times, due] if due else times, default=None)
            elif due and due <= reminder.delivered_at <= now:  # it was behind, and that occurrence has come already
                due = next(iter(await self.times(reminder, reminder.delivered_at)), None)
            if due != reminder.due:
                await self._store.reminders.update([reminder.id], due=due)

    async def for_plan(self, entry: Entry) -> Reminder | None:
        """The one that was set for this plan, or for an earlier version of it."""
        versions = {version.id for version in await self._store.logbook.history(*entry.place)}
        return next((each for each in await self.all() if each.entry in versions and each.due), None)

    async def for_dropped(self, retraction: Entry) -> list[Reminder]:
        """Those that seem to serve what was retracted, even if they were asked for apart from it."""
        history = await self._store.logbook.history(*retraction.place)
        versions = [entry for entry in history if entry.value]
        if not versions:
            return []
        plan = versions[-1]
        told_in = {turn.exchange for turn in await self._store.turns.get(plan.sources)}
        words, names = stems_of(f"{plan.key.replace('_', ' ')} {plan.value}"), names_in(f"is {plan.value}")

        def serves(reminder: Reminder) -> bool:
            shared = words & stems_of(reminder.text)
            near = plan.due and reminder.due and timedelta() <= plan.due - reminder.due <= SERVES_WITHIN
            return bool(shared and (near or reminder.exchange in told_in or shared & names or len(shared) > 1))

        ids = {version.id for version in versions}
        waiting = (each for each in await self.all() if each.due)
        return [each for each in waiting if each.entry in ids or (each.sender == plan.sender and serves(each))]

    async def moved_plans(self) -> AsyncIterator[Entry]:
        """The entries that were retracted, or whose time was set, moved or dropped, since this last ran to its end."""
        learned = await self._store.logbook.after(await self._store.counters.read("offered"))
        for entry in {entry.place: entry for entry in learned}.values():
            history = await self._store.logbook.history(*entry.place)
            before = next((old for old in reversed(history) if old.id < learned[0].id), None)
            # The merge pass retracts a key with its own sources, when it has only moved the value.
            dropped = entry.value is None and len(history) > 1 and entry.sources != history[-2].sources
            moved = entry.due != (before.due if before else None)
            if history and history[-1].id == entry.id and (dropped or moved) and not entry.muted:
                yield entry
        if learned:
            await self._store.counters.raise_to("offered", learned[-1].id)

    async def _zone(self) -> tzinfo:
        return await self._store.state.zone(self._default_zone)
