"""All the owner's MCP servers: starting them, who may use each, and telling the admins of trouble."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from bot.accounts.access import Rank
from bot.chat.context import Chat
from bot.chat.services import Services
from bot.errors import SetupError
from bot.features.mcp_tools.config import ADMINS, EVERYONE, read_config
from bot.locales import _
from bot.queue.incoming import is_chat
from memory import StorageError

if TYPE_CHECKING:
    from bot.features.mcp_tools.connection import Connection

WAIT_SECONDS = 10  # after the start, for which a message waits for servers that are still connecting


class Servers:
    def __init__(self, services: Services) -> None:
        self._services = services
        path = services.settings.mcp_servers
        self._configs, self._faults = read_config(path) if path else ({}, {})
        self.names = [*self._configs, *self._faults]
        self.connections: list[Connection] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._started_at: float | None = None

    def start(self) -> None:
        """Start connecting, unless that has begun. Most commands use no tool, and so start no server."""
        if self._started_at is not None:
            return
        if self._configs:
            from bot.features.mcp_tools.connection import Connection  # the SDK is slow to load, and large

            self.connections = [Connection(name, config, self._report) for name, config in self._configs.items()]
        self._started_at = time.monotonic()
        self._tasks = [asyncio.create_task(each.run()) for each in self.connections]
        self._tasks += [asyncio.create_task(self._report(name, fault)) for name, fault in self._faults.items()]

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def usable_in(self, chat: Chat) -> list["Connection"]:
        self.start()
        if not self.connections:
            return []
        names = await _names_of(chat)
        usable = [each for each in self.connections if names & {user.lower() for user in each.config.users}]
        with suppress(TimeoutError):
            async with asyncio.timeout((self._started_at or 0) + WAIT_SECONDS - time.monotonic()):
                for connection in usable:
                    await connection.tried.wait()
        return usable

    async def tools_or_cause(self, name: str) -> list[str]:
        """Return the names of a server's tools, or raise `SetupError` with the cause of its failure."""
        if name in self._faults:
            raise SetupError(self._faults[name])
        self.start()
        connection = next(each for each in self.connections if each.name == name)
        await connection.tried.wait()
        if connection.failure:
            raise SetupError(connection.failure)
        return [tool.name for tool in connection.tools]

    async def _report(self, name: str, cause: str | None) -> None:
        with suppress(StorageError):  # the next report tries again
            await self._services.alerts.watch(
                f"mcp.{name}",
                cause is not None,
                lambda: _("The MCP server {name} is not working: {cause}.").format(name=name, cause=cause),
                lambda: _("The MCP server {name} works again.").format(name=name),
            )


@asynccontextmanager
async def open_servers(services: Services) -> AsyncIterator[Servers]:
    servers = Servers(services)
    try:
        yield servers
    finally:
        await servers.stop()


async def _names_of(chat: Chat) -> set[str]:
    """The words in a server's `users` that admit this chat. A group is admitted only by its own id."""
    if chat.in_group:
        return {chat.memory.id}
    if not is_chat(chat.memory.id):  # the owner, at the terminal
        return {ADMINS, EVERYONE}
    member = await chat.services.access.member(int(chat.memory.id))
    names = {EVERYONE, chat.memory.id}
    if member.username:
        names.add(f"@{member.username.lower()}")
    if member.rank is Rank.ADMIN:
        names.add(ADMINS)
    return names
