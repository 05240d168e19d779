"""How the bots that run on the same data share the work. A data folder has only one."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Protocol

from bot.storage.folder import running_alone

Wake = Callable[[str], None]


class Peers(Protocol):
    count: int  # of running bots, this one included

    def alone(self) -> AbstractAsyncContextManager[bool]:
        """Yield whether no other bot is running. On a data folder, none can start until the block ends."""

    def hold_lease(self, wake: Wake) -> AbstractAsyncContextManager[asyncio.Future[None]]:
        """Hold this replica's lease. The future is done when the lease is lost, and the others take its work over."""

    def lock_lane(self, lane: str) -> AbstractAsyncContextManager[bool]:
        """Try to lock one user's queue, and yield whether that worked. The lock ends with the block or the lease."""

    async def announce(self, lane: str) -> None:
        """Tell every bot that this user has new messages."""


class NoPeers:
    """The one bot on a data folder: every queue is its own."""

    count = 1

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._wake: Wake | None = None

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[bool]:
        with running_alone(self._folder) as alone:
            yield alone

    def hold_lease(self, wake: Wake) -> AbstractAsyncContextManager[asyncio.Future[None]]:
        self._wake = wake
        return nullcontext(asyncio.Future())

    def lock_lane(self, lane: str) -> AbstractAsyncContextManager[bool]:
        return nullcontext(True)

    async def announce(self, lane: str) -> None:
        if self._wake:
            self._wake(lane)
