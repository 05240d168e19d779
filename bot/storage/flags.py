from memory.db.database import Database

COPYING = "copying"  # `migrate` is filling this storage


class Flags:
    """Named facts about the installation that outlive a restart, so that what is done once is done once."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def has(self, name: str) -> bool:
        return bool(await self._db.value("SELECT 1 FROM marks WHERE name = :name", name=name))

    async def put(self, name: str, present: bool = True) -> bool:
        """Set or clear the flag, and return whether that changed anything."""
        if await self.has(name) == present:  # the usual case takes no write lock
            return False
        if present:
            sql = "INSERT INTO marks VALUES (:name) ON CONFLICT DO NOTHING RETURNING 1"
        else:
            sql = "DELETE FROM marks WHERE name = :name RETURNING 1"
        return bool(await self._db.value(sql, name=name))
