"""The few places where PostgreSQL spells our SQL, or wants our values, differently."""

import re
import struct
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from memory.db.database import Parameters

_PARAMETER = re.compile(r"(?<![:\w']):(\w+)")
_LISTS = (
    (re.compile(r"NOT IN \(SELECT value FROM json_each\((:\w+)\)\)"), r"<> ALL(\1)"),
    (re.compile(r"IN \(SELECT value FROM json_each\((:\w+)\)\)"), r"= ANY(\1)"),
    (re.compile(r"json_each\((:\w+)\)"), r"unnest(\1::text[]) AS value"),
)
# Left to itself, the server takes `:now` in `:now + 20` for a 32-bit integer.
_CASTS: dict[type, str] = {int: "::int8", float: "::float8"}


def bound(sql: str, parameters: Parameters) -> list[object]:
    """The statement, and then its arguments."""
    sql, names = _numbered(sql)
    values = arguments(names, parameters)
    return [_cast(sql, tuple(map(type, values))), *values]


def for_many(sql: str, rows: Sequence[Parameters]) -> tuple[str, list[list[object]]]:
    """With no casts: the columns that are written to give the types."""
    sql, names = _numbered(sql)
    return sql, [arguments(names, row) for row in rows]


def arguments(names: Sequence[str], parameters: Parameters) -> list[object]:
    return [storable(parameters[name]) for name in names]


def storable(value: object) -> object:
    """PostgreSQL's text cannot hold a NUL. One character stands for it, so that passages keep their places."""
    if isinstance(value, list):
        return [storable(each) for each in value]
    return value.replace("\0", "\ufffd") if isinstance(value, str) and "\0" in value else value


def definition(statement: str) -> str:
    """Of a migration. Text is ordered by its bytes, as in SQLite, and the only blobs are vectors."""
    statement = re.sub(r"json_extract\((\w+), '\$\.(\w+)'\)", r"(\1::json ->> '\2')", statement)
    return re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', re.sub(r"\bBLOB\b", "halfvec", statement))


def to_halfvec(blob: bytes) -> bytes:
    return struct.pack(">HH", len(blob) // 2, 0) + np.frombuffer(blob, "<u2").byteswap().tobytes()


def from_halfvec(wire: bytes) -> bytes:
    return np.frombuffer(wire, "<u2", offset=4).byteswap().tobytes()


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> tuple[str, list[str]]:
    for pattern, replacement in _LISTS:
        sql = pattern.sub(replacement, sql)
    names = list(dict.fromkeys(_PARAMETER.findall(sql)))
    return _PARAMETER.sub(lambda found: f"${names.index(found[1]) + 1}", sql), names


@lru_cache(maxsize=1024)
def _cast(sql: str, types: tuple[type, ...]) -> str:
    return re.sub(r"\$(\d+)", lambda found: found[0] + _CASTS.get(types[int(found[1]) - 1], ""), sql)
