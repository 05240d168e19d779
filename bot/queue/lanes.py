"""Answers each user's messages in order, and different users' side by side. One user's queue is called a lane."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from bot.queue.batching import interruption, may_grow, next_batch
from bot.queue.inbox import Inbox, Row
from bot.queue.incoming import Incoming, Interrupt
from bot.storage.peers import Peers
from memory import DamagedError, ServerUnavailableError, StorageError

MOST_LANES = 128
# More chats at once than this are a crowd. Telegram takes about 30 calls a second, too few for their drafts.
CROWD = 30
GATHER_SECONDS = 1.3  # the parts of a paste or an album come up to a second apart
# A batch earns one strike for each start, since it may be what kills the process, and more for an exception:
# it is set aside after three exceptions or twelve interrupted starts.
FAILURE_STRIKES = 3
MOST_STRIKES = 12
RETRY_SECONDS = 1
LOOK_SECONDS = 2

log = logging.getLogger(__name__)


class Ticket:
    """Lets the code that answers a batch learn that it should stop, and take the batch out of the inbox."""

    def __init__(self, settle: Callable[[], Awaitable[None]] | None = None, *, in_crowd: bool = False) -> None:
        self.in_crowd = in_crowd  # there is no CPU to spare for what only shortens the wait
        self.stop: asyncio.Future[Interrupt] = asyncio.get_running_loop().create_future()
        self._settle = settle

    async def settle(self) -> None:
        """Takes the batch out of the inbox: from here on, a crash does not replay it."""
        if self._settle:
            await self._settle()
            self._settle = None


Serve = Callable[[Sequence[Incoming], Ticket], Awaitable[None]]


class Lanes:
    def __init__(
        self,
        inbox: Inbox,
        peers: Peers,
        serve: Serve,
        give_up: Callable[[Incoming], Awaitable[None]],
        is_stale: Callable[[Incoming], Awaitable[bool]],
    ) -> None:
        self._inbox = inbox
        self._peers = peers
        self._serve = serve
        self._give_up = give_up
        self._is_stale = is_stale
        self._active: dict[str, asyncio.Event] = {}  # the event is set when the lane gets a new message
        self._tasks: set[asyncio.Task[None]] = set()
        self._queued: dict[str, None] = {}  # lanes that wait for a place, in order
        self._closing = False

    async def run(self) -> None:
        """Keeps looking for messages that nobody announced: from before a restart, or from a replica that is gone."""
        while True:
            with suppress(StorageError):
                for lane in await self._inbox.lanes():
                    if lane not in self._active:
                        self.wake(lane)
            await asyncio.sleep(LOOK_SECONDS)

    async def is_idle(self) -> bool:
        return not (await self._inbox.lanes() or self._tasks)

    def wake(self, lane: str) -> None:
        """Tells the lane of a new message, and starts it if it is not running."""
        if lane in self._active:
            self._active[lane].set()
        elif len(self._active) >= MOST_LANES:
            self._queued[lane] = None
        elif not self._closing:
            self._active[lane] = asyncio.Event()
            task = asyncio.create_task(self._run_lane(lane))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def close(self, seconds: float) -> None:
        """Lets running answers finish for this long. What is left stays in the inbox."""
        self._closing = True
        if self._tasks:
            _, late = await asyncio.wait(self._tasks, timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    async def _run_lane(self, lane: str) -> None:
        arrived = self._active[lane]
        while not self._closing:
            arrived.clear()
            try:
                async with self._peers.lock_lane(lane) as ours:
                    while ours and not self._closing and await self._serve_next_batch(lane, arrived):
                        arrived.clear()
                if not arrived.is_set():
                    break
            except Exception:  # the storage failed, as on a full disk
                log.exception("Cannot answer a user's messages now; trying again")
                await asyncio.sleep(5 * RETRY_SECONDS)
        del self._active[lane]
        if waiting := next(iter(self._queued), None):
            del self._queued[waiting]
            self.wake(waiting)

    async def _serve_next_batch(self, lane: str, arrived: asyncio.Event) -> bool:
        """Returns whether the lane may hold more."""
        rows = await self._inbox.waiting(lane)
        if not rows:
            return False
        batch = next_batch(rows)
        if len(batch) == len(rows) and may_grow(batch):
            with suppress(TimeoutError):
                return await asyncio.wait_for(arrived.wait(), GATHER_SECONDS)
        if batch[0].strikes >= MOST_STRIKES:
            log.error("Set aside %d update(s) that failed again and again; a restart tries them once more", len(batch))
            await self._inbox.set_aside(batch)
            await self._give_up(batch[-1].incoming)
        else:
            await self._serve_batch(lane, batch, rows, arrived)
        return True

    async def _serve_batch(self, lane: str, batch: Sequence[Row], rows: Sequence[Row], arrived: asyncio.Event) -> None:
        await self._inbox.strike(batch, 1)
        ticket = Ticket(lambda: self._inbox.remove(batch), in_crowd=len(self._active) > CROWD)
        if reason := await self._interruption(batch, rows):
            ticket.stop.set_result(reason)
        watcher = asyncio.create_task(self._watch_for_stop(lane, batch, arrived, ticket.stop))
        try:
            await self._serve([row.incoming for row in batch], ticket)
        except ServerUnavailableError:
            await self._inbox.strike(batch, -1)
            raise
        except Exception as error:
            log.exception("Serving an update failed")
            if isinstance(error, DamagedError) and error.memory_id == lane:  # it waits for the memory's repair
                await self._inbox.set_aside(batch)
                return
            await self._inbox.strike(batch, FAILURE_STRIKES)
            await asyncio.sleep(RETRY_SECONDS)
        else:
            await ticket.settle()
        finally:
            watcher.cancel()

    async def _interruption(self, batch: Sequence[Row], rows: Sequence[Row]) -> Interrupt | None:
        """Whether something that waits behind the batch ends its answer. A button that is out of date does not."""
        interrupting = [row for row in rows if row.id > batch[-1].id and row.incoming.interrupts]
        stale = [row.id for row in interrupting if await self._is_stale(row.incoming)]
        return interruption(batch, [row for row in rows if row.id not in stale])

    async def _watch_for_stop(
        self, lane: str, batch: Sequence[Row], arrived: asyncio.Event, stop: asyncio.Future[Interrupt]
    ) -> None:
        while not stop.done():
            with suppress(TimeoutError):  # an announcement can be lost
                async with asyncio.timeout(LOOK_SECONDS):
                    await arrived.wait()
            arrived.clear()
            with suppress(StorageError):
                if reason := await self._interruption(batch, await self._inbox.waiting(lane)):
                    stop.set_result(reason)
