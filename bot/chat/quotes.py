"""Shows the model all of the message that a turn replies to, for the first answer and for any retry.

A turn stores a short quote at most. What another member of a group wrote without addressing the bot, and the files
that were read only as a quote, are never stored, so they wait in this process's memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from cachetools import TTLCache

from memory import Kind, Memory, State, Turn

MOST_HELD = 1000
HELD_FOR = timedelta(days=1)
_GONE = "[The message that this replies to is no longer available.]"


@dataclass(frozen=True, slots=True)
class Quote:
    text: str
    files: tuple[str, ...] = ()
    turns: tuple[int, ...] = ()  # those that hold the quoted message. If one is erased, so is the quote


class Quotes:
    def __init__(self) -> None:
        self._held: TTLCache[tuple[str, str | None], Quote] = TTLCache(MOST_HELD, HELD_FOR.total_seconds())

    def hold(self, memory: Memory, turn: Turn, quote: Quote) -> None:
        self._held[memory.id, turn.origin] = quote

    async def added_to(self, memory: Memory, turns: Sequence[Turn]) -> list[Turn]:
        """Return the turns, each with the whole of what it replies to."""
        return [_with(turn, quote) if (quote := await self._find(memory, turn)) else turn for turn in turns]

    async def _find(self, memory: Memory, turn: Turn) -> Quote | None:
        if quote := self._held.get((memory.id, turn.origin)):
            is_whole = len(await memory.conversations.turns(quote.turns)) == len(quote.turns)
            return quote if is_whole and (turn.replies_to or turn.quote) else None  # an erasure clears both
        if not turn.replies_to:
            return None
        # A short quote may be all there is. Or the bot has restarted, and only what is stored can be had again.
        links = await memory.messages.links(turn.replies_to)
        if turn.quote and not any(link.files for link in links):
            return None
        stored = [each for each in await memory.messages.turns(links) if _may_be_shown(each, turn)]
        if not stored:
            return None if turn.quote else Quote(_GONE)
        return Quote("\n".join(each.text for each in stored), tuple(file for each in stored for file in each.files))


def _may_be_shown(quoted: Turn, turn: Turn) -> bool:
    """Whether the turn may quote this one. Nothing that is stored enters a private conversation, or leaves one."""
    return State.PRIVATE not in (quoted.state, turn.state) or quoted.conversation == turn.conversation


def _with(turn: Turn, quote: Quote) -> Turn:
    kind = Kind.OWN if turn.kind is Kind.EDIT else turn.kind  # the quote is no longer its earlier wording
    return replace(turn, kind=kind, quote=quote.text, files=quote.files + turn.files)
