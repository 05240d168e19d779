"""Entries and events in place of their turns, and a block that stops with the evidence."""

from datetime import timedelta

import pytest

from memory.records import Author, Event, Kind, Shown

RAMBLE = "Sorry for the late reply, it has been a mad week with the move and everything, but anyway:"


@pytest.fixture
async def allergy(diary):
    await diary.chatter()
    await diary.say("He showed up drunk at my door", "We broke up for good and I cried all night")
    (turn,) = await diary.say(f"{RAMBLE} the test at the Riverside clinic showed that I am allergic to nuts.")
    return await diary.note("health", "allergy", "allergic to nuts", turn, triggers=("choosing a dessert", "baking"))


async def happened(diary, turn, text, **fields):
    event = Event(**{"text": text, "on": turn.at.date(), "said_at": turn.at, "sources": (turn.id,)} | fields)
    return await diary.store.events.append(event)


@pytest.mark.parametrize("working_set", [True, False])
@pytest.mark.parametrize("message", ["Suggest a dessert", "Как испечь торт?"])
async def test_a_trigger_brings_its_fact_and_little_else(diary, allergy, message, working_set):
    diary.configure(working_set=working_set)
    recalled = await diary.find(message)
    assert recalled.hits[0].source == allergy
    assert not any(word in recalled.text for word in ("drunk", "broke up", "mad week"))
    assert recalled.tokens < 120


async def test_a_trigger_does_not_outrank_the_answer(diary, allergy):
    await diary.say("The dessert that I chose for the wedding is tiramisu")
    assert "tiramisu" in (await diary.find("Which dessert did I choose for the wedding?")).hits[0].text


async def test_a_statement_stands_for_its_turn_and_names_it(diary, allergy):
    recalled = await diary.find("What am I allergic to?")
    assert f"noted: health, allergy: allergic to nuts [{allergy.sources[0]}]" in recalled.text
    assert recalled.text.count("nuts") == 1
    assert recalled.shown.turns[0] == allergy.sources[0]


@pytest.mark.parametrize(
    "question", ["What was the test at the Riverside clinic?", "What were my exact words about my allergy?"]
)
async def test_the_turn_is_shown_when_its_words_are_wanted(diary, allergy, question):
    text = (await diary.find(question)).text
    assert "Riverside clinic" in text
    assert text.count("nuts") == 1


async def test_a_fact_that_the_prompt_has_is_left_out_with_its_turn(diary, allergy):
    for known in (Shown(entries=(allergy.id,)), Shown(turns=allergy.sources)):
        assert "nuts" not in (await diary.find("What am I allergic to?", known=known)).text


async def test_a_turns_other_subjects_stay_out(diary):
    await diary.chatter()
    (turn,) = await diary.say(f"{RAMBLE} my divorce is final, the court took a year. Oh, and nuts give me a rash.")
    await diary.note("family", "divorce", "final", turn)
    await diary.note("health", "allergy", "nuts", turn, triggers=("choosing a dessert",))
    text = (await diary.find("Suggest a dessert")).text
    assert "nuts" in text
    assert "divorce" not in text


async def test_a_statement_of_several_turns_is_shown_once(diary):
    turns = await diary.say(f"{RAMBLE} we took in a cat.", f"{RAMBLE} the cat is Bublik now.")
    await diary.note("pets", "cat", "Bublik", *turns)
    await diary.note("pets", "cat", "Bublik", *turns, pinned=True, author=Author.USER)
    assert (await diary.find("Which pets do I have?")).text.count("Bublik") == 1


async def test_an_outdated_statement_is_marked(diary):
    for budget in ("80k", "90k"):
        (turn,) = await diary.say(f"{RAMBLE} I can pay {budget}.")
        await diary.note("housing", "budget", budget, turn)
    lines = (await diary.find("What is my housing budget?")).text.splitlines()
    assert [line.split(" on ")[0] for line in lines if not line.startswith(("#", "<"))] == [
        "noted: housing, budget: 80k [1]",
        "↳ changed",
        "noted: housing, budget: 90k [2]",
    ]


async def test_an_events_tags_lead_to_it_and_its_amount_is_given_once(diary):
    await diary.chatter()
    first, second = await diary.say(f"{RAMBLE} 1,200 for the sofa.", f"{RAMBLE} the lamp was 40.")
    await happened(diary, first, "Paid 1,200 EUR for a sofa", tags=("furniture",), amount=1200, unit="EUR")
    await happened(diary, second, "Bought a lamp", tags=("furniture",), amount=40, unit="EUR")
    text = (await diary.find("furniture")).text
    assert f"event: Paid 1,200 EUR for a sofa [{first.id}]\nevent: Bought a lamp, 40 EUR [{second.id}]" in text


async def test_a_long_turn_is_still_found_where_it_gave_no_statement(diary):
    filler = " ".join(f"Clause {number} concerns the upkeep of the common stairs." for number in range(30))
    (turn,) = await diary.say(f"I rent on Garden Street. {filler} The deposit is 1,200 euros.")
    await diary.note("home", "address", "Garden Street", turn)
    assert "1,200 euros" in (await diary.find("How big is the deposit?")).text


async def test_a_muted_event_hides_its_turn_but_not_the_turns_other_facts(diary, allergy):
    (turn,) = await diary.store.turns.get(allergy.sources)
    await happened(diary, turn, "Took a test at the Riverside clinic", muted=True)
    text = (await diary.find("allergy test at the Riverside clinic")).text
    assert "allergic to nuts" in text
    assert "Riverside" not in text


@pytest.mark.parametrize(
    ("told", "asked"),
    [("Срок гарантии на котёл — 47 месяцев", "Какая гарантия у котла?"), ("Ключ от замка у соседа.", "Где замок?")],
)
async def test_a_documents_paragraph_is_found_alone_and_in_any_inflection(diary, told, asked):
    page = f"Парковка во дворе разрешена только жильцам дома.\n\n{told}\n\nМусор вывозят по вторникам и пятницам."
    await diary.say(page, kind=Kind.DOCUMENT, speaker="дом.txt")
    await diary.chatter()
    best = (await diary.find(asked)).hits[0]
    assert best.text == told
    assert dict(best.signals)["words"] > 0


async def test_a_name_is_found_from_another_alphabet(diary):
    await diary.chatter()
    for name in ("Melfi", "Potenza", "Venosa"):
        await diary.say(f"{RAMBLE} the parcel was left in {name}.")
    hits = (await diary.find("Что было в Мелфи?")).hits
    assert "Melfi" in hits[0].text
    assert dict(hits[0].signals)["words"]


async def test_an_amount_is_given_although_its_digits_stand_in_another_number(diary):
    (turn,) = await diary.say(f"{RAMBLE} the taxi on route 120 was twenty euros.")
    await happened(diary, turn, "Took a taxi on route 120", amount=20, unit="EUR")
    assert "route 120, 20 EUR" in (await diary.find("Which taxi did I take?")).text


async def test_a_named_month_is_totalled_alone_and_up_to_today(diary):
    (turn,) = await diary.say("My fuel receipts")
    january = turn.at.date().replace(year=turn.at.year - 1, month=1, day=10)
    for days, amount in ((0, 40), (5, 50), (40, 60)):
        day = january + timedelta(days)
        await happened(diary, turn, f"Bought fuel for {amount} EUR", on=day, tags=("fuel",), amount=amount, unit="EUR")
    text = (await diary.find(f"How much on fuel since January {january.year}?")).text
    assert "2 events, total 90 EUR" in text
    assert "3 events, total 150 EUR" in text
