"""Restoring everything, or one memory. Neither takes back an erasure, a revocation or private mode."""

import logging
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.accounts.tokens import Tokens
from bot.chat.services import CONSOLIDATE, DAMAGE, HAS_PRIVATE
from bot.errors import SetupError
from bot.features import load_features
from bot.queue.inbox import Inbox
from bot.queue.jobs import Jobs
from bot.storage.backups import Backups, memory_member
from bot.storage.control import keep_present_inbox, merge_present
from bot.storage.databases import folder_backend, in_folder
from bot.storage.folder import put_in_place, running_alone
from bot.storage.scratch import scratch_folder
from memory import Clock, Memories, Memory, Reminder, Restored, StorageError

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Plan:
    """What a whole restore does with each memory."""

    restored: dict[str, Path]  # from the chosen backup, or from an older one if that lacks it
    kept: set[str]  # these stay as they are: no backup has them, or only an older state of them
    lost: set[str]  # these are sound neither in the data folder nor in a backup


@dataclass(frozen=True, slots=True)
class _Progress:
    """What a restored memory takes over from the one that it replaces."""

    reminders: Sequence[Reminder] = ()
    instructions: str | None = None


async def restore_everything(
    backups: Backups, backup: Path, older: Sequence[Path], agree: Callable[[Plan], None], clock: Clock
) -> tuple[Plan, int]:
    """Restores a backup, and from the `older` ones whomever it lacks. Also returns how many were erased from again."""
    folder = backups.data_dir
    with running_alone(folder) as alone, scratch_folder(folder) as scratch:
        if not alone:
            raise SetupError(f"The bot is running on {folder}. Stop it first, or restore one memory with --user.")
        copy = scratch / "data"
        async with Memories(folder, clock=clock) as present:
            plan = await _unpack(backups, backup, older, copy, present)
            agree(plan)
            erased = await _bring_up_to_date(plan, copy, folder, present)
        put_in_place(copy, folder)
        folder_backend(folder).complete_user_list()
    return plan, erased


async def restore_memory(
    backups: Backups,
    backup: Path,
    memory_id: str,
    agree: Callable[[], None],
    memories: Memories,
    jobs: Jobs,
    inbox: Inbox,
) -> bool:
    """Restores one memory, while the bot may be running. Returns whether something was erased again."""
    folder = backups.data_dir
    with scratch_folder(folder) as copy:
        backups.unpack(backup, copy, memory_id)
        agree()
        backend = folder_backend(copy, copy_of=folder)
        async with Memories(backend, options=memories.options, embedder=memories.embedder, clock=jobs.clock) as copies:
            restored = await _prepare(memory_id, copies, memories)
        await folder_backend(folder).replace(memory_id, copy / memory_member(memory_id))
    async with memories.open(memory_id) as memory:
        await _schedule_work(jobs, memory)
    await jobs.schedule(memory_id, DAMAGE, jobs.clock())  # it releases the messages that were kept meanwhile
    await inbox.scrub()  # what was said since is in no memory now, so no erasure would find it
    return restored.erased


async def _unpack(backups: Backups, backup: Path, older: Sequence[Path], copy: Path, present: Memories) -> Plan:
    backups.unpack(backup, copy)
    restored = dict.fromkeys(backups.memory_ids(backup), backup)
    here = set(await present.ids())
    sound = {memory_id for memory_id in here - restored.keys() if not await present.is_damaged(memory_id)}
    kept: set[str] = set()
    spare = copy.with_name("older")
    for file in older:
        try:
            for memory_id in backups.memory_ids(file) - restored.keys() - kept:
                backups.unpack(file, spare, memory_id)
                async with Memories(spare) as copies:
                    is_outdated = memory_id in sound and await _has_gone_as_far(memory_id, present, copies)
                if is_outdated:
                    kept.add(memory_id)
                else:
                    member = Path(memory_member(memory_id))
                    shutil.copytree(spare / member.parent, copy / member.parent, dirs_exist_ok=True)
                    restored[memory_id] = file
        except SetupError as error:
            log.warning("An older backup is passed over. %s", error)
    kept = sound - restored.keys()
    for memory_id in here - restored.keys():  # the backup may have noted that it lacks them
        shutil.rmtree((copy / memory_member(memory_id)).parent, ignore_errors=True)
    known = here.union(await folder_backend(copy).ids())
    return Plan(restored, kept, lost=known - restored.keys() - kept)


async def _has_gone_as_far(memory_id: str, present: Memories, copies: Memories) -> bool:
    """False for a memory that was begun anew, as on a new server that the person wrote to before the restore."""
    async with present.open(memory_id) as memory, copies.open(memory_id) as copy:
        latest, copys_latest = await memory.conversations.latest_turn(), await copy.conversations.latest_turn()
    if not copys_latest:
        return True
    return latest is not None and latest.id >= copys_latest.id


async def _bring_up_to_date(plan: Plan, copy: Path, folder: Path, present: Memories) -> int:
    """Repeats in the copy what must outlast a restore. Returns how many memories were erased from."""
    clock, present_ids = present.clock, await present.ids()
    has_present_inbox = bool(present_ids) and keep_present_inbox(folder, copy)
    backend = folder_backend(copy, copy_of=folder)
    async with Memories(backend, clock=clock) as copies, in_folder(copy) as storage:
        inbox, jobs = Inbox(storage.inbox, clock), Jobs(storage.control, clock)
        erased = set()
        for memory_id in plan.restored:
            restored = await _prepare(memory_id, copies, present)
            if restored.erased:
                erased.add(memory_id)
            if restored.wiped:
                await Tokens(storage.control, clock).revoke("mcp", memory_id)
            async with copies.open(memory_id) as memory:
                await _schedule_work(jobs, memory)
        await merge_present(folder, storage.control, present_ids)
        for memory_id in {*await jobs.holders(DAMAGE), *plan.lost}:
            await jobs.schedule(memory_id, DAMAGE, clock())
        if not has_present_inbox:  # what waited in the backup's has been answered since, and may be what was erased
            others = {lane for lane in await inbox.lanes() if backend.erasures_of(lane).exists()} - plan.restored.keys()
            for lane in erased | others:
                await inbox.clear(lane)
        await inbox.scrub()
    return len(erased)


async def _prepare(memory_id: str, copies: Memories, present: Memories) -> Restored:
    """Makes a copy fit to take the present memory's place."""
    progress = await _progress_of(memory_id, present)
    restored = await copies.restored(memory_id)
    async with copies.open(memory_id) as copy:
        for reminder in progress.reminders:
            earlier = await copy.reminders.get(reminder.id)
            if not earlier or earlier.exchange != reminder.exchange:
                continue
            if restored.erased and earlier.text != reminder.text:  # the earlier wording may hold what was erased
                await copy.reminders.add(replace(earlier, text=reminder.text))
            if reminder.delivered_at:
                await copy.reminders.advance(earlier, reminder.delivered_at)
        # An earlier wording of them may hold what was erased, so the copy may have lost it.
        if progress.instructions and not (await copy.state.preferences()).instructions:
            await copy.state.prefer(instructions=progress.instructions)
    return restored


async def _progress_of(memory_id: str, present: Memories) -> _Progress:
    """Opening the memory also finishes an erasure that was cut short, and records its private mode."""
    if not await present.exists(memory_id):
        return _Progress()
    try:
        async with present.open(memory_id) as memory:
            return _Progress(await memory.reminders.all(), (await memory.state.preferences()).instructions)
    except StorageError:  # it is damaged, which is why it is being restored
        return _Progress()


async def _schedule_work(jobs: Jobs, memory: Memory) -> None:
    """Gives a restored memory its jobs. Consolidation also rebuilds the summaries that an erasure blanked."""
    await load_features().schedule_jobs(jobs, memory)
    await jobs.schedule(memory.id, CONSOLIDATE, jobs.clock())
    if any(conversation.private for conversation in await memory.conversations.all()):
        await jobs.schedule(memory.id, HAS_PRIVATE, jobs.clock())
