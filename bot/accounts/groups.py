"""The groups that the bot answers in, and who has spoken to it there."""

from dataclasses import dataclass

from bot.accounts.links import GroupLinks
from bot.queue.incoming import is_person
from bot.storage.control import AccessChanged
from bot.storage.sql import Database


@dataclass(frozen=True, slots=True)
class Group:
    chat: int
    memory_id: str
    title: str
    revoked: bool


class Groups:
    def __init__(self, db: Database, changed: AccessChanged) -> None:
        self._db = db
        self._changed = changed
        self.links = GroupLinks(db, changed)

    async def enable(self, chat: int, title: str) -> None:
        await self._db.rows(
            """INSERT INTO group_chats VALUES (:chat, :memory_id, :title, FALSE)
               ON CONFLICT (chat) DO UPDATE SET revoked = FALSE""",
            chat=chat,
            memory_id=str(chat),
            title=title,
        )

    async def add_member(self, memory_id: str, person: int) -> None:
        sql = "INSERT INTO group_members VALUES (:person, :memory_id) ON CONFLICT DO NOTHING"
        await self._db.rows(sql, person=person, memory_id=memory_id)

    async def users_in(self, memory_id: str) -> list[int]:
        """Those of its members who have had access of their own."""
        sql = "SELECT person FROM group_members WHERE memory_id = :memory_id AND person IN (SELECT id FROM people)"
        return [row["person"] for row in await self._db.rows(sql, memory_id=memory_id)]

    async def get(self, chat: int) -> Group | None:
        return next(iter(await self._select("chat = :chat", chat=chat)), None)

    async def of_memory(self, memory_id: str) -> Group | None:
        return next(iter(await self._select("memory_id = :memory_id", memory_id=memory_id)), None)

    async def all(self) -> list[Group]:
        return await self._select("TRUE ORDER BY chat")

    async def of_person(self, memory_id: str) -> list[Group]:
        theirs = "memory_id IN (SELECT memory_id FROM group_members WHERE person = :id)"
        return await self._select(theirs, id=int(memory_id)) if is_person(memory_id) else []

    async def move(self, old: int, new: int) -> None:
        """Gives a group the new id that it got on becoming a supergroup. Its memory stays the same."""
        await self._db.rows(
            "UPDATE group_chats SET chat = :new WHERE chat = :old AND :new NOT IN (SELECT chat FROM group_chats)",
            old=old,
            new=new,
        )

    async def revoke(self, chat: int) -> None:
        await self._db.rows("UPDATE group_chats SET revoked = TRUE WHERE chat = :chat", chat=chat)
        if group := await self.get(chat):
            await self.links.end(memory_id=group.memory_id)
        await self._changed()

    async def _select(self, condition: str, **parameters: object) -> list[Group]:
        rows = await self._db.rows(f"SELECT * FROM group_chats WHERE {condition}", **parameters)
        return [Group(row["chat"], row["memory_id"], row["title"], bool(row["revoked"])) for row in rows]
