import re
from datetime import date
from decimal import Decimal
from io import BytesIO

import pytest
from openpyxl import Workbook
from PIL import Image

from memory import export_json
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


async def send(bot, person, telegram, content, name="statement.csv"):
    person.say(document=telegram.upload(content.encode(), file_name=name))
    await person.reply()
    await bot.idle()
    while person.unread:
        await person.reply()


STATEMENT = "Date,Payee,Category,Amount\n" + "".join(
    f"2025-{n % 3 + 1:02}-{n % 28 + 1:02},Shop {'Zabka' if n == 5 else n},{('Groceries', 'Fuel')[n % 2]},-{n}.10\n"
    for n in range(420)
)


def groceries(month=None):
    return -sum(n + Decimal("0.1") for n in range(0, 420, 2) if month in (None, n % 3 + 1))


async def test_a_statement_is_summed_over_all_its_matching_rows_by_month(bot, ana, telegram):
    await send(bot, ana, telegram, STATEMENT)
    found = await result(bot, ana, where=["Category = groceries"], by="month")
    assert f"Amount, over all matching rows: total {groceries():.0f}\n" in found
    assert f"2025-02: 70 rows; Amount: total {groceries(2):.0f}\n" in found


async def test_a_total_says_that_rows_were_erased(bot, ana, telegram):
    await send(bot, ana, telegram, STATEMENT)
    await bot.press(ana, await ana.ask("/forget Zabka"))
    found = await result(bot, ana)
    left, erased = re.search(r"of (\d+) rows match.\n(\d+) other rows were erased", found).groups()
    assert int(left) + int(erased) == 420
    assert "Date | Payee | Category | Amount" in found


async def test_a_table_comes_back_from_an_export_with_its_cells(bot, ana, boris, telegram):
    await send(bot, ana, telegram, 'Note,Price\n"reduced; Price: 700 last year",900\nnew,750\n')
    async with bot.app.memories.open(str(ana.id)) as memory:
        exported = await export_json(memory)
    await send(bot, boris, telegram, exported, "export.json")
    found = await result(bot, boris, where=["Price > 800"])
    assert "reduced; Price: 700 last year | 900" in found


async def test_a_statements_groups_are_sent_as_a_chart_and_as_text(bot, ana, telegram):
    await send(bot, ana, telegram, STATEMENT)
    bot.call("filter_table", where=["Category = Groceries"], by="month", chart="Amount")
    await bot.tell(ana, "Show my groceries by month")
    [picture] = [message for message in ana.received if "photo" in message.fields]
    assert Image.open(BytesIO(picture.content)).width == 1080
    assert any(f"Feb 2025: {groceries(2):,.0f}" in (message.text or "") for message in ana.received)
