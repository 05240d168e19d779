"""The names of pages. A page's other names are ordinary facts on it, so they are exported and erased like any other."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from memory.records import Entry
from memory.text.matching import stems_of

# Keys are in English, whatever the user's language.
NAME_KEYS = ("name", "full_name", "first_name")
RELATION_KEYS = ("relation", "relationship")
OTHER_NAME_KEY = "also_called"  # with a number after it
_THE_USER = ("user", "the user", "me", "self")


def is_name(entry: Entry) -> bool:
    return entry.key in (*NAME_KEYS, *RELATION_KEYS, "nickname") or entry.key.startswith(OTHER_NAME_KEY)


def names_by_page(entries: Iterable[Entry]) -> dict[str, list[str]]:
    """Each page's own name, and then what else it is called, such as "my sister"."""
    names = defaultdict[str, list[str]](list)
    for entry in entries:
        if entry.subject:
            if entry.subject not in names:
                names[entry.subject].append(entry.subject)
            if entry.value and is_name(entry):
                names[entry.subject].append(entry.value)
    return dict(names)


def page_meant(name: str | None, entries: Sequence[Entry]) -> str | None:
    """The page that a model means by this name. A name that fits no page, or several, opens a new one."""
    if not name or name.casefold() in _THE_USER:
        return None
    pages = names_by_page(entries)
    for page in pages:
        if page.casefold() == name.casefold():
            return page
    fitting = [page for page, (_own, *others) in pages.items() if any(is_same_name(name, each) for each in others)]
    return fitting[0] if len(fitting) == 1 else name


def is_same_name(one: str, other: str) -> bool:
    """As "My sister" and "sister" are."""
    return one.casefold() == other.casefold() or bool(stems_of(one) and stems_of(one) == stems_of(other))
