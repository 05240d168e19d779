"""Plain text and source code, Markdown, and CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice

from bot.media import limits
from bot.media.parsers.pages import Heading, Page, by_heading, by_number
from bot.media.parsers.tables import row_lines

_SEPARATORS = "\t;|,"  # in a tie the comma loses, because it also stands in prose and in decimals
_SAMPLE_ROWS = 200
_EXCEL_HINT = re.compile(r'\A"?sep=.*\n')
_EXCEL_TEXT = re.compile(r'\A="(.*)"\Z')  # how an export keeps a spreadsheet from changing a cell


def read_lines(text: str) -> Iterator[Page]:
    return by_number(enumerate(text.split("\n"), start=1), "line")


def read_markdown(text: str) -> Iterator[Page]:
    return by_heading(_markdown_blocks(text))


def read_csv(text: str) -> Iterator[Page]:
    from bot.media.parsers.sheets import Grid, read_grids

    text = _EXCEL_HINT.sub("", text)
    separator = max(_SEPARATORS, key=lambda separator: _regularity(text, separator))
    try:
        written = list(_rows(text, separator, strict=True))
    except csv.Error:  # a quote that is never closed would swallow all the rows after it
        written = [next(_rows(line, separator), []) for line in text.split("\n")]
    rows = [[_EXCEL_TEXT.sub(r"\1", cell) for cell in row] for row in written]
    return read_grids([Grid("", rows, {})])


def looks_like_markdown(text: str) -> bool:
    """One # is not enough: it starts a comment in many languages."""
    return re.search(r"^#{2,6} \S|^\|(\s*:?-{3,}:?\s*\|){2,}", text, re.MULTILINE) is not None


def looks_like_csv(text: str) -> bool:
    """Three rows or more, all of one width, under short names. In prose, a space follows a comma."""
    for separator in _SEPARATORS:
        rows = [row for row in islice(_rows(text, separator), _SAMPLE_ROWS) if row]
        if len(rows) > 2 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows):
            return f"{separator} " not in text.partition("\n")[0] and all(0 < len(name) < 40 for name in rows[0])
    return False


def _rows(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(limits.FILE_BYTES)
    return csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _regularity(text: str, separator: str) -> int:
    """How many rows this separator splits into the same number of cells."""
    widths = Counter(len(row) for row in islice(_rows(text, separator), _SAMPLE_ROWS) if len(row) > 1)
    return max(widths.values(), default=0)


def _markdown_blocks(text: str) -> Iterator[str | Heading]:
    """The source as it is, but for headings and tables."""
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    lines = text.split("\n")
    tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    done = 0
    for node in SyntaxTreeNode(tokens).children:
        if node.type in ("heading", "table") and node.map:
            yield from lines[done : node.map[0]]
            done = node.map[1]
            if node.type == "heading":
                yield Heading(node.children[0].content)
            else:
                rows = [
                    [cell.children[0].content for cell in row.children]
                    for part in node.children
                    for row in part.children
                ]
                yield from row_lines(rows, header=0)
    yield from lines[done:]
