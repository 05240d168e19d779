"""Cuts text into pages that are small enough to show, each with a place to cite."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from bot.media import limits
from bot.media.causes import Cause, UnreadableError

if TYPE_CHECKING:
    from memory import Sheet

_PIECE = limits.PAGE_BYTES // 4 - 1  # characters that fit a page in any script
_PIECES = re.compile(rf".{{1,{_PIECE}}}\s|.{{1,{_PIECE}}}", re.DOTALL)
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\ufeff\ufffe\ud800-\udfff]")  # and colour codes
_PLACE_LENGTH = 80


@dataclass(frozen=True, slots=True)
class Page:
    """As the library's `Page`, which would take a child process longer to import than most files take to read."""

    text: str
    place: str | None
    sheet: "Sheet | None" = None


@dataclass(frozen=True, slots=True)
class Heading:
    text: str


def at_place(lines: Iterable[str], place: str | None) -> Iterator[Page]:
    for text, _, _ in _cut(enumerate(lines)):
        yield Page(text, place)


def by_number(lines: Iterable[tuple[int, str]], unit: str) -> Iterator[Page]:
    for text, first, last in _cut(lines):
        yield Page(text, f"{unit} {first}" if first == last else f"{unit}s {first}-{last}")


def by_heading(blocks: Iterable[str | Heading]) -> Iterator[Page]:
    """Headings that follow each other open one section, which is cited by the last of them."""
    headings: list[str] = []
    visible = (block for block in blocks if (block.text if isinstance(block, Heading) else block).strip())
    for _, run in groupby(visible, key=type):
        lines = []
        for block in run:
            if isinstance(block, Heading):
                headings.append(" ".join(block.text.split()))
            else:
                lines.append(block)
        if lines:
            yield from at_place(headings + lines, headings[-1][:_PLACE_LENGTH] if headings else None)
            headings = []
    yield from at_place(headings, None)


def report(pages: Iterable[Page], title: str = "") -> bytes:
    """The JSON that the bot reads. It stops at the limit, without waiting for the pages beyond it."""
    kept, characters = [], 0
    for page in pages:
        kept.append({"text": page.text, "place": page.place and tidy(page.place), "sheet": page.sheet})
        characters += len(page.text)
        if characters > limits.TEXT_CHARACTERS or len(kept) > limits.SECTIONS:
            raise UnreadableError(Cause.TOO_MUCH_TEXT)
    if not kept:
        raise UnreadableError(Cause.NO_TEXT)
    return json.dumps({"title": tidy(title), "pages": kept}, ensure_ascii=False, default=asdict).encode()


def _cut(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[str, int, int]]:
    """Each page's text, with the numbers of its first and last line. Only a line longer than a page is broken."""
    page, size, first, last = "", 0, 0, 0
    for number, raw in lines:
        line = tidy(raw).rstrip() + "\n"
        for piece in [line] if len(line.encode()) <= limits.PAGE_BYTES else _PIECES.findall(line):
            length = len(piece.encode())
            if page and size + length > limits.PAGE_BYTES:
                yield page.rstrip(), first, last
                page, size = "", 0
            if piece.strip():
                first, last = first if page else number, number
            elif not page:
                continue
            page, size = page + piece, size + length
    if page:
        yield page.rstrip(), first, last


def tidy(text: str) -> str:
    """Spelled as a user would type it in a search."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ")
