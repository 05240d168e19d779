"""The server's clock is a year off for a moment. Nothing falls silent, and nothing is erased early."""

import pytest

from bot.accounts.usage import Purpose
from bot.llm.messages import Usage
from bot.storage.backups import dated_in
from tests.postgres import on_sqlite


async def jump_and_return(bot, days=365):
    await bot.later(days=days)
    await bot.later(days=-days)


@on_sqlite
@pytest.mark.parametrize("days", [365, -365])
async def test_backups_go_on_and_the_misdated_one_is_rotated_out(stopped_bot, tmp_path, days):
    bot, folder = stopped_bot, tmp_path / "backups"
    await bot.start(backup_dir=folder, backup_keep=2)
    await jump_and_return(bot, days)
    for _ in range(2):
        await bot.later(days=1)
    assert [path.name[10:18] for path in dated_in(folder, bot.clock())] == ["20240510", "20240509"]


@pytest.mark.parametrize("repeat", [None, "daily"])
async def test_a_reminder_comes_at_its_time_even_after_a_restart(stopped_bot, ana, repeat):
    bot = stopped_bot
    await bot.start(timezone="UTC")
    bot.call("remind", text="stretch", at="2024-05-09T08:00", repeat=repeat)
    await bot.tell(ana, "Remind me to stretch")
    await bot.later(days=365)
    await bot.stop()
    bot.clock.advance(days=-365)
    await bot.start()
    await bot.later(hours=19)
    before = len(ana.received)
    await bot.later(hours=1)
    assert [message.text for message in ana.received[before:]] == ["⏰ Reminder: stretch"]


@on_sqlite
async def test_retention_does_not_erase_a_year_early(bot, ana):
    await bot.tell(ana, "I saw a quokka")
    await bot.start(retention_days=30)
    await bot.until(lambda: bot.app.jobs.holders("retention"))
    await jump_and_return(bot)
    await bot.later(days=1)
    assert "I saw a quokka" in await bot.texts(ana)


async def test_tokens_spent_while_the_clock_was_ahead_are_not_todays(bot):
    await bot.later(days=365)
    await bot.app.ledger.account("42", Purpose.CHAT)(Usage(1000))
    await bot.later(days=-365)
    assert (await bot.app.ledger.today("42")).total.tokens == 0


async def test_a_message_while_the_clock_was_ahead_does_not_use_up_this_minute(stopped_bot, ana):
    bot = stopped_bot
    await bot.start(messages_per_minute=1)
    await bot.later(days=365)
    await bot.tell(ana, "Hello")
    await bot.later(days=-365)
    assert (await ana.ask("Hello again")).text == "OK."
