"""Which turns to show the model next: those that words and meaning lead to, each with the turns around it."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import count

from memory.db.database import IN_LIST, as_list
from memory.db.store import Store
from memory.erasure.subject import Statement
from memory.errors import EmbedderError
from memory.index.index import Index
from memory.records import Entry, Event, Kind, Record, Role, Turn
from memory.text.matching import Words, stems_of
from memory.text.tokens import clip
from memory.transcript import line_tokens
from memory.visibility import Visibility

BATCH_TOKENS = 3000  # with the facts and the reply, a request fits a window of 8,192
STATEMENTS_A_BATCH = 30
CONTEXT_TOKENS = 80  # of a reply that is shown only because it stands nearby
NEAREST_TO_SUBJECT = 60
NEAREST_TO_MARKED = 6
MOST_BY_NAME = 300
RARE = 6  # a word that so few passages have may name the subject, with a capital or without


class Lead(IntEnum):
    """Why a turn is a candidate. The lowest are followed first."""

    WORDS = 0  # has the subject's words or its name
    MARKED = 1  # what stands around it may be about the subject too
    SEARCH = 2
    ALIKE = 3  # is near a marked turn in meaning, or shares a rare word with one


_REACH = {Lead.WORDS: 2, Lead.MARKED: 8, Lead.SEARCH: 2, Lead.ALIKE: 1}  # turns on either side


@dataclass(frozen=True, slots=True)
class Batch:
    turns: list[Turn]  # as they are shown: a long one is cut, and has fewer tokens than it had
    statements: list[Statement]


class Candidates:
    """The queue of turns to show. Pages, and what is private, muted or another member's, are never among them."""

    def __init__(
        self, store: Store, index: Index, visible: Visibility, sender: str | None, statements: Sequence[Entry | Event]
    ) -> None:
        self._store = store
        self._index = index
        self._visible = visible
        self._sender = sender
        self._queue: list[tuple[Lead, int, int]] = []
        self._order = count()
        self._reached: dict[int, int] = {}
        self._starts: dict[int, int] = {}  # where in a long turn the passage that was found begins
        self._looked_up: set[str] = set()
        self._waiting: dict[Statement, None] = {}
        self._listed: set[Statement] = set()
        self._statements = {(type(each), each.id): each for each in statements}
        self._drawn = defaultdict[int, list[Entry | Event]](list)
        for each in statements:
            for source in each.sources:
                self._drawn[source].append(each)
        self.shown: dict[int, Turn] = {}

    @property
    def has_strong_leads(self) -> bool:
        return bool(self._queue) and self._queue[0][0] <= Lead.MARKED

    def may_show(self, record: Turn | Statement) -> bool:
        if self._sender not in (None, record.sender):
            return False
        if isinstance(record, Turn):
            return record.kind is not Kind.DOCUMENT and self._visible.allows(record)
        return not isinstance(record, Entry | Event) or (self._visible.allows(record) and not record.secret)

    def add(self, lead: Lead, records: Iterable[Record | Statement]) -> None:
        for record in records:
            if isinstance(record, Turn):
                self._push(lead, [record.id])
            elif isinstance(record, Statement):
                self._waiting[record] = None
                self._push(lead, record.sources if isinstance(record, Entry | Event) else ())
            else:
                self._push(lead, [record.first_turn, record.last_turn])

    async def add_subject(self, words: str) -> None:
        await self._add_nearest(Lead.SEARCH, [words], NEAREST_TO_SUBJECT)

    async def add_name(self, name: str) -> None:
        for forms in Words(name).forms:
            await self._add_passages(Lead.WORDS, await self._with_term(forms, MOST_BY_NAME))

    async def add_marked(self, turns: Sequence[Turn]) -> None:
        self.add(Lead.MARKED, turns)
        texts = [turn.text for turn in turns if turn.role is Role.USER]
        await self._add_nearest(Lead.ALIKE, texts, NEAREST_TO_MARKED)
        for term in sorted(frozenset[str]().union(*map(stems_of, texts)) - self._looked_up):
            self._looked_up.add(term)
            if len(passages := await self._with_term([term], RARE + 1)) <= RARE:
                await self._add_passages(Lead.ALIKE, passages)

    async def next_batch(self) -> Batch | None:
        """A stretch of talk is shown whole, even if part of it was before: a pronoun needs what came just before it."""
        turns: dict[int, Turn] = {}
        while self._queue:
            lead, _, number = self._queue[0]
            stretch = await self._around(number, _REACH[lead]) if self._reached.get(number, 0) < _REACH[lead] else []
            unseen = [turn for turn in stretch if turn.id not in self.shown and turn.id not in turns]
            if any(turn.id == number or turn.role is Role.USER for turn in unseen):
                more = {turn.id: self._cut(turn, is_lead=turn.id == number) for turn in stretch if turn.id not in turns}
                if turns and sum(map(line_tokens, (*turns.values(), *more.values()))) > BATCH_TOKENS:
                    break
                turns |= _within_budget(more, number)
            self._reached[number] = max(_REACH[lead], self._reached.get(number, 0))
            heapq.heappop(self._queue)
        self.shown |= turns
        drawn = (each for number in turns for each in self._drawn.get(number, ()))
        unlisted = (each for each in dict.fromkeys([*drawn, *self._waiting]) if each not in self._listed)
        statements = [each for each in unlisted if self.may_show(each)][:STATEMENTS_A_BATCH]
        self._listed.update(statements)
        in_order = sorted(turns.values(), key=lambda turn: (turn.conversation, turn.id))
        return Batch(in_order, statements) if turns or statements else None

    def _push(self, lead: Lead, turns: Iterable[int]) -> None:
        for number in turns:
            heapq.heappush(self._queue, (lead, next(self._order), number))

    async def _around(self, number: int, reach: int) -> list[Turn]:
        for turn in await self._store.turns.get([number]):
            before = await self._store.turns.tail(turn.conversation, reach, before=number)
            after = await self._store.turns.between(turn.conversation, number, limit=reach + 1)
            return list(filter(self.may_show, before + after))
        return []

    def _cut(self, turn: Turn, *, is_lead: bool) -> Turn:
        if turn.role is Role.ASSISTANT and not is_lead and turn.id not in self._starts:
            return replace(turn, text=clip(turn.text, CONTEXT_TOKENS), tokens=min(turn.tokens, CONTEXT_TOKENS))
        if line_tokens(turn) < turn.tokens and (start := self._starts.get(turn.id)):
            return replace(turn, text=f"{clip(turn.text[:start], line_tokens(turn) // 3)} {turn.text[start:]}")
        return turn

    async def _with_term(self, forms: Iterable[str], limit: int) -> list[int]:
        rows = await self._store.db.rows(
            f"SELECT passage FROM postings WHERE memory_id = :memory AND term {IN_LIST} LIMIT :limit",
            ids=as_list(forms),
            limit=limit,
        )
        return sorted(row[0] for row in rows)

    async def _add_nearest(self, lead: Lead, texts: Sequence[str], most: int) -> None:
        with suppress(EmbedderError):  # the words still lead somewhere
            if texts and (centre := await self._index.vectors.centre()) is not None:
                for text in texts:
                    vector = await self._index.embedder.embed_query(text)
                    await self._add_passages(lead, await self._index.vectors.nearest(vector - centre, most))

    async def _add_passages(self, lead: Lead, passages: Sequence[int]) -> None:
        sql = f"SELECT id, turn, entry, event, start FROM passages WHERE memory_id = :memory AND id {IN_LIST}"
        rows = {row[0]: row for row in await self._store.db.rows(sql, ids=as_list(passages))}
        for _, turn, entry, event, start in (rows[passage] for passage in passages if passage in rows):
            if turn:
                self._starts.setdefault(turn, start)
                self._push(lead, [turn])
            elif statement := self._statements.get((Entry, entry) if entry else (Event, event)):
                self.add(lead, [statement])


def _within_budget(turns: dict[int, Turn], lead: int) -> dict[int, Turn]:
    """The turns nearest to the lead, as many as fit a batch."""
    kept, tokens = {}, 0
    for turn in sorted(turns.values(), key=lambda turn: abs(turn.id - lead)):
        tokens += line_tokens(turn)
        if tokens > BATCH_TOKENS:
            break
        kept[turn.id] = turn
    return kept
