import sqlite3
from contextlib import closing

from bot.queue import inbox
from tests.postgres import on_sqlite


def inbox_holds(bot, words):
    return any(words.encode() in path.read_bytes() for path in bot.data.glob("inbox.db*"))


@on_sqlite
async def test_an_answered_message_soon_leaves_the_inboxs_files(stopped_bot, ana, monkeypatch):
    monkeypatch.setattr(inbox, "SCRUB_SECONDS", 0.05)
    await stopped_bot.start()
    await stopped_bot.tell(ana, "My cat is called Bublik. " * 100)
    await stopped_bot.until(lambda: not inbox_holds(stopped_bot, "Bublik"))


@on_sqlite
async def test_a_stop_leaves_no_answered_message_though_another_process_keeps_the_files_open(bot, ana):
    await bot.tell(ana, "My cat is called Bublik")
    with closing(sqlite3.connect(bot.data / "inbox.db")) as other:
        other.execute("SELECT count(*) FROM inbox").fetchall()
        await bot.stop()
        assert not inbox_holds(bot, "Bublik")
