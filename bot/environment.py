"""Checks the versions of Python and SQLite, and reads the settings from the environment and `.env`."""

import difflib
import io
import logging
import os
import sqlite3
import sys
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from dotenv.parser import Binding, parse_stream
from pydantic import ValidationError

from bot.errors import SetupError
from bot.llm.providers import PROVIDERS
from bot.settings import Settings
from memory import decode

ENV_FILE = Path(".env")
NEWEST_PYTHON = (3, 14)  # that aiogram supports. On one before 3.11 this file cannot be imported
OLDEST_SQLITE = (3, 35)  # the first with RETURNING

log = logging.getLogger(__name__)


def check_versions() -> None:
    """Refuse at the start what would otherwise fail at someone's first message."""
    if sys.version_info[:2] > NEWEST_PYTHON:
        raise SetupError("This Python is too new. Use Python 3.11 to 3.14, or the Docker image.")
    if sqlite3.sqlite_version_info < OLDEST_SQLITE or not _sqlite_has_json():
        raise SetupError(
            f"Python here has SQLite {sqlite3.sqlite_version}, and Mnemogram needs 3.35 or later with its JSON "
            "functions. Use a Python that brings a newer one, such as conda's, or the Docker image."
        )


def _sqlite_has_json() -> bool:
    """Before 3.38 the JSON functions could be left out of a build by default."""
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("SELECT * FROM json_each('[]')")
        except sqlite3.OperationalError:
            return False
    return True


def load_settings() -> Settings:
    """Also puts the file's values into the environment, where litellm looks for the providers' keys."""
    known = {name.upper() for name in Settings.model_fields} | {provider.variable for provider in PROVIDERS}
    from_file = read()
    _warn_of_broken_lines()
    for name, value in os.environ.items():
        if name in known or name.endswith("_API_KEY"):
            os.environ[name] = _unquoted(value)
    for name, value in from_file.items():
        if value and not os.environ.get(name):
            os.environ[name] = value
    _warn_of_near_misses(from_file, known)
    try:
        return Settings()
    except ValidationError as error:
        faults = (
            "".join(f"{str(name).upper()}: " for name in fault["loc"][:1]) + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors(include_input=False)
        )
        raise SetupError(f"{'. '.join(faults)}. Mend it in .env or in the environment.") from None


def save(values: Mapping[str, str]) -> None:
    """Sets these in `.env`, and keeps its other lines. Only its owner can read a new one."""
    kept = "".join(line.original.string for line in _lines(ENV_FILE) if (line.key or "").upper() not in values)
    lines = [*filter(None, [kept.rstrip("\n")]), *(f"{name}={value}" for name, value in values.items() if value)]
    try:
        with open(ENV_FILE, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        raise SetupError(f"Cannot write {ENV_FILE}: {error.strerror}. Check its owner and permissions.") from None


def read() -> dict[str, str]:
    return {line.key.upper(): line.value or "" for line in _lines(ENV_FILE) if line.key and not _is_broken(line)}


def _is_broken(line: Binding) -> bool:
    return line.error or bool(line.key and line.value is None)


def _lines(path: Path) -> list[Binding]:
    try:
        text = decode(path.read_bytes())
    except FileNotFoundError:
        return []
    except IsADirectoryError:
        raise SetupError(
            f"{path} is a folder, which Docker makes when it mounts a missing file. Remove it and copy .env.example."
        ) from None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check its owner and permissions.") from None
    return list(parse_stream(io.StringIO(text, newline=None)))


def _warn_of_broken_lines() -> None:
    for line in filter(_is_broken, _lines(ENV_FILE)):
        blank_lines = line.original.string[: -len(line.original.string.lstrip())].count("\n")
        log.warning("Line %d of %s is not NAME=value, and was left out", line.original.line + blank_lines, ENV_FILE)


def _unquoted(value: str) -> str:
    """`docker --env-file` keeps quotes and trailing spaces."""
    value = value.strip()
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _warn_of_near_misses(from_file: Iterable[str], known: set[str]) -> None:
    # The environment is full of other programs' names, so a miss there must be nearer.
    for name in os.environ.keys() - known:
        meant = difflib.get_close_matches(name, known, n=1, cutoff=0.8 if name in from_file else 0.9)
        if meant and not os.environ.get(meant[0]):
            log.warning("%s is not a setting. Did you mean %s?", name, meant[0])
