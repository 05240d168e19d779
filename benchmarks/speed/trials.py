"""The measurements that are made on the relay and on Mnemogram alike."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.cost.talk import conversation
from benchmarks.speed.stage import Footprint, Stage, staged
from benchmarks.speed.watched import longest_stall

PAUSE = 0.1  # between timed messages, for the work that follows an answer
WARM_UP = 3  # messages
FIRST_OF_CROWD = 1000
FIRST_TOKEN_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Talker:
    stage: Stage
    user: int


@dataclass(frozen=True, slots=True)
class Times:
    """In seconds."""

    median: float
    p95: float
    stall: float  # the event loop's longest

    @classmethod
    def of(cls, seconds: Sequence[float], stage: Stage, since: float) -> "Times":
        return cls(float(np.median(seconds)), float(np.percentile(seconds, 95)), longest_stall(stage.folder, since))


@dataclass(frozen=True, slots=True)
class Crowd:
    answers: int
    seconds: float  # until the last answer
    backlog_passages: int  # that had no vector then
    backlog_seconds: float  # for those, and for the consolidations that were due
    waits: Times  # for an answer
    footprint: Footprint  # after the backlog

    @property
    def per_second(self) -> float:
        return self.answers / self.seconds


def messages(count: int, seed: int) -> Iterator[str]:
    return (exchange.message for exchange in conversation(count, count, seed))


async def first_answer(module: str, folder: Path) -> float:
    async with staged(module, folder) as stage:
        await stage.exchange(FIRST_OF_CROWD - 1, "Should I replace the boiler before Friday?")
        return time.monotonic() - stage.started_at


async def to_request(talkers: Sequence[Talker], texts: Sequence[str]) -> list[Times]:
    """Time each talker from an update to the provider's request. The first texts only warm up."""
    await _in_turn(talkers, texts[:WARM_UP], lambda talker: talker.stage.requested_at)
    return await _in_turn(talkers, texts[WARM_UP:], lambda talker: talker.stage.requested_at)


async def to_first_word(talkers: Sequence[Talker], texts: Sequence[str]) -> list[Times]:
    """Time each talker from an update to the first word in Telegram, with a provider that takes its time."""
    for talker in talkers:
        talker.stage.first_token_seconds = FIRST_TOKEN_SECONDS
    return await _in_turn(talkers, texts, lambda talker: talker.stage.first_word_at(talker.user))


async def _in_turn(talkers: Sequence[Talker], texts: Sequence[str], ended_at: Callable[[Talker], float]) -> list[Times]:
    """The talkers take turns, so that all meet the same noise."""
    seconds: dict[Talker, list[float]] = {talker: [] for talker in talkers}
    since = time.monotonic()
    for text in texts:
        for place, talker in enumerate(talkers):
            sent_at = time.monotonic()
            # The same text twice would find its vector cached.
            await talker.stage.exchange(talker.user, f"{text} {'!' * place}")
            seconds[talker].append(ended_at(talker) - sent_at)
            await asyncio.sleep(PAUSE)
            await talker.stage.finish_backlog()  # or one's consolidation would count against the next
    return [Times.of(seconds[talker], talker.stage, since) for talker in talkers]


async def crowd(stage: Stage, users: int, each: int) -> Crowd:
    """New users, who all write at once, and again as soon as they are answered."""
    waits = []

    async def talk(user: int) -> None:
        for text in messages(each, seed=user):
            sent_at = time.monotonic()
            await stage.exchange(user, text)
            waits.append(time.monotonic() - sent_at)

    since = time.monotonic()
    await asyncio.gather(*map(talk, range(FIRST_OF_CROWD, FIRST_OF_CROWD + users)))
    ended = time.monotonic()
    passages = stage.unembedded()
    await stage.finish_backlog()
    backlog = time.monotonic() - ended
    return Crowd(len(waits), ended - since, passages, backlog, Times.of(waits, stage, since), stage.footprint())
