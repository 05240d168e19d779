"""Work that is due later. A job is a row with a time and no text, so it survives a restart and opens no file early."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bot.storage.sql import IN_LIST, Database, as_list
from memory import Clock

LEASE_SECONDS = 20
POLL_SECONDS = 2  # for jobs that another process scheduled
GRACE_SECONDS = 1  # at a stop: time for a reminder that was sent to be recorded, so that it is not sent again
FIRST_BACKOFF = timedelta(seconds=2)
LONGEST_BACKOFF = timedelta(minutes=15)
CLOCK_TOLERANCE_SECONDS = 300  # replicas' clocks differ a little, and that is no jump
MOST_OF_A_KIND = 4  # so that slow consolidations never hold up a reminder

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Job:
    memory_id: str
    kind: str
    version: int  # rises when it is scheduled anew
    failures: int  # in a row
    due: datetime
    taken_at: datetime


Handler = Callable[[Job], Awaitable[datetime | None]]  # returns when to run again

_THE_JOB = "memory_id = :memory_id AND kind = :kind"
_NEW_JOB = "INSERT INTO jobs VALUES (:memory_id, :kind, :due, 0, 0, 0, :now)"
_SET_IN_THE_FUTURE = f"set_at > :now + {CLOCK_TOLERANCE_SECONDS}"


class Jobs:
    """The table of jobs. A memory has at most one job of a kind."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self.clock = clock
        self.news = asyncio.Event()

    async def schedule(self, memory_id: str, kind: str, due: datetime) -> None:
        """Sets when the job runs next. That does not cut short a backoff, or disturb a run that is under way."""
        await self._db.rows(
            f"""{_NEW_JOB} ON CONFLICT (memory_id, kind)
                DO UPDATE SET due = :due, version = jobs.version + 1,
                              set_at = CASE WHEN jobs.set_at > :now THEN jobs.set_at ELSE :now END""",
            now=self._now(),
            memory_id=memory_id,
            kind=kind,
            due=due.timestamp(),
        )
        if due <= self.clock():
            self.news.set()

    async def schedule_by(self, memory_id: str, kind: str, due: datetime) -> None:
        """Schedules the job unless it waits for an earlier time. It must put itself off if that is too early."""
        waiting = f"SELECT 1 FROM jobs WHERE {_THE_JOB} AND due BETWEEN :soon AND :due"
        span = {"soon": self._now() + LEASE_SECONDS, "due": due.timestamp()}
        if not await self._db.value(waiting, memory_id=memory_id, kind=kind, **span):
            await self.schedule(memory_id, kind, due)

    async def ensure(self, memory_ids: Iterable[str], kind: str) -> None:
        """Gives the job, due now, to each memory that lacks it."""
        now = self._now()
        rows = [{"memory_id": name, "kind": kind, "due": now, "now": now} for name in memory_ids]
        await self._db.many(f"{_NEW_JOB} ON CONFLICT DO NOTHING", rows)
        self.news.set()

    async def cancel(self, memory_id: str, kind: str) -> None:
        await self._db.rows(f"DELETE FROM jobs WHERE {_THE_JOB}", memory_id=memory_id, kind=kind)

    async def holders(self, kind: str, failures: int = 0) -> list[str]:
        """The memories that have this job, failed at least so many times in a row."""
        sql = "SELECT memory_id FROM jobs WHERE kind = :kind AND failures >= :failures"
        return [row[0] for row in await self._db.rows(sql, kind=kind, failures=failures)]

    async def follow_clock(self) -> None:
        """Makes the jobs due whose time was set by a clock that was ahead. Each then works out its time anew."""
        now = self._now()
        if await self._db.value(f"SELECT 1 FROM jobs WHERE {_SET_IN_THE_FUTURE} LIMIT 1", now=now):  # takes no lock
            sql = f"UPDATE jobs SET due = :now, held_until = 0, set_at = :now WHERE {_SET_IN_THE_FUTURE}"
            await self._db.rows(sql, now=now)

    async def any_due(self, kinds: Collection[str]) -> bool:
        sql = f"SELECT 1 FROM jobs WHERE due <= :now AND held_until <= :now AND kind {IN_LIST}"
        return bool(await self._db.value(sql, now=self._now(), ids=as_list(kinds)))

    async def take(self, kinds: Collection[str], only: str | None) -> Job | None:
        """Leases the job that has been due longest, of any memory or `only` of one."""
        now = self.clock()
        ready = f"due <= :now AND held_until <= :now AND kind {IN_LIST} AND memory_id = coalesce(:only, memory_id)"
        rows = await self._db.rows(
            f"""UPDATE jobs SET held_until = :now + {LEASE_SECONDS}, set_at = :now
                WHERE (memory_id, kind) IN (SELECT memory_id, kind FROM jobs WHERE {ready} ORDER BY due LIMIT 1)
                  AND held_until <= :now
                RETURNING memory_id, kind, version, failures, due""",
            now=now.timestamp(),
            ids=as_list(kinds),
            only=only,
        )
        if not rows:
            return None
        [(memory_id, kind, version, failures, due)] = rows
        return Job(memory_id, kind, version, failures, due=datetime.fromtimestamp(due, UTC), taken_at=now)

    async def hold(self, job: Job, span: timedelta, *, failed: bool = False) -> None:
        """Keeps the job from being taken for so long: to renew its lease, or to back off after a failure."""
        await self._db.rows(
            f"UPDATE jobs SET held_until = :until, set_at = :now, failures = failures + :failed WHERE {_THE_JOB}",
            now=self._now(),
            memory_id=job.memory_id,
            kind=job.kind,
            until=(self.clock() + span).timestamp(),
            failed=int(failed),
        )

    async def finish(self, job: Job, again: datetime | None) -> None:
        """Deletes the job, or sets it to run `again`. If it was scheduled meanwhile, the earlier time holds."""
        key = {"memory_id": job.memory_id, "kind": job.kind, "version": job.version}
        async with self._db.transaction():
            if again:
                sql = f"UPDATE jobs SET due = :due WHERE {_THE_JOB} AND (version = :version OR due > :due)"
                await self._db.rows(sql, due=again.timestamp(), **key)
            else:
                await self._db.rows(f"DELETE FROM jobs WHERE {_THE_JOB} AND version = :version", **key)
            set_at = max(job.taken_at, self.clock())  # `again` may come from either
            sql = f"UPDATE jobs SET held_until = 0, failures = 0, set_at = :set_at WHERE {_THE_JOB}"
            await self._db.rows(sql, set_at=set_at.timestamp(), **key)

    def _now(self) -> float:
        return self.clock().timestamp()


class Worker:
    """Runs the jobs that are due: everyone's, or `only` one memory's."""

    def __init__(self, jobs: Jobs, handlers: Mapping[str, Handler], only: str | None = None) -> None:
        self._jobs = jobs
        self._handlers = handlers
        self._only = only
        self._running: dict[asyncio.Task[None], Job] = {}

    async def run(self) -> None:
        """Starts jobs as they fall due, until cancelled."""
        try:
            while True:
                self._jobs.news.clear()
                try:
                    await self._start_due()
                except Exception:
                    log.exception("Cannot read the jobs")
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await self._jobs.news.wait()
        finally:
            if self._running:
                await asyncio.wait(self._running, timeout=GRACE_SECONDS)
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)

    async def is_idle(self) -> bool:
        await self._jobs.follow_clock()
        return not (await self._jobs.any_due(self._handlers) or self._running)

    async def drain(self) -> None:
        """Returns when nothing is due or running."""
        await self._start_due()
        while self._running:
            await asyncio.wait(self._running)
            await self._start_due()

    async def _start_due(self) -> None:
        await self._jobs.follow_clock()
        while True:
            busy = [each.kind for each in self._running.values()]
            free = [kind for kind in self._handlers if busy.count(kind) < MOST_OF_A_KIND]
            if not (job := await self._jobs.take(free, self._only)):
                return
            if any((each.memory_id, each.kind) == (job.memory_id, job.kind) for each in self._running.values()):
                continue  # a jump of the clock ended its lease, which is renewed now
            task = asyncio.create_task(self._work(job))
            self._running[task] = job
            task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._jobs.news.set()

    async def _work(self, job: Job) -> None:
        work = asyncio.ensure_future(self._handlers[job.kind](job))
        try:
            while True:
                await asyncio.wait([work], timeout=LEASE_SECONDS / 3)
                if work.done():
                    break
                await self._jobs.hold(job, timedelta(seconds=LEASE_SECONDS))
            await self._jobs.finish(job, work.result())
        except asyncio.CancelledError:
            work.cancel()
            await self._jobs.hold(job, timedelta())
            raise
        except Exception:
            backoff = min(FIRST_BACKOFF * 2 ** min(job.failures, 20), LONGEST_BACKOFF)
            log.exception("The %s job failed, and runs again in %d s", job.kind, backoff.total_seconds())
            await self._jobs.hold(job, backoff, failed=True)
        finally:
            work.cancel()
            await asyncio.wait([work])
