"""Brings a history into a memory: one pass checks the whole file, and a second stores it in short transactions."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from memory.errors import InputError
from memory.import_export.folder import sync_folder
from memory.import_export.formats import chatgpt, claude, lines, mnemogram, telegram
from memory.import_export.formats.recognition import Export, Format, identify
from memory.import_export.history import ImportedTurn, Item, ReadOptions, Record, Skipped, SkipReason, digest
from memory.import_export.restoring import ExportImporter
from memory.import_export.storing import Importer, Receipt
from memory.memories import Memories
from memory.protocols import Progress

# A batch is one transaction, and the store counts its tokens on the event loop.
_BATCH_ITEMS = 500
_BATCH_CHARACTERS = 100_000

AskWho = Callable[[Sequence[str]], Awaitable[str | None]]


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportReport:
    format: Format
    turns: int = 0  # for notes, their sections
    conversations: int = 0  # those that gained a turn; for notes, those added or changed
    entries: int = 0
    removed: int = 0  # notes that have left the folder
    skipped: Mapping[SkipReason, int] = field(default_factory=dict)
    faults: tuple[str, ...] = ()  # why each file that was not read was skipped
    memories: tuple[str, ...] = ()
    import_id: int | None = None  # None if nothing was new, or several memories gained something
    me: str | None = None  # in a Telegram export, the name of the sender who was taken for the user
    first_text: str = field(default="", compare=False, repr=False)  # of the first turn, in which a misread shows


@dataclass(frozen=True, slots=True)
class _Reader:
    items: Callable[[], Iterator[Item]]
    user: str | None
    me: str | None = None
    importer: type[Importer] = Importer


async def import_file(
    path: Path,
    memories: Memories,
    *,
    user: str | None,
    me: str | None = None,
    ask_who: AskWho | None = None,
    progress: Progress | None = None,
    index: bool = True,
    scratch: Path | None = None,
) -> ImportReport:
    """Stores and indexes an export or a folder of notes, with no call to a language model.

    `user` overrides the file's own. `me` is the user's name or id in a Telegram export; if it is not given and the
    file does not say, `ask_who` chooses among the senders' names. `progress` starts again from zero when storing
    gives way to indexing. Without `index`, an export's indexing is left to the caller. A zip inside a zip is
    copied to `scratch`, or else to the system's temporary folder.
    """
    with ExitStack() as stack:
        export = await asyncio.to_thread(identify, path, stack, scratch)
        if export.format is Format.NOTES:
            return await _import_notes(path, memories, _required(user), progress)
        options = ReadOptions(now=memories.clock(), user=user)
        report = await _store(export, await _reader(export, options, me, ask_who), memories, progress)
    for memory_id in report.memories if index else ():
        async with memories.open(memory_id) as memory:
            await memory.index.catch_up(progress)
    return report


async def _reader(export: Export, options: ReadOptions, me: str | None, ask_who: AskWho | None) -> _Reader:
    user = options.user
    match export.format:
        case Format.MNEMOGRAM:
            held = await asyncio.to_thread(mnemogram.header, export.sources)
            items = partial(mnemogram.read, export.sources[0], held)
            return _Reader(items, _required(user or held.user), importer=ExportImporter)
        case Format.TELEGRAM:
            user = _required(user)
            outline = await asyncio.to_thread(telegram.outline, export.sources)
            sender = outline.find(me) if me else outline.owner(user)
            if not sender and ask_who and outline.names and (me := await ask_who(list(outline.people()))):
                sender = outline.find(me)
            return _Reader(partial(telegram.read, outline, sender), user, outline.names.get(sender or ""))
        case Format.LINES:
            return _Reader(partial(lines.read, export.sources, options), None)
        case _:
            read = chatgpt.read if export.format is Format.CHATGPT else claude.read
            return _Reader(partial(read, export.sources, options), _required(user))


async def _store(export: Export, reader: _Reader, memories: Memories, progress: Progress | None) -> ImportReport:
    total = sum([len(batch) async for batch in _batches(reader.items())])
    fingerprint = digest(export.format, total, [source.size for source in export.sources])
    importers: dict[str, Importer] = {}
    skipped, done = Counter[SkipReason](), 0
    opening = ""
    async for batch in _batches(reader.items()):
        by_user: defaultdict[str, list[Record]] = defaultdict(list)
        opening = opening or next((item.turn.text for item in batch if isinstance(item, ImportedTurn)), "")
        for item in batch:
            if isinstance(item, Skipped):
                skipped[item.cause] += item.count
            else:
                by_user[_required(reader.user or (item.user if isinstance(item, ImportedTurn) else None))].append(item)
        for user, records in by_user.items():
            async with memories.open(user) as memory:
                if user not in importers:
                    importers[user] = reader.importer(fingerprint)
                    await importers[user].begin(memory)
                await importers[user].store(memory, records)
        done += len(batch)
        if progress:
            progress(done, total)
    if not importers and (skipped[SkipReason.BROKEN_CONVERSATION] or skipped[SkipReason.BROKEN_MESSAGE]):
        raise InputError(
            f"This looks like a {export.format}, but none of it can be read. Import it as it came, unedited."
        )
    for user, importer in importers.items():
        async with memories.open(user) as memory:
            await importer.finish(memory)
        skipped += importer.skipped
    ids = [importer.receipt.id for importer in importers.values()]
    only_id = ids[0] if len(ids) == 1 else None
    return ImportReport(
        format=export.format,
        turns=sum(importer.turns for importer in importers.values()),
        conversations=sum(len(importer.conversations) for importer in importers.values()),
        entries=sum(importer.entries for importer in importers.values()),
        skipped=dict(+skipped),
        memories=tuple(importers),
        import_id=only_id or None,
        me=reader.me,
        faults=export.left_out,
        first_text=opening,
    )


async def _batches(items: Iterator[Item]) -> AsyncIterator[list[Item]]:
    """Parsed in a worker thread. It comes back after each batch, so that the import can be cancelled."""

    def take() -> list[Item]:
        batch, characters = [], 0
        for item in items:
            batch.append(item)
            characters += len(item.turn.text) if isinstance(item, ImportedTurn) else 0
            if len(batch) == _BATCH_ITEMS or characters > _BATCH_CHARACTERS:
                break
        return batch

    while batch := await asyncio.to_thread(take):
        yield batch


async def _import_notes(folder: Path, memories: Memories, user: str, progress: Progress | None) -> ImportReport:
    async with memories.open(user) as memory:
        receipt = Receipt(unfinished=digest(await asyncio.to_thread(folder.resolve)))
        receipt = await receipt.resumed(memory.store)
        synced = await sync_folder(memory, folder, progress=progress, receipt=receipt)
    skipped = Counter({SkipReason.KNOWN: synced.unchanged, SkipReason.BROKEN_FILE: len(synced.failed)})
    return ImportReport(
        format=Format.NOTES,
        turns=synced.pages,
        conversations=synced.added + synced.changed,
        removed=synced.removed,
        skipped=dict(+skipped),
        faults=synced.failed,
        memories=(user,),
        import_id=receipt.id or None,
    )


def _required(user: str | None) -> str:
    if not user:
        raise InputError("This does not say whose memory it belongs in. Name the user with --user.")
    return user
