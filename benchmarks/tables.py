"""The CPU time of `filter_table`'s work over a long statement, from the database to the model's text.

python -m benchmarks.tables [ROWS]
"""

import asyncio
import random
import sys
import tempfile
import time
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from babel import Locale

from bot.features.tables.result import write_result
from bot.media.documents import read_document
from memory import Memories, select

QUESTIONS = {
    "a total": {},
    "groceries by month": {"where": ["Category = Groceries"], "by": "month"},
    "by payee": {"by": "Payee"},
    "the largest in a year": {"where": ["Date = 2024", "Amount < -50"], "sort": "Amount"},
}
RUNS = 3


def statement(rows: int) -> tuple[bytes, Decimal]:
    """Return a German bank's file, and the sum of its amounts."""
    chance, total = random.Random(1), Decimal()
    lines = ["Date;Payee;Category;Amount;Currency;Balance"]
    for row in range(rows):
        amount = Decimal(chance.randint(-20_000, 15_000)) / 100
        total += amount
        day = date(2020, 1, 1) + timedelta(row // 10)
        category = chance.choice(["Groceries", "Fuel", "Rent", "Books"])
        lines.append(f"{day:%d.%m.%Y};Shop {chance.randint(1, 300)};{category};{amount:.2f};EUR;{total:.2f}")
        lines[-1] = lines[-1][:10] + lines[-1][10:].replace(".", ",")
    return "\n".join(lines).encode(), total


async def main(rows: int) -> None:
    data, total = statement(rows)
    started = time.perf_counter()
    document = await read_document(data, "statement.csv")
    print(f"reading {rows} rows in a child process, once: {time.perf_counter() - started:.1f} s by the clock")
    with tempfile.TemporaryDirectory() as folder:
        async with Memories(Path(folder)) as memories, memories.open("1") as memory:
            stored = await memory.documents.add(document, memory.clock())
            for name, question in QUESTIONS.items():
                seconds = []
                for _run in range(RUNS):
                    started = time.process_time()
                    [table] = await memory.tables.read(stored, Locale.parse("de_DE"))
                    write_result([select(table, **question)], 1, 2600)
                    seconds.append(time.process_time() - started)
                print(f"{name}: {max(seconds):.2f} CPU s, the slowest of {RUNS}")
            if select(table).sums(table.column("Amount"))["EUR"].total != total:
                sys.exit("The total is wrong.")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 20_000))
