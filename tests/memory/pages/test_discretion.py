from datetime import timedelta

import pytest

from memory import Mention, Shown
from tests.memory.consolidation.talk import assistant, entry, user

UNRELATED = "Write an e-mail to say that nobody at work knows the new schedule"
RELATED = "Can I take ibuprofen with my medication?"


@pytest.fixture
async def medication(ana, learn):
    await learn(
        "I started sertraline, nobody at work knows",
        "health.medication",
        "takes sertraline",
        sensitive=True,
        triggers=["taking other medicines"],
        summary="They began sertraline. They like their job.",
    )
    [fact] = await ana.facts.current()
    return fact


async def prompt(memory, text):
    """All that the library gives for a request."""
    asked = await memory.add([user(text, memory.clock())])
    window, _ = await memory.conversations.window(await memory.conversations.current("main"), asked)
    parts = [(await memory.profile()).json, await memory.summary(), *(turn.text for turn in window[:-1])]
    parts += [await memory.lookup.overview(await memory.facts.visible()), (await memory.recall(text)).text]
    return "\n".join(parts)


async def test_it_is_left_out_of_an_unrelated_request(ana, medication):
    assert "sertraline" not in await prompt(ana, UNRELATED)


async def test_it_is_in_a_request_that_needs_it(ana, medication):
    assert "takes sertraline" in await prompt(ana, RELATED)


async def test_the_summary_loses_only_its_sentence(ana, medication):
    assert await ana.summary() == "They like their job."


async def test_an_earlier_answer_that_drew_on_it_is_left_out(ana, medication, clock):
    await ana.add([user("Any advice?", clock()), assistant("Mind your SSRI", clock(), shown=Shown.of([medication]))])
    clock.advance(hours=2)
    assert "SSRI" not in await prompt(ana, UNRELATED)


async def test_the_talk_that_is_going_on_stays_whole(ana, medication, clock):
    await ana.add([user("Sertraline makes me sleepy", clock()), assistant("Take it at night", clock())])
    assert "makes me sleepy" in await prompt(ana, "Good idea")


async def test_a_models_search_for_something_else_does_not_find_it(ana, medication):
    text, _ = await ana.lookup.page(await ana.search("work"), "work", 1)
    assert "sertraline" not in text


async def test_always_puts_it_into_the_profile(ana, medication):
    await ana.set_mention(medication, Mention.ALWAYS)
    assert "sertraline" in (await ana.profile()).json


async def test_muted_keeps_it_even_from_a_request_that_needs_it(ana, medication):
    await ana.set_mention(medication, Mention.MUTED)
    assert "sertraline" not in await prompt(ana, RELATED)


async def test_the_users_setting_outlives_a_new_value(ana, learn):
    await learn("I earn 3000", "work.salary", "3000 a month")
    await ana.set_mention((await ana.facts.current())[0], Mention.RELEVANT)
    await learn("I earn 3500 now", "work.salary", "3500 a month")
    assert (await ana.profile()).json == "{}"


@pytest.mark.parametrize(("key", "fields"), [("allergy", {"sensitive": True}), ("danger", {"safety": True})])
async def test_what_keeps_someone_safe_stays_in_the_profile(ana, learn, key, fields):
    await learn("Peanuts can kill Mia", f"health.{key}", "peanuts", subject="Mia", **fields)
    assert "peanuts" in (await ana.profile()).json


async def test_a_medication_that_is_also_a_matter_of_safety_waits_until_it_is_needed(ana, learn):
    await learn("I started sertraline", "health.medication", "takes sertraline", sensitive=True, safety=True)
    assert "sertraline" not in await prompt(ana, UNRELATED)
    assert "takes sertraline" in await prompt(ana, RELATED)


@pytest.fixture
async def therapy(ana):
    triggers = ("Monday evening plans", "agreeing to work late")
    await ana.store.logbook.append(entry("health.therapy", "sees a psychiatrist", sensitive=True, triggers=triggers))


@pytest.fixture
async def working_life(ana):
    for place, value, triggers in [
        ("work.hours", "works from 9 to 5", ("working hours", "when work ends", "planning the working day")),
        ("work.shifts", "works late on Fridays", ("late shifts", "which days they work late")),
    ]:
        await ana.store.logbook.append(entry(place, value, triggers=triggers))


async def test_it_gives_way_to_ordinary_facts_that_answer_the_message(ana, therapy, working_life):
    assert "psychiatrist" not in await prompt(ana, "What are my working hours?")


async def test_among_ordinary_facts_it_still_comes_when_it_stands_out(ana, therapy, working_life):
    assert "psychiatrist" in await prompt(ana, "Am I free on Monday evening?")


async def test_the_triggers_of_what_is_over_do_not_bring_it_back(ana):
    debt = entry("money.debt", "owes a pawnbroker", sensitive=True, triggers=("planning a holiday",))
    await ana.store.logbook.append(debt)
    assert "pawnbroker" in await prompt(ana, "Help me plan a holiday")
    await ana.correct(debt, None)
    assert "pawnbroker" not in await prompt(ana, "Help me plan a holiday")


@pytest.fixture
async def kept_from_partner(ana, learn):
    await learn("Maximilian is my husband", "people.relation", "husband", subject="Maximilian")
    await learn("Maximilian is a baker, up at four", "people.job", "baker", subject="Maximilian")
    await learn("I hide my gambling from Maximilian", "money.habit", "hides gambling from Maximilian", sensitive=True)


async def test_an_everyday_name_in_it_does_not_call_it_up(ana, kept_from_partner):
    assert "gambling" not in await prompt(ana, "What bread does Maximilian bake?")


async def test_an_everyday_name_in_it_hides_no_other_talk(ana, kept_from_partner):
    assert "up at four" in await prompt(ana, "Tell me a joke")


async def test_a_page_with_only_sensitive_facts_is_not_named(ana, learn):
    await learn("Ravi is my therapist", "health.relation", "therapist", subject="Ravi", sensitive=True)
    assert "Ravi" not in await prompt(ana, UNRELATED)


async def test_no_follow_up_asks_about_a_sensitive_plan(ana, clock):
    due = clock() + timedelta(days=1)
    await ana.store.logbook.append(entry("plans.clinic", "IVF consultation", due=due, sensitive=True))
    await ana.store.logbook.append(entry("plans.interview", "job interview", due=due))
    assert [plan.entry.key for plan in await ana.follow_ups.plans()] == ["interview"]


async def test_a_summary_that_rewords_it_loses_that_sentence(ana, learn):
    fields = {"sensitive": True, "summary": "У неё ВИЧ. Ищет квартиру."}
    await learn("У меня ВИЧ, нагрузка неопределяемая", "health.hiv", "ВИЧ, нагрузка неопределяемая", **fields)
    assert await ana.summary() == "Ищет квартиру."
