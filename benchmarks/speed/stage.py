"""A bot in a process of its own, between a Telegram and a provider that answer at once by default."""

import asyncio
import sqlite3
import sys
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path
from random import Random

import numpy as np
import psutil

from benchmarks.chaos.fleet import WEBHOOK, courier_to
from benchmarks.cost.talk import ADVICE, TOPICS, consolidated, prose
from tests.fakes.answers import Hold, Reply
from tests.fakes.provider import FakeProvider, Request
from tests.fakes.server import free_port
from tests.fakes.telegram import FakeTelegram
from tests.postgres import Cluster
from tests.process import environment_for, settings_for

RELAY, MNEMOGRAM = "benchmarks.speed.relay", "bot.cli"
ANSWER_CHARS = 450
CHUNK_GAP = 0.005  # seconds, of a provider that takes its time
HOSTED_DIMENSIONS = 1536
PATIENCE = 600  # seconds


class _Telegram(FakeTelegram):
    """Wakes only the person who was answered, and keeps no history, so that it takes little of the CPU."""

    def __init__(self) -> None:
        super().__init__()
        self.calls = deque(maxlen=0)
        self._message_ids = count(time.time_ns() // 10**6)  # a restarted bot drops the messages that it has seen
        self.waiting: dict[int, asyncio.Future[str]] = {}
        self.first_word_at: dict[int, float] = {}  # by chat

    def _do_send_message_draft(self, params: dict) -> bool:
        self.first_word_at.setdefault(params["chat_id"], time.monotonic())
        return super()._do_send_message_draft(params)

    def _do_send_message(self, params: dict) -> dict:
        self.first_word_at.setdefault(params["chat_id"], time.monotonic())
        sent = super()._do_send_message(params)
        self.chats.pop(params["chat_id"])
        if (waiter := self.waiting.pop(params["chat_id"], None)) and not waiter.cancelled():
            waiter.set_result(sent["text"])
        return sent


@dataclass(frozen=True, slots=True)
class Footprint:
    megabytes: float  # resident
    heap_megabytes: float  # of those, without mapped files, which the kernel reads in and drops as it likes
    files: int
    threads: int


class Stage:
    def __init__(self, folder: Path, telegram: _Telegram, provider: FakeProvider) -> None:
        self.folder = folder
        self.processes: dict[int, asyncio.Task[int]] = {}  # by id; the task ends with the process
        self.started_at = 0.0
        self.requested_at = 0.0  # the last chat request
        self.consolidations = 0
        self.first_token_seconds = 0.0
        self.chunk_chars = 5
        self._telegram = telegram
        self._rng = Random(0)
        provider.requests = deque(maxlen=0)
        provider.responders |= {"chat": self._chat, "memory": self._memory}
        provider.embed = self._embed

    @asynccontextmanager
    async def running(self, module: str, settings: dict[str, object]) -> AsyncIterator[None]:
        # Without this setting the relay's start would wait for the network.
        environment = environment_for(settings) | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        command = (sys.executable, "-m", "benchmarks.speed.watched", module, "run")
        with (self.folder / "bot.log").open("ab") as log:
            self.started_at = time.monotonic()
            process = await asyncio.create_subprocess_exec(
                *command, cwd=self.folder, env=environment, stdout=log, stderr=log
            )
        ended = self.processes[process.pid] = asyncio.create_task(process.wait())
        try:
            yield
        finally:
            if not ended.done():
                process.terminate()
            await ended

    async def ask(self, user: int, text: str | None, **fields: object) -> str:
        answer = self._telegram.waiting[user] = asyncio.get_running_loop().create_future()
        self._telegram.first_word_at.pop(user, None)
        self._telegram.person(user).say(text, **fields)
        await asyncio.wait([answer, *self.processes.values()], timeout=PATIENCE, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise RuntimeError(f"The bot did not answer.\n{(self.folder / 'bot.log').read_text()[-3000:]}")
        return answer.result()

    async def exchange(self, user: int, text: str) -> None:
        """An error notice comes sooner than an answer, and must not count as one."""
        if len(answer := await self.ask(user, text)) < ANSWER_CHARS - 1:  # a space at its end is dropped
            raise RuntimeError(f"The bot said: {answer}\n{(self.folder / 'bot.log').read_text()[-3000:]}")

    def first_word_at(self, user: int) -> float:
        """When the user saw the start of the last answer, in a draft or a message."""
        return self._telegram.first_word_at[user]

    async def finish_backlog(self) -> None:
        """Waits for the jobs that are due: consolidation and embedding. A relay has none."""
        for path in self.folder.glob("data/control.db"):
            with closing(sqlite3.connect(path)) as control:
                while control.execute("SELECT 1 FROM jobs WHERE due <= ?", [time.time()]).fetchall():  # noqa: ASYNC110
                    await asyncio.sleep(0.05)

    def unembedded(self) -> int:
        """How many passages still lack a vector."""
        count = 0
        for path in self.folder.glob("data/users/*/memory.db"):
            with closing(sqlite3.connect(path)) as memory:
                count += memory.execute("SELECT (SELECT count(*) FROM passages) - count(*) FROM vectors").fetchone()[0]
        return count

    def footprint(self) -> Footprint:
        parents = list(map(psutil.Process, self.processes))
        family = [*parents, *(child for parent in parents for child in parent.children(recursive=True))]
        sizes = [each.memory_info() for each in family]
        return Footprint(
            sum(size.rss for size in sizes) / 2**20,
            sum(size.rss - size.shared for size in sizes) / 2**20,
            sum(each.num_fds() for each in family),
            sum(each.num_threads() for each in family),
        )

    def _chat(self, _request: Request) -> Reply:
        self.requested_at = time.monotonic()
        text = prose(self._rng, self._rng.choice(list(TOPICS)), ADVICE, len(ADVICE))[:ANSWER_CHARS]
        chunks = [text[start : start + self.chunk_chars] for start in range(0, len(text), self.chunk_chars)]
        return _paced(chunks, self.first_token_seconds) if self.first_token_seconds else Reply(*chunks)

    def _memory(self, request: Request) -> Reply:
        if "response_format" not in request.body:  # the bot's check of the model
            return Reply("OK.")
        self.consolidations += 1
        return Reply(consolidated(request))

    def _embed(self, texts: list[str]) -> Awaitable[list[list[float]]]:
        vectors = np.random.default_rng(self._rng.getrandbits(32)).normal(size=(len(texts), HOSTED_DIMENSIONS))
        return asyncio.sleep(0, vectors.tolist())


def _paced(chunks: list[str], first_token_seconds: float) -> Reply:
    steps = []
    for number, chunk in enumerate(chunks):
        hold = Hold()
        asyncio.get_running_loop().call_later(first_token_seconds + number * CHUNK_GAP, hold.release)
        steps += [hold, chunk]
    return Reply(*steps)


@asynccontextmanager
async def staged(module: str, folder: Path, *, replicas: int = 0, **settings: object) -> AsyncIterator[Stage]:
    """Yields as soon as the processes exist, so a first message waits for their start. Replicas get a PostgreSQL."""
    await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
    async with _Telegram() as telegram, FakeProvider() as provider, AsyncExitStack() as stack:
        stage, each_ones = Stage(folder, telegram, provider), [{}]
        if replicas:
            url, ports = stack.enter_context(Cluster()).url(), [free_port() for _ in range(replicas)]
            each_ones = [WEBHOOK | {"database_url": url, "http_port": port} for port in ports]
            stack.callback(asyncio.create_task(courier_to(cycle(ports).__next__, telegram).run()).cancel)
        for own in each_ones:
            await stack.enter_async_context(stage.running(module, settings_for(telegram, provider, **settings, **own)))
        yield stage
