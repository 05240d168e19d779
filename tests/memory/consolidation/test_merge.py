from datetime import timedelta

import pytest

from memory.consolidation.merge import merged
from memory.consolidation.patch import Change
from memory.records import Author, Summary
from tests.memory.consolidation.talk import NOON, Scripted, change, entry, reply, user

LATER = NOON + timedelta(days=30)
CAT = entry("pets.cat", "has a cat called Bublik", sources=(1,), triggers=("vet",))
AGE = entry("pets.cat_age", "Bublik is 3 years old", sources=(5,), importance=0.8)
MERGE = [change("pets.cat", "cat Bublik, 3 years old"), change("pets.cat_age", None)]


def after(entries, *changes):
    appended = merged([Change(**each) for each in changes], entries, entries, LATER)
    return {f"{each.topic}.{each.key}": each for each in appended}


def test_a_merged_entry_carries_the_sources_of_its_parts():
    result = after([CAT, AGE], *MERGE)
    cat = result["pets.cat"]
    assert (cat.sources, cat.importance, cat.triggers, cat.said_at) == ((1, 5), 0.8, ("vet",), NOON)
    assert result["pets.cat_age"].value is None


def test_a_reply_that_retracts_everything_loses_nothing():
    entries = [
        CAT,
        AGE,
        entry("instructions.style", "answer briefly"),
        entry("districts.rejected_khimki", "too far", sources=(2,)),
        entry("plans.wedding", "on 2024-12-01"),
    ]
    assert after(entries, *(change(f"{each.topic}.{each.key}", None) for each in entries)) == {}


def test_one_item_of_a_list_does_not_absorb_another():
    first = entry("districts.rejected_khimki", "too far", sources=(2,))
    second = entry("districts.rejected_butovo", "too far", LATER, sources=(9,))
    assert after([first, second], change("districts.rejected_khimki", None)) == {}


def test_a_merge_invents_nothing():
    invented = [
        change("pets.cat", "a cat called Murka"),
        change("pets.dog", "Rex"),
        change("pets.cat_age", "Bublik, 9"),
    ]
    assert after([CAT, AGE], *invented) == {}


def test_a_past_plan_and_the_older_of_two_contradictions_are_retired():
    old, new = entry("money.budget", "80k"), entry("housing.max_budget", "90k", LATER)
    entries = [old, new, entry("plans.viewing", "on 2024-05-11")]
    assert after(entries, change("money.budget", None), change("plans.viewing", None)).keys() == {
        "money.budget",
        "plans.viewing",
    }
    assert after(entries, change("housing.max_budget", None)) == {}


async def test_it_runs_past_the_budget_at_most_daily_and_reads_the_episodes(store, consolidator_of, clock, facts):
    for each in (CAT, AGE, entry("notes.n", "mine, as written", author=Author.USER), entry("todo_list.jam", "jam")):
        await store.logbook.append(each)
    await store.conversations.start("main")
    await store.summaries.put(Summary(conversation=1, sitting=1, first_turn=1, last_turn=5, at=NOON, text="At the vet"))
    assert (await consolidator_of(store).run(Scripted())).calls == 0
    tight = consolidator_of(store, profile_tokens=35)

    assert [(await tight.run(Scripted("Sorry."))).calls for _ in range(2)] == [1, 0]
    clock.advance(days=1)
    model = Scripted(reply(*MERGE, change("notes.n", "mine")))
    report = await tight.run(model)

    assert "todo_list" not in model.requests[0].user
    assert "2024-05-08: At the vet" in model.requests[0].user
    assert (len(report.merged), report.learned) == (2, ())
    assert await facts() == {
        "pets.cat": "cat Bublik, 3 years old",
        "notes.n": "mine, as written",
        "todo_list.jam": "jam",
    }


def test_the_older_of_two_contradictions_ends_when_the_newer_was_said():
    entries = [entry("money.budget", "80k"), entry("housing.max_budget", "90k", LATER)]
    ended = after(entries, change("money.budget", None))["money.budget"]
    assert (ended.reworded, ended.said_at) == (False, LATER)


@pytest.fixture
async def merged_cat(ana):
    """Returns the turns that told the two facts."""
    turns = await ana.add([user("I have a cat called Bublik"), user("Bublik is 3 years old")])
    told = [
        await ana.store.logbook.append(entry(f"pets.{fact.key}", fact.value, sources=(turn.id,)))
        for fact, turn in zip((CAT, AGE), turns, strict=True)
    ]
    for each in after(told, *MERGE).values():
        await ana.store.logbook.append(each)
    return turns


async def test_recall_does_not_call_a_merged_fact_withdrawn(ana, merged_cat):
    block = (await ana.recall("How old is Bublik?")).text
    assert "3 years old" in block
    assert "↳" not in block


async def test_a_search_does_not_call_a_merged_fact_superseded(ana, merged_cat):
    for turn in merged_cat:
        assert (await ana.lookup.line(turn)).endswith(turn.text)


async def test_a_change_after_a_merge_is_shown_with_its_own_day(ana, merged_cat, clock):
    clock.advance(days=40)
    [cat] = await ana.facts.current()
    await ana.correct(cat, "cat Bublik, 4 years old")
    assert f"[REFUTED on {clock():%Y-%m-%d}; pets.cat is now: cat Bublik, 4" in await ana.lookup.line(merged_cat[0])
