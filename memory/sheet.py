"""A table's typed rows, as they are stored. Each page of a document holds the rows that its text shows.

So the rows are erased, exported and restored with their page. They are laid out by column, which loads quickly.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum

_PLAIN_DIGITS = re.compile(r"-?[0-9]{1,200}(\.[0-9]{1,200})?")


class ColumnType(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"


@dataclass(frozen=True, slots=True)
class Values:
    """A column's values under one convention: a decimal mark, or an order such as `DMY`."""

    convention: str
    cells: tuple[str, ...]  # plain digits or an ISO date. Empty where the cell is neither


@dataclass(frozen=True, slots=True)
class Column:
    name: str  # may be empty
    texts: tuple[str, ...]  # as written
    type: ColumnType = ColumnType.TEXT
    values: tuple[Values, ...] = ()  # several if the file reads in several ways: the asker's locale then chooses
    units: tuple[str, ...] = ()  # as written, since `$` depends on the locale too. Empty if no cell has one

    def part(self, start: int, stop: int) -> "Column":
        values = tuple(Values(each.convention, each.cells[start:stop]) for each in self.values)
        return replace(self, texts=self.texts[start:stop], values=values, units=self.units[start:stop])


@dataclass(frozen=True, slots=True, kw_only=True)
class Sheet:
    """A table, or the part of it that one page holds."""

    name: str = ""
    number: int = 0  # among the document's tables
    size: int = 0  # the rows of the whole table, by which a total knows that some were erased
    columns: tuple[Column, ...] = ()
    left_out: tuple[str, ...] = ()  # the lines that are no data, such as a row of totals

    def __post_init__(self) -> None:
        for column in self.columns:
            lengths = {len(column.texts), *(len(each.cells) for each in column.values), len(column.units) or self.rows}
            if lengths != {self.rows}:
                raise ValueError("a table's columns differ in length")

    @property
    def rows(self) -> int:
        return len(self.columns[0].texts) if self.columns else 0

    def part(self, start: int, stop: int, page: str, left_out: Sequence[str]) -> "Sheet":
        """Return those rows for a page. It keeps no name that the page's text lacks: an erasure reads only that."""
        parts = (column.part(start, stop) for column in self.columns)
        columns = tuple(column if column.name in page else replace(column, name="") for column in parts)
        return replace(self, columns=columns, left_out=tuple(left_out))


def checked(sheet: Sheet) -> Sheet:
    """Return a sheet from a file that anyone may have edited. Raises `ValueError` if a value is not of its type."""
    for column in sheet.columns:
        for cell in {cell for values in column.values for cell in values.cells if cell}:
            is_date = column.type is ColumnType.DATE and str(date.fromisoformat(cell)) == cell
            if not (is_date or (column.type is ColumnType.NUMBER and _PLAIN_DIGITS.fullmatch(cell))):
                raise ValueError("a table's value is not of its column's type")
    return sheet
