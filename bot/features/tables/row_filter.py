"""Conditions on a table's rows. They are compared with cells as text, numbers or days, and never run."""

import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from bot.errors import UsageError

Row = dict[str, str]  # the cells that are not blank, by column
Reader = Callable[[str], float | None]

_CONDITION = re.compile(r"(.+?)\s*(<=|>=|!=|!~|==|=|<|>|~)\s*(.*)", re.DOTALL)
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d+(?:[\s']\d{3}(?!\d))*(?:[.,]\d+)*")
_ISO_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_LOCAL_DAY = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)")
_MONTHS = 12


@dataclass(frozen=True, slots=True)
class Condition:
    column: str
    holds: Callable[[str], bool | None]  # None for a cell that it cannot judge: a blank, or "on request" for a price


def column_named(name: str, columns: Sequence[str]) -> str:
    wanted = _plain(name)
    found = [each for each in columns if _plain(each) == wanted] or [each for each in columns if wanted in _plain(each)]
    if len(set(found)) != 1:
        raise UsageError(f"There is no column {name}. These exist: {' | '.join(columns)}")
    return found[0]


def condition(text: str, columns: Sequence[str], rows: Sequence[Row]) -> Condition:
    if not (parts := _CONDITION.fullmatch(text.strip())):
        raise UsageError("Write each condition as a column, one of = != < <= > >= ~ !~, and a value.")
    column, sign, value = column_named(parts[1], columns), parts[2], _plain(parts[3])
    read = reader([row.get(column, "") for row in rows], like=value)
    if compare := _ORDER.get(sign):
        if (bound := read(value)) is None:
            raise UsageError(f"{sign} needs a number, or a day as YYYY-MM-DD.")
        return Condition(column, lambda cell: None if (own := read(cell)) is None else compare(own, bound))
    choices = [_plain(choice) for choice in value.split("|")]
    figures = {read(choice) for choice in choices if _NUMBER.fullmatch(choice) or _ISO_DAY.fullmatch(choice)} - {None}

    def holds(cell: str) -> bool | None:
        if sign.endswith("~"):
            found = any(choice in _plain(cell) for choice in choices)
        else:
            found = _plain(cell) in choices or bool(figures and read(cell) in figures)
        return found != sign.startswith("!") or (False if cell else None)

    return Condition(column, holds)


def reader(cells: Sequence[str], like: str = "") -> Reader:
    """How to read a column's figures. One cell cannot tell what "1.250" or "03/04/2024" means, but the column can."""
    filled = [cell for cell in cells if cell]
    dated = [cell for cell in filled if _ISO_DAY.match(cell) or _LOCAL_DAY.match(cell)]
    if _ISO_DAY.match(like) or 2 * len(dated) > len(filled):
        month_first = any(int(day[2]) > _MONTHS for cell in dated if (day := _LOCAL_DAY.match(cell)))
        return lambda text: _day(text, month_first)
    decimal = {mark for cell in filled for mark in re.findall(r"\d([.,])(?!\d{3}(?!\d))\d", cell)}
    return lambda text: _number(text, decimal)


def _day(text: str, month_first: bool) -> float | None:
    with suppress(ValueError):
        if iso := _ISO_DAY.search(text):
            return date(*map(int, iso.groups())).toordinal()
        if local := _LOCAL_DAY.search(text):
            first, second, year = map(int, local.groups())
            month, day = (first, second) if month_first else (second, first)
            return date(year + 2000 * (year < 100), month, day).toordinal()
    return None


def _number(text: str, decimal_marks: set[str]) -> float | None:
    """The first in the text. A mark before three digits parts thousands, unless the column has it for decimals."""
    if not (found := _NUMBER.search(text.replace("−", "-"))):
        return None
    *groups, last = re.split(r"[.,]", figure := re.sub(r"[\s']", "", found[0]))
    marks = re.findall(r"[.,]", figure)
    fraction = marks and (
        len(last) != 3
        or len(set(marks)) > 1
        or (len(marks) == 1 and (marks[0] in decimal_marks or not 0 < abs(float(groups[0])) < 1000))
    )
    return float("".join(groups) + "." * bool(fraction) + last)


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("ё", "е").split()).strip("\"'`«»“”")
