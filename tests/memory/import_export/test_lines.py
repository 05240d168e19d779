from datetime import UTC, datetime

import pytest

from memory.errors import InputError
from memory.import_export.history import SkipReason
from memory.records import Role, State
from tests.memory.import_export.samples import as_lines, line, texts


async def test_a_line_becomes_an_imported_turn_outside_the_live_conversation(bring, ana):
    await bring(as_lines(line("My cat is Bublik", speaker="Ana"), line("Noted", role="assistant")))

    first, second = await ana.store.turns.after()
    assert (first.role, first.text, first.speaker, first.state) == (
        Role.USER,
        "My cat is Bublik",
        "Ana",
        State.IMPORTED,
    )
    assert first.at == datetime(2024, 5, 8, 13, 56, tzinfo=UTC)
    assert second.role is Role.ASSISTANT
    assert await ana.recent(10) == []


async def test_equal_lines_are_two_turns_but_the_same_file_stores_nothing_twice(bring, ana):
    file = as_lines(line("yes"), line("no", at="2024-05-09"), line("yes"))
    await bring(file)

    again = await bring(file)

    assert await texts(ana) == ["yes", "no", "yes"]
    assert (again.turns, again.skipped, again.import_id) == (0, {SkipReason.KNOWN: 3}, None)


async def test_a_time_spelled_another_way_is_the_same_turn(bring, ana):
    await bring(as_lines(line("Hello")))
    await bring(as_lines(line("Hello", at="2024-05-08 16:56+03:00")))

    assert await texts(ana) == ["Hello"]


async def test_each_user_of_a_file_gets_their_own_turns_unless_one_is_named(bring, memories, ana):
    file = as_lines(line("a1"), line("b1", user=42), line("a2"), line("a1", user="42"))

    report = await bring(file, user=None)
    await bring(file, user="vera")

    assert report.memories == ("ana", "42")
    assert await texts(ana) == ["a1", "a2"]
    async with memories.open("42") as other, memories.open("vera") as vera:
        assert await texts(other) == ["b1", "a1"]
        assert await texts(vera) == ["a1", "b1", "a2", "a1"]


async def test_a_time_without_a_zone_is_in_the_memorys_and_a_missing_one_is_that_of_the_line_before(bring, ana, clock):
    await ana.store.state.prefer(timezone="Asia/Tokyo")

    await bring(as_lines(line("a", at=None), line("b", at="2023-01-02T09:00:00"), line("c", at="")))

    midnight = datetime(2023, 1, 2, tzinfo=UTC)
    assert [turn.at for turn in await ana.store.turns.after()] == [clock(), midnight, midnight]


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ('{"role": "user", "text": "secret', "not one JSON object"),
        ('["secret"]', "should be a JSON object"),
        ('{"user": "ana", "role": "user"}', '"text" is missing'),
        ('{"user": "ana", "role": "secret", "text": "x"}', "\"role\" should be 'user' or 'assistant'"),
        ('{"user": "ana", "role": "user", "text": ["secret"]}', '"text" should be a valid string'),
        ('{"user": "ana", "role": "user", "text": "secret", "at": "01/02/2024"}', '"at" should be an ISO 8601'),
        ('{"user": "ana", "role": "user", "text": "secret", "at": "0001-01-01"}', '"at" should have a year'),
        ('{"role": "user", "text": "secret"}', "--user"),
        pytest.param("[" * 100_000, "too deep", id="nested"),
    ],
)
async def test_a_bad_line_is_named_and_nothing_is_stored(bring, memories, bad, fault):
    with pytest.raises(InputError, match="line 602") as refusal:
        await bring(as_lines(*[line("fine")] * 600) + "\n" + bad, user=None)

    assert fault in str(refusal.value)
    assert "secret" not in str(refusal.value)
    assert await memories.ids() == []


async def test_a_bad_first_line_is_named_too(bring):
    with pytest.raises(InputError, match="line 1"):
        await bring("My history\n" + as_lines(line("fine")))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1251"])
async def test_a_file_saved_on_windows_reads_the_same(bring, ana, encoding):
    said = ["Мою кошку зовут Бублик, ей три года", "Я ищу двухкомнатную квартиру рядом с работой"]

    await bring(as_lines(*map(line, said)).replace("\n", "\r\n\r\n").encode(encoding))

    assert await texts(ana) == said


async def test_a_change_of_encoding_far_into_the_file_is_refused_rather_than_garbled(bring):
    with pytest.raises(InputError, match=r"line 301: .*UTF-8"):
        await bring(as_lines(*[line("x" * 1000)] * 300, line("Бублик")).encode("cp1251"))


async def test_separators_in_a_text_do_not_end_its_line_and_half_an_emoji_is_replaced(bring, ana):
    await bring(as_lines(line("a\u2028b\x85c"), line(" ")) + '{"role": "user", "text": "cut \\ud83d"}')

    assert await texts(ana) == ["a\u2028b\x85c", "cut \ufffd"]
