import re
import threading
from pathlib import Path

import pytest

import memory
from memory import InputError, Memories, Role, Turn, memories
from memory.erasure.delete import wipe
from tests.process import traces_of


async def test_any_string_names_a_memory_of_its_own_inside_the_folder(tmp_path, embedder, clock, monkeypatch):
    monkeypatch.setattr(memories, "MOST_IDLE", 2)
    names = ["42", "-100", "..", "../x", "/etc", "Ana", "ana", "Аня" * 100, "a b\n"]
    async with Memories(tmp_path / "data", embedder=embedder) as everyone:
        for name in names:
            async with everyone.open(name) as opened:
                await opened.add([Turn(role=Role.USER, text=name, at=clock())])
        assert len(list(tmp_path.rglob("*-wal"))) == 2, "the others were closed"
        for name in names:
            async with everyone.open(name) as opened:
                assert [turn.text for turn in await opened.recent(5)] == [name]
        assert await everyone.ids() == sorted(names)
        with pytest.raises(InputError):
            await everyone.exists(" ")
    assert {path.parent.parent for path in tmp_path.rglob("*.db")} == {tmp_path / "data/users"}


async def test_threads_stay_few_however_many_memories_are_used(tmp_path, embedder, monkeypatch):
    monkeypatch.setattr(memories, "MOST_IDLE", 2)
    before = threading.active_count()
    async with Memories(tmp_path, embedder=embedder) as everyone:
        for number in range(30):
            async with everyone.open(str(number)):
                pass
        assert threading.active_count() - before < 10


async def test_a_task_may_hold_more_memories_than_stay_open(tmp_path, embedder, clock, monkeypatch):
    monkeypatch.setattr(memories, "MOST_IDLE", 1)
    async with Memories(tmp_path, embedder=embedder) as everyone, everyone.open("ana") as ana:
        async with everyone.open("group") as group:
            await group.add([Turn(role=Role.USER, text="Hello", at=clock())])
        await ana.add([Turn(role=Role.USER, text="Still here", at=clock())])
        assert [turn.text for turn in await ana.recent(1)] == ["Still here"]


async def test_an_erasure_that_a_crash_cut_short_is_finished_at_the_next_opening(tmp_path, embedder, clock):
    async with Memories(tmp_path, embedder=embedder) as crashed, crashed.open("ana") as opened:
        await opened.add([Turn(role=Role.USER, text="My cat is called Bublik", at=clock())])
        await wipe(opened.store)
        assert traces_of("Bublik", tmp_path)
        async with Memories(tmp_path, embedder=embedder) as restarted, restarted.open("ana"):
            assert not traces_of("Bublik", tmp_path)


def test_the_documented_example_runs_and_every_export_is_documented(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/library.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert "Bublik" in capsys.readouterr().out
    assert [name for name in memory.__all__ if f"`{name}" not in page or not getattr(memory, name)] == []
