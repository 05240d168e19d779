"""A table's rows as lines that read rightly alone: "City: Porto; Price: 90000"."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

Row = Sequence[str]

_SAMPLE_ROWS = 50
_FIGURE = re.compile(r"\W*\d[\d\W]*")
_PERIOD = re.compile(r"(\d\d?[./-])?(19|20)\d\d([./-]\d\d?)?")  # columns are often named after years or months


def find_header(rows: Sequence[Row]) -> int | None:
    """The first row that spans the table, as a title does not. If that holds figures, the row above it may do."""
    widths = [_width(row) for row in rows[:_SAMPLE_ROWS]]
    wide = sorted(width for width in widths if width > 1)
    if len(wide) < 2:
        return None
    usual = wide[len(wide) // 2]
    # A header's first cell is often blank, and so are many cells of the data.
    first = next(n for n, width in enumerate(widths) if width > 1 and width + (not rows[n][0].strip()) >= usual)
    for index in (first, first - 1):
        if index >= 0 and widths[index] > max(1, usual / 2) and not any(map(_is_figure, rows[index])):
            return index
    return None


def is_title(row: Row) -> bool:
    """One text, perhaps in a cell that is merged across the table."""
    return len({cell.strip() for cell in row} - {""}) <= 1


def row_lines(rows: Sequence[Row], header: int | None) -> Iterator[str]:
    """One line for each row. The header's own line stays, in case it was data after all."""
    names: Row = ()
    for index, row in enumerate(rows):
        cells = [" ".join(cell.split()) for cell in row]
        if names and cells != names:
            pairs = zip_longest(names, cells, fillvalue="")
            yield "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)
        else:
            yield " | ".join(filter(None, cells))
        if index == header:
            names = cells


def _width(row: Row) -> int:
    return 1 if is_title(row) else sum(1 for cell in row if cell.strip())


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell.strip())) and not _PERIOD.fullmatch(cell.strip())
