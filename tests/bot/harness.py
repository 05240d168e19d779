"""The whole bot in the test's own process, between a fake Telegram and a fake provider, on a clock that tests move."""

import asyncio
import gc
import json
import re
from contextlib import AsyncExitStack

from bot.app import open_app
from bot.service import run_bot
from bot.settings import Settings
from memory.text.tokens import count_tokens
from tests.fakes.answers import Reply, ToolCall
from tests.fakes.server import PATIENCE
from tests.process import settings_for

FILLING = {
    "sqlite": (
        "CREATE TABLE ballast (weight)",
        "CREATE TRIGGER heavy AFTER INSERT ON seen BEGIN INSERT INTO ballast SELECT zeroblob(1e5); END",
        "PRAGMA max_page_count = 1",
    ),
    "postgresql": (
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'",
        "CREATE TRIGGER heavy AFTER INSERT ON seen EXECUTE FUNCTION fail()",
    ),
}


class Harness:
    def __init__(self, folder, telegram, provider, embedder, clock, database_url=None):
        self.data = folder / "data"
        self.telegram = telegram
        self.provider = provider
        self.embedder = embedder
        self.clock = clock
        self.app = None
        self.database_url = database_url
        self._settings = {"database_url": database_url}
        self._stack = AsyncExitStack()
        self._task = None

    async def start(self, **settings):
        """Starts or restarts it. Settings add to those of the last start."""
        await self.stop()
        self._settings |= settings
        values = Settings(**settings_for(self.telegram, self.provider, data_dir=self.data, **self._settings))
        embedder = None if "embedding_model" in self._settings else self.embedder
        self.app = await self._stack.enter_async_context(open_app(values, clock=self.clock, embedder=embedder))
        started = len(self.telegram.calls_to("setMyCommands"))
        earlier = len(self.provider.requests)
        self._task = asyncio.create_task(run_bot(self.app))
        await self.until(lambda: len(self.telegram.calls_to("setMyCommands")) > started, within=300)
        self.provider.requests[earlier:] = [r for r in self.provider.requests[earlier:] if r.last != "Say OK."]

    async def stop(self):
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
            self._task = None
        await self._stack.aclose()
        gc.unfreeze()

    async def until(self, condition, within=PATIENCE):
        """For what happens inside the bot, where no fake can announce it."""
        pause = 0.005
        async with asyncio.timeout(within):
            while not (value := await value if asyncio.iscoroutine(value := condition()) else value):
                if self._task.done():
                    self._task.result()
                await asyncio.sleep(pause)
                pause = min(1.5 * pause, 0.05)  # each look may cost several queries
        return value

    async def idle(self):
        """Until every update is served, and every job that is due has run."""
        await self.until(lambda: not self.telegram.unconfirmed and self.app.is_idle())

    async def later(self, **span):
        await self.idle()
        self.clock.advance(**span)
        self.app.jobs.news.set()
        await self.idle()

    async def fill_disk(self):
        """The inbox then fails as it does on a full disk."""
        for statement in FILLING["postgresql" if self.database_url else "sqlite"]:
            await self.app.storage.inbox.rows(statement)

    async def free_disk(self):
        await self.app.storage.inbox.rows("DROP TRIGGER heavy" + (" ON seen" if self.database_url else ""))
        if not self.database_url:
            await self.app.storage.inbox.rows("PRAGMA max_page_count = 1000000")

    async def press(self, person, message, button=0):
        person.press(message, button)
        await self.idle()
        return message

    async def tell(self, person, *texts):
        for text in texts:
            await person.ask(text)
            await self.idle()

    async def learn(self, person, text, topic, key, value, **fields):
        """The person says something, and the memory model draws an entry from it when the sitting ends."""
        await self.tell(person, text)
        self.provider.script(patch(await self.change(person, topic, key, value, **fields)), model="memory")
        await self.later(hours=1)

    async def change(self, person, topic, key, value, **fields):
        source = [turn for turn in await self.turns(person) if turn.role == "user"][-1]
        return {
            "op": "set" if value else "retract",
            "topic": topic,
            "key": key,
            "value": value,
            "sources": [source.id],
        } | fields

    def call(self, tool, **arguments):
        """Has the chat model call a tool when it is next asked."""
        self.provider.script(Reply(ToolCall(tool, arguments)), model="chat")

    async def turns(self, person):
        async with self.app.memories.open(str(getattr(person, "id", person))) as memory:
            return await memory.store.turns.after()

    async def texts(self, person):
        return [turn.text for turn in await self.turns(person)]

    async def profile(self, person):
        async with self.app.memories.open(str(getattr(person, "id", person))) as memory:
            return json.loads((await memory.profile()).json)

    @property
    def where(self):
        """The setting that leads another process to the same data."""
        return {"database_url": self.database_url} if self.database_url else {"data_dir": self.data}

    @property
    def chats(self):
        """The requests to the chat model."""
        return self.provider.requests_to("chat")


def patch(*changes, summary="They talked.", **fields):
    return json.dumps({"changes": changes, "summary": summary, "episode": summary} | fields)


def numbered_turns(request):
    """What a consolidation request holds: (number, role, text)."""
    found = re.findall(r"^\[(\d+)\] (\w+) \([^)]*\)[^:\n]*: (.*)$", request.last, re.MULTILINE)
    return [(int(number), role, text) for number, role, text in found]


def size(request):
    """In tokens, as a provider counts them: four more for each message, and the tools' schemas."""
    calls = [message["tool_calls"] for message in request.messages if message.get("tool_calls")]
    extras = "".join(json.dumps(part) for part in (request.tools, calls) if part)
    return count_tokens(request.text) + 4 * len(request.messages) + count_tokens(extras)
