"""Bots that share a PostgreSQL server.

Each keeps one session open, which holds its locks and hears of new messages. The server ends a session that dies or
falls silent. That frees its users' queues for the others, and makes every later commit under that lease fail.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from bot.storage.peers import Wake
from memory import StorageError
from memory.db.postgres import locks
from memory.db.postgres.locks import Kind
from memory.db.postgres.server import Server, explained

if TYPE_CHECKING:
    import asyncpg

BEAT_SECONDS = 2
SILENCE_SECONDS = 10  # well under a job's lease, so that a replica can no longer write when its jobs are taken over
CHANNEL = "mnemogram"

_ALIVE = f"SELECT objid FROM ({locks.held(Kind.TERM)} AND mode = 'ExclusiveLock') AS alive"
# A replica that froze inside a transaction would keep its locks, and hold up the rest.
_END_ORPHANS = f"SELECT pg_terminate_backend(pid) FROM ({locks.held(Kind.WRITER)}) AS w WHERE objid NOT IN ({_ALIVE})"


class Replicas:
    def __init__(self, server: Server) -> None:
        self.count = 1
        self._server = server
        self._session: asyncpg.Connection | None = None
        self._session_lock = asyncio.Lock()

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[bool]:
        connection, key = await self._server.connect(), f"{Kind.PRESENCE}, 0"
        try:
            first = await _count(connection, f"SELECT WHERE pg_try_advisory_lock({key})")
            await _count(connection, f"SELECT pg_advisory_lock_shared({key})")
            if first:
                await _count(connection, f"SELECT pg_advisory_unlock({key})")
            yield bool(first) and not await _count(connection, _ALIVE)  # only leases outlive a restart of the server
        finally:
            connection.terminate()

    @asynccontextmanager
    async def hold_lease(self, wake: Wake) -> AsyncIterator[asyncio.Future[None]]:
        session = await self._server.connect(idle_session_timeout=f"{SILENCE_SECONDS}s")
        number = 1 + secrets.randbelow(2**31 - 1)
        heartbeat = None
        try:
            with explained():
                await session.add_listener(CHANNEL, lambda *notice: wake(bytes.fromhex(notice[-1]).decode()))
            await _count(session, f"SELECT pg_advisory_lock({Kind.TERM}, {number})")
            self._session, self._server.term = session, number
            heartbeat = asyncio.create_task(self._send_heartbeats())
            yield heartbeat
        finally:
            session.terminate()
            if heartbeat:
                heartbeat.cancel()

    @asynccontextmanager
    async def lock_lane(self, lane: str) -> AsyncIterator[bool]:
        key = f"{Kind.LANE}, {locks.number(lane)}"
        ours = bool(await self._count_in_session(f"SELECT WHERE pg_try_advisory_lock({key})"))
        try:
            yield ours
        finally:
            if ours:
                with suppress(StorageError):  # the lock went with the session
                    await self._count_in_session(f"SELECT pg_advisory_unlock({key})")

    async def announce(self, lane: str) -> None:
        """Notify all replicas, this one included, so that the least busy one answers the user."""
        with suppress(StorageError):  # the lanes also look for themselves
            await self._count_in_session(f"SELECT pg_notify('{CHANNEL}', '{lane.encode().hex()}')")

    async def _send_heartbeats(self) -> None:
        """Keep the session alive and count the replicas. Returns when the session is lost."""
        with suppress(StorageError):
            while True:
                self.count = await self._count_in_session(f"{_END_ORPHANS}; {_ALIVE}")
                await asyncio.sleep(BEAT_SECONDS)

    async def _count_in_session(self, sql: str) -> int:
        async with self._session_lock:
            if not (session := self._session):
                raise StorageError("This replica has not joined the others yet.")
            try:
                return await _count(session, sql)
            except StorageError:
                session.terminate()  # nobody knows now which locks it holds
                raise


async def _count(session: "asyncpg.Connection", sql: str) -> int:
    """Run the queries, and count the rows of the last.

    They go as one message, because the server does not time a silence between the parts of a prepared statement.
    """
    with explained():
        status = await session.execute(sql, timeout=SILENCE_SECONDS)
    return int(status.removeprefix("SELECT "))
