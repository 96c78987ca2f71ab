"""Prints results as JSON, or as tables that line up with wide characters."""

import json
import re
from collections.abc import Mapping, Sequence

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")  # users' text must not drive the terminal

Cell = str | float | int | None


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def printable(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def print_table(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    """Numbers are set to the right, with three decimals unless they are whole."""
    numeric = [any(not isinstance(row[at], str) for row in rows) for at in range(len(header))]
    lines = [[_format(cell) for cell in row] for row in (header, *rows)]
    widths = [max(_width(line[at]) for line in lines) for at in range(len(header))]
    for line in lines:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [gap + cell if right else cell + gap for cell, gap, right in zip(line, gaps, numeric, strict=True)]
        print("  ".join(cells).rstrip())


def print_records(records: Sequence[Mapping[str, Cell]], as_json: bool) -> None:
    if as_json:
        print(to_json(records))
    elif records:
        print_table(list(records[0]), [list(record.values()) for record in records])


def _format(cell: Cell) -> str:
    if isinstance(cell, str):
        return printable(cell)
    return "-" if cell is None else f"{cell:,}" if isinstance(cell, int) else f"{cell:z.3f}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)
