"""A year of one person's messages is learned, questions are asked through the real requests, and the answers judged.

    python -m benchmarks.year life.jsonl questions.json FOLDER

The life has {"at", "text", "reply"?} lines, and the questions are [{"question", "answer", "kind"}]. Three models answer
in FOLDER/memory, FOLDER/chat and FOLDER/judge: see benchmarks/exchange.py. A second run replays their replies.

The messages are stored with their written replies and learned as a history, so no tool runs during the year.
"""

import argparse
import asyncio
import json
import os
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.cost.chat import say
from benchmarks.exchange import POLL_SECONDS, Exchange, read_reply, wait_for_reply
from benchmarks.folder_model import STAND_IN, FolderModel
from bot.app import App, open_app
from bot.common.learning import BudgetedModel
from bot.settings import Settings
from memory import Role, Turn
from tests.fakes.provider import FakeProvider
from tests.process import settings_for, without_settings

USER = "1"
LLM_TIMEOUT = 24 * 3600
SHORT_REPLY = "OK."  # messages left unanswered would be answered, and searched for, with each question
ASKED_AFTER = timedelta(days=1)
JUDGED_AT_ONCE = 25
JUDGING = """\
You mark answers against reference answers. The marks are:
- right: it gives the reference's facts, in any words and at any length, and contradicts none
- partial: it gives only some of them
- unknown: it says that it does not know, though the reference does
- outdated: it gives what the reference says was true earlier
- wrong: anything else
Reply with JSON only, a mark for each number: {"1": "right", "2": "partial"}"""


@dataclass(slots=True)
class Question:
    question: str
    answer: str
    kind: str
    given: str = ""
    requests: Sequence[str] = ()  # their names in the folder
    mark: str = "unmarked"


def read_life(path: Path) -> list[Turn]:
    turns = []
    for number, line in enumerate(map(json.loads, filter(str.strip, path.read_text("utf-8").splitlines()))):
        at = datetime.fromisoformat(line["at"])
        at = at if at.tzinfo else at.replace(tzinfo=UTC)
        turns.append(Turn(role=Role.USER, text=line["text"], at=at, origin=f"{number}"))
        reply = line.get("reply") or SHORT_REPLY
        turns.append(Turn(role=Role.ASSISTANT, text=reply, at=at, origin=f"reply {number}"))
    return sorted(turns, key=lambda turn: turn.at)


def read_questions(path: Path) -> list[Question]:
    listed = json.loads(path.read_text("utf-8"))
    return [Question(each["question"], str(each["answer"]), each["kind"]) for each in listed]


async def learn(app: App, turns: Sequence[Turn]) -> None:
    def progress(done: int, total: int) -> None:
        print(f"Learned from {done} of {total} turns", file=sys.stderr, flush=True)

    async with app.memories.open(USER) as memory:
        await memory.add(turns)
        await memory.consolidate(BudgetedModel(app, USER), sitting_over=True, backlog=True, progress=progress)
        await memory.update_index()


async def ask_all(app: App, provider: FakeProvider, exchange: Exchange, questions: Sequence[Question]) -> None:
    """Ask each question again whenever its latest request has been answered, until it ends in an answer."""
    waiting: dict[int, Path | None] = dict.fromkeys(range(len(questions)))
    while waiting:
        for number, reply in list(waiting.items()):
            if reply is None or read_reply(reply) is not None:
                model, question = FolderModel(exchange), questions[number]
                provider.responders["chat"] = model.defer
                question.given = await _ask_a_copy(app, question.question)
                question.requests = [path.stem for path in model.asked]
                provider.requests.clear()
                if STAND_IN in question.given:
                    waiting[number] = model.asked[-1]
                else:
                    del waiting[number]
        await asyncio.sleep(POLL_SECONDS)


async def _ask_a_copy(app: App, text: str) -> str:
    """On a copy of the data, so that nothing asked, answered or saved by a tool reaches another question."""
    with TemporaryDirectory() as folder:
        await asyncio.to_thread(shutil.copytree, app.settings.data_dir, folder, dirs_exist_ok=True)
        settings = app.settings.model_copy(update={"data_dir": Path(folder)})
        async with open_app(settings, clock=app.clock, embedder=app.embedder) as own:
            own.models = app.models
            shown = await say(own, USER, text)
    return shown.reply or " ".join(shown.notices)


async def judge(exchange: Exchange, questions: Sequence[Question]) -> None:
    numbered = dict(enumerate(questions, 1))
    cases = [f"{n}. Question: {q.question}\nReference: {q.answer}\nAnswer: {q.given}" for n, q in numbered.items()]
    groups = [cases[start : start + JUDGED_AT_ONCE] for start in range(0, len(cases), JUDGED_AT_ONCE)]
    for reply in [exchange.ask(JUDGING, "\n\n".join(group)) for group in groups]:
        for number, mark in json.loads(await wait_for_reply(reply)).items():
            numbered[int(number)].mark = mark


def report(questions: Sequence[Question]) -> str:
    lines = []
    for kind in ("all", *sorted({question.kind for question in questions})):
        marks = Counter(question.mark for question in questions if kind in ("all", question.kind))
        lines.append(f"{kind}: " + ", ".join(f"{count} {mark}" for mark, count in marks.most_common()))
    lines.append(f"{sum(len(question.requests) > 1 for question in questions)} answers needed a tool.")
    return "\n".join(lines)


async def run(turns: Sequence[Turn], questions: Sequence[Question], folder: Path) -> str:
    now = turns[-1].at + ASKED_AFTER
    memory, chat = Exchange(folder / "memory"), Exchange(folder / "chat")
    async with FakeProvider() as provider:
        provider.responders["memory"] = FolderModel(memory).wait
        with patch.dict(os.environ, without_settings(os.environ), clear=True):
            settings = Settings(**settings_for(provider=provider, data_dir=folder / "data", llm_timeout=LLM_TIMEOUT))
        async with open_app(settings, clock=lambda: now) as app:
            await app.models.load()
            await learn(app, turns)
        memory.finish()
        await ask_all(app, provider, chat, questions)
        chat.finish()
    return await score(questions, folder)


async def score(questions: Sequence[Question], folder: Path) -> str:
    """Have the answers judged, keep them in the folder, and return the report."""
    judging = Exchange(folder / "judge")
    await judge(judging, questions)
    judging.finish()
    lines = [json.dumps(asdict(question), ensure_ascii=False) + "\n" for question in questions]
    (folder / "answers.jsonl").write_text("".join(lines), encoding="utf-8")
    return report(questions)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("life", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("folder", type=Path, help="keeps the requests, the replies, the memory and answers.jsonl")
    options = parser.parse_args()
    print(asyncio.run(run(read_life(options.life), read_questions(options.questions), options.folder)))
