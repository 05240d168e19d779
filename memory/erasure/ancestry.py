"""Where a copy of a memory comes from, so that the record of erasures can be applied to it.

A restore rewinds the ids, and they are then given out a second time. So a restored or new memory *forks*: it notes
where its own ids begin. Two copies mean the same by an id only up to the fork where they parted.
"""

import hashlib
import secrets
from collections import defaultdict
from typing import Self

from pydantic import BaseModel

from memory.db.store import Store

ANCESTRY_TABLES = ("forks", "wipes", "erasures_applied")  # they hold no text, and outlive a wipe
_FORKED_COUNTERS = (
    "epoch",
    "turn",
    "entry",
    "event",
    "reminder",
    "summary",
    "conversation",
    "instructions",
    "calendar",
    "calendar_event",
)


class Ancestry(BaseModel):
    counters: dict[str, int]
    forks: dict[str, dict[str, int]] = {}  # by a random token: the counters at that fork
    wipes: dict[str, str | None] = {}  # by a random token: the member whose part was erased, or None for all of it

    @classmethod
    async def of(cls, store: Store) -> Self:
        forks: dict[str, dict[str, int]] = defaultdict(dict)
        rows = await store.db.rows("SELECT token, counter, value FROM forks WHERE memory_id = :memory")
        for token, counter, value in rows:
            forks[token][counter] = value
        wipes = await store.db.rows("SELECT token, sender FROM wipes WHERE memory_id = :memory")
        return cls(
            counters=await store.counters.all(), forks=forks, wipes={row["token"]: row["sender"] for row in wipes}
        )

    @property
    def epoch(self) -> int:
        return self.counters.get("epoch", 0)

    @property
    def branch(self) -> str:
        """A name that copies share if they have the same forks. Files are named so, so it must not change."""
        return hashlib.sha256(" ".join(f"fork.{token}" for token in sorted(self.forks)).encode()).hexdigest()[:16]

    def last_shared(self, counter: str, other: "Ancestry") -> int:
        """The counter's last number that means the same in both copies."""
        forks = self.forks | other.forks
        parted_at = [forks[token].get(counter, 0) for token in self.forks.keys() ^ other.forks.keys()]
        return min(self.counters.get(counter, 0), other.counters.get(counter, 0), *parted_at)


def new_token() -> str:
    return secrets.token_hex(8)


async def fork(store: Store) -> None:
    """Notes that this copy's ids are its own from here on."""
    token = new_token()
    async with store.transaction():
        counters = await store.counters.all()
        rows = [{"token": token, "counter": name, "value": counters.get(name, 0)} for name in _FORKED_COUNTERS]
        await store.db.many("INSERT INTO forks VALUES (:memory, :token, :counter, :value)", rows)


async def note_wipe(store: Store, token: str | None = None, sender: str | None = None) -> None:
    """Notes that everything was erased, or all of one member's. A copy without this note is then erased as well."""
    sql = "INSERT INTO wipes VALUES (:memory, :token, :sender)"
    await store.db.rows(sql, token=token or new_token(), sender=sender)


async def applied_epoch(store: Store, branch: str) -> int:
    """The last erasure of another branch that has been repeated in this copy."""
    sql = "SELECT epoch FROM erasures_applied WHERE memory_id = :memory AND branch = :branch"
    return await store.db.value(sql, branch=branch) or 0


async def note_applied(store: Store, branch: str, epoch: int) -> None:
    await store.db.rows(
        """INSERT INTO erasures_applied VALUES (:memory, :branch, :epoch)
           ON CONFLICT (memory_id, branch) DO UPDATE SET epoch = :epoch""",
        branch=branch,
        epoch=epoch,
    )
