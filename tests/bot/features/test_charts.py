from datetime import date, timedelta
from decimal import Decimal
from io import BytesIO

import pytest
from PIL import Image, ImageColor

from bot.media.charts import Bar, Chart, Label, Panel
from bot.media.parsers.charts import COLOURS, draw
from memory import Event


async def chart_of(bot, person, events, **arguments):
    """Return the pictures that a tally of those events sent, and the text under them."""
    await bot.tell(person, "Hello")
    async with bot.app.memories.open(str(person.id)) as memory:
        for fields in events:
            await memory.store.events.append(Event(said_at=memory.clock(), **fields))
    bot.call("tally", chart=True, **arguments)
    await bot.tell(person, "Show me")
    pictures = [Image.open(BytesIO(each.content)) for each in person.received if "photo" in each.fields]
    return pictures, person.received[-2].text


def fare(month, amount, unit="EUR", tags=("expense", "taxi")):
    return {"text": "A fare", "on": date(2024, month, 3), "amount": Decimal(amount), "unit": unit, "tags": tags}


async def test_each_currency_has_its_own_bars_and_figures(bot, ana):
    [_picture], text = await chart_of(bot, ana, [fare(2, "1200.5"), fare(4, 30), fare(4, 900, "JPY")], by="month")
    euros, yen = text.split("\n\n")
    assert euros == "Feb 2024: 1,200.50 EUR\nApr 2024: 30.00 EUR\nTotal: 1,230.50 EUR"
    assert yen == "Apr 2024: 900 JPY\nTotal: 900 JPY"


async def test_a_chart_is_in_the_persons_language_and_locale(bot, ana):
    ana.user["language_code"] = "ru"
    events = [fare(2, "1200.5"), fare(4, 30, tags=("expense", "food"))]
    _pictures, text = await chart_of(bot, ana, events, tags=["expense"], by="tag")
    assert " ".join(text.split()) == "Расходы 1. Такси: 1 200,50 EUR 2. Еда: 30,00 EUR"


async def test_a_blood_pressure_has_two_lines_and_no_sum(bot, ana):
    events = [
        {"text": f"Blood pressure {upper}/{lower}", "on": date(2024, 4, 1) + timedelta(day), "amount": Decimal(upper)}
        for day, (upper, lower) in enumerate([(128, 84), (132, 88)])
    ]
    [picture], text = await chart_of(bot, ana, [each | {"unit": "mmHg", "reading": True} for each in events])
    assert {ImageColor.getrgb(each) for each in COLOURS} <= {colour for _count, colour in picture.getcolors(10**6)}
    assert "Mean: 130/86 mmHg" in text
    assert "Total" not in text


async def test_a_chart_names_only_readings_that_were_taken(bot, ana):
    readings = {1: ("128/84", 128), 2: ("132/70", 132), 5: ("150", 150)}
    events = [
        {"text": text, "on": date(2024, 4, day), "amount": Decimal(upper), "unit": "mmHg", "reading": True}
        for day, (text, upper) in readings.items()
    ]
    _pictures, text = await chart_of(bot, ana, events)
    assert "Latest: 150 mmHg" in text
    assert "Lowest: 128/84 mmHg" in text


async def test_a_long_gap_is_drawn_by_its_ends(bot, ana, monkeypatch):
    charts = []

    async def draw_here(chart):
        charts.append(chart)
        return drawn("A chart")

    monkeypatch.setattr("bot.common.charts.draw_chart", draw_here)
    await chart_of(bot, ana, [fare(2, 10) | {"on": date(2004, 2, 3)}, fare(4, 30)], by="day")
    [line] = charts[0].panels[0].lines
    assert len(line.points) < 40
    assert [height > 0 for _across, height in line.points[-2:]] == [False, True]


async def test_the_model_is_told_when_there_is_nothing_to_draw(bot, ana):
    pictures, _text = await chart_of(bot, ana, [], tags=["taxi"])
    assert not pictures
    assert "No chart was sent" in bot.chats[-1].last


def drawn(text):
    bars = [Bar(label=Label(text=text, fallback="1."), value=1, figure="1")]
    return draw(
        Chart(title=Label(text=""), panels=[Panel(heading=Label(text=""), bars=bars)]).model_dump_json().encode()
    )


@pytest.mark.parametrize("text", ["Їжа й ліки", "Tiền điện nước", "Żywność", "Φαγητό"])
def test_a_label_is_drawn_in_its_own_script(text):
    assert drawn(text) != drawn("1.")


def test_a_label_that_the_font_lacks_is_drawn_as_its_number_and_not_as_boxes():
    assert drawn("食料品") == drawn("1.")
