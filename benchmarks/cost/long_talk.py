"""Tokens in a request, and those that no cache can hold, in a long talk over 2,000 stored turns.

    python -m benchmarks.cost.long_talk DATA

See real_talk.py for what the folder DATA holds.
"""

import asyncio
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import typer

from benchmarks.cost.real_talk import RealTalk
from memory import LocalEmbedder


async def report(talk: RealTalk, stored: Path, scratch: Path, messages: int) -> None:
    embedder = LocalEmbedder()
    await talk.prepare(stored, embedder)
    print("| history | replies | facts | mean request | after the first difference |\n|---|---|---:|---:|---:|")
    for replies, exchanges in (("short", talk.short_replies[:messages]), ("long", talk.long_replies[: messages // 2])):
        for history in ("imported", "consolidated"):
            growth = await talk.go_on(stored / history, scratch / f"{history}-{replies}", exchanges, embedder)
            points = growth.points[1:]  # the first has no request before it
            whole = fmean(sum(point.requests) for point in points)
            new = whole - fmean(point.repeated for point in points)
            print(f"| {history} | {replies} | {growth.entries} | {whole:,.0f} | {new:,.0f} |", flush=True)


def main(data: Path, messages: int = 80, keep: Path | None = None) -> None:
    """With --keep, the stored history stays in that folder for the next run."""
    with TemporaryDirectory() as scratch:
        asyncio.run(report(RealTalk(data), keep or Path(scratch), Path(scratch), messages))


if __name__ == "__main__":
    typer.run(main)
