"""Where memories are kept: a folder with files for each, or a PostgreSQL server."""

import asyncio
import hashlib
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from memory.db.database import Database
from memory.db.sqlite import SqliteDatabase, copy_file, empty_database, refuse_if_emptied
from memory.errors import StorageError

MIGRATIONS = Path(__file__).parent / "migrations"
DATABASE_NAME = "memory.db"
ID_NAME = "id"
_LOCK_NAME = "open.lock"
_USER_LIST = "user-list"  # a file for each memory, outside its folder, so that a deleted folder is noticed


class Backend(Protocol):
    async def open(self, memory_id: str) -> Database:
        """Creates the memory if it is new. Every query is given its id as `:memory`."""

    async def ids(self) -> list[str]: ...
    async def exists(self, memory_id: str) -> bool: ...
    def close(self) -> None: ...


class FolderBackend:
    """Each memory has files of its own, so no query can cross from one person to another."""

    def __init__(self, folder: Path, *, copy_of: Path | None = None) -> None:
        """`copy_of` is the data folder whose record of erasures holds for this one."""
        self._folder = folder
        self._users = folder / "users"
        self._user_list = folder / _USER_LIST
        self._erasures = (copy_of or folder) / "erasures"

    async def open(self, memory_id: str) -> Database:
        async with self._locked(memory_id) as folder:
            has_id = (folder / ID_NAME).exists()
            if has_id or (self._user_list / folder.name).exists():
                refuse_if_emptied(folder / DATABASE_NAME, memory_id)
            elif not any(folder.glob(f"{DATABASE_NAME}*")):
                await asyncio.to_thread(lambda: write_atomically(folder / DATABASE_NAME, empty_database(MIGRATIONS)))
            database = await SqliteDatabase.open(folder / DATABASE_NAME, MIGRATIONS, memory=memory_id)
            try:
                if not has_id:  # written last, to tell a file that was cut to nothing from one that is being made
                    await asyncio.to_thread(write_atomically, folder / ID_NAME, memory_id.encode())
                self._list(memory_id)
            except BaseException:
                await database.close()
                raise
        return database

    async def replace(self, memory_id: str, database: Path | None) -> None:
        """Moves another database into the memory's place, or none. Whoever has the old one open finds out."""
        async with self._locked(memory_id) as folder:
            if not database:
                (self._user_list / folder.name).unlink(missing_ok=True)
            # The files are removed, not written over, since other processes have them mapped.
            for path in sorted(folder.iterdir(), key=lambda path: path.name == ID_NAME):
                if path.name != _LOCK_NAME and not (database and path.name in (DATABASE_NAME, ID_NAME)):
                    path.unlink(missing_ok=True)
            if database:
                move_durably(database, folder / DATABASE_NAME)
                write_atomically(folder / ID_NAME, memory_id.encode())

    async def ids(self) -> list[str]:
        return await asyncio.to_thread(memory_ids_in, self._folder)

    async def exists(self, memory_id: str) -> bool:
        folder = self._users / folder_name(memory_id)
        return any(path.exists() for path in (folder / ID_NAME, folder / DATABASE_NAME, self._user_list / folder.name))

    def complete_user_list(self) -> None:
        """Lists the memories that this version has not opened yet, as after an upgrade or a restore."""
        listed = {path.name for path in self._user_list.glob("*")}
        for folder in self._users.glob("*"):
            if folder.name not in listed and (folder / ID_NAME).exists():
                self._list((folder / ID_NAME).read_bytes().decode() or folder.name)

    def erasures_of(self, memory_id: str) -> Path:
        return self._erasures / folder_name(memory_id)

    def close(self) -> None:
        pass

    def _list(self, memory_id: str) -> None:
        entry = self._user_list / folder_name(memory_id)
        if not entry.exists():
            with suppress(OSError):  # a full disk must not lock the person out; the next opening lists them
                self._user_list.mkdir(mode=0o700, exist_ok=True)
                entry.write_bytes(memory_id.encode())

    @asynccontextmanager
    async def _locked(self, memory_id: str) -> AsyncIterator[Path]:
        """A database that is opened while it is replaced would be paired with the other one's write-ahead log."""
        folder = self._users / folder_name(memory_id)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(folder / _LOCK_NAME, blocking=False)
            while not lock.is_locked:
                try:
                    lock.acquire()
                except Timeout:
                    await asyncio.sleep(0.01)
            try:
                yield folder
            finally:
                lock.release()
        except OSError as error:
            raise StorageError(f"Cannot write to {folder}: {error.strerror}. Check its owner and the disk.") from error


def memory_ids_in(folder: Path) -> list[str]:
    """The memories of a data folder, with those whose files are gone."""
    files = {path.name: path for path in folder.glob(f"{_USER_LIST}/*")}
    files |= {path.parent.name: path for path in folder.glob(f"users/*/{ID_NAME}")}
    return sorted(path.read_bytes().decode() or name for name, path in files.items())


def folder_name(memory_id: str) -> str:
    # Any other name could be a path, too long, or the same as another on a disk that ignores case.
    plain = re.fullmatch(r"[a-z0-9_-]{1,64}", memory_id)
    return memory_id if plain else "~" + hashlib.sha256(memory_id.encode()).hexdigest()[:32]


def copy_memory(source: Path, target: Path) -> None:
    """For a backup. What private mode may hold is left out, since it must not outlive its conversation."""
    private_turns = "DELETE FROM turns WHERE state = 'private'"
    live_locations = "DELETE FROM state WHERE name LIKE 'pending.location.%'"
    copy_file(source, target, leave_out=[private_turns, live_locations])


def write_atomically(path: Path, content: bytes) -> None:
    """A crash leaves the old file or the new, never a part. The caller keeps other writers out."""
    draft = path.with_name(f"{path.name}.draft")
    draft.write_bytes(content)
    move_durably(draft, path)


def move_durably(source: Path, target: Path) -> None:
    """Not for a database that this process has open: closing any handle of a file drops SQLite's locks on it."""
    with source.open("rb+") as file:
        os.fsync(file.fileno())
    source.replace(target)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
