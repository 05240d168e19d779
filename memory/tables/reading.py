"""Makes a typed table of written rows, without those that are no data: totals, subtotals and remarks.

They are told by their arithmetic and their shape, since their labels may be in any language.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest

from memory.sheet import Column, ColumnType, Sheet, Values
from memory.tables.columns import settle, typed_column
from memory.text.numbers import find_decimal_mark

USUALLY = 0.5  # of all rows have a value in a column, for a gap in it to be a sign of a total
NEARLY_ALWAYS = 0.9  # of the other rows do, for the sign to hold
ROUNDING = Decimal("0.011")
FEWEST_SUMMED = 3  # where only arithmetic speaks for a total: 10, 20 and 30 may well be three prices
MOST_AT_EDGE = 10  # rows of balances and totals, before or after the dated ones


def read_sheet(
    names: Sequence[str], rows: Sequence[Sequence[str]], decimal_marks: Mapping[int, str] = {}
) -> tuple[Sheet, list[int]]:
    """Return the table, and the indexes of the rows that it holds. `decimal_marks` are those known, by column."""
    written = list(zip_longest(*rows, fillvalue=""))
    named = [*names, *[""] * len(written)]

    def typed(kept: Sequence[int]) -> list[Column]:
        columns = [
            typed_column(named[index], [texts[row] for row in kept], decimal_marks.get(index))
            for index, texts in enumerate(written)
            if any(texts)
        ]
        return _settled_together(columns)

    kept = list(range(len(rows)))
    columns = typed(kept)
    if no_data := _remarks(columns) | _totals(columns) | _undated_edges(columns):
        kept = [row for row in kept if row not in no_data]
        columns = typed(kept)
    return Sheet(size=len(kept), columns=tuple(columns)), kept


def _settled_together(columns: list[Column]) -> list[Column]:
    """Read an ambiguous column as the file's other columns show that it writes dates and numbers."""
    numbers = (column for column in columns if column.type is ColumnType.NUMBER)
    shown = {find_decimal_mark(text for column in numbers for text in set(column.texts)) or ""}
    for column in columns:
        if column.type is ColumnType.DATE and len(column.values) == 1 and _starts_with_day_or_month(column):
            shown.add(column.values[0].convention)
    for convention in sorted(shown):
        columns = [settle(column, convention) for column in columns]
    return columns


def _starts_with_day_or_month(column: Column) -> bool:
    dated = [text for text, day in zip(column.texts, column.values[0].cells, strict=True) if day]
    return not dated[0][:4].isdecimal() and not any(map(str.isalpha, dated[0][:6]))


def _valid(column: Column) -> Sequence[str]:
    """The column's cells, empty where a cell has no value of its type."""
    return column.values[0].cells if column.values else column.texts


def _remarks(columns: Sequence[Column]) -> set[int]:
    """Rows with a single text, in a table of several columns: a section's title, or a footer."""
    if len(columns) <= 2:
        return set()
    found = set()
    for row, texts in enumerate(zip(*(column.texts for column in columns), strict=True)):
        if len(set(texts) - {""}) == 1 and not any(column.values[0].cells[row] for column in columns if column.values):
            found.add(row)
    return found if 2 * len(found) < len(columns[0].texts) else set()


@dataclass(slots=True)
class _RunningSum:
    """One column's sums over the rows of data so far."""

    whole: Decimal  # of all rows, totals too
    above: Decimal = Decimal()
    section: Decimal = Decimal()  # since the last total
    count: int = 0

    def add(self, figure: Decimal) -> None:
        self.above += figure
        self.section += figure
        self.count += 1

    def is_total(self, figure: Decimal) -> bool:
        """Whether the figure is the sum of the rows above it or, in the first row, of those below."""
        if not self.count:
            return abs(self.whole - 2 * figure) < ROUNDING
        return self.count > 1 and min(abs(figure - self.above), abs(figure - self.section)) < ROUNDING

    def is_mean(self, figure: Decimal) -> bool:
        return self.count > 1 and abs(figure - self.above / self.count) < ROUNDING


def _totals(columns: Sequence[Column]) -> set[int]:
    """Rows that add up others. They lack a text or a date that data has, or are the last and have no date."""
    numbers = [_decimals(column.values[0]) for column in columns if column.type is ColumnType.NUMBER]
    labels = [column for column in columns if column.type is not ColumnType.NUMBER]
    dates = [_valid(column) for column in labels if column.type is ColumnType.DATE]
    usual = [cells for cells in map(_valid, labels) if sum(map(bool, cells)) >= USUALLY * len(cells)]
    running = [_RunningSum(sum(filter(None, column), Decimal())) for column in numbers]
    with_gap, last = set[int](), set[int]()
    for row, cells in enumerate(zip(*numbers, strict=True)):
        figures = [(figure, sums) for figure, sums in zip(cells, running, strict=True) if figure]
        matched = [sums for figure, sums in figures if sums.is_total(figure)]
        is_certain = len(matched) == len(figures) and sum(sums.count for sums in matched) >= FEWEST_SUMMED
        summing_up = sum(sums.is_total(figure) or sums.is_mean(figure) for figure, sums in figures)
        is_dated = any(days[row] for days in dates)
        has_gap = not all(texts[row] for texts in usual)
        if is_certain and _ends(numbers, row) and not is_dated:
            last.add(row)
        elif (matched or (summing_up and not dates)) and 2 * summing_up >= len(figures) and has_gap:
            with_gap.add(row)
            for sums in running:
                sums.section = Decimal()
        else:
            for figure, sums in figures:
                sums.add(figure)
    required = _required(labels, with_gap | last | _remarks(columns))
    return last | {row for row in with_gap if not all(texts[row] for texts in required)}


def _undated_edges(columns: Sequence[Column]) -> set[int]:
    """A statement's balances and sums. A pending payment has no date either, but lacks nothing else."""
    dates = [_valid(column) for column in columns if column.type is ColumnType.DATE]
    dated = [row for row, cells in enumerate(zip(*dates, strict=True)) if any(cells)]
    if not dated or len(dated) <= dated[-1] - dated[0] - MOST_AT_EDGE:
        return set()
    edges = {*range(dated[0]), *range(dated[-1] + 1, len(dates[0]))}
    if len(edges) > min(MOST_AT_EDGE, len(dated)):
        return set()
    required = _required([column for column in columns if column.type is ColumnType.TEXT], edges)
    return {row for row in edges if not all(cells[row] for cells in required)}


def _required(columns: Sequence[Column], doubtful: Collection[int]) -> list[Sequence[str]]:
    """The cells of each column that nearly all rows fill, but for the doubtful ones."""
    required = []
    for cells in map(_valid, columns):
        others = [bool(cell) for row, cell in enumerate(cells) if row not in doubtful]
        if sum(others) >= NEARLY_ALWAYS * len(others):
            required.append(cells)
    return required


def _ends(numbers: Sequence[Sequence[Decimal | None]], row: int) -> bool:
    """Whether no later row has a number."""
    return all(column[later] is None for later in range(row + 1, len(numbers[0])) for column in numbers)


def _decimals(values: Values) -> list[Decimal | None]:
    return [Decimal(cell) if cell else None for cell in values.cells]
