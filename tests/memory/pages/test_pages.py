import json

import pytest

from memory import InputError, Mention, Role, Shown, Subject, Turn, export_json, export_vault, import_file
from memory.pages.names import pages_named
from memory.recall import page_choice
from tests.memory.consolidation.talk import Scripted, entry


async def contents(memory):
    return {page.name: {each.key: each.value for each in page.entries} for page in await memory.pages.all()}


@pytest.fixture
async def two_annas(learn):
    await learn("I am a welder", "work.job", "welder")
    await learn("Anna Weber is a nurse", "work.job", "nurse", subject="Anna Weber")
    await learn("Anna Kurz is a pilot", "work.job", "pilot", subject="Anna Kurz")


async def test_namesakes_keep_their_own_facts_under_one_key(ana, two_annas):
    assert await contents(ana) == {"Anna Kurz": {"job": "pilot"}, "Anna Weber": {"job": "nurse"}}


async def test_the_profile_has_only_the_users_own_facts(ana, two_annas):
    assert json.loads((await ana.profile()).json) == {"work": {"job": "welder"}}


async def test_a_retraction_ends_only_its_subjects_fact(ana, two_annas, learn):
    await learn("Anna Kurz is no longer a pilot", "work.job", None, subject="Anna Kurz")
    assert {each.value for each in await ana.facts.current()} == {"welder", "nurse"}


async def test_a_first_name_finds_both_namesakes(ana, two_annas):
    assert [page.name for page in await ana.pages.find("anna")] == ["Anna Kurz", "Anna Weber"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("A gift for Anna?", ["Anna Weber", "Anna Kurz"]),
        ("How is anna weber?", ["Anna Weber"]),
        ("Что подарить Анне Вебер?", ["Anna Weber", "Anna Kurz"]),
        ("Call my sister", ["Anna Weber"]),
        ("Is Will coming?", ["Will"]),
        ("It will rain", []),
        ("给李明买什么礼物", ["李明"]),
    ],
)
def test_a_text_names_pages(text, named):
    entries = [entry("family.relation", "sister", subject="Anna Weber")]
    entries += [entry("work.job", "pilot", subject=name) for name in ("Anna Kurz", "Will", "李明")]
    assert pages_named(text, entries) == named


async def test_a_named_page_comes_whole(ana, two_annas, learn):
    await learn("She wears size 39 shoes", "clothes.shoes", "size 39", subject="Anna Weber")
    page = (await ana.recall("Write a card for Anna Weber")).text.partition("</memory>")[0]
    assert "nurse" in page
    assert "size 39" in page
    assert "pilot" not in page


async def test_a_page_that_does_not_fit_says_so(ana):
    for number in range(40):
        await ana.store.logbook.append(entry(f"likes.band_{number}", f"likes band number {number}", subject="Tom"))
    recalled = await ana.recall("What does Tom like?", tokens=200)
    assert "more lines did not fit" in recalled.text
    assert recalled.tokens <= 200


@pytest.mark.parametrize(("clear_from", "is_shown"), [(0, True), (1, False)])
async def test_a_topic_goes_past_the_budget_only_if_it_is_clearly_meant(ana, monkeypatch, clear_from, is_shown):
    monkeypatch.setattr(page_choice, "CLEARLY_ABOUT_FROM", clear_from)
    for number in range(40):
        await ana.store.logbook.append(entry(f"books.novel_{number}", f"enjoyed reading novel {number}"))
    text, known = (
        "Recommend me a novel to read",
        Shown.of([await ana.store.logbook.append(entry("work.job", "welder"))]),
    )
    assert "## books" in (await ana.recall(text, known=known)).text
    assert ("## books" in (await ana.recall(text, known=known, tokens=300, room=2000)).text) == is_shown


async def test_consolidation_is_shown_a_withheld_fact_that_the_last_of_many_messages_changes(ana, clock):
    await ana.store.logbook.append(entry("health.medication", "sertraline 50 mg", sensitive=True))
    errands = [f"Errand {number}: " + "we painted the fence and then swept the yard. " * 6 for number in range(8)]
    await ana.add([Turn(role=Role.USER, text=text, at=clock()) for text in (*errands, "My sertraline is 100 mg now")])
    await ana.consolidate(model := Scripted(), sitting_over=True)
    assert "sertraline 50 mg" in model.requests[0].user


async def test_my_sister_and_her_name_become_one_page(ana, learn):
    await learn("My sister is a nurse", "work.job", "nurse", subject="my sister")
    await learn("Anna, my sister, is visiting", "family.relation", "sister", subject="Anna")
    await learn("My sister lives in Kiel", "home.city", "Kiel", subject="My sister")
    assert await contents(ana) == {"Anna": {"job": "nurse", "relation": "sister", "city": "Kiel"}}


async def test_a_page_takes_its_subjects_name_once_it_is_told(ana, learn):
    await learn("My sister is a nurse", "work.job", "nurse", subject="sister")
    await learn("Her name is Anna", "family.name", "Anna", subject="sister")
    [page] = await ana.pages.find("sister")
    assert page.name == "Anna"


async def test_a_merge_keeps_the_older_value_as_history(ana, two_annas):
    page = await ana.pages.merge("Anna Weber", into="Anna Kurz")
    assert [each.value for each in await ana.facts.history(page.entries[0].id)] == ["nurse", "pilot"]


async def test_a_split_moves_only_the_chosen_facts(ana, two_annas, learn):
    await learn("She lives in Kiel", "home.city", "Kiel", subject="Anna Weber")
    await ana.pages.split((await ana.pages.get("Anna Weber")).entries[1:], "Anna Roth")
    pages = await contents(ana)
    assert (pages["Anna Weber"], pages["Anna Roth"]) == ({"job": "nurse"}, {"city": "Kiel"})


async def test_a_renamed_page_is_found_whole_by_its_new_name(ana, two_annas):
    await ana.update_index()
    await ana.pages.rename("Anna Weber", "Annika Lindqvist-Oberhausen")
    assert "Annika Lindqvist-Oberhausen, work, job: nurse" in [hit.text for hit in await ana.search("Annika")]


@pytest.mark.parametrize("name", ["anna kurz", " ", "x" * 81])
async def test_a_taken_or_impossible_name_is_refused(ana, two_annas, name):
    with pytest.raises(InputError):
        await ana.pages.rename("Anna Weber", name)


async def test_forgetting_a_name_erases_its_page_though_no_value_has_it(ana, two_annas):
    await ana.pages.rename("Anna Weber", "Zofia")
    await ana.forget(Subject(words="Zofia"))
    assert "Zofia" not in await export_json(ana)
    assert await contents(ana) == {"Anna Kurz": {"job": "pilot"}}


async def test_pages_survive_an_export_and_an_import(ana, memories, two_annas, tmp_path):
    (path := tmp_path / "export.json").write_text(await export_json(ana), encoding="utf-8")
    await import_file(path, memories, user="copy")
    async with memories.open("copy") as copy:
        assert await contents(copy) == await contents(ana)


async def test_the_vault_has_a_file_for_each_page(ana, two_annas):
    assert "nurse" in (await export_vault(ana))["Pages/Anna Weber.md"]


async def test_a_model_reads_a_page_by_its_name(ana, two_annas):
    text, _ = await ana.lookup.topic("anna kurz")
    assert "pilot" in text
    assert "nurse" not in text


async def test_consolidation_is_shown_the_page_that_a_turn_names(two_annas, learn):
    request = await learn("Anna Kurz moved to Kiel", "home.city", "Kiel", subject="Anna Kurz")
    assert '"job (Anna Kurz)": "pilot"' in request.user


@pytest.mark.parametrize("mention", [Mention.MUTED, Mention.RELEVANT])
async def test_renaming_a_withheld_page_does_not_bring_its_names_back(ana, learn, mention):
    await learn("Dr Lang is a lawyer", "work.job", "lawyer", subject="Dr Lang")
    [fact] = await ana.facts.current()
    await ana.set_mention(fact, mention)
    page = await ana.pages.rename("Dr Lang", "Petra")
    assert [each.mention for each in page.entries] == [mention, mention]
