"""Parses TSV, CSV and JSON Lines into rows, and finds the header."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from polysim.corpus.files import format_suffix, read_lines
from polysim.errors import PolysimError
from polysim.text import normalize

JSON_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".tsv", ".csv", *JSON_SUFFIXES)

_SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_LABEL = re.compile(r"(?!(?:nan|inf|infinity|na|n/a|null|none)$)[^\W\d][\w ()-]*(?<! \d)")  # not a bad number
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')
_COLUMN_NAME = re.compile(
    r"(?:text|sentence|sent|word|question|source|target|src|tgt|translation|left|right|anchor|positive|negative"
    r"|premise|hypothesis|query|answer|title|body|content|id|label|score|similarity|gold|a|b|s|t|w"
    r"|en|ja|jp|ko|kr|eng|jpn|kor|english|japanese|korean"
    r"|英語|日本語|韓国語|文|本文|原文|訳文|単語|スコア|영어|일본어|한국어|문장|원문|번역|단어|점수)[ _-]?[12ab]?"
)


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Table:
    """`rows` can be read once. `sample` is its first rows. Without a header, `names` are "1", "2" and so on."""

    path: Path
    names: list[str]
    sample: list[Row]
    rows: Iterator[Row]
    delimiter: str

    def find_column(self, column: str | int) -> int:
        """The position of a column given by name, in any letter case, or by number from 1."""
        wanted = str(column).strip().casefold()
        for names in ([name.casefold() for name in self.names], _numbered(len(self.names))):
            if wanted in names:
                return names.index(wanted)
        raise PolysimError(f"{self.path} has no column {column!r}. Its columns are: {', '.join(self.names)}.")

    def filled_cells(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.sample if row.cells[column]]

    def is_numeric(self, column: int) -> bool:
        cells = self.filled_cells(column)
        return 2 * sum(parse_number(cell) is not None for cell in cells) > len(cells)


def parse_number(cell: str) -> float | None:
    cell = normalize(cell).replace("−", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def open_table(path: Path, encoding: str | None = None, named: Iterable[str | int] = ()) -> Table:
    """Read any file that is not CSV or JSON Lines as tab-separated. `named` helps to spot the header."""
    return parse_table(path, read_lines(path, encoding), named)


def parse_table(path: Path, lines: Iterator[str], named: Iterable[str | int], *, all_keys: bool = False) -> Table:
    """The columns of JSON Lines are the keys of its first objects, or with `all_keys` of all, which are then held."""
    suffix, delimiter = format_suffix(path), "\t"
    if suffix in JSON_SUFFIXES:
        parsed = _json_rows(path, lines, None if all_keys else _SAMPLE_ROWS)
    elif suffix == ".csv":
        csv.field_size_limit(2**31 - 1)
        start = list(islice(lines, _SAMPLE_ROWS))
        skipped = int(bool(start) and start[0].lower().startswith("sep="))  # Excel's note of the delimiter
        delimiter = _choose_delimiter(start[skipped:])
        parsed = _csv_rows(path, chain(start[skipped:], lines), delimiter, skipped)
    else:
        parsed = _tsv_rows(lines)
    rows = (row for row in parsed if any(row.cells))
    sample = list(islice(rows, _SAMPLE_ROWS))
    header_at = 0 if suffix in JSON_SUFFIXES else _find_header(sample, named)
    names = [] if header_at is None or not sample else sample[header_at].cells
    sample = sample if header_at is None else sample[header_at + 1 :]
    if not sample:
        raise PolysimError(f"{path} has no rows of data. Check that it is the right file.")
    widths = Counter(_width(row.cells) for row in sample)
    # In CSV a row that is wider than the rest has an unquoted comma, and is refused when it is read.
    usual = max(widths, key=lambda width: (widths[width], -width)) if suffix == ".csv" else max(widths)
    width = max(_width(names), usual) if len(names) != 1 else 1
    if suffix == ".csv" and len({len(row.cells) for row in sample}) == 1 and len(names) != 1:
        width = max(width, *widths)
    names = [name or number for name, number in zip(_pad(names, width), _numbered(width), strict=False)]
    names = [f"{name} ({at + 1})" if name in names[:at] else name for at, name in enumerate(names)]
    sample = [Row(line, _pad(cells, width)) for line, cells in sample]
    return Table(path, names, sample, chain(sample, (Row(line, _pad(cells, width)) for line, cells in rows)), delimiter)


def _numbered(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]


def _pad(cells: list[str], width: int) -> list[str]:
    return cells if len(cells) >= width else cells + [""] * (width - len(cells))


def _width(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _find_header(sample: list[Row], named: Iterable[str | int]) -> int | None:
    """A header is the first full row, if it has usual or requested names, or words above a numeric column."""
    if not sample:
        return None
    filled = [sum(map(bool, row.cells)) for row in sample]
    several_columns = 2 * sum(count > 1 for count in filled) >= len(filled)
    first = next(at for at, count in enumerate(filled) if count > 1) if several_columns else 0  # past any title
    cells = [cell.casefold() for cell in sample[first].cells]
    requested = {name.strip().casefold() for name in named if isinstance(name, str) and not name.isdigit()}
    usual = [cell for cell in cells if _COLUMN_NAME.fullmatch(cell)]
    if any(parse_number(cell) is not None for cell in cells):
        return None
    if requested & set(cells) or 2 * len(usual) > filled[first]:
        return first
    all_short = all(len(cell) <= 30 and not cell.endswith(tuple(".?!。")) for cell in cells)
    below = [_pad(row.cells, len(cells)) for row in sample[first + 1 :]]
    for column, cell in enumerate(cells):
        if (
            _LABEL.fullmatch(cell)
            and all_short
            and below
            and all(parse_number(row[column]) is not None for row in below)
        ):
            return first
    return None


def _tsv_rows(lines: Iterator[str]) -> Iterator[Row]:
    # Quotes are literal, so that a stray one cannot swallow the lines after it.
    for number, line in enumerate(lines, 1):
        cells = list(map(str.strip, line.split("\t")))
        yield Row(number, list(map(_unquote, cells)) if '"' in line else cells)


def _unquote(cell: str) -> str:
    """Undo the quoting that spreadsheets put around a whole cell."""
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"').strip() if quoted else cell


def _csv_rows(path: Path, lines: Iterator[str], delimiter: str, skipped: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield Row(line, list(map(str.strip, cells)))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise PolysimError(
            f'{path}, line {line} is not valid CSV ({error}). Close its quotes, and write a quote inside them as "".'
        ) from None


def _choose_delimiter(lines: list[str]) -> str:
    """The one that cuts the most rows into equally many cells. Texts hold commas, so a comma loses a tie."""

    def regular_rows(delimiter: str) -> int:
        widths = Counter(len(cells) for cells in csv.reader(lines, delimiter=delimiter) if cells)
        width, rows = max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))
        return rows if width > 1 else 0

    best = max("\t;,", key=regular_rows)
    return best if regular_rows(best) else ","


def _json_rows(path: Path, lines: Iterator[str], sample_size: int | None) -> Iterator[Row]:
    """The first row is the keys of the first objects."""
    objects = ((number, _json_object(path, number, line)) for number, line in enumerate(lines, 1) if line.strip())
    start = list(islice(objects, sample_size))
    keys = list(dict.fromkeys(key for _, fields in start for key in fields))
    yield Row(0, keys)
    for number, fields in chain(start, objects):
        yield Row(number, [_json_cell(fields.get(key)) for key in keys])


def _json_object(path: Path, number: int, line: str) -> dict[str, object]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise PolysimError(f"{path}, line {number} is not JSON ({error}). Put one object on each line.") from None
    if isinstance(value, dict):
        return value
    return {str(key): cell for key, cell in enumerate(value if isinstance(value, list) else [value], 1)}


def _json_cell(value: object) -> str:
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
