"""Chooses what a block shows: the most chance of the answer for each token, until the rest is not worth its tokens."""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from memory.index.passages import Passage, PassageKind
from memory.recall.block import day_of
from memory.recall.ranking import Ranking
from memory.records import Query

# So many of the best turns may be quoted although their statements are shorter.
MOST_QUOTED = 3
# A turn that matches this much better than its statements holds a detail that they left out.
DETAIL = 0.15
# A statement is on another subject if both it and its turn have less than this share of another statement's match.
OTHER_SUBJECT = 0.2

# What a line's label and a day's heading usually cost. The finished block is counted exactly.
LINE_TOKENS = 2
HEADING_TOKENS = 9
FENCE_TOKENS = 6
USUAL_OVERHEAD = 6  # a label, and a share of a heading
# The least that a token must be worth, in log odds. The bar rises by a share of the whole pool's log odds, so a clear
# answer leaves less room for guesses, and it rises as consolidation gets on. All are fitted with the ranking's weights.
LEAST_WORTH = -3.1
RIVALRY = 0.2
WHEN_CONSOLIDATED = 4.0
# A guess needs something this near to the best match around it: before consolidation, and after it.
# In a small memory the bar alone lets everything in.
ON_SUBJECT = (0.1, 0.25)
TURNS_THERE = 4
USUAL_TOKENS = 70  # of a turn. The best that would fill the budget at this size choose the block's days
HEADING_WEIGHT = 2.5  # how much a heading counts against a candidate of any other day, as a power of its share
# The share of the budget for a question that nothing clearly answers. It grows as a match comes near to convincing.
DOUBTFUL_SHARE = 0.22
# Below this evidence only the closest few are shown. None of 834 questions of `locomo-tune` and `lives` had so little.
FAINT = 0.5
FAINT_CANDIDATES = 3


@dataclass(frozen=True, slots=True)
class Candidate:
    """What the block would show for one row of a ranking."""

    row: int
    passages: tuple[Passage, ...]

    @property
    def tokens(self) -> int:
        return sum(passage.tokens for passage in self.passages)


def candidates(ranking: Ranking, hidden_turns: Collection[int]) -> Iterator[Candidate]:
    """What stands for each row: a turn's own words, or the entries and events that were drawn from it.

    It leaves out what is in the prompt already, and statements that their turns stand for.
    """
    pool = ranking.pool
    passages = pool.passages
    rows = [row for row, p in enumerate(passages) if p.turn not in hidden_turns and p.id not in ranking.echoes]
    stated = [row for row in rows if row in pool.statements]
    quoted = {row for row in heapq.nlargest(MOST_QUOTED, stated, ranking.scores.item) if _is_quoted(ranking, row)}
    drawn = {statement for row in stated for statement in pool.statements[row]}
    in_prompt = {p.wording for p in passages if p.kind == PassageKind.ENTRY and _is_known(p, ranking)}
    for row in rows:
        passage = passages[row]
        if row in pool.statements and row not in quoted:
            if shown := _statements_or_turn(ranking, row, in_prompt):
                yield Candidate(row, shown)
        elif row not in drawn and _adds_to_prompt(passage, ranking):
            yield Candidate(row, (passage,))


def _statements_or_turn(ranking: Ranking, row: int, in_prompt: Collection[int]) -> tuple[Passage, ...]:
    """A turn's statements that the prompt lacks, or the turn itself if it says just that in no more tokens."""
    pool = ranking.pool
    turn = pool.passages[row]
    statements = [pool.passages[each] for each in _on_subject(ranking, row)]
    new = [each for each in statements if each.wording not in in_prompt and not _is_known(each, ranking)]
    distinct = tuple({(each.wording, each.event): each for each in new}.values())  # a pin copies its entry
    says_just_that = turn.parts == 1 and len(new) == len(pool.statements[row])
    if says_just_that and turn.tokens <= sum(each.tokens for each in distinct):
        return (turn,)
    return distinct


def _adds_to_prompt(passage: Passage, ranking: Ranking) -> bool:
    if passage.turn:
        return True
    if passage.episode:
        return passage.episode not in ranking.pool.question.query.known.episodes
    return passage.is_statement and passage.id not in ranking.pool.outdated and not _is_known(passage, ranking)


def _is_known(statement: Passage, ranking: Ranking) -> bool:
    known, sources = ranking.pool.question.query.known, ranking.pool.sources.get(statement.id)
    is_in_view = bool(sources and set(sources).issubset(known.turns))
    return is_in_view or statement.entry in known.entries or statement.event in known.events


def _is_quoted(ranking: Ranking, row: int) -> bool:
    statements = ranking.match[list(ranking.pool.statements[row])].max()
    has_detail = ranking.own_match[row] > statements + DETAIL and ranking.evidence[row] >= 1
    return bool(has_detail or ranking.pool.question.wants_quote)


def _on_subject(ranking: Ranking, row: int) -> list[int]:
    statements = ranking.pool.statements[row]
    bar = ranking.match[list(statements)].max() * OTHER_SUBJECT
    return [each for each in statements if max(ranking.match[each], ranking.own_match[row], 0) >= bar]


def worthwhile(ranking: Ranking, candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those that are worth their tokens, the most deserving first."""
    pool = ranking.pool
    by_row = {candidate.row: candidate for candidate in candidates}
    if pool.question.is_small_talk or not by_row:
        return []
    if not (_evidence(ranking, by_row) or pool.question.leans_on_context):
        return []
    rivals = np.logaddexp.reduce(ranking.scores[list(by_row)])
    bar = LEAST_WORTH + RIVALRY * rivals + WHEN_CONSOLIDATED * pool.consolidated_share
    scores = without_repeats(ranking, by_row)
    worth = {row: score - math.log(by_row[row].tokens + USUAL_OVERHEAD) for row, score in scores.items()}
    nearness = np.interp(pool.consolidated_share, (0, 1), ON_SUBJECT) * min(ranking.match.max(), 1)
    on_subject = (ranking.surroundings >= nearness) | (ranking.evidence > 0)
    above = [by_row[row] for row in worth if worth[row] > bar and on_subject[row]]
    ordered = (candidate.row for candidate in _by_worth(above, worth, pool.question.query))
    best = max(worth, key=ranking.match.item)
    rows = dict.fromkeys([*_closest(ranking, best, worth), *ordered, *_said_there(ranking, best, worth)])
    return [by_row[row] for row in rows]


def _closest(ranking: Ranking, best: int, rows: Collection[int]) -> list[int]:
    """The best match goes in whoever said it, and so does the next by its own words, whatever the triggers."""
    others = (row for row in rows if row != best and not ranking.shares["no statement"][row])
    return [row for row in (best, *heapq.nlargest(1, others, key=ranking.own_match.item)) if ranking.evidence[row]]


def _said_there(ranking: Ranking, best: int, rows: Collection[int]) -> list[int]:
    """If consolidation kept nothing of the best match, as of a request or a reply, its sitting has the rest."""
    passages = ranking.pool.passages
    if not ranking.shares["no statement"][best] or ranking.evidence[best] < 1:
        return []
    there = (row for row in rows if passages[row].sitting == passages[best].sitting)
    of_turn = {passages[row].turn: row for row in sorted(there, key=ranking.own_match.item)}
    return heapq.nlargest(TURNS_THERE, of_turn.values(), key=ranking.own_match.item)


def _by_worth(candidates: Sequence[Candidate], worth: Mapping[int, float], query: Query) -> list[Candidate]:
    """Best first. Of two that are alike, the one whose day has a heading already."""
    days = {candidate.row: day_of(candidate.passages[0].at, query.zone) for candidate in candidates}
    headed = {days[row] for row in heapq.nlargest(query.tokens // USUAL_TOKENS, days, key=worth.__getitem__)}

    def net_worth(candidate: Candidate) -> float:
        heading = 0 if days[candidate.row] in headed else HEADING_TOKENS
        return worth[candidate.row] - HEADING_WEIGHT * math.log1p(heading / (candidate.tokens + LINE_TOKENS))

    return sorted(candidates, key=net_worth, reverse=True)


def pack(ranking: Ranking, candidates: Sequence[Candidate], extra: Mapping[int, int], share: float) -> list[Candidate]:
    """Those that fit the budget, in the same order. `extra` is what a turn costs besides its passages.

    The working set may cut the block to a `share` of the budget, but a convincing match still has all of it.
    """
    question = ranking.pool.question
    budget = question.query.tokens
    if (evidence := _evidence(ranking, [candidate.row for candidate in candidates])) < 1:
        if evidence < FAINT and question.meaning and not question.leans_on_context:
            candidates = candidates[:FAINT_CANDIDATES]
        return _fill(ranking, candidates, int(budget * max(DOUBTFUL_SHARE, evidence**3)), extra)
    chosen = _fill(ranking, candidates, budget, extra)
    if share == 1:
        return chosen
    within_share = {candidate.row for candidate in _fill(ranking, chosen, int(budget * share), extra)}
    return [each for each in chosen if each.row in within_share or _evidence(ranking, [each.row]) >= 1]


def without_repeats(ranking: Ranking, rows: Collection[int]) -> dict[int, float]:
    """One copy of whatever a speaker said twice, with the best copy's score, best first.

    The latest copy stands for all, or "80k, 90k, 80k" would end at 90k. A copy that matters only where it stands, as
    "yes" or one on the day asked about does, keeps its place.
    """
    passages, scores = ranking.pool.passages, ranking.scores.tolist()
    copies: dict[tuple[object, ...], list[int]] = {}
    for row in sorted(rows, key=scores.__getitem__, reverse=True):
        passage = passages[row]
        # "Same again" may have meant something else each time.
        meant = (passages[each].wording for each in ranking.pool.statements.get(row, ()) if not ranking.evidence[row])
        copies.setdefault((passage.wording, passage.kind, passage.speaker, *meant), []).append(row)

    def kept(same: list[int]) -> int:
        if len(same) == 1 or ranking.pool.question.periods or not ranking.evidence[same[0]]:
            return same[0]
        return max(same, key=lambda row: (passages[row].at, row))

    return {kept(same): scores[same[0]] for same in copies.values()}


def _evidence(ranking: Ranking, rows: Collection[int]) -> float:
    """The most that these rows or their statements have."""
    statements = (each for row in rows for each in ranking.pool.statements.get(row, ()))
    return float(ranking.evidence[[*rows, *statements]].max(initial=0))


def _fill(ranking: Ranking, candidates: Iterable[Candidate], tokens: int, extra: Mapping[int, int]) -> list[Candidate]:
    passages, zone = ranking.pool.passages, ranking.pool.question.query.zone
    days: set[date] = set()
    taken: set[int] = set()  # several turns may share a statement
    chosen = []
    room = tokens - FENCE_TOKENS
    for candidate in candidates:
        new = [passage for passage in candidate.passages if passage.id not in taken]
        cost = sum(passage.tokens + LINE_TOKENS for passage in new) + extra.get(passages[candidate.row].turn or 0, 0)
        new_days = {day_of(passage.at, zone) for passage in new} - days
        cost += HEADING_TOKENS * len(new_days)
        if cost <= room:
            room -= cost
            days |= new_days
            taken.update(passage.id for passage in new)
            chosen.append(candidate)
    return chosen
