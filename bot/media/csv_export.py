"""Writes rows as a CSV file that spreadsheets open safely."""

import csv
import io
from collections.abc import Iterable


def csv_file(rows: Iterable[Iterable[object]], *, decimal_comma: bool = False) -> bytes:
    """Return the file's bytes. Text that a spreadsheet would run as a formula gets an apostrophe before it.

    Where numbers have a decimal comma, Excel expects semicolons between the cells.
    """

    def as_text(cell: object) -> object:
        if isinstance(cell, float) and decimal_comma:
            return str(cell).replace(".", ",")
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell

    text = io.StringIO()
    writer = csv.writer(text, delimiter=";" if decimal_comma else ",", quoting=csv.QUOTE_ALL)
    writer.writerows(map(as_text, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark
