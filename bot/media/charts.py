"""What a chart shows. A child process draws it, so that the bot's memory does not grow."""

from pydantic import BaseModel

from bot.media.subprocesses import Parser, parse

_DRAWER = Parser("bot.media.parsers.charts:draw", seconds=30)


class Label(BaseModel):
    text: str
    fallback: str = ""  # where the font lacks the text's script


class Bar(BaseModel):
    label: Label
    value: float
    figure: str


class Tick(BaseModel):
    at: float  # from 0 to 1, as all places in a plot
    label: Label


class Line(BaseModel):
    points: list[tuple[float, float]]


class Panel(BaseModel):
    """The figures in one unit: bars, or lines over time."""

    heading: Label
    bars: list[Bar] = []
    lines: list[Line] = []
    across: list[Tick] = []
    up: list[Tick] = []


class Chart(BaseModel):
    title: Label
    panels: list[Panel]


async def draw_chart(chart: Chart) -> bytes:
    """Return a PNG. Raises MediaError."""
    return await parse(_DRAWER, chart.model_dump_json().encode())
