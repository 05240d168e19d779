"""Memory's tokens over chat's for a light user: a few short messages a day, each in a sitting of its own.

python -m benchmarks.cost.light [--days 30] [--daily 3]
"""

import argparse
import asyncio
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cost.measuring import measure, memory_share
from benchmarks.cost.talk import conversation

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--daily", type=int, default=3, help="messages")
    options = parser.parse_args()
    pause = timedelta(days=1) / options.daily
    exchanges = [replace(each, pause=pause) for each in conversation(options.days * options.daily, unbroken=0, seed=1)]
    with TemporaryDirectory() as folder:
        points = asyncio.run(measure(Path(folder), exchanges, is_sent=lambda _number: True)).points
    calls = sum(len(point.memory_requests) for point in points)
    print(f"{len(points)} messages, {calls} calls of the memory model, {memory_share(points):.1%} of chat's tokens")
