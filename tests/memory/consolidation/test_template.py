from pathlib import Path

import pytest

from memory.errors import InputError
from memory.template import load_template
from tests.memory.consolidation.talk import Scripted, change, entry, reply


@pytest.fixture
def realtor():
    return load_template(Path(__file__).parents[3] / "examples/realtor/profile.toml")


def test_it_knows_which_fields_are_unknown(realtor):
    filled = [entry("housing.budget", "90k"), entry("districts.rejected_khimki", "far"), entry("misc.rooms", "two")]
    assert set(realtor.unknown([])) - set(realtor.unknown(filled)) == {"housing.budget", "districts.rejected"}


def test_it_labels_what_it_knows_and_keeps_the_rest(realtor):
    assert realtor.label("housing") == "Жильё"
    assert realtor.label("housing", "budget") == "Бюджет"
    assert realtor.label("districts", "rejected_old_town") == "Не подходит: old town"
    assert (realtor.label("hobbies"), realtor.label("housing", "floor")) == ("hobbies", "floor")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('[topics.a]\nlabel = "A\n', 2, "character"),
        ('never = [\n"a",\n', 2, "value"),
        ('never = [\n"a",\n]\n\n[topics.a]\nfields.b = { lable = "B" }\n', 6, "no such setting"),
        ('[topics.a]\nfields.b = { label = "B" }\n[topics.c]\nfields.b = { list = "yes" }\n', 4, "boolean"),
        ('# Mine\n[topics."My Flat"]\n', 2, "small letters"),
        ('[topics.a]\nfields.b = "B"\n', 2, "table"),
        ('\nnever = [\n"a",\n7]\n', 2, "string"),
        ('\n\nnever = ["é"]'.encode("latin-1"), 3, "UTF-8"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, text, line, cause):
    path = tmp_path / "profile.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InputError, match=f"line {line}: .*{cause}"):
        load_template(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.toml"):
        load_template(tmp_path / "gone.toml")


async def test_consolidation_follows_it_and_keeps_what_it_does_not_name(store, say, consolidator_of, realtor, facts):
    await store.logbook.append(entry("hobbies.sport", "chess"))
    await say("We need a lift", "We need a balcony", "Номер паспорта 4509 123456")
    wishes = [change("housing.must", "lift", 1), change("housing.must", "balcony", 2)]
    model = Scripted(
        reply(*wishes, change("client.id", "паспорт 4509 123456", 3), summary="Ищет квартиру. Номер паспорта 4509.")
    )

    await consolidator_of(store, template=realtor).run(model)

    assert "a hard requirement" in model.requests[0].system
    assert await facts() == {"hobbies.sport": "chess", "housing.must": "lift", "housing.must_balcony": "balcony"}
    assert (await store.summaries.running(1)).text == "Ищет квартиру."
