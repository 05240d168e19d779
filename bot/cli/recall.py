"""`recall`, for one query or for a file of them."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

import typer

from bot.cli.shell import fail, progress_bar, say, with_app

if TYPE_CHECKING:
    from bot.app import App


@dataclass(frozen=True)
class Question:
    """A line of the file that `--batch` reads."""

    __pydantic_config__: ClassVar = {"coerce_numbers_to_str": True}  # a Telegram id may be written as a number

    query: str
    user: str = ""
    at: datetime | None = None


def recall(
    query: Annotated[str | None, typer.Argument(help="What a person might ask.")] = None,
    user: Annotated[str | None, typer.Option(help="Whose memory.")] = None,
    batch: Annotated[Path | None, typer.Option(help='A file of {"user", "query", "at"} lines.')] = None,
    tokens: Annotated[int | None, typer.Option(min=0, help="The block's budget. RECALL_TOKENS by default.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add each signal's share of the scores.")] = False,
) -> None:
    """Show what chat's recall finds in the whole log."""
    if batch and query is None:
        with_app(lambda app: _recall_batch(app, batch, user, tokens))
    elif user and query is not None and not batch:
        with_app(lambda app: _recall_one(app, user, query, tokens, explain))
    else:
        raise fail("Give either --user USER and a query, or --batch FILE.")


async def _recall_one(app: App, user: str, query: str, tokens: int | None, explain: bool) -> None:
    if not await app.memories.exists(user):
        return say(f"Nothing is stored for the user {user!r}.")
    async with app.memories.open(user) as memory:
        with progress_bar("Indexing") as progress:
            await memory.update_index(progress)
        recalled = await memory.recall(query, tokens=tokens)
    if not recalled.text:
        return say("Nothing relevant was found.")
    print(recalled.text)
    for hit in recalled.hits if explain else ():
        shares = ", ".join(f"{signal} {share:+.2f}" for signal, share in hit.signals)
        print(f"\n{hit.score:.2f} = {shares}\n     {' '.join(hit.text.split())[:100]}")


async def _recall_batch(app: App, path: Path, user: str | None, tokens: int | None) -> None:
    from memory import Recalled

    questions = _read_questions(path, user)
    await app.embedder.load()
    with progress_bar("Recalling") as progress:
        for done, question in enumerate(questions, 1):
            recalled, seconds = Recalled(), 0.0
            if await app.memories.exists(question.user):
                async with app.memories.open(question.user) as memory:
                    await memory.update_index()
                    at = question.at
                    if at and not at.tzinfo:
                        at = at.replace(tzinfo=await memory.zone())
                    started = time.perf_counter()
                    recalled = await memory.recall(question.query, tokens=tokens, at=at)
                    seconds = time.perf_counter() - started
            print(json.dumps({"text": recalled.text, "tokens": recalled.tokens, "ms": round(seconds * 1000, 2)}))
            progress(done, len(questions))


def _read_questions(path: Path, user: str | None) -> list[Question]:
    from pydantic import TypeAdapter, ValidationError

    from memory import decode

    try:
        lines = decode(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    except OSError as error:
        raise fail(f"Cannot read {path}: {error.strerror}.") from None
    parser = TypeAdapter(Question)
    questions = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            question = parser.validate_json(line)
        except ValidationError as error:
            fault = error.errors(include_input=False)[0]
            raise fail(f"{path}, line {number}: {' '.join(map(str, fault['loc']))} {fault['msg']}.") from None
        if not (user or question.user):
            raise fail(f'{path}, line {number}: there is no "user". Add it, or give --user.')
        questions.append(replace(question, user=user or question.user))
    return questions
