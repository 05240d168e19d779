"""Cuts waiting turns into the batches that one call each can take."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, takewhile

from memory.records import Role, State, Turn
from memory.text.secrets import redact, secrets_in
from memory.text.splitting import split
from memory.text.tokens import count_tokens
from memory.transcript import OWN_TOKENS, line_tokens

BATCH_TOKENS = 3500  # with a full profile and the reply, a request fits a window of 8,192
SHORT_TOKENS = 150  # of the user's in a sitting: no more than its episode could take
PIECE_TOKENS = OWN_TOKENS * 9 // 10  # with a margin, since its passages are counted one by one


def batches(turns: Iterable[Turn], messages: int) -> list[list[Turn]]:
    """Oldest first. Each has at most this many messages of the user's, from one sitting or from several short ones."""
    sittings: dict[int, list[Turn]] = defaultdict(list)
    for turn in turns:
        sittings[turn.sitting].append(turn)
    in_order = sorted(sittings.values(), key=lambda sitting: sitting[0].at)  # an export may list the newest first
    result = []
    for is_short, run in groupby(in_order, key=_is_short):
        if is_short:
            result += _packed(run, messages)
        else:
            result += [batch for sitting in run for batch in _cut(sitting, messages)]
    return result


def is_packed(batch: Sequence[Turn]) -> bool:
    return batch[0].sitting != batch[-1].sitting


def _is_short(sitting: Sequence[Turn]) -> bool:
    """It has no need of an episode. Replies are read only in part, so the user's words count."""
    return sum(turn.tokens for turn in sitting if turn.role is Role.USER) <= SHORT_TOKENS


def _may_join(batch: Sequence[Turn], sitting: Sequence[Turn], messages: int) -> bool:
    """A conversation that is going on needs its own summary. An imported one does not."""
    is_live = State.PENDING in (batch[-1].state, sitting[0].state)
    if is_live and batch[0].conversation != sitting[0].conversation:
        return False
    return len(list(_cut([*batch, *sitting], messages))) == 1


def _packed(sittings: Iterable[list[Turn]], messages: int) -> list[list[Turn]]:
    """Join whole sittings while they fit one batch."""
    packed: list[list[Turn]] = []
    has_room = False
    for sitting in sittings:
        if has_room and _may_join(packed[-1], sitting, messages):
            packed[-1] += sitting
        else:
            parts = list(_cut(sitting, messages))
            packed += parts
            has_room = len(parts) == 1
    return packed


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
