"""Finds the facts that new turns may revise, so that consolidation changes them and does not add a rival."""

import asyncio
import logging
from collections.abc import Sequence

import numpy as np

from memory.errors import EmbedderError
from memory.index.calibration import calibrate
from memory.index.index import Index
from memory.index.passages import PassageKind
from memory.protocols import Matrix, Vector
from memory.recall.ranking import RELATED, WORDS_IN_COSINES
from memory.records import Entry, Turn
from memory.text.words import terms

log = logging.getLogger(__name__)


async def related_entries(turns: Sequence[Turn], index: Index) -> list[Entry]:
    """Each turn is on its own subject, so an entry is scored by the one turn that it is nearest to."""
    found = await index.passages.of_current_entries(PassageKind.ENTRY)
    records = await index.passages.records(found.passages)
    if not records:
        return []
    likeness = await _best_likeness(found.vectors, turns, index)

    def nearest() -> list[Entry]:
        said = [set(terms(turn.text)) for turn in turns]
        scores: dict[Entry, float] = {}
        for passage, like in zip(found.passages, likeness.tolist(), strict=True):
            if isinstance(entry := records.get(passage.id), Entry) and not entry.secret:
                words = set(terms(passage.text(entry)))
                shared = max((len(words & each) for each in said), default=0) / max(len(words), 1)
                if like >= RELATED or shared:
                    scores[entry] = max(scores.get(entry, 0), like + WORDS_IN_COSINES * shared)
        return sorted(scores, key=scores.__getitem__, reverse=True)

    return await asyncio.to_thread(nearest)


async def _best_likeness(vectors: Matrix, turns: Sequence[Turn], index: Index) -> Vector:
    """Compare with the vectors that the index has of the turns, so that nothing is embedded twice."""
    likeness = np.zeros(len(vectors), np.float32)
    try:
        calibration = await calibrate(index.embedder, ())
    except EmbedderError as error:
        log.warning("Related entries are found by words alone: %s", error)
        return likeness
    for vector in (await index.passages.of_turns(turn.id for turn in turns)).vectors:
        if vector.any():  # or it has not been embedded yet
            likeness = np.maximum(likeness, calibration.likeness(vectors, vector))
    return likeness
