"""Every language in the table, against every library that it is handed to."""

from datetime import UTC, date, datetime

import pytest
from babel.dates import format_date

from memory.text import words
from memory.text.dates import periods
from memory.text.words import LANGUAGES, languages, locale, terms

NOW = datetime(2024, 5, 8, 12, tzinfo=UTC)
each_language = pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.code)


@each_language
def test_its_stop_words_and_its_stemmer_exist(language):
    text = " ".join(sorted(words._stop_words(language) - words._stop_words(LANGUAGES[0]) or {"the"}))
    assert len(words._stop_words(language)) > 20
    assert all(words.stem(word, language.code) for word in text.split())
    assert terms(f"{text} zx-48113")[-1] == "zx-48113"


@each_language
def test_its_dates_are_read(language):
    for day in (date(2023, month, 14) for month in range(1, 13)):
        for text in (day.isoformat(), format_date(day, "d MMMM y", locale=locale(language.code))):
            assert [period.since.date() for period in periods(text, [language.code], NOW, UTC)] == [day], text


async def test_a_norwegian_question_is_answered(diary, caplog):
    await diary.say("Katten min heter Pus")
    await diary.chatter()
    await diary.say("Jeg kjøpte en sykkel", at=NOW.replace(day=7))
    assert languages("Hva heter katten min?") == {"no"}
    assert (await diary.find("Hva heter katten min?")).hits[0].text == "Katten min heter Pus"
    assert dict((await diary.find("Hva gjorde jeg i går, og hvorfor?")).hits[0].signals)["date"] > 0
    assert "ERROR" not in caplog.text


ACCENTED = [
    ("Tôi để chìa khóa dự phòng dưới chậu xương rồng", "chia khoa du phong o dau"),
    ("Cuối tuần tôi đi Đà Nẵng", "da nang"),
    ("Náhradní klíče jsou ve skříňkách u dveří", "co je ve skrinkach"),
    ("Kupiłem żółty kajak w Łodzi", "gdzie jest zolty kajak"),
    ("Toi de chia khoa du phong duoi chau xuong rong", "chìa khóa dự phòng ở đâu"),
]


@pytest.mark.parametrize(("told", "asked"), ACCENTED)
async def test_words_are_found_with_or_without_their_accents(diary, told, asked):
    await diary.say(told)
    await diary.chatter()
    best = (await diary.find(asked)).hits[0]
    assert best.text == told
    assert dict(best.signals)["words"] > 0


async def test_an_older_index_gains_the_unaccented_words(diary):
    told, asked = ACCENTED[0]
    await diary.say(told)
    await diary.chatter()
    await diary.index.catch_up()
    await diary.store.db.rows("DELETE FROM postings WHERE memory_id = :memory AND term LIKE '~%'")
    state = await diary.index.state()
    state.version = 3
    await state.write(diary.store)
    assert dict((await diary.find(asked)).hits[0].signals)["words"] > 0
