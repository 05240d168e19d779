"""Chooses the pages that a message names or is about, and writes them out whole for the recalled block."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo

from memory.pages.names import pages_named
from memory.profile import dated_value
from memory.recall.block import in_brief
from memory.recall.nearness import Nearness
from memory.recall.question import Question
from memory.records import Entry, Event, Hit, Mention, Recalled, Shown
from memory.text.fencing import fence
from memory.text.tokens import count_tokens

# A page's score is the mean of its best trigger's likeness and its best statement's. A message is about the best page
# from this score, and about the next one too if that is nearly as good. In two users' three months, the page that
# was asked for scored 0.39 or more, and the best page for an unrelated request 0.34 or less.
ABOUT_FROM = 0.35
# A large topic reaches that score for much everyday talk, so only from this one may a page go past the block's budget.
# In `benchmarks.cost.long_talk`, two in three of the messages that brought a page scored less.
CLEARLY_ABOUT_FROM = 0.5
NEARLY_AS_GOOD = 0.85
MOST_BY_MEANING = 2
LATEST_EVENTS = 5
PAGE_WEIGHT = 3
LEAST_BESIDE_PAGES = 500  # tokens for single statements and turns, which only a named page may take
_UNASKED = "Private; use only as far as the message needs it"
_MORE = "({count} more lines did not fit. read_topic has them.)"


@dataclass(slots=True)
class _Page:
    """All on one subject, or the user's own facts under one topic."""

    name: str
    entries: list[Entry] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    reserved: int = 0  # tokens that it must leave unused


def pages_block(
    question: Question,
    nearness: Nearness,
    entries: Sequence[Entry],
    events: Sequence[Event],
    core: Collection[int],
    limit: int,
) -> Recalled:
    """`entries` and `events` are those that may be shown. `core` are the ids of the entries in the profile.

    Pages that are named or clearly meant may take more than the query's budget, up to `limit`.
    """
    query = question.query
    outside = [entry for entry in entries if entry.id not in core]
    subjects, topics = _grouped(entries, events)
    names = pages_named(query.text, entries, subjects)
    if not names and question.leans_on_context:
        names = pages_named(" ".join(query.context), entries, subjects)
    chosen = [subjects[name] for name in names]
    for page in _about([*subjects.values(), *topics.values()], nearness):
        if page not in chosen and not (names and page.name in subjects):  # a name says who is meant
            chosen.append(page)
    chosen = [page for page in chosen if page.events or any(entry.id not in core for entry in page.entries)]

    needed = [entry for entry in outside if entry.mention is Mention.RELEVANT]
    sections = [_Page(_UNASKED, needed)]
    for page in chosen:
        left = [entry for entry in page.entries if entry.id not in query.known.entries and entry not in needed]
        if page.name in names:
            reserved = 0
        elif _score(page, nearness) >= CLEARLY_ABOUT_FROM:
            reserved = LEAST_BESIDE_PAGES
        else:
            reserved = LEAST_BESIDE_PAGES + limit - query.tokens
        sections.append(_Page(page.name, left, page.events[-LATEST_EVENTS:], reserved))
    return _fitted([page for page in sections if page.entries or page.events], nearness, limit, query.zone)


def tokens_left(tokens: int, limit: int, pages: Recalled) -> int:
    """For single statements and turns. The more that pages say, the less is worth guessing at."""
    if not pages.text:
        return tokens
    least = min(limit - pages.tokens - 1, tokens, LEAST_BESIDE_PAGES)
    return max(tokens - PAGE_WEIGHT * pages.tokens, least, 0)


def _grouped(entries: Iterable[Entry], events: Iterable[Event]) -> tuple[dict[str, _Page], dict[str, _Page]]:
    subjects: dict[str, _Page] = {}
    topics: dict[str, _Page] = {}
    for entry in entries:
        pages, name = (subjects, entry.subject) if entry.subject else (topics, entry.topic)
        pages.setdefault(name, _Page(name)).entries.append(entry)
    for event in events:
        if event.subject:
            subjects.setdefault(event.subject, _Page(event.subject)).events.append(event)
    return subjects, topics


def _about(pages: Sequence[_Page], nearness: Nearness) -> list[_Page]:
    scores = [_score(page, nearness) for page in pages]
    least = max(ABOUT_FROM, NEARLY_AS_GOOD * max(scores, default=0))
    best_first = sorted(range(len(pages)), key=lambda place: -scores[place])
    return [pages[place] for place in best_first[:MOST_BY_MEANING] if scores[place] >= least]


def _score(page: _Page, nearness: Nearness) -> float:
    likenesses = [nearness.entries[entry.id] for entry in page.entries]
    statement = max((each.statement for each in likenesses), default=0)
    trigger = max((each.trigger for each in likenesses if each.trigger is not None), default=statement)
    return (statement + trigger) / 2


def _fitted(pages: Sequence[_Page], nearness: Nearness, tokens: int, zone: tzinfo) -> Recalled:
    """Where a page does not fit whole, it keeps its nearest facts, and says how much is missing."""
    lines: list[str] = []
    shown: list[Entry | Event] = []
    room = tokens - count_tokens(fence(""))
    for page in pages:
        heading = _one_line(f"## {page.name}")
        nearest_first = sorted(page.entries, key=lambda entry: -nearness.entries[entry.id].best)
        statements: list[Entry | Event] = [*nearest_first, *reversed(page.events)]
        left = room - page.reserved - count_tokens(f"{heading}\n{_MORE}\n")
        kept = {}
        for statement in statements:
            line = _line(statement, page.name, zone)
            if (cost := count_tokens(f"{line}\n")) <= left:
                kept[statement] = line
                left -= cost
        if kept:
            room = left + page.reserved
            shown += kept
            lines += [heading, *sorted(kept.values())]
            if missing := len(statements) - len(kept):
                lines.append(_MORE.format(count=missing))
    if not lines:
        return Recalled()
    text = fence("\n".join(lines))
    hits = [
        Hit(source=each, text=each.value or "", score=nearness.entries[each.id].best)
        for each in shown
        if isinstance(each, Entry)
    ]
    return Recalled(text=text, tokens=count_tokens(text), shown=Shown.of(shown), hits=tuple(hits))


def _line(statement: Entry | Event, page: str, zone: tzinfo) -> str:
    if isinstance(statement, Event):
        return _one_line(f"event, {statement.on}: {in_brief(statement)}")
    key = statement.key if statement.subject == page else statement.full_key
    if statement.topic != page:
        key = f"{statement.topic}.{key}"
    return _one_line(f"- {key}: {dated_value(statement, zone)}")


def _one_line(text: str) -> str:
    return " ".join(text.split())
