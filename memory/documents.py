"""The archive. A document is stored as a conversation whose turns are its pages, so it is found and erased like any."""

from dataclasses import dataclass
from datetime import datetime

from memory.db.store import Store
from memory.erasure.delete import Erasure, erase
from memory.records import DOCUMENTS_THREAD, Conversation, Kind, Role, State, Turn
from memory.sheet import Sheet


@dataclass(frozen=True, slots=True)
class Page:
    text: str
    place: str | None = None  # how to cite it within the document: "p. 3", a heading, "rows 2-40"
    sheet: Sheet | None = None  # the typed rows of a table that the text shows


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    title: str
    origin: str  # the same for the same content, so that storing it twice stores it once
    pages: tuple[Page, ...]
    source: str | None = None


def page_origin(document: str, number: int) -> str:
    return f"{document}#{number}"


class Documents:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def add(self, document: Document, at: datetime, *, sender: str | None = None) -> Conversation:
        """Stores the document, unless its origin is known. A page's speaker is its citation."""
        async with self._store.transaction():
            if known := await self._store.conversations.by_origin(document.origin):
                return known
            stored = await self._store.conversations.add(
                Conversation(
                    thread=DOCUMENTS_THREAD, title=document.title, origin=document.origin, source=document.source
                )
            )
            pages = [
                Turn(
                    role=Role.USER,
                    kind=Kind.DOCUMENT,
                    state=State.DONE,
                    speaker=f"{document.title}, {page.place}" if page.place else document.title,
                    sender=sender,
                    origin=page_origin(document.origin, number),
                    text=page.text,
                    sheet=page.sheet,
                    at=at,
                )
                for number, page in enumerate(document.pages)
                if page.text.strip()
            ]
            await self._store.turns.append(stored.id, pages)
        return stored

    async def all(self) -> list[Conversation]:
        return await self._store.conversations.in_thread(DOCUMENTS_THREAD)

    async def any_sent(self) -> bool:
        """Whether the memory holds a document or a photo."""
        return await self._store.turns.any_has_files() or bool(await self.all())

    async def pages(self, document: Conversation, limit: int) -> list[Turn]:
        return await self._store.turns.between(document.id, 0, limit=limit)

    async def has(self, document: Document) -> bool:
        return bool(await self._store.conversations.by_origin(document.origin))

    async def drop(self, *documents: Conversation) -> None:
        """Deletes them. `Memory.scrub` then clears the disk."""
        await erase(self._store, Erasure(conversations=documents))
