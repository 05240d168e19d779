"""Gives a column of written cells its type and its values."""

import re
import unicodedata
from collections.abc import Sequence

from memory.sheet import Column, ColumnType, Values
from memory.tables.dates import SERIAL, from_serials, read_dates
from memory.text.locales import WORLD_ENGLISH
from memory.text.numbers import Amount, find_decimal_mark, is_ambiguous, read_amount
from memory.text.units import canonical_unit, is_currency

MOST_UNITS = 5  # besides currencies. More are words after a number, as in a column of addresses

_IDENTIFIER = re.compile(r"0\d{2,}|\d{13,}|\+\d[\d ]{9,}")  # an account, a postcode or a phone
_FIGURE_WITH_SIGNS = re.compile(r"[-−–—‒‐+()\u200e\u200f]|[.,]?\d(?:[\d\s.,'’]|[eE][-+]?\d)*")
_LOCAL_SYMBOL = re.compile(r"(-?)[^\W\d_]{1,3}\.? ?(-?\d+[\d ]*[.,]\d.*)")  # before an amount, as in `kr 12,50`
# Only a hint: a question about dates reads serial numbers under any name.
_NAMES_A_DATE = re.compile(
    r"(?i)(\b(date|data|day|when|fecha|tarihi?|ngày|дата)|datum|tag|日付?|일자|날짜)$|^(date|дата)\b"
)


def is_blank(text: str) -> bool:
    """Whether the cell is empty, or has only a dash in the place of a value."""
    return not text.strip("-–— ")


def typed_column(name: str, texts: Sequence[str], decimal_mark: str | None = None) -> Column:
    """Type the column by what half of its cells or more hold. Give `decimal_mark` where the file states it."""
    cells = ["" if is_blank(text) else unicodedata.normalize("NFKC", text) for text in texts]
    filled = sum(map(bool, cells))
    dates = _best(read_dates(cells), filled)
    if dates and (_count(dates[0]) == filled or not all(cell.isdecimal() for cell in cells if cell)):
        return Column(name, tuple(texts), ColumnType.DATE, dates)
    if not any(map(_IDENTIFIER.fullmatch, cells)) or find_decimal_mark(cells):
        numbers = _best(_read_numbers(cells, decimal_mark), filled)
        if numbers and (units := _units(cells, numbers[0])) is not None:
            if not units and _NAMES_A_DATE.search(name) and (days := from_serials(numbers[0].cells)):
                return Column(name, tuple(texts), ColumnType.DATE, (Values(SERIAL, days),))
            return Column(name, tuple(texts), ColumnType.NUMBER, numbers, units)
    return Column(name, tuple(texts))


def settle(column: Column, convention: str) -> Column:
    """Keep only that reading of the column, if it is one of its readings."""
    chosen = tuple(each for each in column.values if each.convention == convention)
    return Column(column.name, column.texts, column.type, chosen or column.values, column.units)


def _read_numbers(cells: Sequence[str], decimal_mark: str | None) -> list[Values]:
    distinct = set(cells) - {""}
    marks = decimal_mark or find_decimal_mark(filter(_may_be_number, distinct)) or ".,"
    if not any(map(is_ambiguous, distinct)):
        marks = marks[0]
    readings = []
    for mark in marks:
        numbers = {cell: _plain_digits(cell, mark) for cell in distinct if _may_be_number(cell)}
        readings.append(Values(mark, tuple(numbers.get(cell, "") for cell in cells)))
    return readings


def _may_be_number(cell: str) -> bool:
    return any(map(str.isdecimal, cell))


def _plain_digits(cell: str, mark: str) -> str:
    amount = read_amount(cell, WORLD_ENGLISH, mark)
    if not amount and (local := _LOCAL_SYMBOL.fullmatch(cell)):
        amount = read_amount("".join(local.groups()), WORLD_ENGLISH, mark)
    return str(Amount(amount.value)) if amount else ""


def _units(cells: Sequence[str], numbers: Values) -> tuple[str, ...] | None:
    """Return what stands beside each number. None if those are too many to be units."""
    units = tuple(
        " ".join(_FIGURE_WITH_SIGNS.sub(" ", cell).split()) if number else ""
        for cell, number in zip(cells, numbers.cells, strict=True)
    )
    others = [unit for unit in set(units) if unit and not is_currency(canonical_unit(unit, WORLD_ENGLISH))]
    if len(others) > MOST_UNITS:
        return None
    return units if any(units) else ()


def _best(readings: Sequence[Values], filled: int) -> tuple[Values, ...]:
    """Return the readings that understand the most cells, without repeats. None does if that is under half."""
    most = max(map(_count, readings), default=0)
    if not most or 2 * most < filled:
        return ()
    best = {each.cells: each for each in reversed(readings) if _count(each) == most}
    return tuple(reversed(best.values()))


def _count(values: Values) -> int:
    return sum(map(bool, values.cells))
