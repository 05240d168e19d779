"""The current entries that a text may revise."""

import asyncio

import numpy as np

from memory.index.index import Index
from memory.index.passages import PassageKind
from memory.recall.calibration import calibrate
from memory.recall.optional import optional
from memory.recall.ranking import RELATED
from memory.recall.signals import WORDS_IN_COSINES
from memory.records import Entry
from memory.text.splitting import split
from memory.text.words import terms

# The text is many turns, each on its own subject, so each line is compared by itself.
MAX_PARTS = 64


async def related(text: str, index: Index, limit: int) -> list[Entry]:
    found = await index.passages.of_current_entries(PassageKind.ENTRY)
    records = await index.passages.records(found.passages)
    if not records:
        return []
    parts = [line[start:stop] for line in text.splitlines() for start, stop in split(line)][:MAX_PARTS]
    likeness = np.zeros(len(found.passages))
    with optional("meaning"):
        scale = await calibrate(index.embedder, ())
        for part in parts:
            likeness = np.maximum(likeness, scale.likeness(found.vectors, await index.embedder.embed_query(part)))

    def nearest() -> list[Entry]:
        said = set(terms(text))
        scores: dict[Entry, float] = {}
        for passage, like in zip(found.passages, likeness.tolist(), strict=True):
            if isinstance(entry := records.get(passage.id), Entry) and not entry.secret:
                words = set(terms(passage.text(entry)))
                shared = len(words & said) / max(len(words), 1)
                if like >= RELATED or shared:
                    scores[entry] = max(scores.get(entry, 0), like + WORDS_IN_COSINES * shared)
        return sorted(scores, key=scores.__getitem__, reverse=True)[:limit]

    return await asyncio.to_thread(nearest)
