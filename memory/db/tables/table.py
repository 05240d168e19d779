"""A table whose rows are records, with a column for each field."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, Field, astuple, dataclass, fields
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import EnumType
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar, get_args, get_origin

from memory.calendar_records import Calendar
from memory.db.database import IN_LIST, Database, Row, as_list
from memory.db.tables.state import Counters
from memory.records import Conversation, Entry, Event, MessageLink, Reminder, Shown, Summary, Turn

R = TypeVar("R", bound=Calendar | Conversation | Entry | Event | MessageLink | Reminder | Summary | Turn)


@dataclass(frozen=True, slots=True)
class Codec:
    """Turns a field's value into a column's, and back."""

    encode: Callable[[Any], object]
    decode: Callable[[Any], object]


def _exact(stored: float) -> Decimal:
    """A double's shortest spelling gives back any decimal of up to fifteen digits."""
    return Decimal(repr(stored).removesuffix(".0"))


_BY_TYPE: dict[object, Codec] = {
    bool: Codec(bool, bool),
    date: Codec(date.isoformat, date.fromisoformat),
    datetime: Codec(datetime.timestamp, partial(datetime.fromtimestamp, tz=UTC)),
    Decimal: Codec(float, _exact),
    tuple: Codec(partial(json.dumps, ensure_ascii=False), lambda text: tuple(json.loads(text))),
    Shown: Codec(lambda shown: json.dumps(astuple(shown)), lambda text: Shown(*map(tuple, json.loads(text)))),
}


class Table(Generic[R]):
    name: ClassVar[str]
    record: type[R]
    codecs: ClassVar[Mapping[str, Codec]] = {}  # for a field whose type does not say how it is stored

    def __init__(self, db: Database, counters: Counters) -> None:
        self._db = db
        self._counters = counters
        self._columns = [field.name for field in fields(self.record)]
        self._quoted = ", ".join(f'"{column}"' for column in self._columns)  # "on" is a word of SQL
        self._defaults = {field.name: field.default for field in fields(self.record) if field.default is not MISSING}
        by_type = {field.name: codec for field in fields(self.record) if (codec := _codec(field))}
        self._codecs = {**by_type, **self.codecs}

    async def get(self, ids: Iterable[int]) -> list[R]:
        """Those that still exist, in order."""
        wanted = as_list(ids)
        return await self._select(f"id {IN_LIST} ORDER BY id", ids=wanted) if wanted else []

    async def all(self) -> list[R]:
        return await self._select("TRUE ORDER BY id")

    async def update(self, ids: Iterable[int], **values: object) -> None:
        changes = ", ".join(f'"{column}" = :{column}' for column in values)
        sql = f"UPDATE {self.name} SET {changes} WHERE memory_id = :memory AND id {IN_LIST}"
        await self._db.rows(sql, ids=as_list(ids), **self._encoded(values))

    async def drop(self, ids: Iterable[int]) -> None:
        await self._db.rows(f"DELETE FROM {self.name} WHERE memory_id = :memory AND id {IN_LIST}", ids=as_list(ids))

    async def _insert(self, *records: R) -> None:
        await self._db.many(
            f"INSERT INTO {self.name} (memory_id, {self._quoted}) VALUES (:memory, :{', :'.join(self._columns)})",
            [self._encoded({name: getattr(record, name) for name in self._columns}) for record in records],
        )

    async def _select(self, condition: str, **parameters: object) -> list[R]:
        sql = f"SELECT {self._quoted} FROM {self.name} WHERE memory_id = :memory AND {condition}"
        return [self._decoded(row) for row in await self._db.rows(sql, **parameters)]

    async def _first(self, condition: str, **parameters: object) -> R | None:
        found = await self._select(f"{condition} LIMIT 1", **parameters)
        return found[0] if found else None

    def _encoded(self, values: Mapping[str, object]) -> dict[str, object]:
        encoded = dict(values)
        for name, codec in self._codecs.items():
            if values.get(name) is not None:
                encoded[name] = codec.encode(values[name])
        return encoded

    def _decoded(self, row: Row) -> R:
        values = dict(zip(self._columns, row, strict=True))
        for name, codec in self._codecs.items():
            values[name] = self._defaults.get(name) if values[name] is None else codec.decode(values[name])
        return self.record(**values)


def _codec(field: Field[object]) -> Codec | None:
    if get_origin(field.type) is tuple:
        return _BY_TYPE[tuple]
    alternatives = get_args(field.type)  # of `X | None`
    kind = alternatives[0] if alternatives else field.type
    return Codec(str, kind) if isinstance(kind, EnumType) else _BY_TYPE.get(kind)
