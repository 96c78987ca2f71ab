"""Parses TSV and CSV into rows of cells."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from polysim._utils.unicode import normalize
from polysim.errors import PolysimError, notify

MOST_COLUMNS = 16_384  # as in Excel
SAMPLE_ROWS = 200

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')
_TSV_CELL = re.compile(r'("(?:[^"]|"")*+"(?=\t|\n?\Z)|[^\t]*)(?:\t|\n?\Z)')
_OPEN_QUOTE = re.compile(r'"(?:[^"\t]|"")*+')
_WITHIN_QUOTES = re.compile(r'(?:[^"\t]|"")*+')
_MOST_LINES_IN_A_CELL = 1000  # of TSV; Excel allows 254


class _Absent(str):
    __slots__ = ()


# The cell of a row that does not have the column at all. It is equal to "", and is told from that by `is`.
ABSENT: str = _Absent()


class Row(NamedTuple):
    """A table's row. JSON and workbooks also have `values`: the cells with their own types, such as numbers."""

    line: int
    cells: list[str]
    values: list[Any] | None = None


def parse_number(cell: str) -> float | None:
    """Return the number in a cell, or None. Full-width digits and a decimal comma are understood."""
    cell = normalize(cell).replace("−", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def check_columns(path: Path, count: int) -> None:
    if count > MOST_COLUMNS:
        raise PolysimError(f"{path} has over {MOST_COLUMNS:,} columns. Check its separator and its line ends.")


def tsv_rows(path: Path, lines: Iterator[str], *, quiet: bool = False) -> Iterator[Row]:
    """Parse tab-separated lines. With `quiet`, give no notices.

    Quotes are ordinary characters, so that a stray one cannot swallow the lines after it. They may enclose a tab or a
    line break, as a spreadsheet's do, only if the row then fits the table's columns.
    """
    ahead = deque(islice(lines, SAMPLE_ROWS))
    widest = max((line.count("\t") + 1 for line in ahead if '"' not in line), default=0)
    number = 0
    while line := ahead.popleft() if ahead else next(lines, ""):
        cells, joined_lines = line.split("\t"), 0
        if '"' in line:
            more = _lines_to_close(line, ahead, lines)
            if more or 0 < widest < len(cells):
                quoted = _split_outside_quotes("".join([line, *islice(ahead, more)]))
                # With one column, a cell of several lines looks just like two stray quotes.
                if more and len(quoted) == 1:
                    if not quiet:
                        _notify_of_unjoined_lines(path, number + 1, more)
                    quiet = True  # one notice is enough for a file
                elif len(quoted) <= widest or (more and widest < 2):
                    cells, joined_lines = quoted, more
            cells = list(map(_unquote, cells))
            for _ in range(joined_lines):
                ahead.popleft()
        yield Row(number + 1, list(map(str.strip, cells)))
        number += 1 + joined_lines
        widest = max(widest, len(cells))


def _split_outside_quotes(row: str) -> list[str]:
    row = row.removesuffix("\n")
    cells = _TSV_CELL.findall(row)
    return cells if row.endswith("\t") else cells[:-1]  # the pattern also matches the empty end of the row


def _notify_of_unjoined_lines(path: Path, line: int, more: int) -> None:
    notify(
        f"{path}, lines {line} to {line + more} are between quotes, and were read as {more + 1} rows. If they are one "
        "text, save the file as .csv."
    )


def _lines_to_close(line: str, ahead: deque[str], lines: Iterator[str]) -> int:
    """Count the further lines that it takes to close a quoted cell that `line` opens, or return 0 if none do.

    Lines that are read from `lines` to find this out are appended to `ahead`.
    """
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


def csv_rows(path: Path, lines: Iterator[str], *, quiet: bool = False) -> Iterator[Row]:
    """Parse lines whose cells are separated by commas, semicolons or tabs. With `quiet`, give no notices."""
    csv.field_size_limit(2**31 - 1)
    start = list(islice(lines, SAMPLE_ROWS))
    skipped = 1 if start and start[0].lower().startswith("sep=") else 0  # Excel may name the delimiter on line 1
    delimiter = _choose_delimiter(start[skipped:])
    reader = csv.reader(chain(start[skipped:], lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            last_line = skipped + reader.line_num
            if last_line > line and not quiet and _holds_other_rows(cells, delimiter):
                notify(
                    f"{path}, lines {line} to {last_line} look like rows, but are between quotes and were read as "
                    "one. If they are rows, close or remove the first quote."
                )
                quiet = True  # one notice is enough for a file
            yield Row(line, list(map(str.strip, cells)))
            line = last_line + 1
    except csv.Error as error:
        raise PolysimError(
            f'{path}, line {line} is not valid CSV ({error}). Close its quotes, and write a quote inside them as "".'
        ) from None


def _holds_other_rows(cells: list[str], delimiter: str) -> bool:
    """Whether each line of a row has the delimiters of a whole row, as when two stray quotes enclose several rows."""
    _, *later_lines = delimiter.join(cells).split("\n")
    return (
        len(cells) > 1 and len(later_lines) > 1 and all(line.count(delimiter) == len(cells) - 1 for line in later_lines)
    )


def _choose_delimiter(lines: list[str]) -> str:
    """Return the delimiter that cuts the most rows into equally many cells. A comma loses ties, as texts hold some."""

    def regular_rows(delimiter: str) -> int:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(cells) for cells in rows if cells)
        width, count = max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))
        return count if width > 1 else 0

    best = max("\t;,", key=regular_rows)
    return best if regular_rows(best) else ","
