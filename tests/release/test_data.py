"""What the released commit wrote must serve today's code. `b39a804/write.py` tells the story behind it."""

import asyncio
import itertools
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import aiohttp
import pytest

from tests.fakes.server import free_port
from tests.postgres import on_sqlite

RELEASED = Path(__file__).parent / "b39a804"
EXPORTS = {"42": RELEASED / "ana.json", "43": RELEASED / "boris.json", "-7": RELEASED / "group.json"}
STOPPED_AT = datetime(2024, 5, 9, 21, tzinfo=UTC)
FAMILY = {"id": -7, "type": "group", "title": "Family"}


@pytest.fixture
async def upgraded(stopped_bot, command, telegram):
    """A stopped bot on the released data, at the moment when that was written."""
    shutil.unpack_archive(RELEASED / "data.zip", stopped_bot.data)
    if stopped_bot.database_url:
        assert "Verified 3 memories" in await command("migrate", **stopped_bot.where)
        shutil.rmtree(stopped_bot.data)
    stopped_bot.clock.now = STOPPED_AT
    telegram.next_update_id, telegram.message_ids = 2000, itertools.count(100)
    telegram.post({"from": telegram.person(44, first_name="Ana").user, "chat": FAMILY, "text": "when is dinner?"})
    return stopped_bot


def released(user):
    return json.loads(EXPORTS[user].read_text())


def narrowed(now, then):
    """Today's export without the fields that were added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: narrowed(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(narrowed, now, then))
    return now


async def assert_whole(command, **where):
    exports = await asyncio.gather(*(command("export", f"--user={user}", **where) for user in EXPORTS))
    for user, export in zip(EXPORTS, exports, strict=True):
        then = released(user)
        del then["mnemogram"], then["exported_at"], then["pending"]  # the open question has a test of its own
        for turn in then["turns"] if user == "-7" else ():
            if turn["text"].startswith("Reminder: "):  # the upgrade finds out whose it is
                turn["sender"] = then["reminders"][0]["sender"]
        now = json.loads(export)
        for group in now["groups"]:  # so it is part of their own export now
            group["turns"] = [turn for turn in group["turns"] if turn["role"] == "user"]
        assert narrowed(now, then) == then


async def test_the_data_opens_whole_and_its_import_can_be_undone(upgraded, command):
    await assert_whole(command, **upgraded.where)
    assert "erased: 2." in await command("import", "--undo", "--user", "43", **upgraded.where)


@on_sqlite
async def test_the_backup_restores(command, backend):
    assert "Restored 3 memories" in await command("restore", RELEASED / "backup.zip")
    await assert_whole(command)


async def test_the_export_imports(bot, telegram, ana):
    def contents(export):
        return (
            export["profile"],
            [(turn["role"], turn["kind"], turn["text"], turn["at"]) for turn in export["turns"]],
            [
                [entry[name] for name in ("value", "current", "muted", "pinned", "refutes")]
                for entry in export["logbook"]
            ],
            sorted(summary["text"] for summary in export["summaries"]),
            [(reminder["text"], reminder["first"], reminder["rule"]) for reminder in export["reminders"]],
        )

    ana.say(document=telegram.upload(EXPORTS["42"].read_bytes(), file_name="ana.json"))
    await bot.idle()
    ana.say("/export")
    await bot.idle()
    [export] = (message.content for message in ana.received if message.content)
    assert contents(json.loads(export)) == contents(released("42"))


async def test_the_bot_goes_on_where_it_stopped(upgraded, telegram, ana, boris):
    bot, port = upgraded, free_port()
    await bot.start(timezone="Europe/Lisbon", mcp_http=True, http_host="127.0.0.1", http_port=port)
    await bot.idle()

    assert [message.text for message in telegram.chats[-7].values()] == ["when is dinner?", "Dinner is at seven."]
    assert [message.text for message in boris.received] == ["OK.", "OK."]
    first, second = bot.chats  # the group's answer was stored, and is not paid for again
    assert ("Где я живу?" in first.last, "Казань" in first.system) == (True, True)
    assert "И на чём я играю?" in second.last

    assert "Your instructions: Be brief" in (await ana.ask("Be brief")).text
    await bot.tell(ana, "/new", "На какой улице квартира по договору аренды?")
    asked = bot.chats[-1]
    assert "Занзибарской" in asked.last
    assert all(fact in asked.system for fact in ("Bublik", "midwife", "allergic to nuts"))
    assert not any(fact in asked.system for fact in ("nurse", "scooter", "narcolepsy"))

    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "profile", "arguments": {}}}
    token = (RELEASED / "mcp-token.txt").read_text().strip()
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    async with aiohttp.ClientSession() as http:
        assert "Bublik" in await (await http.post(f"http://127.0.0.1:{port}/mcp", json=call, headers=headers)).text()

    await bot.later(hours=20)
    assert [message.text for message in ana.unread] == ["⏰ Reminder: water the tulips"]
    assert len(telegram.chats[-7]) == 2, "the group's reminder was delivered before"


@on_sqlite
async def test_old_rows_get_the_relations_that_used_to_be_guessed(upgraded):
    await upgraded.start()
    await upgraded.idle()
    turns = await upgraded.turns(42)
    for before, turn in itertools.pairwise(turns):
        if before.conversation == turn.conversation:
            assert (before.exchange == turn.exchange) == (before.role == "user" and before.sitting == turn.sitting)
    async with upgraded.app.memories.open("-7") as group:
        assert all(reminder.exchange for reminder in (await group.reminders.all())[-1:])


@on_sqlite
async def test_the_old_vectors_are_kept_and_found_beside_new_ones(upgraded):
    await upgraded.start()
    await upgraded.idle()
    async with upgraded.app.memories.open("42") as memory:
        await memory.archive("The ferry leaves at dawn")
        await memory.update_index()
        rows = await memory.store.db.rows("SELECT passage, serial FROM vectors")
        assert any(passage == serial for passage, serial in rows), "as the migration numbered them"
        found = await memory.index.vectors.nearest(await memory.index.vectors.centre(), len(rows))
        assert len(set(found)) == len(rows) == (await memory.index.state()).passages
