"""Keeps a memory's documents in step with a folder of Markdown notes. A note has a page to a section."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

from memory.documents import Document, Page, page_origin
from memory.erasure.tombstones import Tombstones
from memory.errors import InputError
from memory.import_export.history import IMPORTED, LONGEST_TEXT, digest, origin_of, storable
from memory.import_export.source import files_under
from memory.import_export.storing import Receipt
from memory.memory import Memory
from memory.protocols import Progress
from memory.text.decoding import decode

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_LONGEST_NAME = 120  # a title and a heading stand in every citation

_FILE = f"{IMPORTED}file:"

Read = Callable[[Path], Awaitable[Document | None]]


async def read_note(path: Path) -> Document | None:
    """None if the file is not Markdown."""
    return await asyncio.to_thread(_read, path) if path.suffix.lower() in (".md", ".markdown") else None


def parse_note(name: str, text: str) -> Document:
    front_matter, body = split_front_matter(re.sub(r"\r\n?", "\n", text))
    lines, tokens = body.split("\n"), MarkdownIt().disable("inline").parse(body)
    headings = {
        token.map[0]: words.content[:_LONGEST_NAME]
        for token, words in pairwise(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    }
    title = _title(front_matter) or name
    pages, carried = [], front_matter
    for start, end in pairwise(sorted({0, *headings, len(lines)})):
        section = "\n".join(lines[start:end]).strip()
        carried = f"{carried.strip()}\n\n{section}".strip()
        if (section and (start not in headings or "\n" in section)) or end == len(lines):  # else it is only a heading
            place = headings.get(start)
            pages.append(Page(carried, place if place != title else None))
            carried = ""
    return Document(title=title, origin=origin_of(name, text), pages=tuple(pages))


def split_front_matter(text: str) -> tuple[str, str]:
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def _read(path: Path) -> Document:
    name = storable(path.name)
    try:
        if path.stat().st_size > LONGEST_TEXT:
            raise InputError(f"{name} is larger than {LONGEST_TEXT // 10**6} MB. Split it into smaller notes.")
        return parse_note(storable(path.stem), storable(decode(path.read_bytes())))
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check its owner.") from error


def _title(front_matter: str) -> str | None:
    with suppress(yaml.YAMLError, RecursionError):  # a note with faulty front matter is still a note
        fields = yaml.load(front_matter, yaml.BaseLoader)  # every value stays text
        if isinstance(fields, dict) and isinstance(title := fields.get("title"), str):
            return " ".join(storable(title).split())[:_LONGEST_NAME]
    return None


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
                    if old:
                        report.changed += 1
                    else:
                        report.added += 1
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
    """Blanks the erased pages. Those are not stored, and the others keep their numbers."""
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
