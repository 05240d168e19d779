"""The profile: current entries, fitted to a budget."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from memory.records import Entry
from memory.text.tokens import count_tokens

INSTRUCTIONS = "instructions"
PLANS = "plans"
MISFITS = 10  # entries tried in vain before the profile counts as full, so that a huge logbook costs no more time
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SAID = re.compile(rf"\(said {_DAY.pattern}\)")  # ends some values of earlier versions


@dataclass(frozen=True, slots=True)
class Profile:
    json: str = "{}"
    entries: tuple[Entry, ...] = ()
    dormant: tuple[Entry, ...] = ()  # did not fit, or are plans whose day has passed, and are left to recall


def is_list(topic: str) -> bool:
    """A list has a key for each item. Models name topics in English."""
    return topic.endswith("_list") or topic in ("shopping", "todo", "to_do", "todos")


def has_passed(entry: Entry, now: datetime) -> bool:
    """Whether it is a plan whose last day is over, in the zone of `now`. An overdue item stays on its list."""
    day = None if entry.pinned else last_day(entry, now.tzinfo)
    return bool(day and day < now.date())


def last_day(entry: Entry, zone: tzinfo | None) -> date | None:
    """Of a plan that has a date."""
    if is_list(entry.topic) or not (entry.due or entry.topic == PLANS):
        return None
    days = [entry.due.astimezone(zone).date()] if entry.due else []
    for written in _DAY.findall(_SAID.sub("", entry.value or "")):
        with suppress(ValueError):
            if (day := date.fromisoformat(written)) >= entry.said_at.astimezone(zone).date():  # or it is not the plan's
                days.append(day)
    return max(days, default=None)


def fit_profile(entries: Sequence[Entry], tokens: int, now: datetime | None = None, *, dated: bool = False) -> Profile:
    """The entries that matter most, as JSON within the budget.

    Given `now` in the user's zone, past plans are left out, and if `dated`, a value from an earlier day ends with it.
    """
    ranked = sorted((e for e in entries if e.value and not e.muted and not e.secret), key=_priority, reverse=True)
    dating = now if dated else None
    items = Counter(entry.topic for entry in ranked if dated and is_list(entry.topic))
    kept: list[Entry] = []
    topics: set[str] = set()
    room, misfits = tokens, 0
    for entry in ranked:
        if now and has_passed(entry, now):
            continue
        cost = count_tokens(f" {_json(entry.full_key)}: {_json(_value(entry, dating))},")
        cost += 0 if entry.topic in topics else count_tokens(f" {_json(entry.topic)}:")
        if cost <= room:
            kept.append(entry)
            topics.add(entry.topic)
            room -= cost
        elif (misfits := misfits + 1) == MISFITS:
            break
    while kept and count_tokens(render(kept, dating, items)) > tokens:  # the parts' counts only estimate the whole's
        kept.pop()
    places = {entry.place for entry in kept}
    dormant = tuple(entry for entry in ranked if entry.place not in places)
    return Profile(render(kept, dating, items), tuple(sorted(kept, key=_place)), dormant)


def render(entries: Iterable[Entry], now: datetime | None = None, items: Mapping[str, int] = {}) -> str:
    """Sorted, so that the same entries give the same text, and providers' prefix caches hit.

    A list that has more `items` than are shown says so.
    """
    topics: dict[str, dict[str, str]] = {}
    for entry in sorted(entries, key=_place):
        topics.setdefault(entry.topic, {})[entry.full_key] = _value(entry, now)
    for topic, values in topics.items():
        if (missing := items.get(topic, 0) - len(values)) > 0:
            values["…"] = f"{missing} more items"
    return _json(topics)


def _priority(entry: Entry) -> tuple[object, ...]:
    is_instruction = entry.topic == INSTRUCTIONS
    return entry.pinned or is_instruction, is_instruction, entry.importance, entry.said_at, entry.id, _place(entry)


def _place(entry: Entry) -> tuple[str, str]:
    return entry.topic, entry.full_key


def _value(entry: Entry, now: datetime | None) -> str:
    value = entry.value or ""
    if now and entry.topic != INSTRUCTIONS and not _DAY.search(value):
        said = entry.said_at.astimezone(now.tzinfo).date()
        if said < now.date():
            value += f" ({said})"
    unnamed = entry.about and entry.about.casefold() not in f"{entry.key} {value}".casefold()
    return f"{entry.about}: {value}" if unnamed else value


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
