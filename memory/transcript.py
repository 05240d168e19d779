"""Numbered turns, as the background model reads them when it learns or looks for what to erase."""

import calendar
from collections.abc import Sequence
from datetime import tzinfo
from itertools import groupby

from memory.records import Kind, Role, Turn
from memory.text.fencing import defuse
from memory.text.secrets import redact, secrets_in
from memory.text.tokens import clip

OWN_TOKENS = 1000  # of a user's message on one line; a longer one is learned from in pieces
REPLY_TOKENS = 300  # of the assistant's: enough for a list of proposals
FOREIGN_TOKENS = 100  # of a forward or a quote, which only gives context
LINE_TOKENS = 14  # a turn's number, role and date


def transcript(turns: Sequence[Turn], zone: tzinfo) -> str:
    """A turn takes one line, so no text can pose as another turn."""
    secrets = secrets_in(turns)
    days = dict.fromkeys(turn.at.astimezone(zone).date() for turn in turns)
    weekdays = " ".join(f"{day} is a {calendar.day_name[day.weekday()]}." for day in days)
    conversations = (run for _, run in groupby(turns, key=lambda turn: turn.conversation))
    blocks = ["\n".join(_line(turn, zone, secrets) for turn in run) for run in conversations]
    return "\n".join([weekdays, "\n---\n".join(blocks)]) if turns else ""


def line_tokens(turn: Turn) -> int:
    return LINE_TOKENS + min(turn.tokens, _allowance(turn)) + (FOREIGN_TOKENS if turn.quote else 0)


def _line(turn: Turn, zone: tzinfo, secrets: set[str]) -> str:
    def shown(text: str, tokens: int) -> str:
        return defuse(clip(on_one_line(redact(text, secrets)), tokens))

    text = shown(turn.text, _allowance(turn))
    if turn.is_foreign:
        text = f"<forwarded>{text}</forwarded>"
    if turn.quote:
        relation = "correcting" if turn.kind is Kind.EDIT else "in reply to"
        text += f" ({relation} <quote>{shown(turn.quote, FOREIGN_TOKENS)}</quote>)"
    speaker = f" {defuse(on_one_line(turn.speaker))}" if turn.speaker else ""
    day = (turn.written_at or turn.at).astimezone(zone).date()
    return f"[{turn.id}] {turn.role} ({day}){speaker}: {text}"


def _allowance(turn: Turn) -> int:
    if turn.is_own_words:
        return OWN_TOKENS
    return REPLY_TOKENS if turn.role is Role.ASSISTANT else FOREIGN_TOKENS


def on_one_line(text: str) -> str:
    return " ".join(text.split())
