"""Reminders' times, when the person moves or the clock jumps. The clock starts on 8 May 2024, at noon UTC."""

from datetime import UTC, datetime

import pytest

from memory import Memories


@pytest.fixture
async def memory(tmp_path, clock):
    async with Memories(tmp_path, clock=clock) as memories, memories.open("ana") as memory:
        yield memory


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


async def add(memory, at, repeat=None):
    return await memory.reminders.add(await memory.reminders.draft("Pill", datetime.fromisoformat(at), repeat))


async def due(memory):
    [reminder] = await memory.reminders.all()
    return reminder.due


@pytest.mark.parametrize(
    ("at", "repeat", "old", "new", "expected"),
    [
        ("2024-05-08T15:00", "monthly", "UTC", "Asia/Tokyo", "2024-05-08T12:00"),
        ("2024-05-08T15:00", None, "UTC", "Asia/Tokyo", "2024-05-08T12:00"),
        ("2024-05-08T09:00", "daily", "America/New_York", "Asia/Tokyo", "2024-05-08T12:00"),
        ("2024-05-08T23:00", "daily", "UTC", "Asia/Tokyo", "2024-05-08T14:00"),
        ("2024-04-08T11:00", "daily", "UTC", "America/New_York", "2024-05-09T15:00"),  # today's has come already
        ("2024-04-08T11:00", "daily", "Asia/Tokyo", "America/Los_Angeles", "2024-05-09T18:00"),
        ("2024-05-08T18:00", "hourly", "Asia/Kolkata", "Asia/Dubai", "2024-05-08T14:00"),
        ("2024-05-09T08:00", "daily", "Pacific/Pago_Pago", "Pacific/Pago_Pago", "2024-05-09T19:00"),
    ],
)
async def test_a_move_neither_skips_an_occurrence_nor_repeats_one(memory, at, repeat, old, new, expected):
    await memory.state.prefer(timezone=old)
    await add(memory, at, repeat)
    await memory.state.prefer(timezone=new)
    await memory.reminders.follow_zone()
    assert await due(memory) == utc(expected)


@pytest.mark.parametrize("repeat", [None, "daily"])
async def test_one_that_came_while_the_clock_was_ahead_is_due_at_its_time_again(memory, clock, repeat):
    reminder = await add(memory, "2024-05-09T08:00", repeat)
    await memory.reminders.advance(reminder, clock.advance(days=365))
    clock.advance(days=-365)
    await memory.reminders.follow_clock()
    assert await due(memory) == utc("2024-05-09T08:00")


@pytest.mark.parametrize(("repeat", "expected"), [(None, None), ("daily", utc("2024-05-10T08:00"))])
async def test_a_clock_that_was_behind_for_a_moment_repeats_nothing(memory, clock, repeat, expected):
    reminder = await add(memory, "2024-05-09T08:00", repeat)
    await memory.reminders.advance(reminder, clock.advance(hours=20))
    for days in (-365, 365):
        clock.advance(days=days)
        await memory.reminders.follow_clock()
    assert await due(memory) == expected
