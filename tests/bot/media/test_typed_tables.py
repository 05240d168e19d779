"""Files as banks and people save them, from their bytes to what the model is told."""

from datetime import date
from io import BytesIO

import pytest
from babel import Locale
from openpyxl import Workbook

from bot.features.tables.result import write_result
from bot.media.documents import Reading
from bot.media.parsers.files import read
from memory import InputError, Table, select


def tables(content, locale="en_GB"):
    data = content.encode() if isinstance(content, str) else content
    sheets = [page.sheet for page in Reading.model_validate_json(read(data, "t.csv")).pages if page.sheet]
    return [
        Table.join("t", {n: each for n, each in enumerate(sheets, 1) if each.number == number}, Locale.parse(locale))
        for number in sorted({each.number for each in sheets})
    ]


def told(content, locale="en_GB", **question):
    return write_result([select(table, **question) for table in tables(content, locale)], 1, 2000)[0]


def one_column(cells, locale="en_GB", name="x"):
    [table] = tables(f"id\t{name}\n" + "".join(f"{'abcdef'[n]}\t{cell}\n" for n, cell in enumerate(cells)), locale)
    return table


def workbook(rows, merged=(), formats=None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    book.save(data := BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["($61.20)", "$-4.50", "7.10-", "1.2E3"], ["-61.2", "-4.5", "-7.1", "1200"]),
        (["1.250", "3,50"], ["1250", "3.5"]),
        (["kr 12,50", "kr 1 200,00"], ["12.5", "1200"]),
        (["03-Feb-2025", "4 March 2025", "Sep 5, 2025"], ["2025-02-03", "2025-03-04", "2025-09-05"]),
        (["3 февраля 2025 г.", "4 мар. 2025"], ["2025-02-03", "2025-03-04"]),
        (["03FEB25", "04MAR25"], ["2025-02-03", "2025-03-04"]),
        (["2025年2月3日", "2025/03/04 10:15"], ["2025-02-03", "2025-03-04"]),
        (["20250203", "20250304"], ["2025-02-03", "2025-03-04"]),
        (["03/04/2024", "04/25/2024"], ["2024-03-04", "2024-04-25"]),
        (["00123", "04567"], ["", ""]),
    ],
)
def test_cells_have_the_values_that_their_writer_meant(cells, values):
    assert one_column(cells).column("x").values == values


@pytest.mark.parametrize(
    ("cell", "locale", "value"),
    [
        ("03.04.2024", "de_DE", "2024-04-03"),
        ("03.04.2024", "en_US", "2024-03-04"),
        ("24/03/04", "ja_JP", "2024-03-04"),
        ("1.250", "de_DE", "1250"),
        ("1.250", "en_US", "1.25"),
    ],
)
def test_an_ambiguous_column_goes_by_the_locale_and_says_so(cell, locale, value):
    found = told(f"Item;When or what\nTea;{cell}\nCake;{cell}\n", locale)
    assert f"for the user's locale ({locale}): {cell} is {value}." in found


def test_another_column_settles_an_ambiguous_one():
    found = told(
        "Booked;Valued;Sum;Balance\n03.04.2024;25.03.2024;1.250;7,50\n05.04.2024;26.03.2024;2.000;9,50", "en_US"
    )
    assert "Booked runs from 2024-04-03" in found
    assert "total 3250" in found


def test_serial_numbers_under_a_dates_name_are_dates():
    assert one_column(["45691", "45720"], name="Date").column("Date").values == ["2025-02-03", "2025-03-04"]


def test_serial_numbers_under_any_name_can_be_grouped_by_month():
    assert list(select(one_column(["45691", "45720"]), by="month").groups) == ["2025-02", "2025-03"]


@pytest.mark.parametrize(("locale", "first_day"), [("en_US", "2025-02-02"), ("de_DE", "2025-01-27")])
def test_a_week_starts_as_in_the_locale(locale, first_day):
    assert list(select(one_column(["2025-02-02"] * 2, locale), by="week").groups) == [first_day]


@pytest.mark.parametrize(
    ("cells", "condition", "rows", "unsure"),
    [
        (["85 000 ₽", "90.000 ₽", "1.000.000 ₽", "on request", ""], "x <= 89,999", [0], 2),
        (["€1,150.50", "€1,150"], "x > 1150", [0], 0),
        (["54,5", "1.250,75", "7,125"], "x < 54.6", [0, 2], 0),
        (["55.751", "55.7", "0.125"], "x > 55.72", [0], 0),
        (["-5", "3/9", "2-4"], "x < 3", [2], 0),
        (["2", "2.0", "2 rooms", "12"], "x == 2", [0, 1, 2], 0),
        (["03.04.2024", "25.03.2024"], "x >= 2024-04-01", [0], 0),
        (["03.04.2024", "25.03.2024"], "x = 2024-03", [1], 0),
        (["Да", "нет", "", "Только кошки"], "X != 'Нет'", [0, 2, 3], 0),
        (["Sunny BALCONY", "dark"], "x ~ balcony|terrace", [0], 0),
        (["Sunny BALCONY", "dark"], "x !~ balcony", [1], 0),
    ],
)
def test_cells_are_compared_as_people_write_them(cells, condition, rows, unsure):
    found = select(one_column(cells), [condition])
    assert (found.rows, found.unsure) == (rows, unsure)


@pytest.mark.parametrize("condition", ["x", "x < cheap", "__import__('os') = 1"])
def test_a_wrong_condition_is_refused(condition):
    with pytest.raises(InputError):
        select(one_column(["1", "2"]), [condition])


def test_cells_stay_cells():
    found = told('Note,Rent | month,Price\n"reduced; Price: 700 last year",5,900\nnew,6,750\n', where=["Price < 800"])
    assert found.endswith("Note | Rent \\| month | Price\nnew | 6 | 750")


ROWS = "2025-01-02,Tea,-3.50\n2025-01-03,Cake,-5.00\n2025-02-01,Bread,-2.25\n"


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        f"Account,4411\nPeriod,Winter\n\nDate,Item,Sum\n{ROWS}",
        f"Date,Item,Sum\n{ROWS}Razem,,-10.75\n",
        f"Date,Item,Sum\n{ROWS},合計,-10.75\n",
        f"Date,Item,Sum\nAll,,-10.75\n{ROWS}",
        f"Date,Item,Sum\n,,EUR\n{ROWS}",
        f"Date,Item,Sum\nOpening balance,,100.00\n{ROWS}Closing balance,,89.25\n\nPrinted on paper\n",
        "Date,Item,Sum\n" + ROWS.replace("2025-02", "January,,-8.50\nDate,Item,Sum\n2025-02") + "February,,-2.25\n",
        "Item,Sum\nTea,-3.50\nCake,-5.00\nBread,-2.25\nTotal,-10.75\n",
    ],
)
def test_only_the_rows_of_data_are_counted(content):
    found = told(content)
    assert "3 of 3 rows match" in found
    assert "over all matching rows: total -10.75" in found


def test_a_row_of_totals_is_named_as_left_out():
    assert 'totals or remarks: "Date: Razem; Sum: -10.75"' in told(f"Date,Item,Sum\n{ROWS}Razem,,-10.75\n")


@pytest.mark.parametrize(("row", "total"), [("2025-02-02,Lamp,-10.75", "-21.5"), (",Pending lamp,-4.00", "-14.75")])
def test_a_payment_is_not_taken_for_a_total(row, total):
    assert f"total {total}\n" in told(f"Date,Item,Sum\n{ROWS}{row}\n")


def test_a_second_equal_salary_is_not_taken_for_a_total():
    rows = "2025-01-01,Pay,,900\n2025-01-02,Tea,3,\n2025-01-03,Jam,4,\n2025-01-04,Egg,2,\n2025-02-01,Pay,,900\n"
    assert "In, over all matching rows: total 1800" in told(f"Date,Item,Out,In\n{rows}")


def test_a_row_that_may_be_a_total_is_pointed_out():
    assert '"All | 150" is the sum of the other rows' in told("Item,Cost\nRent,100\nFood,50\nAll,150\n")


def test_a_row_of_means_is_not_counted():
    assert "total 2100" in told("Flat,Street,Rent\nA,Elm,900\nB,Oak,1200\nMean,,1050\n")


def test_a_quote_that_is_never_closed_swallows_no_other_row():
    assert "total -10.75" in told(f'Date,Item,Sum\n2025-01-01,"Lamp\n{ROWS}')


def test_a_column_of_currencies_keeps_the_sums_apart():
    assert "total 7 EUR and 500 JPY" in told("Item,Sum,Currency\nTea,3,EUR\nFish,500,JPY\nCake,4,EUR\n")


def test_two_tables_on_one_sheet_stay_apart():
    found = tables(f"Account,Opening,Closing\nMain,100.00,89.25\n\nDate,Item,Sum\n{ROWS}")
    assert [len(table.pages) for table in found] == [1, 3]


def test_a_cell_that_is_merged_down_counts_in_each_row():
    rows = [["District", "Flat", "Rent"], ["Alfama", "A", 900], [None, "B", 700], [None, "C", 800], ["Belem", "D", 5]]
    assert "Alfama: 3 rows; Rent: total 2400" in told(workbook(rows, ["A2:A4"]), by="District")


def test_a_merged_number_is_summed_once():
    rows = [
        ["Item", "Day", "Bill"],
        ["Tea", date(2025, 1, 2), 9],
        ["Cake", date(2025, 1, 2)],
        ["Jam", date(2025, 1, 3), 4],
    ]
    assert "total 13" in told(workbook(rows, ["C2:C3"]))


def test_a_heading_over_several_columns_joins_their_names():
    rows = [
        ["Item", "Spring", None, "Summer"],
        [None, "in", "out", "in", "out"],
        ["Tea", 1, 2, 3, 4],
        ["Jam", 5, 6, 7, 9],
    ]
    assert "Summer (out), over all matching rows: total 13" in told(workbook(rows, ["A1:A2", "B1:C1", "D1:E1"]))


def test_the_names_under_headings_are_no_row():
    rows = [["What", None, "Money", None], ["Item", "Shop", "Sum", "Tax"], ["Tea", "Lidl", 3, 1], ["Jam", "Aldi", 4, 2]]
    assert "2 of 2 rows" in told(workbook(rows, ["A1:B1", "C1:D1"]), where=["Sum > 0"])


def test_a_cells_format_gives_its_currency():
    formats = {"B2": '"$"#,##0.00', "B3": "#,##0.00\\ [$€-407];[Red]\\-#,##0.00\\ [$€-407]", "B4": '_("$"* #,##0.00_)'}
    content = workbook([["Item", "Sum"], ["Tea", 3], ["Cake", 5], ["Jam", 4]], formats=formats)
    assert "total 7 USD and 5 EUR" in told(content, "en_US")


def test_a_workbooks_number_is_never_ambiguous():
    assert "total 3.625\n" in told(workbook([["Item", "Weight"], ["Tea", 1.375], ["Cake", 2.25]]), "de_DE")


@pytest.mark.parametrize(
    ("encoding", "header", "payee"),
    [
        ("cp1250", "Data księgowania;Tytuł;Kwota", "Opłata za kartę, Łódź"),
        ("cp932", "取引日;摘要;金額", "カード ㈱髙島屋 ｼﾌﾞﾔ"),
        ("cp949", "거래일자;적요;금액", "스타벅스 강남점"),
        ("utf-16-le", "Date;Payee;Amount", "Café Nero"),
        ("utf-16-be", "Дата;Описание;Сумма", "Аптека"),
    ],
)
def test_a_banks_encoding_is_read(encoding, header, payee):
    content = "\r\n".join([header, *(f"2025-01-0{day};{payee};-{day}" for day in range(1, 9))])
    assert "8 of 8 rows" in told(content.encode(encoding), where=[f"{header.split(';')[1]} = {payee}"])
