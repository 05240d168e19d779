"""Which group each person has linked to their private chat with `/share`."""

from dataclasses import dataclass
from datetime import UTC, datetime

from bot.storage.control import AccessChanged
from bot.storage.sql import Database


@dataclass(frozen=True, slots=True)
class Link:
    memory_id: str  # the group's, which stays the same when it becomes a supergroup
    active: bool
    origin: str  # of the command that last changed it, so that a replay does not switch it back
    since: datetime
    members: int | None = None  # the group's size, where Telegram does not tell who is in it


class GroupLinks:
    def __init__(self, db: Database, changed: AccessChanged) -> None:
        self._db = db
        self._changed = changed

    async def of(self, person: int) -> Link | None:
        """Their latest, even if it has ended."""
        for row in await self._db.rows("SELECT * FROM group_links WHERE person = :person", person=person):
            since = datetime.fromtimestamp(row["since"], UTC)
            return Link(row["memory_id"], bool(row["active"]), row["origin"], since, row["members"])
        return None

    async def put(self, person: int, link: Link) -> None:
        await self._db.rows(
            """INSERT INTO group_links VALUES (:person, :memory_id, :active, :origin, :since, :members)
               ON CONFLICT (person) DO UPDATE
               SET memory_id = :memory_id, active = :active, origin = :origin, since = :since, members = :members""",
            person=person,
            memory_id=link.memory_id,
            active=link.active,
            origin=link.origin,
            since=link.since.timestamp(),
            members=link.members,
        )
        await self._changed()

    async def end(self, *, person: int | None = None, memory_id: str | None = None) -> bool:
        """End a person's link, all links to a group, or with both only that one link. Return whether any ended."""
        ended = await self._db.rows(
            """UPDATE group_links SET active = FALSE
               WHERE active AND person = coalesce(:person, person) AND memory_id = coalesce(:memory_id, memory_id)
               RETURNING person""",
            person=person,
            memory_id=memory_id,
        )
        if ended:
            await self._changed()
        return bool(ended)

    async def note_size(self, person: int, members: int) -> None:
        sql = "UPDATE group_links SET members = :members WHERE person = :person"
        await self._db.rows(sql, person=person, members=members)

    async def note_departure(self, memory_id: str, person: int) -> bool:
        """End their link, and return whether they had one. The others' stay: it is known why the group has shrunk."""
        had_link = await self.end(person=person, memory_id=memory_id)
        sql = "UPDATE group_links SET members = members - 1 WHERE memory_id = :memory_id"
        await self._db.rows(sql, memory_id=memory_id)
        return had_link
