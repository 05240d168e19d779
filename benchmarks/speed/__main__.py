"""Mnemogram beside a bare relay, in one run. Run nothing else meanwhile.

    python -m benchmarks.speed --data FOLDER

Exits 1 if a target is missed.
"""

import argparse
import asyncio
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.table import HEADER, LONGEST, PARTS, Plan, Row


async def run(plan: Plan, parts: list[str]) -> list[Row]:
    print(HEADER)
    rows = []
    for part in parts:
        shutil.rmtree(plan.folder / part, ignore_errors=True)
        async for row in PARTS[part](plan):
            print(row, flush=True)
            rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the public sets, for `histories` and `latency`")
    parser.add_argument("--timed-messages", type=int, default=40, help="for each median of the latency")
    parser.add_argument("--users", type=int, default=200, help="in the crowd")
    parser.add_argument("--each", type=int, default=10, help="messages from each of them")
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--longest-import", type=int, default=LONGEST, metavar="TURNS")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work here, and reuse its imported histories")
    options = parser.parse_args()
    sizes = (options.starts, options.timed_messages, options.users, options.each, options.longest_import)
    if min(sizes) < 1:
        parser.error("every count must be at least 1")
    if {"histories", "latency"} & set(options.only) and not options.data:
        parser.error("`histories` and `latency` need --data")
    parts = [part for part in PARTS if part in options.only]
    with TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        if "latency" in parts and "histories" not in parts and not (folder / "histories").exists():
            parts.insert(0, "histories")
        rows = asyncio.run(run(Plan(folder, options.data, *sizes), parts))
    sys.exit(not all(row.met for row in rows))


if __name__ == "__main__":
    main()
