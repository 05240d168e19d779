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
        """Whether no bot is running. On a data folder none can start until this ends."""

    def term(self, wake: Wake) -> AbstractAsyncContextManager[asyncio.Future[None]]:
        """A time in which this bot may work. The future is done when the others have given it up for dead."""

    def turn(self, lane: str) -> AbstractAsyncContextManager[bool]:
        """Whether the lane is this bot's to serve. It then stays so until this ends, or the term does."""

    async def announce(self, lane: str) -> None:
        """Wakes the lane in every bot."""


class NoPeers:
    count = 1

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._wake: Wake | None = None

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[bool]:
        with running_alone(self._folder) as alone:
            yield alone

    def term(self, wake: Wake) -> AbstractAsyncContextManager[asyncio.Future[None]]:
        self._wake = wake
        return nullcontext(asyncio.Future())

    def turn(self, lane: str) -> AbstractAsyncContextManager[bool]:
        return nullcontext(True)

    async def announce(self, lane: str) -> None:
        if self._wake:
            self._wake(lane)
