"""Cuts waiting turns into the batches that one call each can take."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from memory.consolidation.prompt import OWN_TOKENS, line_tokens
from memory.records import Role, Turn
from memory.text.secrets import redact, secrets_in
from memory.text.splitting import split
from memory.text.tokens import count_tokens

BATCH_TOKENS = 3500  # with a full profile and the reply, a request fits a window of 8,192
PIECE_TOKENS = OWN_TOKENS * 9 // 10  # with a margin, since its passages are counted one by one


def batches(turns: Iterable[Turn], messages: int) -> list[list[Turn]]:
    """Oldest first. Each lies within one sitting, and has at most this many messages of the user's."""
    sittings: dict[int, list[Turn]] = defaultdict(list)
    for turn in turns:
        sittings[turn.sitting].append(turn)
    in_order = sorted(sittings.values(), key=lambda sitting: sitting[0].at)  # an export may list the newest first
    return [batch for sitting in in_order for batch in _cut(sitting, messages)]


def halves(batch: Sequence[Turn]) -> list[Sequence[Turn]]:
    """Split before a user's message where there is one. A single turn has no halves."""
    places = [at for at in range(1, len(batch)) if batch[at].role is Role.USER] or list(range(1, len(batch)))
    middle = min(places, key=lambda at: abs(2 * at - len(batch)), default=None)
    return [batch[:middle], batch[middle:]] if middle else []


def pages(turns: Sequence[Turn]) -> list[list[Turn]]:
    """The turns for each request about a batch. That is one request, unless the user's long messages need more."""
    if not any(map(_is_long, turns)):
        return [list(turns)]
    secrets = secrets_in(turns)
    opening = list(takewhile(lambda turn: turn.role is Role.ASSISTANT, turns))
    pieces = [piece for turn in turns[len(opening) :] for piece in _pieces(turn, secrets)]
    first, *others = _cut(pieces, messages=len(pieces))
    return [opening + first, *others]


def _is_long(turn: Turn) -> bool:
    return turn.is_own_words and turn.tokens > OWN_TOKENS


def _pieces(turn: Turn, secrets: set[str]) -> Iterator[Turn]:
    """A long message as several turns under its one number, each short enough to be shown whole."""
    if not _is_long(turn):
        yield turn
        return
    text = redact(turn.text, secrets)  # first, or a cut could part a password from its label
    piece_start = tokens = 0
    for start, end in split(text):
        more = count_tokens(text[start:end])
        if tokens and tokens + more > PIECE_TOKENS:
            yield replace(turn, text=text[piece_start:start], tokens=tokens, quote=None)
            piece_start, tokens = start, 0
        tokens += more
    yield replace(turn, text=text[piece_start:], tokens=tokens)


def _cut(sitting: Iterable[Turn], messages: int) -> Iterator[list[Turn]]:
    batch: list[Turn] = []
    tokens = count = 0
    for turn in sitting:
        new_messages = 1 if turn.role is Role.USER else 0
        if batch and (tokens + line_tokens(turn) > BATCH_TOKENS or count + new_messages > messages):
            yield batch
            batch, tokens, count = [], 0, 0
        batch.append(turn)
        tokens += line_tokens(turn)
        count += new_messages
    yield batch
