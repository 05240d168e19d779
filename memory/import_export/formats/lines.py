"""JSON Lines: one turn a line. A single bad line refuses the file."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator, ValidationError

from memory.errors import InputError
from memory.import_export.history import (
    FileModel,
    ImportedTurn,
    IsoTime,
    Item,
    ReadOptions,
    Skipped,
    SkipReason,
    Text,
    digest,
    explain,
    imported_conversation,
    origin_of,
)
from memory.import_export.source import MOST_RECORD, Source
from memory.records import Kind, Role, State, Turn


class Line(FileModel):
    user: Text | None = None
    role: Annotated[Role, BeforeValidator(lambda role: str(role).strip().lower())]
    text: Text
    at: Annotated[IsoTime | None, BeforeValidator(lambda at: at or None)] = None
    speaker: Text | None = None
    kind: Kind = Kind.OWN


def read(sources: Sequence[Source], options: ReadOptions) -> Iterator[Item]:
    conversation = imported_conversation("lines")
    for source in sources:
        times: dict[str, datetime] = {}
        with closing(_LineCounter()) as tally:
            for user, line in _lines(source, options):
                if not line.text.strip():
                    yield Skipped(SkipReason.EMPTY)
                    continue
                times[user] = line.at or times.get(user, options.now)
                when = line.at.timestamp() if line.at and line.at.tzinfo else line.at
                content = origin_of(line.role, line.text, when, line.speaker or None)
                turn = Turn(
                    role=line.role,
                    text=line.text,
                    at=times[user],
                    speaker=line.speaker or None,
                    kind=line.kind,
                    state=State.IMPORTED,
                    origin=f"{content}#{tally.count(digest(user, content))}",
                )
                yield ImportedTurn(conversation, turn, user)


def _lines(source: Source, options: ReadOptions) -> Iterator[tuple[str, Line]]:
    with source.open(errors="surrogateescape") as file:
        for number, raw in enumerate(iter(lambda: file.readline(MOST_RECORD), ""), 1):
            if not (text := raw.lstrip("\ufeff").strip()):  # files that were joined keep their byte order marks
                continue
            line = _parse(text)
            if isinstance(line, Line) and (user := options.user or (line.user or "").strip()):
                yield user, line
            else:
                fault = line if isinstance(line, str) else '"user" is missing, and no --user was given'
                raise InputError(f"{source.name}, line {number}: {fault}. Mend it and try again; nothing was stored.")


def _parse(text: str) -> Line | str:
    """The line, or what is wrong with it."""
    try:
        text.encode()
        return Line.model_validate(json.loads(text, strict=False))
    except UnicodeEncodeError:
        return "it is not in the encoding of the lines before it, which should be UTF-8"
    except ValidationError as error:
        return explain(error)
    except json.JSONDecodeError as error:
        return f"it is not one JSON object ({error.msg.removesuffix(' at')} at column {error.pos + 1})"
    except (ValueError, RecursionError):
        return "it holds a number too long, or a nesting too deep, to read"


class _LineCounter:
    """Numbers equal lines, so that each is a turn of its own. A temporary database spills to disk as it grows."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("CREATE TABLE seen (line TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def count(self, line: str) -> int:
        sql = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
        return int(self._db.execute(sql, (line,)).fetchone()[0])

    def close(self) -> None:
        self._db.close()
