"""The passages' vectors in the database. PostgreSQL finds the nearest itself; for SQLite, `local_vectors` does."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from memory.db.store import Store
from memory.protocols import Matrix, Vector

# The centre is drawn toward zero as by this many more passages, or a memory of one passage would have no direction.
CENTRE_DAMPING = 20
OF_MODEL = "FROM vectors WHERE memory_id = :memory AND model = :model"


def encode(vector: Vector) -> bytes:
    return vector.astype("<f2").tobytes()


def decode(blobs: Sequence[bytes]) -> Matrix:
    return np.frombuffer(b"".join(blobs), dtype="<f2").astype(np.float32).reshape(len(blobs), -1)


def centre_of(total: ArrayLike, count: int) -> Vector:
    return np.asarray(total, np.float32) / np.float32(count + CENTRE_DAMPING)


def directions(vectors: Matrix, centre: Vector) -> Matrix:
    """Unit vectors from the centre. Takes one vector or many, and leaves a missing one as zeros."""
    centred = (vectors - centre) * vectors.any(axis=-1, keepdims=True)
    unit: Matrix = centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-9)
    return unit


class Vectors(ABC):
    def __init__(self, store: Store, model: str) -> None:
        self._store = store
        self._model = model

    async def add(self, passages: Sequence[int], vectors: Matrix, *, after: int) -> None:
        """Numbers them on from `after`. Leaves out a passage that has gone meanwhile, as a rewritten episode's does."""
        await self._store.db.many(
            """INSERT INTO vectors SELECT memory_id, id, :model, :vector, :serial FROM passages
               WHERE memory_id = :memory AND id = :passage ON CONFLICT DO NOTHING""",
            [
                {"passage": passage, "model": self._model, "vector": encode(vector), "serial": serial}
                for serial, (passage, vector) in enumerate(zip(passages, vectors, strict=True), after + 1)
            ],
        )

    async def clear(self) -> None:
        await self._store.db.rows("DELETE FROM vectors WHERE memory_id = :memory")

    @abstractmethod
    async def centre(self) -> Vector | None:
        """What all of this memory's passages have in common, and so tells none apart. None while there are none.

        It also takes in whatever any process has stored or erased, so call it before `nearest`.
        """

    @abstractmethod
    async def nearest(self, vector: Vector, count: int) -> list[int]:
        """Passages, the nearest first."""

    async def save(self) -> None:  # noqa: B027
        """Writes out a cache that is worth keeping, if there is one."""

    async def scrub(self) -> None:  # noqa: B027
        """Removes that cache, after an erasure."""


class ServerVectors(Vectors):
    """Nearest neighbours by pgvector.

    The search is exact, over one memory's rows. An approximate index would span all users, and for a small one among
    large ones it comes back short.
    """

    def __init__(self, store: Store, model: str) -> None:
        super().__init__(store, model)
        self._lock = asyncio.Lock()
        self._epoch = -1
        self._total, self._count, self._last = np.zeros(1), 0, 0

    async def centre(self) -> Vector | None:
        async with self._lock:
            if (epoch := await self._store.epoch()) != self._epoch:
                self._epoch, self._total, self._count, self._last = epoch, np.zeros(1), 0, 0
            [(total, count, last)] = await self._store.db.rows(
                f"SELECT sum(vector::vector)::real[], count(*), max(serial) {OF_MODEL} AND serial > :last",
                model=self._model,
                last=self._last,
            )
            if count:
                self._total, self._count, self._last = self._total + total, self._count + count, last
            return centre_of(self._total, self._count) if self._count else None

    async def nearest(self, vector: Vector, count: int) -> list[int]:
        sql = f"SELECT passage {OF_MODEL} ORDER BY vector <#> :vector LIMIT :count"
        return [row[0] for row in await self._store.db.rows(sql, model=self._model, vector=encode(vector), count=count)]
