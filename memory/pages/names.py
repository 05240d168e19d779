"""The names of pages. A page's other names are ordinary facts on it, so they are exported and erased like any other."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from memory.records import Entry
from memory.text.matching import Wording, Words, stems_of, wording

# Keys are in English, whatever the user's language.
NAME_KEYS = ("name", "full_name", "first_name")
RELATION_KEYS = ("relation", "relationship")
OTHER_NAME_KEY = "also_called"  # with a number after it
MOST_NAMESAKES = 3  # a word that fits more pages, such as "friend", names none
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


def pages_named(text: str, entries: Iterable[Entry], pages: Iterable[str] = ()) -> list[str]:
    """The pages that a text names, in any inflection or alphabet. `pages` are those that may have no entries.

    "Anna" names every Anna, and "Anna Weber" only the one.
    """
    said, names = wording(text), {page: [page] for page in pages} | names_by_page(entries)
    found = {page: words for page in names if (words := _words_said(names[page], said, text))}
    closest = {page: words for page, words in found.items() if not any(words < other for other in found.values())}
    namesakes = Counter(closest.values())
    return [page for page, words in closest.items() if namesakes[words] <= MOST_NAMESAKES]


def _words_said(names: Sequence[str], said: Wording, text: str) -> frozenset[str]:
    """The words of a page's names that were said, if a whole name or the first word of its own is among them."""
    own = names[0]
    words = frozenset(word for name in names for word in said.among(wording(name).words))
    for name in (own.split()[0], *names):
        if (whole := wording(name).words) and whole <= words:
            return words
    # A name may be a common word in some language, as Will and Mia are, and so have no stem.
    first = own.split()[0]
    is_written = not wording(first).words and first in text and Words(first).as_written(text)
    return words | {first} if is_written and not first.islower() else frozenset()


def is_same_name(one: str, other: str) -> bool:
    """Whether two names differ only in case, inflection or filler words, as "My sister" and "sister" do."""
    return one.casefold() == other.casefold() or bool(stems_of(one) and stems_of(one) == stems_of(other))
