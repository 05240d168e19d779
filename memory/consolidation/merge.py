"""The merge pass, which compresses a profile that has outgrown its budget. It may reword facts, but not lose them."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo

from memory.consolidation.patch import Change, MemoryModel
from memory.consolidation.prompt import merging_request
from memory.db.store import Store
from memory.db.tables.state import KEPT
from memory.profile import PLANS, fit_profile, is_list
from memory.records import Author, Entry, Mention
from memory.text.dates import undated
from memory.text.matching import Wording, wording
from memory.text.secrets import has_secret
from memory.text.tokens import count_tokens
from memory.visibility import visibility

INTERVAL = timedelta(days=1)
TARGET = 0.7  # of the profile's budget
SHOWN = 1.5  # budgets' worth of entries that the model sees; the rest stay dormant
EPISODES = 5
_MERGED_AT = f"{KEPT}merged_at"


async def merge_if_due(store: Store, model: MemoryModel, budget: int, now: datetime, zone: tzinfo) -> list[Entry]:
    """One call at most, and at most daily, whether or not its reply is usable. Returns the entries appended."""
    last = await store.state.get(_MERGED_AT)
    if last and now - datetime.fromisoformat(last) < INTERVAL:
        return []
    epoch = await store.epoch()
    current = await store.logbook.current()
    own = [entry for entry in current if not entry.subject and entry.mention is not Mention.RELEVANT]
    if not fit_profile(own, budget).dormant:
        return []
    visible = await visibility(store)
    mergeable = [entry for entry in current if _is_mergeable(entry) and not visible.refused.has(entry)]
    shown = fit_profile(mergeable, int(budget * SHOWN))
    if not shown.entries:
        return []
    room = budget * TARGET - count_tokens(fit_profile([e for e in current if not _is_mergeable(e)], budget).json)
    percent = min(90, max(30, round(100 * room / count_tokens(shown.json))))
    goal = f"Today is {now.astimezone(zone).date()}. Bring the profile down to {percent}% of its length."
    episodes = sorted(await store.summaries.episodes(), key=lambda episode: episode.at)[-EPISODES:]
    episodes = visible.filter(episodes)
    patch = await model.ask(merging_request(shown.entries, episodes, goal, zone))
    entries = await asyncio.to_thread(merged, patch.changes, shown.entries, current, now)
    async with store.transaction(epoch=epoch):
        await store.state.set(_MERGED_AT, now.isoformat())
        if await store.logbook.current() != current:  # the patch hangs together, so none of it outlives a change
            return []
        return [await store.logbook.append(entry) for entry in entries]


def merged(changes: Sequence[Change], shown: Sequence[Entry], current: Sequence[Entry], now: datetime) -> list[Entry]:
    """The entries to append. A new value carries the sources of all that it absorbs, so that erasure finds it."""
    at = {(entry.topic, entry.key): entry for entry in shown}
    taken = {(entry.topic, entry.key) for entry in current if not entry.subject} - at.keys()
    last_word = {(change.topic, change.key): change for change in changes}
    leaving = [at[place] for place, change in last_word.items() if change.op == "retract" and place in at]
    written = {}
    for place, change in last_word.items():
        if change.op == "set" and place not in taken and (entry := _reworded(change, at.get(place), leaving)):
            written[place] = entry
    staying = [entry for entry in (at | written).values() if entry not in leaving]
    retired = [retraction for entry in leaving if (retraction := _retired(entry, staying, shown, now))]
    return [replace(e, at=now, author=Author.CONSOLIDATION, refutes=False) for e in (*written.values(), *retired)]


def _is_mergeable(entry: Entry) -> bool:
    """What the user wrote stays as written, and a list keeps a key for each item. The rest is not in the profile."""
    if entry.subject or entry.mention is not Mention.AUTO or entry.safety or entry.is_allergy or entry.yearly:
        return False
    return entry.author is not Author.USER and not entry.pinned and not is_list(entry.topic)


def _reworded(change: Change, old: Entry | None, leaving: Sequence[Entry]) -> Entry | None:
    value = undated(change.value or "")
    new = wording(value)
    parts = ([old] if old else []) + [e for e in leaving if new.among(wording(e.value or "").words)]
    if (
        not parts
        or not new.words
        or has_secret(f"{change.key}: {value}")
        or len({e.sender or e.about for e in parts}) > 1
    ):
        return None
    known = wording(*(f"{entry.topic} {entry.key} {entry.value}" for entry in parts))
    if not _holds(known, new) or (old and (value == old.value or not new.among(wording(_text(old)).words))):
        return None
    return replace(
        parts[0],
        topic=change.topic,
        key=change.key,
        value=value,
        reworded=True,
        said_at=max(entry.said_at for entry in parts),
        sources=tuple(sorted({source for entry in parts for source in entry.sources})),
        importance=max(entry.importance for entry in parts),
        triggers=tuple(dict.fromkeys(trigger for entry in parts for trigger in entry.triggers)),
    )


def _retired(entry: Entry, staying: Sequence[Entry], shown: Sequence[Entry], now: datetime) -> Entry | None:
    """Its retraction, if another entry has absorbed it, a later one speaks of the same thing, or it is a spent plan."""
    put_away = replace(entry, value=None, due=None, reworded=True)
    others = [other for other in staying if (other.sender or other.about) == (entry.sender or entry.about)]
    if any(_absorbs(other, entry, shown) for other in others):
        return put_away
    if later := next((other for other in others if _outdates(other, entry)), None):
        if set(entry.sources) & set(later.sources):  # it was written with this one in it
            return put_away
        return replace(put_away, reworded=False, said_at=later.said_at)
    dates = re.findall(r"\d{4}-\d\d-\d\d", entry.value or "")
    ahead = (entry.due and entry.due > now) or any(day >= str(now.date()) for day in dates)
    return put_away if entry.topic == PLANS and not ahead and now - entry.said_at > INTERVAL else None


def _absorbs(other: Entry, entry: Entry, shown: Sequence[Entry]) -> bool:
    key, value, whole = wording(entry.key).words, wording(entry.value or ""), wording(_text(other))
    rewritten_with_it = other not in shown and set(entry.sources) <= set(other.sources)
    holds_it = _holds(whole, value) and (rewritten_with_it or whole.among(key) == key)
    return holds_it and bool(whole.among(value.words | key))


def _outdates(other: Entry, entry: Entry) -> bool:
    key, other_key = wording(entry.key).words, wording(other.key).words
    return other.said_at > entry.said_at and bool(key and other_key) and (key <= other_key or other_key <= key)


def _holds(whole: Wording, part: Wording) -> bool:
    """All of its names and amounts, and half of its words."""
    exact = whole.among(part.names) == part.names and whole.numbers_among(part.numbers) == part.numbers
    return exact and 2 * len(whole.among(part.words)) >= len(part.words)


def _text(entry: Entry) -> str:
    return f"{entry.key} {entry.value}"
