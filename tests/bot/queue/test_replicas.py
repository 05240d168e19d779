"""Two bots on one PostgreSQL database."""

import asyncio

import aiohttp
import pytest

from bot.errors import SetupError
from bot.queue import lanes
from bot.storage import replicas
from bot.storage.databases import on_server
from memory import StorageError
from tests.bot.harness import Harness, numbered_turns
from tests.fakes.answers import STALL, Hold, Reply
from tests.fakes.server import free_port
from tests.postgres import on_postgres
from tests.process import traces_of

pytestmark = on_postgres

WEBHOOK = {"webhook_url": "https://bot.example/hook", "webhook_secret": "s", "http_host": "127.0.0.1"}


@pytest.fixture(autouse=True)
def quick_beats(monkeypatch):
    monkeypatch.setattr(replicas, "BEAT_SECONDS", 0.1)
    monkeypatch.setattr(lanes, "LOOK_SECONDS", 0.1)


@pytest.fixture
async def first(stopped_bot):
    await stopped_bot.start(**WEBHOOK, http_port=free_port())
    return stopped_bot


@pytest.fixture
async def second(first, tmp_path):
    """Not started."""
    bot = Harness(tmp_path / "second", first.telegram, first.provider, first.embedder, first.clock, first.database_url)
    yield bot
    await bot.stop()


async def join(bot, **settings):
    await bot.start(**WEBHOOK, http_port=free_port(), **settings)
    await bot.until(lambda: bot.app.storage.peers.count == 2)


async def push(bot):
    """The oldest update, to this replica. Returns the status."""
    url, secret = f"http://127.0.0.1:{bot.app.settings.port}/hook", {"X-Telegram-Bot-Api-Secret-Token": "s"}
    async with aiohttp.ClientSession() as http, http.post(url, json=bot.telegram.unconfirmed[0], headers=secret) as got:
        if got.status == 200:
            del bot.telegram.unconfirmed[0]
        return got.status


async def test_any_replica_takes_any_update_and_each_is_answered_once_in_order(first, second, ana, tmp_path):
    await join(second)
    for number in range(10):
        ana.say(f"Message {number}")
        assert await push((first, second)[number % 2]) == 200
    await first.idle()
    texts = await second.texts(ana)
    assert [text for text in texts if text != "OK."] == [f"Message {number}" for number in range(10)]
    assert texts.count("OK.") == len(ana.received) == len(first.chats)
    await second.later(hours=1)
    learning = [request for request in first.provider.requests_to("memory") if "changes" in str(request.body)]
    read = [text for request in learning for _, role, text in numbered_turns(request) if role == "user"]
    assert read == [f"Message {number}" for number in range(10)], "each is consolidated once"
    assert not list(tmp_path.iterdir()), "a replica keeps nothing on its disk"


async def test_stop_and_forget_reach_the_replica_that_is_answering(first, second, ana):
    first.provider.script(Reply("Once upon", STALL), model="chat")
    ana.say("Tell me of Zanzibar")
    await push(first)
    await first.until(lambda: ana.drafts)
    await join(second)
    ana.say("/stop")
    await push(second)
    assert [(await ana.reply()).text for _ in range(2)] == ["Once upon", "Stopped."]
    assert first.chats[0].hung_up

    ana.say("/forget")
    await push(second)
    question = await ana.reply()
    first.provider.script(Reply("Zanzibar is", STALL), model="chat")
    ana.say("And more?")
    await push(first)
    await first.until(lambda: len(first.chats) == 2)
    ana.press(question, "Yes, erase")
    await push(second)
    await first.idle()
    assert first.chats[1].hung_up
    assert not traces_of("Zanzibar", first.data)


async def test_limits_are_shared(first, second, ana):
    await first.start(messages_per_minute=1)
    await join(second, messages_per_minute=1)
    ana.say("One")
    await push(first)
    await ana.reply()
    await first.stop()
    ana.say("Two")
    await push(second)
    assert "in a minute" in (await ana.reply()).text


async def test_a_replica_that_lost_its_session_gives_up_its_answer(first, second, ana, cluster):
    first.provider.script(Reply(hold := Hold(), "Stale."), "Fresh.", model="chat")
    ana.say("Hello")
    await push(first)
    await hold.reached.wait()
    await join(second)
    holder = replicas.locks.held(replicas.Kind.LANE)
    cluster.sql(first.database_url, f"SELECT pg_terminate_backend(pid) FROM ({holder}) AS holder")
    assert (await ana.reply()).text == "Fresh."
    hold.release()
    await first.idle()
    assert await first.texts(ana) == ["Hello", "Fresh."]


async def test_a_paused_replica_holds_nobody_up_and_cannot_write_afterwards(database_url, monkeypatch):
    monkeypatch.setattr(replicas, "SILENCE_SECONDS", 1)
    async with (
        on_server(database_url) as paused,
        on_server(database_url) as awake,
        paused.peers.hold_lease(print) as beating,
        awake.peers.hold_lease(print),
        paused.peers.lock_lane("42") as ours,
    ):
        async with awake.peers.lock_lane("42") as theirs:
            assert (ours, theirs) == (True, False)

        async def write_through_a_pause():
            async with paused.control.transaction():
                await paused.control.rows("INSERT INTO marks VALUES ('begun before')")
                beating.cancel()
                await asyncio.create_task(awake.control.many("INSERT INTO marks VALUES (:name)", [{"name": "taken"}]))

        with pytest.raises(StorageError):
            await write_through_a_pause()
        with pytest.raises(StorageError, match="taken over"):
            await paused.control.rows("INSERT INTO marks VALUES ('begun after')")
        assert [row[0] for row in await awake.control.rows("SELECT name FROM marks")] == ["taken"]
        async with awake.peers.lock_lane("42") as theirs:
            assert theirs


async def test_while_the_database_is_down_the_webhook_answers_503_and_then_all_goes_on(first, ana, cluster):
    ana.say("Hello")
    await asyncio.to_thread(cluster.crash)
    try:
        assert await push(first) == 503
    finally:
        await asyncio.to_thread(cluster.start)

    async def is_taken():
        return await push(first) == 200

    await first.until(is_taken)
    assert (await ana.reply()).text == "OK."


async def test_a_new_replica_leaves_private_conversations_alone(first, second, ana):
    for text in ("/private", "Zanzibar"):
        ana.say(text)
        await push(first)
        await ana.reply()
    await join(second)
    assert "Zanzibar" in await second.texts(ana)


async def test_a_second_bot_that_would_poll_is_refused(first, second):
    with pytest.raises(SetupError, match="Replicas need"):
        await second.start()


async def test_a_link_that_one_replica_ends_is_ended_on_the_other(first, second, ana):
    home = {"id": -500, "type": "group", "title": "Home"}
    await join(second)
    ana.say("/share", chat=home)
    await push(first)
    await first.idle()
    ana.say("/share")
    await push(second)
    assert "“Home” is linked" in (await ana.reply()).text
    ana.leave(home)
    await push(first)
    assert "no longer linked" in (await ana.reply()).text
    ana.say("/share")
    await push(second)
    assert "Home" not in (await ana.reply()).text
