"""Among more chats than Telegram could show drafts in, answers are not streamed."""

import pytest

from bot.queue import lanes
from tests.fakes.answers import STALL, Hold, Reply
from tests.postgres import on_sqlite

pytestmark = on_sqlite


@pytest.fixture
async def crowded(bot, boris, monkeypatch):
    """Boris is being answered, and two are a crowd."""
    monkeypatch.setattr(lanes, "CROWD", 1)
    bot.provider.script(Reply("Slow.", hold := Hold()))
    boris.say("Take your time")
    await hold.reached.wait()
    return hold


async def test_streaming_stops_in_a_crowd_and_starts_again_after_it(bot, ana, crowded):
    assert (await ana.ask("Hello")).text == "OK."
    crowded.release()
    await bot.idle()
    await bot.tell(ana, "Hello again")
    assert [request.streamed for request in bot.chats] == [True, False, True]


async def test_an_unstreamed_answer_can_be_stopped(bot, ana, monkeypatch):
    monkeypatch.setattr(lanes, "CROWD", 0)
    bot.provider.script(Reply(hold := Hold(), "Too late."))
    ana.say("Tell a story")
    await hold.reached.wait()
    ana.say("/stop")
    await bot.idle()
    assert await bot.texts(ana) == ["Tell a story"]
    assert (await bot.app.ledger.today()).total.tokens


async def test_an_unstreamed_answer_times_out_and_is_asked_for_again(stopped_bot, ana, monkeypatch):
    monkeypatch.setattr(lanes, "CROWD", 0)
    await stopped_bot.start(llm_timeout=1)
    stopped_bot.provider.script(Reply("Never whole", STALL))
    assert (await ana.ask("Hello")).text == "OK."
    assert [request.streamed for request in stopped_bot.chats] == [False, False]


@pytest.mark.parametrize(("crowd", "is_prepared"), [(0, False), (1, True)])
async def test_a_total_is_prepared_ahead_only_outside_a_crowd(bot, ana, monkeypatch, crowd, is_prepared):
    monkeypatch.setattr(lanes, "CROWD", crowd)
    await bot.tell(ana, "Taxi 12 euros")
    bot.provider.requests.clear()
    await bot.tell(ana, "How much did I spend on taxis?")
    assert bool(bot.provider.requests_to("memory")) == is_prepared
