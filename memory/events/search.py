"""Finds the events that a total covers, and those that a message may be about."""

import asyncio
import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import cache

from memory.db.store import Store
from memory.db.tables.events import tag_term
from memory.events.tally import Tally
from memory.records import Event
from memory.text.matching import Words
from memory.text.words import terms
from memory.visibility import Visibility

TERMS_TRIED = 25  # of a message; a correction is short
EVENTS_A_TERM = 20
EVENTS_A_MESSAGE = 3


async def count_events(
    store: Store,
    visible: Visibility,
    tags: Sequence[str],
    words: str,
    first: date | None,
    last: date | None,
    but: Iterable[int] = (),
) -> Tally:
    """Tally the events with all the tags and all the words.

    One that was told in the same message as a muted fact counts, though it is never listed.
    """
    found = await _find_events(store, tags, words, first, last, but)
    hidden = await _repeating_muted_facts(store, visible, first, last)
    counted = [event for event in found if not (event.muted or event.id in hidden)]
    return Tally.of(counted, muted=len(found) - len(counted))


async def narrowest_tag(store: Store, tags: Sequence[str], first: date | None, last: date | None) -> str:
    by_term = {frozenset([tag_term(tag)]): tag for tag in tags}
    return by_term[await store.events.rarest(list(by_term), first, last)]


async def _find_events(
    store: Store, tags: Sequence[str], words: str, first: date | None, last: date | None, but: Iterable[int]
) -> list[Event]:
    """Return the events with all the tags, singular or plural, and all the words, in any grammatical form."""
    tag_terms = [tag_term(tag) for tag in tags if tag.strip()]
    wanted = Words(words)
    candidates = await store.events.candidates([*_each(tag_terms), *wanted.forms], first, last, but)

    @cache
    def has_tags(its_tags: tuple[str, ...]) -> bool:
        return set(map(tag_term, its_tags)).issuperset(tag_terms)

    def matching() -> list[Event]:
        tagged = [event for event in candidates if has_tags(event.tags)]
        return [event for event in tagged if wanted.found_in(event.wording)] if words.strip() else tagged

    return await asyncio.to_thread(matching)


async def events_spoken_of(store: Store, messages: Sequence[str], limit: int) -> list[Event]:
    """Return the events that share the rarest words and numbers with these messages, however old they are."""
    having: dict[str, list[int]] = {}
    best: dict[int, float] = {}
    for message in messages:
        scores = defaultdict[int, float](float)
        for term in list(dict.fromkeys(terms(message)))[:TERMS_TRIED]:
            if term not in having:
                having[term] = await store.events.latest_with(term, EVENTS_A_TERM)
            for event in having[term]:
                scores[event] += 1 + 1 / len(having[term])
        for event in heapq.nlargest(EVENTS_A_MESSAGE, scores, key=scores.__getitem__):
            best[event] = max(scores[event], best.get(event, 0))
    return await store.events.get(heapq.nlargest(limit, best, key=best.__getitem__))


async def _repeating_muted_facts(store: Store, visible: Visibility, first: date | None, last: date | None) -> set[int]:
    hidden = set[int]()
    for value in {entry.value for entry in await store.logbook.muted() if entry.value}:
        if stems := _each(terms(value)):
            alike = await store.events.candidates(stems, first, last)
            hidden.update(event.id for event in alike if not visible.allows(replace(event, sources=())))
    return hidden


def _each(single_terms: Iterable[str]) -> list[frozenset[str]]:
    return [frozenset([term]) for term in single_terms]
