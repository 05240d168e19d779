"""When a sitting that has ended is learned from. A call's instructions cost far more than a few short messages do."""

import re
from datetime import datetime, timedelta, tzinfo

from memory.consolidation.batches import SHORT_TOKENS
from memory.db.store import Store
from memory.records import Role, State, Turn
from memory.text.dates import anchored

LONGEST_WAIT = timedelta(days=3)
NEW_FOR = timedelta(days=1)
_CLOCK_TIME = re.compile(r"\d:\d\d")


async def wait_until(store: Store, every: int, now: datetime, zone: tzinfo) -> datetime | None:
    """Until when the pending turns can wait for others to share their call. None if they should not.

    They do not wait in a new memory, for a person who wants to hear what was learned, or with an appointment in them.
    """
    turns = await store.turns.in_state([State.PENDING], limit=4 * every)
    own = [turn for turn in turns if turn.role is Role.USER]
    preferences, first_at = await store.state.preferences(), await store.turns.first_at()
    if not own or not first_at or len(own) >= every or preferences.notices or preferences.follow_ups:
        return None
    if now - first_at < NEW_FOR or 2 * await store.turns.count(State.DONE, Role.USER) < every:
        return None
    latest = [turn for turn in own if turn.sitting == own[-1].sitting]
    is_short = 2 * len(latest) < every and sum(turn.tokens for turn in latest) <= SHORT_TOKENS
    until = own[0].at + LONGEST_WAIT
    if is_short and now < until <= now + LONGEST_WAIT and not any(_may_be_urgent(turn, zone) for turn in own):
        return until
    return None


def _may_be_urgent(turn: Turn, zone: tzinfo) -> bool:
    """It names a time of day, or tomorrow."""
    day = turn.at.astimezone(zone).date()
    return bool(_CLOCK_TIME.search(turn.text)) or str(day + timedelta(days=1)) in anchored(turn.text.lower(), "", day)
