"""Connections to the server, and its schemas."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import asyncpg

from memory.db.database import BUSY_SECONDS, latest_version, statements_after
from memory.db.postgres import dialect, locks
from memory.errors import ServerUnavailableError, StorageError

CONNECT_SECONDS = 5
OLDEST_SERVER = 14  # the first that can end a silent session
STATEMENT_SECONDS = 120  # without a limit, a server that vanished from the network is waited for for ever
_SETTINGS = {
    "lock_timeout": f"{BUSY_SECONDS}s",
    "tcp_keepalives_idle": "10",  # so that the locks of a machine that lost its power are soon freed
    "tcp_keepalives_interval": "3",
    "tcp_keepalives_count": "3",
    # Every query is a short walk along an index, whatever the statistics of a young table suggest.
    "enable_seqscan": "off",
    "jit": "off",
}
_OWN_TABLES = """
    CREATE SCHEMA mnemogram;
    CREATE TABLE mnemogram.versions (name TEXT PRIMARY KEY, version INTEGER NOT NULL);
    CREATE TABLE mnemogram.memories (id TEXT COLLATE "C" PRIMARY KEY)"""
# By SQLSTATE, or by its class. Any other is a bug.
_CURES = {
    "08": "Check that the server is running, and the host and port in DATABASE_URL.",
    "25006": "Point DATABASE_URL at the primary server.",
    "28": "Check the user and the password in DATABASE_URL.",
    "3D": "Create the database, or mend its name in DATABASE_URL.",
    "40": "Try again.",
    "42501": "Make the user in DATABASE_URL the database's owner.",
    "53": "Check the server's disk, memory and max_connections.",
    "54": "A name or a key is too long for it.",
    "55": "Another process is holding it; try again.",
    "57": "The server is starting or stopping; try again.",
    "58": "Check the server's disk.",
    "XX": "See the server's log.",
}
_ABOUT_THE_DATA = ("54", "XX")


class Server:
    """Opens nothing until it is used."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._pools: dict[str, asyncpg.Pool] = {}
        self._opening = asyncio.Lock()
        self.term: int | None = None  # a replica's: its writes count only while it holds the lock of this number

    async def pool(self, name: str, migrations: Path, size: int) -> asyncpg.Pool:
        """Each schema has its own, so that a transaction in one never waits for a connection to another."""
        async with self._opening:
            if name not in self._pools:
                if not self._pools:
                    await self._require_sessions()
                schema = f"mnemogram_{name}"
                vector_schema = await self._migrate(schema, migrations)

                async def prepare(connection: asyncpg.Connection) -> None:
                    await _configure(connection, search_path=f'{schema}, "{vector_schema}"')
                    await _set_codecs(connection, vector_schema)

                self._pools[name] = await asyncpg.create_pool(
                    min_size=0, max_size=size, init=prepare, reset=_leave_as_is, **self._options()
                )
            return self._pools[name]

    async def connect(self, **settings: str) -> asyncpg.Connection:
        connection = await self._open()
        try:
            with explained():
                await _configure(connection, **settings)
        except BaseException:
            connection.terminate()
            raise
        return connection

    async def _open(self, **options: object) -> asyncpg.Connection:
        with explained():
            try:
                return await asyncpg.connect(**self._options(), **options)
            except ValueError:  # its message may quote the password
                raise StorageError(
                    "DATABASE_URL: write it as postgresql://user:password@host:5432/database, "
                    "with any / ? # @ or : in the password percent-encoded."
                ) from None

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].terminate()

    def _options(self) -> dict[str, Any]:
        timeouts = {"timeout": CONNECT_SECONDS, "command_timeout": STATEMENT_SECONDS}
        return {"dsn": self._url, "server_settings": {"application_name": "mnemogram"}, **timeouts}

    async def _require_sessions(self) -> None:
        """Refuse a pooler that shares server sessions among its clients. Locks and settings would pass to others.

        Such a pooler either gives the second client the session that the first has just used, or gives the first
        another one next time.
        """
        ask = "SELECT pg_backend_pid()"
        with ExitStack() as stack:
            first = await self._open(statement_cache_size=0)
            stack.callback(first.terminate)
            second = await self._open(statement_cache_size=0)
            stack.callback(second.terminate)
            with explained():
                async with first.transaction():
                    before = await first.fetchval(ask)
                async with second.transaction():
                    is_own = await second.fetchval(ask) != before
                    if is_own:
                        async with first.transaction():
                            is_own = await first.fetchval(ask) == before
        if not is_own:
            raise StorageError(
                "DATABASE_URL leads to a pooler in transaction mode, where locks and notifications do not work. "
                "Connect directly, or set its pool_mode to session."
            )

    async def _migrate(self, schema: str, migrations: Path) -> str:
        """In one transaction under a lock, so that replicas can start together. Returns pgvector's schema."""
        connection = await self.connect(lock_timeout="0", idle_in_transaction_session_timeout=f"{BUSY_SECONDS}s")
        latest = latest_version(migrations)
        try:
            if connection.get_server_version().major < OLDEST_SERVER:
                raise StorageError(f"The PostgreSQL server is too old. Upgrade it to {OLDEST_SERVER} or later.")
            with explained():
                await connection.execute(f"BEGIN; {locks.wait_for(locks.Kind.MIGRATION, 0)}")
                vector_schema = await _vector_schema(connection)
                if not await connection.fetchval("SELECT to_regnamespace('mnemogram')::text"):
                    await connection.execute(_OWN_TABLES)
                version = await connection.fetchval("SELECT version FROM mnemogram.versions WHERE name = $1", schema)
                if (version or 0) > latest:
                    raise StorageError("The database was written by a newer Mnemogram. Upgrade this one.")
                if version != latest:
                    script = [
                        f"CREATE SCHEMA IF NOT EXISTS {schema}",
                        f'SET LOCAL search_path = {schema}, "{vector_schema}"',
                        *map(dialect.definition, statements_after(version or 0, migrations)),
                        f"DELETE FROM mnemogram.versions WHERE name = '{schema}'",
                        f"INSERT INTO mnemogram.versions VALUES ('{schema}', {latest})",
                    ]
                    await connection.execute(";\n".join(script))
                await connection.execute("COMMIT")
                return vector_schema
        finally:
            connection.terminate()


@contextmanager
def explained() -> Iterator[None]:
    """The server's own words are left out: they can quote a value, and so what someone said."""
    try:
        yield
    except (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError, asyncpg.PostgresError) as error:
        state = getattr(error, "sqlstate", "08")
        if cure := _CURES.get(state) or _CURES.get(state[:2]):
            kind = StorageError if state[:2] in _ABOUT_THE_DATA else ServerUnavailableError
            raise kind(f"PostgreSQL cannot be used ({type(error).__name__}). {cure}") from None
        raise


async def _configure(connection: asyncpg.Connection, **settings: str) -> None:
    """Apply the session's settings. They are not sent as start-up parameters, which PgBouncer would refuse."""
    values = _SETTINGS | settings
    sql = "SELECT set_config(name, value, FALSE) FROM unnest($1::text[], $2::text[]) AS settings (name, value)"
    await connection.execute(sql, list(values), list(values.values()))


async def _vector_schema(connection: asyncpg.Connection) -> str:
    try:
        await connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except (asyncpg.FeatureNotSupportedError, asyncpg.UndefinedFileError, asyncpg.InsufficientPrivilegeError):
        schema = None
    else:
        schema = await connection.fetchval(
            "SELECT nspname FROM pg_type JOIN pg_namespace n ON n.oid = typnamespace WHERE typname = 'halfvec'"
        )
    if not schema:
        raise StorageError(
            "PostgreSQL lacks the extension pgvector, 0.7 or later. Install it on the server, "
            "and run `CREATE EXTENSION vector` in this database as a superuser."
        )
    return str(schema)


async def _set_codecs(connection: asyncpg.Connection, vector_schema: str) -> None:
    """Vectors are bytes, and 0 and 1 do as booleans, as in SQLite."""
    await connection.set_type_codec(
        "halfvec", schema=vector_schema, encoder=dialect.to_halfvec, decoder=dialect.from_halfvec, format="binary"
    )
    await connection.set_type_codec(
        "bool", schema="pg_catalog", encoder=lambda flag: bytes([flag]), decoder=any, format="binary"
    )


async def _leave_as_is(_connection: asyncpg.Connection) -> None:
    """asyncpg still rolls back an open transaction. Nothing else needs resetting, and it would cost a round trip."""
