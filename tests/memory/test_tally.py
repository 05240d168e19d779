"""What a tally answers, and what it says of itself."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from memory import Entry, Event, InputError, Memories
from memory.text.secrets import has_secret
from tests.clock import MovableClock

NOW = datetime(2024, 5, 8, 12, tzinfo=UTC)


@pytest.fixture
async def memories(tmp_path, embedder):
    clock = MovableClock()
    clock.now = NOW
    async with Memories(tmp_path, embedder=embedder, clock=clock) as opened:
        yield opened


async def add(memory, text, amount, unit="EUR", on="2024-05-01", **fields):
    event = Event(text=text, on=date.fromisoformat(on), said_at=NOW, amount=Decimal(str(amount)), unit=unit, **fields)
    return await memory.store.events.append(event)


async def result(memory, *tags, words="", by=None):
    text, _shown = await memory.lookup.tally(tags, words, None, None, by)
    return text


async def test_a_repayment_is_taken_off(ana):
    await add(ana, "Lent Tom 200", 200, tags=("lent",), subject="Tom")
    await add(ana, "Tom paid back 80", -80, tags=("lent", "repayment"), subject="Tom")
    await add(ana, "Lent Mia 50", 50, tags=("lent",), subject="Mia")
    text = await result(ana, "lent")
    assert "Tom: 2 events, total 120 EUR" in text
    assert "1 took off 80 EUR" in text


async def test_a_refund_that_was_stored_without_its_sign_is_pointed_out(ana):
    await add(ana, "Shoes", 90, tags=("clothes",))
    await add(ana, "Returned the shoes", 90, tags=("clothes", "refund"))
    assert "should be taken off: 1 event, total 90 EUR" in await result(ana, "clothes")


async def test_readings_are_never_summed(ana):
    for day, weight in enumerate((71.4, 72, 70.8), 1):
        await add(ana, "Weighed in", weight, "kg", f"2024-03-0{day}", reading=True)
    text = await result(ana)
    assert text.startswith("3 events; readings: mean 71.4 kg, lowest 70.8 kg, highest 72 kg, latest 70.8 kg.")
    assert "total" not in text


async def test_a_blood_pressure_has_both_figures(ana):
    await add(ana, "Blood pressure 128/84", 128, "mmHg", reading=True)
    await add(ana, "Blood pressure 132/90", 132, "mmHg", reading=True)
    readings = (await ana.events.tally()).readings
    assert {series.name: series.mean for series in readings} == {"upper": 130, "lower": 87}


async def test_metres_and_kilometres_add_up(ana):
    for distance, unit in ((5, "km"), (3, "km"), (800, "m")):
        await add(ana, "Ran", distance, unit)
    assert (await ana.events.tally()).sums == {"km": Decimal("8.8")}


async def test_this_month_stands_beside_as_much_of_the_last(ana):
    for amount, on in ((10, "2024-04-02"), (50, "2024-04-20"), (25, "2024-05-03")):
        await add(ana, "Taxi", amount, on=on)
    text = await result(ana, by="month")
    assert "Change from 2024-04 to 2024-05: -35 EUR." in text
    assert "The last, up to 2024-04-08: 1 event, total 10 EUR." in text


@pytest.mark.parametrize(("zone", "week"), [("America/New_York", "2024-04-28"), ("Europe/Berlin", "2024-04-29")])
async def test_a_week_starts_as_it_does_where_the_person_lives(ana, zone, week):
    await ana.state.prefer(timezone=zone)
    await add(ana, "Taxi", 12)
    assert list((await ana.events.tally(by="week")).groups) == [f"week of {week}"]


@pytest.mark.parametrize(
    ("stored", "asked", "count"),
    [("training", "train", 0), ("booking", "books", 0), ("groceries", "Grocery", 1), ("bus", "buses", 1)],
)
async def test_a_tag_matches_only_itself_and_its_plural(ana, stored, asked, count):
    await add(ana, "Paid", 5, tags=(stored,))
    assert (await ana.events.tally(tags=[asked])).count == count


async def test_a_fare_told_with_a_muted_fact_counts_but_is_not_listed(ana):
    await add(ana, "Taxi to the clinic", 12, sources=(7,))
    fact = Entry(topic="health", key="condition", value="diabetes", at=NOW, said_at=NOW, sources=(7,), muted=True)
    await ana.store.logbook.append(fact)
    text = await result(ana)
    assert text.startswith("1 event, total 12 EUR.")
    assert "clinic" not in text


async def test_a_total_says_that_it_leaves_muted_events_out(ana):
    await ana.events.mute(await add(ana, "Taxi", 12))
    assert "Left out, as the user muted them: 1" in await result(ana)


async def test_a_renamed_subject_is_found_by_its_new_name(ana):
    event = await add(ana, "Lent 200", 200, subject="Tom")
    await ana.store.events.update([event.id], subject="Weber")
    assert [(await ana.events.tally(words=name)).count for name in ("Tom", "Weber")] == [0, 1]


@pytest.mark.parametrize(
    ("typed", "amount", "unit"),
    [
        ("40, not 14", "40", "USD"),
        ("1.200,50", "1200.5", "USD"),
        ("€15", "15", "EUR"),
        ("15.", "15", "USD"),
        ("−5", "-5", "USD"),
    ],
)
async def test_a_typed_correction_gives_that_amount(ana, typed, amount, unit):
    event = await ana.events.correct(await add(ana, "Dentist for 14 USD", 14, "USD"), typed)
    assert (event.amount, event.unit) == (Decimal(amount), unit)


@pytest.mark.parametrize(("typed", "amount"), [("40", -40), ("40 EUR", -40), ("-40", -40), ("+40", 40)])
async def test_a_corrected_refund_stays_one_unless_a_plus_is_typed(ana, typed, amount):
    assert (await ana.events.correct(await add(ana, "Refund of 14 EUR", -14), typed)).amount == amount


async def test_a_corrected_reading_takes_the_sign_that_was_typed(ana):
    frost = await add(ana, "It was -4 outside", -4, "°C", reading=True)
    assert (await ana.events.correct(frost, "3")).amount == 3


@pytest.mark.parametrize("typed", ["0024-05-08", "2204-05-08"])
async def test_a_day_with_a_mistyped_year_is_refused(ana, typed):
    with pytest.raises(InputError, match=typed):
        await ana.events.correct(await add(ana, "Dentist for 14 EUR", 14), typed)


async def test_in_a_group_a_reading_is_of_who_was_measured_and_spending_of_who_told_it(ana):
    await add(ana, "Anna weighs 60 kg", 60, "kg", reading=True, subject="Anna", about="Boris")
    await add(ana, "A gift for Anna", 30, subject="Anna", about="Boris")
    groups = (await ana.events.tally(by="person")).groups
    assert {name: group.events[0].amount for name, group in groups.items()} == {"Anna": 60, "Boris": 30}


@pytest.mark.parametrize("typed", ["40 or 41", "03.04.2024", "The filling was 40 and the check 14", "9" * 30])
async def test_an_unclear_correction_changes_nothing(ana, typed):
    with pytest.raises(InputError):
        await ana.events.correct(await add(ana, "Dentist for 14 EUR", 14), typed)


@pytest.mark.parametrize("text", ["rolling pin 450", "Password manager 35.88", "Password manager: $35.88"])
def test_a_price_is_no_secret(text):
    assert not has_secret(text)


async def test_a_total_names_what_has_the_word_but_lacks_a_tag(ana):
    for tags in (("expense", "taxi"), ("expense", "food"), ("expense", "food"), ("transport",)):
        await add(ana, "Lunch" if "food" in tags else "Taxi", 12, tags=tags)
    assert 'the word "taxi" but not the tags: 1 event, total 12 EUR' in await result(ana, "taxi", "expense")


async def test_last_week_starts_on_sunday_in_the_united_states(ana):
    await ana.state.prefer(timezone="America/Chicago")
    for on in ("2024-04-28", "2024-05-01", "2024-05-05"):
        await add(ana, "Took a taxi", 12, on=on, tags=("taxi",))
    recalled = await ana.recall("How much did I spend on taxis last week?")
    assert "2024-04-28 to 2024-05-04: 2 events" in recalled.text
