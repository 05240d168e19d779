"""Copies everything from one storage to another. Each database goes in one transaction, so a rerun resumes."""

from contextlib import aclosing
from dataclasses import dataclass

from bot.errors import SetupError
from bot.storage.databases import Storage
from bot.storage.flags import COPYING, Flags
from memory import Progress
from memory.db.database import Database, Row
from memory.db.postgres.dialect import storable

BATCH = 2000


@dataclass(slots=True)
class Copied:
    memories: int = 0
    rows: int = 0
    found: int = 0  # rows that an earlier run had copied


@dataclass(frozen=True, slots=True)
class _Tally:
    """A table's size and checksum, which do not depend on the order of its rows."""

    rows: int = 0
    checksum: int = 0


async def copy(source: Storage, target: Storage, progress: Progress) -> Copied:
    ids = await source.backend.ids()
    held, flags = await target.backend.ids(), Flags(target.control)
    if strangers := set(held).difference(ids):
        raise _occupied(f"the user {min(strangers)!r}")
    copied = Copied(memories=len(ids))
    async with target.control.transaction():
        unfinished = await flags.put(COPYING, False)  # the mark is lifted while the tables are compared
        unused = not held and not await target.control.value("SELECT 1 FROM people")
        if unused:
            for table in await target.control.tables():  # `doctor`, or a trial start, leaves a few rows
                await target.control.rows(f"DELETE FROM {table}")
        await _copy(source.control, target.control, "access, usage and jobs", "", copied)
        await flags.put(COPYING, unused or unfinished)
    await _copy(source.inbox, target.inbox, "the inbox", "", copied)
    for done, memory_id in enumerate(ids, 1):
        old, new = await source.backend.open(memory_id), await target.backend.open(memory_id)
        try:
            await _copy(old, new, f"the user {memory_id!r}", "WHERE memory_id = :memory", copied)
        finally:
            await old.close()
            await new.close()
        progress(done, len(ids))
    await flags.put(COPYING, False)
    return copied


async def _copy(old: Database, new: Database, name: str, whose: str, copied: Copied) -> None:
    """Copies the rows that the clause `whose` selects, unless an earlier run did, and verifies them."""
    queries = {table: f"SELECT * FROM {table} {whose}" for table in await old.tables()}

    async def tallies(database: Database) -> list[_Tally]:
        return [await _tally(database, query) for query in queries.values()]

    async with old.transaction(), new.transaction():  # the first writes nothing, and keeps other writers out
        wanted, held = await tallies(old), await tallies(new)
        if held == wanted:
            copied.found += sum(tally.rows for tally in wanted)
            return
        if any(tally.rows for tally in held):
            raise _occupied(name)
        for table, query in queries.items():
            async with aclosing(old.batches(query, BATCH)) as batches:
                async for rows in batches:
                    columns = list(rows[0].keys())
                    quoted = ", ".join(f'"{column}"' for column in columns)  # "on" is a word of SQL
                    insert = f"INSERT INTO {table} ({quoted}) VALUES (:{', :'.join(columns)})"
                    await new.many(insert, (dict(zip(columns, row, strict=True)) for row in rows))
        if await tallies(new) != wanted:
            raise SetupError(f"The copy of {name} differs from the original, and was taken back. Run: mnemogram doctor")
    copied.rows += sum(tally.rows for tally in wanted)


async def _tally(database: Database, query: str) -> _Tally:
    tally = _Tally()
    async with aclosing(database.batches(query, BATCH)) as batches:
        async for rows in batches:
            tally = _Tally(tally.rows + len(rows), tally.checksum + sum(map(_checksum, rows)))
    return tally


def _checksum(row: Row) -> int:
    return hash(tuple(map(storable, row)))  # SQLite's 1 and PostgreSQL's true have the same hash


def _occupied(name: str) -> SetupError:
    return SetupError(
        f"The target already holds other data for {name}, and that is never overwritten. "
        "Give an empty DATA_DIR or a new database as the target."
    )
