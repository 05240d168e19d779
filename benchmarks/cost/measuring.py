"""Counts what reaches the provider as one conversation grows."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from benchmarks.cost.chat import say
from benchmarks.cost.talk import Exchange, consolidated
from bot import background
from bot.app import App, open_app
from bot.queue.jobs import Worker
from bot.settings import Settings
from memory import LocalEmbedder, Role, Turn
from memory.protocols import Progress
from memory.records import State
from memory.text.tokens import count_tokens
from tests.bot.harness import size
from tests.clock import MovableClock
from tests.fakes.answers import Reply, ToolCall
from tests.fakes.provider import FakeProvider, Request
from tests.process import settings_for, without_settings

USER = "1"
LLM_TIMEOUT = 3600  # so that a run can be suspended and resumed
MESSAGE_TOKENS = 4  # as `size` counts them


@dataclass(frozen=True, slots=True)
class Point:
    """What one message cost, in tokens."""

    message: int
    replayed: int  # a request with the persona and every turn so far
    requests: Sequence[int]  # of chat; none where the exchange was only stored
    repeated: int  # of those requests' tokens, in prefixes that the request before had too
    written: int  # by the chat model
    memory_requests: Sequence[int]
    memory_written: int


@dataclass(frozen=True, slots=True)
class Growth:
    points: Sequence[Point]
    cap: int
    entries: int
    profile_tokens: int


class _Prefixes:
    """A provider caches the tools first, and then the messages."""

    def __init__(self) -> None:
        self._last: list[str] = []

    def repeated(self, request: Request) -> int:
        """Count the tokens before the point where this request first differs from the last."""
        parts = [json.dumps(request.tools), *(message.get("content") or "" for message in request.messages)]
        last, self._last = self._last, parts
        tokens = 0
        for before, now in zip(last, parts, strict=False):
            if before != now:
                return tokens + count_tokens(os.path.commonprefix([before, now]))  # noqa: RUF071
            tokens += count_tokens(now) + MESSAGE_TOKENS
        return tokens


def open_measured_app(
    folder: Path, provider: FakeProvider, clock: MovableClock, embedder: LocalEmbedder | None
) -> AbstractAsyncContextManager[App]:
    """Open the app with the default settings, whatever the environment holds."""
    with patch.dict(os.environ, without_settings(os.environ), clear=True):
        settings = Settings(**settings_for(provider=provider, data_dir=folder, llm_timeout=LLM_TIMEOUT))
    return open_app(settings, clock=clock, embedder=embedder)


async def measure(
    folder: Path,
    exchanges: Sequence[Exchange],
    is_sent: Callable[[int], bool],
    embedder: LocalEmbedder | None = None,
    progress: Progress | None = None,
    *,
    clock: MovableClock | None = None,
    learn: Callable[[Request], str] = consolidated,
) -> Growth:
    """Hold the conversation with the memory in this folder. `learn` plays the memory model."""
    clock, points, prefixes = clock or MovableClock(), [], _Prefixes()
    async with FakeProvider() as provider:
        provider.responders["memory"] = lambda request: Reply(learn(request))
        async with open_measured_app(folder, provider, clock, embedder) as app:
            await app.models.load()
            worker = Worker(app.jobs, background.handlers(app, in_telegram=False))
            history = count_tokens(app.settings.system_prompt) + MESSAGE_TOKENS
            for number, exchange in enumerate(exchanges, 1):
                clock.now += exchange.pause
                await worker.drain()  # the sitting that has ended
                written = await _send(app, provider, exchange) if is_sent(number) else await _store(app, exchange)
                await worker.drain()
                history += count_tokens(exchange.message) + MESSAGE_TOKENS
                points.append(_point(number, history, written, provider, prefixes, learn))
                history += count_tokens(exchange.reply) + MESSAGE_TOKENS
                if progress:
                    progress(number, len(exchanges))
            async with app.memories.open(USER) as memory:
                if await memory.store.turns.count(State.PENDING, Role.USER) > app.settings.consolidate_every:
                    raise RuntimeError("Consolidation fell behind, so its cost would be understated.")
                entries, profile = await memory.store.logbook.current(), await memory.profile()
    return Growth(points, app.settings.context_tokens, len(entries), count_tokens(profile.json))


def memory_share(points: Sequence[Point]) -> float:
    """Consolidation's tokens over chat's, both read and written."""
    memory = sum(sum(point.memory_requests) + point.memory_written for point in points)
    return memory / sum(sum(point.requests) + point.written for point in points)


def repeated_share(points: Sequence[Point]) -> float:
    return sum(point.repeated for point in points) / sum(sum(point.requests) for point in points)


async def _send(app: App, provider: FakeProvider, exchange: Exchange) -> int:
    """Returns the tokens that the model wrote."""
    calls = [ToolCall("search_memory", {"query": exchange.search})] if exchange.search else []
    provider.script(*map(Reply, calls), Reply(exchange.reply), model="chat")
    shown = await say(app, USER, exchange.message)
    if shown.reply != exchange.reply:
        raise RuntimeError(f"The bot did not deliver the scripted answer: {shown}")
    return count_tokens(exchange.reply + "".join(call.encoded for call in calls))


async def _store(app: App, exchange: Exchange) -> int:
    """As answering leaves it, but with no request. Consolidation indexes the turns."""
    said = {Role.USER: exchange.message, Role.ASSISTANT: exchange.reply}
    async with app.memories.open(USER) as memory:
        await memory.add([Turn(role=role, text=text, at=app.clock()) for role, text in said.items()])
        await app.schedule_consolidation(memory)
    return 0


def _point(
    number: int,
    replayed: int,
    written: int,
    provider: FakeProvider,
    prefixes: _Prefixes,
    learn: Callable[[Request], str],
) -> Point:
    chat, memory = provider.requests_to("chat"), provider.requests_to("memory")
    provider.requests.clear()
    return Point(
        message=number,
        replayed=replayed,
        requests=[size(request) for request in chat],
        repeated=sum(map(prefixes.repeated, chat)),
        written=written,
        memory_requests=[size(each) + count_tokens(json.dumps(each.body["response_format"])) for each in memory],
        memory_written=sum(count_tokens(learn(request)) for request in memory),
    )
