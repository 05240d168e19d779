"""What consolidation stores of amounts: nothing is left out, and nothing is doubled."""

from decimal import Decimal

import pytest

from memory.records import Event
from tests.memory.consolidation.talk import NOON, Scripted, forward, reply


def paid(thing, amount, *sources, **fields):
    text = f"Paid {amount} EUR for the {thing}"
    return {"sources": sources, "text": text, "tags": ["expense", thing], "amount": amount, "unit": "EUR"} | fields


@pytest.fixture
def amounts(store):
    async def stored():
        return [event.amount for event in await store.events.between()]

    return stored


async def add_other_events(store, count):
    for number in range(count):
        await store.events.append(Event(text=f"Saw bird number {number + 100}", on=NOON.date(), said_at=NOON))


async def test_an_amount_is_stored_exactly_in_a_canonical_unit(store, say, consolidator):
    await say("The sofa was 1.200,55 €")
    await consolidator.run(Scripted(reply(events=[paid("sofa", 1200.55, 1, unit="euros")])))
    assert [(event.amount, event.unit) for event in await store.events.all()] == [(Decimal("1200.55"), "EUR")]


async def test_a_late_correction_is_shown_its_event_and_keeps_its_day(store, say, consolidator, clock):
    await say("Dentist 14 euros")
    await consolidator.run(Scripted(reply(events=[paid("dentist", 14, 1)])))
    await add_other_events(store, 30)
    clock.advance(days=2)
    await say("The dentist was 40, not 14")

    await consolidator.run(model := Scripted(reply(events=[paid("dentist", 40, 2, replaces=1, on="2024-05-10")])))

    assert "#1 2024-05-08: Paid 14 EUR for the dentist" in model.requests[0].user
    assert [(event.on.day, event.amount) for event in await store.events.all() if event.amount] == [(8, 40)]


async def test_an_equal_fare_much_later_on_the_same_day_counts(store, say, consolidator, amounts):
    for turn in (1, 2):
        await say("Bus 3 euros")
        await consolidator.run(Scripted(reply(events=[paid("bus", 3, turn)])))
        await add_other_events(store, 12)
    assert (await amounts()).count(3) == 2


async def test_equal_fares_in_one_message_count_as_often_as_it_names_them(say, consolidator, amounts):
    await say("Bus 3, and the bus back 3")
    await consolidator.run(Scripted(reply(events=[paid("bus", 3, 1)] * 5)))
    assert await amounts() == [3, 3]


async def test_events_that_do_not_fit_one_reply_are_asked_for_again(say, consolidator, amounts):
    await say(", ".join(f"bus {fare}" for fare in range(2, 42)))
    fares = [paid("bus", fare, 1) for fare in range(2, 42)]
    cut_off = reply(events=fares[:26]).partition("Paid 27 EUR")[0] + 'Paid 27 EUR", "amount": 2'

    await consolidator.run(model := Scripted(cut_off, reply(events=fares[24:])))

    assert "List only the rest" in model.requests[1].user
    assert await amounts() == list(range(2, 42))


async def test_words_about_a_forwarded_bank_message_count_without_its_text(store, say, consolidator):
    await say(forward("Card payment at Trattoria Roma, terminal Mitte: 23.50 EUR"), "Lunch, 23.50")
    event = paid("lunch", 23.5, 1, 2, text="Card payment at Trattoria Roma for lunch, 23.50 EUR")
    await consolidator.run(Scripted(reply(events=[event])))
    assert [(event.text, event.amount) for event in await store.events.all()] == [("Lunch, 23.50", 23.5)]


@pytest.mark.parametrize(("second_look", "left"), [("user", []), ("nobody", [12])])
async def test_an_event_that_never_happened_goes_after_a_second_look(say, consolidator, amounts, second_look, left):
    await say("Taxi 12 euros")
    await consolidator.run(Scripted(reply(events=[paid("taxi", 12, 1)])))
    await say("I did not take that taxi after all")
    withdrawn = reply(events=[{"sources": [2], "text": "", "replaces": 1}])
    await consolidator.run(Scripted(withdrawn, f'{{"said_by": ["{second_look}"]}}'))
    assert await amounts() == left
