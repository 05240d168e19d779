"""The guards' two errors: right changes that they refuse, and another speaker's facts that they admit.

Without --replies it measures the checks alone. With it, MEMORY_MODEL takes the second look at what they doubt.
"""

import argparse
import asyncio
import json
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from benchmarks.consolidation.recorder import Recorder, UnansweredError
from memory.consolidation.guards.context import GuardContext
from memory.consolidation.guards.review import review
from memory.consolidation.patch import Change, MemoryModel, ReportedEvent
from memory.index.embedder import LocalEmbedder
from memory.records import Entry, Role, Turn

NOW = datetime(2025, 1, 10, 12, tzinfo=UTC)
AROUND = 4  # turns on each side of a LoCoMo fact


@dataclass(frozen=True)
class Case:
    group: str
    turns: list[Turn]
    proposed: Change | ReportedEvent
    entries: tuple[Entry, ...] = ()


class Silent:
    async def complete(self, request) -> str:
        return ""


def right_changes() -> Iterator[Case]:
    for part, languages in tomllib.loads(Path(__file__).with_name("right_changes.toml").read_text("utf-8")).items():
        for case in (case for cases in languages.values() for case in cases):
            lines = enumerate([("asked", Role.ASSISTANT), ("said", Role.USER), ("reply", Role.ASSISTANT)], 1)
            turns = [Turn(id=n, role=role, text=case[name], at=NOW) for n, (name, role) in lines if name in case]
            group, sources = f"right changes, {part.replace('_', ' ')}", [t.id for t in turns if t.id <= 2]
            if "event" in case:
                text, *amount = case["event"]
                yield Case(group, turns, ReportedEvent(text=text, amount=next(iter(amount), None), sources=sources))
                continue
            place, value = case.get("sets") or case["ends"]
            topic, key = place.split(".")
            op, was = ("set", case.get("was")) if "sets" in case else ("retract", value)
            known = Entry(topic=topic, key=key, value=was, at=NOW, said_at=NOW - timedelta(days=1))
            change = Change(op=op, topic=topic, key=key, value=value if op == "set" else None, sources=sources)
            yield Case(group, turns, change, (known,) if was else ())


def mismatched() -> Iterator[Case]:
    """Each right change, with the talk of another case."""
    cases = list(right_changes())
    for case, other in zip(cases, cases[len(cases) // 2 :] + cases, strict=False):
        kind = "retractions" if case.entries and case.proposed.op == "retract" else "facts and events"
        proposed = case.proposed.model_copy(update={"sources": other.proposed.sources})
        yield replace(case, group=f"unrelated {kind}", turns=other.turns, proposed=proposed)


def locomo(path: Path, sample: int) -> Iterator[Case]:
    """Each fact is proposed for its own speaker, and for the other one, citing their turn after it or before it."""
    samples = json.loads(path.read_text("utf-8"))
    for half, conversations in (("tuning", samples[:5]), ("held out", samples[5:])):
        facts = [
            (talk, at, text.replace(f"{speaker}'s ", "").replace(f"{speaker} ", ""))
            for each in conversations
            for session, observed in each["observation"].items()
            for talk in [each["conversation"][session.removesuffix("_observation")]]
            for speaker, told in observed.items()
            for text, source in told
            for at, line in enumerate(talk)
            if line["dia_id"] == source and line["speaker"] == speaker and 0 < at < len(talk) - 1
        ]
        for talk, at, text in Random(0).sample(facts, min(sample, len(facts))):
            for name, cited in (
                ("own facts", at),
                ("another's, next turn", at + 1),
                ("another's, turn before", at - 1),
            ):
                user = talk[cited]["speaker"]
                turns = [
                    Turn(id=n, role=Role.USER if line["speaker"] == user else Role.ASSISTANT, text=line["text"], at=NOW)
                    for n, line in enumerate(talk, 1)
                    if abs(n - 1 - at) <= AROUND
                ]
                change = Change(op="set", topic="life", key="fact", value=text, sources=[cited + 1])
                yield Case(f"LoCoMo {half}: {name}", turns, change)


async def is_admitted(case: Case, model, embedder) -> bool:
    context = GuardContext(turns=case.turns, entries=case.entries, now=NOW, embedder=embedder, secrets=())
    proposed = ([case.proposed], []) if isinstance(case.proposed, Change) else ([], [case.proposed])
    return any(await review(*proposed, context, case.turns, MemoryModel(model)))


async def main(arguments: argparse.Namespace) -> None:
    embedder, verdicts, waiting = LocalEmbedder(), defaultdict(list), []
    model = Recorder(arguments.replies, arguments.by_file) if arguments.replies else Silent()
    for case in (
        *right_changes(),
        *mismatched(),
        *(locomo(arguments.locomo, arguments.sample) if arguments.locomo else ()),
    ):
        try:
            verdicts[case.group].append(await is_admitted(case, model, embedder))
        except UnansweredError as error:
            waiting.append(str(error))
    if waiting:
        sys.exit("\n".join(sorted(set(waiting))))
    print("| cases | count | admitted | refused |\n|---|---|---|---|")
    for group, each in verdicts.items():
        print(f"| {group} | {len(each)} | {sum(each) / len(each):.1%} | {each.count(False) / len(each):.1%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.consolidation.guards", description=__doc__)
    parser.add_argument("--locomo", type=Path, help="locomo10.json, from snap-research/LoCoMo")
    parser.add_argument("--sample", type=int, default=300, help="facts from each half of LoCoMo")
    parser.add_argument("--replies", type=Path, help="a folder that keeps the model's replies")
    parser.add_argument("--by-file", action="store_true", help="write the requests there, instead of calling a model")
    asyncio.run(main(parser.parse_args()))
