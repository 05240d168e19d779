"""A stored table, as one person reads it: its pages joined, and what is ambiguous settled by their locale."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from babel import Locale
from babel.numbers import get_decimal_symbol

from memory.errors import InputError
from memory.sheet import Column, ColumnType, Sheet, Values
from memory.tables.dates import SERIAL, YEAR_FIRST, date_order, from_serials, time_in
from memory.text.units import canonical_unit, is_currency

_ORDER_NAMES = {"DMY": "day first", "MDY": "month first", "YMD": "year first"}
_LONGEST_CURRENCY = 12  # characters


@dataclass(frozen=True, slots=True)
class TableColumn:
    """A whole column, with one value for each cell."""

    name: str
    type: ColumnType
    texts: Sequence[str]
    values: Sequence[str]  # plain digits or ISO dates, and empty where a cell has none
    units: Sequence[str]  # canonical
    how_read: str = ""  # for a model, if it could be read in another way

    def shown(self, row: int) -> str:
        """Return a cell for a model: as it was written, but a date as it was read."""
        if self.type is ColumnType.DATE and self.values[row]:
            return f"{self.values[row]} {time_in(self.texts[row])}".strip()
        return self.texts[row]

    def as_dates(self) -> "TableColumn | None":
        """Return the column if it holds dates, perhaps as a spreadsheet's serial numbers."""
        if self.type is ColumnType.NUMBER and (days := from_serials(self.values)):
            return replace(self, type=ColumnType.DATE, values=days, how_read=_serial_note(self.name))
        return self if self.type is ColumnType.DATE else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    title: str  # the document's, and the sheet's name
    locale: Locale
    columns: Sequence[TableColumn]
    pages: Sequence[int] = field(repr=False)  # for each row, the turn that holds it
    erased: int = 0  # rows
    left_out: Sequence[str] = ()

    @classmethod
    def join(cls, title: str, parts: dict[int, Sheet], locale: Locale) -> "Table":
        """Make one table of a sheet's parts, which are given by the ids of their pages."""
        sheets = list(parts.values())
        joined: list[TableColumn] = []
        for index, columns in enumerate(zip(*(sheet.columns for sheet in sheets), strict=False), 1):
            name = next((column.name for column in columns if column.name), f"Column {index}")
            if any(plain(name) == plain(earlier.name) for earlier in joined):
                name = f"{name} {index}"
            joined.append(_joined(name, columns, locale))
        pages = [page for page, sheet in parts.items() for _row in range(sheet.rows)]
        return cls(
            title=f"{title}, {sheets[0].name}" if sheets[0].name else title,
            locale=locale,
            columns=_with_currencies(joined, locale),
            pages=pages,
            erased=max(0, sheets[0].size - len(pages)),
            left_out=[line for sheet in sheets for line in sheet.left_out],
        )

    @property
    def numeric_columns(self) -> list[TableColumn]:
        return [column for column in self.columns if column.type is ColumnType.NUMBER]

    def find(self, name: str) -> TableColumn | None:
        return next((each for each in self.columns if plain(each.name) == plain(name)), None)

    def column(self, name: str) -> TableColumn:
        """Return the column with that name, or the only one whose name holds it."""
        partly = [each for each in self.columns if plain(name) in plain(each.name)]
        if found := self.find(name) or (partly[0] if len(partly) == 1 else None):
            return found
        raise InputError(f"There is no column {name}. These exist: {' | '.join(each.name for each in self.columns)}")


def plain(text: str) -> str:
    """Spell a name or a cell for comparing."""
    words = unicodedata.normalize("NFKC", text).casefold().replace("ё", "е").split()
    return " ".join(words).strip("\"'`«»“”").removesuffix(".")


def _joined(name: str, columns: Sequence[Column], locale: Locale) -> TableColumn:
    first = columns[0]
    texts = list(chain.from_iterable(column.texts for column in columns))
    blanks = [""] * len(texts)
    if not first.values:
        return TableColumn(name, ColumnType.TEXT, texts, blanks, blanks)
    conventions = [each.convention for each in first.values]
    own = date_order(locale) if first.type is ColumnType.DATE else get_decimal_symbol(locale)
    chosen = own if own in conventions else conventions[0]
    values = [cell for column in columns for cell in _cells(column, chosen)]
    written = [unit for column in columns for unit in column.units or [""] * len(column.texts)]
    canonical = {unit: canonical_unit(unit, locale) or "" for unit in set(written)}
    joined = TableColumn(name, first.type, texts, values, [canonical[unit] for unit in written])
    if chosen == SERIAL:
        return replace(joined, how_read=_serial_note(name))
    other = next((each for each in conventions if each != chosen), None)
    if not other or (chosen == own and other == YEAR_FIRST):  # nobody there would take 31.01.25 for a day in 2031
        return joined
    others = (cell for column in columns for cell in _cells(column, other))
    example = next((f"{a} is {b}" for a, b, c in zip(texts, values, others, strict=True) if b != c), "")
    how = _ORDER_NAMES.get(chosen) or f"with '{chosen}' as the decimal mark"
    note = f"{name} is ambiguous, and was read {how} for the user's locale ({locale}): {example}. Say so."
    return replace(joined, how_read=note if example else "")


def _cells(column: Column, convention: str) -> Sequence[str]:
    blank = Values(convention, ("",) * len(column.texts))
    return next((each for each in column.values if each.convention == convention), blank).cells


def _serial_note(name: str) -> str:
    return f"{name} holds a spreadsheet's serial numbers, which were read as dates."


def _with_currencies(columns: list[TableColumn], locale: Locale) -> list[TableColumn]:
    """Give bare amounts the unit that a column of currencies states for their row, so that no sum mixes two."""
    currencies = {index: codes for index, each in enumerate(columns) if (codes := _currency_codes(each, locale))}
    if not currencies:
        return columns
    result = list(columns)
    for index, each in enumerate(columns):
        if each.type is ColumnType.NUMBER:
            nearest = min(currencies, key=lambda other: (abs(other - index), other < index))
            is_money = abs(nearest - index) == 1 or any("." in value or "-" in value for value in each.values)
            if is_money or len(set(currencies[nearest])) > 1:
                units = [own or stated for own, stated in zip(each.units, currencies[nearest], strict=True)]
                result[index] = replace(each, units=units)
    return result


def _currency_codes(column: TableColumn, locale: Locale) -> list[str]:
    """Return each row's currency, if that is what the column holds."""
    if column.type is not ColumnType.TEXT:
        return []
    written = set(column.texts) - {""}
    codes, unknown = {"": ""}, 0
    for text in written:
        codes[text] = (canonical_unit(text, locale) or "") if len(text) <= _LONGEST_CURRENCY else ""
        if not is_currency(codes[text]):
            unknown += 1
            if not (text.isupper() and text.isalpha() and len(text) <= len("USDT")) or 2 * unknown > len(written):
                return []
    return [codes[text] for text in column.texts] if written else []
