"""The word index: BM25 over a plain table, at a cost that stops growing with the history."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from memory.db.database import IN_LIST, Database, as_list
from memory.index.passages import Passage, PassageKind
from memory.text.words import UNACCENTED_MARK, terms

# BM25's k1 and b. Passages are of bounded length, so a constant stands for their mean number of terms.
SATURATION = 1.2
LENGTH_PENALTY = 0.5
USUAL_TERMS = 18
# Only a common term's newest postings are read to find candidates.
NEWEST = 400
# A term is news if this many passages before it did not use it.
NEWS_HORIZON = 300
SPEAKER_MARK = "@"  # no term starts with it


@dataclass(frozen=True, slots=True)
class Matches:
    """Where one word of a question stands."""

    forms: frozenset[str]
    rarity: float  # BM25's idf
    weights: Mapping[int, float]  # by passage
    read_from: int  # the postings of passages before this one were not all read

    def among(self, passages: NDArray[np.int64]) -> NDArray[np.float64]:
        """The word's weight in each of these passages, which are in order."""
        holders = np.fromiter(self.weights, np.int64)
        places = np.searchsorted(passages, holders).clip(max=len(passages) - 1)
        found, weights = passages[places] == holders, np.zeros(len(passages))
        weights[places[found]] = np.fromiter(self.weights.values(), np.float64)[found]
        return weights


def weigh(passage: Passage, its_terms: Iterable[str], unaccented: Iterable[str]) -> dict[str, float]:
    """A passage's terms, and what each counts for. A document's name is part of each of its pages."""
    counts, names = Counter(its_terms), terms(passage.speaker) if passage.speaker else []
    if passage.kind == PassageKind.DOCUMENT:
        counts.update(names)
    else:
        counts.update(SPEAKER_MARK + name for name in names)
    damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * counts.total() / USUAL_TERMS)
    counts.update(unaccented)  # other spellings of the same words, which make it no longer
    return {term: count * (SATURATION + 1) / (count + damping) for term, count in counts.items()}


class Postings:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, weights: Mapping[int, Mapping[str, float]]) -> None:
        await self._db.many(
            "INSERT INTO postings VALUES (:memory, :passage, :term, :weight)",
            [
                {"passage": passage, "term": term, "weight": weight}
                for passage, its_terms in weights.items()
                for term, weight in its_terms.items()
            ],
        )

    async def replace(self, weights: Mapping[int, Mapping[str, float]]) -> None:
        await self._db.rows(
            f"DELETE FROM postings WHERE memory_id = :memory AND passage {IN_LIST}", ids=as_list(weights)
        )
        await self.add(weights)

    async def news(self, passages: Mapping[int, Collection[str]]) -> list[int]:
        """How many new terms each of these passages brings. They are not stored yet."""
        rows = await self._db.rows(
            """SELECT value, (SELECT max(passage) FROM postings WHERE memory_id = :memory AND term = value)
               FROM json_each(:ids)""",
            ids=as_list({term for its_terms in passages.values() for term in its_terms}),
        )
        last_used = {term: -NEWS_HORIZON if passage is None else passage for term, passage in rows}
        counts = []
        for passage, its_terms in passages.items():
            words = (term for term in its_terms if not term.startswith(UNACCENTED_MARK))
            counts.append(sum(passage - last_used[term] > NEWS_HORIZON for term in words))
            last_used.update(dict.fromkeys(its_terms, passage))
        return counts

    async def _known(self, wanted: Iterable[str]) -> set[str]:
        """Those of the terms that some passage holds."""
        rows = await self._db.rows(
            """SELECT value FROM json_each(:ids)
               WHERE EXISTS (SELECT 1 FROM postings WHERE memory_id = :memory AND term = value)""",
            ids=as_list(wanted),
        )
        return {row[0] for row in rows}

    async def speakers(self, names: Iterable[str]) -> set[str]:
        """Those of the terms that are part of a speaker's name."""
        marked = await self._known(SPEAKER_MARK + name for name in names)
        return {term.removeprefix(SPEAKER_MARK) for term in marked}

    async def find_each(self, words: Sequence[frozenset[str]], passages: int, breadth: float) -> tuple[Matches, ...]:
        """Find each word. Most of their forms stand nowhere, and one query spares those a query each."""
        if not words:
            return ()
        known = await self._known(frozenset[str]().union(*words))
        return tuple([replace(await self.find(forms & known, passages, breadth), forms=forms) for forms in words])

    async def find(self, forms: frozenset[str], passages: int, breadth: float = 1) -> Matches:
        """The newest passages that hold a word in any of its forms, in a memory of so many passages."""
        weights: dict[int, float] = {}
        share, read_from, most = 0.0, 0, round(NEWEST * breadth)
        for term in sorted(forms):
            rows = await self._db.rows(
                """SELECT passage, weight FROM postings WHERE memory_id = :memory AND term = :term
                   ORDER BY passage DESC LIMIT :limit""",
                term=term,
                limit=most,
            )
            weights |= {row["passage"]: row["weight"] for row in rows}
            if len(rows) < most:
                share += len(rows) / passages
            else:  # a common term is taken to be as common in the rest as in the part that was read
                newest, oldest = rows[0]["passage"], rows[-1]["passage"]
                share += len(rows) / (newest - oldest + 1)
                read_from = max(read_from, oldest)
        holders = min(share, 1) * passages
        return Matches(forms, math.log(1 + (passages - holders + 0.5) / (holders + 0.5)), weights, read_from)

    async def completed(self, found: Sequence[Matches], passages: Iterable[int]) -> list[Matches]:
        """The same matches, with the older postings of these passages too."""
        ids, completed = list(passages), []
        for word in found:
            if word.read_from:
                older = await self._db.rows(
                    f"""SELECT passage, weight FROM postings WHERE memory_id = :memory AND passage {IN_LIST}
                        AND term IN (SELECT value FROM json_each(:terms))""",
                    ids=as_list(passage for passage in ids if passage < word.read_from),
                    terms=as_list(word.forms),
                )
                word = replace(word, weights={**word.weights, **{row["passage"]: row["weight"] for row in older}})
            completed.append(word)
        return completed
