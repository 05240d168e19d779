"""From a ranking to the finished block."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from memory.db.database import IN_LIST, as_list
from memory.db.store import Store
from memory.index.passages import PassageTable
from memory.recall import coverage, packing
from memory.recall.block import Excerpt, Revision, changes_since, render, revision_line
from memory.recall.ranking import Ranking
from memory.records import Author, Entry, Event, Hit, Query, Recalled, Record, Shown
from memory.text.tokens import count_tokens
from memory.visibility import Visibility, visibility

# The statements of so many of the best turns carry the turn's number, for a model that wants to read it.
NUMBERED = 6


@dataclass(frozen=True, slots=True)
class _Part:
    """What the block shows for one candidate."""

    excerpts: Sequence[Excerpt]
    hits: Sequence[Hit]
    source: Record
    wording: int


async def compose(store: Store, table: PassageTable, ranking: Ranking, share: float, visible: Visibility) -> Recalled:
    pool = ranking.pool
    passages, query = pool.passages, pool.question.query
    every = list(packing.candidates(ranking, visible.muted_turns))
    worthwhile = packing.worthwhile(ranking, every)
    outdated = {turn for passage in pool.outdated for turn in pool.sources.get(passage, ())}
    revised = await _revisions_of(store, outdated & {passages[each.row].turn or 0 for each in worthwhile})
    extra = {turn: sum(count_tokens(revision_line(r, query.zone)) for r in some) for turn, some in revised.items()}
    chosen = packing.pack(ranking, worthwhile, extra, share)

    rows = [candidate.row for candidate in chosen]
    counted = coverage.countable(ranking)
    wanted = {*rows, *counted, *(statement for row in rows for statement in pool.statements.get(row, ()))}
    records = await table.records([passages[row] for row in wanted])
    allowed = {passage: record for passage, record in records.items() if visible.allows(record)}
    notes = await coverage.repeats(store, ranking, rows, visible)
    events = [event for row in counted if isinstance(event := allowed.get(passages[row].id), Event)]
    totals = await coverage.totals(store, pool.question, events, await visibility(store))  # sensitive ones count
    parts = [
        part
        for place, candidate in enumerate(chosen)
        if (part := _part(ranking, candidate, allowed, revised, notes, numbered=place < NUMBERED))
    ]
    hidden = {passages[row].wording for row in rows} - {part.wording for part in parts}
    matches = coverage.matches(ranking, [each.row for each in every])
    return _fitted(parts, query, totals, matches - hidden)


def _part(
    ranking: Ranking,
    candidate: packing.Candidate,
    records: Mapping[int, Record],
    revised: Mapping[int, Sequence[Revision]],
    notes: Mapping[int, str],
    *,
    numbered: bool,
) -> _Part | None:
    pool, row = ranking.pool, candidate.row
    passage = pool.passages[row]
    if (source := records.get(passage.id)) is None:
        return None
    revisions = tuple(revised.get(passage.turn or 0, ()))
    note = notes.get(passage.id, "")
    if candidate.passages == (passage,):
        excerpts = [Excerpt(passage, source, note, revisions)]
        for statement in (pool.passages[each] for each in pool.statements.get(row, ())):
            if (record := records.get(statement.id)) and _adds_to_turn(ranking, row, record):
                excerpts.append(Excerpt(statement, record))
        return _Part(excerpts, [ranking.hit(row, source)], source, passage.wording)

    excerpts, hits = [], []
    for statement in candidate.passages:
        if isinstance(record := records.get(statement.id), Entry):
            own = tuple(each for each in revisions if each.entry.place == record.place)
            if own or not _is_replaced(record, records):
                excerpts.append(Excerpt(statement, record, revisions=own))
                hits.append(replace(ranking.hit(row, source), source=record, text=statement.text(record)))
        elif record:
            excerpts.append(Excerpt(statement, record))
    if not excerpts:
        return None
    if numbered:
        note += f" [{passage.turn}]"
    excerpts[-1] = replace(excerpts[-1], note=note)
    return _Part(excerpts, hits or [ranking.hit(row, source)], source, passage.wording)


def _is_replaced(entry: Entry, records: Mapping[int, Record]) -> bool:
    """By a later reading of the same turns, or by a copy of itself."""
    later = (each for each in records.values() if isinstance(each, Entry) and each.supersedes == entry.id)
    return not entry.current and any(set(entry.sources) <= set(each.sources) for each in later)


def _adds_to_turn(ranking: Ranking, row: int, statement: Record) -> bool:
    """An event that was corrected or is of another day, or an entry that says what "the second one" was."""
    query = ranking.pool.question.query
    if isinstance(statement, Event):
        told_once = len(statement.sources) == 1 and statement.author is not Author.USER
        return not told_once or statement.on != statement.said_at.astimezone(query.zone).date()
    is_new = isinstance(statement, Entry) and statement.current and statement.id not in query.known.entries
    return is_new and not ranking.evidence[row]


def _fitted(parts: list[_Part], query: Query, totals: Sequence[str], matches: Collection[int]) -> Recalled:
    """Drops the least deserving until the block, counted exactly, fits."""
    while True:
        excerpts = list({excerpt.identity: excerpt for part in parts[::-1] for excerpt in part.excerpts}.values())
        is_partial = parts and not {part.wording for part in parts}.issuperset(matches)
        text = render(excerpts, query.zone, [coverage.PARTIAL, *totals] if is_partial else totals)
        tokens = count_tokens(text)
        excess = tokens - query.tokens
        if excess <= 0:
            break
        if not parts:
            return Recalled()
        overhead = tokens / sum(excerpt.passage.tokens for excerpt in excerpts)
        while parts and excess > 0:
            excess -= math.ceil(sum(excerpt.passage.tokens for excerpt in parts.pop().excerpts) * overhead)
    parts.sort(key=lambda part: -part.hits[0].score)
    # A turn counts as shown through its statements too: erasing it must reach the replies that drew on it.
    shown = [record for part in parts for record in (part.source, *(excerpt.record for excerpt in part.excerpts))]
    shown += [revision.entry for excerpt in excerpts for revision in excerpt.revisions]
    # As in a plain `search`, a hit's source is a turn, an entry or an episode.
    hits = [hit for part in parts for hit in part.hits if not isinstance(hit.source, Event)]
    distinct = {(type(hit.source), hit.source.id, hit.text): hit for hit in hits[::-1]}
    best_first = sorted(distinct.values(), key=lambda hit: -hit.score)
    return Recalled(text=text, tokens=tokens, shown=Shown.of(shown), hits=tuple(best_first))


async def _revisions_of(store: Store, turns: Collection[int]) -> dict[int, list[Revision]]:
    """By turn, what has since become of the things that it stated: changed, corrected or withdrawn."""
    if not turns:
        return {}
    outdated = await store.db.rows(
        f"""SELECT c.turn, e.id, e.topic, e.key, e.subject FROM citations c CROSS JOIN entries e
            WHERE c.memory_id = :memory AND c.turn {IN_LIST}
              AND e.memory_id = :memory AND e.id = c.entry AND e.current = FALSE""",
        ids=as_list(turns),
    )
    histories = {key: await store.logbook.history(*key) for key in {tuple(row[2:]) for row in outdated}}
    found = defaultdict[int, dict[int, Revision]](dict)
    for turn, entry, topic, key, subject in outdated:
        history = histories[topic, key, subject]
        for then in history:
            if then.id == entry and (changes := changes_since(then, history)):
                latest = changes[-1]
                if then.value != latest.value and turn not in latest.sources:
                    found[turn][latest.id] = Revision(latest, any(change.refutes for change in changes))
    return {turn: list(revisions.values()) for turn, revisions in found.items()}
