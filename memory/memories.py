"""Everyone's memories, and the few that are open."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from memory.db.backends import Backend, FolderBackend
from memory.db.store import Store
from memory.erasure.ancestry import Ancestry, fork
from memory.erasure.record import ErasureRecord
from memory.erasure.subject import Subject
from memory.errors import DamagedError, InputError, RewritePendingError, StorageError
from memory.index.embedder import LocalEmbedder
from memory.memory import Memory
from memory.options import Options
from memory.protocols import Clock, Embedder, system_clock
from memory.recall.question import expect
from memory.recall.recall import warm_up

# An open memory has a thread and three file descriptors. Past this many idle ones, the least recently used are closed.
# One that is in use stays open and nobody waits for room, so a task that holds two memories cannot deadlock.
MOST_IDLE = 32


@dataclass
class _Slot:
    """A memory that is open, or being opened."""

    memory: Memory | None = None
    users: int = 0  # the tasks that are inside `Memories.open` with it
    used_at: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def close(self) -> None:
        if self.memory:
            with suppress(StorageError):  # all that it writes now is a cache
                await self.memory.close()


@dataclass(frozen=True, slots=True)
class Restored:
    """What had been erased since the copy was made."""

    erased: bool  # anything
    wiped: bool  # everything


class Memories:
    """Opens the memories that are kept at a `place`: a folder, or a `postgresql://` address."""

    def __init__(
        self,
        place: Path | str | Backend,
        *,
        options: Options | None = None,
        embedder: Embedder | None = None,
        clock: Clock = system_clock,
        on_damage: Callable[[str], Awaitable[None]] | None = None,
    ) -> None:
        self.backend = backend_at(place) if isinstance(place, Path | str) else place
        self.options = options or Options()
        self.embedder = embedder or LocalEmbedder()
        self.clock = clock
        self._on_damage = on_damage
        self._slots: dict[str, _Slot] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self.close_idle()
        finally:
            self.backend.close()

    @asynccontextmanager
    async def open(self, memory_id: str) -> AsyncIterator[Memory]:
        """Opens the memory with this id, which may be any string. A new one is empty."""
        await self._drop_if_replaced(memory_id)
        slot = self._slots.setdefault(memory_id, _Slot())
        slot.users += 1
        try:
            async with slot.lock:
                slot.memory = slot.memory or await self._load(memory_id)
            yield slot.memory
        except DamagedError as error:
            if error.memory_id == memory_id and self._slots.get(memory_id) is slot:
                del self._slots[memory_id]  # its page cache could hide the damage, or a repair
                if self._on_damage:
                    await self._on_damage(memory_id)
            raise
        finally:
            slot.users -= 1
            slot.used_at = time.monotonic()
            if not slot.users and self._slots.get(memory_id) is not slot:
                await slot.close()
            while len(idle := self._idle()) > MOST_IDLE:
                await self._close(idle[0])

    async def ids(self) -> list[str]:
        return await self.backend.ids()

    async def exists(self, memory_id: str) -> bool:
        return await self.backend.exists(_named(memory_id))

    async def is_damaged(self, memory_id: str) -> bool:
        """Checks the whole memory, read anew from the disk."""
        try:
            database = await self.backend.open(_named(memory_id))
            try:
                await database.check()
            finally:
                await database.close()
        except DamagedError:
            return True
        return False

    async def erase_damaged(self, memory_id: str, *, sender: str | None = None) -> None:
        """Deletes a memory that cannot be read. One `sender`'s part can only be noted, to go when it is restored."""
        if not isinstance(self.backend, FolderBackend):
            raise InputError("Only a memory in a folder can be erased without reading it.")
        await ErasureRecord(self.backend.erasures_of(_named(memory_id))).postpone(sender)
        if not sender:
            await self.backend.replace(memory_id, None)
            await self._drop_if_replaced(memory_id)

    async def restored(self, memory_id: str) -> Restored:
        """Erases from an older copy what was erased since, and sets private mode as it last was.

        Call it once on a copy that is to take a memory's place.
        """
        await self._close(memory_id)
        store = Store(await self.backend.open(_named(memory_id)))
        try:
            await fork(store)
            before = await Ancestry.of(store)
        finally:
            await store.close()
        memory = await self._load(memory_id, is_restored=True)
        try:
            await memory.scrub()
            after = await Ancestry.of(memory.store)
        finally:
            await memory.close()
        wiped = any(sender is None for token, sender in after.wipes.items() if token not in before.wipes)
        return Restored(erased=after.epoch != before.epoch, wiped=wiped)

    async def warm_up(self) -> None:
        """Loads what the first recall would wait for."""
        await warm_up(self.embedder, self.options)

    def expect(self, text: str) -> None:
        """Says that this text is about to be recalled for, so that a local embedder can start on it."""
        expect(self.embedder, text)

    async def close_idle(self, seconds: float = 0) -> None:
        """Closes the memories that nobody has used for this long."""
        for memory_id in self._idle(seconds):
            await self._close(memory_id)

    def _idle(self, seconds: float = 0) -> list[str]:
        """The memories that nobody has used for this long, the least recently used first."""
        since = time.monotonic() - seconds
        idle = (name for name, slot in self._slots.items() if not slot.users and slot.used_at <= since)
        return sorted(idle, key=lambda name: self._slots[name].used_at)

    async def _close(self, memory_id: str) -> None:
        slot = self._slots.get(memory_id)
        if slot and not slot.users:
            del self._slots[memory_id]
            await slot.close()

    async def _drop_if_replaced(self, memory_id: str) -> None:
        """Forgets an open memory whose file was replaced. Whoever is still using the old file closes it."""
        slot = self._slots.get(memory_id)
        if slot and slot.memory and slot.memory.store.db.is_replaced:
            del self._slots[memory_id]
            if not slot.users:
                await slot.close()

    async def _load(self, memory_id: str, *, is_restored: bool = False) -> Memory:
        store = Store(await self.backend.open(_named(memory_id)))
        record = ErasureRecord(self.backend.erasures_of(memory_id)) if isinstance(self.backend, FolderBackend) else None
        memory = Memory(memory_id, store, self.embedder, self.options, self.clock, record)
        try:
            if record:
                is_new = not await store.counters.all()  # as it is after `erase_damaged`
                private = record.private_threads() if is_restored or is_new else None
                await record.apply(store, lambda sender: memory.forget(Subject(sender=sender)))
                if private is not None:
                    await _set_private_threads(memory, private)
                await record.save_private_threads(store)
            await memory.events.upgrade()
            with suppress(RewritePendingError):  # a full disk must not lock the person out
                await memory.scrub()
        except BaseException:
            await store.close()
            raise
        return memory


async def _set_private_threads(memory: Memory, threads: set[str]) -> None:
    were_private = {each.thread for each in await memory.conversations.all() if each.private}
    for thread in were_private - threads:
        await memory.conversations.end_private(thread)
    for thread in threads - were_private:
        await memory.conversations.start(thread, private=True)


def backend_at(place: Path | str) -> Backend:
    if str(place).startswith(("postgresql://", "postgres://")):
        from memory.db.postgres.database import PostgresBackend

        return PostgresBackend(str(place))
    return FolderBackend(Path(place))


def _named(memory_id: str) -> str:
    if not memory_id.strip():
        raise InputError("A user's name cannot be empty.")
    return memory_id
