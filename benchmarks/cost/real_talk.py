"""A memory of 2,000 turns of real talk, and more of that talk to go on with.

The data folder holds weeks.json (geniesinc/Memora), lives.json (xiaowu0162/LongMemEval and amazon-science/PrefEval),
and recorded/USER.jsonl: the facts and events that a model drew from each turn.
"""

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.cost.measuring import USER, Growth, measure, open_measured_app
from benchmarks.cost.talk import EPISODE_WORDS, SUMMARY_WORDS, Exchange
from memory import LocalEmbedder, ModelRequest, Role, State, Turn
from tests.clock import MovableClock
from tests.fakes.provider import FakeProvider

STORED_TURNS = 2000
OPENING_CHARS = 60  # by which a turn is recognised in a consolidation request
CHATTY_USER = "academic_researcher"  # of weeks.json: replies of a sentence or two
THOROUGH_USER = "life-0-5"  # of lives.json: replies of a page
FACTUAL_USERS = ("life-0-0", "life-0-1", "life-0-2", "life-0-3", "life-0-4")
PAUSE = timedelta(minutes=1)


def _opening(text: str) -> str:
    return text.strip().partition("\n")[0][:OPENING_CHARS].strip()


class RealTalk:
    """The history is one user's talk, after the messages of five others that state facts, since one has too few."""

    def __init__(self, data: Path) -> None:
        self._turns: dict[str, list[Turn]] = defaultdict(list)
        for name in ("weeks.json", "lives.json"):
            for each in json.loads((data / name).read_text("utf-8"))["turns"]:
                at = datetime.fromisoformat(each["at"])
                self._turns[each["user"]].append(
                    Turn(role=Role(each["role"]), text=each["text"], at=at, state=State.IMPORTED)
                )
        self._records: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for user in (CHATTY_USER, THOROUGH_USER, *FACTUAL_USERS):
            for line in (data / "recorded" / f"{user}.jsonl").read_text("utf-8").splitlines():
                record = json.loads(line)
                self._records[_opening(self._turns[user][record.pop("turn")].text)].append(record)
        stating = [turn for user in FACTUAL_USERS for turn in self._turns[user] if _opening(turn.text) in self._records]
        own = STORED_TURNS - len(stating)
        self.history = [*sorted(stating, key=lambda turn: turn.at), *self._turns[CHATTY_USER][:own]]
        self.short_replies = _exchanges(self._turns[CHATTY_USER][own:])
        self.long_replies = _exchanges(self._turns[THOROUGH_USER])

    def learned_from(self, request: str) -> str:
        """Reply as the memory model: what was recorded for these turns, and a new summary of full length."""
        said = re.findall(r"^\[(\d+)\] user \([^)]*\)[^:\n]*: (.*)", request, re.MULTILINE)
        found = [each | {"sources": [int(n)]} for n, text in said for each in self._records.get(_opening(text), ())]
        words = request.split()
        reply = {
            "changes": [each for each in found if "op" in each],
            "events": [each for each in found if "op" not in each],
            "summary": " ".join(words[-SUMMARY_WORDS:]),
            "episode": " ".join(words[-EPISODE_WORDS:]),
        }
        return json.dumps(reply)

    async def complete(self, request: ModelRequest) -> str:
        return self.learned_from(request.user)

    async def prepare(self, folder: Path, embedder: LocalEmbedder) -> None:
        """Store the history twice, as "imported" and as "consolidated", unless the folder has them already."""
        if (folder / "consolidated").exists():
            return
        for name in ("imported", "consolidated"):
            async with (
                FakeProvider() as provider,
                open_measured_app(folder / "unfinished", provider, self._clock(), embedder) as app,
                app.memories.open(USER) as memory,
            ):
                if name == "imported":
                    await memory.add(self.history)
                else:
                    await memory.consolidate(self, sitting_over=True, backlog=True)
                await memory.update_index()
            shutil.copytree(folder / "unfinished", folder / name)

    async def go_on(self, stored: Path, copy: Path, exchanges: Sequence[Exchange], embedder: LocalEmbedder) -> Growth:
        """Send the messages to a copy of a prepared memory."""
        shutil.copytree(stored, copy)
        return await measure(
            copy,
            exchanges,
            is_sent=lambda _number: True,
            embedder=embedder,
            clock=self._clock(),
            learn=lambda request: self.learned_from(request.last),
        )

    def _clock(self) -> MovableClock:
        return MovableClock(self.history[-1].at + timedelta(days=1))


def _exchanges(turns: Sequence[Turn]) -> list[Exchange]:
    return [
        Exchange(PAUSE, message.text, reply.text.strip(), search=None)
        for message, reply in pairwise(turns)
        if message.role is Role.USER and reply.role is Role.ASSISTANT
    ]
