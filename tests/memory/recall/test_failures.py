import pytest

from memory.errors import EmbedderError, ServerUnavailableError, StorageError


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("part", "error"),
    [
        ("recall.question.periods", ValueError("no such date")),
        ("recall.question.periods", OverflowError("no such date")),
        ("recall.question.calibrate", EmbedderError("down")),
        ("index.index.Index.catch_up", EmbedderError("down")),
        ("index.index.Index.catch_up", StorageError("the disk is full")),
        ("working_set.working_set.WorkingSet.update", StorageError("the disk is full")),
    ],
)
@pytest.mark.parametrize("backend", ["sqlite"])
async def test_an_expected_failure_costs_only_its_own_part(diary, monkeypatch, caplog, part, error):
    [turn] = await diary.say("My cat is called Pus", at=diary.now.replace(day=1))
    await diary.index.catch_up()
    await diary.say("The bus was late again")
    monkeypatch.setattr(f"memory.{part}", failing(error))
    recalled = await diary.find("What was my cat called last week?")
    await diary.recall.observe(turn, recalled)
    assert recalled.hits[0].text == "My cat is called Pus"
    assert any(record.levelname == "WARNING" for record in caplog.records)


async def test_a_bug_is_not_taken_for_a_poor_memory(diary, monkeypatch):
    await diary.say("My cat is called Pus")
    monkeypatch.setattr(diary.index.postings, "find", failing(KeyError("a bug")))
    with pytest.raises(KeyError):
        await diary.find("my cat")


async def test_a_database_that_is_down_is_not_taken_for_an_empty_memory(diary, monkeypatch):
    await diary.say("My cat is called Pus")
    monkeypatch.setattr(diary.index.postings, "find", failing(ServerUnavailableError("down")))
    with pytest.raises(ServerUnavailableError):
        await diary.find("my cat")
