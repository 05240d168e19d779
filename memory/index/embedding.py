"""Gives passages their vectors. The assistant's come last: they are most of the text, and seldom what recall wants."""

import asyncio
import logging
from collections.abc import Collection

import numpy as np

from memory.db.database import IN_LIST, as_list
from memory.db.store import Store
from memory.errors import EmbedderError
from memory.index.passages import PassageKind, PassageTable
from memory.index.state import IndexState
from memory.index.vectors import Vectors
from memory.protocols import Embedder, Progress

log = logging.getLogger(__name__)

AT_ONCE = 256

_WAITING = "FROM passages WHERE memory_id = :memory AND id > :after AND (kind = :assistant) = :replies"


class EmbeddingQueue:
    def __init__(self, store: Store, embedder: Embedder, passages: PassageTable, vectors: Vectors) -> None:
        self._store = store
        self._embedder = embedder
        self._passages = passages
        self._vectors = vectors
        self._locks = {False: asyncio.Lock(), True: asyncio.Lock()}  # so that a new message never waits for replies

    async def length(self, *, replies: bool, but_turns: Collection[int] = (), most: int = 2**62) -> int:
        """How many passages of the assistant, or of everyone else, have no vector yet."""
        state = await IndexState.read(self._store)
        if (after := state.reached(self._embedder.name, replies=replies)) == state.passage:
            return 0
        count = await self._store.db.value(
            f"SELECT count(*) FROM (SELECT 1 {_WAITING} AND NOT coalesce(turn, 0) {IN_LIST} LIMIT :most) AS waiting",
            after=after,
            assistant=PassageKind.ASSISTANT,
            replies=replies,
            ids=as_list(but_turns),
            most=most,
        )
        return int(count)

    async def drain(self, progress: Progress | None = None, *, replies: bool = True) -> None:
        """Embeds all that waits, or all but the replies."""
        done = 0
        total = await self.length(replies=False)
        if replies:
            total += await self.length(replies=True)
        taking_in: asyncio.Task[object] | None = None
        try:
            while count := await self.embed(replies=False) or (replies and await self.embed(replies=True)):
                if taking_in:
                    await taking_in
                # The graph takes a batch in while the next is embedded. A recall would otherwise wait for that.
                taking_in = asyncio.create_task(self._vectors.centre())
                done += count
                if progress:
                    progress(min(done, total), total)
        finally:
            if taking_in:
                await taking_in

    async def embed(self, *, replies: bool, most: int = 0) -> int:
        """One batch, in one transaction. Returns its size, which is 0 when none was left."""
        store, embedder = self._store, self._embedder
        most = most or AT_ONCE
        async with self._locks[replies]:
            epoch, state = await store.epoch(), await self._for_this_model()
            after = state.reached(self._embedder.name, replies=replies)
            rows = await store.db.rows(
                f"SELECT id {_WAITING} AND id <= :last ORDER BY id LIMIT :most",
                after=after,
                assistant=PassageKind.ASSISTANT,
                replies=replies,
                last=state.passage,
                most=most,
            )
            if not rows:
                return 0
            ids = [row["id"] for row in rows]
            texts = await self._passages.texts(ids)
            vectors = await embedder.embed_passages(list(texts.values())) if texts else np.empty((0, 0), np.float32)
            if not np.isfinite(vectors).all():
                raise EmbedderError(f"{embedder.name} returned vectors that are not numbers. Choose another model.")
            async with store.transaction():
                now = await IndexState.read(store)
                unchanged = epoch == await store.epoch() and now.model == embedder.name
                if unchanged and after == now.reached(embedder.name, replies=replies):
                    await self._vectors.add(list(texts), vectors, after=now.serial)
                    now.serial += len(texts)
                    now.advance(ids[-1] if len(ids) == most else state.passage, replies=replies)
                    await now.write(store)
            return len(ids)

    async def _for_this_model(self) -> IndexState:
        store, name = self._store, self._embedder.name
        state = await IndexState.read(store)
        if state.model == name or not state.passage:
            return state
        if state.embedded or state.embedded_replies:
            await self._embedder.embed_query("")  # a misspelt name must not cost the old vectors
            log.warning(
                "The embedding model changed from %s to %s. Re-indexing %d passages from the log.",
                *(state.model, name, state.passages),
            )
        async with store.transaction():
            if (state := await IndexState.read(store)).model != name:
                await self._vectors.clear()
                state.model, state.embedded, state.embedded_replies = name, 0, 0
                await state.write(store)
        return state
