"""A memory's counters and small named values, with the person's preferences among them."""

from datetime import tzinfo
from zoneinfo import ZoneInfo

from babel import Locale
from pydantic import BaseModel, ConfigDict

from memory.db.database import Database
from memory.text.locales import find_locale, territory_of

# An erasure deletes every value but the preferences and those named so, which must hold no one's words.
KEPT = "kept."
PENDING = "pending."  # a question that waits for a person's answer


class Preferences(BaseModel):
    """What a person has set. None means the owner's default."""

    model_config = ConfigDict(frozen=True)

    timezone: str | None = None
    instructions: str | None = None
    language: str | None = None
    language_tag: str = "en"  # what the person's app is set to, such as "pt-br"
    region: str | None = None  # a country's code, if numbers and dates are not written as in the time zone's
    model: str | None = None
    voice: str = "in-kind"  # when answers are read aloud: "always", "never", or after a voice note
    notices: bool = False  # say what was just learned
    follow_ups: bool = False  # ask how a plan went
    birthdays: bool = True  # bring up birthdays and anniversaries

    def zone(self, default: tzinfo) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else default

    def locale(self, default_zone: tzinfo) -> Locale:
        """Return the locale by which this person writes numbers, dates and weeks."""
        tag_language, _, tag_territory = self.language_tag.partition("-")
        territory = self.region or territory_of(self.timezone)
        if not territory and len(tag_territory) == 2:
            territory = tag_territory.upper()
        return find_locale(self.language or tag_language, territory or territory_of(default_zone))


class NamedValues:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def get(self, name: str) -> str | None:
        sql = "SELECT value FROM state WHERE memory_id = :memory AND name = :name"
        value: str | None = await self._db.value(sql, name=name)
        return value

    async def set(self, name: str, value: str) -> None:
        await self._db.rows(
            """INSERT INTO state VALUES (:memory, :name, :value)
               ON CONFLICT (memory_id, name) DO UPDATE SET value = :value""",
            name=name,
            value=value,
        )

    async def delete(self, name: str) -> None:
        await self._db.rows("DELETE FROM state WHERE memory_id = :memory AND name = :name", name=name)

    async def starting(self, prefix: str) -> dict[str, str]:
        rows = await self._db.rows("SELECT name, value FROM state WHERE memory_id = :memory")
        return {name: value for name, value in rows if name.startswith(prefix)}

    async def preferences(self) -> Preferences:
        return Preferences.model_validate_json(await self.get("preferences") or "{}")

    async def prefer(self, **changes: object) -> Preferences:
        async with self._db.transaction():
            preferences = (await self.preferences()).model_copy(update=changes)
            await self.set("preferences", preferences.model_dump_json())
            if changes.get("instructions"):  # each wording has a number, by which the record of erasures knows it
                await Counters(self._db).take("instructions")
        return preferences

    async def zone(self, default: tzinfo) -> tzinfo:
        return (await self.preferences()).zone(default)

    async def locale(self, default_zone: tzinfo) -> Locale:
        return (await self.preferences()).locale(default_zone)


class Counters:
    """Numbers that only grow, and outlive a wipe: so an id is never reused."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def read(self, name: str) -> int:
        sql = "SELECT value FROM counters WHERE memory_id = :memory AND name = :name"
        return await self._db.value(sql, name=name) or 0

    async def all(self) -> dict[str, int]:
        rows = await self._db.rows("SELECT name, value FROM counters WHERE memory_id = :memory")
        return {row["name"]: row["value"] for row in rows}

    async def take(self, name: str, count: int = 1) -> int:
        """Raises the counter by `count`, and returns the first of the new numbers."""
        last: int = await self._db.value(
            """INSERT INTO counters VALUES (:memory, :name, :count)
               ON CONFLICT (memory_id, name) DO UPDATE SET value = counters.value + :count RETURNING value""",
            name=name,
            count=count,
        )
        return last - count + 1

    async def raise_to(self, name: str, value: int) -> None:
        async with self._db.transaction():
            await self.take(name, max(0, value - await self.read(name)))
