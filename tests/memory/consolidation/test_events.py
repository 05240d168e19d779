import json
from datetime import UTC, date, datetime, timedelta

import pytest

from memory import Memories, Options
from memory.records import Author, Event, State
from memory.template import Template
from memory.text.tokens import count_tokens
from tests.memory.consolidation.talk import NOON, Scripted, assistant, change, forward, reply, turn_numbers, user


def taxi(*sources, amount=12, **fields):
    text = f"Took a taxi for {amount} EUR"
    return {"sources": sources, "text": text, "tags": ["Expense", "taxi"], "amount": amount, "unit": "EUR"} | fields


@pytest.fixture
def rides(store):
    async def stored():
        return [(event.on.day, event.amount) for event in await store.events.between()]

    return stored


async def test_an_event_is_dated_by_when_it_happened_and_stays_out_of_the_profile(store, say, consolidator, facts):
    await store.state.prefer(timezone="Asia/Tokyo")
    await say(user("Taxi 12 euros, and on Friday one for 18", datetime(2024, 3, 2, 22, tzinfo=UTC)))

    report = await consolidator.run(Scripted(reply(events=[taxi(1, on="soon"), taxi(1, amount=18, on="2024-03-01")])))

    assert [(e.on, e.amount, e.unit, e.tags, e.sources) for e in report.events] == [
        (date(2024, 3, 3), 12, "EUR", ("expense", "taxi"), (1,)),
        (date(2024, 3, 1), 18, "EUR", ("expense", "taxi"), (1,)),
    ]
    assert await facts() == {}


async def test_told_twice_it_is_one_and_on_another_day_another(say, consolidator, clock, rides):
    for number, days, fields in [(1, 0, {}), (2, 0, {}), (3, 1, {"replaces": 1})]:
        clock.advance(days=days)
        await say("Taxi 12 euros")
        model = Scripted(reply(events=[taxi(number, **fields)]))
        await consolidator.run(model)
    assert await rides() == [(8, 12), (9, 12)]
    assert "#1 2024-05-08: Took a taxi for 12 EUR\nTags in use: expense, taxi" in model.requests[0].user


async def test_a_correction_replaces_the_event_and_keeps_its_day(say, consolidator, clock, rides):
    await say("Taxi 12 euros")
    await consolidator.run(Scripted(reply(events=[taxi(1)])))
    clock.advance(days=1)
    await say("that was 15, not 12")

    (corrected,) = (await consolidator.run(Scripted(reply(events=[taxi(2, amount=15, replaces=1)])))).events

    assert (await rides(), corrected.sources) == ([(8, 15)], (1, 2))


@pytest.mark.parametrize(
    ("fields", "amounts"),
    [
        ({"text": "Ran 5 km", "tags": ("sport",)}, [5, 15]),
        ({"sender": "2"}, [5, 15]),
        ({"muted": True}, [5, 15]),
        ({"author": Author.USER, "said_at": NOON + timedelta(hours=1)}, [5]),
    ],
)
async def test_a_correction_spares_what_is_unrelated_anothers_muted_or_newer(store, say, consolidator, fields, amounts):
    await store.events.append(
        Event(**{"text": "Cab ride", "tags": ("taxi",), "said_at": NOON} | fields, on=NOON.date(), amount=5)
    )
    await say(user("The taxi was 15", sender="1"))
    await consolidator.run(Scripted(reply(events=[taxi(1, amount=15, replaces=1)])))
    assert [event.amount for event in await store.events.between()] == amounts


@pytest.mark.parametrize(
    ("turns", "event"),
    [
        (["Taxi 12 euros"], taxi(1, amount=21)),
        (["Taxi 12 euros"], taxi(1, amount=120)),
        (["Taxi 12 euros"], taxi(9)),
        (["Hello"], taxi(1)),
        ([forward("Took a taxi for 12 EUR"), "Look"], taxi(1, 2)),
        (["How much is a cab?", assistant("A taxi is 12 EUR.")], taxi(1, 2)),
        (["Changed my password to hunter2x"], {"sources": [1], "text": "Changed the password to hunter2x"}),
        (["Renewed my passport"], {"sources": [1], "text": "Renewed the passport"}),
    ],
)
async def test_an_event_passes_the_same_guards(store, say, consolidator_of, turns, event):
    await say(*turns)
    report = await consolidator_of(store, template=Template(never=("passport",))).run(Scripted(reply(events=[event])))
    assert (report.done, report.events) == (len(turns), ())


async def test_a_cut_off_reply_adds_no_event_that_its_retry_words_differently(say, consolidator, rides):
    await say("Taxi 12 euros")
    await consolidator.run(Scripted(reply(events=[taxi(1)])[:-1], reply(events=[taxi(1, text="Taxi, 12 EUR")])))
    assert await rides() == [(8, 12)]


async def test_events_can_be_drawn_from_turns_consolidated_before_they_existed(store, say, consolidator, rides, facts):
    old = [user("Long ago", NOON - timedelta(days=900)), "Taxi 12 euros, with my cat Bublik"]
    await say(*old, state=State.DONE, before_events=True)
    await say("Still waiting")
    recent = {"events_only": True, "since": NOON - timedelta(days=30)}
    estimate = await consolidator.estimate(backlog=False, **recent)
    assert (await consolidator.run(Scripted("Sorry."), **recent)).skipped == 1
    model = Scripted(json.dumps({"events": [taxi(2)], "changes": [change("pets.cat", "Bublik", 2)]}))

    report = await consolidator.run(model, **recent)

    (request,) = model.requests
    assert (turn_numbers(request), report.done, estimate.turns, estimate.calls) == ([2], 1, 1, 1)
    assert count_tokens(request.system + request.user) < estimate.tokens < 800
    assert (await rides(), await facts(), await store.summaries.all()) == ([(8, 12)], {}, [])
    assert (await consolidator.run(model, **recent)).calls == 0
    assert await store.turns.count(State.PENDING) == 1


async def test_a_model_that_copies_every_turn_out_gives_no_event(say, consolidator, rides):
    turns = [turn for ride in (12, 15, 18) for turn in (user(f"Taxi {ride} euros"), assistant(f"Noted, {ride}."))]
    await say(*turns)
    copied = [{"sources": [number], "text": turn.text} for number, turn in enumerate(turns, 1)]
    await consolidator.run(Scripted(reply(events=copied)))
    assert not await rides()


async def test_without_events_the_request_is_simpler_and_they_can_be_drawn_later(tmp_path, embedder):
    options = Options(events=False)
    async with Memories(tmp_path, options=options, embedder=embedder) as memories, memories.open("a") as memory:
        await memory.add([user("Taxi 12 euros")])
        await memory.consolidate(model := Scripted(reply(events=[taxi(1)]), reply(events=[taxi(1)])), sitting_over=True)
        assert "event" not in model.requests[0].system + json.dumps(model.requests[0].schema)
        assert not await memory.events.between()
        assert len((await memory.consolidate(model, events_only=True)).events) == 1
