"""The chart of accuracy against time."""

from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure


class Point(NamedTuple):
    engine: str
    time: float  # as a multiple of onnx's
    exact: float  # in percent
    wrong: int


def draw(points: list[Point], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for place, point in enumerate(sorted(points, key=lambda point: -point.exact)):
        colour = "#0b6bcb" if point.engine == "onnx-light" else "#555555"
        axes.scatter(point.time, point.exact, s=70, color=colour, zorder=3)
        # Neighbours in accuracy have their labels on opposite sides.
        offset = 9 if place % 2 else -28
        label = f"{point.engine}\n{point.exact:.1f}% exact, {point.wrong} wrong"
        axes.annotate(
            label,
            (point.time, point.exact),
            (0, offset),
            textcoords="offset points",
            ha="center",
            color=colour,
        )
    times = [point.time for point in points]
    axes.set(xscale="log", xlim=(min(times) / 4, max(times) * 4), ylim=(0, 108))
    axes.set(xlabel="Time as a multiple of onnx's (less is better)", ylabel="Values with exact shapes (%)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
