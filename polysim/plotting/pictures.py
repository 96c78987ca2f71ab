"""Draws SVG and PNG with matplotlib."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from polysim import persistence
from polysim._utils.types import Floats
from polysim.plotting.chart import FAINT_INK, INK, Chart, heat_colours, ink_on, short_label
from polysim.plotting.fonts import VIEWERS_FONTS, families_for

_MAP_INCHES = 8
_CAPTION_POINTS = 8
_MOST_NUMBERED = 30  # texts in a heat map whose cells show their scores


def write_map(chart: Chart, path: Path) -> None:
    captions = _place_captions(chart)
    names = [f"{short_label(series.name, 30)}  ({series.size:,})" for series in chart.series]
    title = short_label(chart.title, 90)
    with _figure(path, (_MAP_INCHES, _MAP_INCHES), [title, *names, *captions.values()]) as figure:
        axes = figure.add_axes((0, 0, 1, 1), xlim=(-1.05, 1.05), ylim=(-1.05, 1.05))
        axes.set_axis_off()
        order = np.random.default_rng(0).permutation(len(chart.points))  # so that no group lies on top of another
        colours = np.array([series.colour for series in chart.series])[chart.series_of[order]]
        size = float(np.clip(20_000 / len(order), 3, 40))
        axes.scatter(chart.points[order, 0], chart.points[order, 1], s=size, c=colours, alpha=0.8, linewidths=0)
        halo = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1}
        for point, text in captions.items():
            # Near the right edge a caption goes to the left of its point.
            shift, alignment = (-5, "right") if chart.points[point, 0] > 0.5 else (5, "left")
            place: dict[str, Any] = {"xytext": (shift, 0), "textcoords": "offset points", "ha": alignment}
            axes.annotate(text, tuple(chart.points[point]), va="center", size=_CAPTION_POINTS, bbox=halo, **place)
        marks = [Line2D([], [], marker="o", linestyle="", color=series.colour) for series in chart.series]
        legend = axes.legend(marks, [" "] * len(names), loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
        for entry, name in zip(legend.get_texts(), names, strict=True):
            entry.set_text(name)  # the legend itself leaves out a name that starts with _
        figure.text(0, 1.06, title, size=15)
        figure.text(0, 1.03, chart.caption, size=9, color=FAINT_INK)


def write_heat_map(title: str, texts: list[str], scores: Floats, darkness: Floats, path: Path) -> None:
    count = len(texts)
    names = [f"{short_label(text, 50)}   {number}" for number, text in enumerate(texts, 1)]
    shows_scores = count <= _MOST_NUMBERED
    inches = count * (0.55 if shows_scores else 0.2)
    with _figure(path, (inches, inches), names) as figure:
        axes = figure.add_axes((0, 0, 1, 1), ylim=(count, 0), frame_on=False)
        axes.pcolormesh(heat_colours(darkness) / 255, edgecolors="white", linewidth=1.5 if shows_scores else 0)
        axes.set_xticks(np.arange(count) + 0.5, list(map(str, range(1, count + 1))), size=10 if shows_scores else 6)
        axes.set_yticks(np.arange(count) + 0.5, names)
        axes.tick_params(length=0, pad=6, labeltop=True, labelbottom=False, colors=INK)
        axes.set_title(title, loc="left", pad=28, size=13)
        if shows_scores:
            for (row, column), score in np.ndenumerate(scores):
                colour = ink_on(float(darkness[row, column]))
                axes.text(column + 0.5, row + 0.5, f"{score:z.2f}", ha="center", va="center", size=9, color=colour)


def _place_captions(chart: Chart) -> dict[int, str]:
    """Choose the points that get a caption, and return the caption of each.

    As many are chosen as fit without touching. Sentences are kept further apart, so that the points still show.
    """
    are_few_or_short = len(chart.texts) <= 80 or max(map(len, chart.texts)) <= 24
    order = np.arange(len(chart.texts)) if are_few_or_short else np.random.default_rng(0).permutation(len(chart.texts))
    line = 2.1 * _CAPTION_POINTS / 72 / _MAP_INCHES  # the height of a letter, in the map's units
    gap = line * (1.4 if are_few_or_short else 7)
    captions: dict[int, str] = {}
    boxes: list[tuple[float, float, float]] = []
    for point in order[: 400 if are_few_or_short else 100].tolist():
        text, (x, y) = short_label(chart.texts[point], 32), chart.points[point].tolist()
        width = line * (1.5 + sum(1 if character >= "\u1100" else 0.6 for character in text))
        start = x - width if x > 0.5 else x
        if not any(abs(y - other_y) < gap and start < right and left < start + width for left, right, other_y in boxes):
            captions[point] = text
            boxes.append((start, start + width, y))
    return captions


@contextmanager
def _figure(path: Path, inches: tuple[float, float], texts: Iterable[str]) -> Iterator[Figure]:
    """Give a figure with fonts for the `texts`, and save it to `path` when the block ends."""
    is_png = path.suffix.lower() == ".png"
    families = families_for(texts, must_draw=is_png)
    style: Any = {
        "font.family": families if is_png else [*families, "sans-serif"],
        "font.sans-serif": [*VIEWERS_FONTS, *families],
        "svg.fonttype": "none",
        "svg.hashsalt": "polysim",
        "text.color": INK,
        "text.parse_math": False,
        "text.usetex": False,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        # `families_for` has already reported the characters that no font has.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(figsize=inches, dpi=160 if max(inches) < 20 else 80)
        yield figure
        with persistence.replacing(path) as partial:
            # An SVG gets no date, so that the same chart always gives the same file.
            format, metadata = ("png", None) if is_png else ("svg", {"Date": None})
            figure.savefig(
                partial, format=format, bbox_inches="tight", pad_inches=0.3, facecolor="white", metadata=metadata
            )
