"""An Excel workbook. Each sheet reads as a CSV file does."""

from collections.abc import Callable, Iterator
from datetime import datetime, time
from functools import cache
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from bot.media import limits
from bot.media.causes import Cause, UnreadableError
from bot.media.parsers.appearance import unread
from bot.media.parsers.pages import Page, at_place, by_number
from bot.media.parsers.tables import find_header, row_lines

# Parts of a workbook that are not cells, by the start of their names in its zip.
_UNREAD_PARTS = {"xl/comments": "comments", "xl/charts/": "charts", "xl/media/": "pictures"}


def read_xlsx(data: bytes) -> Iterator[Page]:
    """Read the visible sheets, and name what else the workbook holds."""
    with ZipFile(BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
            raise UnreadableError(Cause.TOO_LARGE_UNPACKED)
        names = archive.namelist()
    with_formulas = load_workbook(BytesIO(data), read_only=True)
    with_values = cache(lambda: load_workbook(BytesIO(data), read_only=True, data_only=True))
    for sheet in with_formulas.worksheets:
        if sheet.sheet_state == "visible":
            rows = _rows(sheet, with_values)
            lines = enumerate(row_lines(rows, find_header(rows)), start=1)
            for text, place in by_number(((n, line) for n, line in lines if line), "row"):
                yield text, f"{sheet.title}, {place}"
    parts = [what for start, what in _UNREAD_PARTS.items() if any(name.startswith(start) for name in names)]
    yield from at_place(map(unread, parts), None)


def _rows(sheet: Any, with_values: Callable[[], Any]) -> list[list[str]]:
    """A formula gives the value that was saved with it. A workbook that a program wrote may have saved none."""
    sheet.reset_dimensions()  # many programs state them wrongly
    rows, has_formulas = [], False
    for cells in sheet.iter_rows():
        rows.append([_shown(cell.value, cell.number_format) for cell in cells])
        has_formulas = has_formulas or any(cell.data_type == "f" for cell in cells)
    if not has_formulas:
        return rows
    saved = with_values()[sheet.title]
    saved.reset_dimensions()
    for row, cells in zip(rows, saved.iter_rows(), strict=True):
        for column, cell in enumerate(cells):
            is_unsaved = cell.value is None and cell.data_type == "n"  # a formula that gave "" has the type "str"
            row[column] = unread("formula") if row[column] and is_unsaved else _shown(cell.value, cell.number_format)
    return rows


def _shown(value: object, number_format: str | None) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case datetime():
            return f"{value:%Y-%m-%d}" if value.time() == time() else f"{value:%Y-%m-%d %H:%M}"
        case int() | float():
            return f"{value * 100:.12g}%" if "%" in (number_format or "") else f"{value:.15g}"
    return str(value)
