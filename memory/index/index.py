"""Keeps the index level with the log. Words go in first, so they can be searched while the embedder is down."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass

from memory.db.database import IN_LIST, as_list
from memory.db.sqlite import SqliteDatabase
from memory.db.store import Store
from memory.index.embedder import LocalEmbedder
from memory.index.embedding import EmbeddingQueue
from memory.index.local_vectors import LocalVectors
from memory.index.passages import Passage, PassageKind, PassageTable, passages_of, spans_of
from memory.index.postings import Postings, weigh
from memory.index.state import VERSION, IndexState
from memory.index.vectors import ServerVectors, Vectors
from memory.options import DEFAULT_EMBEDDER
from memory.protocols import Embedder, Progress
from memory.records import Entry, Event, Record, State
from memory.text.words import analysed, unaccented_terms

log = logging.getLogger(__name__)

RECORDS_AT_ONCE = 200
# The most that a chat waits for: a few exchanges, and about a second on two slow cores.
EMBEDDED_WHILE_WAITING = 32


@dataclass(frozen=True, slots=True)
class _Draft:
    passage: Passage
    terms: dict[str, float]
    languages: set[str]


class Index:
    """Opens nothing until it is used. Any number of processes may keep one memory's index at once."""

    def __init__(self, store: Store, embedder: Embedder) -> None:
        self.embedder = embedder
        self.passages = PassageTable(store, embedder.name)
        self.postings = Postings(store.db)
        self.vectors = _vectors(store, embedder.name)
        self._store = store
        self._adding_words = asyncio.Lock()
        self._queue = EmbeddingQueue(store, embedder, self.passages, self.vectors)
        self._background: asyncio.Task[None] | None = None

    async def state(self) -> IndexState:
        return await IndexState.read(self._store)

    async def catch_up(self, progress: Progress | None = None, *, replies: bool = True) -> None:
        """Indexes what is new, a batch to a transaction. After an `EmbedderError` the words are in all the same."""
        await self.add_words()
        await self._queue.drain(progress, replies=replies)
        await self.vectors.centre()

    async def catch_up_soon(self, in_view: Collection[int] = (), *, replies: bool = True) -> None:
        """Indexes all the new words, but waits only if a few vectors are missing. Many follow in the background.

        A reply needs no vector while its turn is `in_view`.
        """
        await self.add_words()
        if await self._embed_if_few(replies=False) and replies:
            await self._embed_if_few(replies=True, but_turns=in_view)

    async def add_words(self) -> None:
        async with self._adding_words:
            while (version := (await self.state()).version) < VERSION:
                if version == 1:
                    await self._cut_anew()
                elif version == 2:
                    await self._drop_int8_vectors()
                else:
                    await self._reread_accents()
            while await self._add_words():
                pass

    async def is_behind(self, ignoring: Collection[int] = ()) -> bool:
        """Whether anything but these turns waits to be indexed."""
        state = await self.state()
        if state.version < VERSION:
            return True
        for replies in (False, True):
            if await self._queue.length(replies=replies, but_turns=ignoring, most=1):
                return True
        rows = await self._store.db.rows(
            """SELECT id FROM turns WHERE memory_id = :memory AND id > :turn
               UNION ALL SELECT NULL FROM entries WHERE memory_id = :memory AND id > :entry
               UNION ALL SELECT NULL FROM events WHERE memory_id = :memory AND id > :event
               UNION ALL SELECT NULL FROM summaries
                   WHERE memory_id = :memory AND id > :episode AND sitting IS NOT NULL AND text != ''
               LIMIT :limit""",
            turn=state.turn,
            entry=state.entry,
            episode=state.episode,
            event=state.event,
            limit=len(ignoring) + 1,
        )
        return any(row["id"] not in ignoring for row in rows)

    async def scrub(self) -> None:
        """Call it after an erasure. The tables follow by foreign key; this clears the graph and its file."""
        await self.vectors.scrub()
        async with self._store.transaction():
            if (state := await self.state()).passages:
                state.passages = await self._count()
                await state.write(self._store)

    async def refresh(self, entries: Collection[int], events: Collection[int]) -> None:
        """Cut anew the statements whose subject was changed in this transaction, since it is part of their text."""
        store, state = self._store, await self.state()
        changed: list[Record] = [
            *await store.logbook.get(entry for entry in entries if entry <= state.entry),
            *await store.events.get(event for event in events if event <= state.event),
        ]
        if not changed:
            return
        for column, ids in (("entry", entries), ("event", events)):
            sql = f"DELETE FROM passages WHERE memory_id = :memory AND {column} {IN_LIST}"
            await store.db.rows(sql, ids=as_list(ids))
        state.passages = await self._count()
        await self._insert(await asyncio.to_thread(_drafts, changed), state)
        await state.write(store)

    async def close(self) -> None:
        if self._background:
            self._background.cancel()
            await asyncio.wait([self._background])
        await self.vectors.save()

    async def _embed_if_few(self, *, replies: bool, but_turns: Collection[int] = ()) -> bool:
        """Or else it leaves them to the background, and returns False."""
        waiting = await self._queue.length(replies=replies, but_turns=but_turns, most=EMBEDDED_WHILE_WAITING + 1)
        if waiting > EMBEDDED_WHILE_WAITING:
            if self._background is None or self._background.done():
                self._background = asyncio.create_task(self._catch_up_unattended())
            return False
        if waiting:
            await self._queue.embed(replies=replies, most=waiting)
        return True

    async def _catch_up_unattended(self) -> None:
        try:
            await self.catch_up()
        except Exception:
            log.exception("Indexing stopped, and will go on with the next message")

    async def _cut_anew(self) -> None:
        """Cuts anew the turns whose passages would differ now, and drops the statements for `_add_words` to take in.

        The other passages keep their vectors, which are what an index costs.
        """
        store = self._store
        epoch, state = await store.epoch(), await self.state()
        stored = defaultdict(list)
        for turn, start, stop, kind in await store.db.rows(
            """SELECT turn, start, stop, kind FROM passages
               WHERE memory_id = :memory AND (kind = :document OR (kind = :user AND parts > 1)) ORDER BY id""",
            document=PassageKind.DOCUMENT,
            user=PassageKind.USER,
        ):
            stored[turn].append((start, stop, kind))
        turns = await store.turns.get(stored)
        changed = await asyncio.to_thread(lambda: [turn for turn in turns if list(spans_of(turn)) != stored[turn.id]])
        drafts = await asyncio.to_thread(_drafts, changed)
        async with store.transaction():
            if (epoch, state) == (await store.epoch(), await self.state()):
                await store.db.rows(
                    f"DELETE FROM passages WHERE memory_id = :memory AND (entry > 0 OR event > 0 OR turn {IN_LIST})",
                    ids=as_list(turn.id for turn in changed),
                )
                for table in ("citations", "event_citations"):
                    await store.db.rows(f"DELETE FROM {table} WHERE memory_id = :memory")
                state.version, state.entry, state.event, state.passages = 2, 0, 0, await self._count()
                await self._insert(drafts, state)
                await state.write(self._store)
        await self.vectors.scrub()  # the graph still holds the dropped passages

    async def _drop_int8_vectors(self) -> None:
        """Up to version 2, every local model ran in int8. Now only the default does, so another's vectors differ."""
        ran_in_int8 = isinstance(self.embedder, LocalEmbedder) and self.embedder.name != DEFAULT_EMBEDDER
        async with self._store.transaction():
            state = await self.state()
            if state.version != 2:  # another process was first
                return
            is_outdated = ran_in_int8 and state.model == self.embedder.name
            if is_outdated:
                log.warning("%s now runs unquantised. Re-indexing %d passages.", state.model, state.passages)
                await self.vectors.clear()
                state.embedded = state.embedded_replies = 0
            state.version = 3
            await state.write(self._store)
        if is_outdated:
            await self.vectors.scrub()

    async def _reread_accents(self) -> None:
        """Index anew the words of the passages with accents, which versions up to 3 treated in other ways."""
        store = self._store
        ids = [row["id"] for row in await store.db.rows("SELECT id FROM passages WHERE memory_id = :memory")]
        for start in range(0, len(ids), RECORDS_AT_ONCE):
            async with store.transaction():
                passages = (await self.passages.get(ids[start : start + RECORDS_AT_ONCE])).passages
                records = await self.passages.records(passages)
                await self.postings.replace(await asyncio.to_thread(_accented_terms, passages, records))
        async with store.transaction():
            state = await self.state()
            state.version = max(state.version, 4)
            await state.write(store)

    async def _count(self) -> int:
        return int(await self._store.db.value("SELECT count(*) FROM passages WHERE memory_id = :memory"))

    async def _add_words(self) -> bool:
        """Returns whether there may be more to add."""
        store = self._store
        epoch, state = await store.epoch(), await self.state()
        turns = await store.turns.after(state.turn, RECORDS_AT_ONCE)
        entries, episodes, events = [], [], []
        if len(turns) < RECORDS_AT_ONCE:
            entries, episodes = await store.logbook.after(state.entry), await store.summaries.episodes(state.episode)
            events = await store.events.after(state.event)
        if not (turns or entries or episodes or events):
            return False
        public = [turn for turn in turns if turn.state is not State.PRIVATE]
        new: list[Record] = [*public, *entries, *episodes, *events]
        drafts = await asyncio.to_thread(_drafts, new)
        async with store.transaction():
            unchanged = (epoch, state) == (await store.epoch(), await self.state())
            unchanged &= not events or len(await store.events.get(event.id for event in events)) == len(events)
            if unchanged and episodes == await store.summaries.get(episode.id for episode in episodes):
                await self._insert(drafts, state)
                await self._cite("citations", entries)
                await self._cite("event_citations", events)
                state.turn = max((turn.id for turn in turns), default=state.turn)
                state.entry = max((entry.id for entry in entries), default=state.entry)
                state.episode = max((episode.id for episode in episodes), default=state.episode)
                state.event = max((event.id for event in events), default=state.event)
                await state.write(self._store)
                return len(turns) == RECORDS_AT_ONCE
        return True

    async def _insert(self, drafts: Sequence[_Draft], state: IndexState) -> None:
        for draft in drafts:
            draft.passage.id = state.passage = state.passage + 1
            state.languages |= draft.languages
        state.passages += len(drafts)
        terms = {draft.passage.id: draft.terms for draft in drafts}
        for draft, news in zip(drafts, await self.postings.news(terms), strict=True):
            draft.passage.news = news
        await self._store.db.many(
            """INSERT INTO passages VALUES (:memory, :id, :turn, :entry, :episode, :start, :stop, :parts, :sitting, :at,
                                            :kind, :speaker, :tokens, :news, :asking, :wording, :event)""",
            [asdict(draft.passage) for draft in drafts],
        )
        await self.postings.add(terms)

    async def _cite(self, table: str, statements: Sequence[Entry | Event]) -> None:
        await self._store.db.many(
            f"INSERT INTO {table} SELECT memory_id, :statement, id FROM turns WHERE memory_id = :memory AND id = :turn",
            [{"statement": each.id, "turn": turn} for each in statements for turn in set(each.sources)],
        )


def _vectors(store: Store, model: str) -> Vectors:
    if isinstance(store.db, SqliteDatabase):
        return LocalVectors(store, model, store.db.path.parent)
    return ServerVectors(store, model)


def _drafts(records: Sequence[Record]) -> list[_Draft]:
    return [_draft(passage, record) for record in records for passage in passages_of(record)]


def _draft(passage: Passage, record: Record) -> _Draft:
    text = passage.text(record)
    terms, languages = analysed(text)
    return _Draft(passage, weigh(passage, terms, unaccented_terms(text)), languages)


def _accented_terms(passages: Sequence[Passage], records: Mapping[int, Record]) -> dict[int, dict[str, float]]:
    accented = [each for each in passages if each.id in records and not each.text(records[each.id]).isascii()]
    return {passage.id: _draft(passage, records[passage.id]).terms for passage in accented}
