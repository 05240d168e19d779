"""Builds a request from a layout. It runs from stable to changing, so that providers' prefix caches hit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from bot.chat.prompt.budget import MESSAGE_TOKENS, Layout, Line
from bot.llm.messages import Abilities, Message, Request, ToolCall
from memory import Role, clip, count_tokens, fence

CALL_TOKENS = 45  # the wrapping of a tool call and of its result
IMAGE_TOKENS = 1000  # roughly; pictures count against the model's window, and not against the cap
OLD_RESULT_TOKENS = 60
REPLY_LEFT_OUT = "[Reply not shown.]"
SHORTENED = "\n[Cut for lack of room. To see more, make fewer calls at once.]"


@dataclass(frozen=True, slots=True)
class Step:
    """A tool call that was made on the way to the answer."""

    call: ToolCall
    result: str

    @property
    def tokens(self) -> int:
        return count_tokens(self.call.arguments) + count_tokens(self.result) + CALL_TOKENS


@dataclass(frozen=True, slots=True, kw_only=True)
class Extras:
    """What goes beside the new message, and is never stored."""

    recalled: str = ""
    recalled_tokens: int = 0
    note: str = ""
    first_asked: int = 0  # the id of the first turn that is being answered
    images: tuple[str, ...] = ()
    rounds: tuple[tuple[Step, ...], ...] = ()


def build(layout: Layout, whole: frozenset[int], extras: Extras, abilities: Abilities) -> tuple[Request, bool]:
    """The request, and whether a turn had to be cut short to fit the model's window."""
    draft = _Draft(layout, extras)
    draft.cut_to_limit(whole)
    clipped = draft.clip_to(abilities.window)
    steps = [step for steps in draft.rounds for step in steps]
    # Providers refuse tool messages in a request with no tools, so results then go in as plain memory.
    found = "" if layout.tools or not steps else fence("\n\n".join(step.result for step in steps))
    beside = [draft.document_start, draft.recalled, found, fence(extras.note, "note") if extras.note else ""]
    *earlier, last = _alternating(draft.lines_with_gaps())
    if earlier:
        earlier[-1] = replace(earlier[-1], cached=True)
    room = max(1, (abilities.window - draft.tokens()) // IMAGE_TOKENS)
    images = extras.images[-room:] if abilities.vision else ()
    messages = [
        Message("system", layout.system, cached=True),
        *earlier,
        Message("user", "\n\n".join(filter(None, [*beside, last.text])), images),
    ]
    for made in draft.rounds if layout.tools else ():
        messages.append(Message("assistant", "", calls=tuple(step.call for step in made)))
        messages += [Message("tool", step.result, answers=step.call.id) for step in made]
    tokens = draft.tokens() + IMAGE_TOKENS * len(images)
    return Request(messages=tuple(messages), tokens=tokens, tools=layout.tools, search=abilities.search), clipped


class _Draft:
    """The parts that can give way, when tool results or a smaller window leave too little room."""

    def __init__(self, layout: Layout, extras: Extras) -> None:
        self._layout = layout
        self.lines = list(layout.lines)
        self.document_start = fence(layout.document_start) if layout.document_start else ""
        self.recalled = extras.recalled
        self._first_asked = extras.first_asked
        self._beside = extras.recalled_tokens + count_tokens(self.document_start)
        self.rounds = [list(steps) for steps in extras.rounds]

    def tokens(self) -> int:
        steps = sum(step.tokens for steps in self.rounds for step in steps)
        return self._layout.fixed_tokens + self._beside + steps + sum(line.tokens for line in self.lines_with_gaps())

    def lines_with_gaps(self) -> list[Line]:
        """Mark each reply that was withheld or erased. Its question would else be joined to the next, and look new."""
        lines = self.lines[:1]
        for before, line in pairwise(self.lines):
            is_earlier = before.turn.id < self._first_asked and before.turn.exchange != line.turn.exchange
            if is_earlier and before.turn.role is Role.USER and line.turn.role is Role.USER:
                stand_in = replace(before.turn, role=Role.ASSISTANT)
                lines.append(Line(stand_in, REPLY_LEFT_OUT, count_tokens(REPLY_LEFT_OUT) + MESSAGE_TOKENS))
            lines.append(line)
        return lines

    def cut_to_limit(self, whole: frozenset[int]) -> None:
        """Cut the request to its limit.

        The least needed goes first: old turns, old results, the recalled block, then the latest results.
        """
        over = self.tokens() - self._layout.limit
        for line in self._layout.lines:
            if over > 0 and line.turn.id not in whole:
                self.lines.remove(line)
                over -= line.tokens
        over = self._shorten(self.rounds[:-1], over)
        if over > 0:
            over -= self._beside
            self.document_start, self.recalled, self._beside = "", "", 0
        self._shorten(self.rounds[-1:], over)

    def clip_to(self, window: int) -> bool:
        """Cuts the longest turns down to one length."""
        over, clipped = self.tokens() - window, False
        if over <= 0:
            return False
        room = sum(line.tokens for line in self.lines) - over
        for done, line in enumerate(sorted(self.lines, key=lambda line: line.tokens)):
            share = max(room // (len(self.lines) - done), 2 * MESSAGE_TOKENS)
            if line.tokens > share:
                self.lines[self.lines.index(line)] = Line(line.turn, clip(line.text, share - MESSAGE_TOKENS), share)
                clipped = True
            room -= min(line.tokens, share)
        return clipped

    @staticmethod
    def _shorten(rounds: Sequence[list[Step]], over: int) -> int:
        for steps in rounds:
            for place, step in enumerate(steps):
                if over > 0 and (tokens := count_tokens(step.result)) > OLD_RESULT_TOKENS:
                    room = max(OLD_RESULT_TOKENS, tokens - over) - count_tokens(SHORTENED)
                    shorter = clip(step.result, room) + SHORTENED
                    steps[place] = Step(step.call, shorter)
                    over -= step.tokens - steps[place].tokens
        return over


def _alternating(lines: Sequence[Line]) -> list[Message]:
    """Join turns into messages whose roles alternate, with the user first. Some models demand that."""
    messages = [
        Message("user" if role is Role.USER else "assistant", "\n\n".join(line.text for line in run))
        for role, run in groupby(lines, key=lambda line: line.turn.role)
    ]
    return messages if messages[0].role == "user" else [Message("user", "…"), *messages]
