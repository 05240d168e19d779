"""Which waiting messages get one answer."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise, takewhile

from bot.queue.inbox import Row
from bot.queue.incoming import Incoming, Interrupt
from memory import SITTING_GAP

# Clients cut a paste at a line end in the second half of Telegram's 4,096 characters, or else at the limit.
PASTE_PART_CHARS = 2000
MESSAGE_CHARS = 4096
SENT_TOGETHER = timedelta(seconds=2)  # parts come up to a second apart, and dates are whole seconds


def next_batch(rows: Sequence[Row]) -> list[Row]:
    first = rows[0]
    if first.batch is not None:
        return [row for row in rows if row.batch == first.batch]
    return [first, *takewhile(lambda row: row.batch is None and _belong(first.incoming, row.incoming), rows[1:])]


def may_grow(batch: Sequence[Row]) -> bool:
    """Whether to wait briefly for more: the batch ends with a part of a paste, an album or a forward."""
    last = batch[-1].incoming
    partial = len(last.text) >= PASTE_PART_CHARS or last.album or last.forwarded_from
    return batch[-1].batch is None and not last.command and bool(partial)


def interruption(batch: Sequence[Row], rows: Sequence[Row]) -> Interrupt | None:
    """Whether something waiting behind the batch ends its answer."""
    last = batch[-1].incoming
    later = [row.incoming for row in rows if row.id > batch[-1].id]
    # A forward comes just after its comment, which could not know that it should wait.
    if later and later[0].forwarded_from and _belong(last, later[0]) and later[0].at - last.at < SENT_TOGETHER:
        return Interrupt.DROP
    return next((each.interrupts for each in later if each.interrupts and each.address == last.address), None)


def sent_as_one(messages: Sequence[Incoming]) -> list[list[Incoming]]:
    """Group the parts of a split paste or of an album of photos. Any other message, and each file, is alone."""
    groups: list[list[Incoming]] = []
    for message in messages:
        is_file = any(each.kind != "photo" for each in message.attachments)
        if groups and continues(groups[-1][-1], message) and not is_file:
            groups[-1].append(message)
        else:
            groups.append([message])
    return groups


def joined(parts: Sequence[Incoming]) -> Incoming:
    """Join the parts into the one message that was meant."""
    text = parts[0].text
    for before, part in pairwise(parts):
        cut_mid_line = len(before.text.encode("utf-16-le")) // 2 >= MESSAGE_CHARS
        text = ("" if cut_mid_line else "\n").join(filter(None, (text, part.text)))
    attachments = tuple(each for part in parts for each in part.attachments)
    return parts[0].model_copy(update={"text": text, "attachments": attachments})


def _belong(first: Incoming, other: Incoming) -> bool:
    if any(each.command or each.relayed or each.is_move for each in (first, other)):
        return False
    return first.address == other.address and first.person.id == other.person.id


def continues(before: Incoming, message: Incoming) -> bool:
    if before.edits or message.edits or before.forwarded_from != message.forwarded_from:
        return False
    if before.forwarded_at and message.forwarded_at and abs(message.forwarded_at - before.forwarded_at) > SITTING_GAP:
        return False  # two posts, each with its own date
    if message.contact_card:
        return False
    if before.attachments or message.attachments:
        return bool(message.album and message.album == before.album)
    return len(before.text) >= PASTE_PART_CHARS and message.at - before.at <= SENT_TOGETHER
