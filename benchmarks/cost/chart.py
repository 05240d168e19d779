"""The chart of a request's size. It has no background, and colours that read on a light page and on a dark one."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.cost.measuring import Growth

INK, REPLAY, OURS = "#7d8590", "#d9622b", "#2f81f7"
STYLE = {
    "font.size": 11,
    "svg.hashsalt": "chart",  # the same figures give the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    **dict.fromkeys(["text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}


def draw(growth: Growth, path: Path) -> None:
    points, last = growth.points, growth.points[-1]
    sent = [point for point in points if point.requests]
    largest = max(max(point.requests) for point in sent)
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(7.6, 3.6), layout="constrained")
        axes = figure.subplots()
        axes.loglog([point.message for point in points], [point.replayed for point in points], color=REPLAY, lw=2)
        axes.loglog([point.message for point in sent], [max(point.requests) for point in sent], color=OURS, lw=1.5)
        for text, height, colour in (
            (f"Full history\n{last.replayed:,}", last.replayed, REPLAY),
            (f"Mnemogram\nat most {largest:,}", max(last.requests), OURS),
        ):
            place = {"xytext": (8, 0), "textcoords": "offset points", "va": "center", "annotation_clip": False}
            axes.annotate(text, (last.message, height), color=colour, weight="bold", **place)
        axes.set(xlabel="Messages so far (both scales are logarithmic)", xlim=(1, last.message))
        axes.set_title("Tokens in one request", loc="left", weight="bold")
        axes.minorticks_off()
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y", color=INK, alpha=0.25)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,.0f}")
        figure.savefig(path, transparent=True, metadata={"Date": None})
