import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from memory import ErasedError, Role, StorageError, Turn
from memory.db.backends import MIGRATIONS
from memory.db.sqlite import SqliteDatabase, empty_database
from memory.erasure.delete import wipe
from tests.postgres import on_sqlite


async def test_data_from_a_newer_version_is_refused_untouched(tmp_path):
    path = tmp_path / "memory.db"
    with closing(sqlite3.connect(path)) as newer:
        newer.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    with pytest.raises(StorageError, match="newer"):
        await SqliteDatabase.open(path, MIGRATIONS)
    assert path.read_bytes() == before


async def test_a_migration_that_fails_changes_nothing(tmp_path):
    (tmp_path / "0001_first.sql").write_text("CREATE TABLE first (a);\n")
    await (await SqliteDatabase.open(tmp_path / "a.db", tmp_path)).close()
    (tmp_path / "0002_second.sql").write_text("CREATE TABLE second (a);\nNOT SQL;\n")
    with pytest.raises(sqlite3.OperationalError):
        await SqliteDatabase.open(tmp_path / "a.db", tmp_path)
    (tmp_path / "0002_second.sql").write_text("CREATE TABLE second (a);\n")
    database = await SqliteDatabase.open(tmp_path / "a.db", tmp_path)
    assert await database.tables() == ["first", "second"]
    await database.close()


async def test_one_tasks_failure_does_not_undo_anothers_write(store):
    async def fail():
        async with store.transaction():
            await store.state.set("lost", "1")
            await asyncio.sleep(0)
            raise ValueError

    await asyncio.gather(fail(), store.state.set("kept", "1"), return_exceptions=True)
    assert await store.state.starting("") == {"kept": "1"}


async def test_the_query_cache_ends_with_its_block(store, open_store):
    other = await open_store()
    with store.db.query_cache():
        assert await store.state.get("name") is None
        await other.state.set("name", "new")
        assert await store.state.get("name") is None
    assert await store.state.get("name") == "new"


async def test_the_query_cache_follows_another_tasks_write(store):
    with store.db.query_cache():
        assert await store.state.get("name") is None
        await asyncio.create_task(store.state.set("name", "new"))
        assert await store.state.get("name") == "new"


async def test_the_query_cache_hides_no_erasure_from_a_transaction(store, open_store):
    other = await open_store()
    with store.db.query_cache():
        epoch = await store.epoch()
        await wipe(other)
        with pytest.raises(ErasedError):
            async with store.transaction(epoch):
                pass


async def test_a_new_memorys_file_is_what_the_migrations_make(tmp_path):
    await (await SqliteDatabase.open(tmp_path / "migrated.db", MIGRATIONS)).close()
    (tmp_path / "copied.db").write_bytes(empty_database(MIGRATIONS))

    def contents(name):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            return [*database.iterdump(), *database.execute("PRAGMA user_version")]

    assert contents("copied.db") == contents("migrated.db")


async def test_a_wipe_reaches_another_connection_refuses_its_stale_work_and_reuses_no_id(store, open_store, clock):
    other = await open_store()
    turn = Turn(role=Role.USER, text="Hello", at=clock(), origin="a")
    [first] = await other.turns.append((await other.conversations.current("main")).id, [turn, turn])
    epoch = await other.epoch()
    await wipe(store)
    assert await other.turns.after() == []
    with pytest.raises(ErasedError):
        async with other.transaction(epoch):
            pass
    [second] = await other.turns.append((await other.conversations.current("main")).id, [turn])
    assert second.id > first.id


@on_sqlite
async def test_a_slow_read_leaves_the_event_loop_and_a_transaction_survives_that(store):
    await store.db.many("INSERT INTO applied VALUES (:memory, :n)", [{"n": n} for n in range(300)])
    async with store.transaction():
        await store.state.set("kept", "1")
        other = asyncio.create_task(asyncio.sleep(0))
        assert await store.db.value("SELECT count(*) FROM applied a, applied b WHERE a.origin != b.origin") == 300 * 299
        assert other.done()
    assert await store.state.get("kept") == "1"


@on_sqlite
@pytest.mark.parametrize("steps", range(1, 8))
async def test_a_task_that_is_cancelled_again_and_again_takes_no_other_write_with_it(store, open_store, steps):
    async def never_finish():
        async with store.transaction():
            await store.state.set("lost", "1")
            await asyncio.Event().wait()

    cancelled = asyncio.create_task(never_finish())
    writing = asyncio.create_task(store.state.set("kept", "1"))
    for _ in range(steps):
        await asyncio.sleep(0)
    for _ in range(10):
        cancelled.cancel()
        await asyncio.sleep(0)
    await writing
    assert await (await open_store()).state.starting("") == {"kept": "1"}


def test_a_program_that_leaves_a_database_open_still_exits(tmp_path):
    program = (
        "import asyncio, pathlib; from memory.db.backends import FolderBackend;"
        "database = asyncio.run(FolderBackend(pathlib.Path()).open('ana'))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, timeout=60, check=False).returncode == 0


async def test_a_write_waits_for_another_processes_lock_off_the_event_loop(tmp_path):
    database = await SqliteDatabase.open(tmp_path / "memory.db", MIGRATIONS)
    with closing(sqlite3.connect(database.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        writing = asyncio.create_task(database.many("INSERT INTO counters VALUES ('ana', 'turn', :n)", [{"n": 7}]))
        assert not (await asyncio.wait([writing], timeout=0.05))[0]
        other.execute("COMMIT")
    await writing
    assert await database.value("SELECT value FROM counters") == 7
    await database.close()
