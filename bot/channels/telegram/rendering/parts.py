"""Cutting formatted text into messages, at the places where a reader minds it least."""

from bisect import bisect_right
from collections import deque
from dataclasses import dataclass
from itertools import accumulate, islice

import regex
from aiogram.types import MessageEntity

from bot.channels.telegram.rendering.layout import Line, Run, Style, text_of

MAX_LENGTH = 4096  # in UTF-16 units, which is never fewer than Telegram counts
MAX_ENTITIES = 100

# Where a part may end, best first: after a paragraph, a line, a sentence, a word.
_BREAKS = (r"\n\s*\n", r"\n", r"[.!?…]\s|[。！？।]", r"\s")
# A better break is worth a shorter part, down to this share of the room.
_MIN_FILL = 1 / 3
_KEPT_WHOLE = ("pre", "code", "text_link")
# Telegram takes a message that has none of these for an empty one.
_VISIBLE = r"[^\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2800\ufffc]"


@dataclass(frozen=True)
class Part:
    """The text and the entities of one message."""

    text: str
    entities: tuple[MessageEntity, ...] = ()


@dataclass
class _Span:
    style: Style
    start: int
    end: int


def split(runs: Line) -> list[Part]:
    """Only white space is lost, and only at a cut, where Telegram would trim it anyway."""
    text, spans = text_of(runs), _spans(runs)
    parts = []
    start = 0
    while visible := regex.compile(_VISIBLE).search(text, start):
        # Blank lines go; the first line's indentation stays.
        start = max(start, text.rfind("\n", start, visible.start()) + 1, visible.start() - MAX_LENGTH // 4)
        spans.extendleft(reversed([span for span in _take_started(spans, start) if span.end > start]))
        nearby = list(islice(spans, MAX_ENTITIES + 1))
        end = _end_of_part(text, start, nearby)
        if end > visible.start():
            parts.append(_part(text[start:end].rstrip(), start, nearby))
        start = end
    return parts


def _spans(runs: Line) -> deque[_Span]:
    """One span for each unbroken stretch of a style, by start, and outer ones first."""
    spans: deque[_Span] = deque()
    opened: list[_Span] = []
    at = 0
    for run in runs:
        if not run.text:
            continue
        opened = opened[: _styles_kept(opened, run)]
        for style in run.styles[len(opened) :]:
            opened.append(_Span(style, at, at))
            spans.append(opened[-1])
        at += len(run.text)
        for span in opened:
            span.end = at
    return spans


def _styles_kept(opened: list[_Span], run: Run) -> int:
    """How many of the open spans, outermost first, go on through the run."""
    kept = 0
    for span, style in zip(opened, run.styles, strict=False):
        if span.style != style:
            break
        kept += 1
    return kept


def _take_started(spans: deque[_Span], at: int) -> list[_Span]:
    started = []
    while spans and spans[0].start < at:
        started.append(spans.popleft())
    return started


def _end_of_part(text: str, start: int, spans: list[_Span]) -> int:
    room = bisect_right(_utf16_offsets(text[start : start + MAX_LENGTH]), MAX_LENGTH) - 1
    if len(spans) > MAX_ENTITIES:
        room = min(room, spans[MAX_ENTITIES].start - start)
    if start + room >= len(text):
        return len(text)

    window = text[start : start + room + 1]  # one more, to see whether the last character ends its grapheme
    anywhere = set(accumulate(map(len, regex.findall(r"\X", window)))) - {len(window)}
    between_spans = set(anywhere)
    for span in spans:
        if span.style.type in _KEPT_WHOLE:
            between_spans.difference_update(range(max(span.start - start + 1, 0), min(span.end - start, room + 1)))
    for allowed in (between_spans, anywhere):
        for pattern in _BREAKS:
            breaks = {match.end() for match in regex.finditer(pattern, window, pos=int(room * _MIN_FILL))}
            if best := max(breaks & allowed, default=0):
                return start + best
    # Only a grapheme that is longer than a message is cut.
    return start + max(anywhere, default=room)


def _part(text: str, start: int, spans: list[_Span]) -> Part:
    offsets = _utf16_offsets(text)
    entities = []
    for span in spans:
        first, last = max(span.start - start, 0), min(span.end - start, len(text))
        if first < last:
            style, offset, length = span.style, offsets[first], offsets[last] - offsets[first]
            entities.append(
                MessageEntity(type=style.type, offset=offset, length=length, url=style.url, language=style.language)
            )
    return Part(text, tuple(entities))


def _utf16_offsets(text: str) -> list[int]:
    """Of each character, and of the end."""
    return list(accumulate((2 if character > "\uffff" else 1 for character in text), initial=0))
