"""Whether a large calendar feed slows a message: `python -m benchmarks.calendars`.

The real bot runs between a fake Telegram, a provider that answers at once, and a feed on loopback. Three people take
turns, so that the machine's load hits them alike: one has no calendar, one a small feed, and one a large feed.
"""

import argparse
import asyncio
import random
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from memory import LocalEmbedder, count_tokens
from tests.bot.harness import Harness, patch
from tests.clock import MovableClock
from tests.fakes.calendars import FakeFeed, event, ics
from tests.fakes.provider import FakeProvider
from tests.fakes.telegram import FakeTelegram

SMALL = 20
DAYS = 1000  # over which the events are spread, around today
WEEKLY_SHARE = 0.002
WARM_UP = 3
PATIENCE = 300


def feed_of(count: int, now: datetime, seed: int) -> bytes:
    chance, events = random.Random(seed), []
    for number in range(count):
        start = now + timedelta(days=chance.randrange(-DAYS // 2, DAYS // 2), hours=chance.randrange(-4, 6))
        lines = [f"DTSTART;TZID=Europe/Berlin:{start:%Y%m%dT%H%M%S}", "DURATION:PT1H", f"LOCATION:Room {number % 40}"]
        if chance.random() < WEEKLY_SHARE:
            lines.append("RRULE:FREQ=WEEKLY")
        events.append(event(f"Meeting {number}", *lines, f"DESCRIPTION:Notes on project {number}"))
    return ics(*events)


async def timed_message(person: Any, number: int) -> float:
    """Milliseconds from sending to the answer."""
    while person.unread:  # or an earlier message would pass for the answer
        await person.reply()
    started = perf_counter()
    await person.ask(f"What is on tomorrow, and how about day {number}?", within=PATIENCE)
    return 1000 * (perf_counter() - started)


async def settle(bot: Any) -> None:
    await bot.until(lambda: not bot.telegram.unconfirmed and bot.app.is_idle(), within=PATIENCE)


def report(name: str, times: list[float], extra: str = "") -> None:
    p95 = quantiles(times, n=20, method="inclusive")[-1]
    print(f"{name:28} n={len(times):<4} median {median(times):5.0f} ms  p95 {p95:5.0f}  max {max(times):5.0f}  {extra}")


async def measure(bot: Any, small: Any, large: Any, events: int, messages: int) -> None:
    names = ("no calendar", f"{SMALL} events", f"{events} events")
    people = {name: bot.telegram.person(number, first_name="Ana") for number, name in enumerate(names, 42)}
    for name, feed in zip(names[1:], (small, large), strict=True):
        started = perf_counter()
        people[name].say(f"/calendar {feed.address}")
        await settle(bot)
        print(f"subscribing to {name}: {perf_counter() - started:.1f} s")

    times: dict[str, list[float]] = {name: [] for name in names}
    tokens = {}
    for number in range(WARM_UP + messages):
        for name, person in people.items():
            times[name].append(await timed_message(person, number))
            await settle(bot)
            tokens[name] = count_tokens(bot.chats[-1].system)
    for name in names:
        report(name, times[name][WARM_UP:], f"system message {tokens[name]} tokens")

    large.content = feed_of(events, bot.clock(), seed=2)  # the worst case: every event has moved
    bot.clock.advance(hours=1)
    bot.app.jobs.news.set()
    during: dict[str, list[float]] = {names[0]: [], names[-1]: []}
    while await is_stale(bot, people[names[-1]]):
        for name, its_times in during.items():
            its_times.append(await timed_message(people[name], len(its_times)))
            await asyncio.sleep(0.1)
    for name, its_times in during.items():
        report(f"{name}, refreshing", its_times)


async def is_stale(bot: Any, person: Any) -> bool:
    async with bot.app.memories.open(str(person.id)) as memory:
        [feed] = await memory.calendars.feeds()
    if feed.failing:
        raise RuntimeError("The refresh failed.")
    return bool(feed.read_at < bot.clock())


async def main(events: int, messages: int) -> None:
    clock = MovableClock()
    async with (
        FakeTelegram() as telegram,
        FakeProvider() as provider,
        FakeFeed(feed_of(SMALL, clock(), seed=1)) as small,
        FakeFeed(feed_of(events, clock(), seed=1)) as large,
    ):
        provider.responders["memory"] = lambda request: patch()
        telegram.now = lambda: clock().timestamp()
        with TemporaryDirectory() as folder:
            bot = Harness(Path(folder), telegram, provider, LocalEmbedder(), clock)
            unlimited = {"messages_per_minute": 0, "daily_tokens": 0}
            await bot.start(link_hosts="127.0.0.1", timezone="Europe/Berlin", **unlimited)
            try:
                await measure(bot, small, large, events, messages)
            finally:
                await bot.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--messages", type=int, default=30, help="for each person")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.events, arguments.messages))
