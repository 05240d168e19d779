"""What the rest of the program asks of recall: a block for a prompt, a search, the entries that turns may revise."""

import asyncio
import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from memory.db.store import Store
from memory.discretion import Relevance, unasked
from memory.errors import DamagedError, EmbedderError, ServerUnavailableError, StorageError
from memory.index.calibration import calibrate
from memory.index.index import Index
from memory.index.passages import PassageKind
from memory.index.postings import NEWEST
from memory.notes.notes import read_notes
from memory.notes.relevance import NoteFinder, block_of
from memory.options import Options
from memory.profile import fit_profile
from memory.protocols import Embedder, system_clock
from memory.recall import packing
from memory.recall.candidates import gather
from memory.recall.compose import compose
from memory.recall.nearness import Nearness, measure
from memory.recall.page_choice import pages_block, tokens_left
from memory.recall.question import WIDEST_TOKENS, Question, read_question
from memory.recall.ranking import Ranking, rank
from memory.recall.related import related_entries
from memory.records import Entry, Hit, Query, Recalled, Shown, Turn
from memory.text.dates import Period, periods
from memory.text.tokens import count_tokens
from memory.text.words import languages
from memory.visibility import Visibility, visibility
from memory.working_set.phases import Phase
from memory.working_set.working_set import Snapshot, WorkingSet

log = logging.getLogger(__name__)

# So many of a block's best turns count as used, for the working set.
USED_TURNS = 3


async def warm_up(embedder: Embedder, options: Options) -> None:
    """Loads what the first recall would wait for: the embedder, the stop words and the calendar."""
    await asyncio.gather(
        calibrate(embedder, options.anchors if options.working_set else ()),
        asyncio.to_thread(lambda: periods("yesterday", languages("yesterday"), system_clock(), UTC)),
    )


class Recall:
    def __init__(self, store: Store, index: Index, options: Options) -> None:
        self._store = store
        self._index = index
        self._profile_tokens = options.profile_tokens
        self._recall_tokens = options.recall_tokens
        self._note_finder = NoteFinder(index.embedder)
        self._in_background = options.index_in_background
        self._anchors = options.anchors if options.working_set else ()
        self.working_set = WorkingSet(store, index, fifo=options.working_set_fifo) if options.working_set else None

    async def find(self, query: Query, room: int = 0) -> Recalled:
        """The block for a prompt. Changes nothing, beyond bringing the index up to date.

        A note that the query asks for comes first and whole, even past the budget if there is more `room`.
        """
        if not (notes := await read_notes(self._store)):
            return await self._find(query, room)
        visible = await visibility(self._store)
        chosen = await self._note_finder.choose([note for note in notes if visible.allows(note.latest)], query)
        whole = block_of(chosen, query, max(room, query.tokens))
        outdated = Shown(turns=tuple(version for note in notes for version in note.versions[:-1]))
        rest = replace(query, known=query.known | whole.shown | outdated)
        if whole.text:
            rest = replace(rest, tokens=query.tokens - whole.tokens - 1)  # for the line break between them
        return _joined(whole, await self._find(rest, room - whole.tokens - 1)) if rest.tokens > 0 else whole

    async def _find(self, query: Query, room: int = 0) -> Recalled:
        """Pages too may use the `room`, but only up to the cap on recall."""
        if not (query.text.strip() and (question := await self._read(query))):
            return Recalled()
        nearness = await measure(question, self._store, self._index.passages)
        visible = await visibility(self._store, needs=nearness.needs)
        limit = max(query.tokens, min(room, self._recall_tokens))
        pages = await self._pages(question, nearness, visible, limit)
        rest = replace(query, tokens=tokens_left(query.tokens, limit, pages), known=query.known | pages.shown)
        pool = await gather(replace(question, query=rest), self._index)
        if not pool.passages:
            return pages
        snapshot = await self.working_set.snapshot() if self.working_set else Snapshot()
        found = await compose(self._store, self._index.passages, rank(pool, snapshot), snapshot.share, visible)
        return _joined(pages, found)

    async def needs(self, query: Query) -> Relevance:
        """Tells which sensitive statements a search may find."""
        question = await self._read(query) if query.text.strip() else None
        return (await measure(question, self._store, self._index.passages)).is_near if question else unasked

    async def _pages(self, question: Question, nearness: Nearness, visible: Visibility, limit: int) -> Recalled:
        if not question.has_statements:
            return Recalled()
        query = question.query
        entries = [entry for entry in visible.filter(await self._store.logbook.current()) if not entry.secret]
        events = [event for event in visible.filter(await self._store.events.with_subject()) if not event.secret]

        def choose() -> Recalled:
            core = set(query.known.entries)
            if not core:  # the caller did not say what its prompt has
                profile = fit_profile(entries, self._profile_tokens, query.at.astimezone(query.zone))
                core = {entry.id for entry in profile.entries}
            return pages_block(question, nearness, entries, events, core, limit)

        return await asyncio.to_thread(choose)

    async def search(
        self,
        query: Query,
        *,
        since: datetime | None,
        until: datetime | None,
        limit: int,
        events: bool = False,
        repeats: bool = False,
    ) -> list[Hit]:
        """Each relevant record's best passage, best first. Superseded and muted entries are among them."""
        within = None
        if since or until:
            within = Period(since or datetime.min.replace(tzinfo=UTC), until or datetime.max.replace(tzinfo=UTC))
        ranking = await self.rank(
            replace(query, tokens=WIDEST_TOKENS), within=within, most_by_words=NEWEST if repeats else None
        )
        if ranking is None:
            return []
        passages = ranking.pool.passages
        rows = [
            row
            for row, passage in enumerate(passages)
            if (not within or within.holds(passage.at))
            and (ranking.evidence[row] > 0 or not query.text.strip())
            and passage.id not in ranking.echoes
            and passage.kind != PassageKind.TRIGGER
            and (events or not passage.event)
        ]
        best: dict[tuple[int | None, ...], int] = {}
        rows.sort(key=lambda row: -ranking.scores[row])
        for row in rows if repeats else packing.without_repeats(ranking, rows):
            best.setdefault(passages[row].record, row)
        rows = list(best.values())[: max(limit, 0)]
        records = await self._index.passages.records([passages[row] for row in rows])
        hits = [ranking.hit(row, record) for row in rows if (record := records.get(passages[row].id))]
        return sorted(hits, key=lambda hit: -hit.score)

    async def related_entries(self, turns: Sequence[Turn]) -> list[Entry]:
        """The current entries that are near to any of these stored turns, nearest first. Never a secret one."""
        await self._catch_up(replies=False)
        return await related_entries(turns, self._index)

    async def observe(self, turn: Turn, recalled: Recalled | None) -> Phase | None:
        """Call it after each answer, with the message and what was recalled for it. It indexes what is new."""
        await self._catch_up(replies=False)
        if self.working_set is None:
            return None
        try:
            return await self.working_set.update(turn, recalled.shown.turns[:USED_TURNS] if recalled else ())
        except (DamagedError, ServerUnavailableError):
            raise
        except StorageError as error:  # a full or busy disk
            log.warning("The working set misses a turn: %s", error)
            return None

    async def rank(
        self,
        query: Query,
        *,
        snapshot: Snapshot | None = None,
        within: Period | None = None,
        most_by_words: int | None = None,
    ) -> Ranking | None:
        """None when there is nothing to rank."""
        if not ((query.text.strip() or within) and (question := await self._read(query))):
            return None
        pool = await gather(question, self._index, within, most_by_words)
        return rank(pool, snapshot or Snapshot()) if pool.passages else None

    async def _read(self, query: Query) -> Question | None:
        """Bring the index up to date, and read the query against it. None when it is empty."""
        if await self._index.is_behind(ignoring=query.known.turns):
            await self._catch_up(query.known.turns)
        state = await self._index.state()
        if not state.passages:
            return None
        return await read_question(query, self._index, state, self._anchors, await self._store.state.locale(query.zone))

    async def _catch_up(self, in_view: Collection[int] = (), *, replies: bool = True) -> None:
        try:
            if self._in_background:
                await self._index.catch_up_soon(in_view, replies=replies)
            else:
                await self._index.catch_up()
        except (DamagedError, ServerUnavailableError):
            raise
        except (EmbedderError, StorageError) as error:  # with a full or busy disk, the index can still be read
            log.warning("Recall goes on with what is indexed: %s", error)


def _joined(pages: Recalled, found: Recalled) -> Recalled:
    text = "\n".join(filter(None, (pages.text, found.text)))
    hits = sorted(found.hits + pages.hits, key=lambda hit: -hit.score)
    return Recalled(text=text, tokens=count_tokens(text), shown=found.shown | pages.shown, hits=tuple(hits))
