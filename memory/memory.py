"""One person's or one group's memory."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from uuid import uuid4

from babel import Locale

from memory.agenda.agenda import Agenda
from memory.agenda.calendars import Calendars
from memory.agenda.occasions import Occasions
from memory.consolidation.consolidator import Consolidator, Estimate, Report
from memory.consolidation.schedule import wait_until
from memory.conversations import Conversations
from memory.db.store import Store
from memory.discretion import Relevance, unasked
from memory.documents import Documents
from memory.erasure.ancestry import note_wipe
from memory.erasure.delete import Erasure, erase, wipe
from memory.erasure.find_subject import SEARCHED, Finding, find_subject
from memory.erasure.plan import plan, quotes_any
from memory.erasure.record import ErasureRecord
from memory.erasure.subject import Subject
from memory.erasure.tombstones import Tombstones
from memory.errors import DamagedError, InputError, RewritePendingError, ServerUnavailableError, StorageError
from memory.events.events import Events
from memory.facts import Facts
from memory.follow_ups import FollowUps
from memory.index.index import Index
from memory.messages import Messages
from memory.notes.notes import Notes
from memory.options import Options
from memory.pages.contacts import Contacts
from memory.pages.pages import Pages
from memory.profile import INSTRUCTIONS, Profile, fit_profile
from memory.protocols import Clock, Embedder, LanguageModel, Progress
from memory.recall.lookup import Lookup
from memory.recall.recall import Recall
from memory.records import (
    MAIN_THREAD,
    NOTES_THREAD,
    Author,
    Entry,
    Hit,
    Kind,
    Mention,
    Query,
    Recalled,
    Role,
    Shown,
    State,
    Turn,
)
from memory.refusals import Refusals
from memory.reminders import Reminders
from memory.sharing import Sharing
from memory.tables.tables import Tables
from memory.text.matching import indexed_stems
from memory.text.secrets import has_secret
from memory.visibility import blank_summaries, visibility

NOTES_TOPIC = "notes"
LOG_TOPIC = "log"
STEMMED_TEXTS = 10_000


class Memory:
    """Get one from `Memories.open`. `store`, `index` and `recaller` are the library's own, and may change."""

    def __init__(
        self,
        memory_id: str,
        store: Store,
        embedder: Embedder,
        options: Options,
        clock: Clock,
        record: ErasureRecord | None = None,
    ) -> None:
        self.id = memory_id
        self.options = options
        self.clock = clock
        self.store = store
        self.state = store.state
        self.query_cache = store.db.query_cache
        self.conversations = Conversations(store, record)
        self.messages = Messages(store)
        self.facts = Facts(store, embedder, options, clock)
        self.events = Events(store, embedder, options, clock)
        self.sharing = Sharing(store, embedder, options, clock)
        self.documents = Documents(store)
        self.notes = Notes(store, clock)
        self.tables = Tables(store)
        self.reminders = Reminders(store, options.zone, clock)
        self.follow_ups = FollowUps(store, options.zone, clock)
        self.calendars = Calendars(store)
        self.agenda = Agenda(store, options.zone)
        self.occasions = Occasions(store, self.agenda, embedder)
        self.contacts = Contacts(store, options, clock)
        self.refusals = Refusals(store)
        self.lookup = Lookup(store, self.events, self.zone, self._needs)
        self.index = Index(store, embedder)
        self.pages = Pages(store, self.index, clock)
        self.recaller = Recall(store, self.index, options)
        self._record = record
        self._stems = lru_cache(STEMMED_TEXTS)(indexed_stems)  # a preview's pages and the erasure read the same texts
        self._consolidator = Consolidator(store, options, clock, self.recaller.related_entries, embedder, self.pages)

    # Recording

    async def add(self, turns: Sequence[Turn], thread: str = MAIN_THREAD) -> list[Turn]:
        """Appends turns to the thread's conversation, and returns those that were new. Makes no model call."""
        if any(turn.at.tzinfo is None for turn in turns):
            raise InputError("A turn's time needs a zone, as datetime.now(UTC) has.")
        async with self.store.transaction():
            conversation = await self.store.conversations.current(thread)
            turns = [replace(turn, origin=turn.origin or uuid4().hex) for turn in turns]
            if conversation.private:
                turns = [replace(turn, state=State.PRIVATE) for turn in turns]
            return await self.store.turns.append(conversation.id, turns)

    async def archive(self, text: str, *, drawn_from: Sequence[Turn] = ()) -> Turn:
        """Keeps a text for later search. It is nobody's own words, so no fact is drawn from it."""
        note = Turn(role=Role.ASSISTANT, kind=Kind.NOTE, state=State.DONE, text=text, at=self.clock())
        note = replace(note, shown=Shown(turns=tuple(turn.id for turn in drawn_from)))
        return (await self.add([note], NOTES_THREAD))[0]

    async def remember(self, text: str, *, author: Author = Author.USER, sender: str | None = None) -> Entry:
        """Makes the text an entry at once, pinned if it is the user's. One with a password is for recall only."""
        async with self.store.transaction():
            for entry in await self.store.logbook.current():
                if (entry.topic, entry.value) == (NOTES_TOPIC, text):
                    return entry
            now = self.clock()
            said = Turn(role=Role.USER, state=State.DONE, text=text, sender=sender, at=now)
            # In a shared memory the words are stored as the sender's too, so that their own erasure reaches the entry.
            sources = await self.add([said], NOTES_THREAD) if sender else []
            note = Entry(
                topic=NOTES_TOPIC,
                key=f"note_{await self.store.counters.take('note')}",
                value=text,
                at=now,
                said_at=now,
                author=author,
                sources=tuple(turn.id for turn in sources),
                pinned=author is Author.USER,
                secret=has_secret(text),
            )
            return await self.store.logbook.append(note)

    async def log(self, text: str, *, refutes: int | None = None) -> Entry:
        """Appends a model's conclusion to the logbook. It can refute an earlier entry, but never change it."""
        now = self.clock()
        line = Entry(
            topic=LOG_TOPIC, key="", value=text, at=now, said_at=now, author=Author.MODEL, secret=has_secret(text)
        )
        if refutes is None:
            for entry in await self.facts.current():
                if (entry.topic, entry.value) == (LOG_TOPIC, text):
                    return entry
            return await self.store.logbook.append(replace(line, key=f"line_{await self.store.counters.take('line')}"))
        for wrong in await self.store.logbook.get([refutes]):
            latest = (await self.store.logbook.history(*wrong.place))[-1]
            if latest.pinned or latest.author is Author.USER or latest.topic == INSTRUCTIONS:
                raise InputError("Only the user can overrule an instruction, or what they wrote or pinned.")
            return await self.store.logbook.append(replace(line, **wrong.place._asdict(), refutes=True))
        raise InputError(f"There is no entry {refutes}.")

    async def correct(self, entry: Entry, value: str | None) -> Entry:
        """The user's word on a key, which nothing that was said earlier can undo. None retracts it."""
        now = self.clock()
        corrected = replace(entry, value=value, secret=has_secret(value or ""), sources=(), reason=None, due=None)
        return await self.store.logbook.append(
            replace(corrected, at=now, said_at=now, author=Author.USER, refutes=True)
        )

    async def tick_off(self, item: Entry) -> Entry:
        """Takes an item off its list. Unlike a correction, this does not say that it was wrong."""
        now = self.clock()
        done = replace(item, value=None, sources=(), reason=None, due=None, refutes=False)
        return await self.store.logbook.append(replace(done, at=now, said_at=now, author=Author.USER))

    async def flag(self, entry: Entry, *, pinned: bool, muted: bool) -> Entry:
        """A pinned entry is the last to leave the profile. A muted one is kept, but not brought up."""
        flagged = replace(entry, pinned=pinned, muted=muted, at=self.clock(), author=Author.USER, refutes=False)
        async with self.store.transaction():
            if muted != entry.muted:
                await blank_summaries(self.store, entry.sources)
            return await self.store.logbook.append(flagged)

    async def set_mention(self, entry: Entry, mention: Mention) -> Entry:
        """The user's word on when a fact enters a request. AUTO also says that it is not sensitive."""
        entry = replace(entry, when_relevant=mention is Mention.RELEVANT, unlabelled=False)
        if mention is Mention.AUTO:
            entry = replace(entry, sensitive=False)
        return await self.flag(entry, pinned=mention is Mention.ALWAYS, muted=mention is Mention.MUTED)

    # Reading

    async def zone(self) -> tzinfo:
        return await self.store.state.zone(self.options.zone)

    async def locale(self) -> Locale:
        """Return the locale by which this person writes numbers, dates and weeks."""
        return await self.store.state.locale(self.options.zone)

    async def recent(self, limit: int, thread: str = MAIN_THREAD) -> list[Turn]:
        """The last turns of the thread's conversation, oldest first."""
        conversation = await self.store.conversations.latest(thread)
        return await self.store.turns.tail(conversation.id, limit) if conversation else []

    async def summary(self, thread: str = MAIN_THREAD) -> str:
        conversation = await self.store.conversations.latest(thread)
        summary = await self.store.summaries.running(conversation.id) if conversation else None
        return (await visibility(self.store, needs=unasked)).summary(summary)

    async def profile(self, tokens: int | None = None, *, dated: bool = False) -> Profile:
        budget = self.options.profile_tokens if tokens is None else tokens
        return fit_profile(await self.facts.visible(), budget, self.clock().astimezone(await self.zone()), dated=dated)

    async def recall(
        self,
        text: str,
        *,
        tokens: int | None = None,
        at: datetime | None = None,
        context: Sequence[str] = (),
        known: Shown | None = None,
        room: int = 0,
    ) -> Recalled:
        """A dated block for a prompt, with no model call. `context` is the turns before; `known` is in the prompt.

        A note that is asked for may take up to `room` tokens, if that is more than `tokens`.
        """
        query = await self.query(text, tokens=tokens, at=at)
        return await self.recaller.find(replace(query, context=tuple(context), known=known or Shown()), room)

    async def search(
        self,
        text: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        events: bool = False,
        repeats: bool = False,
    ) -> list[Hit]:
        """`events` finds those too. `repeats` gives every time that the same words were said, and not only one."""
        return await self.recaller.search(
            await self.query(text), since=since, until=until, limit=limit, events=events, repeats=repeats
        )

    async def query(self, text: str, *, tokens: int | None = None, at: datetime | None = None) -> Query:
        budget = self.options.recall_tokens if tokens is None else tokens
        return Query(text=text, at=at or self.clock(), tokens=budget, zone=await self.zone())

    async def _needs(self, text: str) -> Relevance:
        return await self.recaller.needs(await self.query(text))

    # Learning

    async def observe(self, turn: Turn, recalled: Recalled | None) -> None:
        """Call it after an answer, with the message and what was recalled for it. It indexes what is new."""
        with self.query_cache():
            await self.recaller.observe(turn, recalled)

    async def indexed_by(self) -> str | None:
        """The name of the embedder that made the stored vectors. Using the memory with another replaces them."""
        return (await self.index.state()).model

    async def update_index(
        self, progress: Progress | None = None, *, words_only: bool = False, replies: bool = True
    ) -> None:
        """Recall does this when it must. Call it after storing much. Words are quick, and replies' vectors are slow."""
        await (self.index.add_words() if words_only else self.index.catch_up(progress, replies=replies))

    async def is_due(self) -> bool:
        """N messages wait, or half as many if one has left the window, so that the summary must carry it."""
        every, waiting = self.options.consolidate_every, await self.store.turns.count(State.PENDING, Role.USER)
        if 2 * waiting < every or waiting >= every:
            return waiting >= every
        [oldest] = await self.store.turns.in_state([State.PENDING], limit=1)
        return any(oldest.id < each.window_start for each in await self.store.conversations.get([oldest.conversation]))

    async def can_wait_until(self) -> datetime | None:
        """A few short messages can wait for others to share their call. None if they are better learned from now."""
        return await wait_until(self.store, self.options.consolidate_every, self.clock(), await self.zone())

    async def consolidate(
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
        """Folds pending turns into the logbook and the summaries. `backlog` takes imported and skipped ones too.

        `events_only` takes instead the turns that were consolidated before events existed, and draws only those.
        Without `upkeep`, the calls that merge entries, rebuild summaries and label old statements wait for a later run.
        """
        return await self._consolidator.run(
            model,
            sitting_over=sitting_over,
            backlog=backlog,
            since=since,
            progress=progress,
            events_only=events_only,
            upkeep=upkeep,
        )

    async def estimate(
        self, *, backlog: bool = False, since: datetime | None = None, events_only: bool = False
    ) -> Estimate:
        return await self._consolidator.estimate(backlog=backlog, since=since, events_only=events_only)

    # Erasing

    async def find_subject(self, words: str, model: LanguageModel, *, sender: str | None = None) -> Finding:
        """What is about a person or a matter, in any words. It erases nothing, and goes by words if the model fails."""
        if not words.strip():
            raise InputError("Say whom or what to look for.")
        hits = await self.search(words, limit=SEARCHED, events=True, repeats=True)
        subject = Subject(words=words, sender=sender)
        return await find_subject(subject, hits, model, self.preview, self.store, self.index, await self.zone())

    async def preview(self, subject: Subject) -> Erasure:
        """What `forget` would erase."""
        return await plan(subject, self.store, self.index, self._stems)

    async def forget(self, subject: Subject) -> Erasure:
        """Erases a subject from every view and from the disk. No import brings it back, unless it is a document."""
        async with self.transaction():
            if erasure := await self.preview(subject):
                if not subject.document:
                    await Tombstones(self.store).add(erasure)
                gone = {entry.id for entry in erasure.entries}
                linked = [each.id for each in await self.store.reminders.all() if each.entry in gone]
                await self.store.reminders.update(linked, entry=None)  # or they would follow their entry, kept or not
                await erase(self.store, erasure)
        return erasure

    async def expire(self, age: timedelta) -> None:
        """Erases the turns and events that were told longer ago than this, and keeps the entries."""
        async with self.transaction():
            cutoff = self.clock() - age
            turns, events = await self.store.turns.older_than(cutoff), await self.store.events.told_before(cutoff)
            if turns or events:
                quotes = tuple(turn for turn in await self.store.turns.quoting() if quotes_any(turn, turns))
                await erase(self.store, Erasure(turns=tuple(turns), events=tuple(events), quotes=quotes))

    async def wipe(self) -> None:
        """Erases everything. A private conversation stays private, so that nobody speaks on unawares."""
        async with self.transaction():
            private = [each.thread for each in await self.store.conversations.all() if each.private]
            await wipe(self.store)
            await note_wipe(self.store)
            for thread in private:
                await self.store.conversations.start(thread, private=True)

    async def scrub(self) -> None:
        """Rewrites the files if an erasure has not reached the disk yet. Inside a transaction that must wait."""
        epoch = await self.store.epoch()
        if self.store.db.in_transaction or await self.store.counters.read("scrubbed") >= epoch:
            return
        self._stems.cache_clear()
        try:
            if self._record:
                await self._record.save(self.store)
            await self.index.scrub()
            await self.store.db.scrub()
            await self.store.counters.raise_to("scrubbed", epoch)
        except (DamagedError, ServerUnavailableError):
            raise
        except StorageError as error:
            raise RewritePendingError(f"It is erased, but not yet cleared from the disk. {error}") from error

    # Working safely beside erasures, crashes and other processes

    async def epoch(self) -> int:
        """Rises with every erasure."""
        return await self.store.epoch()

    @asynccontextmanager
    async def transaction(self, *, epoch: int | None = None, origin: str | None = None) -> AsyncIterator[None]:
        """All or nothing. It raises `ErasedError` if the `epoch` has passed, and records `origin` for `has_done`."""
        async with self.store.transaction(epoch):
            if origin:
                await self.store.db.rows("INSERT INTO applied VALUES (:memory, :id) ON CONFLICT DO NOTHING", id=origin)
            before = await self.epoch() if epoch is None else epoch
            yield
            erased = await self.epoch() != before
        if erased:
            await self.scrub()

    async def has_done(self, origin: str) -> bool:
        sql = "SELECT 1 FROM applied WHERE memory_id = :memory AND origin = :origin"
        return bool(await self.store.db.value(sql, origin=origin))

    async def check(self) -> None:
        """Raises `StorageError` if the data is damaged."""
        await self.store.db.check()

    async def close(self) -> None:
        try:
            await self.index.close()
        finally:
            await self.store.close()
