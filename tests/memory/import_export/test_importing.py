import asyncio
from dataclasses import replace

import pytest

from memory.erasure.plan import Subject
from memory.errors import ErasedError, InputError
from memory.import_export.history import SkipReason
from memory.import_export.importing import import_file
from memory.import_export.storing import undo_import
from memory.memories import Memories
from memory.records import Entry, Role, Turn
from tests.memory.import_export.samples import (
    as_lines,
    claude_chat,
    gpt_chat,
    line,
    telegram_chat,
    texts,
    values,
    write,
)

LONG = as_lines(*(line(f"turn {number}") for number in range(1200)))
SHAPES = {
    "chatgpt": lambda *said: [gpt_chat("Chat", *said)],
    "claude": lambda *said: [claude_chat("Chat", *said)],
    "telegram": lambda *said: telegram_chat("Chat", *(("Ana", text) for text in said)),
    "lines": lambda *said: as_lines(*map(line, said)),
}


@pytest.mark.parametrize("shape", SHAPES)
async def test_the_same_export_twice_and_then_a_newer_one_leave_no_duplicates(bring, ana, shape):
    await bring(SHAPES[shape]("ok", "ok"))
    await bring(SHAPES[shape]("ok", "ok"))
    newer = await bring(SHAPES[shape]("ok", "ok", "ok", "new"))

    assert await texts(ana) == ["ok", "ok", "ok", "new"]
    assert (newer.turns, newer.skipped) == (2, {SkipReason.KNOWN: 2})
    assert len(await ana.store.conversations.all()) == 1


async def test_the_history_is_searchable_at_once(tmp_path, embedder):
    export = write(tmp_path / "export", [gpt_chat("A", "My cat is called Bublik"), gpt_chat("B", "Fix this SQL query")])

    async with Memories(tmp_path, embedder=embedder) as memories, memories.open("ana") as memory:
        await import_file(export, memories, user="ana")

        assert not await memory.index.is_behind()
        assert "Bublik" in (await memory.search("the name of my pet"))[0].text


async def test_an_interrupted_import_resumes_and_is_undone_as_one(bring, ana):
    importing = asyncio.create_task(bring(LONG, progress=lambda done, total: importing.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await importing
    assert 0 < len(await texts(ana)) < 1200

    steps = []
    await bring(LONG, progress=lambda *step: steps.append(step), index=False)

    assert await texts(ana) == [f"turn {number}" for number in range(1200)]
    assert steps == [(500, 1200), (1000, 1200), (1200, 1200)]
    assert await undo_import(ana) == 1200


async def test_a_wipe_stops_an_import_that_is_under_way(bring, ana):
    wipes = []

    with pytest.raises(ErasedError):
        await bring(LONG, progress=lambda *_: wipes.append(asyncio.create_task(ana.wipe())))

    await asyncio.gather(*wipes)
    assert await texts(ana) == []


async def test_undo_takes_what_was_stored_and_learned_from_it_alone_off_the_disk(tmp_path, bring, ana, clock):
    (live,) = await ana.add([Turn(role=Role.USER, text="I have a cat", at=clock())])
    report = await bring([claude_chat("Zanzibar", "I live in Zanzibar"), {"conversations_memory": "Loves Zanzibar."}])
    imported = await ana.store.turns.latest()
    fact = Entry(topic="home", key="city", value="Zanzibar", at=clock(), said_at=clock(), sources=(imported.id,))
    await ana.store.logbook.append(fact)
    await ana.store.logbook.append(replace(fact, key="pet", value="a cat", sources=(live.id, imported.id)))

    assert await undo_import(ana, report.import_id) == 3

    assert (await texts(ana), await values(ana)) == (["I have a cat"], ["a cat"])
    assert not any(b"zanzibar" in path.read_bytes().lower() for path in (tmp_path / "data").rglob("*.*"))


async def test_undo_goes_from_the_latest_import_back_and_outlives_a_forgetting(bring, ana):
    await bring(SHAPES["chatgpt"]("first", "Zanzibar"))
    await bring(SHAPES["chatgpt"]("first", "Zanzibar", "second"))
    await bring(SHAPES["chatgpt"]("first", "Zanzibar", "second"))
    await ana.forget(Subject(words="Zanzibar"))

    await undo_import(ana)
    assert await texts(ana) == ["first"]
    await undo_import(ana)
    assert await ana.store.conversations.all() == []
    with pytest.raises(InputError, match="no such import"):
        await undo_import(ana)


async def test_a_vendors_export_needs_a_user(bring):
    with pytest.raises(InputError, match="--user"):
        await bring(SHAPES["claude"]("Hello"), user=None)
