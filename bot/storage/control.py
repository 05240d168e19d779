"""What a whole restore keeps of the present: who has access, what was spent, and the messages that wait.

A restore is often made because `control.db` is damaged. So a spare copy of it is saved whenever access changes.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path

from filelock import FileLock

from bot.storage.folder import CONTROL, INBOX, MIGRATIONS, SPARE_CONTROL
from bot.storage.scratch import scratch_folder
from memory import DamagedError, StorageError
from memory.db.backends import move_durably
from memory.db.database import IN_LIST, Database, as_list
from memory.db.sqlite import SqliteDatabase, copy_file

# What becomes of a row that both have, where the backup's does not simply stay. The present one is `excluded`.
# The present may be a new server that knows nothing of the backup, so its silence never lifts a revocation.
_STAYS_REVOKED = "(excluded.revoked OR (people.revoked AND excluded.invited_as IS NULL))"
_ON_CONFLICT = {
    "people": f"""(id) DO UPDATE SET revoked = {_STAYS_REVOKED}, invited_as =
                  CASE WHEN {_STAYS_REVOKED} THEN NULL ELSE coalesce(excluded.invited_as, people.invited_as) END""",
    "group_chats": "(chat) DO UPDATE SET revoked = group_chats.revoked OR excluded.revoked",
    "group_links": """(person) DO UPDATE SET memory_id = excluded.memory_id, active = excluded.active,
                      origin = excluded.origin, since = excluded.since, members = excluded.members""",
    "usage": """(memory_id, day, purpose)
                DO UPDATE SET tokens = max(tokens, excluded.tokens), cost = max(cost, excluded.cost)""",
    "jobs": "(memory_id, kind) DO UPDATE SET due = min(due, excluded.due)",
}

log = logging.getLogger(__name__)


AccessChanged = Callable[[], Awaitable[None]]


async def record_nothing() -> None:
    """Stands in for `save_spare` where `restore` is not used, as on PostgreSQL."""


async def save_spare(folder: Path) -> None:
    """Call it after access has changed. The change holds even if the copy fails."""

    def save() -> None:
        spare = folder / SPARE_CONTROL
        spare.parent.mkdir(mode=0o700, exist_ok=True)
        with scratch_folder(folder) as scratch, FileLock(spare.with_suffix(".lock")):
            copy_file(folder / CONTROL, scratch / CONTROL)
            move_durably(scratch / CONTROL, spare)

    try:
        await asyncio.to_thread(save)
    except (StorageError, OSError) as error:
        log.error("The spare copy of %s could not be saved", CONTROL, exc_info=error)


async def merge_present(folder: Path, restored: Database, present_memories: Collection[str]) -> None:
    """Adds what the folder's `control.db`, or else its spare, knows to the one that is being restored."""
    with scratch_folder(folder) as scratch:
        copy = scratch / CONTROL
        if not (_copy_if_sound(folder / CONTROL, copy) or _copy_if_sound(folder / SPARE_CONTROL, copy)):
            return
        present = await SqliteDatabase.open(copy, MIGRATIONS / "control")
        try:
            async with restored.transaction():
                await _merge(present, restored, present_memories)
        finally:
            await present.close()


def keep_present_inbox(folder: Path, copy: Path) -> bool:
    """Puts the folder's inbox in place of the backup's, whose messages were answered since. False if it is damaged."""
    draft = copy / f"{INBOX}.present"
    if not _copy_if_sound(folder / INBOX, draft):
        return False
    draft.replace(copy / INBOX)
    return True


async def _merge(present: Database, restored: Database, present_memories: Collection[str]) -> None:
    # A revoked token and a used invitation leave no row, so only those that the present still has are valid.
    await restored.rows(
        f"DELETE FROM passes WHERE purpose = 'invitation' OR subject {IN_LIST}", ids=as_list(present_memories)
    )
    for group in await present.rows("SELECT chat, memory_id FROM group_chats"):  # it may be a supergroup now
        sql = "UPDATE OR REPLACE group_chats SET chat = :chat WHERE memory_id = :memory_id"
        await restored.rows(sql, chat=group["chat"], memory_id=group["memory_id"])
    for table in await present.tables():
        if rows := await present.rows(f"SELECT * FROM {table}"):
            columns = list(rows[0].keys())
            on_conflict = _ON_CONFLICT.get(table, "DO NOTHING")
            insert = f"INSERT INTO {table} VALUES (:{', :'.join(columns)}) ON CONFLICT {on_conflict}"
            await restored.many(insert, (dict(zip(columns, row, strict=True)) for row in rows))
    await restored.rows(
        "DELETE FROM passes WHERE purpose = 'mcp' AND subject IN (SELECT CAST(id AS TEXT) FROM people WHERE revoked)"
    )
    await restored.rows(
        """UPDATE group_links SET active = FALSE WHERE person IN (SELECT id FROM people WHERE revoked)
           OR memory_id IN (SELECT memory_id FROM group_chats WHERE revoked)"""
    )


def _copy_if_sound(source: Path, target: Path) -> bool:
    """Any failure but damage is raised: a full disk is no reason to take a revocation back."""
    try:
        copy_file(source, target)
    except DamagedError:
        target.unlink(missing_ok=True)
        return False
    return True
