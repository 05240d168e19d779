"""Folds waiting turns into the logbook, the events and the summaries."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from functools import partial

from memory.consolidation import summaries
from memory.consolidation.batches import batches, halves
from memory.consolidation.guards.context import GuardContext
from memory.consolidation.guards.events import is_same_event
from memory.consolidation.guards.review import review
from memory.consolidation.merge import merge_if_due
from memory.consolidation.patch import MemoryModel, Patch
from memory.consolidation.profile import fit_profile
from memory.consolidation.prompt import (
    EPISODE_TOKENS,
    SUMMARY_TOKENS,
    events_request,
    learning_request,
    line_tokens,
    recent_events,
    retried,
)
from memory.db.store import Store
from memory.options import Options
from memory.protocols import Clock, Embedder, LanguageModel, Progress
from memory.records import Entry, Event, Role, State, Summary, Turn
from memory.text.secrets import secrets_in
from memory.text.tokens import clip, count_tokens
from memory.visibility import visibility

log = logging.getLogger(__name__)

PAGE = 2000  # turns held at once
CITABLE_BEFORE = 4  # turns before a batch that a change may cite
RELATED = 10  # dormant entries shown beside the profile
RELATED_QUERY_TOKENS = 400
RETELLINGS = 4  # owed summaries written in one run
FEWEST_MESSAGES = 4  # that a batch has room for, however low N is
RECENT_EVENTS = 12  # shown, so that they can be corrected
TAGS = 30
TYPICAL_REPLY_TOKENS = 300


@dataclass(frozen=True, slots=True)
class Report:
    learned: tuple[Entry, ...] = ()  # retractions too, but not the merge pass's rewording
    done: int = 0  # turns
    skipped: int = 0  # turns, which a run with `backlog` tries again
    calls: int = 0
    merged: tuple[Entry, ...] = ()
    owed: int = 0  # summaries left for the next run
    events: tuple[Event, ...] = ()  # corrections too


@dataclass(frozen=True, slots=True)
class Estimate:
    turns: int = 0
    calls: int = 0
    tokens: int = 0  # read and written


@dataclass(slots=True)
class _Run:
    model: MemoryModel
    zone: tzinfo
    idle: bool
    events_only: bool
    learned: list[Entry] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    done: int = 0
    skipped: int = 0


class Consolidator:
    def __init__(
        self,
        store: Store,
        options: Options,
        clock: Clock,
        related: Callable[[str, int], Awaitable[list[Entry]]],
        embedder: Embedder,
    ) -> None:
        self._store = store
        self._options = options
        self._clock = clock
        self._related = related
        self._embedder = embedder
        self._running = asyncio.Lock()

    async def run(
        self,
        model: LanguageModel,
        *,
        sitting_over: bool = False,
        backlog: bool = False,
        since: datetime | None = None,
        progress: Progress | None = None,
        events_only: bool = False,
    ) -> Report:
        """Takes the turns that were waiting when it started, but no imported ones from before `since`.

        `events_only` takes instead the turns that were consolidated before events existed, and draws only those.
        `ModelUnavailableError`, `EmbedderError` and `ErasedError` propagate: finished batches stay, and the rest wait.
        """
        async with self._running:
            store = self._store
            run = _Run(MemoryModel(model), await store.state.zone(self._options.zone), sitting_over, events_only)
            total = sum([len(batch) async for batch in self._batches(backlog, since, events_only)]) if progress else 0
            seen = 0
            async for batch in self._batches(backlog, since, events_only):
                await self._consolidate(batch, run)
                seen += len(batch)
                if progress:
                    progress(seen, max(seen, total))
            report = Report(tuple(run.learned), run.done, run.skipped, run.model.calls, events=tuple(run.events))
            if events_only:
                return report
            merged = await merge_if_due(store, run.model, self._options.profile_tokens, self._clock(), run.zone)
            epoch = await store.epoch()
            owed = await summaries.owed(store, self._clock(), idle=sitting_over)
            for blank in owed[:RETELLINGS]:
                await summaries.retell(store, blank, run.model, run.zone, self._options.template, epoch)
            return replace(report, calls=run.model.calls, merged=tuple(merged), owed=len(owed[RETELLINGS:]))

    async def estimate(self, *, backlog: bool, since: datetime | None = None, events_only: bool = False) -> Estimate:
        """Supposes that each call adds a fact or two to the profile that the next one reads."""
        zone, template, events = self._options.zone, self._options.template, (await self._recent_events())[1]
        if events_only:
            empty, summary, budget = events_request([], events, zone, template), 0, 0
        else:
            empty = learning_request([], [], "", events, closing=True, zone=zone, template=template)
            summary, budget = SUMMARY_TOKENS // 2, self._options.profile_tokens
        overhead = count_tokens(empty.system + empty.user) + summary + TYPICAL_REPLY_TOKENS
        profile = count_tokens(fit_profile(await self._store.logbook.current(), budget).json)
        turns = calls = tokens = 0
        async for batch in self._batches(backlog, since, events_only):
            turns += len(batch)
            calls += 1
            tokens += overhead + profile + sum(map(line_tokens, batch))
            profile = min(budget, profile + TYPICAL_REPLY_TOKENS // 10)
        return Estimate(turns, calls, tokens)

    async def _batches(self, backlog: bool, since: datetime | None, events_only: bool) -> AsyncIterator[list[Turn]]:
        # Twice N, so that the few messages that arrive while a run is due cost no second call.
        messages = max(FEWEST_MESSAGES, 2 * self._options.consolidate_every)
        newest = await self._store.counters.read("turn")
        read = (
            self._store.turns.before_events if events_only else partial(self._store.turns.in_state, _waiting(backlog))
        )
        after = 0
        while after < newest and (page := await read(after=after, limit=PAGE)):
            after = page[-1].id
            recent = (t for t in page if not (since and t.at < since and (events_only or t.state is State.IMPORTED)))
            for batch in batches((turn for turn in recent if turn.id <= newest), messages):
                yield batch

    async def _consolidate(self, batch: Sequence[Turn], run: _Run) -> None:
        """Four attempts at most: a try, a retry, and one for each half."""
        if await self._attempt(batch, run) or await self._attempt(batch, run, again=True):
            return
        parts = halves(batch)
        for part in parts or [batch]:
            if not parts or not await self._attempt(part, run, again=True):
                async with self._store.transaction():
                    waiting = await self._still_waiting(part, run)
                    if not run.events_only:
                        await self._store.turns.update((turn.id for turn in waiting), state=State.SKIPPED)
                run.skipped += len(waiting)
                log.warning(
                    "The memory model gave no usable reply for turns %d to %d. They stay searchable, and "
                    "`mnemogram consolidate` will try them again.",
                    *(part[0].id, part[-1].id),
                )

    async def _attempt(self, planned: Sequence[Turn], run: _Run, *, again: bool = False) -> bool:
        """False if the reply was unusable. The valid changes of one that was cut off are applied all the same."""
        store = self._store
        epoch = await store.epoch()
        if not (batch := await self._still_waiting(planned, run)):
            return True
        before = await store.turns.tail(batch[0].conversation, CITABLE_BEFORE, before=batch[0].id)
        proposal = [turn for turn in before[-1:] if turn.role is Role.ASSISTANT]
        visible = await visibility(store)  # the user's new words are always read, whatever else they hold
        turns = [t for t in (*proposal, *batch) if (t.role is Role.USER and not run.events_only) or visible.allows(t)]
        recent, events = await self._recent_events()
        closing = await summaries.is_over(store, batch[-1], self._clock(), idle=run.idle)
        with_events = run.events_only or self._options.events
        if run.events_only:
            write = partial(events_request, turns, events)
        else:
            summary = visible.summary(await store.summaries.running(batch[0].conversation))
            asked = events if with_events else None
            write = partial(learning_request, turns, await self._shown(batch), summary, asked, closing=closing)
        request = await asyncio.to_thread(write, zone=run.zone, template=self._options.template)

        if run.events_only and not any(turn.is_own_words for turn in turns):
            patch = Patch(whole=True)
        else:
            patch = await run.model.ask(retried(request) if again else request)

        async with store.transaction(epoch=epoch):  # it raises, or a second look would send what was just erased
            current = await store.logbook.current()
        context = GuardContext(
            turns=[*before, *batch],
            entries=current,
            events=recent,
            now=self._clock(),
            embedder=self._embedder,
            zone=run.zone,
            template=self._options.template,
            secrets={*patch.secrets, *await asyncio.to_thread(secrets_in, [*before, *batch])},
        )
        # A reply that was cut off is asked for again, and may then word its events differently.
        changes, reported = (
            () if run.events_only else patch.changes,
            patch.events if patch.whole and with_events else (),
        )
        entries, happened = await review(changes, reported, context, turns, run.model)
        async with store.transaction(epoch=epoch):
            if len(await self._still_waiting(batch, run)) < len(batch):
                return True
            learned = [await store.logbook.append(entry) for entry in entries if not await self._is_logged(entry)]
            stored = await self._store_events(event for event in happened if max(event.sources) >= batch[0].id)
            if patch.whole:
                if not run.events_only:
                    await self._summarise(patch, batch, context.turns, closing=closing)
                await store.turns.update((turn.id for turn in batch), state=State.DONE, before_events=not with_events)
        run.learned += learned
        run.events += stored
        run.done += len(batch) if patch.whole else 0
        return patch.whole

    async def _still_waiting(self, batch: Sequence[Turn], run: _Run) -> list[Turn]:
        """Read afresh: since the batch was planned, turns may have been erased, or done by another process."""
        turns = await self._store.turns.get(turn.id for turn in batch)
        return [turn for turn in turns if (turn.before_events if run.events_only else turn.state is not State.DONE)]

    async def _recent_events(self) -> tuple[list[Event], str]:
        """Those that the model may correct, and how it reads them."""
        events = [event for event in await self._store.events.recent(RECENT_EVENTS) if not event.secret]
        events = (await visibility(self._store)).filter(events)
        return events, recent_events(events, await self._store.events.tags(TAGS))

    async def _store_events(self, events: Iterable[Event]) -> list[Event]:
        table, stored = self._store.events, []
        successors: dict[int, int] = {}  # a correction gets a new id, and may be corrected in its turn
        for event in events:
            if event.id:
                for old in await table.get([successors.get(event.id, event.id)]):
                    stored.append(await table.replace(old, event))
                    successors[event.id] = stored[-1].id
            elif not any(is_same_event(event, known) for known in await table.between(event.on, event.on)):
                stored.append(await table.append(event))
        return stored

    async def _shown(self, batch: Sequence[Turn]) -> list[Entry]:
        """The profile, and dormant entries that these turns may revise."""
        profile = fit_profile(await self._store.logbook.current(), self._options.profile_tokens)
        said = clip("\n".join(turn.text for turn in batch if turn.is_own_words), RELATED_QUERY_TOKENS)
        if not profile.dormant or not said:
            return list(profile.entries)
        dormant = {entry.id for entry in profile.dormant}
        related = [entry for entry in await self._related(said, 3 * RELATED) if entry.id in dormant]
        return [*profile.entries, *related[:RELATED]]

    async def _is_logged(self, entry: Entry) -> bool:
        """A retry repeats what a cut-off reply has already told."""
        history = await self._store.logbook.history(entry.topic, entry.key)
        return any((old.value, old.sources) == (entry.value, entry.sources) for old in history)

    async def _summarise(self, patch: Patch, batch: Sequence[Turn], read: Sequence[Turn], *, closing: bool) -> None:
        first, last = batch[0], batch[-1]
        clean = partial(summaries.cleaned, turns=read, template=self._options.template, marked=patch.secrets)
        text = clean(patch.summary, SUMMARY_TOKENS)
        span = Summary(conversation=last.conversation, first_turn=first.id, last_turn=last.id, at=last.at, text=text)
        if old := await self._store.summaries.running(last.conversation):
            # A blank one stays blank, to be rebuilt from its whole range. Old turns, tried again, leave it alone.
            kept = not old.text or not text or last.id < old.last_turn
            await self._store.summaries.put(
                replace(
                    span,
                    first_turn=min(old.first_turn, first.id),
                    last_turn=max(old.last_turn, last.id),
                    at=max(old.at, last.at),
                    text=old.text if kept else text,
                )
            )
        elif text:
            await self._store.summaries.put(span)
        if closing:
            # With no episode in the reply, the summary stands in, and an erasure must know all that it draws on.
            own = clean(patch.episode, EPISODE_TOKENS)
            start = last.sitting if own or not old else min(old.first_turn, last.sitting)
            text = own or clip(text, EPISODE_TOKENS)
            text = text or summaries.stand_in(batch, EPISODE_TOKENS, self._options.template, patch.secrets)
            await self._store.summaries.put(replace(span, sitting=last.sitting, first_turn=start, text=text))


def _waiting(backlog: bool) -> tuple[State, ...]:
    return (State.PENDING, State.IMPORTED, State.SKIPPED) if backlog else (State.PENDING,)
