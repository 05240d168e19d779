"""One SQLite file, through aiosqlite. A connection has a thread of its own, so `Memories` bounds how many are open."""

import asyncio
import shutil
import sqlite3
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    closing,
    contextmanager,
    nullcontext,
)
from functools import cache
from pathlib import Path
from typing import Self

import aiosqlite

from memory.db.database import BUSY_SECONDS, Database, Parameters, Row, latest_version, statements_after
from memory.errors import DamagedError, StorageError

# A cache takes only the pages that are read. A recall in a long history reads several megabytes of them.
PRAGMAS = "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA cache_size = -16000"
STATEMENTS = 24  # that a connection keeps compiled. Python's 128 took 47 MB more while 100 people were answered
SMALLEST_BYTES = 512  # one page. SQLite takes a file that was cut to nothing for a new database

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_CURES = {
    sqlite3.SQLITE_FULL: "Free some disk space.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space.",
    sqlite3.SQLITE_BUSY: "Another process is holding it; try again.",
    sqlite3.SQLITE_CANTOPEN: "Check the folder's owner and permissions.",
    sqlite3.SQLITE_READONLY: "Check the folder's owner and permissions.",
}


class SqliteDatabase(Database):
    def __init__(self, path: Path, scope: Parameters) -> None:
        super().__init__(scope)
        self.path = path
        self._memory_id = str(scope["memory"]) if "memory" in scope else None
        self._inode: int | None = None
        self._connection = _connection_to(path)

    @classmethod
    async def open(cls, path: Path, migrations: Path, **scope: object) -> Self:
        database = cls(path, scope)
        with database._explained():
            await database._connection
        database._connection.row_factory = sqlite3.Row
        try:
            await database._prepare(migrations)
            database._inode = _inode(path)
        except BaseException:
            await database.close()
            raise
        return database

    @property
    def is_replaced(self) -> bool:
        return self._inode is not None and self._inode != _inode(self.path)

    async def many(self, sql: str, /, rows: Iterable[Parameters]) -> None:
        if scoped := [{**row, **self._scope} for row in rows]:
            async with self.transaction():
                await self._connection.executemany(sql, scoped)

    async def batches(self, sql: str, size: int, /) -> AsyncGenerator[Sequence[Row]]:
        with self._explained():
            async with self._turn(), self._connection.execute(sql, self._scope) as cursor:
                while rows := list(await cursor.fetchmany(size)):
                    yield rows

    async def tables(self) -> list[str]:
        """In the order created."""
        rows = await self.rows("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
        return [row["name"] for row in rows]

    async def check(self) -> None:
        if await self.value("PRAGMA integrity_check(1)") != "ok":
            raise _damaged(self.path, "it fails its check", self._memory_id)

    async def scrub(self) -> None:
        """Leaves no deleted text in the file or its write-ahead log. `secure_delete` alone misses some."""
        pages = await self.value("PRAGMA page_count") - await self.value("PRAGMA freelist_count")
        try:
            # A rewrite that is bound to fail would fill the disk for everyone meanwhile.
            if shutil.disk_usage(self.path.parent).free < pages * await self.value("PRAGMA page_size"):
                raise StorageError(f"There is no room to rewrite {self.path}. {_CURES[sqlite3.SQLITE_FULL]}")
            await self.rows("VACUUM")
        finally:  # after a failure too: it gives the room back, and clears most of the text
            await self._when_free("PRAGMA wal_checkpoint(TRUNCATE)", expected=0)

    async def close(self) -> None:
        async with self._lock:
            await self._connection.close()

    async def _run(self, sql: str, parameters: Parameters) -> Sequence[Row]:
        with self._explained():
            async with self._turn():
                return list(await self._connection.execute_fetchall(sql, parameters))

    def _explained(self) -> AbstractContextManager[None]:
        return _explained(self.path, self._memory_id)

    @asynccontextmanager
    async def _exclusively(self) -> AsyncIterator[None]:
        if self.is_replaced:  # whatever was written would be lost
            raise StorageError(f"{self.path} was replaced meanwhile. Try again.")
        with self._explained():
            try:
                await self.rows("BEGIN IMMEDIATE")
                yield
                await self._connection.commit()
            except BaseException:
                # The thread runs its queue in order, so this follows a BEGIN that was cancelled, and precedes the
                # next task's statements even if it is cancelled itself.
                await self._connection.rollback()
                raise

    def _turn(self) -> AbstractAsyncContextManager[None]:
        """Tasks that share a connection share its transaction, so they take turns."""
        return nullcontext() if self.in_transaction else self._lock

    async def _when_free(self, pragma: str, expected: object) -> None:
        """Repeats a pragma that gives up at once when another process is busy with the file."""
        for _ in range(BUSY_SECONDS * 10):
            try:
                if await self.value(pragma) == expected:
                    return
            except StorageError as error:
                if _code(error.__cause__) != sqlite3.SQLITE_BUSY:
                    raise
            await asyncio.sleep(0.1)
        raise StorageError(f"{self.path} is locked. {_CURES[sqlite3.SQLITE_BUSY]}")

    async def _prepare(self, migrations: Path) -> None:
        latest = latest_version(migrations)
        version = await self.value("PRAGMA user_version")
        if version > latest:
            raise StorageError(f"{self.path} was written by a newer Mnemogram. Upgrade, or restore an older backup.")
        await self._when_free("PRAGMA journal_mode = WAL", expected="wal")
        with self._explained():
            await self._connection.executescript(PRAGMAS)
        if version == latest:
            return
        async with self.transaction():
            version = await self.value("PRAGMA user_version")  # another process may have migrated meanwhile
            for statement in statements_after(version, migrations):  # not executescript, which would commit
                await self.rows(statement)
            await self.rows(f"PRAGMA user_version = {latest}")


def _connection_to(path: Path) -> aiosqlite.Connection:
    """A connection that opens when it is awaited, and whose thread does not keep a finished program from exiting."""
    connection = aiosqlite.connect(path, timeout=BUSY_SECONDS, isolation_level=None, cached_statements=STATEMENTS)
    connection._thread.daemon = True  # aiosqlite has no option for this
    return connection


@cache
def empty_database(migrations: Path) -> bytes:
    """Return the file that the migrations make. To copy it takes a fraction of the time that they do."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        for statement in statements_after(0, migrations):
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {latest_version(migrations)}")
        return database.serialize()


def refuse_if_emptied(path: Path, memory_id: str | None = None) -> None:
    """For a database that is known to have been written."""
    if _inode(path) is None:
        raise _damaged(path, "the file is empty or missing", memory_id)


def check_file(path: Path, migrations: Path) -> None:
    """Raises `StorageError` unless this version could use the file as it is."""
    refuse_if_emptied(path)
    with _explained(path), closing(sqlite3.connect(path)) as database:
        if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise _damaged(path, "it fails its check")
        if database.execute("PRAGMA user_version").fetchone()[0] > latest_version(migrations):
            raise StorageError("It was written by a newer Mnemogram. Upgrade first.")


def copy_file(source: Path, target: Path, leave_out: Sequence[str] = ()) -> None:
    """One snapshot, with no deleted text in it, while others go on writing. `leave_out` has DELETEs for the copy."""
    refuse_if_emptied(source)
    with _explained(source):
        with closing(sqlite3.connect(source, BUSY_SECONDS)) as database:
            database.execute("VACUUM INTO ?", [str(target)])
        with closing(sqlite3.connect(target, isolation_level=None)) as copy:
            if sum(copy.execute(delete).rowcount for delete in leave_out):
                copy.execute("VACUUM")
            if copy.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise _damaged(source, "it fails its check")


def _inode(path: Path) -> int | None:
    """None if no database is there."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return found.st_ino if found.st_size >= SMALLEST_BYTES else None


def _damaged(path: Path, how: object, memory_id: str | None = None) -> DamagedError:
    return DamagedError(f"{path} is damaged: {how}. Restore it from a backup.", memory_id)


def _code(error: BaseException | None) -> int:
    """SQLite's primary result code."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


@contextmanager
def _explained(path: Path, memory_id: str | None = None) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if _code(error) in _DAMAGE:
            raise _damaged(path, error, memory_id) from error
        if cure := _CURES.get(_code(error)):
            raise StorageError(f"{path}: {error}. {cure}") from error
        raise
