"""Each part of the table: what is run, and the rows that come of it."""

import shutil
import statistics
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.cost.measuring import measure, memory_share, repeated_share
from benchmarks.cost.talk import conversation
from benchmarks.speed import importing, trials
from benchmarks.speed.real_talk import RealTalk
from benchmarks.speed.stage import MNEMOGRAM, RELAY, staged
from benchmarks.speed.trials import Crowd, Talker, Times

SHORT, LONG, LONGEST = 2000, 20_000, 100_000  # turns; each is also the id of the user who has so many
SLICE = 10_000
SITTING = 200
FIRST_WORDS = 9  # messages for each median
HEADER = "| measure | floor | Mnemogram | ratio | target | |\n|---|---|---|---:|---:|---|"


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    measure: str
    floor: str = ""
    ours: str
    ratio: float
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least or 0) <= self.ratio <= (self.at_most or float("inf"))

    def __str__(self) -> str:
        target = f"≤ {self.at_most}" if self.at_most else f"≥ {self.at_least}"
        verdict = (target, "met" if self.met else "**missed**") if self.at_most or self.at_least else ("", "")
        cells = (self.measure, self.floor, self.ours, f"{self.ratio:.2f}", *verdict)
        return f"| {' | '.join(cells)} |"


@dataclass(frozen=True, slots=True)
class Plan:
    folder: Path
    data: Path | None  # the folder of the public sets
    starts: int
    timed_messages: int
    users: int
    each: int
    longest_import: int


async def imports(plan: Plan) -> AsyncIterator[Row]:
    lines = list(importing.history(plan.longest_import))
    bare = await importing.bare_rate(lines)
    rates = [
        await importing.import_rate(plan.folder / "imports", LONGEST, lines[start : start + SLICE])
        for start in range(0, len(lines), SLICE)
    ]
    first, last = (f"{rate:.0f} a second" for rate in (rates[0], rates[-1]))
    yield Row(measure="import", floor=f"{bare:.0f} a second", ours=first, ratio=rates[0] / bare, at_least=0.8)
    if len(rates) > 1:
        name = f"the last {SLICE:,} of {len(lines):,} turns, beside the first"
        yield Row(measure=name, floor=first, ours=last, ratio=rates[-1] / rates[0], at_least=0.8)


async def histories(plan: Plan) -> AsyncIterator[Row]:
    """Import what `latency` needs, which is not timed there."""
    talk = RealTalk(plan.data)
    short, long = [
        await importing.import_rate(plan.folder / "histories", turns, talk.history(turns)) for turns in (SHORT, LONG)
    ]
    name = f"import of {LONG:,} real turns, beside {SHORT:,}"
    yield Row(measure=name, floor=f"{short:.0f} a second", ours=f"{long:.0f} a second", ratio=long / short)


async def latency(plan: Plan) -> AsyncIterator[Row]:
    home = plan.folder / "latency" / "mnemogram"
    shutil.copytree(plan.folder / "histories", home)  # so that kept histories stay as they were imported
    texts = RealTalk(plan.data).messages(FIRST_WORDS + trials.WARM_UP + plan.timed_messages, after=LONG)
    async with AsyncExitStack() as stack:
        relay = await stack.enter_async_context(staged(RELAY, plan.folder / "latency" / "relay", shows_first_word=1))
        ours = await stack.enter_async_context(staged(MNEMOGRAM, home))
        talkers = [Talker(relay, SHORT), Talker(ours, SHORT)]
        floor, short, long = await trials.to_request([*talkers, Talker(ours, LONG)], texts[FIRST_WORDS:])
        relays_word, our_word = await trials.to_first_word(talkers, texts[:FIRST_WORDS])
    yield _beside(f"update to request, {SHORT:,} turns", floor, short)
    yield _beside(f"the same with {LONG:,} turns, beside {SHORT:,}", short, long, at_most=1.25)
    yield _beside("update to first word, if the first token takes a second", relays_word, our_word, at_most=1.15)


async def crowd(plan: Plan) -> AsyncIterator[Row]:
    crowds = []
    for place, (module, settings) in enumerate([(RELAY, {}), (RELAY, {"unstreamed": 1}), (MNEMOGRAM, {})]):
        async with staged(module, plan.folder / "crowd" / str(place), **settings) as stage:
            await stage.exchange(1, "Are you there?")
            crowds.append(await trials.crowd(stage, plan.users, plan.each))
    relay, unstreamed, ours = crowds
    yield _pace(f"messages a second, {plan.users} users", relay, ours, at_least=0.75)
    yield _pace("the same, beside a relay that does not stream", unstreamed, ours)
    with_backlog = ours.answers / (ours.seconds + ours.backlog_seconds)
    yield Row(
        measure="messages a second, with the backlog done",
        floor=f"{relay.per_second:.1f}",
        ours=f"{with_backlog:.1f}; it was {ours.backlog_passages:,} passages, and took {ours.backlog_seconds:.0f} s",
        ratio=with_backlog / relay.per_second,
    )
    small, large = relay.footprint.megabytes, ours.footprint.megabytes
    yield Row(
        measure="resident memory after that",
        floor=f"{small:.0f} MB; unstreamed {unstreamed.footprint.megabytes:.0f} MB",
        ours=f"{large:.0f} MB",
        ratio=large / small,
        at_most=1.3,
    )


async def start(plan: Plan) -> AsyncIterator[Row]:
    rounds = [
        [await trials.first_answer(module, plan.folder / "start" / module) for module in (RELAY, MNEMOGRAM)]
        for _ in range(plan.starts + 1)
    ]
    floor, ours = map(statistics.median, zip(*islice(rounds, 1, None), strict=True))  # the first fills the caches
    yield Row(
        measure="start to first answer", floor=f"{floor:.1f} s", ours=f"{ours:.1f} s", ratio=ours / floor, at_most=1.0
    )


async def tokens(plan: Plan) -> AsyncIterator[Row]:
    growth = await measure(plan.folder / "tokens", list(conversation(SITTING, SITTING, seed=0)), lambda _: True)
    spent, repeated = memory_share(growth.points), repeated_share(growth.points)
    yield Row(measure="memory's tokens, beside chat's", ours=f"{spent:.1%}", ratio=spent, at_most=0.15)
    yield Row(measure="prefix that repeats the last request", ours=f"{repeated:.1%}", ratio=repeated, at_least=0.5)


PARTS = {part.__name__: part for part in (histories, latency, crowd, start, imports, tokens)}


def _beside(measure: str, floor: Times, ours: Times, at_most: float | None = None) -> Row:
    ratio = ours.median / floor.median
    return Row(measure=measure, floor=_times(floor), ours=_times(ours), ratio=ratio, at_most=at_most)


def _pace(measure: str, floor: Crowd, ours: Crowd, at_least: float | None = None) -> Row:
    def cell(crowd: Crowd) -> str:
        return f"{crowd.per_second:.1f}; answered in {_times(crowd.waits)}"

    ratio = ours.per_second / floor.per_second
    return Row(measure=measure, floor=cell(floor), ours=cell(ours), ratio=ratio, at_least=at_least)


def _times(times: Times) -> str:
    return f"{times.median * 1000:,.0f} ms (p95 {times.p95 * 1000:,.0f}, stall {times.stall * 1000:,.0f})"
