"""Answers LoCoMo's questions through the whole product, and has a model judge the answers.

    python -m benchmarks.judged locomo10.json --reader gpt-4o-mini --judge gpt-4o --sample 100

Keys and budgets come from the environment and `.env`, as for the bot. Its own data folder is not touched.
"""

import argparse
import asyncio
import json
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import typer
from tqdm.asyncio import tqdm

from benchmarks.cost.chat import say
from benchmarks.recall_sets import locomo
from bot import startup
from bot.accounts.usage import HOUSE, Purpose
from bot.app import App, open_app
from bot.cli.shell import progress_bar, with_settings
from bot.common.learning import BudgetedModel
from bot.llm.client import Model
from bot.llm.failures import ModelError
from bot.llm.fallback import plainly
from bot.llm.messages import Message, Reply, Usage
from bot.settings import Settings
from memory import InputError
from memory.import_export.importing import import_file
from memory.text.fencing import fence

CATEGORIES = {4: "single-hop", 1: "multi-hop", 2: "temporal", 3: "open"}  # the fifth has no answers
ASKED_AFTER = timedelta(days=1)  # the conversation's last turn
JUDGE_TOKENS = 1000  # a reasoning model thinks first
JUDGING = (
    "You mark an answer to a question against the reference answer. It is correct if it gives the same facts, in any "
    "words and at any length; a date may be written in any form. It is wrong if it misses or contradicts them, or says "
    'that it does not know. Reply with JSON only: {"correct": true} or {"correct": false}.'
)
MARK = {"type": "object", "properties": {"correct": {"type": "boolean"}}, "required": ["correct"]}


@dataclass(frozen=True, slots=True)
class Question:
    conversation: str
    category: str
    text: str
    reference: str


@dataclass(frozen=True, slots=True)
class Marked:
    question: Question
    answer: str
    correct: bool | None  # None if the reader or the judge failed
    trouble: str
    reader_tokens: int
    judge_tokens: int


def questions_of(samples: Sequence[Any], size: int | None, seed: int) -> list[Question]:
    questions = [
        Question(sample["sample_id"], CATEGORIES[qa["category"]], qa["question"], str(qa["answer"]))
        for sample in samples
        for qa in sample["qa"]
        if qa["category"] in CATEGORIES
    ]
    return Random(seed).sample(questions, min(size, len(questions))) if size else questions


class Examination:
    def __init__(self, app: App, judge: Model) -> None:
        self._app = app
        self._judge = judge
        self._asked_at: dict[str, datetime] = {}

    async def take_in(self, sample: Any, *, consolidate: bool) -> None:
        app, name, turns = self._app, sample["sample_id"], locomo([sample]).turns
        path = app.settings.data_dir / "turns.jsonl"
        path.write_text("".join(json.dumps(turn) + "\n" for turn in turns), encoding="utf-8")
        self._asked_at[name] = now = max(datetime.fromisoformat(turn["at"]) for turn in turns) + ASKED_AFTER
        async with open_app(self._settings(self._folder(name)), clock=lambda: now, embedder=app.embedder) as own:
            with progress_bar(f"Importing {name}") as progress:
                await import_file(path, own.memories, user=name, progress=progress)
            if consolidate:
                async with own.memories.open(name) as memory:
                    with progress_bar(f"Consolidating {name}") as progress:
                        await memory.consolidate(
                            BudgetedModel(app, name),
                            sitting_over=True,
                            backlog=True,
                            progress=progress,
                        )
                    await memory.index.catch_up()

    async def examine(self, question: Question) -> Marked:
        """On a copy of the data, so that nothing asked, answered or saved by a tool reaches another question."""
        name = question.conversation
        with TemporaryDirectory() as folder:
            await asyncio.to_thread(shutil.copytree, self._folder(name), folder, dirs_exist_ok=True)
            settings, now = self._settings(Path(folder)), self._asked_at[name]
            async with open_app(settings, clock=lambda: now, embedder=self._app.embedder) as own:
                own.models = self._app.models
                shown = await say(own, name, question.text)
                read = (await own.ledger.today()).chat.tokens
        if not shown.reply:
            return Marked(question, "", None, " ".join(shown.notices), read, 0)
        correct, trouble, judged = await self._mark(question, shown.reply)
        return Marked(question, shown.reply, correct, trouble, read, judged)

    async def _mark(self, question: Question, answer: str) -> tuple[bool | None, str, int]:
        async def charge(usage: Usage) -> None:
            spent.append(usage.tokens)

        case = f"Question: {question.text}\nReference: {question.reference}\nAnswer:\n{fence(answer, 'quote')}"
        compose, reply, spent = plainly([Message("system", JUDGING), Message("user", case)], JUDGE_TOKENS), Reply(), []
        schema = MARK | {"additionalProperties": False}
        try:
            await self._app.models.answer(
                self._judge, lambda able: replace(compose(able), schema=schema), reply, charge
            )
        except ModelError as error:
            return None, str(error), sum(spent)
        if marks := re.findall(r'"correct"\s*:\s*(true|false)', reply.text):
            return marks[-1] == "true", "", sum(spent)
        return None, "The judge's reply held no mark.", sum(spent)

    def _folder(self, conversation: str) -> Path:
        return self._app.settings.data_dir / f"conversation-{list(self._asked_at).index(conversation)}"

    def _settings(self, folder: Path) -> Settings:
        return self._app.settings.model_copy(update={"data_dir": folder})


async def run(settings: Settings, options: argparse.Namespace) -> str:
    try:
        samples = json.loads(options.data.read_bytes())
        questions = questions_of(samples, options.sample, options.seed)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"Cannot read {options.data} as LoCoMo's locomo10.json: {error!r}") from None
    with TemporaryDirectory() as folder:
        # No limit cuts the run short, and neither another model nor the owner's documents answer for the reader.
        ours = {"daily_tokens": 0, "monthly_budget": 0, "fallback_models": (), "knowledge_dir": None}
        ours |= {"data_dir": Path(folder), "llm_model": options.reader or settings.llm_model, "web_search": False}
        async with open_app(settings.model_copy(update=ours)) as app:
            judge = Model(app.models.endpoint(options.judge or app.models.chat.name), app.settings)
            await startup.get_ready(app)
            judge.prepare()
            for model in (app.models.chat, judge):
                await startup.probe(model, app.ledger.account(HOUSE, Purpose.CHAT))
            examination, room = Examination(app, judge), asyncio.Semaphore(options.parallel)
            for sample in samples:
                if any(question.conversation == sample["sample_id"] for question in questions):
                    await examination.take_in(sample, consolidate=options.consolidate)

            async def examine(question: Question) -> Marked:
                async with room:
                    marked = await examination.examine(question)
                if options.answers:
                    print(json.dumps(asdict(marked), ensure_ascii=False), file=options.answers, flush=True)
                return marked

            marks = await tqdm.gather(*map(examine, questions), desc="Questions", mininterval=5)
            learning = (await app.ledger.this_month()).memory.tokens
    return f"reader {app.models.chat.name}, judge {judge.name}\n{report(marks, learning)}"


def report(marks: Sequence[Marked], memory_tokens: int) -> str:
    """A question that the reader or the judge failed on counts as wrong."""
    groups = {name: [each for each in marks if each.question.category == name] for name in CATEGORIES.values()}
    lines = [f"{'category':<12}{'questions':>10}{'correct':>9}{'score':>7}{'reader tokens':>15}{'judge tokens':>14}"]
    for name, group in (groups | {"all": marks}).items():
        if group:
            correct = sum(bool(each.correct) for each in group)
            reader, judge = sum(each.reader_tokens for each in group), sum(each.judge_tokens for each in group)
            lines.append(f"{name:<12}{len(group):>10}{correct:>9}{correct / len(group):>7.3f}{reader:>15,}{judge:>14,}")
    troubles = [each.trouble for each in marks if each.correct is None]
    lines.append(f"memory's own tokens: {memory_tokens:,}")
    lines += [f"{troubles.count(trouble)} counted as wrong: {trouble}" for trouble in dict.fromkeys(troubles)]
    return "\n".join(lines)


def parse(arguments: Sequence[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the path of locomo10.json")
    parser.add_argument("--reader", help="a litellm name; LLM_MODEL unless given")
    parser.add_argument("--judge", help="a litellm name; the reader unless given")
    parser.add_argument("--consolidate", action="store_true", help="build the profile first, with MEMORY_MODEL")
    parser.add_argument("--sample", type=int, metavar="N", help="so many questions, drawn at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--parallel", type=int, default=4, metavar="N", help="questions under way at once")
    parser.add_argument("--answers", type=argparse.FileType("w", encoding="utf-8"), help="a JSON Lines file to write")
    options = parser.parse_args(arguments)
    if options.parallel < 1 or (options.sample is not None and options.sample < 1):
        parser.error("--sample and --parallel must be at least 1")
    return options


if __name__ == "__main__":
    chosen = parse()
    try:
        print(with_settings(lambda settings: run(settings, chosen)))
    except typer.Exit as ending:
        sys.exit(ending.exit_code)
