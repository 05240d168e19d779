from io import BytesIO
from zipfile import ZipFile

from openpyxl import Workbook
from openpyxl.comments import Comment

from bot.media.parsers.spreadsheets import read_xlsx


def prices(formula="=B2*2", comment=None):
    book = Workbook()
    for row in (["Item", "Price", "For two"], ["Tea", 3, formula], ["Cake", 5, None]):
        book.active.append(row)
    book.active["B2"].comment = comment
    book.save(data := BytesIO())
    return data.getvalue()


def with_saved_value(data, cell):
    with ZipFile(BytesIO(data)) as source, ZipFile(result := BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'<c r="C2"><f>B2*2</f><v></v></c>', cell))
    return result.getvalue()


def text_of(data):
    return "\n".join(page.text for page in read_xlsx(data))


def test_a_formula_gives_its_saved_value():
    assert "Price: 3; For two: 6" in text_of(with_saved_value(prices(), b'<c r="C2"><f>B2*2</f><v>6</v></c>'))


def test_a_formula_that_gave_an_empty_text_is_empty():
    assert "not read" not in text_of(with_saved_value(prices(), b'<c r="C2" t="str"><f>B2*2</f><v></v></c>'))


def test_a_formula_with_no_saved_value_is_marked_and_an_empty_cell_is_not():
    assert text_of(prices()).endswith("Item: Tea; Price: 3; For two: [formula, not read]\nItem: Cake; Price: 5")


def test_comments_are_marked_as_unread():
    assert "[comments, not read]" in text_of(prices(6, Comment("Without VAT", "Ana")))
