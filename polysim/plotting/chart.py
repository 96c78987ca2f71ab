"""What a map shows, whether it is drawn as a page or as a picture."""

import re
from collections import Counter
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polysim import persistence
from polysim._utils.types import Floats, Ints, StrPath
from polysim.errors import PolysimError
from polysim.io.files import as_path

INK, FAINT_INK = "#1f2933", "#66727f"

_PALETTE = """
    #2f6fde #ee7f2d #2ba164 #d6455d #8a5fd3 #17a5b8 #c9a20c #e067b3 #8c613c #6f9a1f
    #1b3a7a #a33c10 #11603d #8b1e52 #9db7f0 #f4b183 #8fd3a8 #c7a9e8 #4d4d4d
"""
_COLOURS = _PALETTE.split()
_REST = "#b4bcc4"
_UNDRAWABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")


class Series(NamedTuple):
    """The points that share a colour: one entry of the legend."""

    name: str
    colour: str
    size: int


@dataclass(frozen=True)
class Chart:
    """A map that is ready to draw. Its `points` lie between -1 and 1, and `series_of` gives each point's series."""

    title: str
    caption: str
    points: Floats
    texts: list[str]
    labels: list[str]
    ids: list[str]
    series: list[Series]
    series_of: Ints


def colour_by(labels: list[str]) -> tuple[list[Series], Ints]:
    """Return the legend's series, and each point's. The commonest labels get a colour each, and others share grey."""
    common = Counter(labels).most_common(len(_COLOURS))
    series = [Series(label or "(none)", colour, size) for (label, size), colour in zip(common, _COLOURS, strict=False)]
    if rest := len(labels) - sum(size for _, size in common):
        series.append(Series(f"{len(set(labels)) - len(common):,} more", _REST, rest))
    places = {label: place for place, (label, _) in enumerate(common)}
    return series, np.array([places.get(label, len(common)) for label in labels])


def short_label(text: str, width: int) -> str:
    """Cut a text to one line as wide as about `width` Latin letters. A Japanese or Korean character counts as two."""
    line = _UNDRAWABLE.sub(" ", text[: 4 * width]).strip()
    used = 0
    for length, character in enumerate(line):
        used += 2 if character >= "\u1100" else 1
        if used > width:
            return line[:length].rstrip() + "…"
    return line


def drawing_path(file: StrPath) -> Path:
    """Return the file as a path, after checking that a drawing can be written to it."""
    path = as_path(file)
    if path.suffix.lower() not in (".html", ".htm", ".svg", ".png"):
        raise PolysimError(f"The name {path} does not say what to draw. End it in .html, .svg or .png.")
    persistence.check_file_destination(path)
    return path


def writer_for(path: Path) -> Any:
    """Return the module whose `write_map` and `write_heat_map` draw this kind of file. A page needs no matplotlib."""
    is_page = path.suffix.lower() in (".html", ".htm")
    return import_module("polysim.plotting.pages" if is_page else "polysim.plotting.pictures")


def heat_colours(darkness: Floats) -> Ints:
    """Map darkness from 0 to 1 onto near white to deep blue. A new last axis has red, green and blue, up to 255."""
    stops = np.array([[246, 249, 253], [140, 182, 235], [22, 62, 140]])
    channels = [np.interp(darkness, [0, 0.5, 1], channel) for channel in stops.T]
    return np.stack(channels, axis=-1).round().astype(np.uint8)


def ink_on(darkness: float) -> str:
    """Return a colour for text that can be read on a cell of this darkness."""
    return "#ffffff" if darkness > 0.68 else INK
