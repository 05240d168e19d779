"""Keeps one MCP server connected, and its list of tools up to date. Only this module loads the SDK's client."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from bot.features.mcp_tools.config import ServerConfig

START_SECONDS = 60  # npx and uvx may first have to download the server
CALL_SECONDS = 60
CHECK_SECONDS = 30  # between looks at its tools, which also show that it is alive
STABLE_SECONDS = 60  # a server that fails again sooner has not recovered
FIRST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 300

log = logging.getLogger(__name__)


class CallError(Exception):
    """A call got no result. The text may be the server's own."""


class Connection:
    def __init__(self, name: str, config: ServerConfig, report: Callable[[str, str | None], Awaitable[None]]) -> None:
        """`report` gets the name with the cause of each failure, and with None while the server is stable."""
        self.name = name
        self.config = config
        self.tools: list[types.Tool] = []  # empty while it is down
        self.failure: str | None = None
        self.tried = asyncio.Event()  # the first attempt to connect has ended
        self._report = report
        self._client: Client | None = None
        self._check_now = asyncio.Event()
        self._calls_running = 0
        self._pause: float = FIRST_PAUSE_SECONDS
        self._refused_with: int | None = None  # an HTTP status, which the SDK's errors do not carry

    async def run(self) -> None:
        """Connect, and after a failure connect again, with ever longer pauses."""
        while True:
            try:
                await self._stay_connected()
            except Exception as error:  # noqa: BLE001  # nothing that a server does may stop the bot
                self.failure = self._cause(error)
            if (task := asyncio.current_task()) and task.cancelling():  # an error in closing took its place
                raise asyncio.CancelledError
            log.warning("The MCP server %s is not working: %s", self.name, self.failure)
            self.tried.set()
            await self._report(self.name, self.failure)
            await asyncio.sleep(self._pause)
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """Call a tool once. It is never repeated, since it may have acted before it failed."""
        if not self._client:
            raise CallError("The server is not running, so nothing was done.")
        self._calls_running += 1
        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await self._client.call_tool(tool, arguments)
        except Exception as error:  # noqa: BLE001  # the SDK's and its transports' errors have no common base
            if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
                raise CallError(error.message) from None
            raise CallError(f"The server failed: {self._cause(error)}. It may or may not have acted.") from None
        finally:
            self._calls_running -= 1
            self._check_now.set()

    async def _stay_connected(self) -> None:
        self._refused_with = None
        async with asyncio.timeout(START_SECONDS) as deadline, AsyncExitStack() as stack:
            client = await self._connect(stack)
            stack.callback(self._disconnected)
            await self._list_tools(client)
            deadline.reschedule(None)
            self._client, self.failure, since = client, None, time.monotonic()
            self.tried.set()
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._check_now.wait(), CHECK_SECONDS)
                self._check_now.clear()
                if not self._calls_running:  # a busy server may not answer, and must not be stopped for that
                    async with asyncio.timeout(CHECK_SECONDS):
                        await self._list_tools(client)
                if time.monotonic() - since >= STABLE_SECONDS:
                    self._pause = FIRST_PAUSE_SECONDS
                    await self._report(self.name, None)

    async def _connect(self, stack: AsyncExitStack) -> Client:
        config = self.config
        if config.command:
            # The SDK adds only HOME, PATH and the like to `env`. What a server prints may hold users' text.
            program = StdioServerParameters(command=config.command, args=config.args, env=config.env, cwd=config.cwd)
            nowhere = stack.enter_context(Path(os.devnull).open("w"))  # noqa: ASYNC230, SIM115
            transport = stdio_client(program, errlog=nowhere)
        elif config.type == "sse":
            transport = sse_client(config.url, headers=config.headers)
        else:
            hooks = {"response": [self._note_refusal]}
            http = httpx2.AsyncClient(headers=config.headers, timeout=None, event_hooks=hooks)  # ours are around it
            transport = streamable_http_client(config.url, http_client=await stack.enter_async_context(http))
        return await stack.enter_async_context(Client(transport, message_handler=self._on_message, cache=None))

    async def _list_tools(self, client: Client) -> None:
        page = await client.list_tools()
        listed = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            listed += page.tools
        self.tools = [tool for tool in listed if tool.name not in self.config.disabled_tools]

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._check_now.set()

    async def _note_refusal(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._refused_with = None if response.is_success else response.status_code

    def _disconnected(self) -> None:
        self._client, self.tools = None, []

    def _cause(self, error: BaseException) -> str:
        """Name the cause in our own words: an error's text may hold a key from the address, or users' text."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return "it did not answer in time"
        if self._refused_with:
            return f"it answers with HTTP {self._refused_with}. Check its url and headers"
        if isinstance(error, OSError) and self.config.command:
            return f"{self.config.command} cannot be started ({error.strerror})"
        if isinstance(error, ConnectionClosedError) and self.config.command:
            return "it has exited. To see why, run its command by hand"
        if isinstance(error, httpx2.RequestError | ConnectionClosedError):
            return "its address cannot be reached"
        return f"its answer was not understood ({type(error).__name__})"
