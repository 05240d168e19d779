import pytest
from babel import Locale

from memory import Document, Page, select


async def stored_as_text(memory, *pages):
    document = Document(title="flats.csv", origin="1", pages=tuple(Page(text, "rows 1-9") for text in pages))
    [table] = await memory.tables.read(await memory.documents.add(document, memory.clock()), Locale("en"))
    return table


@pytest.mark.parametrize(
    "pages",
    [
        ["Prices\nCity | Note | Price\nCity: Porto; Note: a; b: c; Price: 9", "City: Faro; Price: 7"],
        ["City: Porto; Note: new; Price: 9\nCity: Faro; Price: 7"],
        ["City | Price | month\nCity: Porto; Price | month: 9\nCity: Faro; Price | month: 7"],
        ["City | Note | Price\nCity: Porto; Note: x; Price: 9\nCity: Faro; Note: y; Price: 7\nCity: All; Price: 16"],
        ["Porto | 9\nFaro | 7"],
    ],
)
async def test_a_table_that_an_earlier_version_stored_as_text_gets_its_rows(ana, pages):
    table = await stored_as_text(ana, *pages)
    [prices] = table.numeric_columns
    assert select(table).sums(prices)[""].total == 16
    assert not await ana.tables.untyped()


@pytest.mark.parametrize(
    ("condition", "rows"),
    [("Shop ~ Żabka", [0, 1]), ("Shop ~ zabka", [0, 1]), ("Shop = Żabka Z99", [0]), ("Shop = bán", [3])],
)
async def test_a_condition_or_a_cell_may_lack_its_accents(ana, condition, rows):
    shops = ["ZABKA Z99", "Żabka Łódź", "bàn", "bán"]
    table = await stored_as_text(ana, "\n".join(f"Shop: {shop}; Price: 9" for shop in shops))
    assert select(table, where=[condition]).rows == rows


async def test_a_full_stop_after_a_cell_leaves_it_in_its_group(ana):
    table = await stored_as_text(ana, "Kind: Food; Price: 9\nKind: Food.; Price: 7\nKind: Rent; Price: 500")
    assert select(table, where=["Kind = food"]).rows == [0, 1]
