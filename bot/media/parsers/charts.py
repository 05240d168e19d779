"""Draws a chart as a PNG that reads on a phone. Every text comes already worded.

Pillow is installed anyway, for photos. matplotlib would add a tenth to the size of the whole install.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, features

from bot.media.charts import Bar, Chart, Label, Panel

FONT = Path(__file__).parent.parent / "fonts" / "DejaVuSans.ttf"

# In pixels of a picture that is drawn at twice its final size, which smooths its lines.
SHRINK = 2
WIDTH, MARGIN, GAP = 2160, 90, 36
TITLE_SIZE, TEXT_SIZE = 92, 70
ROW, BAR = 128, 88
PLOT = 1150
LINE, DOT = 12, 17
MOST_DOTS = 60
INK, FAINT, GRID = "#1f2933", "#5f6b7a", "#dde2e8"
COLOURS = ("#1f6fb5", "#d9730d")  # told apart with any kind of colour blindness


def draw(data: bytes) -> bytes:
    chart = Chart.model_validate_json(data)
    title = _fitted(chart.title, WIDTH - 2 * MARGIN, TITLE_SIZE)
    top = MARGIN + ROW if title else GAP
    image = Image.new("RGB", (WIDTH, top + sum(map(_height, chart.panels))), "white")
    canvas = ImageDraw.Draw(image)
    canvas.text((MARGIN, MARGIN), title, INK, _font(TITLE_SIZE), stroke_width=1)
    for panel in chart.panels:
        _write(canvas, MARGIN, top + ROW / 2, _fitted(panel.heading, WIDTH - 2 * MARGIN), "lm", FAINT)
        if panel.bars:
            _draw_bars(canvas, panel.bars, top + ROW)
        else:
            _draw_lines(canvas, panel, top + ROW * 3 // 2)
        top += _height(panel)
    image.reduce(SHRINK).save(png := BytesIO(), "PNG")
    return png.getvalue()


def _height(panel: Panel) -> int:
    return ROW * (2 + len(panel.bars)) if panel.bars else PLOT + 3 * ROW


def _draw_bars(canvas: ImageDraw.ImageDraw, bars: Sequence[Bar], top: int) -> None:
    """A row for each bar, so that no label is slanted. A statement's payments are all negative, and point right too."""
    labels = [_fitted(bar.label, WIDTH * 0.38) for bar in bars]
    figures = [_fitted(Label(text=bar.figure), WIDTH * 0.3) for bar in bars]
    left = MARGIN + max(map(_width, labels)) + GAP
    right = WIDTH - MARGIN - max(map(_width, figures)) - GAP
    is_mixed = min(bar.value for bar in bars) < 0 < max(bar.value for bar in bars)
    values = [bar.value if is_mixed else abs(bar.value) for bar in bars]
    lowest, highest = min(0, *values), max(0, *values)
    scale = (right - left) / (highest - lowest or 1)
    zero = left - lowest * scale
    for row, (label, figure, value) in enumerate(zip(labels, figures, values, strict=True)):
        middle, end = top + ROW * (row + 0.5), zero + value * scale
        _write(canvas, MARGIN, middle, label, "lm")
        if value:
            colour = COLOURS[1] if value < 0 else COLOURS[0]
            canvas.rectangle((min(zero, end), middle - BAR / 2, max(zero, end), middle + BAR / 2), colour)
        _write(canvas, max(zero, end) + GAP, middle, figure, "lm")
    canvas.line((zero, top, zero, top + ROW * len(bars)), FAINT, 3)


def _draw_lines(canvas: ImageDraw.ImageDraw, panel: Panel, top: int) -> None:
    figures = [_fitted(tick.label, WIDTH * 0.3) for tick in panel.up]
    left, right, bottom = MARGIN + max(map(_width, figures)) + GAP, WIDTH - MARGIN, top + PLOT
    for tick, figure in zip(panel.up, figures, strict=True):
        y = bottom - tick.at * PLOT
        canvas.line((left, y, right, y), GRID, 4)
        _write(canvas, left - GAP, y, figure, "rm", FAINT)
    left, right, free_from = left + GAP, right - GAP, 0.0
    for tick in panel.across:
        x, text = left + tick.at * (right - left), _fitted(tick.label, WIDTH / 2)
        start = min(max(x - _width(text) / 2, MARGIN), WIDTH - MARGIN - _width(text))
        if start >= free_from:
            canvas.line((x, bottom, x, bottom + GAP * 2 / 3), FAINT, 4)
            _write(canvas, start, bottom + ROW * 2 / 3, text, "lm", FAINT)
            free_from = start + _width(text) + GAP
    for line, colour in zip(panel.lines, COLOURS, strict=False):
        points = [(left + x * (right - left), bottom - y * PLOT) for x, y in line.points]
        is_sparse = len(points) <= MOST_DOTS
        canvas.line(points, colour, LINE if is_sparse else LINE // 2, "curve")
        for point in points if is_sparse else points[-1:]:
            canvas.circle(point, DOT, colour)


def _write(canvas: ImageDraw.ImageDraw, x: float, y: float, text: str, anchor: str, colour: str = INK) -> None:
    canvas.text((x, y), text, colour, _font(TEXT_SIZE), anchor)


def _fitted(label: Label, width: float, size: int = TEXT_SIZE) -> str:
    """Return the label as it can be drawn, shortened to the width."""
    text = " ".join("".join(each for each in label.text[:200] if unicodedata.category(each) != "Cf").split())
    text = "".join(each for each in text if each.isalnum() or _can_draw(each)).strip()  # without emoji
    if not all(map(_can_draw, text)):
        text = label.fallback
    if _font(size).getlength(text) <= width:
        return text
    while _font(size).getlength(f"{text}…") > width:
        text = text[:-1]
    return f"{text.rstrip()}…"


@cache
def _can_draw(character: str) -> bool:
    """Whether the font has it. Without a shaping library, a script that runs from the right would come out reversed."""
    if unicodedata.bidirectional(character) in ("R", "AL") and not features.check("raqm"):
        return False
    return bytes(_font(TEXT_SIZE).getmask(character)) != bytes(_font(TEXT_SIZE).getmask("\U0010ffff"))


def _width(text: str) -> float:
    return _font(TEXT_SIZE).getlength(text)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT, size)
