"""Who may use the bot."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from bot.accounts.groups import Groups
from bot.accounts.tokens import Tokens
from bot.errors import UsageError
from bot.locales import _
from bot.queue.incoming import Person, is_chat, is_person
from bot.settings import Settings
from bot.storage.control import AccessChanged
from bot.storage.sql import Database

INVITATION_LASTS = timedelta(days=7)


class Rank(StrEnum):
    STRANGER = "stranger"
    USER = "user"
    ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Member:
    id: int
    rank: Rank
    name: str = ""
    username: str | None = None  # at last contact
    language: str | None = None
    usernames: tuple[str, ...] = ()  # those in the settings that are bound to this id
    revoked: bool = False


class Access:
    def __init__(
        self, db: Database, tokens: Tokens, groups: Groups, settings: Settings, changed: AccessChanged
    ) -> None:
        self._db = db
        self._changed = changed
        self._tokens = tokens
        self._groups = groups
        self._allowed = frozenset(settings.allowed_users)
        self._admins = frozenset(settings.admin_users)

    async def allows(self, memory_id: str, person: int | None = None) -> bool:
        """Whether the memory may be used now; in a group, by this person. Every way in or out asks this."""
        if not is_chat(memory_id):  # the owner made it on the command line
            return True
        if is_person(memory_id):
            return (await self.member(int(memory_id))).rank is not Rank.STRANGER
        group = await self._groups.of_memory(memory_id)
        if not group or group.revoked or (person and (await self.member(person)).revoked):
            return False
        # A group is open to all its members, for as long as one of them has access.
        users = await self._groups.users_in(memory_id)
        if person and person > 0:  # a negative id is a channel's, or an anonymous admin's
            users.insert(0, person)
        for user in users:
            if (await self.member(user)).rank is not Rank.STRANGER:
                return True
        return False

    async def enter_group(self, chat: int, title: str, person: int, rank: Rank) -> str | None:
        """The group's memory, if they may use it. A user's mention enables a group; only an admin's a revoked one."""
        group = await self._groups.get(chat)
        starts_it = group is None and rank is not Rank.STRANGER
        brings_it_back = group is not None and group.revoked and rank is Rank.ADMIN
        if starts_it or brings_it_back:
            await self._groups.enable(chat, title)
            group = await self._groups.get(chat)
        if not (group and await self.allows(group.memory_id, person)):
            return None
        await self._groups.add_member(group.memory_id, person)
        return group.memory_id

    async def meet(self, person: Person, invitation: str | None = None) -> Rank:
        """Redeems any invitation, notes the person's name, and returns their rank. Nothing of a stranger's is kept."""
        member = await self.member(person.id)
        username = (person.username or "").lower()
        listed = not username.isdigit() and username in self._allowed | self._admins
        if listed and username not in member.usernames:
            sql = "INSERT INTO usernames VALUES (:username, :id) ON CONFLICT DO NOTHING"
            await self._db.rows(sql, username=username, id=person.id)
            member = await self.member(person.id)
        if invitation and member.rank is not Rank.ADMIN and await self._redeem(person, invitation, member.rank):
            member = await self.member(person.id)
        changed = (member.name, member.username or "", member.language) != (person.name, username, person.language)
        if member.rank is not Rank.STRANGER and changed:
            await self._db.rows(
                """INSERT INTO people VALUES (:id, :name, :username, :language, NULL, FALSE)
                   ON CONFLICT (id) DO UPDATE SET name = :name, last_username = :username, language = :language""",
                id=person.id,
                name=person.name,
                username=username or None,
                language=person.language,
            )
        return member.rank

    async def member(self, person: int) -> Member:
        rows = await self._db.rows(
            """SELECT name, last_username, language, invited_as, revoked, username
               FROM (SELECT CAST(:id AS BIGINT) AS id) AS asked
               LEFT JOIN people ON people.id = asked.id LEFT JOIN usernames ON usernames.person = asked.id""",
            id=person,
        )
        row = rows[0]  # there is one for each bound username, and they differ in nothing else
        usernames = tuple(each["username"] for each in rows if each["username"])
        rank = self._rank({"*", str(person), *usernames}, row["invited_as"], row["revoked"])
        return Member(
            id=person,
            rank=rank,
            name=row["name"] or "",
            username=row["last_username"],
            language=row["language"],
            usernames=usernames,
            revoked=bool(row["revoked"]) and rank is Rank.STRANGER,
        )

    async def members(self) -> list[Member]:
        """Everyone who has written, or is listed by id. A revoked one is a stranger."""
        known = {row["id"] for row in await self._db.rows("SELECT id FROM people")}
        listed = {int(name) for name in self._allowed | self._admins if name.isdigit()}
        return [await self.member(person) for person in sorted(known | listed)]

    async def admins(self) -> list[Member]:
        sql = "SELECT id FROM people WHERE invited_as = 'admin' UNION SELECT person FROM usernames"
        ids = {row["id"] for row in await self._db.rows(sql)} | {int(name) for name in self._admins if name.isdigit()}
        members = [await self.member(person) for person in sorted(ids)]
        return [member for member in members if member.rank is Rank.ADMIN]

    async def invite(self, rank: Rank = Rank.USER) -> str:
        return await self._tokens.issue("invitation", rank, INVITATION_LASTS)

    async def first_invitation(self) -> str | None:
        """Issues an invitation that makes its user the admin, while nobody has access. It voids the previous one."""
        await self._tokens.revoke("invitation", Rank.ADMIN)
        if self._allowed or self._admins or await self.admins():
            return None
        return await self.invite(Rank.ADMIN)

    async def revoke(self, person: int) -> None:
        """Overrides ALLOWED_USERS, until a new invitation. The memory stays."""
        await self._db.rows(
            """INSERT INTO people VALUES (:id, '', NULL, NULL, NULL, TRUE)
               ON CONFLICT (id) DO UPDATE SET revoked = TRUE, invited_as = NULL""",
            id=person,
        )
        await self._groups.links.end(person=person)
        await self._tokens.revoke("mcp", str(person))

    async def _redeem(self, person: Person, invitation: str, rank: Rank) -> bool:
        async with self._db.transaction():
            granted = await self._tokens.subject("invitation", invitation)
            if not granted or granted == rank:  # someone who is in already does not use it up
                return False
            await self._tokens.subject("invitation", invitation, use_up=True)
            await self._db.rows(
                """INSERT INTO people VALUES (:id, '', NULL, NULL, :rank, FALSE)
                   ON CONFLICT (id) DO UPDATE SET invited_as = :rank, revoked = FALSE""",
                id=person.id,
                rank=granted,
            )
        await self._changed()
        return True

    def _rank(self, names: Collection[str], invited_as: str | None, revoked: bool) -> Rank:
        if self._admins.intersection(names) or invited_as == Rank.ADMIN:
            return Rank.ADMIN
        if not revoked and (invited_as or self._allowed.intersection(names)):
            return Rank.USER
        return Rank.STRANGER


async def find_member(access: Access, who: str) -> Member:
    handle = "@" + who.lower().removeprefix("@")
    members = await access.members()
    named = [each for each in members if str(each.id) == who or each.username == handle[1:]]
    if len(named) != 1:
        raise UsageError(_("Give one of the numbers that /users lists."))
    return named[0]
