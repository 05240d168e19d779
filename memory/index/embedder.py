"""The local embedder: runs a model on threads of this process."""

import asyncio
import hashlib
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import numpy as np
from cachetools import FIFOCache
from joblib import cpu_count

from memory.index.model_cache import load_model
from memory.index.models import Model
from memory.options import DEFAULT_EMBEDDER
from memory.protocols import Matrix, Vector

MAX_THREADS = 4
# Passages a thread takes at once. Small, so that one user's import lets another's message through.
SLICE = 8
# A message is a query to each memory that it is asked of, and then a passage. Recent vectors are kept for that.
RECENT_QUERIES = 256
NICENESS = 5  # of the threads that embed passages, so that answers get the CPU first


class LocalEmbedder:
    """Embeds with a sentence-transformers model. Queries have their own threads, so they never wait for an import."""

    def __init__(self, model: str = DEFAULT_EMBEDDER, *, threads: int | None = None) -> None:
        self.name = model
        self._threads = threads or min(cpu_count(), MAX_THREADS)  # joblib counts within a container's limit
        self._queries = ThreadPoolExecutor(self._threads, "embed-query")
        self._passages = ThreadPoolExecutor(self._threads, "embed-passages", _lower_priority)
        self._loading = threading.Lock()
        self._model: Model | None = None
        self._recent: FIFOCache[bytes, Future[Vector]] = FIFOCache(RECENT_QUERIES)  # by digest, so that no text is kept

    async def load(self) -> None:
        await self._loaded()

    def expect(self, text: str) -> None:
        """Starts on a query that is about to be asked."""
        if self._model:
            self._query(self._model, text)

    async def embed_query(self, text: str) -> Vector:
        vector = self._query(await self._loaded(), text)
        return await asyncio.shield(asyncio.wrap_future(vector))  # other callers may be waiting for the same one

    async def embed_passages(self, texts: Sequence[str]) -> Matrix:
        model = await self._loaded()
        vectors: dict[str, Vector] = {}
        if model.symmetric:
            vectors = {text: await self.embed_query(text) for text in texts if digest(text) in self._recent}
        waiting = iter([text for text in dict.fromkeys(texts) if text not in vectors])

        def embed(some: list[str]) -> dict[str, Vector]:
            return {text: model.passage(text) for text in some}

        async def feed_one_thread() -> None:
            while some := list(islice(waiting, SLICE)):
                vectors.update(await asyncio.wrap_future(self._passages.submit(embed, some)))

        await asyncio.gather(*(feed_one_thread() for _ in range(self._threads)))
        return np.array([vectors[text] for text in texts], dtype=np.float32, ndmin=2)[: len(texts)]

    def _query(self, model: Model, text: str) -> Future[Vector]:
        key = digest(text)
        known = self._recent.get(key)
        if known is None or (known.done() and known.exception()):
            known = self._recent[key] = self._queries.submit(model.query, text)
        return known

    async def _loaded(self) -> Model:
        if self._model is not None:
            return self._model
        return await asyncio.wrap_future(self._queries.submit(self._load_once))

    def _load_once(self) -> Model:
        with self._loading:
            if self._model is None:
                self._model = load_model(self.name)
            return self._model


def _lower_priority() -> None:
    """Lowers this thread's priority. Elsewhere than on Linux that would lower the whole process's."""
    if sys.platform == "linux":
        os.nice(NICENESS)


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
