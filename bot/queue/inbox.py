"""What has arrived and is not answered yet. Pending work is rows, so a restart needs no recovery code."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from bot.queue.incoming import Incoming
from bot.storage.sql import IN_LIST, Database, Row as SqlRow, as_list
from memory import Clock, StorageError

REMEMBER_FOR = timedelta(days=3)  # Telegram holds an update for one
MOST_AT_ONCE = 200
SCRUB_SECONDS = 15  # well within the minute that the privacy page promises

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Row:
    id: int
    incoming: Incoming
    batch: int | None = None  # set once the row was taken, so that a replay answers the same rows together
    strikes: int = 0


class Inbox:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        self._holds_deleted_text = False

    async def add(self, arrivals: Iterable[Incoming]) -> None:
        """Stores them durably, in one commit. A repeat is dropped, and so is an edit that changes nothing."""
        async with self._db.transaction():
            for incoming in arrivals:
                if await self._note_arrival(incoming) and await self._note_content(incoming):
                    await self._db.rows(
                        """INSERT INTO inbox
                           SELECT coalesce(max(id), 0) + 1, :origin, :lane, NULL, 0, FALSE, :payload FROM inbox""",
                        origin=incoming.origin,
                        lane=incoming.memory,
                        payload=incoming.model_dump_json(exclude_defaults=True),
                    )

    async def has_seen(self, origin: str) -> bool:
        """Whether it arrived within `REMEMBER_FOR`."""
        return bool(await self._db.value("SELECT 1 FROM seen WHERE origin = :origin", origin=origin))

    async def lanes(self) -> list[str]:
        """Return the lanes with waiting rows, the longest waiting first."""
        rows = await self._db.rows("SELECT lane FROM inbox WHERE NOT set_aside GROUP BY lane ORDER BY min(id)")
        return [row["lane"] for row in rows]

    async def waiting(self, lane: str) -> list[Row]:
        sql = "SELECT * FROM inbox WHERE lane = :lane AND NOT set_aside ORDER BY id LIMIT :most"
        return [_row(row) for row in await self._db.rows(sql, lane=lane, most=MOST_AT_ONCE)]

    async def strike(self, batch: Sequence[Row], strikes: int) -> None:
        await self._change(
            "UPDATE inbox SET batch = :batch, strikes = strikes + :n", batch, batch=batch[0].id, n=strikes
        )

    async def remove(self, rows: Sequence[Row]) -> None:
        try:
            await self._change("DELETE FROM inbox", rows)
        finally:  # a call that is cancelled may still commit
            self._holds_deleted_text = True

    async def set_aside(self, rows: Sequence[Row]) -> None:
        await self._change("UPDATE inbox SET set_aside = TRUE", rows)

    async def aside(self, lane: str) -> list[Row]:
        sql = "SELECT * FROM inbox WHERE lane = :lane AND set_aside ORDER BY id"
        return [_row(row) for row in await self._db.rows(sql, lane=lane)]

    async def restore_aside(self, strikes: int) -> None:
        """Queue again what was set aside, since a restart may have brought the cure.

        Old commands and buttons are dropped.
        """
        rows = [_row(row) for row in await self._db.rows("SELECT * FROM inbox WHERE set_aside")]
        await self.remove([row for row in rows if row.incoming.command])
        await self._db.rows("UPDATE inbox SET set_aside = FALSE, strikes = :strikes WHERE set_aside", strikes=strikes)

    async def release(self, lane: str) -> None:
        """Puts what was set aside back in the queue, with its strikes."""
        await self._db.rows("UPDATE inbox SET set_aside = FALSE WHERE set_aside AND lane = :lane", lane=lane)

    async def clear(self, lane: str) -> None:
        await self._db.rows("DELETE FROM inbox WHERE lane = :lane", lane=lane)
        self._holds_deleted_text = True

    async def count(self, *, set_aside: bool) -> int:
        return int(await self._db.value("SELECT count(*) FROM inbox WHERE set_aside = :aside", aside=set_aside))

    async def prune(self) -> None:
        await self._db.rows(
            "DELETE FROM seen WHERE at < :at AND origin NOT IN (SELECT origin FROM inbox)",
            at=(self._clock() - REMEMBER_FOR).timestamp(),
        )

    async def scrub(self) -> None:
        """Answered rows are deleted at once, but their text stays in the file until this runs."""
        await self._db.scrub()

    async def keep_scrubbed(self) -> None:
        """Clear answered messages from the file every few seconds, and once more when this is cancelled."""
        try:
            while True:
                await asyncio.sleep(SCRUB_SECONDS)
                await self._scrub_if_needed()
        finally:
            await self._scrub_if_needed()

    async def _scrub_if_needed(self) -> None:
        if not self._holds_deleted_text:
            return
        self._holds_deleted_text = False  # first, since more may be deleted meanwhile
        try:
            await self.scrub()
        except StorageError as error:
            self._holds_deleted_text = True
            log.warning("Answered messages could not be cleared from the inbox's file yet", exc_info=error)

    async def _note_arrival(self, incoming: Incoming) -> bool:
        """Returns whether it has come for the first time."""
        sql = "INSERT INTO seen (origin, at) VALUES (:origin, :at) ON CONFLICT DO NOTHING RETURNING 1"
        return bool(await self._db.value(sql, origin=incoming.origin, at=self._clock().timestamp()))

    async def _note_content(self, incoming: Incoming) -> bool:
        """Returns whether the message reads otherwise than before. Telegram reports a first reaction as an edit too."""
        if not incoming.fingerprint:
            return True
        changed = await self._db.value(
            """INSERT INTO seen (origin, at, fingerprint) VALUES (:origin, :at, :fingerprint)
               ON CONFLICT (origin) DO UPDATE SET at = :at, fingerprint = :fingerprint
               WHERE coalesce(seen.fingerprint, '') != :fingerprint RETURNING 1""",
            origin=incoming.edits or incoming.origin,
            at=self._clock().timestamp(),
            fingerprint=incoming.fingerprint,
        )
        return bool(changed)

    async def _change(self, statement: str, rows: Sequence[Row], /, **parameters: object) -> None:
        origins = as_list(row.incoming.origin for row in rows)  # an id can be used again once its row is gone
        await self._db.rows(f"{statement} WHERE origin {IN_LIST}", ids=origins, **parameters)


def _row(row: SqlRow) -> Row:
    return Row(row["id"], Incoming.model_validate_json(row["payload"]), row["batch"], row["strikes"])
