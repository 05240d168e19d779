"""Finds the tables in a grid of cells, and cuts them into pages that hold both their text and their typed rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from bot.media import limits
from bot.media.causes import Cause, UnreadableError
from bot.media.parsers.pages import Page, tidy
from bot.media.parsers.tables import Row, find_header, is_title, row_lines
from memory import ColumnType, Sheet, read_sheet, typed_column

_SAMPLE_ROWS = 50


@dataclass(frozen=True, slots=True)
class Grid:
    """A CSV file, or one sheet of a workbook."""

    name: str
    rows: Sequence[Row]
    decimal_marks: Mapping[int, str]  # of the columns whose numbers the file stores as numbers


def read_grids(grids: Iterable[Grid]) -> Iterator[Page]:
    """Rows are numbered as a spreadsheet shows them."""
    number = 0
    for grid in grids:
        if sum(len(cell) for row in grid.rows for cell in row) > limits.TEXT_CHARACTERS:
            raise UnreadableError(Cause.TOO_MUCH_TEXT)
        rows = [[" ".join(tidy(cell).split()) for cell in row] for row in grid.rows]
        starts = _table_starts(rows)
        for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
            yield from _pages(rows[start:stop], start + 1, grid, number)
            number += 1


def _table_starts(rows: Sequence[list[str]]) -> list[int]:
    """A further table starts after a gap, with other names above its figures."""
    starts, names = [0], None
    for index in range(len(rows) - 1):
        if _has_figures(rows[index]) or is_title(rows[index]) or not _has_figures(rows[index + 1]):
            continue
        if names is None:
            names = rows[index]
        elif rows[index] != names and is_title(rows[index - 1]) and _heads(rows[index], rows[index + 1 :]):
            starts.append(index)
            names = rows[index]
    return starts


def _heads(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row names every cell of the next one."""
    return all(name or not cell for name, cell in list(zip_longest(row, below[0], fillvalue=""))[1:])


def _has_figures(row: Row) -> bool:
    return any(sum(map(str.isdecimal, cell)) > sum(map(str.isalpha, cell)) / 2 for cell in row)


def _pages(rows: list[list[str]], first_number: int, grid: Grid, number: int) -> Iterator[Page]:
    header = _header(rows)
    body = 0 if header is None else header + 1
    names, repeated = [], []
    if header is not None:
        names, repeated = rows[header], [rows[header]]
        if body < len(rows) and _continues_header(names, rows[body], rows[body + 1 :]):
            repeated.append(rows[body])
            names = [_with_unit(name, unit) for name, unit in zip_longest(names, rows[body], fillvalue="")]
            rows = [*rows[:header], names, [], *rows[body + 1 :]]
    candidates = [index for index in range(body, len(rows)) if any(rows[index]) and rows[index] not in repeated]
    sheet, kept = read_sheet(names, [rows[index] for index in candidates], grid.decimal_marks)
    name = grid.name if first_number == 1 else f"{grid.name} from row {first_number}".strip()
    sheet = replace(sheet, name=name, number=number)
    lines = {index: line for index, line in enumerate(row_lines(rows, header)) if line}
    data = {candidates[index] for index in kept}
    yield from _cut(sheet, lines, data, set(candidates) - data, first_number, grid.name)


def _cut(
    sheet: Sheet, lines: Mapping[int, str], data: set[int], left_out: set[int], first_number: int, name: str
) -> Iterator[Page]:
    done = 0
    for indexes in _page_rows(lines):
        text = "\n".join(lines[index] for index in indexes)
        first, last = indexes[0] + first_number, indexes[-1] + first_number
        place = f"row {first}" if first == last else f"rows {first}-{last}"
        count = len(data.intersection(indexes))
        part = sheet.part(done, done + count, text, [lines[index] for index in indexes if index in left_out])
        yield Page(text, f"{name}, {place}" if name else place, part)
        done += count


def _page_rows(lines: Mapping[int, str]) -> Iterator[list[int]]:
    """A row is never broken, however long, so that its cells are erased together with its text."""
    indexes: list[int] = []
    size = 0
    for index, line in lines.items():
        length = len(line.encode()) + 1
        if indexes and size + length > limits.PAGE_BYTES:
            yield indexes
            indexes, size = [], 0
        indexes.append(index)
        size += length
    if indexes:
        yield indexes


def _header(rows: Sequence[list[str]]) -> int | None:
    """Return the index of the row of names. A row with dates or amounts like those below it is data."""
    if sum(not is_title(row) for row in rows) < 2:
        filled = [index for index, row in enumerate(rows) if any(row)]
        first = next((index for index in filled if not is_title(rows[index])), filled[0] if filled else None)
        return None if first is None or _has_figures(rows[first]) else first
    header = find_header(rows)
    if header is None:
        return None
    typed = [
        column.values[0].cells[0]
        for column in (typed_column("", cells) for cells in _columns(rows[header:]))
        if column.values and column.texts[0] and (column.type is ColumnType.DATE or column.units)
    ]
    if typed and all(typed):
        return None
    above = rows[header - 1] if header else []
    is_second_line = not is_title(above) and not _has_figures(above) and _heads(above, rows[header:])
    return header - 1 if is_second_line and _continues_header(above, rows[header], rows[header + 1 :]) else header


def _continues_header(names: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether the row holds units or a second line of names: words above numbers, and nothing new above texts.

    Under a heading that is merged across several columns, any word may stand above texts.
    """
    has_headings = any(name and name == following for name, following in pairwise(names))
    above_numbers = []
    for name, cell, cells in zip_longest(names, row, _columns(below), fillvalue=""):
        column = typed_column("", cells)
        if column.values:
            if cell and typed_column("", [cell]).values:
                return False
            above_numbers.append(cell.strip("-–— "))
        elif cell.strip("-–— ") and cell != name and cell[0] not in "([" and not has_headings:
            return False
    return any(above_numbers)


def _columns(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return list(zip_longest(*rows[:_SAMPLE_ROWS], fillvalue=""))


def _with_unit(name: str, unit: str) -> str:
    unit = unit.strip("()[]-–— ")
    return f"{name} ({unit})" if name and unit and unit != name else name or unit
