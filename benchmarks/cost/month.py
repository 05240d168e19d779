"""Dollars a month for a light and a heavy user, from measured tokens and litellm's prices.

    python -m benchmarks.cost.month DATA

See real_talk.py for what the folder DATA holds.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.cost.measuring import Point
from benchmarks.cost.real_talk import RealTalk
from benchmarks.cost.talk import Exchange
from bot.llm.lazy_litellm import listing
from bot.llm.prices import Prices
from bot.llm.providers import PROVIDERS
from memory import LocalEmbedder

DAYS = 30
SEARCH_EVERY = 10  # messages, for one of which the model calls search_memory first
CACHE_LASTS = timedelta(minutes=5)
SHORTEST_CACHED = 1024  # tokens


@dataclass(frozen=True, slots=True)
class Habit:
    name: str
    daily: int  # messages
    sitting: int  # messages in a row, a minute apart
    measured: int  # messages that are sent


LIGHT = Habit("light", daily=5, sitting=1, measured=20)
HEAVY = Habit("heavy", daily=100, sitting=20, measured=40)


@dataclass(frozen=True, slots=True)
class Month:
    """Its tokens."""

    chat_read: int
    cached: int  # of those
    chat_written: int
    memory_read: int
    memory_written: int


def spread(exchanges: Sequence[Exchange], habit: Habit) -> list[Exchange]:
    """Divide the messages into the habit's sittings, and have some of them searched for."""
    between_sittings = timedelta(days=1) * habit.sitting / habit.daily
    return [
        replace(
            each,
            pause=each.pause if place % habit.sitting else between_sittings,
            search=each.message if (place + 1) % SEARCH_EVERY == 0 else None,
        )
        for place, each in enumerate(exchanges[: habit.measured])
    ]


def month_of(points: Sequence[Point], exchanges: Sequence[Exchange], habit: Habit) -> Month:
    scale = DAYS * habit.daily / len(points)
    warm = [point for point, each in zip(points, exchanges, strict=True) if each.pause <= CACHE_LASTS]
    return Month(
        chat_read=round(scale * sum(sum(point.requests) for point in points)),
        cached=round(scale * sum(point.repeated for point in warm if point.repeated >= SHORTEST_CACHED)),
        chat_written=round(scale * sum(point.written for point in points)),
        memory_read=round(scale * sum(sum(point.memory_requests) for point in points)),
        memory_written=round(scale * sum(point.memory_written for point in points)),
    )


def dollars(month: Month, model: str) -> float:
    """Where writing to the cache costs extra, all of chat's tokens that were not read from it pay that."""
    prices, listed = Prices(model, None), listing(model)
    if not prices.known:
        raise ValueError(f"litellm has no price for {model}.")
    to_read = prices.of(1000, 0) / 1000
    to_write = prices.of(0, 1000) / 1000
    from_cache: float = listed.get("cache_read_input_token_cost") or to_read
    into_cache: float = max(listed.get("cache_creation_input_token_cost") or 0, to_read)
    chat = month.cached * from_cache + (month.chat_read - month.cached) * into_cache
    return chat + month.memory_read * to_read + (month.chat_written + month.memory_written) * to_write


async def report(talk: RealTalk, stored: Path, scratch: Path) -> None:
    embedder = LocalEmbedder()
    await talk.prepare(stored, embedder)
    months = []
    for habit in (LIGHT, HEAVY):
        exchanges = spread(talk.long_replies, habit)
        growth = await talk.go_on(stored / "consolidated", scratch / habit.name, exchanges, embedder)
        months.append(month_of(growth.points, exchanges, habit))
        print(habit.name, months[-1], flush=True)
    light, heavy = months
    print("| model | light | heavy | heavy, with no cache |\n|---|---:|---:|---:|")
    for provider in PROVIDERS:
        bills = (f"{dollars(each, provider.model):.2f}" for each in (light, heavy, replace(heavy, cached=0)))
        print(f"| `{provider.model}` | {' | '.join(bills)} |")


def main(data: Path, keep: Path | None = None) -> None:
    """With --keep, the stored history stays in that folder for the next run."""
    with TemporaryDirectory() as scratch:
        asyncio.run(report(RealTalk(data), keep or Path(scratch), Path(scratch)))


if __name__ == "__main__":
    typer.run(main)
