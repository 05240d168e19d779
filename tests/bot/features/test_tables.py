import re
from datetime import date
from io import BytesIO

import pytest
from openpyxl import Workbook

from bot.errors import UsageError
from bot.features.tables.row_filter import condition
from bot.media.parsers.tables import read_rows, row_lines
from tests.bot.harness import size
from tests.process import traces_of

FLATS = [
    (f"F{n:03}", n % 4 + 1, 50_000 + n * 7 % 120 * 600, ("no", "cats only", "yes")[n % 3], "quiet; near a park: 5 min")
    for n in range(120)
]
CSV = "Flat,Rooms,Rent,Pets,Notes\n" + "".join(f'{a},{b},"{c:,}",{d},{e}\n' for a, b, c, d, e in FLATS)


async def result(bot, person, tool="filter_table", **arguments):
    bot.call(tool, **arguments)
    await bot.tell(person, "Which are there?")
    return bot.chats[-1].last


@pytest.fixture
async def agency(stopped_bot, tmp_path):
    (folder := tmp_path / "knowledge").mkdir()
    (folder / "flats.csv").write_text(CSV)
    (folder / "terms.md").write_text("## Fees\n\nThe commission is half a month's rent.")
    await stopped_bot.start(knowledge_dir=folder)
    await stopped_bot.until(lambda: stopped_bot.app.memories.exists("#knowledge"))
    await stopped_bot.idle()
    return stopped_bot


async def test_the_owners_table_gives_every_matching_row_and_search_reaches_the_owners_documents(agency, ana):
    found = await result(agency, ana, where=["rooms = 2", "Rent <= 90,000", "Pets = yes|cats only"], sort="-Rent")
    wanted = sorted((f for f in FLATS if f[1] == 2 and f[2] <= 90_000 and f[3] != "no"), key=lambda flat: -flat[2])
    assert re.findall(r"F\d{3}", found) == [flat[0] for flat in wanted]
    assert f"{len(wanted)} of 120 rows match" in found
    assert "flats.csv (Flat: F000; Rooms: 1; Rent: 50,000; Pets: no;" in agency.chats[-1].system

    pages = [await result(agency, ana, table="flats", page=page) for page in (1, 2)]
    assert "more rows: ask for page 2" in pages[0]
    assert re.findall(r"F\d{3}", "".join(pages)) == [flat[0] for flat in FLATS]
    assert max(map(size, agency.chats)) <= 8000
    assert "These exist: Flat | Rooms" in await result(agency, ana, where=["1=1; DROP TABLE turns"])
    assert "[terms.md, Fees] Fees" in await result(agency, ana, "search_memory", query="commission")


async def test_a_users_workbook_is_filtered_for_them_alone_and_erased(bot, ana, boris, telegram):
    book = Workbook()
    book.active.append(["About"])
    sheet = book.create_sheet("Spending")
    for row in (["My spending"], [], ["Day", "Shop", "Sum", "Tax"]):
        sheet.append(row)
    for day, shop, amount in ((2, "Zabka", 12.5), (20, "Lidl", 40), (21, "Ikea", None), (22, "Aldi", 3)):
        sheet.append([date(2024, 4, day), shop, amount, 0.23])
        sheet.cell(sheet.max_row, 4).number_format = "0%"
    book.save(data := BytesIO())
    await bot.tell(ana, "Hello")
    ana.say(document=telegram.upload(data.getvalue(), file_name="money.xlsx"))
    await bot.idle()
    while ana.unread:
        await ana.reply()
    found = await result(bot, ana, where=["Day >= 2024-04-10", "Sum > 10"])
    assert "1 of 4 rows match.\n1 more might" in found
    assert "money.xlsx, Spending\nDay | Shop | Sum | Tax\n2024-04-20 | Lidl | 40 | 23%\n" in found
    assert "no such tool" in await result(bot, boris, table="money.xlsx")
    assert "filter_table" not in str(bot.chats[0].tools)
    await bot.press(ana, await ana.ask("/forget Zabka"))
    assert bot.database_url or not traces_of("Zabka", bot.data)


@pytest.mark.parametrize(
    ("cells", "text", "verdicts"),
    [
        (["85 000 ₽", "90.000", "on request", ""], "x <= 89,999", [True, False, None, None]),
        (["€1,150.50", "€1,150"], "x > 1150", [True, False]),
        (["54,5", "1.250,75", "7,125"], "x < 54.6", [True, False, True]),
        (["55.751", "55.7", "0.125"], "x > 55.72", [True, False, False]),
        (["-5", "3/9", "2-4"], "x < 3", [True, False, True]),
        (["2", "2.0", "2 rooms", "12"], "x == 2", [True, True, True, False]),
        (["03.04.2024", "25.03.2024"], "x >= 2024-04-01", [True, False]),
        (["03/04/2024", "04/25/2024"], "x >= 2024-04-01", [False, True]),
        (["Да", "нет", "", "Только кошки"], "X != 'Нет'", [True, False, True, True]),
        (["Sunny BALCONY", "dark"], "x ~ balcony|terrace", [True, False]),
        (["Sunny BALCONY", "dark"], "x !~ balcony", [False, True]),
    ],
)
def test_cells_are_compared_as_people_write_them(cells, text, verdicts):
    assert list(map(condition(text, ["x"], [{"x": cell} for cell in cells]).holds, cells)) == verdicts


@pytest.mark.parametrize("text", ["x", "x < cheap", "__import__('os') = 1"])
def test_a_wrong_condition_is_refused(text):
    with pytest.raises(UsageError):
        condition(text, ["x"], [{"x": "1"}])


def test_rows_are_read_back_even_when_the_page_with_the_header_was_erased():
    rows = [["Prices", "", ""], ["City", "Note", "Price"], ["Porto", "a; b: c", "9"], ["Faro", "", "7"]]
    lines = list(row_lines([*rows, ["Braga", "new", "5"]], 1))
    assert read_rows(lines[:4]) == (
        rows[1],
        [(2, {"City": "Porto", "Note": "a; b: c", "Price": "9"}), (3, {"City": "Faro", "Price": "7"})],
    )
    assert read_rows(lines[4:]) == (rows[1], [(0, {"City": "Braga", "Note": "new", "Price": "5"})])
