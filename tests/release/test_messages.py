"""The releases spelled edits, answers and a message's parts inside origins. The upgrade makes links of them."""

import shutil
from pathlib import Path

import pytest

from memory import Memories, MessageLink, Subject, import_file
from memory.db.backends import MIGRATIONS
from memory.db.postgres.server import Server
from tests.postgres import on_postgres, on_sqlite
from tests.release.test_6d00762 import running, upgraded  # noqa: F401

HERE = Path(__file__).parent
CONCERT = "telegram:123456789:42:81:1715230800"
SECOND_PHOTO = "telegram:123456789:42:73:1715230800"
LEASES = {"b39a804": "telegram:123456789:42:25:1715191200", "6d00762": "telegram:123456789:42:67:1715230800"}
OLD_ROWS = """
INSERT INTO conversations VALUES ('42', 1, 'main', FALSE, 0, FALSE);
INSERT INTO turns (memory_id, id, conversation, sitting, at, role, kind, state, origin, tokens, cut, text)
SELECT '42', id, 1, 1, 0, 'user', 'own', 'done', origin, 1, FALSE, 'One two'
FROM (VALUES (1, 'telegram:1'), (2, 'telegram:1#1'), (3, 'telegram:2@9')) AS old (id, origin);
INSERT INTO state VALUES
    ('42', 'kept.message.telegram:2', '{"turn":"telegram:1","start":4,"end":7,"files":["f"]}'),
    ('42', 'kept.zone-asked', 'yes');
"""


@pytest.fixture
def migrated_database():
    """These tests start from an empty database."""


@pytest.fixture(params=["data", "export"])
def kept_as(request):
    return request.param


@pytest.fixture
async def memory(release, kept_as, tmp_path, embedder):
    if kept_as == "data":
        shutil.unpack_archive(HERE / release / "data.zip", tmp_path / "data")
    async with Memories(tmp_path / "data", embedder=embedder) as memories:
        if kept_as == "export":
            await import_file(HERE / release / "ana.json", memories, user="42", index=False)
        async with memories.open("42") as opened:
            yield opened


@pytest.mark.parametrize("release", LEASES)
async def test_a_document_goes_with_its_message(memory, release):
    await memory.forget(Subject(message=LEASES[release]))
    assert "lease.txt" not in [document.title for document in await memory.documents.all()]


@pytest.mark.parametrize("release", LEASES)
async def test_answers_are_known_as_such(memory):
    answers = [turn for turn in await memory.store.turns.all() if turn.text == "OK."]
    assert answers
    assert all(turn.answers for turn in answers)


@pytest.mark.parametrize("release", ["6d00762"])
async def test_edits_are_versions_of_their_message(memory):
    links = await memory.messages.links(CONCERT)
    assert [bool(link.edit) for link in links] == [False, True, True]
    assert [turn.text.split()[-1] for turn in await memory.messages.turns(links)] == ["Fryday", "Friday", "Saturday"]


@pytest.mark.parametrize(("release", "kept_as"), [("6d00762", "data")])
async def test_an_albums_parts_keep_their_places(memory):
    [link] = await memory.messages.links(SECOND_PHOTO)
    [turn] = await memory.messages.turns([link])
    assert (turn.text[: link.start], len(link.files)) == ("The one on Rua Nova", 1)
    assert not await memory.state.starting("kept.message.")


@on_postgres
async def test_postgresql_upgrades_its_own_rows(database_url, tmp_path, embedder):
    (released := tmp_path / "released").mkdir()
    for script in MIGRATIONS.glob("000[1-7]_*.sql"):
        shutil.copy(script, released)
    server = Server(database_url)
    try:
        await (await server.pool("memory", released, 1)).execute(OLD_ROWS)
    finally:
        server.close()
    async with Memories(database_url, embedder=embedder) as memories, memories.open("42") as opened:
        assert await opened.messages.links("telegram:2") == [
            MessageLink(message="telegram:2", turn=1, start=4, stop=7, files=("f",)),
            MessageLink(message="telegram:2", turn=2, files=("f",)),
            MessageLink(message="telegram:2", edit="telegram:2@9", turn=3),
        ]


@pytest.fixture
def forget_old(running, telegram, ana):  # noqa: F811
    """Replies /forget to a message from before the upgrade, and confirms."""

    async def forget(author, text, at):
        old = telegram.post({"from": author, "chat": ana.chat, "text": text, "date": int(at.timestamp())})
        ana.say("/forget", reply_to=old)
        await running.idle()
        await running.press(ana, ana.received[-1])

    return forget


@on_sqlite
async def test_an_old_answer_is_recognised_though_its_id_was_not_kept(running, telegram, forget_old):  # noqa: F811
    before = await running.turns(42)
    [answer] = [turn for turn in before if turn.text == "Lovely."]
    await forget_old(telegram.me, "Lovely.", answer.at)
    assert await running.turns(42) == [turn for turn in before if turn != answer]


@on_sqlite
async def test_an_old_note_is_recognised_though_its_id_was_not_kept(running, ana, forget_old):  # noqa: F811
    async with running.app.memories.open("42") as opened:
        [note] = [entry for entry in await opened.facts.all() if entry.topic == "notes"]
    await forget_old(ana.user, f"/remember {note.value}", note.at)
    assert "notes" not in await running.profile(ana)
