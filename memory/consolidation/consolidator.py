"""Folds waiting turns into the logbook, the events and the summaries."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from functools import partial

from babel import Locale

from memory.consolidation import summaries
from memory.consolidation.batches import batches, halves, is_packed, pages
from memory.consolidation.guards.context import GuardContext
from memory.consolidation.guards.review import review
from memory.consolidation.labels import label_some
from memory.consolidation.merge import merge_if_due
from memory.consolidation.patch import MemoryModel, Patch, ReportedEvent
from memory.consolidation.prompt import (
    EVENTS_A_REPLY,
    SUMMARY_TOKENS,
    events_request,
    learning_request,
    more_events_request,
    recent_events,
    retried,
)
from memory.consolidation.reading import Reading
from memory.db.store import Store
from memory.events.ledger import events_to_show, store_events
from memory.options import Options
from memory.pages.names import names_by_page, pages_named
from memory.pages.pages import Pages
from memory.profile import fit_profile
from memory.protocols import Clock, Embedder, LanguageModel, Progress
from memory.records import Entry, Event, Role, State, Turn
from memory.refusals import Refusals, Refused
from memory.text.locales import local_currency
from memory.text.secrets import secrets_in
from memory.text.tokens import count_tokens
from memory.transcript import line_tokens
from memory.visibility import visibility

log = logging.getLogger(__name__)

PAGE = 2000  # turns held at once
CITABLE_BEFORE = 4  # turns before a batch that a change may cite
RELATED = 10  # dormant entries shown beside the profile
ON_NAMED_PAGES = 50  # and these from the pages that the turns name
RETELLINGS = 4  # owed summaries written in one run
FEWEST_MESSAGES = 4  # that a batch has room for, however low N is
TAGS = 30
MANY_EVENTS = 15  # a reply that is cut off after so many ran out of room, and is continued
CONTINUATIONS = 10  # a page has too few words for more; this only ends a model's loop
REFUSAL_ROUNDS = 3  # tries at a batch, each without what the last was refused for
TYPICAL_REPLY_TOKENS = 300


@dataclass(frozen=True, slots=True)
class Report:
    learned: tuple[Entry, ...] = ()  # retractions too, but not the merge pass's rewording
    done: int = 0  # turns
    skipped: int = 0  # turns, which a run with `backlog` tries again
    calls: int = 0
    merged: tuple[Entry, ...] = ()
    owed: int = 0  # calls left for the next run: summaries, and one if older statements wait for labels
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
    locale: Locale
    idle: bool
    events_only: bool
    draws_events: bool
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
        related: Callable[[Sequence[Turn]], Awaitable[list[Entry]]],
        embedder: Embedder,
        subjects: Pages,
    ) -> None:
        self._subjects = subjects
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
        upkeep: bool = True,
    ) -> Report:
        """Takes the turns that were waiting when it started, but no imported ones from before `since`.

        `events_only` takes instead the turns that were consolidated before events existed, and draws only those.
        `ModelUnavailableError`, `EmbedderError` and `ErasedError` propagate: finished batches stay, and the rest wait.
        """
        async with self._running:
            store = self._store
            memory_model = MemoryModel(model)
            run = _Run(
                model=memory_model,
                zone=await store.state.zone(self._options.zone),
                locale=await store.state.locale(self._options.zone),
                idle=sitting_over,
                events_only=events_only,
                draws_events=events_only or (self._options.events and not memory_model.is_small),
            )
            total = sum([len(batch) async for batch in self._batches(backlog, since, events_only)]) if progress else 0
            seen = 0
            async for batch in self._batches(backlog, since, events_only):
                await self._consolidate(batch, run)
                seen += len(batch)
                if progress:
                    progress(seen, max(seen, total))
            report = Report(tuple(run.learned), run.done, run.skipped, run.model.calls, events=tuple(run.events))
            if events_only or not upkeep:
                return report
            merged = await merge_if_due(store, run.model, self._options.profile_tokens, self._clock(), run.zone)
            epoch = await store.epoch()
            owed = await summaries.owed(store, self._clock(), idle=sitting_over)
            for blank in owed[:RETELLINGS]:
                await summaries.retell(store, blank, run.model, run.zone, self._options.template, epoch)
            left = len(owed[RETELLINGS:])
            if await label_some(store, self._subjects, run.model, self._clock()):
                left += 1
            return replace(report, calls=run.model.calls, merged=tuple(merged), owed=left)

    async def estimate(self, *, backlog: bool, since: datetime | None = None, events_only: bool = False) -> Estimate:
        """Supposes that each call adds a fact or two to the profile that the next one reads."""
        zone, template = self._options.zone, self._options.template
        events = recent_events(await self._events_to_show(()), await self._store.events.tags(TAGS))
        if events_only:
            empty, summary, budget = events_request([], events, zone, template), 0, 0
        else:
            empty = learning_request([], [], "", events, ends_sitting=True, zone=zone, template=template)
            summary, budget = SUMMARY_TOKENS // 2, self._options.profile_tokens
        overhead = count_tokens(empty.system + empty.user) + summary + TYPICAL_REPLY_TOKENS
        profile = count_tokens(fit_profile(await self._store.logbook.current(), budget).json)
        turns = calls = tokens = 0
        async for batch in self._batches(backlog, since, events_only):
            turns += len(batch)
            for page in pages(batch):
                calls += 1
                tokens += overhead + profile + sum(map(line_tokens, page))
                profile = min(budget, profile + TYPICAL_REPLY_TOKENS // 10)
        return Estimate(turns, calls, tokens)

    async def _batches(self, backlog: bool, since: datetime | None, events_only: bool) -> AsyncIterator[list[Turn]]:
        # Twice N, so that the few messages that arrive while a run is due cost no second call.
        messages = max(FEWEST_MESSAGES, 2 * self._options.consolidate_every)
        newest = await self._store.counters.read("turn")
        turns = self._store.turns
        read = turns.before_events if events_only else partial(turns.in_state, _waiting(backlog))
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
        if not parts:
            await self._skip(batch, run)
        for part in parts:
            if not await self._attempt(part, run, again=True):
                await self._skip(part, run)

    async def _skip(self, batch: Sequence[Turn], run: _Run) -> None:
        async with self._store.transaction():
            waiting = await self._still_waiting(batch, run)
            if not run.events_only:
                await self._store.turns.update((turn.id for turn in waiting), state=State.SKIPPED)
        run.skipped += len(waiting)
        log.warning(
            "The memory model gave no usable reply for turns %d to %d. They stay searchable, and "
            "`mnemogram consolidate` will try them again.",
            batch[0].id,
            batch[-1].id,
        )

    async def _attempt(self, planned: Sequence[Turn], run: _Run, *, again: bool = False) -> bool:
        """Ask about a batch once, and store what passes. False if the reply was unusable or cut off."""
        epoch = await self._store.epoch()
        for _ in range(REFUSAL_ROUNDS):
            if not (batch := await self._still_waiting(planned, run)):
                return True
            reading = await self._read(batch, run)
            patch = await self._ask(reading, run, again=again)
            if not (patch.refused and (refused := await run.model.find_refused(reading.texts, reading.citable))):
                break
            await Refusals(self._store).note(refused, epoch=epoch)
        return await self._apply(patch, reading, run, epoch)

    async def _read(self, batch: Sequence[Turn], run: _Run) -> Reading:
        store = self._store
        before = await store.turns.tail(batch[0].conversation, CITABLE_BEFORE, before=batch[0].id)
        proposal = [turn for turn in before[-1:] if turn.role is Role.ASSISTANT]
        visible = await visibility(store)
        refused = visible.refused

        def is_shown(turn: Turn) -> bool:
            if turn.role is Role.USER and not run.events_only:  # new words are read even if they repeat a muted fact
                return not refused.has(turn)
            return visible.allows(turn)

        turns = [refused.without_quote(turn) for turn in (*proposal, *batch) if is_shown(turn)]
        return Reading(
            batch=batch,
            citable=[*before, *batch],
            turns=turns,
            pages=await asyncio.to_thread(pages, turns),
            entries=[] if run.events_only else await self._entries_to_show(turns, refused),
            subjects=names_by_page(reversed(visible.filter(await store.logbook.current()))),
            events=await self._events_to_show(batch) if run.draws_events else [],
            tags=[tag for tag in await store.events.tags(TAGS) if not refused.has_text(tag)],
            summary="" if run.events_only else visible.summary(await store.summaries.running(batch[0].conversation)),
            ends_sitting=not is_packed(batch)
            and await summaries.is_over(store, batch[-1], self._clock(), idle=run.idle),
        )

    async def _ask(self, reading: Reading, run: _Run, *, again: bool) -> Patch:
        if not reading.turns or (run.events_only and not any(turn.is_own_words for turn in reading.turns)):
            return Patch(whole=True)
        events = recent_events(reading.events, reading.tags, local_currency(run.locale))
        patch = Patch()
        for page in reading.pages:
            if run.events_only:
                write = partial(events_request, page, events)
            else:
                summary, asked = patch.summary or reading.summary, events if run.draws_events else None
                ends_sitting = reading.ends_sitting and page is reading.pages[-1]
                write = partial(
                    learning_request,
                    page,
                    reading.entries,
                    summary,
                    asked,
                    ends_sitting=ends_sitting,
                    subjects=reading.subjects,
                )
            request = await asyncio.to_thread(write, zone=run.zone, template=self._options.template)
            reply = await run.model.ask(retried(request) if again else request)
            patch = patch.followed_by(await self._with_all_events(reply, page, events, run))
            if not patch.whole:
                break
        return patch

    async def _with_all_events(self, reply: Patch, page: Sequence[Turn], shown: str, run: _Run) -> Patch:
        """Ask for the rest of a page's events, for as long as they fill a reply."""
        events: list[ReportedEvent] = []
        latest = reply
        for _ in range(CONTINUATIONS):
            is_full = len(latest.events) == EVENTS_A_REPLY if latest.whole else len(latest.events) >= MANY_EVENTS
            complete = latest.events if latest.whole else latest.events[:-1]
            is_repeat = bool(events) and len(complete) > 1 and set(complete) <= set(events)
            events += () if is_repeat else complete
            if is_repeat or not is_full:
                return reply.model_copy(update={"events": tuple(events), "whole": latest.whole or is_repeat})
            listed = [event.text for event in events]
            latest = await run.model.ask(more_events_request(page, shown, listed, run.zone, self._options.template))
        return reply.model_copy(update={"whole": False})

    async def _apply(self, patch: Patch, reading: Reading, run: _Run, epoch: int) -> bool:
        """Store what the guards admit, and return whether the batch is done."""
        store, batch = self._store, reading.batch
        async with store.transaction(epoch=epoch):  # it raises, or a second look would send what was just erased
            current = await store.logbook.current()
        context = GuardContext(
            turns=reading.citable,
            entries=current,
            events=reading.events,
            now=self._clock(),
            embedder=self._embedder,
            zone=run.zone,
            locale=run.locale,
            template=self._options.template,
            secrets={*patch.secrets, *await asyncio.to_thread(secrets_in, reading.citable)},
        )
        changes = () if run.events_only else patch.changes
        # A reply that was cut off is asked for again, and may then word its events differently.
        reported = patch.events if patch.whole and run.draws_events else ()
        shown = [turn for page in reading.pages for turn in page]
        entries, events = await review(changes, reported, context, shown, run.model, reading.entries)
        async with store.transaction(epoch=epoch):
            if len(await self._still_waiting(batch, run)) < len(batch):
                return True
            learned = [await store.logbook.append(entry) for entry in entries if not await self._is_logged(entry)]
            stored = await store_events(store, events, batch, run.zone) if patch.whole else []
            await self._subjects.join_known(learned)
            if patch.whole:
                if not run.events_only:
                    await summaries.update(store, patch, reading, self._options.template)
                done = [turn.id for turn in batch]
                await store.turns.update(done, state=State.DONE, before_events=not run.draws_events)
        run.learned += learned
        run.events += stored
        if patch.whole:
            run.done += len(batch)
        return patch.whole

    async def _still_waiting(self, batch: Sequence[Turn], run: _Run) -> list[Turn]:
        """Read afresh: since the batch was planned, turns may have been erased, or done by another process."""
        stored = {turn.id: turn for turn in await self._store.turns.get(turn.id for turn in batch)}
        turns = [stored[turn.id] for turn in batch if turn.id in stored]
        return [turn for turn in turns if (turn.before_events if run.events_only else turn.state is not State.DONE)]

    async def _events_to_show(self, batch: Sequence[Turn]) -> list[Event]:
        """Those that the model may correct."""
        visible = await visibility(self._store)
        events = visible.filter(await events_to_show(self._store, batch))
        return [event for event in events if not (event.secret or visible.refused.has(event))]

    async def _entries_to_show(self, turns: Sequence[Turn], refused: Refused) -> list[Entry]:
        """The profile, and dormant entries that these turns may revise."""
        current = [entry for entry in await self._store.logbook.current() if not refused.has(entry)]
        profile = fit_profile(current, self._options.profile_tokens)
        said = [turn for turn in turns if turn.is_own_words]
        if not profile.dormant or not said:
            return list(profile.entries)
        dormant = {entry.id for entry in profile.dormant}
        related = [entry for entry in await self._related(said) if entry.id in dormant]
        names = pages_named("\n".join(turn.text for turn in said), current)
        on_pages = [entry for entry in reversed(profile.dormant) if entry.subject in names]
        return list(dict.fromkeys([*profile.entries, *related[:RELATED], *on_pages[:ON_NAMED_PAGES]]))

    async def _is_logged(self, entry: Entry) -> bool:
        """A retry repeats what a cut-off reply has already told."""
        history = await self._store.logbook.history(*entry.place)
        return any((old.value, old.sources) == (entry.value, entry.sources) for old in history)


def _waiting(backlog: bool) -> tuple[State, ...]:
    return (State.PENDING, State.IMPORTED, State.SKIPPED) if backlog else (State.PENDING,)
