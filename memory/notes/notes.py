"""`Memory.notes`: drafts, recipes and plans.

A version is a turn in the notes thread whose speaker is the title, so it is found, exported and erased like any turn.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from uuid import uuid4

from memory.db.store import Store
from memory.errors import InputError
from memory.protocols import Clock
from memory.records import NOTES_THREAD, Kind, Role, Shown, State, Turn
from memory.text.matching import matcher, sentences

TITLE_CHARS = 80
TEXT_CHARS = 50_000
UNTITLED_CHARS = 40  # of its first words, which stand for the title of a text that `Memory.archive` stored


@dataclass(frozen=True, slots=True)
class Note:
    """A titled text as it stands."""

    latest: Turn
    versions: tuple[int, ...]  # the ids of their turns, oldest first

    @property
    def title(self) -> str:
        return title_of(self.latest)

    @property
    def text(self) -> str:
        return self.latest.text

    def is_titled(self, title: str) -> bool:
        return _folded(self.title) == _folded(title)

    def sentences_missing_from(self, text: str) -> list[str]:
        return [sentence for sentence in sentences(self.text) if sentence not in text]


def title_of(version: Turn) -> str:
    return version.speaker or " ".join(version.text.split())[:UNTITLED_CHARS].strip()


def notes_in(turns: Iterable[Turn]) -> list[Note]:
    """The notes whose versions are among these turns, the last saved first."""
    by_title = defaultdict[str | int, list[Turn]](list)
    for turn in sorted((turn for turn in turns if turn.kind is Kind.NOTE), key=lambda turn: (turn.at, turn.id)):
        by_title[_folded(turn.speaker) if turn.speaker else turn.id].append(turn)
    notes = [Note(versions[-1], tuple(each.id for each in versions)) for versions in by_title.values()]
    return sorted(notes, key=lambda note: (note.latest.at, note.latest.id), reverse=True)


async def read_notes(store: Store) -> list[Note]:
    turns = []
    for conversation in await store.conversations.in_thread(NOTES_THREAD):
        turns += await store.turns.between(conversation.id, 0)
    return notes_in(turns)


class Notes:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    async def all(self) -> list[Note]:
        """The last saved first."""
        return await read_notes(self._store)

    async def get(self, title: str) -> Note | None:
        return next((note for note in await self.all() if note.is_titled(title)), None)

    async def find(self, words: str) -> list[Note]:
        """Those with these words in their title."""
        has_words = matcher(words)
        return [note for note in await self.all() if has_words(note.title)]

    async def with_version(self, version: int) -> Note | None:
        return next((note for note in await self.all() if version in note.versions), None)

    async def save(
        self,
        title: str,
        text: str,
        *,
        drawn_from: Sequence[Turn] = (),
        sender: str | None = None,
        foreign_sources: Sequence[str] = (),
    ) -> Note:
        """Store a note, or a new version of the one with this title. No fact is drawn from it."""
        title = " ".join(title.replace("\0", "").split())
        if not 0 < len(title) <= TITLE_CHARS:
            raise InputError(f"A note's title has 1 to {TITLE_CHARS} characters.")
        if not text.strip() or len(text) > TEXT_CHARS:
            raise InputError(f"A note's text has 1 to {TEXT_CHARS:,} characters.")
        version = Turn(
            role=Role.ASSISTANT,
            kind=Kind.NOTE,
            state=State.DONE,
            speaker=title,
            text=text,
            at=self._clock(),
            sender=sender,
            shown=Shown(turns=tuple(turn.id for turn in drawn_from)),
            foreign_sources=tuple(foreign_sources),
        )
        async with self._store.transaction():
            return await self._append(version, await self.get(title))

    async def restore(self, version: int) -> Note:
        """Bring an earlier version back as the newest, so that nothing is lost."""
        async with self._store.transaction():
            if not (note := await self.with_version(version)):
                raise InputError("That version has been erased.")
            [earlier] = await self._store.turns.get([version])
            return await self._append(replace(earlier, at=self._clock()), note)

    async def _append(self, version: Turn, note: Note | None) -> Note:
        store = self._store
        if note and note.text == version.text:
            return note
        if note and not note.latest.speaker:  # an untitled text becomes the first version
            await store.turns.update(note.versions, speaker=note.title)
        if note:  # the order must survive a clock that was set back
            version = replace(version, speaker=note.title, at=max(version.at, note.latest.at))
        conversation = await store.conversations.current(NOTES_THREAD)
        [stored] = await store.turns.append(conversation.id, [replace(version, origin=uuid4().hex)])
        return Note(stored, (*(note.versions if note else ()), stored.id))


def _folded(title: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", title).casefold().split())
