"""Restoring everything, or one memory. What was erased since the backup is erased from the copy before it moves in."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bot.accounts.tokens import Tokens
from bot.chat.services import CONSOLIDATE, DAMAGE
from bot.errors import SetupError
from bot.features.private import HAS_PRIVATE
from bot.features.reminders.delivery import schedule_reminders
from bot.queue.inbox import Inbox
from bot.queue.jobs import Jobs
from bot.storage.backups import Backups, needed_member
from bot.storage.databases import folder_backend, in_folder
from bot.storage.folder import put_in_place, running_alone
from bot.storage.scratch import scratch_folder
from memory import Memories, StorageError, system_clock


async def restore_everything(backups: Backups, backup: Path, agree: Callable[[int, int], None]) -> tuple[int, int]:
    """`agree` is told how many memories come, and how many go. Returns how many came, and how many were erased from."""
    folder = backups.data_dir
    with running_alone(folder) as alone, scratch_folder(folder) as scratch:
        if not alone:
            raise SetupError(f"The bot is running on {folder}. Stop it first, or restore one memory with --user.")
        backups.unpack(backup, copy := scratch / "data")
        backend = folder_backend(copy, copy_of=folder)
        async with Memories(folder) as present, Memories(backend) as copies, in_folder(copy) as storage:
            coming, going = await copies.ids(), await present.ids()
            agree(len(coming), len({*going} - {*coming}))
            for memory_id in going:
                await _record_last_erasure(present, memory_id)
            inbox, jobs = Inbox(storage.inbox, system_clock), Jobs(storage.control, system_clock)
            restored = {memory_id: await copies.restored(memory_id) for memory_id in coming}
            erased = [memory_id for memory_id in coming if restored[memory_id].erased]
            newcomers = [lane for lane in await inbox.lanes() if lane not in restored]
            for lane in (*erased, *(lane for lane in newcomers if backend.erasures_of(lane).exists())):
                await inbox.clear(lane)  # what waited then has been answered since, and may be what was erased
            for memory_id in erased:
                await jobs.schedule(memory_id, CONSOLIDATE, system_clock())  # it rebuilds the blanked summaries
                if restored[memory_id].wiped:
                    await Tokens(storage.control, system_clock).revoke("mcp", memory_id)
            await inbox.scrub()
        put_in_place(copy, folder)
    return len(coming), len(erased)


async def restore_memory(
    backups: Backups,
    backup: Path,
    memory_id: str,
    agree: Callable[[], None],
    memories: Memories,
    jobs: Jobs,
    inbox: Inbox,
) -> bool:
    """The bot may be running. Returns whether something was erased again."""
    folder = backups.data_dir
    with scratch_folder(folder) as copy:
        backups.unpack(backup, copy, memory_id)
        agree()
        private = await _record_last_erasure(memories, memory_id)
        async with Memories(folder_backend(copy, copy_of=folder), embedder=memories.embedder) as copies:
            restored = await copies.restored(memory_id)
            async with copies.open(memory_id) as memory:
                for thread in private:  # so that nobody speaks on unawares
                    if not (await memory.conversations.current(thread)).private:
                        await memory.conversations.start(thread, private=True)
        await folder_backend(folder).replace(memory_id, copy / needed_member(memory_id))
    async with memories.open(memory_id) as memory:
        await schedule_reminders(jobs, memory)
    for kind in (CONSOLIDATE, DAMAGE, HAS_PRIVATE):
        await jobs.schedule(memory_id, kind, jobs.clock())
    await inbox.scrub()  # what was said since is in no memory now, so no erasure would find it
    return restored.erased


async def _record_last_erasure(memories: Memories, memory_id: str) -> list[str]:
    """Opening a memory finishes an erasure that was cut short. Returns its private threads, if it can be read."""
    with suppress(StorageError):
        if await memories.exists(memory_id):
            async with memories.open(memory_id) as memory:
                return [each.thread for each in await memory.conversations.all() if each.private]
    return []
