import asyncio

from bot import service
from bot.chat import ingest
from memory.errors import ServerUnavailableError
from tests.fakes import refusals
from tests.fakes.answers import STALL, Hold, Reply
from tests.postgres import on_sqlite


async def test_an_answer_that_was_stored_but_not_delivered_is_resent_not_paid_for_again(
    bot, ana, telegram, monkeypatch
):
    monkeypatch.setattr(service, "DRAIN_SECONDS", 0)
    telegram.faults = lambda call: refusals.BAD_GATEWAY if call.method == "sendMessage" else None
    bot.provider.script("First.", "Second.", model="chat")
    ana.say("One")
    await telegram.until(lambda: telegram.calls_to("sendMessage"))
    await bot.stop()
    ana.say("Two")
    telegram.faults = lambda call: None
    await bot.start()
    await bot.idle()
    assert [message.text for message in ana.received] == ["First.", "Second."]
    assert await bot.texts(ana) == ["One", "First.", "Two", "Second."]


async def test_stopping_lets_a_quick_answer_finish_and_leaves_a_slow_one_for_the_restart(bot, ana, boris, monkeypatch):
    monkeypatch.setattr(service, "DRAIN_SECONDS", 2)
    hold = Hold()
    bot.provider.responders["chat"] = lambda r: Reply(hold, "Quick.") if "quick" in r.last else Reply("Slo", STALL)
    ana.say("Be quick")
    boris.say("Take your time")
    await bot.provider.until(lambda: len(bot.chats) == 2)
    asyncio.get_running_loop().call_later(0.1, hold.release)
    await bot.stop()
    assert ([message.text for message in ana.received], boris.received) == (["Quick."], [])
    bot.provider.responders["chat"] = lambda request: "Slow."
    await bot.start()
    await bot.idle()
    assert await bot.texts(boris) == ["Take your time", "Slow."]


async def test_a_replayed_command_takes_effect_once(bot, ana, telegram, monkeypatch):
    monkeypatch.setattr(service, "DRAIN_SECONDS", 0)
    telegram.faults = lambda call: refusals.BAD_GATEWAY if call.method == "sendMessage" else None
    ana.say("/private")
    await telegram.until(lambda: telegram.calls_to("sendMessage"))
    await bot.stop()
    telegram.faults = lambda call: None
    await bot.start()
    assert "is on" in (await ana.reply()).text


async def test_a_full_disk_confirms_nothing(bot, ana, telegram, caplog):
    await bot.fill_disk()
    ana.say("Hello")
    await bot.until(lambda: "Telegram keeps them" in caplog.text)
    assert telegram.unconfirmed
    await bot.free_disk()
    assert (await ana.reply()).text == "OK."


async def test_an_update_that_keeps_failing_is_set_aside_and_tried_again_after_a_restart(bot, ana, monkeypatch, caplog):
    receive = ingest.receive

    async def allergic(chat, messages):
        if messages and messages[0].text == "Poison":
            raise ValueError(messages[0].text)
        return await receive(chat, messages)

    monkeypatch.setattr(ingest, "receive", allergic)
    assert "went wrong" in (await ana.ask("Poison")).text
    assert (await ana.ask("Hello")).text == "OK."
    assert b"Poison" in (await ana.ask("/export")).content
    assert "ValueError" in caplog.text
    assert "Poison" not in caplog.text
    await bot.stop()
    monkeypatch.setattr(ingest, "receive", receive)
    await bot.start()
    await bot.idle()
    assert "Poison" in await bot.texts(ana)


async def test_a_database_that_is_busy_for_a_while_sets_nothing_aside(bot, ana, monkeypatch):
    receive, refusals_left = ingest.receive, list(range(15))

    async def busy(chat, messages):
        if refusals_left:
            raise ServerUnavailableError(str(refusals_left.pop()))
        return await receive(chat, messages)

    monkeypatch.setattr(ingest, "receive", busy)
    assert (await ana.ask("Hello")).text == "OK."


@on_sqlite
async def test_one_damaged_database_stops_nobody_else(bot, ana, boris, caplog):
    await bot.tell(ana, "Hello")
    await bot.stop()
    (bot.data / "users/42/memory.db").write_bytes(b"not a database" * 1000)
    await bot.start()
    assert "damaged" in (await ana.ask("Hello?")).text
    assert (await boris.ask("Hello")).text == "OK."
    assert "Restore it from a backup" in caplog.text
