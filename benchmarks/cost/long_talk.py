"""Tokens in a request, and those that no cache can hold, in a long talk over 2,000 stored turns.

    python -m benchmarks.cost.long_talk DATA

See real_talk.py for what the folder DATA holds.
"""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import typer

from benchmarks.cost.real_talk import RealTalk
from memory import LocalEmbedder


async def report(talk: RealTalk, stored: Path, scratch: Path, histories: Sequence[str], messages: int) -> None:
    embedder = LocalEmbedder()
    await talk.prepare(stored, embedder)
    print("| history | facts | mean request | after the first difference |\n|---|---:|---:|---:|")
    for history in histories:
        growth = await talk.go_on(
            stored / history, scratch / f"{history}-copy", talk.short_replies[:messages], embedder
        )
        points = growth.points[1:]  # the first has no request before it
        whole = fmean(sum(point.requests) for point in points)
        new = whole - fmean(point.repeated for point in points)
        print(f"| {history} | {growth.entries} | {whole:,.0f} | {new:,.0f} |", flush=True)


def main(data: Path, messages: int = 80, only: str | None = None, keep: Path | None = None) -> None:
    """--only is "imported" or "consolidated". With --keep, the stored history stays in that folder for the next run."""
    histories = [only] if only else ["imported", "consolidated"]
    with TemporaryDirectory() as scratch:
        asyncio.run(report(RealTalk(data), keep or Path(scratch), Path(scratch), histories, messages))


if __name__ == "__main__":
    typer.run(main)
