import asyncio

import pytest

from memory import Memories, Role, StorageError, Turn
from memory.db.postgres.server import Server
from tests.fakes.server import free_port
from tests.memory.import_export.samples import HashEmbedder
from tests.postgres import PASSWORD, on_postgres

pytestmark = on_postgres


@pytest.fixture
def migrated_database():
    """These tests start from an empty database."""


async def complaint(url):
    with pytest.raises(StorageError) as raised:
        async with Memories(url) as memories:
            await memories.ids()
    assert PASSWORD[:7] not in str(raised.value)
    return str(raised.value)


async def test_each_wrong_address_gets_its_cure_and_never_its_password(database_url, cluster):
    assert "is running" in await complaint(f"postgresql://me:{PASSWORD}@127.0.0.1:{free_port()}/x")
    assert "the password in" in await complaint(database_url.replace(PASSWORD, f"{PASSWORD}x"))
    assert "Create the database" in await complaint(cluster.url("missing"))
    assert "percent-encoded" in await complaint(f"postgresql://me:{PASSWORD}/x@127.0.0.1/x")


async def test_a_missing_extension_is_named_and_an_owner_without_special_rights_will_do(database_url, cluster):
    name = database_url.rpartition("/")[2]
    cluster.sql(database_url, f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'; ALTER DATABASE {name} OWNER TO {name}")
    assert "CREATE EXTENSION vector" in await complaint(cluster.url(name, user=name))
    cluster.sql(database_url, "CREATE EXTENSION vector")
    async with Memories(cluster.url(name, user=name)) as memories:
        assert await memories.ids() == []


async def test_a_newer_schema_is_refused(store, database_url):
    await store.db.rows("UPDATE mnemogram.versions SET version = 999")
    assert "newer Mnemogram" in await complaint(database_url)


async def test_migrations_run_once_when_servers_start_together_and_whole_or_not_at_all(database_url, tmp_path):
    async def start():
        server = Server(database_url)
        try:
            return await (await server.pool("trial", tmp_path, 1)).fetchval("SELECT count(*) FROM first")
        finally:
            server.close()

    (tmp_path / "0001_first.sql").write_text("CREATE TABLE first (a TEXT);\nINSERT INTO first VALUES ('a');\n")
    assert await asyncio.gather(*(start() for _ in range(5))) == [1] * 5
    (second := tmp_path / "0002_second.sql").write_text("INSERT INTO first VALUES ('b');\nNOT SQL;\n")
    with pytest.raises(Exception, match="syntax"):
        await start()
    second.write_text("INSERT INTO first VALUES ('b');\n")
    assert await asyncio.gather(start(), start()) == [2, 2]


async def test_a_small_user_among_large_ones_finds_all_of_their_own_and_nothing_else(database_url, clock):
    async with Memories(database_url, embedder=HashEmbedder()) as memories:
        for user, turns in (("large", 400), ("small", 3), ("larger", 600)):
            async with memories.open(user) as memory:
                await memory.add([Turn(role=Role.USER, text=f"{user} note {n}", at=clock()) for n in range(turns)])
                await memory.index.catch_up()
        async with memories.open("small") as memory:
            found = await memory.index.vectors.nearest(await memory.index.embedder.embed_query("large note 1"), 50)
            texts = await memory.index.passages.texts(found)
    assert (len(found), sorted(texts.values())) == (3, [f"small note {n}" for n in range(3)])


async def test_text_stays_text_but_for_a_nul(store, clock):
    text = "$1 :memory ' \\ %s \0 🙂"
    await store.turns.append(
        (await store.conversations.current("main")).id, [Turn(role=Role.USER, text=text, at=clock())]
    )
    assert (await store.turns.latest()).text == text.replace("\0", "\ufffd")
