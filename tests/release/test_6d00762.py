"""What commit 6d00762 wrote must serve today's code. `6d00762/write.py` tells the story behind it."""

import asyncio
import itertools
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.postgres import on_sqlite
from tests.process import traces_of
from tests.release.test_data import narrowed

RELEASED = Path(__file__).parent / "6d00762"
EXPORTS = {"42": "ana.json", "43": "boris.json", "44": "carl.json", "45": "dora.json", "-7": "group.json"}
TOKENS = json.loads((RELEASED / "mcp-tokens.json").read_text())
STOPPED_AT = datetime(2024, 5, 9, 11, 1, tzinfo=UTC)
CANONICAL_UNITS = {"€": "EUR", "euros": "EUR", "dollars": "USD"}
ERASED = ("lupus", "Zinaida", "Rasputin", "stamps", "kombucha")


@pytest.fixture
async def upgraded(stopped_bot, command, telegram):
    """A stopped bot on the released data, at the moment when that was written."""
    shutil.unpack_archive(RELEASED / "data.zip", stopped_bot.data)
    if stopped_bot.database_url:
        assert "Verified 6 memories" in await command("migrate", **stopped_bot.where)
        shutil.rmtree(stopped_bot.data)
    stopped_bot.clock.now = STOPPED_AT
    telegram.next_update_id, telegram.message_ids = 2000, itertools.count(1000)
    return stopped_bot


@pytest.fixture
async def running(upgraded, ana, boris):
    await upgraded.start(timezone="Europe/Lisbon")
    await upgraded.idle()
    return upgraded


def released(user):
    return json.loads((RELEASED / EXPORTS[user]).read_text())


async def assert_whole(command, users=EXPORTS, **where):
    exports = await asyncio.gather(*(command("export", f"--user={user}", **where) for user in users))
    for user, export in zip(users, exports, strict=True):
        then = released(user)
        del then["mnemogram"], then["exported_at"]
        for event in then["events"]:
            event["unit"] = CANONICAL_UNITS.get(event["unit"], event["unit"])
        assert narrowed(json.loads(export), then) == then


async def test_the_data_opens_whole(upgraded, command):
    await assert_whole(command, **upgraded.where)


@on_sqlite
async def test_the_backup_restores(command, backend):
    assert "Restored 6 memories" in await command("restore", RELEASED / "backup.zip")
    await assert_whole(command, ["42", "43", "44", "-7"])  # no backup holds Dora's private turns


@on_sqlite
async def test_an_earlier_backup_brings_back_nothing_that_the_release_erased(upgraded, command):
    await command("restore", RELEASED / "earlier-backup.zip", "--yes")
    assert [word for word in ERASED if traces_of(word, upgraded.data)] == []
    assert "Казань" in await command("export", "--user=43")


@on_sqlite
async def test_a_backup_of_a_restored_memory_keeps_what_reused_an_erased_id(upgraded, command):
    await command("restore", RELEASED / "earlier-backup.zip", "--user=43", "--yes")
    await command("restore", RELEASED / "backup.zip", "--user=43", "--yes")
    await assert_whole(command, ["43"])


async def test_the_export_imports(bot, telegram, ana):
    def contents(export):
        return {
            "profile": export["profile"],
            "turns": [(turn["role"], turn["kind"], turn["text"], turn["at"]) for turn in export["turns"]],
            "entries": [(entry["value"], entry["current"], entry["muted"]) for entry in export["logbook"]],
            "events": [(event["text"], event["on"], event["amount"]) for event in export["events"]],
            "reminders": [(reminder["text"], reminder["first"], reminder["rule"]) for reminder in export["reminders"]],
        }

    ana.say(document=telegram.upload((RELEASED / "ana.json").read_bytes(), file_name="ana.json"))
    await bot.idle()
    ana.say("/export")
    await bot.idle()
    [export] = (message.content for message in ana.received if message.content)
    assert contents(json.loads(export)) == contents(released("42"))


async def test_the_waiting_messages_are_answered(running, boris):
    assert [message.text for message in boris.received] == ["OK.", "OK."]
    assert "Казань" in running.chats[0].text


@on_sqlite
async def test_a_table_can_be_filtered(running, ana):
    running.call("filter_table", table="statement", where=["Payee = Pingo Doce"])
    await running.tell(ana, "What did I pay at the supermarket?")
    assert "2 of 4 rows match" in running.chats[-1].last


@on_sqlite
async def test_the_muted_fact_stays_out_of_requests(running, ana):
    await running.tell(ana, "What do you know about my health?")
    assert "narcolepsy" not in running.chats[-1].text


@on_sqlite
async def test_the_repeating_reminder_ends_on_its_date(running, ana):
    for _ in range(5):
        await running.later(weeks=1)
    assert sum("water the tulips" in message.text for message in ana.received) == 3


@on_sqlite
async def test_access_is_as_it_was(running):
    assert await running.app.tokens.subject("mcp", TOKENS["42"]) == "42"
    assert await running.app.tokens.subject("mcp", TOKENS["44"]) is None
    assert not await running.app.access.allows("44")


@on_sqlite
async def test_private_mode_stays_on(running, telegram):
    await running.tell(telegram.person(45, first_name="Dora"), "Or to Tromsø")
    assert {turn.state for turn in await running.turns(45)} == {"private"}


async def test_its_amounts_add_up_in_one_unit_and_its_weights_do_not(running):
    async with running.app.memories.open("42") as memory:
        assert (await memory.events.tally(tags=["taxi"])).sums == {"EUR": 37.5}
        weights = await memory.events.tally(words="weight")
    assert (weights.sums, [str(series.mean) for series in weights.readings]) == ({}, ["71.10"])


@on_sqlite
async def test_a_stored_statement_is_summed_by_month(running, ana):
    running.call("filter_table", table="statement", where=["Amount < 0"], by="month")
    await running.tell(ana, "What did I pay, by month?")
    assert "2024-04: 3 rows; Amount: total -100 EUR" in running.chats[-1].last


@on_sqlite
async def test_a_stored_workbook_keeps_its_sheets_apart(running, ana):
    running.call("filter_table", table="flats.xlsx")
    await running.tell(ana, "What is in the workbook?")
    assert "Rent, over all matching rows: total 2150.5" in running.chats[-1].last
    assert "flats.xlsx, Visits: 2 of 2 rows match" in running.chats[-1].last
