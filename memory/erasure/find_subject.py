"""Finds what is about a person or a matter, whatever the words. A model marks the candidates, a batch at a time."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo

from memory.db.store import Store
from memory.erasure.candidates import Batch, Candidates, Lead
from memory.erasure.delete import Erasure, item_id
from memory.erasure.marking import Verdict, mark, stated
from memory.erasure.subject import Statement, Subject
from memory.errors import ContentRefusedError, MnemogramError
from memory.index.index import Index
from memory.protocols import LanguageModel
from memory.records import Entry, Event, Hit, Turn
from memory.refusals import find_refused, texts_of
from memory.text.matching import Words, written_names
from memory.text.secrets import secrets_in
from memory.visibility import visibility

SEARCHED = 40  # hits of an ordinary search
MOST_CALLS = 10
FRUITLESS_CALLS = 2  # with only weak leads left, so many in a row end the search
PATIENCE = 120  # seconds for all the calls: someone is waiting
EXAMPLES = 6

Preview = Callable[[Subject], Awaitable[Erasure]]

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    subject: Subject
    by_meaning: bool  # false if the model gave nothing usable, so that the subject is only its words
    complete: bool = True  # false if the search was cut short, and another may find more


@dataclass(slots=True)
class _Marks:
    """What the model has said so far."""

    turns: dict[int, Turn] = field(default_factory=dict)
    judged: set[int] = field(default_factory=set)  # turns, whether marked or not
    statements: dict[Statement, bool] = field(default_factory=dict)
    names: set[str] | None = None
    calls: int = 0

    def take(self, batch: Batch, verdict: Verdict) -> list[Turn]:
        """Returns the turns that were not marked before."""
        new = [turn for turn in verdict.turns if turn.id not in self.turns]
        self.turns |= {turn.id: turn for turn in new}
        if verdict.statements is not None:
            self.statements |= {each: each in verdict.statements for each in batch.statements}
        if verdict.names is not None:
            self.names = {*(self.names or ()), *(name.strip() for name in verdict.names)}
        self.judged.update(turn.id for turn in batch.turns)
        self.calls += 1
        return new

    @property
    def messages(self) -> list[Turn]:
        return [turn for turn in self.turns.values() if turn.is_own_words]

    @property
    def examples(self) -> list[Turn]:
        """Those with a name in them tell most."""
        return sorted(self.messages, key=lambda turn: not written_names(turn.text))[:EXAMPLES]


async def find_subject(
    words: Subject,
    hits: Sequence[Hit],
    model: LanguageModel,
    preview: Preview,
    store: Store,
    index: Index,
    zone: tzinfo,
) -> Finding:
    """`hits` are what a search for the words found."""
    by_words, visible = await preview(words), await visibility(store)
    statements: list[Entry | Event] = [*await store.logbook.after(), *await store.events.all()]
    candidates = Candidates(store, index, visible, words.sender, statements)
    holders: list[Turn | Entry | Event] = [*by_words.turns, *by_words.entries, *by_words.events]
    if holders and not visible.filter(holders):  # the words themselves are private, or muted
        return Finding(subject=words, by_meaning=False)
    candidates.add(Lead.WORDS if Words(words.words).forms else Lead.SEARCH, holders)
    candidates.add(Lead.SEARCH, [*(hit.source for hit in hits), *await store.reminders.all()])
    await candidates.add_subject(words.words)
    marks = _Marks()
    try:
        async with asyncio.timeout(PATIENCE):
            complete = await _search(words.words, candidates, marks, model, zone)
    except (MnemogramError, TimeoutError) as error:
        log.warning("The search by meaning stopped: %s", type(error).__name__)
        if not marks.turns:
            return Finding(subject=words, by_meaning=False)
        complete = False
    subject = _as_subject(words, marks, candidates, statements, by_words)
    if subject.about and not Words(words.words).forms:
        # "He" names nobody. What has only that in common with the subject is listed, but stays unless it is chosen.
        listed, meant = await preview(subject), await preview(replace(subject, words=""))
        subject = replace(subject, keep=frozenset(listed.items.keys() - meant.items.keys()))
    return Finding(subject=subject, by_meaning=True, complete=complete)


async def _search(words: str, candidates: Candidates, marks: _Marks, model: LanguageModel, zone: tzinfo) -> bool:
    """Returns whether it came to its end. Each call is told what the earlier ones found, so they run in turn."""
    fruitless, followed = 0, set[str]()
    while (fruitless < FRUITLESS_CALLS or candidates.has_strong_leads) and (batch := await candidates.next_batch()):
        if marks.calls == MOST_CALLS:
            return bool(fruitless) and not candidates.has_strong_leads
        new = await _mark_batch(words, batch, marks, model, zone)
        fruitless = 0 if new else fruitless + 1
        await candidates.add_marked(new)
        for name in sorted({*_recurring_names(marks.messages), *(marks.names or ())} - followed):
            followed.add(name)
            await candidates.add_name(name)
    return True


async def _mark_batch(words: str, batch: Batch, marks: _Marks, model: LanguageModel, zone: tzinfo) -> list[Turn]:
    """Returns the newly marked turns. What the provider refuses to read is left unjudged, and so goes by its words."""
    try:
        verdict = await mark(model, words, batch.turns, batch.statements, marks.examples, zone)
    except ContentRefusedError:
        texts = [*texts_of(batch.turns), *map(stated, batch.statements)]
        refused = await find_refused(model, texts, secrets_in(batch.turns))
        if not refused:
            raise
        turns = [turn for turn in batch.turns if refused.isdisjoint(texts_of([turn]))]
        batch = Batch(turns, [each for each in batch.statements if stated(each) not in refused])
        verdict = await mark(model, words, batch.turns, batch.statements, marks.examples, zone)
    return marks.take(batch, verdict)


def _as_subject(
    words: Subject, marks: _Marks, candidates: Candidates, statements: Sequence[Entry | Event], by_words: Erasure
) -> Subject:
    about = {*map(item_id, marks.turns.values()), *(item_id(each) for each, is_it in marks.statements.items() if is_it)}
    if not about:
        return words
    others = {number: candidates.shown[number] for number in marks.judged - marks.turns.keys()}
    unrelated: list[Turn | Statement] = [
        *others.values(),
        *(each for each, is_it in marks.statements.items() if not is_it),
    ]
    unrelated += [each for each in statements if each.sources and all(source in others for source in each.sources)]
    names = marks.names
    if names is None:
        values = (f"is {entry.value}" for entry in by_words.entries if Words(words.words).found_in(entry.key))
        names = {*_recurring_names(marks.messages), *(name for value in values for name in written_names(value))}
    # A name that someone else has too is no sign of the subject.
    said = [turn.text for turn in others.values() if turn.is_own_words]
    own = (name for name in names if _is_only_in(Words(name), [turn.text for turn in marks.turns.values()], said))
    return replace(
        words, about=frozenset(about), unrelated=frozenset(map(item_id, unrelated)) - about, names=frozenset(own)
    )


def _recurring_names(turns: Sequence[Turn]) -> list[str]:
    names = {name for turn in turns for name in written_names(turn.text) if name.isalpha()}
    counts = Counter(name for name in names for words in [Words(name)] for turn in turns if words.found_in(turn.text))
    return [name for name, times in counts.items() if times > 1]


def _is_only_in(name: Words, these: Sequence[str], others: Sequence[str]) -> bool:
    return bool(name.forms) and any(map(name.found_in, these)) and not any(map(name.found_in, others))
