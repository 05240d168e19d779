"""`Memory.pages`: the people, pets and projects, to read, rename, merge and split."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memory.db.store import Store
from memory.errors import InputError
from memory.index.index import Index
from memory.pages.names import NAME_KEYS, OTHER_NAME_KEY, RELATION_KEYS, is_same_name, names_by_page
from memory.protocols import Clock
from memory.records import NAME_CHARS, Author, Entry, Event, Mention, Place
from memory.text.matching import matcher, wording

NAMES_TOPIC = "identity"


@dataclass(frozen=True, slots=True, kw_only=True)
class SubjectPage:
    """All on one subject, as its owner sees it: muted and sensitive statements too."""

    name: str
    other_names: tuple[str, ...] = ()
    entries: tuple[Entry, ...] = ()  # the current ones
    events: tuple[Event, ...] = ()  # oldest first

    @property
    def is_project(self) -> bool:
        """Whether it is about a project, and not a person or a pet."""
        return any(entry.topic.startswith("project") for entry in self.entries)


class Pages:
    def __init__(self, store: Store, index: Index, clock: Clock) -> None:
        self._store = store
        self._index = index
        self._clock = clock

    async def all(self) -> list[SubjectPage]:
        """In the order of their names."""
        return pages_of(await self._store.logbook.current(), await self._store.events.with_subject())

    async def get(self, name: str) -> SubjectPage | None:
        return next((page for page in await self.all() if page.name.casefold() == name.strip().casefold()), None)

    async def find(self, words: str) -> list[SubjectPage]:
        """The pages with these words in one of their names. Namesakes give several."""
        pages, has_words, sought = await self.all(), matcher(words), wording(words)
        if found := [page for page in pages if any(map(has_words, (page.name, *page.other_names)))]:
            return found
        # A name alone does not tell its language, so its inflected form may have got another stem.
        return [page for page in pages if wording(page.name, *page.other_names).covers(sought, share=1)]

    async def rename(self, name: str, new_name: str) -> SubjectPage:
        """Give a page another name. The old one stays on it as a fact, so that it is still understood."""
        async with self._store.transaction():
            page, new_name = await self._existing(name), _checked(new_name)
            if (other := await self.get(new_name)) and other.name != page.name:
                raise InputError(f"There is a page called {other.name} already. Merge the two, or choose another name.")
            await self._move_page(page.name, new_name)
            return await self._existing(new_name)

    async def merge(self, name: str, into: str) -> SubjectPage:
        """Make two pages one. Where both have a key, the later value holds, and the other becomes its history."""
        async with self._store.transaction():
            page, target = await self._existing(name), await self._existing(into)
            await self._move_page(page.name, target.name)
            return await self._existing(target.name)

    async def split(self, statements: Sequence[Entry | Event], name: str | None) -> None:
        """Move facts, with their history, and events to a new or an existing page. None makes them the user's own."""
        async with self._store.transaction():
            if name is not None:
                page = await self.get(_checked(name))
                name = page.name if page else _checked(name)
            entries = await self._store.logbook.get(each.id for each in statements if isinstance(each, Entry))
            events = [each.id for each in statements if isinstance(each, Event)]
            await self._move({entry.place for entry in entries}, events, name)

    async def join_known(self, learned: Iterable[Entry]) -> None:
        """Make "my sister" and "Anna" one page, once a new fact gives the one's name or the other's relation."""
        for entry_id in [each.id for each in learned if each.subject and each.key in (*NAME_KEYS, *RELATION_KEYS)]:
            async with self._store.transaction():
                for entry in await self._store.logbook.get([entry_id]):  # an earlier join may have moved it
                    if entry.current:
                        await self._join(entry)

    async def _join(self, entry: Entry) -> None:
        subject, value = entry.subject or "", entry.value or ""
        others = [page for page in await self.all() if page.name != subject]
        if entry.key in RELATION_KEYS:
            for page in others:
                is_nameless = not any(each.key in NAME_KEYS for each in page.entries)
                if is_nameless and is_same_name(page.name, value):
                    await self._move_page(page.name, subject, Author.CONSOLIDATION)
        elif len(value) <= NAME_CHARS and not matcher(value)(subject):
            # Another page with that name may be a namesake's, so the user decides whether they are one.
            is_taken = any(page.name.casefold() == value.casefold() for page in others)
            await self._move_page(subject, f"{value} ({subject})" if is_taken else value, Author.CONSOLIDATION)

    async def _existing(self, name: str) -> SubjectPage:
        if page := await self.get(name):
            return page
        raise InputError(f"There is no page called {name}.")

    async def _move_page(self, name: str, new_name: str, author: Author = Author.USER) -> None:
        store = self._store
        entries = [entry for entry in await store.logbook.all() if entry.subject == name]
        events = [event for event in await store.events.with_subject() if event.subject == name]
        await self._move({entry.place for entry in entries}, [event.id for event in events], new_name)
        known = names_by_page(await store.logbook.current()).get(new_name, [new_name])
        if not any(is_same_name(name, each) for each in known):
            # The name is as guarded as the least guarded thing on its page.
            facts = [entry for entry in entries if entry.current and entry.value] or entries
            statements: list[Entry | Event] = [*facts, *events]
            muted = all(each.muted for each in statements)
            other_name = Entry(
                subject=new_name,
                topic=NAMES_TOPIC,
                key=f"{OTHER_NAME_KEY}_{await store.counters.take('other_name')}",
                value=name,
                at=self._clock(),
                said_at=self._clock(),
                author=author,
                sensitive=all(each.sensitive for each in statements),
                when_relevant=not muted and all(map(_is_withheld, statements)),
                muted=muted,
            )
            await store.logbook.append(other_name)

    async def _move(self, places: Iterable[Place], events: Sequence[int], subject: str | None) -> None:
        entries = [entry for place in places for entry in await self._store.logbook.refile(place, subject)]
        await self._store.events.update(events, subject=subject)
        await self._index.refresh(entries, events)


def pages_of(entries: Sequence[Entry], events: Iterable[Event]) -> list[SubjectPage]:
    """Group current entries and events by their subjects."""
    entries_of, events_of = defaultdict[str, list[Entry]](list), defaultdict[str, list[Event]](list)
    for entry in entries:
        if entry.subject:
            entries_of[entry.subject].append(entry)
    for event in events:
        if event.subject:
            events_of[event.subject].append(event)
    names = names_by_page(entries)
    return [
        SubjectPage(
            name=name,
            other_names=tuple(names.get(name, ())[1:]),
            entries=tuple(entries_of[name]),
            events=tuple(events_of[name]),
        )
        for name in sorted(entries_of.keys() | events_of.keys(), key=str.casefold)
    ]


def _is_withheld(statement: Entry | Event) -> bool:
    if isinstance(statement, Event):
        return statement.muted or statement.sensitive
    return statement.mention in (Mention.RELEVANT, Mention.MUTED)


def _checked(name: str) -> str:
    name = " ".join(name.replace("\0", "").split())
    if not 0 < len(name) <= NAME_CHARS:
        raise InputError(f"A page's name has 1 to {NAME_CHARS} characters.")
    return name
