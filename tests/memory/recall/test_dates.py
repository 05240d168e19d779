from datetime import UTC, date, datetime

import pytest

from memory.text.dates import periods
from memory.text.words import languages

NOW = datetime(2024, 5, 8, 12, tzinfo=UTC)  # a Wednesday


def read(text):
    return [(p.since.date(), (p.until - p.since).days) for p in periods(text, languages(text), NOW, UTC)]


@pytest.mark.parametrize(
    ("text", "first", "days"),
    [
        ("What did we discuss last Tuesday?", "2024-05-07", 1),
        ("What did we discuss last Wednesday?", "2024-05-01", 1),
        ("what did I eat yesterday", "2024-05-07", 1),
        ("what did I say three days ago", "2024-05-05", 1),
        ("my plans from last week", "2024-04-29", 7),
        ("what happened in October?", "2023-10-01", 31),
        ("what happened in May?", "2024-05-01", 31),
        ("What did Ana do in May 2023?", "2023-05-01", 31),
        ("the last week of October 2023", "2023-10-01", 31),
        ("on 3 June, 2023", "2023-06-03", 1),
        ("on June 3rd, 2023", "2023-06-03", 1),
        ("on the 3rd of June", "2023-06-03", 1),
        ("notes from 2023-06-03", "2023-06-03", 1),
        ("where did I live in 2022?", "2022-01-01", 365),
        ("что я говорил в марте?", "2024-03-01", 31),
        ("что было в мае 2023 года?", "2023-05-01", 31),
        ("что было в прошлый вторник", "2024-05-07", 1),
        ("а в пятницу?", "2024-05-03", 1),
        ("о чём мы говорили на прошлой неделе", "2024-04-29", 7),
        ("позавчера вечером", "2024-05-06", 1),
        ("две недели назад", "2024-04-22", 7),
        ("5 марта 2023 года", "2023-03-05", 1),
        ("письмо от 05.03.2023", "2023-03-05", 1),
        ("¿qué te dije en marzo?", "2024-03-01", 31),
        ("Was habe ich gestern gesagt?", "2024-05-07", 1),
    ],
)
def test_a_date_in_a_question_is_read(text, first, days):
    assert read(text) == [(date.fromisoformat(first), days)]


@pytest.mark.parametrize(
    "text",
    ["what is 2+2?", "we sat in the sun", "May I ask what I may eat?", "ticket ZX-2023", "two cats, one day",
     "my second flat", "a budget of 90,000", "у меня две кошки", "маятник и марка", "какое у меня среднее?"],
)  # fmt: skip
def test_other_words_and_numbers_are_no_date(text):
    assert read(text) == []
