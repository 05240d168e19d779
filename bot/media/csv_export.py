"""Writes rows as a CSV file that spreadsheets open safely."""

import csv
import io
from collections.abc import Iterable


def csv_file(rows: Iterable[Iterable[object]]) -> bytes:
    """Return the file's bytes. Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell

    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(as_text, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark
