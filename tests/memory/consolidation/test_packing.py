from datetime import timedelta

import pytest

from memory.consolidation.schedule import LONGEST_WAIT
from memory.records import State
from tests.memory.consolidation.talk import NOON, Scripted, assistant, change, reply, user


async def chat(memory, number, text, at):
    turns = [user(text, at, state=State.IMPORTED), assistant("Sure.", at, state=State.IMPORTED)]
    return await memory.add(turns, thread=f"chat {number}")


async def test_short_chats_share_their_calls_and_owe_no_episodes(ana):
    for number in range(230):
        await chat(ana, number, f"What is {number} squared?", NOON - timedelta(days=number))
    report = await ana.consolidate(Scripted(), sitting_over=True, backlog=True)
    assert (report.calls, report.done, report.owed) == (12, 460, 0)


async def test_chats_listed_newest_first_are_learned_in_the_order_said(ana):
    later, _ = await chat(ana, 1, "I sold my Volvo", NOON)
    earlier, _ = await chat(ana, 2, "I drive a Volvo", NOON - timedelta(days=9))
    changes = change("car.model", "Volvo", earlier.id), change("car.model", None, later.id)
    await ana.consolidate(Scripted(reply(*changes)), backlog=True)
    assert [each.value for each in await ana.facts.all()] == ["Volvo", None]


async def test_no_summary_draws_on_another_conversation(ana):
    await chat(ana, 1, "I am in debt", NOON - timedelta(days=1))
    await chat(ana, 2, "A soup recipe?", NOON)
    await ana.consolidate(Scripted(reply(summary="Debt and soup.")), sitting_over=True, backlog=True)
    assert await ana.store.summaries.all() == []


@pytest.fixture
async def regular(ana, clock):
    await ana.add([user(f"Message {number}", clock(), state=State.DONE) for number in range(5)])
    clock.advance(days=2)
    return ana


async def test_a_short_message_waits_for_others(regular, clock):
    await regular.add([user("I like figs", clock())])
    assert await regular.can_wait_until() == clock() + LONGEST_WAIT


@pytest.mark.parametrize("text", ["Dentist at 15:30", "Завтра экзамен", "I like figs. " * 60])
async def test_an_appointment_or_a_long_message_does_not_wait(regular, clock, text):
    await regular.add([user(text, clock())])
    assert await regular.can_wait_until() is None


async def test_a_new_memory_learns_at_once(ana, clock):
    await ana.add([user("I like figs", clock())])
    assert await ana.can_wait_until() is None
