"""Which list and which item a name means. A list belongs to all who share the memory, whoever added an item."""

import re
from collections.abc import Iterable

from memory.profile import is_list
from memory.records import Entry
from memory.text.matching import stems_of


def is_same_topic(one: str, other: str) -> bool:
    """Models call one list both "shopping" and "shopping_list"."""
    one, other = (plain_name(topic).replace(" ", "_") for topic in (one, other))
    return one == other or (
        is_list(one) and is_list(other) and one.removesuffix("_list") == other.removesuffix("_list")
    )


def item_meant(topic: str, key: str, value: str | None, entries: Iterable[Entry]) -> Entry | None:
    """Return the item that has this key, or else the one that is the same thing under another key."""
    items = [entry for entry in entries if is_same_topic(entry.topic, topic)]
    exact = [item for item in items if plain_name(item.full_key) == plain_name(key)]
    alike = [item for item in items if _is_same_thing(item, key, value)]
    return next(iter(exact or alike), None)


def _is_same_thing(item: Entry, key: str, value: str | None) -> bool:
    """Equal values alone prove nothing: two items may both say "2 kg"."""
    if plain_name(key) in {plain_name(name) for name in (_bare_key(item), item.label, item.value) if name}:
        return True
    if not value:
        return False
    if plain_name(value) == plain_name(item.key):
        return True
    return _differ_in_endings(key, item.key) and _differ_in_endings(value, item.value or "")


def _bare_key(item: Entry) -> str:
    """Earlier releases filed a second member's item as "milk (Boris)"."""
    return item.key.removesuffix(f" ({item.about})").removesuffix(f" ({item.sender})")


def _differ_in_endings(one: str, other: str) -> bool:
    words, others = plain_name(one).split(), plain_name(other).split()
    return len(words) == len(others) and all(map(is_same_word, words, others))


def is_same_word(one: str, other: str) -> bool:
    """Whether they are one word, in whatever grammatical form."""
    return one == other or (one.isalpha() and bool(stems_of(one)) and stems_of(one) == stems_of(other))


def plain_name(name: str) -> str:
    """A topic or a key, however a model spells it."""
    return " ".join(re.split(r"[\s_()-]+", name.casefold())).strip()
