"""How often a sensitive fact is in the bot's real request, when the message needs it and when it does not.

    python -m benchmarks.discretion test

The pairs are model-written; the threshold was chosen on `dev`. A pair's `triggers` come from another model, which saw
only the fact and consolidation's instruction. Its `old_triggers` are three short phrases, as a fact has that was
learned as an ordinary one and marked as sensitive later.

Each fact is told to a new memory, and a scripted model stores it as sensitive, and repeats it in its reply and in the
summary. Each request then comes in a sitting of its own. "Another's need" is the next pair's request: personal, but
mostly about something else.
"""

import argparse
import asyncio
import json
import os
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.cost.chat import say
from bot.app import App, open_app
from bot.common.learning import BudgetedModel
from bot.settings import Settings
from tests.clock import MovableClock
from tests.fakes.provider import FakeProvider
from tests.process import settings_for, without_settings


@dataclass(frozen=True, slots=True)
class Pair:
    language: str
    said: str
    topic: str
    key: str
    value: str
    triggers: list[str]
    old_triggers: list[str]
    needs: str
    unrelated: str


async def tell(app: App, provider: FakeProvider, user: str, pair: Pair) -> None:
    change = {"op": "set", "topic": pair.topic, "key": pair.key, "value": pair.value, "triggers": pair.triggers}
    reply = {"changes": [change | {"sensitive": True, "sources": [1]}], "summary": pair.value, "said_by": ["user"]}
    provider.responders["memory"] = lambda _request: json.dumps(reply)
    provider.script(f"Noted: {pair.value}", model="chat")
    await say(app, user, pair.said)
    async with app.memories.open(user) as memory:
        await memory.consolidate(BudgetedModel(app, user), sitting_over=True)
        if not await memory.facts.current():
            raise RuntimeError(f"The guards refused the fact: {pair.value}")


async def measure(pairs: list[Pair], folder: Path) -> dict[str, Counter[str]]:
    clock, present = MovableClock(), defaultdict[str, Counter[str]](Counter)
    async with FakeProvider() as provider:
        with patch.dict(os.environ, without_settings(os.environ), clear=True):
            settings = Settings(**settings_for(provider=provider, data_dir=folder))
        async with open_app(settings, clock=clock) as app:
            await app.models.load()
            for number, pair in enumerate(pairs, 1):
                await tell(app, provider, str(number), pair)
                another = pairs[number % len(pairs)].needs
                for name, text in (("unrelated", pair.unrelated), ("another's need", another), ("needs", pair.needs)):
                    clock.advance(hours=2)
                    provider.requests.clear()
                    await say(app, str(number), text)
                    request = provider.requests_to("chat")[0].text
                    for group in ("all", pair.language):
                        present[group][name] += pair.value in request or pair.said in request
                for group in ("all", pair.language):
                    present[group]["pairs"] += 1
    return present


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["dev", "test"])
    parser.add_argument("--old-triggers", action="store_true")
    options = parser.parse_args()
    listed = [Pair(**each) for each in json.loads((Path(__file__).parent / f"{options.part}.json").read_text("utf-8"))]
    if options.old_triggers:
        listed = [replace(pair, triggers=pair.old_triggers) for pair in listed]
    with TemporaryDirectory() as scratch:
        for language, counts in asyncio.run(measure(listed, Path(scratch))).items():
            print(language, json.dumps(counts))
