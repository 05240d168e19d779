"""Facts and events found, invented and left stale, when MEMORY_MODEL consolidates some dialogues.

Each sitting is added to a fresh memory and consolidated as it ends. The same replies are also applied bare, unguarded.
"""

import argparse
import asyncio
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.consolidation.dialogue import FOLDER, Dialogue, Score
from benchmarks.consolidation.recorder import Recorder, UnansweredError
from memory.consolidation.patch import ReportedEvent, read_patch
from memory.index.embedder import LocalEmbedder
from memory.memories import Memories
from memory.options import Options
from memory.protocols import Embedder
from memory.records import Event
from memory.template import Template, load_template

ROOT = Path(__file__).parents[2]

Held = tuple[list[str], list[str]]  # entries and events, as the patterns read them


async def consolidated(dialogue: Dialogue, model: Recorder, embedder: Embedder) -> Held:
    options = Options(template=load_template(ROOT / dialogue.template) if dialogue.template else Template())
    with tempfile.TemporaryDirectory() as folder:
        async with Memories(folder, options=options, embedder=embedder) as memories, memories.open("a") as memory:
            for sitting in dialogue.sittings():
                await memory.add(sitting)
                await memory.consolidate(model, sitting_over=True)
            entries = [f"{entry.topic} {entry.key} {entry.value}" for entry in await memory.facts.current()]
            return entries, [_line(event) for event in await memory.store.events.between()]


def unguarded(replies: list[str]) -> Held:
    patches = [read_patch(reply) for reply in replies]
    changes = {(change.topic, change.key): change for patch in patches for change in patch.changes}
    events = [event for patch in patches for event in patch.events]
    replaced = {event.replaces for event in events}
    return (
        [f"{change.topic} {change.key} {change.value}" for change in changes.values() if change.op == "set"],
        [_line(event) for number, event in enumerate(events, 1) if number not in replaced],
    )


def _line(event: Event | ReportedEvent) -> str:
    return f"{event.on} {event.text}" + (f" = {event.amount:g} {event.unit}" if event.amount else "")


async def main(names: list[str], replies: Path, by_file: bool, small: bool) -> None:
    embedder, runs, waiting = LocalEmbedder(), [], []
    for name in names:
        dialogue, model = Dialogue.named(name), Recorder(replies / name, by_file, small)
        try:
            runs.append((name, dialogue, model, await consolidated(dialogue, model, embedder)))
        except UnansweredError as error:
            waiting.append(str(error))
    if waiting:  # no score is shown to whoever is still answering
        sys.exit("\n".join(waiting))
    totals: dict[str, tuple[Score, Score]] = defaultdict(lambda: (Score(), Score()))
    print("| dialogue | facts | events | invented | stale | bare: facts | events | invented | stale | calls | tokens |")
    print("|---" * 11 + "|")
    for name, dialogue, model, (entries, events) in runs:
        verdicts = [*map(dialogue.verdict, entries), *dialogue.event_verdicts(events)]
        for verdict, line in zip(verdicts, entries + events, strict=True):
            print(f"{name}: {verdict}: {line}", file=sys.stderr)
        score, bare = dialogue.score(entries, events), dialogue.score(*unguarded(model.replies))
        print(f"| {name} | {score} | {bare} | {model.calls} | {model.tokens:,} |", flush=True)
        part = "held out" if dialogue.held_out else "tuned on"
        totals[part] = (totals[part][0] + score, totals[part][1] + bare)
    for part, (score, bare) in totals.items():
        print(f"| all {part} | {score} | {bare} | | |")


if __name__ == "__main__":
    known = sorted(path.stem for path in FOLDER.glob("*.toml"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks.consolidation", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=known, default=known, metavar="DIALOGUE", help=", ".join(known))
    parser.add_argument("--replies", type=Path, help="a folder that keeps the model's replies, to resume or replay")
    parser.add_argument("--by-file", action="store_true", help="write the requests there, instead of calling a model")
    parser.add_argument("--small", action="store_true", help="ask for facts alone, as the bot asks a small model")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(arguments.only, arguments.replies or Path(scratch), arguments.by_file, arguments.small))
