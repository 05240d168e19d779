"""Tokens in each request as one conversation grows, beside replaying its full history.

    python -m benchmarks.cost --chart tokens.svg

Exits 1 if a request passed CONTEXT_TOKENS.
"""

import argparse
import asyncio
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cost.chart import draw
from benchmarks.cost.measuring import Growth, measure, memory_share
from benchmarks.cost.talk import conversation
from bot.cli.shell import progress_bar

STRETCH = 200  # messages at each end, all of which are sent
BURST = 20  # messages sent in a row between them: enough for the window to fill and be cut back


def report(growth: Growth) -> str:
    points = growth.points
    sizes = [tokens for point in points for tokens in point.requests]
    learning = [tokens for point in points for tokens in point.memory_requests]
    marks = [point for point in points if point.message in (1, 50, 200, 1000, 5000, len(points)) and point.requests]
    lines = [
        f"{'message':>8}{'request':>10}{'full history':>14}",
        *(f"{point.message:>8,}{max(point.requests):>10,}{point.replayed:>14,}" for point in marks),
        f"{sum(bool(point.requests) for point in points):,} messages sent, in {len(sizes):,} requests: "
        f"the largest {max(sizes):,} tokens, of {growth.cap:,} allowed",
        f"{len(learning):,} consolidation requests: the largest {max(learning, default=0):,} tokens",
        f"{growth.entries} entries at the end, and a profile of {growth.profile_tokens:,} tokens",
    ]
    for name, stretch in (("first", points[:STRETCH]), ("last", points[-STRETCH:])):
        mean = statistics.fmean(tokens for point in stretch for tokens in point.requests)
        lines.append(
            f"the {name} {len(stretch)} messages: a mean request of {mean:,.0f} tokens; "
            f"memory's tokens are {memory_share(stretch):.1%} of chat's"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--every", type=int, default=500, help=f"send {BURST} of so many messages; 1 sends them all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--chart", type=Path, help="an .svg or .png file to write")
    options = parser.parse_args()
    if min(options.messages, options.every) < 1:
        parser.error("--messages and --every must be at least 1")
    if options.chart and not (options.chart.suffix in (".svg", ".png") and options.chart.parent.is_dir()):
        parser.error("--chart must name an .svg or .png file in a folder that exists")

    def is_sent(number: int) -> bool:
        return not STRETCH < number <= options.messages - STRETCH or -number % options.every < BURST

    exchanges = list(conversation(options.messages, STRETCH, options.seed))
    with TemporaryDirectory() as folder, progress_bar("Messages") as progress:
        growth = asyncio.run(measure(Path(folder), exchanges, is_sent, progress=progress))
    print(report(growth))
    if options.chart:
        draw(growth, options.chart)
    sys.exit(any(tokens > growth.cap for point in growth.points for tokens in point.requests))


if __name__ == "__main__":
    main()
