"""The profile: the stable core of the current entries, fitted to a budget."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from enum import IntEnum

from memory.records import ORDINARY, Entry, Mention
from memory.text.matching import has_name
from memory.text.tokens import count_tokens

INSTRUCTIONS = "instructions"
PLANS = "plans"
MISFITS = 10  # entries tried in vain before the profile counts as full, so that a huge logbook costs no more time
NEAR_DAYS = 14
CROWDED_FROM = 3  # times as many facts as fit
CROWDED_SHARE = 1 / 3  # of the budget, that ordinary facts then get
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SAID = re.compile(rf"\(said {_DAY.pattern}\)")  # ends some values of earlier versions


class _Tier(IntEnum):
    """The higher leaves the profile later."""

    ORDINARY = 0
    LISTED = 1
    NEAR = 2
    SAFETY = 3
    PINNED = 4
    INSTRUCTION = 5


@dataclass(frozen=True, slots=True)
class Profile:
    json: str = "{}"
    entries: tuple[Entry, ...] = ()
    dormant: tuple[Entry, ...] = ()  # left to recall: on pages, sensitive, past, or with no room


def is_list(topic: str) -> bool:
    """A list has a key for each item. Models name topics in English."""
    return topic.endswith("_list") or topic in ("shopping", "todo", "to_do", "todos")


def has_passed(entry: Entry, now: datetime) -> bool:
    """Whether it is a plan whose last day is over, in the zone of `now`. An overdue item stays on its list."""
    day = None if entry.pinned else last_day(entry, now.tzinfo)
    return bool(day and day < now.date())


def last_day(entry: Entry, zone: tzinfo | None) -> date | None:
    """Of a plan that has a date."""
    return max(plan_days(entry, zone), default=None)


def plan_days(entry: Entry, zone: tzinfo | None) -> list[date]:
    """The days that a plan names, in order. Empty for any other entry."""
    if is_list(entry.topic) or not (entry.due or entry.topic == PLANS):
        return []
    days = [entry.due.astimezone(zone).date()] if entry.due else []
    for written in _DAY.findall(_SAID.sub("", entry.value or "")):
        with suppress(ValueError):
            if (day := date.fromisoformat(written)) >= entry.said_at.astimezone(zone).date():  # or it is not the plan's
                days.append(day)
    return sorted(set(days))


def fit_profile(entries: Sequence[Entry], tokens: int, now: datetime | None = None, *, dated: bool = False) -> Profile:
    """The core of the entries, as JSON within the budget.

    Given `now` in the user's zone, past plans are left out, and if `dated`, a value from an earlier day ends with it.
    """
    usable = [entry for entry in entries if entry.value and not entry.muted and not entry.secret]
    core = [entry for entry in usable if _is_core(entry, now)]
    topic_sizes = Counter[str]()
    for entry in core:
        topic_sizes[entry.topic] += len(f"{entry.key} {entry.value}")
    ranked = sorted(core, key=lambda entry: _priority(entry, topic_sizes[entry.topic], now), reverse=True)
    dating = now if dated else None
    items = Counter(entry.topic for entry in usable if dated and is_list(entry.topic))
    kept = _fitting(ranked, tokens, dating)
    if _is_crowded(kept, ranked):
        # What ordinary facts fit would be a chance sample. The large topics are better shown whole when asked about.
        least = set(_fitting(ranked, int(tokens * CROWDED_SHARE), dating))
        kept = [entry for entry in kept if entry in least or _tier(entry, now) or entry.importance > ORDINARY]
    while kept and count_tokens(render(kept, dating, items)) > tokens:  # the parts' counts only estimate the whole's
        kept.pop()
    places = {entry.place for entry in kept}
    dormant = tuple(entry for entry in usable if entry.place not in places)
    return Profile(render(kept, dating, items), tuple(sorted(kept, key=_place)), dormant)


def dated_value(entry: Entry, zone: tzinfo | None) -> str:
    """The value, ending with the day when it was said, unless it has a date of its own."""
    value = _value(entry, None)
    return value if _DAY.search(value) else f"{value} ({entry.said_at.astimezone(zone).date()})"


def _is_core(entry: Entry, now: datetime | None) -> bool:
    """Another subject's facts wait on its page, and sensitive ones for a message that bears on them."""
    if entry.mention is Mention.RELEVANT or (now and has_passed(entry, now)):
        return False
    return not entry.subject or _tier(entry, now) > _Tier.ORDINARY


def _tier(entry: Entry, now: datetime | None) -> _Tier:
    if entry.topic == INSTRUCTIONS:
        return _Tier.INSTRUCTION
    if entry.pinned:
        return _Tier.PINNED
    if entry.safety or entry.is_allergy:
        return _Tier.SAFETY
    if now and _is_near(entry, now):
        return _Tier.NEAR
    return _Tier.LISTED if is_list(entry.topic) else _Tier.ORDINARY


def _is_near(entry: Entry, now: datetime) -> bool:
    today = now.date()
    if entry.yearly:
        return any(f"{today + timedelta(days):%m-%d}" == entry.yearly for days in range(NEAR_DAYS + 1))
    day = last_day(entry, now.tzinfo)
    return bool(day and (day - today).days <= NEAR_DAYS)


def _fitting(ranked: Sequence[Entry], tokens: int, now: datetime | None) -> list[Entry]:
    kept: list[Entry] = []
    topics: set[str] = set()
    room, misfits = tokens, 0
    for entry in ranked:
        cost = count_tokens(f" {_json(entry.full_key)}: {_json(_value(entry, now))},")
        cost += 0 if entry.topic in topics else count_tokens(f" {_json(entry.topic)}:")
        if cost <= room:
            kept.append(entry)
            topics.add(entry.topic)
            room -= cost
        elif (misfits := misfits + 1) == MISFITS:
            break
    return kept


def _is_crowded(kept: Sequence[Entry], ranked: Sequence[Entry]) -> bool:
    return len(ranked) > CROWDED_FROM * len(kept)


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


def _priority(entry: Entry, topic_size: int, now: datetime | None) -> tuple[object, ...]:
    """A small topic, such as a diet, is a basic fact of a life. A large one is a collection of details."""
    return _tier(entry, now), entry.importance, -topic_size, entry.said_at, entry.id, _place(entry)


def _place(entry: Entry) -> tuple[str, str]:
    return entry.topic, entry.full_key


def _value(entry: Entry, now: datetime | None) -> str:
    value = entry.value or ""
    if now and entry.topic != INSTRUCTIONS and not _DAY.search(value):
        said = entry.said_at.astimezone(now.tzinfo).date()
        if said < now.date():
            value += f" ({said})"
    unnamed = entry.about and not has_name(f"{entry.key} {value}", entry.about)
    return f"{entry.about}: {value}" if unnamed else value


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
