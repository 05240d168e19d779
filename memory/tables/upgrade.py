"""Recovers the rows of a table that was stored only as text, in lines such as "City: Porto; Price: 90000"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from memory.records import Turn
from memory.sheet import Sheet
from memory.tables.reading import read_sheet

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")

_ROWS = re.compile(r", rows? [\d-]+$")  # ends a page's citation
_OPENING_LINES = 100


def recover_sheets(title: str, pages: Sequence[Turn]) -> Iterator[tuple[Turn, Sheet]]:
    """Yield each page with the rows that it holds."""
    by_sheet = groupby(pages, key=lambda page: _ROWS.sub("", page.speaker or ""))
    for number, (citation, run) in enumerate(by_sheet):
        own = list(run)
        lines = [(page.id, line) for page in own for line in page.text.split("\n")]
        names, start = _header([line for _page, line in lines[:_OPENING_LINES]])
        lines = [(page, line) for page, line in lines[start:] if line != " | ".join(names)]
        rows = [_cells(line, names) if names else line.split(" | ") for _page, line in lines]
        # With no header, a blank cell left no trace, so only the full rows can be placed.
        width = max(map(len, rows), default=0)
        placed = [index for index, row in enumerate(rows) if len(row) == width > 1 and any(row)]
        sheet, kept = read_sheet(names, [rows[index] for index in placed])
        sheet = replace(sheet, name=citation.removeprefix(title).removeprefix(", "), number=number)
        data, done = {placed[index] for index in kept}, 0
        on_page: dict[int, list[int]] = {page.id: [] for page in own}
        for index, (page_id, _line) in enumerate(lines):
            on_page[page_id].append(index)
        for page in own:
            left_out = [lines[index][1] for index in on_page[page.id] if index not in data]
            count = len(on_page[page.id]) - len(left_out)
            yield page, sheet.part(done, done + count, page.text, left_out)
            done += count


def _header(lines: Sequence[str]) -> tuple[list[str], int]:
    """Return the columns' names, and the index of the first row."""
    for index, (line, below) in enumerate(pairwise(lines)):
        if " | " in line and any(_cells(below, line.split(" | "))):
            return _rejoined(line.split(" | "), "\n".join(lines[index + 1 :])), index + 1
    if 2 * sum(" | " in line for line in lines) > len(lines):
        return [], 0
    # The page with the header was erased. The rows name their columns too.
    return list(dict.fromkeys(name for line in lines for name in re.findall(r"(?:^|; )([^;:]+): ", line))), 0


def _rejoined(pieces: Sequence[str], rows: str) -> list[str]:
    """Mend a name that holds the separator itself, such as "Rent | month"."""
    names: list[str] = []
    for piece in pieces:
        if names and f"{names[-1]} | {piece}: " in rows:
            names[-1] += f" | {piece}"
        else:
            names.append(piece)
    return names


def _cells(line: str, names: Sequence[str]) -> list[str]:
    """Split a line at its columns' names. They come in order, so one that is out of turn is part of a cell."""
    cells, current, rest = [""] * len(names), None, f"; {line}"
    unnamed = ""
    for index, name in enumerate(names):
        before, found, after = rest.partition(f"; {name}: ")
        if not found:
            continue
        if current is None:
            unnamed = before.removeprefix("; ")
        else:
            cells[current] = before
        current, rest = index, after
    if current is None:
        return [*cells, ""]
    cells[current] = rest
    return [*cells, unnamed]
