"""The running bot, with its clock, its Telegram, and models whose requests wait for the driver's answer."""

import asyncio
import itertools
import json
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from aiohttp import web

from benchmarks.chaos.fleet import WEBHOOK, courier_to
from bot.channels.telegram import activity
from bot.common import learning
from memory import LocalEmbedder
from tests.bot.harness import Harness, patch
from tests.clock import MovableClock
from tests.fakes.answers import Answer
from tests.fakes.provider import FakeProvider
from tests.fakes.server import LoopbackServer, free_port
from tests.fakes.telegram import FakeTelegram
from tests.fakes.wires import Request
from tests.postgres import Cluster

START = datetime(2024, 5, 6, 6, tzinfo=UTC)  # a Monday
THINKING_SECONDS = 86_400  # that the driver may take over a request
SETTLE_SECONDS = 120
EMPTY = {"chat": "OK.", "memory": patch(summary="")}


@dataclass
class Waiting:
    request: Request
    answer: asyncio.Future[Answer]
    is_shown: bool = False


class Models:
    """Holds each request until it is answered. A model in `automatic` says nothing of use, at once."""

    def __init__(self, provider: FakeProvider) -> None:
        self.waiting: list[Waiting] = []
        self.automatic = set(EMPTY)
        self._seen: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._described: set[str] = set()
        for model in EMPTY:
            provider.responders[model] = partial(self._hold, model)

    async def _hold(self, model: str, request: Request) -> Answer:
        if model in self.automatic:
            return EMPTY[model]
        self.waiting.append(waiting := Waiting(request, asyncio.get_running_loop().create_future()))
        try:
            return await waiting.answer
        finally:
            self.waiting.remove(waiting)

    def compact(self, request: Request, chat: str) -> str:
        """Leaves out the tools that were described before, and the lines that this chat's last request had."""
        lines = []
        for tool in (each["function"] for each in request.tools):
            if tool["name"] not in self._described:
                self._described.add(tool["name"])
                arguments = json.dumps(tool["parameters"]["properties"], ensure_ascii=False).replace('"', "")
                lines.append(f"tool {tool['name']} {arguments}: {tool['description']}")
        if request.tools:
            lines.append("tools: " + " ".join(each["function"]["name"] for each in request.tools))
        seen = self._seen[request.model, chat]
        lines += [line for line in request.system.splitlines() if line and line not in seen]
        self._seen[request.model, chat] = set(request.system.splitlines())
        return "\n".join([*lines, f"{request.messages[-1]['role']}: {self._latest(request)}"])

    @staticmethod
    def _latest(request: Request) -> str:
        results = list(itertools.takewhile(lambda message: message["role"] == "tool", reversed(request.messages)))
        return "\n".join(str(message["content"]) for message in reversed(results)) or request.last


@dataclass
class World:
    telegram: FakeTelegram
    models: Models
    clock: MovableClock
    bots: Sequence[Harness]
    site: str  # serves the folder's `site`, for feeds and pages
    until: datetime = START  # where the clock is going

    async def settle(self) -> None:
        """Run until a model is asked, or nothing is left to do. The clock stops at each job on its way."""
        while True:
            await self.bots[0].until(self._is_quiet, SETTLE_SECONDS)
            if self.models.waiting or self.clock() >= self.until:
                return
            sql = "SELECT min(due) FROM jobs WHERE due > :now"
            due = await self.bots[0].app.storage.control.value(sql, now=self.clock().timestamp() + 0.001)
            self.clock.now = min(self.until, datetime.fromtimestamp(due, UTC)) if due else self.until
            for bot in self.bots:
                bot.app.jobs.news.set()

    async def _is_quiet(self) -> bool:
        if self.models.waiting:
            return True
        return not self.telegram.unconfirmed and all([await bot.app.is_idle() for bot in (*self.bots, *self.bots)])

    async def restart(self) -> None:
        """Each replica in turn. The check of the models at a start is not the driver's to answer."""
        automatic, self.models.automatic = self.models.automatic, set(EMPTY)
        for bot in self.bots:
            await bot.start()
        self.models.automatic = automatic


@asynccontextmanager
async def running(folder: Path, replicas: int, settings: dict[str, str]) -> AsyncIterator[World]:
    (folder / "site").mkdir(parents=True, exist_ok=True)
    logging.basicConfig(filename=folder / "bot.log", level=logging.WARNING)
    learning.CATCH_UP_SECONDS = activity.PROGRESS_AFTER = THINKING_SECONDS
    usual = {"llm_timeout": THINKING_SECONDS, "llm_vision": True, "link_hosts": "127.0.0.1", "admin_users": "101"}
    async with AsyncExitStack() as stack:
        telegram = await stack.enter_async_context(FakeTelegram())
        provider = await stack.enter_async_context(FakeProvider())
        site = await stack.enter_async_context(LoopbackServer(web.static("/", folder / "site")))
        clock, embedder, models = MovableClock(START), LocalEmbedder(), Models(provider)
        telegram.now = lambda: clock().timestamp()
        url = stack.enter_context(Cluster(fsync="off")).url() if replicas else None
        ports = [free_port() for _ in range(replicas)]
        bots = []
        for port in ports or [None]:
            bots.append(bot := Harness(folder / str(port or ""), telegram, provider, embedder, clock, url))
            stack.push_async_callback(bot.stop)
            await bot.start(**usual | settings | (WEBHOOK | {"http_port": port} if port else {}))
        if replicas:  # updates go to each in turn
            courier = courier_to(itertools.cycle(ports).__next__, telegram)
            stack.callback(asyncio.create_task(courier.run()).cancel)
        models.automatic = set()
        yield World(telegram, models, clock, bots, site.url)
