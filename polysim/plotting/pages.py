"""Writes self-contained HTML. Users' text goes in escaped, or as JSON that the page only ever draws as text."""

import base64
import hashlib
import json
from html import escape
from pathlib import Path
from string import Template

from polysim import persistence
from polysim._utils.types import Floats
from polysim.plotting.chart import Chart, heat_colours, ink_on, short_label


def write_map(chart: Chart, path: Path) -> None:
    data = {
        "x": chart.points[:, 0].astype(float).round(5).tolist(),
        "y": chart.points[:, 1].astype(float).round(5).tolist(),
        "texts": chart.texts,
        "labels": chart.labels,
        "ids": chart.ids,
        "series": [series._asdict() for series in chart.series],
        "seriesOf": chart.series_of.tolist(),
    }
    # Without a literal <, no text can close the script element that holds the data.
    escaped = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    script = _asset("map.js")
    body = Template(_asset("map.html")).substitute(
        title=escape(chart.title), caption=escape(chart.caption), data=escaped, script=script
    )
    _write(path, chart.title, body, script)


def write_heat_map(title: str, texts: list[str], scores: Floats, darkness: Floats, path: Path) -> None:
    rows = [
        "<tr><th></th>" + "".join(f'<th title="{escape(text)}">{number}</th>' for number, text in enumerate(texts, 1))
    ]
    for row, (text, colours) in enumerate(zip(texts, heat_colours(darkness), strict=True)):
        cells = (
            f'<td style="background:#{colour.tobytes().hex()};color:{ink_on(dark)}">{score:z.2f}</td>'
            for score, dark, colour in zip(scores[row], darkness[row], colours, strict=True)
        )
        name = f'<th scope="row" title="{escape(text)}"><bdi>{escape(short_label(text, 70))}</bdi><b>{row + 1}</b></th>'
        rows.append(f"<tr>{name}{''.join(cells)}")
    table = "</tr>\n".join([*rows, ""])
    heading = f"<h1>{escape(title)}</h1><p>Darker is more alike.</p>"
    _write(path, title, f'<main class="heat">{heading}\n<table>\n{table}</table></main>', "")


def _write(path: Path, title: str, body: str, script: str) -> None:
    """Write the page, with a content security policy that lets only its own script run and nothing be fetched."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    page = (
        '<!doctype html>\n<html>\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<title>{escape(title)}</title>\n<style>\n{_asset('page.css')}</style>\n</head>\n<body>\n{body}\n</body>\n</html>\n"
    )
    with persistence.replacing(path) as partial:
        partial.write_bytes(page.encode(errors="backslashreplace"))


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")
