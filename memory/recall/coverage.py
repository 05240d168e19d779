"""What a block says beyond its excerpts, so that a model does not count from a part: repeats, totals, omissions."""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from memory.db.database import IN_LIST, as_list
from memory.db.store import Store
from memory.events.search import count_events
from memory.events.tally import Tally
from memory.index.passages import Passage, PassageKind
from memory.recall.block import day_of
from memory.recall.question import Question
from memory.recall.ranking import Ranking
from memory.records import Event, Role, State
from memory.text.matching import matcher, stems_of
from memory.visibility import Visibility

PARTIAL = "(Only some of the matches are shown. There are more.)"
DAYS_LISTED = 4  # more repeats than this are counted by month
MONTHS_LISTED = 6
MOST_TAGS = 3
WORDS_TRIED = 50  # of the question, where the best event has no tags
NEARLY_AS_WELL = 0.6
# The evidence from which an event that was found brings the totals of its kind.
COUNTED_FROM = 0.1
MOST_COUNTED = 10


def repeated(days: Sequence[date]) -> str:
    """A note on words that were said on each of these days."""
    days = sorted(days)
    months = Counter(f"{day:%b %Y}" for day in days)
    when = f"from {days[0]} to {days[-1]}"
    if len(days) <= DAYS_LISTED:
        when = ", ".join(map(str, days))
    elif 1 < len(months) <= MONTHS_LISTED:
        when += ": " + ", ".join(f"{count} in {month}" for month, count in months.items())
    return f" (said {len(days)} times, {when})" if len(days) > 1 else ""


async def repeats(store: Store, ranking: Ranking, chosen: Collection[int], visible: Visibility) -> dict[int, str]:
    """A note for each chosen passage that stands for copies from other days. The pool may hold only some of those."""
    passages, zone = ranking.pool.passages, ranking.pool.question.query.zone
    copies = Counter(passage.wording for passage in passages if _is_report(passage))
    shown = [p for row in chosen if _is_report(p := passages[row]) and copies[p.wording] > 1 and ranking.evidence[row]]
    if not shown:
        return {}
    rows = await store.db.rows(
        f"""SELECT wording, speaker, turn, at FROM passages
            WHERE memory_id = :memory AND wording {IN_LIST} AND kind = :kind""",
        ids=as_list(passage.wording for passage in shown),
        kind=PassageKind.USER,
    )
    notes = {}
    for passage in shown:
        same = (row for row in rows if (row["wording"], row["speaker"]) == (passage.wording, passage.speaker))
        days = [day_of(row["at"], zone) for row in same if row["turn"] not in visible.muted_turns]
        if len(set(days)) > 1:
            notes[passage.id] = repeated(days)
    return notes


def matches(ranking: Ranking, rows: Collection[int]) -> set[int]:
    """The wordings that bear on the question, and match it nearly as well as the best. The assistant's do not count."""
    passages = ranking.pool.passages
    own = [row for row in rows if passages[row].kind != PassageKind.ASSISTANT]
    bar = NEARLY_AS_WELL * ranking.match[own].max(initial=0)
    return {passages[row].wording for row in own if ranking.match[row] >= bar and ranking.evidence[row]}


def countable(ranking: Ranking) -> list[int]:
    """The rows of the events among the best matches, best first."""
    passages = ranking.pool.passages
    if ranking.pool.question.is_small_talk:
        return []
    statements = (row for row, passage in enumerate(passages) if passage.is_statement)
    best = heapq.nlargest(MOST_COUNTED, statements, key=ranking.scores.item)
    bar = NEARLY_AS_WELL * ranking.match.max()
    close = (row for row in best if ranking.match[row] >= bar and ranking.evidence[row] >= COUNTED_FROM)
    return [row for row in close if passages[row].event]


async def totals(store: Store, question: Question, found: Sequence[Event], visible: Visibility) -> list[str]:
    """A line for each kind of event that the question is about, and each period that it names."""
    if not found:
        return []
    zone = question.query.zone
    spans: list[tuple[date | None, date | None]] = [
        (period.since.astimezone(zone).date(), (period.until.astimezone(zone) - timedelta(seconds=1)).date())
        for period in question.periods
    ]
    if len(spans) == 1:  # "in March" and "since March" name the same period, so the model gets both totals
        spans.append((spans[0][0], None))
    filters = _filters(question, found)[:MOST_TAGS]
    lines, counted = [], []
    for first, last in spans or [(None, None)]:
        for wanted in filters:
            tally = await count_events(store, visible, [wanted.tag], wanted.word, first, last)
            if tally.count > 1 and tally.events not in counted:
                counted.append(tally.events)
                span = f"{first or tally.events[0].on} to {last or tally.events[-1].on}"
                lines.append(f'(Counted so far for "{wanted.tag or wanted.word}", {span}: {_total(tally)}.)')
    if lines and await store.turns.count(State.PENDING, Role.USER) > 1:  # beside the question itself
        lines.append("(The latest messages are not counted yet.)")
    return lines


@dataclass(frozen=True, slots=True)
class _Filter:
    """The events to count: those with this tag, or those with this word."""

    tag: str = ""
    word: str = ""


def _filters(question: Question, found: Sequence[Event]) -> list[_Filter]:
    """The tags that the question names, or else the best event's tags, or else the question's words that it has."""
    best = found[0]
    tags = dict.fromkeys(tag for event in found for tag in event.tags)
    named = [tag for tag in tags if (stems := stems_of(tag)) and stems <= question.terms]
    if chosen := named or best.tags[::-1]:
        return [_Filter(tag=tag) for tag in chosen]
    asked = [word for word in re.findall(r"\w+", question.query.text)[:WORDS_TRIED] if stems_of(word)]
    return [_Filter(word=word) for word in asked if matcher(word)(best.text)]


def _total(tally: Tally) -> str:
    """With each speaker's share, if there are several."""
    if len({event.about for event in tally.events}) < 2:
        return str(tally)
    shares = Tally.of(tally.events, "person").groups
    return "; ".join([str(tally), *(f"{name}: {share}" for name, share in shares.items())])


def _is_report(passage: Passage) -> bool:
    return passage.kind == PassageKind.USER and passage.parts == 1 and not passage.asking
