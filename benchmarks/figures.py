"""People tell their spending and send statements, then ask for figures through the real requests.

    python -m benchmarks.figures people.json FOLDER

A person is {"language", "timezone", "messages": [{"at", "text"}], "files": [{"at", "path", "caption"}], "asked_at",
"questions": [{"question", "answer"}]}. Three models answer in FOLDER/memory, FOLDER/chat and FOLDER/judge: see
benchmarks/exchange.py. A second run replays their replies.

Each sitting is consolidated by itself, as in the bot. Until the questions, the chat model only says "OK".
"""

import argparse
import asyncio
import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from pydantic import AwareDatetime, BaseModel, TypeAdapter

from benchmarks.cost.chat import Transcript
from benchmarks.exchange import Exchange
from benchmarks.folder_model import FolderModel
from benchmarks.year import LLM_TIMEOUT, USER, Question, ask_all, score
from bot.app import App, open_app
from bot.chat.context import Batch
from bot.chat.dispatch import serve
from bot.common.learning import BudgetedModel
from bot.queue.incoming import Address, Attachment, Incoming, Person
from bot.queue.lanes import Ticket
from bot.settings import Settings
from memory import SITTING_GAP, LocalEmbedder
from tests.fakes.answers import Reply
from tests.fakes.provider import FakeProvider
from tests.process import settings_for, without_settings


class Message(BaseModel):
    at: AwareDatetime
    text: str = ""
    caption: str | None = None
    path: Path | None = None  # from the folder of people.json


class Life(BaseModel):
    language: str
    timezone: str
    messages: list[Message]
    files: list[Message] = []
    asked_at: AwareDatetime
    questions: list[dict[str, str]]


@dataclass(slots=True)
class Clock:
    now: datetime

    def __call__(self) -> datetime:
        return self.now


class TranscriptWithFiles(Transcript):
    async def download(self, file: str) -> bytes:
        return await asyncio.to_thread(Path(file).read_bytes)

    def progress(self, text: str) -> None:
        pass


async def tell(app: App, clock: Clock, life: Life, files: Path) -> None:
    async with app.memories.open(USER) as memory:
        await memory.state.prefer(timezone=life.timezone, language_tag=life.language)
        messages = sorted([*life.messages, *life.files], key=lambda message: message.at)
        next_times = [*(message.at for message in messages[1:]), life.asked_at]
        for number, (message, next_at) in enumerate(zip(messages, next_times, strict=True)):
            clock.now = message.at
            paths = [files / message.path] if message.path else []
            incoming = Incoming(
                origin=f"message {number}",
                memory=USER,
                address=Address(chat=1),
                person=Person(id=1),
                at=message.at,
                text=message.caption or message.text,
                attachments=tuple(Attachment(kind="document", file=str(path), name=path.name) for path in paths),
            )
            await serve(Batch(app, TranscriptWithFiles(), [incoming], Ticket()))
            if next_at - message.at > SITTING_GAP:
                clock.now += SITTING_GAP
                await memory.consolidate(BudgetedModel(app, USER), sitting_over=True)
        await memory.update_index()


async def live(life: Life, files: Path, folder: Path, embedder: LocalEmbedder) -> list[Question]:
    questions = [Question(each["question"], each["answer"], life.language) for each in life.questions]
    clock = Clock(life.asked_at)
    with TemporaryDirectory() as data:
        async with FakeProvider() as provider:
            provider.responders["memory"] = FolderModel(Exchange(folder / "memory")).wait
            provider.responders["chat"] = lambda _request: Reply("OK")
            with patch.dict(os.environ, without_settings(os.environ), clear=True):
                settings = Settings(**settings_for(provider=provider, data_dir=Path(data), llm_timeout=LLM_TIMEOUT))
            async with open_app(settings, clock=clock, embedder=embedder) as app:
                await app.models.load()
                await tell(app, clock, life, files)
            clock.now = life.asked_at
            await ask_all(app, provider, Exchange(folder / "chat"), questions)
    return questions


async def run(lives: list[Life], files: Path, folder: Path) -> str:
    embedder = LocalEmbedder()
    asked = await asyncio.gather(*(live(life, files, folder, embedder) for life in lives))
    questions = [question for own in asked for question in own]
    for name in ("memory", "chat"):
        Exchange(folder / name).finish()
    return await score(questions, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("people", type=Path)
    parser.add_argument("folder", type=Path, help="keeps the requests, the replies and answers.jsonl")
    options = parser.parse_args()
    people = TypeAdapter(list[Life]).validate_json(options.people.read_bytes())
    print(asyncio.run(run(people, options.people.parent, options.folder)))
