"""A provider's embedder, through litellm."""

import asyncio
import time
from collections.abc import Sequence

import numpy as np

from bot.llm.client import Charge, Endpoint
from bot.llm.failures import ABOUT_THE_REQUEST, Failure, explain
from bot.llm.lazy_litellm import litellm
from bot.llm.messages import Usage
from bot.llm.prices import cost_of
from bot.llm.providers import EMBEDDER_PREFIX
from memory import EmbedderError, Matrix, Vector, clip, count_tokens

EMBED_SECONDS = 10
REST_SECONDS = 15  # after a failure, so that each message does not wait for the same one
QUERY_TOKENS = 500
PLACEHOLDER = "-"  # embedded in place of a text that is empty or refused
BATCH = 96  # texts in a call: Gemini takes 100, and Cohere 96


class HostedEmbedder:
    def __init__(self, endpoint: Endpoint, charge: Charge) -> None:
        self.name = EMBEDDER_PREFIX + endpoint.model
        self._endpoint = endpoint
        self._charge = charge
        self._resting_until = 0.0

    async def load(self) -> None:
        await asyncio.to_thread(litellm)

    async def embed_query(self, text: str) -> Vector:
        vector: Vector = (await self.embed_passages([clip(text, QUERY_TOKENS)]))[0]
        return vector

    async def embed_passages(self, texts: Sequence[str]) -> Matrix:
        if time.monotonic() < self._resting_until:
            raise EmbedderError(f"{self.name} failed a moment ago, and will be tried again shortly.")
        await self.load()
        vectors = np.concatenate([await self._embed(texts[n : n + BATCH]) for n in range(0, len(texts), BATCH)])
        unit: Matrix = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return unit

    async def _embed(self, texts: Sequence[str]) -> Matrix:
        endpoint = self._endpoint
        try:
            response = await litellm().aembedding(
                input=[text.strip() or PLACEHOLDER for text in texts], timeout=EMBED_SECONDS, **endpoint.arguments()
            )
            vectors = np.array([row["embedding"] for row in response.data], dtype=np.float32).reshape(len(texts), -1)
        except Exception as error:  # noqa: BLE001  # litellm's exceptions have no common base
            explained = explain(endpoint.model, error, endpoint.key, texts)
            if explained.failure is Failure.REFUSED and list(texts) != [PLACEHOLDER]:
                return await self._embed_around_refusal(texts)
            if explained.failure not in {*ABOUT_THE_REQUEST, Failure.REJECTED}:  # or one user's text would stop all
                self._resting_until = time.monotonic() + REST_SECONDS
            raise EmbedderError(f"EMBEDDING_MODEL: {explained}") from None
        tokens = getattr(response.usage, "total_tokens", 0) or sum(map(count_tokens, texts))
        await self._charge(Usage(tokens, tokens * endpoint.price[0] / 1e6 if endpoint.price else cost_of(response)))
        return vectors

    async def _embed_around_refusal(self, texts: Sequence[str]) -> Matrix:
        """Halve until the refused text stands alone. Words still find it, and it holds up no other."""
        middle = len(texts) // 2
        if not middle:
            return await self._embed([PLACEHOLDER])
        return np.concatenate([await self._embed(texts[:middle]), await self._embed(texts[middle:])])
