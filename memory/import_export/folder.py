"""Keeps a memory's documents in step with a folder."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from memory.documents import Document, Page, page_origin
from memory.erasure.tombstones import Tombstones
from memory.errors import InputError
from memory.import_export.fields import storable
from memory.import_export.history import IMPORTED, digest
from memory.import_export.notes import read_note
from memory.import_export.receipts import Receipt
from memory.import_export.source import files_under
from memory.memory import Memory
from memory.protocols import Progress

_FILE = f"{IMPORTED}file:"

Read = Callable[[Path], Awaitable[Document | None]]


@dataclass(slots=True)
class SyncReport:
    added: int = 0
    changed: int = 0
    removed: int = 0
    unchanged: int = 0
    pages: int = 0  # of those added or changed
    failed: tuple[str, ...] = ()  # why, for each file that could not be read


@dataclass(frozen=True, slots=True)
class _File:
    path: Path
    source: str
    origin: str  # changes when the file does, but not when the folder moves
    at: datetime


async def sync_folder(
    memory: Memory,
    folder: Path,
    read: Read = read_note,
    progress: Progress | None = None,
    *,
    alone: bool = False,
    receipt: Receipt | None = None,
) -> SyncReport:
    """Adds, replaces and drops documents, and indexes them. A stored file is read again only when it changes.

    `read` returns None for a file that it does not take. If it raises `InputError`, the version that is held stays.
    With `alone`, documents from any other folder go too.
    """
    root, files = await asyncio.to_thread(_scan, folder)
    held = {each.origin: each for each in await memory.documents.all() if each.origin and each.origin.startswith(_FILE)}
    current = {file.origin for file in files}
    stale = {
        each.source or origin: each
        for origin, each in held.items()
        if origin not in current and (alone or Path(each.source or "").is_relative_to(root))
    }
    report = SyncReport()
    for done, file in enumerate(files, 1):
        if known := held.get(file.origin):
            report.unchanged += 1
            if known.source != file.source:
                await memory.store.conversations.update([known.id], source=file.source)
        else:
            try:
                document = await read(file.path)
            except InputError as error:
                report.failed += (str(error),)
                stale.pop(file.source, None)
            else:
                document = document and await _without_erased(memory, document, file.origin)
                if document and any(page.text.strip() for page in document.pages):
                    old = stale.pop(file.source, None)
                    async with memory.store.transaction():
                        if old:
                            await memory.documents.drop(old)
                        report.pages += await _add(memory, document, file, receipt)
                    report.changed += bool(old)
                    report.added += not old
        if progress:
            progress(done, len(files))
    if stale:
        report.removed = len(stale)
        await memory.documents.drop(*stale.values())
    if receipt:
        await receipt.finish(memory.store)
    await memory.scrub()
    await memory.index.catch_up(progress)
    return report


async def _without_erased(memory: Memory, document: Document, origin: str) -> Document:
    """A blank page is not stored, and the others keep their numbers."""
    pages = {page_origin(origin, number): page for number, page in enumerate(document.pages)}
    erased = await Tombstones(memory.store).erased_pages({key: page.text for key, page in pages.items()})
    return replace(document, pages=tuple(Page("") if key in erased else page for key, page in pages.items()))


async def _add(memory: Memory, document: Document, file: _File, receipt: Receipt | None) -> int:
    stored = await memory.documents.add(replace(document, origin=file.origin, source=file.source), file.at)
    pages = await memory.store.turns.between(stored.id, 0)
    if receipt:
        receipt.turns.extend(page.id for page in pages)
        await receipt.save(memory.store)
    return len(pages)


def _scan(folder: Path) -> tuple[str, list[_File]]:
    root, files = folder.resolve(), []
    for path in files_under(root):
        try:
            status = path.stat()
        except FileNotFoundError:  # an editor's temporary file
            continue
        origin = _FILE + digest(path.relative_to(root), status.st_size, status.st_mtime_ns)
        files.append(_File(path, storable(str(path)), origin, datetime.fromtimestamp(status.st_mtime, UTC)))
    return storable(str(root)), files
