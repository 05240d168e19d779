"""Filters, sorts, groups and sums a table's rows. A condition is compared with cells, and never run."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cache

import regex
from anyascii import anyascii
from babel import Locale

from memory.errors import InputError
from memory.sheet import ColumnType
from memory.tables.columns import is_blank
from memory.tables.table import Table, TableColumn, plain
from memory.text.locales import PERIODS, week_start
from memory.text.numbers import is_ambiguous, numbers_in, read_amount
from memory.text.units import canonical_unit

_ACCENTED = regex.compile(r"(?![a-z])\p{Latin}")
_SIGN = re.compile(r"\s*(<=|>=|!=|!~|==|=|<|>|~)\s*")
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ISO_PERIOD = re.compile(r"\d{4}(-\d\d(-\d\d)?)?")

Verdicts = list[bool | None]  # for each row. None where it cannot be judged: a blank, or "on request" for a price


@dataclass(slots=True)
class Sum:
    """A column's numbers in one unit."""

    positive: Decimal = Decimal()
    negative: Decimal = Decimal()
    count: int = 0

    @property
    def total(self) -> Decimal:
        return self.positive + self.negative


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """The rows of a table that meet some conditions."""

    table: Table
    rows: Sequence[int]
    unsure: int = 0  # further rows, which fail no condition but cannot be judged on one
    asked_about: Sequence[TableColumn] = ()
    groups: dict[str, list[int]] = field(default_factory=dict)  # rows with no value to group by are under ""
    grouped_by: TableColumn | None = None
    period: str | None = None  # if the groups are periods. They are then named as ISO dates, months or years

    def sums(self, column: TableColumn, rows: Sequence[int] | None = None) -> dict[str, Sum]:
        """Sum a column by unit, over all the selected rows or a group of them."""
        sums = defaultdict[str, Sum](Sum)
        for row in self.rows if rows is None else rows:
            if digits := column.values[row]:
                found = sums[column.units[row]]
                found.count += 1
                if digits.startswith("-"):
                    found.negative += Decimal(digits)
                else:
                    found.positive += Decimal(digits)
        return dict(sums)

    def possible_total(self, column: TableColumn) -> int | None:
        """Return a row with no date whose number is the sum of the others'. Only its label can tell if it is data."""
        numbers = {row: Decimal(column.values[row]) for row in self.rows if column.values[row]}
        if len(numbers) <= 2 or not (whole := sum(numbers.values())):
            return None
        dates = [each.values for each in self.table.columns if each.type is ColumnType.DATE]
        halves = (row for row, number in numbers.items() if 2 * number == whole)
        return next((row for row in halves if not any(days[row] for days in dates)), None)

    def unread(self, column: TableColumn) -> list[str]:
        """Return the selected cells that hold something, but no value of the column's type."""
        return [column.texts[row] for row in self.rows if not column.values[row] and not is_blank(column.texts[row])]


def select(table: Table, where: Sequence[str] = (), sort: str | None = None, by: str | None = None) -> Selection:
    """Raises `InputError` for a column that is not there, or a condition that cannot be read."""
    judged = [_judge(table, condition) for condition in where]
    rows, unsure = list(range(len(table.pages))), set[int]()
    for _column, verdicts in judged:
        rows = [row for row in rows if verdicts[row] is not False]
        unsure.update(row for row in rows if verdicts[row] is None)
    matching = [row for row in rows if row not in unsure]
    if sort:
        matching = _sorted(matching, table.column(sort.removeprefix("-")), descending=sort.startswith("-"))
    grouped_by, period = _grouping(table, by) if by else (None, None)
    return Selection(
        table=table,
        rows=matching,
        unsure=len(rows) - len(matching),
        asked_about=list({column.name: column for column, _verdicts in judged}.values()),
        groups=_groups(matching, grouped_by, period, table.locale) if grouped_by else {},
        grouped_by=grouped_by,
        period=period,
    )


def _judge(table: Table, condition: str) -> tuple[TableColumn, Verdicts]:
    if not (signs := list(_SIGN.finditer(condition))):
        raise InputError("Write each condition as a column, one of = != < <= > >= ~ !~, and a value.")
    found = next((each for each in signs if table.find(condition[: each.start()])), signs[0])  # a name may hold a sign
    column, sign, value = table.column(condition[: found.start()]), found[1], plain(condition[found.end() :])
    if _ISO_PERIOD.match(value) and "-" in value:
        column = column.as_dates() or column
    if sign in _ORDER:
        return column, _compared(column, _ORDER[sign], value, table.locale)
    choices = [plain(choice) for choice in value.split("|")]
    hits = _containing(column, choices) if sign.endswith("~") else _equal(column, [value, *choices], table.locale)
    if sign.startswith("!"):
        return column, [not hit for hit in hits]
    return column, [hit or (False if text else None) for hit, text in zip(hits, column.texts, strict=True)]


def _containing(column: TableColumn, choices: Sequence[str]) -> list[bool]:
    cells = zip(column.texts, column.values, strict=True)
    texts = (f"{plain(text)}\n{value}" for text, value in cells)
    return [any(_matches(operator.contains, text, choice) for choice in choices if choice) for text in texts]


def _matches(compare: Callable[[str, str], bool], text: str, choice: str) -> bool:
    """Either may be written without its accents, as banks do. Different accents still tell words apart."""
    return compare(text, choice) or compare(_unaccented(text), choice) or compare(text, _unaccented(choice))


def _unaccented(text: str) -> str:
    return text if text.isascii() else _ACCENTED.sub(lambda letter: anyascii(letter[0]), text)


def _equal(column: TableColumn, choices: Sequence[str], locale: Locale) -> list[bool]:
    hits = [any(_matches(operator.eq, text, choice) for choice in choices) for text in map(plain, column.texts)]
    for choice in choices:
        is_value = _ISO_PERIOD.fullmatch(choice) if column.type is ColumnType.DATE else read_amount(choice, locale)
        if is_value and column.type is not ColumnType.TEXT:
            same = _compared(column, operator.eq, choice, locale)
            hits = [hit or bool(verdict) for hit, verdict in zip(hits, same, strict=True)]
    return hits


def _compared(column: TableColumn, compare: Callable[..., bool], value: str, locale: Locale) -> Verdicts:
    if column.type is ColumnType.DATE:
        if not (period := _ISO_PERIOD.fullmatch(value.split("t")[0].split(" ")[0])):
            raise InputError(f"{column.name} holds dates. Write one as YYYY-MM-DD, or a month as YYYY-MM.")
        return [compare(day[: period.end()], period[0]) if day else None for day in column.values]
    if column.type is ColumnType.TEXT and _ISO_PERIOD.fullmatch(value) and "-" in value:  # such as a column of months
        return [
            compare(text[: len(value)], value[: len(text)]) if _ISO_PERIOD.match(text) else None
            for text in column.texts
        ]
    if not (bound := read_amount(value, locale, _decimal_mark(column, value))):
        raise InputError(f"Compare {column.name} with a number, in plain digits.")
    if column.type is ColumnType.TEXT:  # such as "floor 3 of 9", where the first number counts
        numbers = (numbers_in(text, locale) for text in column.texts)
        return [compare(found[0].value, bound.value) if found else None for found in numbers]
    unit = canonical_unit(bound.unit, locale)
    return [
        compare(Decimal(digits), bound.value) if digits and (not unit or own in ("", unit)) else None
        for digits, own in zip(column.values, column.units, strict=True)
    ]


def _decimal_mark(column: TableColumn, value: str) -> str:
    """A model writes as in English, unless it copies a cell that has the same mark, such as `1.250`."""
    if is_ambiguous(value):
        has_comma = "," in value
        for text, digits in zip(column.texts, column.values, strict=True):
            if digits and is_ambiguous(text) and ("," in text) == has_comma:
                return "," if ("." in digits) == has_comma else "."
    return "."


def _sorted(rows: Sequence[int], column: TableColumn, *, descending: bool) -> list[int]:
    """Rows with no value in the column come last."""
    cells = column.texts if column.type is ColumnType.TEXT else column.values
    filled = [row for row in rows if cells[row]]
    if column.type is ColumnType.NUMBER:
        filled.sort(key=lambda row: Decimal(cells[row]), reverse=descending)
    else:
        filled.sort(key=lambda row: cells[row].casefold(), reverse=descending)
    return filled + [row for row in rows if not cells[row]]


def _grouping(table: Table, by: str) -> tuple[TableColumn, str | None]:
    """Read a column's name, a period, or both, as in "month of Booked"."""
    if named := table.find(by):
        if named.type is not ColumnType.DATE:
            return named, None
        return named, plain(by) if plain(by) in PERIODS else "day"
    words = re.findall(r"[^\s():,]+", plain(by))
    if not (period := next((word for word in words if word in PERIODS), None)):
        column = table.column(by)
        return column, "day" if column.type is ColumnType.DATE else None
    name = " ".join(word for word in words if word not in (period, "of", "by"))
    dated = [each for each in table.columns if each.type is ColumnType.DATE]
    dated.sort(key=lambda each: -sum(map(bool, each.values)))
    for candidate in [table.column(name)] if name else [*dated, *table.columns]:
        if dates := candidate.as_dates():
            return dates, period
    raise InputError(
        f"No such column of dates. Group by one of these: {' | '.join(each.name for each in table.columns)}"
    )


def _groups(rows: Sequence[int], column: TableColumn, period: str | None, locale: Locale) -> dict[str, list[int]]:
    spellings: dict[str, str] = {}

    @cache
    def name(cell: str) -> str:
        if not cell:
            return ""
        if period == "week":
            return str(week_start(date.fromisoformat(cell), locale))
        if period:
            return cell[: {"day": len("YYYY-MM-DD"), "month": len("YYYY-MM"), "year": len("YYYY")}[period]]
        return spellings.setdefault(plain(cell), cell)

    groups = defaultdict[str, list[int]](list)
    cells = column.values if period else column.texts
    for row in rows:
        groups[name(cells[row])].append(row)
    return dict(sorted(groups.items()))
