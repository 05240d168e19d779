"""An event that the chat model records at once, from a receipt or a bank's message."""

from collections.abc import Sequence
from decimal import Decimal

from memory.db.store import Store
from memory.events.ledger import earlier_versions, is_evidence, times_named
from memory.records import Event, Role, Turn

LOOK_BACK = 6  # of the user's turns, for the one that holds the amount


def sources_for(amount: Decimal | None, asked: Sequence[Turn], window: Sequence[Turn]) -> list[Turn]:
    """Return the messages being answered, and the earlier one that they speak of, if any."""
    last = asked[-1]
    earlier = [
        turn
        for turn in reversed(window)
        if turn.id < asked[0].id
        and turn.role is Role.USER
        and (turn.sitting, turn.sender) == (last.sitting, last.sender)
    ][:LOOK_BACK]
    if any(times_named(amount, turn.text) for turn in asked):
        # A receipt and the words about it come one after the other. Two receipts, or two tellings, are two events.
        has_evidence = any(map(is_evidence, asked))
        spoken_of = [t for t in earlier[:1] if times_named(amount, t.text) and is_evidence(t) != has_evidence]
    elif any(map(is_evidence, asked)):
        spoken_of = []
    else:
        spoken_of = [t for t in earlier if times_named(amount, t.text)] or list(filter(is_evidence, earlier))
    return [*spoken_of[:1], *asked]


async def recorded_before(store: Store, event: Event, sources: Sequence[Turn]) -> Event | None:
    """Return the event that these turns have given already, as after a retry or an edit."""
    turns = [turn.id for turn in sources]
    for turn in sources:
        turns += await earlier_versions(store, turn)
    known = await store.events.citing(turns)
    if event.amount is None:
        return next((each for each in known if each.text == event.text), None)
    same = [each for each in known if each.amount is not None and abs(each.amount) == abs(event.amount)]
    own = sum(times_named(event.amount, turn.split_photo()[0]) for turn in sources if turn.is_own_words)
    receipts = sum(is_evidence(turn) and times_named(event.amount, turn.text) > 0 for turn in sources)
    return same[0] if len(same) >= max(own, receipts, 1) else None
