"""Every erasure goes through here, so that none forgets the inbox, the person's groups or the summaries."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from bot.chat.services import CONSOLIDATE, DAMAGE, Services
from bot.common.erasure.group_items import GroupItem, find_group_items, subject_for
from bot.locales import _
from bot.queue.inbox import Row
from bot.queue.incoming import Incoming, is_person
from bot.queue.jobs import Job
from bot.storage.scratch import sweep
from memory import (
    DamagedError,
    Erasure,
    Memory,
    RewritePendingError,
    StorageError,
    Subject,
    matcher,
    undo_import,
)

REWRITE = "rewrite"  # the job that clears the disk, if a kill or a full disk kept an erasure from doing so
REWRITE_AFTER = timedelta(seconds=10)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Everything:
    waiting_too: bool = False  # messages that are not answered yet


@dataclass(frozen=True)
class Import:
    number: int | None  # None is the last


@dataclass(frozen=True)
class OlderThan:
    age: timedelta


@dataclass(frozen=True)
class PrivateTalk:
    thread: str
    stay_private: bool


Target = Subject | Everything | Import | OlderThan | PrivateTalk


@dataclass(frozen=True)
class Erased:
    erasure: Erasure | None = None  # what went, of a subject
    group_items: Sequence[GroupItem] = ()
    undone: int = 0  # how much of an import went
    on_disk: bool = False  # nothing finds it any more, but its bytes stay until the files can be rewritten
    in_damaged_group: bool = False  # the person's part there goes when that memory is restored or erased


class Eraser:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.memories = services.memories
        self.inbox = services.inbox
        self.jobs = services.jobs
        self.groups = services.groups
        self.tokens = services.tokens
        self.data_dir = services.settings.data_dir

    async def erase(self, memory: Memory, target: Target, origin: str | None = None) -> Erased:
        """Erase the target everywhere. What lies outside the memory goes first, so that a replay repeats it."""
        erased = await self._erase_outside(memory.id, target)
        if isinstance(target, Subject):
            erased = await self._erase_group_items(memory, target)
        with suppress(RewritePendingError):  # it is tried once more below, and reported there
            async with memory.transaction(origin=origin) if origin else nullcontext():  # a large import goes in steps
                match target:
                    case Subject():
                        erased = replace(erased, erasure=await memory.forget(target))
                    case Everything():
                        await memory.wipe()
                    case Import():
                        erased = replace(erased, undone=await undo_import(memory, target.number))
                    case OlderThan():
                        await memory.expire(target.age)
                    case PrivateTalk(stay_private=True):
                        await memory.conversations.start(target.thread, private=True)
                    case PrivateTalk():
                        await memory.conversations.end_private(target.thread)
        with suppress(StorageError):  # it then runs a little later
            await self.jobs.schedule(memory.id, CONSOLIDATE, self.jobs.clock())
        return replace(erased, on_disk=(await self.scrub(memory)).on_disk or erased.on_disk)

    async def erase_damaged(self, memory_id: str, sender: str | None = None, *, waiting_too: bool = False) -> Erased:
        """All of a memory that cannot be read, or all of one member's part of it."""
        erased = await self._erase_outside(memory_id, Subject(sender=sender) if sender else Everything(waiting_too))
        await self.memories.erase_damaged(memory_id, sender=sender)
        if sender:
            return Erased(on_disk=(await self.scrub(None)).on_disk, in_damaged_group=True)
        await self.jobs.schedule(memory_id, DAMAGE, self.jobs.clock())
        async with self.memories.open(memory_id) as memory:
            return replace(erased, on_disk=(await self.scrub(memory)).on_disk or erased.on_disk)

    async def scrub(self, memory: Memory | None) -> Erased:
        """Clears the disk, or leaves that to the job. A replay has only this left to do."""
        try:
            await self.rewrite(memory)
        except DamagedError:
            raise
        except StorageError as error:
            log.error("Erased text is still on the disk, and will be cleared later", exc_info=error)
            return Erased(on_disk=True)
        return Erased()

    async def rewrite(self, memory: Memory | None) -> None:
        await asyncio.to_thread(sweep, self.data_dir)
        try:
            await self.inbox.scrub()
        finally:
            if memory:
                await memory.scrub()

    async def set_aside(self, memory_id: str, target: Target) -> list[Row]:
        """The messages that could not be served, and that this erasure takes from the inbox."""
        return [row for row in await self.inbox.aside(memory_id) if _covers(target, row.incoming)]

    async def _erase_outside(self, memory_id: str, target: Target) -> Erased:
        now = self.jobs.clock()
        # It rebuilds the blanked summaries. Run at once, it could still read what is about to go.
        await self.jobs.schedule(memory_id, CONSOLIDATE, now + REWRITE_AFTER)
        await self.jobs.schedule(memory_id, REWRITE, now + REWRITE_AFTER)
        await self.inbox.remove(await self.set_aside(memory_id, target))
        if not isinstance(target, Everything):
            return Erased()
        if target.waiting_too:
            await self.inbox.clear(memory_id)
        await self.tokens.revoke("mcp", memory_id)
        if is_person(memory_id):
            await self.groups.links.end(person=int(memory_id))
        parts = [await self._erase_member(each.memory_id, memory_id) for each in await self.groups.of_person(memory_id)]
        return _together(parts)

    async def _erase_group_items(self, memory: Memory, subject: Subject) -> Erased:
        items = await find_group_items(self.services, memory, subject)
        going, parts = items.going(subject), []
        for item in going:
            async with self.memories.open(item.group.memory_id) as shared:
                parts.append(await self.erase(shared, await subject_for(item.versions, shared)))
        for group in items.damaged:  # one item cannot be found in it, and a restore must not bring that back
            parts.append(await self.erase_damaged(group.memory_id, memory.id))
        return replace(_together(parts), group_items=going)

    async def _erase_member(self, group: str, sender: str) -> Erased:
        try:
            async with self.memories.open(group) as shared:
                return await self.erase(shared, Subject(sender=sender))
        except DamagedError:
            return await self.erase_damaged(group, sender)


def _together(parts: Sequence[Erased]) -> Erased:
    return Erased(
        on_disk=any(part.on_disk for part in parts), in_damaged_group=any(part.in_damaged_group for part in parts)
    )


async def finish_rewrite(job: Job, services: Services) -> None:
    """Clear the disk of erased text. A failure is raised, so that the job runs again."""
    eraser = Eraser(services)
    try:
        async with services.memories.open(job.memory_id) as memory:
            await eraser.rewrite(memory)
    except DamagedError:  # that has an alert of its own
        await eraser.rewrite(None)
    except StorageError as error:
        await _alert(services, str(error))
        raise
    if job.failures and await services.jobs.holders(REWRITE, failures=1) == [job.memory_id]:
        await _alert(services, None)


async def _alert(services: Services, failure: str | None) -> None:
    await services.alerts.watch(
        "rewrite",
        failure is not None,
        lambda: f"{_('Text that a user erased could not be cleared from the disk. I keep trying.')}\n{failure}",
        lambda: _("The erased text is cleared from the disk."),
    )


def _covers(target: Target, message: Incoming) -> bool:
    """Whether a message that was set aside goes too. It would otherwise come back at the next start."""
    match target:
        case Subject(message=str(origin), sender=sender):
            return origin in (message.origin, message.edits) and sender in (None, str(message.person.id))
        case Subject(sender=sender):
            theirs = sender in (None, str(message.person.id))
            has_it = any(matcher(words)(message.text) for words in (target.words, *target.names))
            return theirs and (target.is_whole_member or has_it)
        case PrivateTalk():
            return message.address.thread == target.thread
    return isinstance(target, Everything)
