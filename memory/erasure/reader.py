"""Reads the records that may hold given words, so that only those need be stemmed.

The index answers for what it covers. The rest, such as private turns and the newest ones, is always returned. So a
caller that checks what it gets has the results of a full scan.
"""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from memory.db.database import IN_LIST, as_list
from memory.db.store import Store
from memory.index.index import Index
from memory.index.postings import SPEAKER_MARK
from memory.records import Event, Kind, Role, State, Summary, Turn, document_reference
from memory.text.matching import Stems, Words

READ_AT_ONCE = 5000
WORDS_LOOKED_UP = 3  # of a phrase, the longest. The others would narrow it down little

Phrase = Sequence[Collection[str]]  # a text must have each word, in one of its forms
R = TypeVar("R")


@dataclass(frozen=True, slots=True)
class Found:
    turns: list[Turn]
    events: list[Event]
    summaries: list[Summary]


@dataclass(slots=True)
class _Ids:
    turns: set[int]
    events: set[int]
    episodes: set[int]


class Reader:
    def __init__(self, store: Store, everything: Found, unindexed: Found) -> None:
        self.store = store
        self.events = everything.events
        self._summaries = everything.summaries
        self._unindexed = unindexed

    @classmethod
    async def open(cls, store: Store, index: Index) -> Self:
        last = await index.state()
        events, summaries = await store.events.all(), await store.summaries.all()
        unindexed = Found(
            [*await store.turns.in_state([State.PRIVATE]), *await store.turns.after(last.turn)],
            [event for event in events if event.id > last.event],
            [summary for summary in summaries if summary.sitting is None or summary.id > last.episode],
        )
        return cls(store, Found([], events, summaries), unindexed)

    async def with_words(self, sought: Sequence[Words]) -> Found:
        """The records that may hold them. Every text is also read, since the index has no "he", "%" or "000"."""

        def written(*texts: str | None) -> bool:
            return any(words.as_written(text) for text in texts if text for words in sought)

        if not sought:
            return Found([], [], [])
        phrases = [[{*word, *(SPEAKER_MARK + form for form in word)} for word in words.forms] for words in sought]
        ids = await self._look_up(phrases)
        sql = "SELECT id, speaker, text FROM turns WHERE memory_id = :memory AND id > :last ORDER BY id LIMIT :limit"
        last = 0
        while rows := await self.store.db.rows(sql, last=last, limit=READ_AT_ONCE):
            holding = await filter_in_thread(rows, lambda row: written(row["speaker"], row["text"]))
            ids.turns.update(row["id"] for row in holding)
            last = rows[-1]["id"]
        ids.events.update(
            event.id for event in await filter_in_thread(self.events, lambda event: written(event.wording))
        )
        ids.episodes.update(
            each.id for each in await filter_in_thread(self._summaries, lambda each: written(each.text))
        )
        return await self._read(ids)

    async def with_phrases(self, phrases: Iterable[Phrase]) -> Found:
        wanted = [phrase for phrase in phrases if phrase]
        return await self._read(await self._look_up(wanted)) if wanted else Found([], [], [])

    async def known_elsewhere(
        self, terms: Collection[str], turns: Collection[int], events: Collection[int], stems: Stems, *, foreign: bool
    ) -> frozenset[str]:
        """The terms that some other event or user's message has. With `foreign`, forwards and documents count too."""
        if not terms:
            return frozenset()
        kinds = [kind for kind in Kind if foreign or kind not in (Kind.FORWARDED, Kind.DOCUMENT, Kind.NOTE)]
        rows = await self.store.db.rows(
            """SELECT value FROM json_each(:terms) WHERE EXISTS (
                   SELECT 1 FROM postings w JOIN passages p ON p.memory_id = :memory AND p.id = w.passage
                   LEFT JOIN turns t ON t.memory_id = :memory AND t.id = p.turn
                   WHERE w.memory_id = :memory AND w.term = value AND (
                       p.event IS NOT NULL AND p.event NOT IN (SELECT value FROM json_each(:events))
                       OR t.role = 'user' AND t.kind IN (SELECT value FROM json_each(:kinds))
                          AND t.id NOT IN (SELECT value FROM json_each(:turns))))""",
            terms=as_list(terms),
            kinds=as_list(kinds),
            turns=as_list(turns),
            events=as_list(events),
        )
        others = [t for t in self._unindexed.turns if t.role is Role.USER and t.kind in kinds and t.id not in turns]
        texts = [turn.text for turn in others] + [t.speaker for t in others if t.kind is Kind.DOCUMENT and t.speaker]
        texts += [event.wording for event in self._unindexed.events if event.id not in events]
        return await asyncio.to_thread(lambda: frozenset[str](row[0] for row in rows).union(*map(stems, texts)))

    async def whole_texts(self, texts: Iterable[str]) -> set[str]:
        """Those of the texts that are the whole text of some turn."""
        sql = f"SELECT text FROM turns WHERE memory_id = :memory AND text {IN_LIST}"
        return {row[0] for row in await self.store.db.rows(sql, ids=ids)} if (ids := as_list(texts)) else set()

    async def of_sender(self, sender: str) -> list[Turn]:
        return await self._turns("sender = :sender", sender=sender)

    async def of_document(self, document: int) -> list[Turn]:
        """Its pages, and the messages with which it was sent."""
        sent = f'%"{document_reference(document)}"%'
        return await self._turns("(conversation = :document OR files LIKE :sent)", document=document, sent=sent)

    async def replies_in(self, exchanges: Iterable[int]) -> list[Turn]:
        return await self._turns(f"exchange {IN_LIST} AND role = 'assistant'", ids=as_list(exchanges))

    async def replies_shown_events(self) -> list[Turn]:
        """The replies that had an event before them. The events are the last list in `shown`."""
        return await self._turns("role = 'assistant' AND shown NOT LIKE :none", none="%[]]")

    async def _turns(self, condition: str, **parameters: object) -> list[Turn]:
        rows = await self.store.db.rows(f"SELECT id FROM turns WHERE memory_id = :memory AND {condition}", **parameters)
        return await self.store.turns.get(row[0] for row in rows)

    async def _look_up(self, phrases: Iterable[Phrase]) -> _Ids:
        """The records in which the index has one of the phrases."""
        records = set[tuple[int | None, ...]]()
        for phrase in filter(None, phrases):
            holders = []
            for forms in sorted(phrase, key=lambda forms: -max(map(len, forms)))[:WORDS_LOOKED_UP]:
                rows = await self.store.db.rows(
                    f"""SELECT turn, event, episode FROM passages WHERE memory_id = :memory AND id IN
                        (SELECT passage FROM postings WHERE memory_id = :memory AND term {IN_LIST})""",
                    ids=as_list(forms),
                )
                holders.append(set(map(tuple, rows)))
            records |= set.intersection(*holders)
        return _Ids(
            turns={turn for turn, _event, _episode in records if turn},
            events={event for _turn, event, _episode in records if event},
            episodes={episode for _turn, _event, episode in records if episode},
        )

    async def _read(self, ids: _Ids) -> Found:
        """Those records, and all that the index does not cover."""
        unindexed = {turn.id: turn for turn in self._unindexed.turns}
        events = ids.events | {event.id for event in self._unindexed.events}
        summaries = ids.episodes | {summary.id for summary in self._unindexed.summaries}
        return Found(
            [*await self.store.turns.get(ids.turns - unindexed.keys()), *unindexed.values()],
            [event for event in self.events if event.id in events],
            [summary for summary in self._summaries if summary.id in summaries],
        )


async def filter_in_thread(records: Iterable[R], test: Callable[[R], object]) -> list[R]:
    """Keeps those that pass the test. Stemming many texts on the event loop would hold up everyone else."""
    return await asyncio.to_thread(lambda: [record for record in records if test(record)])
