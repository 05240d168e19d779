"""What the rest of the program asks of recall."""

import asyncio
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime

from memory.db.store import Store
from memory.index.index import Index
from memory.index.passages import PassageKind
from memory.index.postings import NEWEST
from memory.options import Options
from memory.protocols import Embedder, system_clock
from memory.recall import packing
from memory.recall.calibration import calibrate
from memory.recall.candidates import gather
from memory.recall.compose import compose
from memory.recall.optional import optional
from memory.recall.question import WIDEST_TOKENS, read
from memory.recall.ranking import Ranking, rank
from memory.recall.related import related
from memory.records import Entry, Hit, Query, Recalled, Turn
from memory.text.dates import Period, periods
from memory.text.words import languages
from memory.working_set.phases import Phase
from memory.working_set.working_set import Snapshot, WorkingSet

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
        self._in_background = options.index_in_background
        self._anchors = options.anchors if options.working_set else ()
        self.working_set = WorkingSet(store, index, fifo=options.working_set_fifo) if options.working_set else None

    async def find(self, query: Query) -> Recalled:
        """The block for a prompt. Changes nothing, beyond bringing the index up to date."""
        snapshot = Snapshot()
        with optional("the working set"):
            snapshot = await self.working_set.snapshot() if self.working_set else snapshot
        ranking = await self.rank(query, snapshot=snapshot)
        return await compose(self._store, self._index.passages, ranking, snapshot.share) if ranking else Recalled()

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

    async def related_entries(self, text: str, limit: int) -> list[Entry]:
        """The current entries nearest to any part of a text, nearest first. Never a secret one."""
        await self._catch_up(replies=False)
        return await related(text, self._index, limit)

    async def observe(self, turn: Turn, recalled: Recalled | None) -> Phase | None:
        """Call it after each answer, with the message and what was recalled for it. It indexes what is new."""
        await self._catch_up(replies=False)
        if self.working_set is None:
            return None
        with optional("the working set"):
            return await self.working_set.update(turn, recalled.shown.turns[:USED_TURNS] if recalled else ())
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
        if not (query.text.strip() or within):
            return None
        if await self._index.is_behind(ignoring=query.known.turns):
            await self._catch_up(query.known.turns)
        state = await self._index.state()
        if not state.passages:
            return None
        pool = await gather(await read(query, self._index, state, self._anchors), self._index, within, most_by_words)
        return rank(pool, snapshot or Snapshot()) if pool.passages else None

    async def _catch_up(self, in_view: Collection[int] = (), *, replies: bool = True) -> None:
        with optional("the newest passages"):
            await (
                self._index.catch_up_soon(in_view, replies=replies) if self._in_background else self._index.catch_up()
            )
