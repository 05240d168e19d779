"""`Memory.follow_ups`: the dated plans that one might ask about afterwards. Asking is the application's work."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo

from memory.consolidation.prompt import follow_up_request
from memory.db.store import Store
from memory.db.tables.state import KEPT
from memory.discretion import unasked
from memory.errors import ModelRefusedError, ModelUnavailableError
from memory.profile import last_day
from memory.protocols import Clock, LanguageModel
from memory.records import ORDINARY, Entry
from memory.text.matching import stems_of
from memory.text.replies import json_answers
from memory.visibility import visibility

APPOINTMENT_LASTS = timedelta(hours=3)
STALE_AFTER = timedelta(days=3)
TURNS_READ = 40


@dataclass(frozen=True, slots=True)
class Plan:
    entry: Entry
    starts: datetime
    ends: datetime

    @property
    def is_important(self) -> bool:
        return self.entry.importance > ORDINARY


class FollowUps:
    def __init__(self, store: Store, default_zone: tzinfo, clock: Clock) -> None:
        self._store = store
        self._default_zone = default_zone
        self._clock = clock

    async def plans(self) -> list[Plan]:
        """Those that are ahead or just over, and not settled, the first to end first. None is muted or sensitive."""
        zone, now = await self._store.state.zone(self._default_zone), self._clock()
        entries = [e for e in await self._store.logbook.current() if e.importance >= ORDINARY and not e.secret]
        plans = [plan for entry in entries if (plan := _plan(entry, zone)) and now - plan.ends < STALE_AFTER]
        visible = await visibility(self._store, needs=unasked)
        open_ = [p for p in plans if visible.allows(p.entry) and not await self._store.state.get(await self._mark(p))]
        return sorted(open_, key=lambda plan: plan.ends)

    async def is_worth_asking(self, plan: Plan, model: LanguageModel) -> bool:
        """It matters, and the user has not told how it went. Where the model gives no answer, that goes by words."""
        turns = (await visibility(self._store)).filter(await self._store.turns.spoken_since(plan.starts, TURNS_READ))
        if plan.is_important and not turns:
            return True
        reply, zone = "", await self._store.state.zone(self._default_zone)
        with suppress(ModelRefusedError, ModelUnavailableError):
            reply = await model.complete(follow_up_request(plan.entry, turns, zone))
        verdict = {
            name: said for found in json_answers(reply) for name, said in found.fields.items() if isinstance(said, bool)
        }
        words = {stem for stem in stems_of(plan.entry.value or "") if stem.isalpha()}
        mentioned = any(words & stems_of(turn.text) for turn in turns if turn.is_own_words)
        return (plan.is_important or verdict.get("matters", False)) and not verdict.get("told", mentioned)

    async def settle(self, plan: Plan) -> bool:
        """It leaves `plans`, unless it moves to another day. False if it was settled already."""
        async with self._store.transaction():
            settled = await self._store.state.get(mark := await self._mark(plan))
            await self._store.state.set(mark, "settled")
        return not settled

    async def _mark(self, plan: Plan) -> str:
        """Rewording or pinning a plan gives it a new id, so it goes by that of its first version."""
        history = await self._store.logbook.history(*plan.entry.place)
        return f"{KEPT}follow-up.{min((each.id for each in history), default=0)}.{plan.starts.date()}"


def _plan(entry: Entry, zone: tzinfo) -> Plan | None:
    if not (day := last_day(entry, zone)) or day.year > entry.said_at.year + 100:
        return None
    if entry.due and (due := entry.due.astimezone(zone)).date() == day:
        return Plan(entry, due, due + APPOINTMENT_LASTS) if due > entry.said_at else None
    midnight = datetime.combine(day, time(), zone)
    return Plan(entry, midnight, midnight + timedelta(days=1))
