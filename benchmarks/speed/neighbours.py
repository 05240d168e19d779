"""hnswlib beside exact search, on the vectors that a data folder holds, all users' together.

    python -m benchmarks.speed.neighbours DATA_DIR

`python -m benchmarks.speed --keep FOLDER` leaves enough in FOLDER/imports/data. Exits 1 below 0.98 of the true top 50.
"""

import argparse
import asyncio
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from memory import Memories
from memory.index.local_vectors import Graph
from memory.index.vectors import centre_of, decode
from memory.protocols import Matrix, Vector
from memory.recall.candidates import BY_MEANING

SIZES = (1000, 10_000, 100_000)
QUERIES, TOP, TARGET = 200, 50, 0.98


async def stored_vectors(folder: Path) -> Matrix:
    blobs = []
    async with Memories(folder) as memories:
        for name in await memories.ids():
            async with memories.open(name) as memory:
                blobs += [row[0] for row in await memory.store.db.rows("SELECT vector FROM vectors")]
    return np.random.default_rng(0).permutation(decode(list(dict.fromkeys(blobs))))  # copies would make ties


def compare(vectors: Matrix, queries: Matrix) -> float:
    """The queries are centred, and as many are asked for, as in a recall."""

    def timed(search: Callable[[Vector], list[int]]) -> tuple[float, list[list[int]]]:
        started = time.perf_counter()
        found = [search(query) for query in queries - centre_of(graph.total, graph.count)]
        return 1000 * (time.perf_counter() - started) / len(queries), found

    def exact(query: Vector) -> list[int]:
        return np.argpartition(-(vectors @ query), TOP)[:TOP].tolist()

    graph = Graph.empty(vectors.shape[1])
    graph.add(range(len(vectors)), vectors)
    (slow, truths), (quick, founds) = timed(exact), timed(lambda query: graph.nearest(query, BY_MEANING))
    share = np.mean([len(set(truth) & set(found[:TOP])) / TOP for truth, found in zip(truths, founds, strict=True)])
    print(f"| {len(vectors):,} | {slow:.2f} ms | {quick:.2f} ms | {share:.3f} |", flush=True)
    return float(share)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DATA_DIR")
    if not any((folder := parser.parse_args().folder).glob("users/*/id")):
        parser.error(f"{folder} holds no memory")
    queries, vectors = np.split(asyncio.run(stored_vectors(folder)), [QUERIES])
    if len(vectors) < SIZES[0]:
        parser.error(f"{folder} holds fewer than {SIZES[0] + QUERIES:,} passages")
    print(f"| passages | exact | hnswlib | share of the true top {TOP} |\n" + "|---:" * 4 + "|")
    sizes = dict.fromkeys(min(size, len(vectors)) for size in SIZES)
    sys.exit(min(compare(vectors[:size], queries) for size in sizes) < TARGET)


if __name__ == "__main__":
    main()
