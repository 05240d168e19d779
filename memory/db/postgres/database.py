"""Databases on a PostgreSQL server: one schema, or one memory's share of it."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from graphlib import TopologicalSorter

import asyncpg

from memory.db.backends import MIGRATIONS
from memory.db.database import BUSY_SECONDS, Database, Parameters, Row, only_reads
from memory.db.postgres import dialect, locks
from memory.db.postgres.server import CONNECT_SECONDS, Server, explained
from memory.errors import InputError, ServerUnavailableError, StorageError

CONNECTIONS = 10


class PostgresDatabase(Database):
    def __init__(self, server: Server, pool: asyncpg.Pool, name: str, **scope: object) -> None:
        """Transactions of one `name` run one at a time."""
        super().__init__(scope)
        self._server = server
        self._pool = pool
        self._key = locks.number(name)
        self._connection: asyncpg.Connection  # of the open transaction

    async def many(self, sql: str, /, rows: Iterable[Parameters]) -> None:
        if scoped := [{**row, **self._scope} for row in rows]:
            async with self.transaction():
                with explained():
                    await self._connection.executemany(*dialect.for_many(sql, scoped))

    async def batches(self, sql: str, size: int, /) -> AsyncGenerator[Sequence[Row]]:
        async with self.transaction():
            with explained():
                cursor = await self._connection.cursor(*dialect.bound(sql, self._scope))
                while rows := await cursor.fetch(size):
                    yield rows

    async def tables(self) -> list[str]:
        rows = await self.rows(
            """SELECT relname, array(SELECT confrelid::regclass::text FROM pg_constraint
                                     WHERE conrelid = pg_class.oid AND contype = 'f')
               FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'"""
        )
        return list(TopologicalSorter({row[0]: row[1] for row in rows}).static_order())

    async def check(self) -> None:
        await self.rows("SELECT 1")  # the server checks its own files

    async def scrub(self) -> None:
        """The tables are everyone's, so dead rows are left to the server's vacuum."""

    async def close(self) -> None:
        """The pool is the server's."""

    async def _run(self, sql: str, parameters: Parameters) -> Sequence[Row]:
        statement = dialect.bound(sql, parameters)
        rows: Sequence[Row]
        if only_reads(sql) and not self.in_transaction:
            async with self._borrowed() as connection:
                with explained():
                    rows = await connection.fetch(*statement)
        else:
            async with self.transaction():
                with explained():
                    rows = await self._connection.fetch(*statement)
        return rows

    @asynccontextmanager
    async def _exclusively(self) -> AsyncIterator[None]:
        """A replica's term is checked in the same message as the commit, so no pause can come between the two."""
        term = self._server.term
        first, last = ([locks.mark_writer(term)], [locks.require_term(term)]) if term else ([], [])
        async with self._borrowed() as self._connection:
            try:
                await _run_together(self._connection, "BEGIN", *first, locks.wait_for(locks.Kind.SCOPE, self._key))
                yield
                await _run_together(self._connection, *last, "COMMIT")
            except BaseException:
                with suppress(StorageError), explained():  # the server rolls back for a connection that is lost
                    await self._connection.execute("ROLLBACK", timeout=CONNECT_SECONDS)
                raise

    @asynccontextmanager
    async def _borrowed(self) -> AsyncIterator[asyncpg.Connection]:
        with explained():
            connection = await self._pool.acquire(timeout=BUSY_SECONDS)
        try:
            yield connection
        finally:
            with suppress(StorageError), explained():  # the pool drops a connection that does not answer
                await self._pool.release(connection, timeout=CONNECT_SECONDS)


async def _run_together(connection: asyncpg.Connection, *statements: str) -> None:
    try:
        with explained():
            await connection.execute("; ".join(statements))
    except asyncpg.DivisionByZeroError:
        raise ServerUnavailableError("This replica was out of touch, and another has taken over its work.") from None


class PostgresBackend:
    """All memories share the tables. Every key starts with the memory's id, so a query walks no one else's rows."""

    def __init__(self, url: str) -> None:
        self.server = Server(url)

    async def open(self, memory_id: str) -> Database:
        if "\0" in memory_id:  # it would be stored as another's name
            raise InputError("In PostgreSQL a user's name cannot hold a NUL character.")
        database = await self._database(memory_id)
        if not await self.exists(memory_id):
            await database.rows("INSERT INTO mnemogram.memories VALUES (:memory) ON CONFLICT DO NOTHING")
        return database

    async def ids(self) -> list[str]:
        return [row[0] for row in await (await self._database("")).rows("SELECT id FROM mnemogram.memories ORDER BY 1")]

    async def exists(self, memory_id: str) -> bool:
        database = await self._database(memory_id)
        return bool(await database.value("SELECT 1 FROM mnemogram.memories WHERE id = :memory"))

    async def pool(self) -> asyncpg.Pool:
        return await self.server.pool("memory", MIGRATIONS, CONNECTIONS)

    def close(self) -> None:
        self.server.close()

    async def _database(self, memory_id: str) -> Database:
        return PostgresDatabase(self.server, await self.pool(), f"memory {memory_id}", memory=memory_id)
