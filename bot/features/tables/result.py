"""Writes what `filter_table` found for the model: what was covered, the sums, and a page of rows or groups."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from bot.chat.formatting import shorten
from memory import Amount, ColumnType, Selection, Sum, Table, TableColumn, clip, count_tokens

FEW_VALUES = 12  # of a column, which are then listed, so that the model notices a condition that missed rows
EXAMPLES = 4
FOOT_TOKENS = 70  # for the last line, and for a word on a chart
ROW_TOKENS = 500
CELL_CHARS = 20  # in the first row, which stands in every prompt
LINE_CHARS = 80  # of a quoted row, or of a group's name


@dataclass(frozen=True, slots=True)
class _Line:
    heading: str
    text: str
    page: int | None = None  # the stored page that holds the row


def first_row(table: Table) -> str:
    cells = (
        f"{column.name}: {shorten(column.shown(0), CELL_CHARS)}" if table.pages else column.name
        for column in table.columns
    )
    return f"{table.title} ({'; '.join(cells)})"


def write_result(selections: Sequence[Selection], page: int, tokens: int) -> tuple[str, tuple[int, ...]]:
    """Return the text, and the stored pages whose rows it shows."""
    summary = "\n".join(line for selection in selections for line in _summary(selection))
    if (head := clip(summary, tokens // 2)) != summary:
        head += "\nThis summary was cut. Ask about one sheet, by its whole name."
    lines = (line for selection in selections for line in _lines(selection))
    before, shown = _page(lines, page, tokens - count_tokens(head) - FOOT_TOKENS)
    parts = [head]
    for heading, run in groupby(shown, key=lambda line: line.heading):
        parts += [heading, *(line.text for line in run)]
    is_grouped = any(selection.grouped_by for selection in selections)
    in_all = sum(len(selection.groups if is_grouped else selection.rows) for selection in selections)
    if more := in_all - before - len(shown):
        parts.append(
            f"{more} more {'groups' if is_grouped else 'rows'}: ask for page {page + 1}, or narrow the conditions."
        )
    return "\n".join(parts), tuple(dict.fromkeys(line.page for line in shown if line.page))


def _summary(selection: Selection) -> Iterator[str]:
    table = selection.table
    yield f"{table.title}: {len(selection.rows)} of {len(table.pages)} rows match."
    if selection.unsure:
        yield f"{selection.unsure} more might: a cell that you asked about is blank there, or has no such figure."
    if table.erased:
        yield f"{table.erased} other rows were erased, and are in no figure. Say so."
    for column in table.numeric_columns:
        if sums := selection.sums(column):
            yield f"{column.name}, over all matching rows: total {_sums(sums)}"
        if (row := selection.possible_total(column)) is not None:
            cells = shorten(_joined(each.shown(row) for each in table.columns), LINE_CHARS)
            yield f'"{cells}" is the sum of the other rows. If it is their total, that is the answer, and not twice it.'
    used = {column.name: column for column in (*table.columns, *selection.asked_about, selection.grouped_by) if column}
    for column in used.values():
        yield from _column_notes(selection, column)
    if table.left_out:
        examples = _examples(table.left_out, LINE_CHARS)
        yield f"{len(table.left_out)} lines are not counted, as totals or remarks: {examples}"
    for column in selection.asked_about:
        if len(values := set(column.texts)) <= FEW_VALUES:
            listed = sorted(shorten(each or "(blank)", 40) for each in values)
            yield f"{column.name} has these values: {' | '.join(listed)}"


def _column_notes(selection: Selection, column: TableColumn) -> Iterator[str]:
    if column.type is ColumnType.DATE and (days := [day for day in column.values if day]):
        yield f"{column.name} runs from {min(days)} to {max(days)} in the whole table."
    if column.how_read:
        yield column.how_read
    if column.type is not ColumnType.TEXT and (unread := selection.unread(column)):
        yield f"{column.name} has no {column.type} in {len(unread)} matching rows: {_examples(unread, 30)}"


def _sums(sums: dict[str, Sum]) -> str:
    """Write the total in each unit. Money in and out are given apart too, since "what I spent" is one of them."""
    parts = []
    for unit, each in sums.items():
        text = str(Amount(each.total, unit or ("with no unit" if len(sums) > 1 else None)))
        if unit == "%":
            text += f" (mean {Amount(round(each.total / each.count, 2), unit)})"
        elif each.positive and each.negative:
            text += f" (negative {Amount(each.negative)}, positive {Amount(each.positive)})"
        parts.append(text)
    return " and ".join(parts)


def _examples(texts: Sequence[str], length: int) -> str:
    distinct = list(dict.fromkeys(texts))
    listed = ", ".join(f'"{shorten(text, length)}"' for text in distinct[:EXAMPLES])
    return f"{listed}…" if len(distinct) > EXAMPLES else listed


def _lines(selection: Selection) -> Iterator[_Line]:
    table = selection.table
    if column := selection.grouped_by:
        period = "the first day of the week" if selection.period == "week" else selection.period
        heading = f"{table.title}, by {period} of {column.name}" if period else f"{table.title}, by {column.name}"
        for name, rows in selection.groups.items():
            sums = {each.name: selection.sums(each, rows) for each in table.numeric_columns if each is not column}
            totals = [f"{label}: total {_sums(found)}" for label, found in sums.items() if found]
            yield _Line(heading, "; ".join([f"{shorten(name or '(blank)', LINE_CHARS)}: {len(rows)} rows", *totals]))
    else:
        heading = f"{table.title}\n{_joined(column.name for column in table.columns)}"
        for row in selection.rows:
            cells = _joined(column.shown(row) for column in table.columns)
            yield _Line(heading, clip(cells, ROW_TOKENS), table.pages[row])


def _joined(cells: Iterable[str]) -> str:
    return " | ".join(cell.replace("|", r"\|") for cell in cells)


def _page(lines: Iterable[_Line], wanted: int, tokens: int) -> tuple[int, list[_Line]]:
    """Return how many lines come before that page, and its own."""
    number, before, used = 1, 0, 0
    page: list[_Line] = []
    for line in lines:
        size = count_tokens(line.text) + 1
        if page and line.heading != page[-1].heading:
            size += count_tokens(line.heading) + 1
        if page and used + size > tokens:
            if number == wanted:
                break
            number, before, page = number + 1, before + len(page), []
        if not page:
            used = count_tokens(line.heading) + 1
        page.append(line)
        used += size
    if number < wanted:  # there is no such page
        return before + len(page), []
    return before, page
