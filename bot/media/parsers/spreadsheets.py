"""An Excel workbook. Each visible sheet is read as a person sees it."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, time
from functools import cache
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.worksheet.cell_range import CellRange

from bot.media import limits
from bot.media.causes import Cause, UnreadableError
from bot.media.parsers.appearance import unread
from bot.media.parsers.pages import Page, at_place
from bot.media.parsers.sheets import Grid, read_grids

# Parts of a workbook that are not cells, by the start of their names in its zip.
_UNREAD_PARTS = {"xl/comments": "comments", "xl/charts/": "charts", "xl/media/": "pictures"}
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
# In a number's format: a currency with its locale, a quoted text, an escaped letter or a bare sign. The rest pads.
_FORMAT_TEXT = re.compile(r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|\\(.)|([$£¥€₩₪₫₴₹₺₽])|\[[^\]]*\]|[_*].')
_STORED_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?(%| \D+)?")


def read_xlsx(data: bytes) -> Iterator[Page]:
    """Read the visible sheets, and name what else the workbook holds."""
    with ZipFile(BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
            raise UnreadableError(Cause.TOO_LARGE_UNPACKED)
        names = archive.namelist()
    with_formulas = load_workbook(BytesIO(data), read_only=True)
    with_values = cache(lambda: load_workbook(BytesIO(data), read_only=True, data_only=True))
    visible = (sheet for sheet in with_formulas.worksheets if sheet.sheet_state == "visible")
    yield from read_grids(_grid(sheet, with_values) for sheet in visible)
    parts = [what for start, what in _UNREAD_PARTS.items() if any(name.startswith(start) for name in names)]
    yield from at_place(map(unread, parts), None)


def _grid(sheet: Any, with_values: Callable[[], Any]) -> Grid:
    """A formula gives the value that was saved with it. A workbook that a program wrote may have saved none."""
    decimal_marks = {}

    def shown(cell: Any, column: int) -> str:
        if isinstance(cell.value, float) and not cell.value.is_integer():
            decimal_marks[column] = "."
        return _shown(cell.value, cell.number_format or "")

    sheet.reset_dimensions()  # many programs state them wrongly
    rows, has_formulas = [], False
    for cells in sheet.iter_rows():
        rows.append([shown(cell, column) for column, cell in enumerate(cells)])
        has_formulas = has_formulas or any(cell.data_type == "f" for cell in cells)
    if has_formulas:
        saved = with_values()[sheet.title]
        saved.reset_dimensions()
        for row, cells in zip(rows, saved.iter_rows(), strict=True):
            for column, cell in enumerate(cells):
                is_unsaved = cell.value is None and cell.data_type == "n"  # a formula that gave "" has the type "str"
                row[column] = unread("formula") if row[column] and is_unsaved else shown(cell, column)
    with sheet._get_source() as source:  # openpyxl lists merged cells only if it loads the whole sheet
        for merged in _MERGED.findall(source.read()):
            _fill(rows, CellRange(merged.decode()))
    return Grid(sheet.title, rows, decimal_marks)


def _fill(rows: list[list[str]], merged: CellRange) -> None:
    """Repeat a merged cell in each row that it spans, and a heading above each column that it spans.

    A number stays once, or it would be summed again. In the first column it is a label, such as a year.
    """
    top, left = merged.min_row - 1, merged.min_col - 1
    if top >= len(rows) or left >= len(rows[top]):
        return
    text = rows[top][left]
    if left and _STORED_NUMBER.fullmatch(text):
        return
    is_heading = len(set(rows[top]) - {""}) > 1 and not any(map(_STORED_NUMBER.fullmatch, rows[top]))
    right = merged.max_col if is_heading else left + 1
    for row in rows[top : merged.max_row]:
        row += [""] * (right - len(row))
        row[left:right] = [text] * (right - left)


def _shown(value: object, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case datetime():
            return f"{value:%Y-%m-%d}" if value.time() == time() else f"{value:%Y-%m-%d %H:%M}"
        case int() if re.fullmatch("00+", number_format):
            return f"{value:0{len(number_format)}}"
        case int() | float() if "%" in _FORMAT_TEXT.sub("", number_format):
            return f"{value * 100:.12g}%"
        case int() | float():
            return f"{value:.15g} {_unit(number_format)}".strip()
    return str(value)


@cache
def _unit(number_format: str) -> str:
    """Return the currency or the unit that a format writes beside a positive number."""
    pieces = _FORMAT_TEXT.findall(number_format.partition(";")[0])
    unit = "".join(text for piece in pieces for text in piece).strip("()+-.,: \xa0")
    return "" if any(map(str.isdecimal, unit)) else unit
