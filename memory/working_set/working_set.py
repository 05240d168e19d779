"""Keeps one memory's working set between messages."""

import asyncio
import logging
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict

from memory.db.store import Store
from memory.index.index import Index
from memory.index.vectors import directions
from memory.protocols import Vector
from memory.records import Turn
from memory.working_set.phases import Drift, Phase
from memory.working_set.tiers import LAST, Tiers

log = logging.getLogger(__name__)

STORED = "working_set"  # it mixes many turns, so every erasure deletes it
# Of the recall budget, after a turn opens a new direction.
EXPLORING_SHARE = 0.6
# Until consolidation has weighed a turn, it is as important as it is new: this many new terms make it 0.25.
TELLING_NEWS = 5
# A checkpoint merges clusters and saves the index file. It waits for a calm moment, and for this many updates.
CHECKPOINT_EVERY = 25


class Snapshot(BaseModel):
    model_config = ConfigDict(frozen=True)

    model: str = ""  # the embedder that the state was made with
    drift: Drift = Drift()
    tiers: Tiers = Tiers()
    entry: int = 0  # the last whose importance was taken in
    checkpoint: int = 0  # the update that made the last one

    @property
    def share(self) -> float:
        return EXPLORING_SHARE if self.drift.phase is Phase.EXPLORATION else 1.0

    @property
    def state(self) -> Vector | None:
        return np.array(self.drift.state, np.float32) if self.drift.state else None


class WorkingSet:
    def __init__(self, store: Store, index: Index, *, fifo: bool) -> None:
        self._store = store
        self._index = index
        self._fifo = fifo
        self._updating = asyncio.Lock()

    async def snapshot(self) -> Snapshot:
        snapshot = Snapshot.model_validate_json(await self._store.state.get(STORED) or "{}")
        return snapshot if snapshot.model == self._index.embedder.name else Snapshot(model=self._index.embedder.name)

    async def update(self, turn: Turn, used: Sequence[int]) -> Phase | None:
        """Takes in an indexed turn, and the turns that recall found for it. None if the turn has no vector."""
        async with self._updating:
            epoch, snapshot = await self._store.epoch(), await self.snapshot()
            found = await self._index.passages.of_turns([turn.id])
            centre = await self._index.vectors.centre()
            if centre is None or not found.vectors.size:
                return None
            direction = directions(found.vectors.mean(axis=0), centre)
            held = snapshot.tiers.boosts()
            drift = snapshot.drift.after(direction, resonates=2 * sum(each in held for each in used) > len(used))

            now = drift.updates
            news = sum(passage.news for passage in found.passages)
            entries = await self._store.logbook.after(snapshot.entry)
            tiers = snapshot.tiers.using(used, now).adding(turn.id, news / (news + TELLING_NEWS) / 2, now)
            by_importance = sorted(entries, key=lambda entry: entry.importance)
            tiers = tiers.valuing({source: entry.importance for entry in by_importance for source in entry.sources})

            checkpoint = snapshot.checkpoint
            if drift.phase is Phase.STABILITY and now - checkpoint >= CHECKPOINT_EVERY:
                heads = [item.turns[0] for item in tiers.items if item.tier == LAST]
                vectors = await self._directions(heads, centre)
                tiers, checkpoint = await asyncio.to_thread(tiers.merged, vectors), now
                await self._index.vectors.save()
            snapshot = Snapshot(
                model=snapshot.model,
                drift=drift,
                tiers=tiers.settled(now, fifo=self._fifo),
                entry=entries[-1].id if entries else snapshot.entry,
                checkpoint=checkpoint,
            )
            async with self._store.transaction():
                if epoch == await self._store.epoch():
                    await self._store.state.set(STORED, snapshot.model_dump_json())
        log.debug("Working set: update %d, %s", now, drift.phase)
        return drift.phase

    async def _directions(self, turns: Iterable[int], centre: Vector) -> dict[int, Vector]:
        table = self._index.passages
        found = await table.get(await table.openings(turns))
        vectors = directions(found.vectors, centre) if found.vectors.size else ()
        return {passage.turn or 0: vector for passage, vector in zip(found.passages, vectors, strict=False)}
