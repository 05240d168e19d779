"""What the store needs of a database. Each query is written once, in SQL that SQLite and PostgreSQL both run."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, Protocol

BUSY_SECONDS = 30  # how long to wait for another process's write

# `column IN_LIST` with `ids=as_list(...)` has no limit on the number of values.
IN_LIST = "IN (SELECT value FROM json_each(:ids))"

Parameters = Mapping[str, object]


class Row(Protocol):
    """Read by column name, by place, or as a tuple."""

    def __getitem__(self, column: Any, /) -> Any: ...
    def __iter__(self) -> Iterator[Any]: ...
    def keys(self) -> Iterable[str]: ...


class ValueList(list[int | str]):
    def __conform__(self, _protocol: object) -> str:
        """sqlite3 calls this, and binds JSON. PostgreSQL takes the list as an array."""
        return json.dumps(self)


def as_list(values: Iterable[int | str]) -> ValueList:
    return ValueList(values)


class Database(ABC):
    """Queries take named parameters. Those in `scope` are given to every query."""

    def __init__(self, scope: Parameters) -> None:
        self._scope = scope
        self._lock = asyncio.Lock()
        self._writer: asyncio.Task[Any] | None = None
        self._query_caches: dict[asyncio.Task[Any] | None, dict[tuple[str, str], Sequence[Row]]] = {}

    @property
    def in_transaction(self) -> bool:
        """Whether this task is."""
        return self._writer is asyncio.current_task()

    @property
    def is_replaced(self) -> bool:
        """Whether its file was replaced, removed or emptied since it was opened."""
        return False

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        """All or nothing, and one at a time in all processes. Inside another of the same task, it joins that one."""
        if self.in_transaction:
            yield
            return
        async with self._lock:
            self._writer = asyncio.current_task()
            try:
                async with self._exclusively():
                    yield
            finally:
                self._writer = None
                self._clear_query_caches()

    @contextmanager
    def query_cache(self) -> Iterator[None]:
        """Answer this task's repeated queries from memory, until anything is written here.

        Another process's writes go unseen meanwhile, so keep it short. A transaction never uses the cache.
        """
        task = asyncio.current_task()
        self._query_caches[task] = {}
        try:
            yield
        finally:
            self._query_caches.pop(task, None)

    async def rows(self, sql: str, /, **parameters: object) -> Sequence[Row]:
        """Runs any one statement."""
        parameters.update(self._scope)
        if not only_reads(sql):
            try:
                return await self._run(sql, parameters)
            finally:
                self._clear_query_caches()
        cache = self._query_caches.get(asyncio.current_task())
        if cache is None or self.in_transaction:
            return await self._run(sql, parameters)
        query = sql, repr(parameters)
        if query not in cache:
            cache[query] = await self._run(sql, parameters)
        return cache[query]

    async def value(self, sql: str, /, **parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = await self.rows(sql, **parameters)
        return rows[0][0] if rows else None

    @abstractmethod
    async def many(self, sql: str, /, rows: Iterable[Parameters]) -> None:
        """Runs a statement for each row, in one transaction."""

    @abstractmethod
    def batches(self, sql: str, size: int, /) -> AsyncGenerator[Sequence[Row]]:
        """The rows of a query that may not fit in memory."""

    @abstractmethod
    async def tables(self) -> list[str]:
        """A table comes after those that it refers to."""

    @abstractmethod
    async def check(self) -> None:
        """Raises `StorageError` if it is damaged."""

    @abstractmethod
    async def scrub(self) -> None:
        """Clears deleted text from the disk, as far as a client can."""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def _run(self, sql: str, parameters: Parameters) -> Sequence[Row]: ...

    @abstractmethod
    def _exclusively(self) -> AbstractAsyncContextManager[None]:
        """Begins a transaction, and ends it."""

    def _clear_query_caches(self) -> None:
        """Each task gets a new one, so that a query that is under way puts its old rows in none that is used."""
        self._query_caches = {task: {} for task in self._query_caches}


def only_reads(sql: str) -> bool:
    return sql.startswith("SELECT")


def latest_version(migrations: Path) -> int:
    return max(int(script.name[:4]) for script in migrations.glob("*.sql"))


def statements_after(version: int, migrations: Path) -> Iterator[str]:
    for script in sorted(migrations.glob("*.sql")):
        if int(script.name[:4]) > version:
            yield from filter(str.strip, script.read_text(encoding="utf-8").split(";\n"))
