"""The CPU time of a total over many events, and whether it grows with the events that are left out.

python -m benchmarks.tally_speed [EVENTS]
"""

import asyncio
import random
import statistics
import sys
import tempfile
import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from memory import Event, Grouping, Memories, Memory

RUNS = 5
DAYS = 1000
FIRST_DAY = date(2022, 1, 1)
KINDS = ("groceries", "taxi", "coffee", "lunch", "books", "fuel", "pharmacy", "clothes")
PLACES = ("the station", "the market", "the corner shop", "the airport", "the mall", "the old town")
RARE_EVENTS = 20
QUESTIONS: dict[str, tuple[list[str], str, Grouping | None]] = {
    "all of them, by month": (["expense"], "", "month"),
    "all of them, by a word": ([], "paid", None),
    "one tag in eight": (["expense", "taxi"], "", None),
    f"{RARE_EVENTS} events, by their tag": (["expense", "dentist"], "", None),
    f"{RARE_EVENTS} events, by a word": ([], "dentists", None),
}


async def fill(memory: Memory, count: int) -> None:
    chance = random.Random(1)
    async with memory.transaction():
        for number in range(count):
            kind = "dentist" if number < RARE_EVENTS else chance.choice(KINDS)
            amount, day = Decimal(chance.randrange(100, 9000)) / 100, FIRST_DAY + timedelta(chance.randrange(DAYS))
            event = Event(
                text=f"Paid {amount} EUR for {kind} near {chance.choice(PLACES)}",
                on=day,
                said_at=datetime(day.year, day.month, day.day, tzinfo=UTC),
                sources=(number + 1,),
                tags=("expense", kind),
                amount=amount,
                unit="EUR",
            )
            await memory.store.events.append(event)


async def cpu_seconds(memory: Memory, tags: list[str], words: str, by: Grouping | None) -> float:
    """The median for the tool's whole result, in all of the process's threads."""
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        await memory.lookup.tally(tags, words, None, None, by)
        times.append(time.process_time() - start)
    return statistics.median(times)


async def main(most: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with Memories(Path(folder)) as memories, memories.open("few") as few, memories.open("many") as many:
            await fill(few, most // 10)
            await fill(many, most)
            print(f"| CPU-seconds for a total of | among {most // 10:,} | among {most:,} |\n|---|---|---|")
            for name, question in QUESTIONS.items():
                print(
                    f"| {name} | {await cpu_seconds(few, *question):.3f} | {await cpu_seconds(many, *question):.3f} |"
                )


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000))
