"""Parses TSV, CSV and JSON Lines into rows of cells."""

import csv
import json
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from polysim.errors import PolysimError
from polysim.text import normalize

MOST_COLUMNS = 16_384  # as in Excel
SAMPLE_ROWS = 200

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')
_TSV_CELL = re.compile(r'("(?:[^"]|"")*+"(?=\t|\n?\Z)|[^\t]*)(?:\t|\n?\Z)')
_OPEN_QUOTE = re.compile(r'"(?:[^"\t]|"")*+')
_WITHIN_QUOTES = re.compile(r'(?:[^"\t]|"")*+')
_MOST_LINES_IN_A_CELL = 1000  # of TSV; Excel allows 254


class Row(NamedTuple):
    line: int
    cells: list[str]


def parse_number(cell: str) -> float | None:
    cell = normalize(cell).replace("−", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def check_columns(path: Path, count: int) -> None:
    if count > MOST_COLUMNS:
        raise PolysimError(f"{path} has over {MOST_COLUMNS:,} columns. Check its separator and its line ends.")


def tsv_rows(lines: Iterator[str]) -> Iterator[Row]:
    """Quotes are literal, so that a stray one cannot swallow the lines after it.

    They hold a tab or a line break, as a spreadsheet's do, only if the row is then no wider than those before it.
    """
    ahead: deque[str] = deque()
    number = widest = 0
    while line := ahead.popleft() if ahead else next(lines, ""):
        cells, more = line.split("\t"), 0
        if '"' in line:
            more = _lines_to_close(line, ahead, lines)
            if more or 0 < widest < len(cells):
                joined = "".join([line, *islice(ahead, more)]).removesuffix("\n")
                quoted = _TSV_CELL.findall(joined)[: None if joined.endswith("\t") else -1]
                cells, more = (quoted, more) if len(quoted) <= widest or widest < 2 <= more + 1 else (cells, 0)
            cells = list(map(_unquote, cells))
            for _ in range(more):
                ahead.popleft()
        yield Row(number + 1, list(map(str.strip, cells)))
        number, widest = number + 1 + more, max(widest, len(cells))


def _lines_to_close(line: str, ahead: deque[str], lines: Iterator[str]) -> int:
    """How many more lines it takes to end outside well-formed quotes, or 0 if none do. They are put in `ahead`."""
    more = 0
    while _OPEN_QUOTE.fullmatch(line, line.rfind("\t") + 1):
        line = ""
        while _WITHIN_QUOTES.fullmatch(line):
            ahead.extend(islice(lines, max(0, more + 1 - len(ahead))))
            if more == min(len(ahead), _MOST_LINES_IN_A_CELL):
                return 0
            line, more = ahead[more], more + 1
        closing, tab, rest = line.removesuffix("\n").partition("\t")
        if not _QUOTED_CELL.fullmatch('"' + closing):
            return 0
        line = tab + rest
    return more


def _unquote(cell: str) -> str:
    """Undo the quoting that spreadsheets put around a whole cell."""
    quoted = _QUOTED_CELL.fullmatch(cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell


def csv_rows(path: Path, lines: Iterator[str]) -> tuple[Iterator[Row], str]:
    """Also gives the delimiter."""
    csv.field_size_limit(2**31 - 1)
    start = list(islice(lines, SAMPLE_ROWS))
    skipped = int(bool(start) and start[0].lower().startswith("sep="))  # Excel's note of the delimiter
    delimiter = _choose_delimiter(start[skipped:])
    reader = csv.reader(chain(start[skipped:], lines), delimiter=delimiter, skipinitialspace=True, strict=True)

    def parse() -> Iterator[Row]:
        line = skipped + 1
        try:
            for cells in reader:
                yield Row(line, list(map(str.strip, cells)))
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            raise PolysimError(
                f"{path}, line {line} is not valid CSV ({error}). Close its quotes, and write a quote inside "
                'them as "".'
            ) from None

    return parse(), delimiter


def _choose_delimiter(lines: list[str]) -> str:
    """The one that cuts the most rows into equally many cells. Texts hold commas, so a comma loses a tie."""

    def regular_rows(delimiter: str) -> int:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(cells) for cells in rows if cells)
        width, count = max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))
        return count if width > 1 else 0

    best = max("\t;,", key=regular_rows)
    return best if regular_rows(best) else ","


def json_items(lines: Iterator[str]) -> Iterator[str]:
    """If the lines are one JSON array, its items as JSON Lines. Otherwise the lines as they are."""
    start = list(islice(lines, 1))
    if start and start[0].lstrip().startswith("["):
        start += lines
        with suppress(ValueError, RecursionError):
            return iter([json.dumps(item, ensure_ascii=False) + "\n" for item in json.loads("".join(start))])
    return chain(start, lines)


def json_rows(path: Path, lines: Iterator[str], names: list[str]) -> Iterator[Row]:
    """Each key is added to `names` when it is first met."""
    known = set(names)
    for number, line in enumerate(lines, 1):
        if line.strip():
            fields = _json_object(path, number, line)
            if not fields.keys() <= known:
                names += [key for key in fields if key not in known]
                known.update(fields)
                check_columns(path, len(names))
            yield Row(number, [_json_cell(fields.get(name)) for name in names])


def _json_object(path: Path, number: int, line: str) -> dict[str, object]:
    try:
        value = json.loads(line)
        if isinstance(value, list) and any(isinstance(cell, dict) for cell in value):
            raise ValueError("it is a list of objects")
    except (ValueError, RecursionError) as error:
        raise PolysimError(f"{path}, line {number} is not JSON Lines ({error}). Put one object on each line.") from None
    if isinstance(value, dict):
        return value
    return {str(key): cell for key, cell in enumerate(value if isinstance(value, list) else [value], 1)}


def _json_cell(value: object) -> str:
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
