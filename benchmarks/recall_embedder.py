"""Sets the compiled embedder beside the original: agreement, time for a query, and evidence recall.

python -m benchmarks.recall_embedder locomo-tune --data FOLDER
"""

import asyncio
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.recall_memories import parser, users
from benchmarks.recall_sets import SETS, evidence_recall
from memory.index.embedder import LocalEmbedder
from memory.index.model_cache import load_model
from memory.index.models import Model, SentenceTransformerModel
from memory.options import DEFAULT_EMBEDDER
from memory.protocols import Embedder, Matrix, Vector

TIMED_QUERIES = 100


class Original:
    """In batches, and with the questions embedded beforehand, to keep the run short."""

    name = "original"

    def __init__(self, questions: list[str]) -> None:
        self.model = SentenceTransformerModel(DEFAULT_EMBEDDER)
        vectors = self.model.pipeline.encode_query(questions, normalize_embeddings=True)
        self._questions = dict(zip(questions, vectors, strict=True))

    async def embed_query(self, text: str) -> Vector:
        return self._questions[text] if text in self._questions else self.model.query(text)

    async def embed_passages(self, texts: Sequence[str]) -> Matrix:
        return self.model.pipeline.encode_document(list(texts), normalize_embeddings=True)


def timed(model: Model, questions: list[str]) -> tuple[float, Matrix]:
    started = time.perf_counter()
    vectors = np.array([model.query(question) for question in questions])
    return (time.perf_counter() - started) * 1000 / len(questions), vectors


async def score(name: str, data: Path, keep: Path | None, embedder: Embedder) -> float:
    shares = []
    async for user in users(name, data, keep, embedder):
        shares += [evidence_recall((await user.memory.recaller.find(user.query(q))).text, q) for q in user.questions]
    return statistics.fmean(shares)


async def main(name: str, data: Path, keep: Path | None) -> None:
    questions = [question.query for question in SETS[name](data).questions]
    original = Original(questions)
    slow, exact = timed(original.model, questions[:TIMED_QUERIES])
    fast, rounded = timed(load_model(DEFAULT_EMBEDDER), questions[:TIMED_QUERIES])
    print(f"a query: {slow:.1f} ms original, {fast:.1f} ms compiled; cosine {(exact * rounded).sum(1).mean():.3f}")
    print(f"evidence recall, original: {await score(name, data, keep and keep / 'original', original):.3f}", flush=True)
    print(f"evidence recall, compiled: {await score(name, data, keep, LocalEmbedder()):.3f}")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("set", choices=SETS)
    arguments = options.parse_args()
    asyncio.run(main(arguments.set, arguments.data, arguments.keep))
