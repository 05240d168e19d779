"""Nearest neighbours by hnswlib, for a memory in a folder. The graph and its file are a cache of the table."""

import asyncio
import hashlib
import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Self
from uuid import uuid4

import numpy as np
from pydantic import BaseModel

from memory.db.store import Store
from memory.errors import ErasedError
from memory.index.vectors import OF_MODEL, Vectors, centre_of, decode
from memory.protocols import Matrix, Vector

FILES = "index-*.hnsw*"
# hnswlib's M and ef_construction.
LINKS = 16
BUILD_BREADTH = 100
SEARCH_BREADTH = 2  # times the neighbours asked for. At 1 it misses enough of them to cost recall

log = logging.getLogger(__name__)

SAVED = "index.graph"  # an erasure deletes it, which disowns the file
READ_AT_ONCE = 2000
# Even an empty graph takes 2.5 MB. Fewer vectors than this take less, and are as quick to compare one by one.
GRAPH_FROM = 500
# Adding this many again after a crash takes a fraction of a second. A large file waits for a tenth of its size.
SAVE_EVERY = 1000


class Saved(BaseModel):
    """What a graph's file holds. hnswlib crashes on a damaged file, so none is loaded without its checksum."""

    model: str
    checksum: str
    last: int
    total: list[float]

    def path(self, folder: Path) -> Path:
        # Named by content, so that another process never swaps it between the check and the load.
        return folder / f"index-{self.checksum}.hnsw"


class Graph:
    """An hnswlib graph. Every method blocks."""

    def __init__(self, dimensions: int) -> None:
        import hnswlib

        self._hnsw = hnswlib.Index("ip", dimensions)
        self.total = np.zeros(dimensions)  # of its vectors
        self._lock = threading.Lock()  # a query during a resize crashes
        self.last = 0  # the serial number of its newest vector
        self.unsaved = 0

    @classmethod
    def empty(cls, dimensions: int) -> Self:
        graph = cls(dimensions)
        graph._hnsw.init_index(max_elements=1, M=LINKS, ef_construction=BUILD_BREADTH)
        return graph

    @classmethod
    def load(cls, saved: Saved, folder: Path) -> Self | None:
        """None if the file is missing or damaged."""
        graph = cls(len(saved.total))
        try:
            if _checksum(saved.path(folder)) != saved.checksum:
                return None
            graph._hnsw.load_index(str(saved.path(folder)))
        except (OSError, RuntimeError):
            return None
        graph.total, graph.last = np.array(saved.total), saved.last
        return graph

    def write(self, model: str, folder: Path) -> tuple[Path, Saved]:
        """Writes a draft, for the caller to move to `Saved.path`."""
        draft = folder / f"index-{uuid4().hex}.hnsw.draft"
        with self._lock:
            self._hnsw.save_index(str(draft))
            if draft.stat().st_size != self._hnsw.index_file_size():  # save_index reports no failure
                draft.unlink()
                raise OSError(f"{folder} has no room for the index")
            self.unsaved = 0
            return draft, Saved(model=model, checksum=_checksum(draft), last=self.last, total=self.total.tolist())

    def add(self, passages: Sequence[int], vectors: Matrix, last: int = 0) -> None:
        with self._lock:
            needed = self._hnsw.element_count + len(passages)
            if needed > self._hnsw.max_elements:
                self._hnsw.resize_index(needed + needed // 4)
            self._hnsw.add_items(vectors, passages, num_threads=1)
            self.total = self.total + vectors.sum(axis=0)
            self.last = last
            self.unsaved += len(passages)

    @property
    def count(self) -> int:
        return int(self._hnsw.element_count)

    def nearest(self, vector: Vector, count: int) -> list[int]:
        with self._lock:
            count = min(count, self._hnsw.element_count)
            while count:
                self._hnsw.set_ef(SEARCH_BREADTH * count)
                try:
                    found: list[int] = self._hnsw.knn_query(vector, count, num_threads=1)[0][0].tolist()
                except RuntimeError:  # fewer than that can be reached, as among many copies of one vector
                    count = count * 3 // 4
                else:
                    return found
            return []


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


class LocalVectors(Vectors):
    def __init__(self, store: Store, model: str, folder: Path) -> None:
        super().__init__(store, model)
        self._folder = folder
        self._lock = asyncio.Lock()
        self._epoch = -1  # of the store, when the rest was read
        self._graph: Graph | None = None
        self._passages: list[int] = []  # with their vectors, while there are too few for a graph
        self._vectors: Matrix = np.empty((0, 0), np.float32)
        self._last = 0  # the serial number of the newest of those

    async def clear(self) -> None:
        await super().clear()
        await self._store.state.delete(SAVED)

    async def centre(self) -> Vector | None:
        async with self._lock:
            if (epoch := await self._store.epoch()) != self._epoch:
                self._drop()
                self._graph, self._epoch = await self._load(), epoch
            while await self._take_more():
                pass
            await self._save(at_least=max(SAVE_EVERY, self._graph.count // 10 if self._graph else 0))
            if self._graph:
                return centre_of(self._graph.total, self._graph.count)
            return centre_of(self._vectors.sum(axis=0), len(self._passages)) if self._passages else None

    async def nearest(self, vector: Vector, count: int) -> list[int]:
        if self._graph:
            return await asyncio.to_thread(self._graph.nearest, vector, count)
        return [self._passages[row] for row in np.argsort(self._vectors @ -vector)[:count]] if self._passages else []

    async def save(self) -> None:
        async with self._lock:
            await self._save(at_least=1)

    async def scrub(self) -> None:
        """hnswlib cannot take a vector out, so the graph goes whole. The next search builds it again."""
        async with self._lock, self._store.transaction():
            self._drop()
            await self._store.state.delete(SAVED)
            await asyncio.to_thread(self._remove_files)

    def _drop(self) -> None:
        self._epoch, self._graph, self._last = -1, None, 0
        self._passages, self._vectors = [], np.empty((0, 0), np.float32)

    async def _take_more(self) -> bool:
        """Returns whether there may be more still."""
        rows = await self._store.db.rows(
            f"SELECT passage, vector, serial {OF_MODEL} AND serial > :last ORDER BY serial LIMIT :limit",
            model=self._model,
            last=self._graph.last if self._graph else self._last,
            limit=READ_AT_ONCE,
        )
        if not rows:
            return False
        passages = self._passages + [row["passage"] for row in rows]
        vectors = decode([row["vector"] for row in rows])
        vectors = np.concatenate([self._vectors, vectors]) if self._passages else vectors
        if self._graph or len(passages) >= GRAPH_FROM:
            graph = self._graph or Graph.empty(vectors.shape[1])
            await asyncio.to_thread(graph.add, passages, vectors, rows[-1]["serial"])
            self._graph, passages, vectors = graph, [], np.empty((0, 0), np.float32)
        self._passages, self._vectors, self._last = passages, vectors, rows[-1]["serial"]
        return len(rows) == READ_AT_ONCE

    async def _load(self) -> Graph | None:
        stored = await self._store.state.get(SAVED)
        if stored is None or (saved := Saved.model_validate_json(stored)).model != self._model:
            return None
        graph = await asyncio.to_thread(Graph.load, saved, self._folder)
        if graph is None:
            log.warning("The index file in %s is missing or damaged. Re-indexing from the log.", self._folder)
        return graph

    async def _save(self, at_least: int) -> None:
        if self._graph is None or self._graph.unsaved < at_least:
            return
        try:
            # Under the database's write lock, so that no process can put erased vectors back on the disk.
            async with self._store.transaction(self._epoch):
                draft, saved = await asyncio.to_thread(self._graph.write, self._model, self._folder)
                await asyncio.to_thread(self._remove_files, keep=draft)
                await asyncio.to_thread(draft.replace, saved.path(self._folder))
                await self._store.state.set(SAVED, saved.model_dump_json())
        except ErasedError:
            self._drop()
        except OSError as error:
            log.warning("Could not save the index file; it will be rebuilt when needed: %s", error)

    def _remove_files(self, keep: Path | None = None) -> None:
        for path in self._folder.glob(FILES):
            if path != keep:
                path.unlink(missing_ok=True)
